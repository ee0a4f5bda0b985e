"""A Stream for PyTorch's DataLoader and for Lightning. Importing this imports PyTorch."""

from collections.abc import Iterator, Mapping
from typing import Any

import torch

from wavegen._autograd import as_tensor
from wavegen._config import Config
from wavegen._errors import ConfigError
from wavegen._frameworks import loader_worker
from wavegen._library import Batch
from wavegen._position import UNSET
from wavegen._stream import Stream

__all__ = ["StreamDataset", "StreamLoader", "loader"]

# Lightning fetches a batch ahead from a loader that has no length, and a checkpoint would then pass over it.
_ENDLESS_LENGTH = 10**12
_WORKER_OPTIONS = ("worker_init_fn", "multiprocessing_context", "prefetch_factor", "persistent_workers")
_LOADER_OPTIONS = ("collate_fn", "pin_memory", "num_workers", "timeout", *_WORKER_OPTIONS)


class StreamDataset(Stream, torch.utils.data.IterableDataset):
    """A Stream whose batches are tensors. It takes a Stream's arguments.

    With a `batch_size`, hand it to `DataLoader(dataset, batch_size=None)`. Without one it gives single items,
    for the DataLoader to batch.
    """

    _is_for_torch = True

    def __init__(self, config: Config, batch_size: int | None = None, **options: Any) -> None:
        if (options.get("rank") is None) != (options.get("world_size") is None):
            raise ConfigError("rank and world_size belong together; give both, or neither")
        self._is_batched = batch_size is not None
        super().__init__(config, 1 if batch_size is None else batch_size, **options)

    def _convert(self, batch: Batch) -> Batch:
        tensors = {key: as_tensor(values) for key, values in super()._convert(batch).items()}
        return tensors if self._is_batched else {key: values[0] for key, values in tensors.items()}

    def __iter__(self) -> Iterator[Batch]:
        if loader_worker() and str(self._device).lower() != "cpu":
            raise ConfigError(
                f"a worker cannot hand over batches on {self._device}; set num_workers=0, or device='cpu'"
            )
        return super().__iter__()


class StreamLoader(torch.utils.data.DataLoader):
    """What `loader` returns. It counts the batches that it hands out, so its state is always exact."""

    dataset: StreamDataset

    def __len__(self) -> int:
        return _ENDLESS_LENGTH if self.dataset._is_endless else len(self.dataset)

    def __iter__(self) -> Iterator[Any]:
        first = self.dataset._begin(self)
        self.dataset._is_counted_by_loader = True  # while the loop starts; workers keep their copy
        try:
            return self._count(super().__iter__(), first, len(self))
        finally:
            self.dataset._is_counted_by_loader = False

    def _count(self, batches: Iterator[Any], first: int, steps: int) -> Iterator[Any]:
        stream = self.dataset
        for step, batch in enumerate(batches, first + 1):
            stream._position.steps.received = step % steps
            if step == first + 1:
                stream._position.steps.resume = UNSET
            if step == steps and stream._epoch and stream._numbering()["split"] == "train":
                stream.set_epoch(stream._epoch.get() + 1)  # now, so that a checkpoint of this step has it
            yield batch

    def state_dict(self) -> dict[str, Any]:
        return self.dataset.state_dict()

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        self.dataset.load_state_dict(state)


def loader(config: Config, batch_size: int = 1, **options: Any) -> StreamLoader:
    """A DataLoader of a StreamDataset's batches, with a `state_dict` that Lightning saves and restores.

    It takes a Stream's arguments, and a DataLoader's for workers, `collate_fn` and `pin_memory`. After a
    whole loop over the train split it goes on to the next epoch, for `shuffle` and `transform`.
    """
    own = {name: options.pop(name) for name in _LOADER_OPTIONS if name in options}
    return StreamLoader(StreamDataset(config, batch_size, **options), batch_size=None, **own)
