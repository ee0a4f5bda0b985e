"""Reading an item's arrays from a shard's fields, and checking them."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavegen._library import crc32
from wavegen._manifest import Field
from wavegen._shard import Shard
from wavegen._spares import Spares

_MAPPED_BYTES = 256 << 10  # below this, copying is faster
_CHECKED_BYTES = 512 << 10  # so many are read at once for a checksum, and then still lie in the cache


class ItemArray:
    """Some frames of some channels. `shift` moves the frames on to one of the sample's later items."""

    def __init__(self, fields: Sequence[Field], chosen: Mapping[str, Any], mmap: bool) -> None:
        """`chosen` has the array's channels, shape and frames, as the library gives them."""
        channels, self.frames, self.shape = chosen["channels"], chosen["frames"], tuple(chosen["shape"])
        # For each field, the places of its channels here, and their numbers among its components.
        self._sources = [
            (field, [(channels.index(name), n) for n, name in enumerate(field.channels) if name in channels])
            for field in fields
            if not set(field.channels).isdisjoint(channels)
        ]
        first = self._sources[0][0]
        self._by_frame = (len(self.frames), len(channels), *first.shape[: -1 if first.is_vector else None])
        self.dtype, self.spares = first.dtype, Spares()
        is_successive = self.frames[-1] - self.frames[0] < min(len(self.frames), first.frames or 1)
        is_contiguous = len(self._sources) == 1 and not first.is_vector and is_successive
        self._contiguous_field = first if is_contiguous else None
        self.is_mapped = (
            mmap and is_contiguous and math.prod(self.shape) * self.dtype.itemsize >= _MAPPED_BYTES
        )

    def read_into(self, out: NDArray[Any], shard: Shard, row: int, shift: int) -> NDArray[Any]:
        if self._contiguous_field:
            return shard.read_into(out, self._contiguous_field, row, self.frames[0] + shift)
        for values, frame in zip(out.reshape(self._by_frame), self.frames, strict=True):
            for field, places in self._sources:
                if field.is_vector:
                    vectors = shard.read(field, row, frame + shift)
                    for place, component in places:
                        values[place] = vectors[..., component]
                else:
                    shard.read_into(values[places[0][0]], field, row, frame + shift)
        return out

    def read(self, shard: Shard, row: int, shift: int) -> NDArray[Any]:
        if self.is_mapped and self._contiguous_field:
            mapped = shard.map(self._contiguous_field, row, self.frames[0] + shift, self.shape)
            if mapped is not None:
                return mapped
        return self.read_into(self.spares.empty(self.shape, self.dtype), shard, row, shift)

    def block_starts(self) -> dict[tuple[Field, int], int]:
        """By field and frame: the first byte of each block that lies whole in a sample's first item."""
        frames, channels, *shape = self._by_frame
        block = math.prod(shape) * self.dtype.itemsize
        return {
            (field, self.frames[number] if field.frames else 0): (number * channels + places[0][0]) * block
            for number in range(frames)
            for field, places in self._sources
            if not field.is_vector
        }


class Verifier:
    """Checks samples' checksums. If a sample gives one item, the frames in that are not read again."""

    def __init__(self, fields: Sequence[Field], arrays: Iterable[ItemArray], has_one_item: bool) -> None:
        held = {
            block: (number, start)
            for number, array in enumerate(arrays)
            for block, start in array.block_starts().items()
            if has_one_item
        }
        # In the checksum's order: a field, a first frame and a number of bytes. Then the item's array that
        # holds those bytes and their place in it, or None if they must be read.
        self._pieces: list[tuple[Field, int, int, int | None, int]] = []
        for field in fields:
            size, frames, frame = math.prod(field.shape) * field.dtype.itemsize, field.frames or 1, 0
            while frame < frames:
                (number, start), end = held.get((field, frame), (None, 0)), frame + 1
                most = min(frames, frame + _CHECKED_BYTES // size) if number is None else end
                while end < most and (field, end) not in held:
                    end += 1
                self._pieces.append((field, frame, (end - frame) * size, number, start))
                frame = end

    def check(self, shard: Shard, row: int, arrays: Sequence[NDArray[Any]]) -> None:
        """`arrays` are those of one of the sample's items, as they were read."""
        checksum = 0
        for field, frame, size, number, start in self._pieces:
            if number is None:
                values = shard.read_into(
                    np.empty(size // field.dtype.itemsize, field.dtype), field, row, frame
                )
            else:
                values = arrays[number]
            checksum = crc32(checksum, values, start, size)
        shard.check_checksum(row, checksum)
