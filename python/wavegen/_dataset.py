"""A generated dataset, item by item."""

import bisect
import ctypes
import functools
import json
import math
import operator
import os
import zlib
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, Literal, SupportsIndex

import numpy as np
from numpy.typing import NDArray

from wavegen._errors import ConfigError, DatasetError, StreamError
from wavegen._frameworks import Parameters
from wavegen._items import Items
from wavegen._manifest import Manifest
from wavegen._memory import Spares
from wavegen._options import Names, read_options
from wavegen._scaling import Normalize
from wavegen._shards import Shards, describe_items, open_checked
from wavegen._table import tabulate
from wavegen._transforming import Transform

_LABELS = ("sample", "family", "frame")
_MAPPED_BYTES = 256 << 10  # below this, copying is faster


class Dataset(Items):
    """One split of a generated dataset, for PyTorch's DataLoader, Grain or plain indexing.

    An item is a dict: `x` and `y` are NumPy arrays [channel, x, y(, z)] of the first and last frame;
    `sample` is the index within the split, `family` an index into `family_names`, and `frame` the
    input's first frame. A list of indices, a slice or a mask gives those items stacked into one batch. It
    can be pickled, and read from several threads and processes at once.

    `label_error` is the mean relative L2 distance of the labels from the true solution, or None if the
    manifest has no figure.

    Args:
        directory: The folder that gen wrote.
        split: "train", "valid" or "test".
        family: Keep only the samples of this family, or of these.
        normalize: Subtract each channel's mean and divide by its deviation: if True, those of the train
            split. Or another dataset's folder, or statistics like {"mean": {"pressure": 0}, "std": ...}.
        frames: The input's and the target's frame, instead of (0, -1).
        stride: Give every pair of frames this far apart; with `window`, the distance between its frames.
        window: Give every run of this many input and target frames, as [frame, channel, x, y(, z)].
        channels: Keep only these channels or fields, in this order.
        target_channels: The same for `y` alone.
        inverse: Make the traces `x`, or without any the later frame; and make `y` what `x` was.
        transform: A function that takes an item and returns it changed, or a list of them: see
            `wavegen.transforms`. It comes after `normalize`.
        parameters: Add `parameters` to each item: all that was drawn for its sample.
        verify: By default values are held to their checksum when they are first read. True does that at every
            read, and False never.
        mmap: Let large arrays be private views of the file instead of copies.
    """

    def __init__(
        self,
        directory: str | os.PathLike[str],
        split: str = "train",
        *,
        family: str | Iterable[str] | None = None,
        normalize: Normalize = False,
        frames: tuple[int, int] | None = None,
        stride: int | None = None,
        window: tuple[int, int] | None = None,
        channels: Names | None = None,
        target_channels: Names | None = None,
        inverse: bool = False,
        transform: Transform | Sequence[Transform] | None = None,
        parameters: bool = False,
        verify: bool | None = None,
        mmap: bool = True,
    ) -> None:
        self.directory, self.split = Path(directory).expanduser().absolute(), split
        self._manifest = manifest = Manifest(self.directory, split)
        options = read_options(locals())
        try:
            describe = functools.partial(describe_items, manifest)
            super().__init__(manifest.content, describe, options, normalize, self.directory)
        except StreamError as error:
            raise DatasetError(f"cannot read {self.directory}/manifest.json: {error}") from None
        self._take_transform(transform, manifest.content, split)
        self._readers = [
            (key, tuple(array["shape"]), Spares(self.dtype), self._output_to_map(array) if mmap else None)
            for key, array in self._arrays.items()
        ]
        self._first_frame = self._arrays["x"]["frames"][0]
        if self.statistics and not isinstance(normalize, int | np.bool_):
            normalize = f"{zlib.crc32(json.dumps(self.statistics).encode()):08x}"  # for __repr__

        self._parameters, self._reads_records = bool(parameters), bool(parameters) or any(self._drawn_rows)
        self._firsts = [shard.first for shard in manifest.shards]
        self._shards = Shards(manifest, options, verify, self._reads_records)
        self._samples: range | NDArray[np.int64] = range(manifest.samples)
        if family is not None:
            family = [family] if isinstance(family, str) else sorted(family)
            self._samples = self._select(family)
        self._length = len(self._samples) * self.items_per_sample
        chosen = {"family": family, "normalize": normalize, **options, "scales": None}
        # Version 1.1 wrote a list as a list, and Grain's checkpoints hold that text.
        chosen |= {
            name: pair for name, pair in (("frames", frames), ("window", window)) if isinstance(pair, list)
        }
        chosen["transform"] = self._transformer and self._transformer.transform
        self._options = "".join(f", {name}={value}" for name, value in chosen.items() if value)

    def _output_to_map(self, array: dict[str, Any]) -> int | None:
        """The number of the output that holds one of an item's arrays as it is, in one large piece."""
        frames, size = array["frames"], math.prod(array["shape"]) * self.dtype.itemsize
        for number, output in enumerate(self._manifest.outputs):
            is_whole = len(output.channels) == 1 and list(output.channels) == array["channels"]
            is_one_piece = frames[-1] - frames[0] < (len(frames) if output.has_frames else 1)
            if is_whole and is_one_piece and size >= _MAPPED_BYTES and not self.statistics:
                return number
        return None

    def _select(self, names: list[str]) -> NDArray[np.int64]:
        for name in names:
            if name not in self.family_names:
                raise ConfigError(f"there is no family {name!r}; there are {', '.join(self.family_names)}")
        wanted = np.isin(self.family_names, names)
        found = []
        for entry in self._manifest.shards:
            with open_checked(self._manifest, entry) as file:
                found.append(entry.first + np.flatnonzero(wanted[file["family"][...]]))
        samples = np.concatenate(found)
        if not len(samples):
            raise ConfigError(f"no {self.split} sample of {self.directory} is of the family {names}")
        return samples

    def __len__(self) -> int:
        return self._length

    def _find(self, index: SupportsIndex) -> tuple[int, int, int]:
        """An item's shard, its row there, and which of its sample's items it is."""
        position, length = operator.index(index), self._length
        if not -length <= position < length:
            raise IndexError(f"there is no item {position}; there are {length}")
        position, part = divmod(position % length, self.items_per_sample)
        sample = int(self._samples[position])
        number = bisect.bisect_right(self._firsts, sample) - 1
        return number, sample - self._firsts[number], part

    def _drawn(self, records: list[bytes]) -> dict[str, Any]:
        try:
            drawn = self._read_drawn((ctypes.c_char_p * len(records))(*records), len(records))
        except (ValueError, StreamError) as error:
            raise DatasetError(f"{self.directory} is damaged ({error}); run `gen verify` on it") from None
        if self._parameters:
            drawn["parameters"] = list(map(Parameters, drawn["parameters"]))
        return drawn

    def _read_item(self, index: SupportsIndex) -> dict[str, Any]:
        number, row, part = self._find(index)
        shard, addresses, mapped = self._shards[number], [0, 0, 0], 0
        item: dict[str, Any] = {}
        for a, (key, shape, spares, output) in enumerate(self._readers):
            if output is not None and (view := shard.map(output, row, part, self._arrays[key])):
                item[key], addresses[a] = view
                mapped |= 1 << a
            else:
                item[key], addresses[a] = spares.empty(shape)
        shard.read(row, part, addresses, mapped)
        if self._reads_records:
            item |= {key: values[0] for key, values in self._drawn([shard.record(row)]).items()}
        item["sample"], item["family"] = self._firsts[number] + row, shard.families[row]
        item["frame"] = self._first_frame + part
        return self._transformed(item, is_batch=False)

    def _read_batch(self, indices: Iterable[SupportsIndex]) -> dict[str, Any]:
        """Each value is copied once, from the file to its place in the batch."""
        places, batch = [self._find(index) for index in indices], dict[str, Any]()
        addresses, sizes, labels, records = [0, 0, 0], [0, 0, 0], [], []
        for a, (key, shape, spares, _) in enumerate(self._readers):
            batch[key], addresses[a] = spares.empty((len(places), *shape))
            sizes[a] = math.prod(shape) * self.dtype.itemsize
        for number, row, part in places:
            shard = self._shards[number]
            shard.read(row, part, addresses)
            addresses = list(map(operator.add, addresses, sizes))
            labels.append((self._firsts[number] + row, shard.families[row], self._first_frame + part))
            if self._reads_records:
                records.append(shard.record(row))
        columns = np.array(labels, np.int64).reshape(-1, len(_LABELS)).T.copy()
        batch |= self._drawn(records) | dict(zip(_LABELS, columns, strict=True))
        return self._transformed(batch, is_batch=True)

    def _unmask(self, indices: Sequence[int] | NDArray[Any]) -> Iterable[SupportsIndex]:
        """Turns a boolean mask into indices. True and False would otherwise be read as the items 1 and 0."""
        if not len(indices) or not all(isinstance(index, bool | np.bool_) for index in indices):
            return indices
        if len(indices) != self._length:
            raise IndexError(f"the mask has {len(indices)} values, and there are {self._length} items")
        return np.flatnonzero(indices)

    def __getitem__(self, index: SupportsIndex | Sequence[int] | NDArray[Any] | slice) -> dict[str, Any]:
        if isinstance(index, int):
            return self._read_item(index)
        if isinstance(index, slice):
            return self._read_batch(range(self._length)[index])
        if isinstance(index, Sequence) or (isinstance(index, np.ndarray) and index.ndim):
            return self._read_batch(self._unmask(index))
        return self._read_item(index)

    def __getitems__(self, indices: Sequence[int]) -> list[dict[str, Any]]:
        """Many items in one call, which is how PyTorch's DataLoader asks. They may share an allocation."""
        is_overridden = type(self).__getitem__ is not Dataset.__getitem__  # and must not be bypassed
        if is_overridden or self._transformer or all(output is not None for *_, output in self._readers):
            return [self[index] for index in indices]
        batch = self._read_batch(indices)
        columns = [values.tolist() if key in _LABELS else values for key, values in batch.items()]
        return [dict(zip(batch, item, strict=True)) for item in zip(*columns, strict=True)]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        return (self[index] for index in range(len(self)))

    def parameters(self, index: SupportsIndex) -> dict[str, Any]:
        """All that was drawn for an item's sample."""
        number, row, _ = self._find(index)
        with open_checked(self._manifest, self._manifest.shards[number]) as file:
            return dict(json.loads(file["parameters"][row]))

    def _shared_positions(self, name: str, are_drawn: bool) -> NDArray[np.float64] | None:
        with open_checked(self._manifest, self._manifest.shards[0]) as file:
            return None if are_drawn or name not in file else np.array(file[name][0])

    @functools.cached_property
    def shot_positions(self) -> NDArray[np.float64] | None:  # type: ignore[override]
        """[shot, axis]. None without shots, or if they are drawn."""
        return self._shared_positions("shot_positions", "positions" in self.parameters(0).get("shots", {}))

    @functools.cached_property
    def receiver_positions(self) -> NDArray[np.float64] | None:
        """[receiver, axis] or [shot, receiver, axis]. None without receivers, or if they are drawn."""
        return self._shared_positions("receiver_positions", "receivers" in self.parameters(0))

    def _records(self) -> Iterator[dict[str, Any]]:
        samples = np.asarray(self._samples)
        for entry in self._manifest.shards:
            low, high = np.searchsorted(samples, (entry.first, entry.first + entry.samples))
            with open_checked(self._manifest, entry) as file:
                texts = file["parameters"][...]
                records = [{"sample": int(i)} | json.loads(texts[i - entry.first]) for i in samples[low:high]]
            yield from records

    def table(self, per: Literal["sample", "source"] = "sample") -> dict[str, NDArray[Any]]:
        """The drawn parameters as columns, which `pandas.DataFrame` takes: a row a sample, or a source."""
        if per == "sample":
            return tabulate(
                record | {"source_count": len(record.get("sources", ()))} for record in self._records()
            )
        if per == "source":
            return tabulate(
                {"sample": record["sample"], "family": record["family"], "source": number} | source
                for record in self._records()
                for number, source in enumerate(record.get("sources", ()))
            )
        raise ConfigError(f"per is {per!r}, and must be 'sample' or 'source'")

    def close(self) -> None:
        """Close the open shards, and free the memory kept for items. Reading opens them again."""
        self._shards.clear()
        for _, _, spares, _ in self._readers:
            spares.clear()

    def __repr__(self) -> str:
        """The same in every process and folder, because Grain compares it when it restores a checkpoint."""
        fingerprint = self._manifest.content["fingerprint"]
        return f"<wavegen.Dataset {fingerprint}: {len(self)} {self.split} items{self._options}>"
