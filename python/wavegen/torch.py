"""A Stream for PyTorch's DataLoader and for Lightning. Importing this imports PyTorch."""

import math
import os
import warnings
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from wavegen._config import c_text
from wavegen._errors import ConfigError
from wavegen._pass import Pass
from wavegen._progress import MOST_WORKERS, Progress
from wavegen._stream import Stream, device_name

__all__ = ["StreamDataset"]

_SAMPLES_A_PASS = 1 << 20  # the list of them takes 8 MB, and each pass starts a new solver
_ENDLESS = 1 << 52


class _Description(Stream):
    """Touches no device, as a rank may not yet have chosen its GPU."""

    _describe_only = True

    def take(self, places: NDArray[np.int64], device: object, threads: int) -> Pass:
        """The samples at these places, counted from `start`."""
        places, indices = places + self._options["start"], self._options["indices"]
        options = self._options | {
            "indices": places if indices is None else indices[places],
            "start": 0,
            "stop": 0,
            "device": c_text(device_name(device)),
            "threads": self._options["threads"] or threads,
            "describe_only": False,
        }
        running = Pass(self, options, self._parameters)
        for warning in running.handle.info()["warnings"]:
            if warning not in self._warnings:
                self._warnings.append(warning)
                warnings.warn(warning, stacklevel=2)
        return running


def _tensor(values: Any) -> Any:
    if isinstance(values, np.ndarray):
        return torch.from_numpy(values)
    return values if isinstance(values, list) else torch.from_dlpack(values)


