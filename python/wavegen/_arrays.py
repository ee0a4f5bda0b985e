"""Reading an item's arrays from a shard's fields, and checking them."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import Any

from numpy.typing import NDArray

from wavegen._library import crc32
from wavegen._manifest import Field, Manifest
from wavegen._shard import Shard
from wavegen._spares import Spares

_MAPPED_BYTES = 256 << 10  # below this, copying is faster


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

    def block_starts(self) -> dict[tuple[str, int], int]:
        """By path and frame: the first byte of each block that lies whole in a sample's first item."""
        frames, channels, *shape = self._by_frame
        block = math.prod(shape) * self.dtype.itemsize
        return {
            (field.path, self.frames[number] if field.frames else 0): (number * channels + places[0][0])
            * block
            for number in range(frames)
            for field, places in self._sources
            if not field.is_vector
        }


class Verifier:
    """Checks the checksums that cover an item. What the item holds is not read again."""

    def __init__(self, manifest: Manifest, arrays: Collection[ItemArray]) -> None:
        self._held = {
            block: (number, start)
            for number, array in enumerate(arrays)
            for block, start in array.block_starts().items()
        }
        # For each of a sample's checksums, its blocks in order: a field, a frame and a number of bytes.
        self.count = math.prod(manifest.checksums.shape)
        self._blocks: list[list[tuple[Field, int, int]]] = [[] for _ in range(self.count)]
        for field in manifest.fields:
            for frame in range(field.frames or 1):
                self._blocks[frame % self.count].append(
                    (field, frame, math.prod(field.shape) * field.dtype.itemsize)
                )
        self._frames = {frame for array in arrays for frame in array.frames} if self.count > 1 else set()
        self._always = [0] if self.count == 1 or not all(field.frames for field in manifest.fields) else []

    def columns(self, shift: int) -> list[int]:
        """Those of the checksums that cover a sample's item. Arrays without time belong to the first."""
        return self._always + [frame + shift for frame in self._frames if frame + shift or not self._always]

    def check(self, shard: Shard, row: int, column: int, shift: int, arrays: Sequence[NDArray[Any]]) -> None:
        """`arrays` are those of the item, as they were read."""
        checksum = 0
        for field, frame, size in self._blocks[column]:
            number, start = self._held.get((field.path, frame - shift if field.frames else 0), (None, 0))
            checksum = crc32(
                checksum, shard.read(field, row, frame) if number is None else arrays[number], start, size
            )
        shard.check_checksum(row, column, checksum)
