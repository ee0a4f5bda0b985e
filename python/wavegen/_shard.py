"""Reading shards. HDF5 only says where the arrays lie, unless they are compressed."""

import functools
import math
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from wavegen._manifest import CHECKSUM, FAMILY, Field, Manifest, ShardEntry
from wavegen._mapping import map_array

MOST_OPEN_SHARDS = 16
_HDF5_ERRORS = (OSError, KeyError, ValueError, RuntimeError, TypeError)


class _Layout(NamedTuple):
    identity: tuple[int, int]  # of the file that was looked at
    offsets: tuple[int | None, ...]  # of each array; None if it is not contiguous


def _open_hdf5(path: str) -> Any:
    try:
        return h5py.File(path, "r", rdcc_nbytes=0)
    except OSError:
        # Some cluster file systems lack locks. Asking for none at first would make the user's own
        # h5py.File fail on a shard that we hold open.
        return h5py.File(path, "r", rdcc_nbytes=0, locking=False)


@contextmanager
def open_checked(manifest: Manifest, entry: ShardEntry) -> Iterator[Any]:
    """The shard in h5py, once it is known to be the one that the manifest lists."""
    try:
        manifest.check_size(entry, os.stat(entry.path).st_size)
        with _open_hdf5(entry.path) as file:
            if file.attrs["fingerprint"] != manifest.fingerprint:
                raise manifest.damage(entry, "belongs to another dataset")
            found = file.attrs["split"], int(file["sample"][0])
            if found != (manifest.split, entry.first):
                raise manifest.damage(entry, f"is misplaced: it starts at {found[0]} sample {found[1]}")
            yield file
    except _HDF5_ERRORS as error:
        raise manifest.unreadable(entry, error) from None


def _locate(file: Any, field: Field, samples: int) -> int | None:
    array = h5py.h5d.open(file.id, field.path.encode())
    shape = (samples, field.frames, *field.shape) if field.frames else (samples, *field.shape)
    if (array.shape, array.dtype) != (shape, field.dtype):
        raise ValueError(f"{field.path} is {array.dtype} {array.shape}, not {field.dtype} {shape}")
    offset: int | None = array.get_offset()
    return offset


class Shard:
    """An open shard, for any number of threads. It closes when the last of them lets go."""

    _file = -1

    def __init__(self, manifest: Manifest, entry: ShardEntry, layout: _Layout | None) -> None:
        self._manifest, self._entry, self._close = manifest, entry, os.close
        fields = (*manifest.fields, FAMILY, CHECKSUM)
        try:
            self._file = os.open(entry.path, os.O_RDONLY)
            status = os.fstat(self._file)
            manifest.check_size(entry, status.st_size)
            identity = status.st_ino, status.st_mtime_ns
            if layout is None or layout.identity != identity:
                with open_checked(manifest, entry) as file:
                    layout = _Layout(identity, tuple(_locate(file, field, entry.samples) for field in fields))
            self.layout = layout
            self._offsets = {field.path: offset for field, offset in zip(fields, layout.offsets, strict=True)}
            packed = [path for path, offset in self._offsets.items() if offset is None]
            file = _open_hdf5(entry.path) if packed else None
            self._packed: dict[str, Any] = {path: file[path] for path in packed if file}
        except _HDF5_ERRORS as error:
            raise manifest.unreadable(entry, error) from None

    def __del__(self) -> None:
        if self._file >= 0:
            self._close(self._file)

    def read_into(self, out: NDArray[Any], field: Field, row: int, frame: int = 0) -> NDArray[Any]:
        """One block of a field. `out` is contiguous."""
        offset, size = self._offsets[field.path], out.nbytes
        try:
            if offset is None:
                out[...] = self._packed[field.path][(row, frame) if field.frames else row]
                return out
            offset += (row * field.frames + frame if field.frames else row) * size
            done = os.preadv(self._file, (out.data,), offset)
            while done < size:
                more = os.preadv(self._file, (out.reshape(-1).view(np.uint8)[done:].data,), offset + done)
                if not more:
                    raise self._manifest.damage(self._entry, "is truncated")
                done += more
            return out
        except _HDF5_ERRORS as error:
            raise self._manifest.unreadable(self._entry, error) from None

    def read(self, field: Field, row: int, frame: int = 0) -> NDArray[Any]:
        return self.read_into(np.empty(field.shape, field.dtype), field, row, frame)

    def read_integer(self, field: Field, row: int) -> int:
        return int(self.read_into(np.empty(1, field.dtype), field, row).item())

    def map(self, field: Field, row: int, frames: Sequence[int]) -> NDArray[Any] | None:
        """Frames of a scalar as [frame, 1, ...], if they lie together in the file."""
        offset, size = self._offsets[field.path], math.prod(field.shape) * field.dtype.itemsize
        if offset is None or frames[-1] - frames[0] >= len(frames):
            return None
        self._manifest.check_size(self._entry, os.fstat(self._file).st_size)
        offset += (row * field.frames + frames[0]) * size
        return map_array(self._file, offset, (len(frames), 1, *field.shape), field.dtype)

    def verify(self, row: int) -> None:
        checksum = 0
        for field in self._manifest.fields:
            for frame in range(field.frames or 1):
                checksum = zlib.crc32(self.read(field, row, frame).data, checksum)
        if checksum != self.read_integer(CHECKSUM, row):
            sample = self._entry.first + row
            raise self._manifest.damage(self._entry, f"is damaged: sample {sample} fails its checksum")


class OpenShards:
    """This process's most recently used shards. It takes no lock, so a fork can find none taken."""

    def __init__(self, manifest: Manifest) -> None:
        layouts: dict[int, _Layout] = {}

        @functools.lru_cache(MOST_OPEN_SHARDS)
        def get(number: int) -> Shard:
            shard = Shard(manifest, manifest.shards[number], layouts.get(number))
            layouts[number] = shard.layout
            return shard

        self._manifest, self._get, self._process = manifest, get, os.getpid()

    def __getitem__(self, number: int) -> Shard:
        if self._process != os.getpid():
            self._process = os.getpid()
            self.close()
        return self._get(number)

    def close(self) -> None:
        self._get.cache_clear()

    def __reduce__(self) -> tuple[type["OpenShards"], tuple[Manifest]]:
        return OpenShards, (self._manifest,)