class StreamDataset(torch.utils.data.IterableDataset):
    """A Stream's batches as tensors, shared out among ranks and a DataLoader's workers.

    With a `batch_size`, hand it to `DataLoader(dataset, batch_size=None)`. Without one it gives single items,
    for the DataLoader to batch. If `endless`, each loop goes on after the one before; otherwise each gives
    all the samples again.

    Args:
        config: A config file's path, or its content as a dict.
        rank, world_size: By default those of the process group when a loop starts, or else torchrun's.
        options: All others of Stream's.
    """

    def __init__(
        self,
        config: str | os.PathLike[str] | Mapping[str, Any],
        batch_size: int | None = None,
        *,
        device: object = "cpu",
        rank: int | None = None,
        world_size: int | None = None,
        drop_last: bool = False,
        **options: Any,
    ) -> None:
        self._given_ranks: tuple[int, int] | None = None
        self._parent_ranks: tuple[int, int] | None = None
        if rank is not None or world_size is not None:
            if rank is None or world_size is None or not 0 <= rank < world_size:
                raise ConfigError(
                    f"rank is {rank} and world_size {world_size}; give both, with 0 <= rank < world_size"
                )
            self._given_ranks = int(rank), int(world_size)
        self._is_batched, self._batch_size = batch_size is not None, 1 if batch_size is None else batch_size
        self._stream = stream = _Description(config, self._batch_size, **options)
        self._device, self._drop_last = device, drop_last
        self._numbering = {
            "split": options.get("split", "train").lower(),
            "start": int(options.get("start", 0)),
            "batch_size": int(self._batch_size),
            "items_per_sample": stream.items_per_sample,
        }
        self._progress = Progress()
        self._restored: int | None = None  # in a worker, until its next loop
        self.config, self.shape, self.dtype, self.times = (
            stream.config,
            stream.shape,
            stream.dtype,
            stream.times,
        )
        self.input_channels, self.target_channels = stream.input_channels, stream.target_channels
        self.family_names, self.items_per_sample = stream.family_names, stream.items_per_sample
        self.label_error = stream.label_error
        self.statistics, self.trace_times = stream.statistics, stream.trace_times
        self.shot_positions, self.receiver_positions = stream.shot_positions, stream.receiver_positions

    def denormalize(self, values: Any, key: str | None = None) -> Any:
        """Inputs, targets or predictions in their own units again, as for a Dataset."""
        return self._stream.denormalize(values, key)

    def _ranks(self) -> tuple[int, int]:
        group = torch.distributed
        if self._given_ranks:
            return self._given_ranks
        if group.is_available() and group.is_initialized():
            return group.get_rank(), group.get_world_size()
        if self._parent_ranks and torch.utils.data.get_worker_info():
            return self._parent_ranks
        if "RANK" in os.environ and "WORLD_SIZE" in os.environ:
            return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
        return 0, 1

    def __getstate__(self) -> dict[str, Any]:
        """A spawned worker is no member of its rank's process group."""
        return vars(self) | {"_parent_ranks": self._ranks()}

    def _share(self, rank: int, world_size: int) -> tuple[int, int]:
        """A rank's samples and batches, as a Stream counts them."""
        total = _ENDLESS if self._stream.samples is None else self._stream.samples
        if self._drop_last:
            return total // world_size, total // world_size * self.items_per_sample // self._batch_size
        samples = len(range(rank, total, world_size))
        return samples, -(-samples * self.items_per_sample // self._batch_size)

    def __len__(self) -> int:
        """This rank's batches, or without a `batch_size` its items."""
        if self._stream.samples is None:
            raise TypeError("an endless stream has no length")
        return self._share(*self._ranks())[1]

    def __bool__(self) -> bool:
        return self._share(*self._ranks())[1] > 0

    def _batches(self, first: int, worker: int, workers: int) -> Iterator[tuple[int, dict[str, Any]]]:
        """A worker's share of this rank's batches from `first` on, with their numbers.

        Workers take turns. A turn is the fewest batches that hold whole samples, so each sample is solved
        once, and the batches are the same for any number of workers.
        """
        rank, world_size = self._ranks()
        samples, batches = self._share(rank, world_size)
        common = math.gcd(self._batch_size, self.items_per_sample)
        turn_samples, turn_batches = self._batch_size // common, self.items_per_sample // common
        turn = first // turn_batches
        turns = range(turn + (worker - turn) % workers, -(-batches // turn_batches), workers)
        sharers = workers * int(os.environ.get("LOCAL_WORLD_SIZE", 1))
        threads = max(1, len(os.sched_getaffinity(0)) // sharers) if sharers > 1 else 0
        at_once = max(1, _SAMPLES_A_PASS // turn_samples)
        while turns:
            some, turns = turns[:at_once], turns[at_once:]
            places = np.add.outer(
                np.arange(some.start, some.stop, workers) * turn_samples, range(turn_samples)
            )
            numbers = (turn * turn_batches + n for turn in some for n in range(turn_batches))
            running = self._stream.take(rank + places[places < samples] * world_size, self._device, threads)
            try:
                for number, batch in zip(numbers, running, strict=False):
                    if first <= number < batches:
                        yield number, batch
            finally:
                running.close()

    def _loop(self, first: int, worker: int, workers: int) -> Iterator[dict[str, Any]]:
        for number, batch in self._batches(first, worker, workers):
            self._progress.cells()[workers, worker] = number + 1
            tensors = {key: _tensor(values) for key, values in batch.items()}
            yield tensors if self._is_batched else {key: values[0] for key, values in tensors.items()}
        self._progress.cells()[workers, worker] = 0

    def __iter__(self) -> Iterator[dict[str, Any]]:
        info = torch.utils.data.get_worker_info()
        worker, workers = (info.id, info.num_workers) if info else (0, 1)
        if info and str(self._device).lower() != "cpu":
            raise ConfigError(
                f"a worker cannot hand over batches on {self._device}; set num_workers=0, or device='cpu'"
            )
        if workers > MOST_WORKERS:
            raise ConfigError(f"num_workers is {workers}, and must be at most {MOST_WORKERS}")
        first, self._restored = self._restored, None
        if first is None:
            first = self._progress.begin(worker, workers, goes_on=self._stream.samples is None)
        self._progress.cells()[workers, worker] = first
        return self._loop(first, worker, workers)

    def state_dict(self) -> dict[str, Any]:
        """Where to go on after the batches given so far. One rank's state serves for all."""
        info = torch.utils.data.get_worker_info()
        own = int(self._progress.cells()[info.num_workers, info.id]) if info else -1
        batches = own if own >= 0 else self._progress.furthest()
        batches = batches if self._restored is None else self._restored
        return self._numbering | {"world_size": self._ranks()[1], "batches": batches}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """The next loop goes on from that state."""
        for key, value in (self._numbering | {"world_size": self._ranks()[1]}).items():
            if state.get(key) != value:
                raise ConfigError(
                    f"the state was saved with {key} {state.get(key)!r}, and this dataset has {value!r}; "
                    "make them the same, or give start in place of the state"
                )
        batches = state.get("batches")
        if not isinstance(batches, int) or not 0 <= batches < 1 << 62:
            raise ConfigError(f"the state's batches is {batches!r}; pass what state_dict returned")
        if torch.utils.data.get_worker_info():
            self._restored = batches
        else:
            self._progress.reset(batches)
