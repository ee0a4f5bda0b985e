"""Reading shards. HDF5 only says where the arrays lie, unless they are compressed."""

import functools
import json
import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import h5py
import numpy as np
from numpy.typing import NDArray

from wavegen._manifest import FAMILY, Field, Manifest, ShardEntry
from wavegen._mapping import map_array

_HDF5_ERRORS = (OSError, KeyError, ValueError, RuntimeError, TypeError)


class Layout(NamedTuple):
    identity: tuple[int, int]  # of the file that was looked at
    offsets: tuple[int | None, ...]  # of each array; None if it is not contiguous


def _open_hdf5(path: str) -> Any:
    try:
        return h5py.File(path, "r", rdcc_nbytes=0)
    except OSError:
        # Some cluster file systems lack locks. They stay on wherever they work, since HDF5 refuses to open a
        # file twice with different settings, and the user may open a shard that we hold open.
        return h5py.File(path, "r", rdcc_nbytes=0, locking=False)


@contextmanager
def open_checked(manifest: Manifest, entry: ShardEntry) -> Iterator[Any]:
    """The shard in h5py, once it is known to be the one that the manifest lists."""
    try:
        manifest.check_size(entry, os.stat(entry.path).st_size)
        with _open_hdf5(entry.path) as file:
            if file.attrs["fingerprint"] != manifest.content["fingerprint"]:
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


@functools.cache
def _strides(field: Field) -> tuple[int, int]:
    block = math.prod(field.shape) * field.dtype.itemsize
    return (field.frames * block, block) if field.frames else (block, 0)


class Shard:
    """An open shard, for any number of threads. It closes when the last of them lets go."""

    _file = -1

    def __init__(
        self, manifest: Manifest, entry: ShardEntry, layout: Layout | None, with_records: bool
    ) -> None:
        self._manifest, self._entry, self._close = manifest, entry, os.close
        self._columns: dict[str, NDArray[Any]] = {}
        fields = (*manifest.fields, FAMILY, manifest.checksums)
        try:
            self._file = os.open(entry.path, os.O_RDONLY)
            status = os.fstat(self._file)
            manifest.check_size(entry, status.st_size)
            identity = status.st_ino, status.st_mtime_ns
            if layout is None or layout.identity != identity:
                with open_checked(manifest, entry) as file:
                    layout = Layout(identity, tuple(_locate(file, field, entry.samples) for field in fields))
            self.layout = layout
            # Of each contiguous array: where it starts, and the bytes of a sample and of a frame.
            self._places = {
                field.path: (offset, *_strides(field))
                for field, offset in zip(fields, layout.offsets, strict=True)
                if offset is not None
            }
            paths = [field.path for field in fields if field.path not in self._places]
            paths += ["parameters"] if with_records else []
            file = _open_hdf5(entry.path) if paths else None
            self._in_hdf5: dict[str, Any] = {path: file[path] for path in paths if file}
        except _HDF5_ERRORS as error:
            raise manifest.unreadable(entry, error) from None

    @property
    def holds_hdf5(self) -> bool:
        return bool(self._in_hdf5)

    def __del__(self) -> None:
        if self._file >= 0:
            self._close(self._file)

    def read_into(self, out: NDArray[Any], field: Field, row: int, frame: int = 0) -> NDArray[Any]:
        """As many of a sample's successive blocks as fill `out`, which is contiguous."""
        place, size = self._places.get(field.path), out.nbytes
        try:
            if place is None:
                at = (row, slice(frame, frame + size // _strides(field)[1])) if field.frames else row
                out[...] = np.reshape(self._in_hdf5[field.path][at], out.shape)
                return out
            offset = place[0] + row * place[1] + frame * place[2]
            done = os.preadv(self._file, (out,), offset)  # type: ignore[arg-type]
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

    def integer(self, field: Field, row: int, column: int = 0) -> int:
        """A sample's FAMILY, or one of its checksums."""
        if field.path not in self._columns:
            values = np.empty((self._entry.samples, math.prod(field.shape)), field.dtype)
            self._columns[field.path] = self.read_into(values, field, 0)
        return int(self._columns[field.path].item(row, column))

    def record(self, row: int) -> dict[str, Any]:
        try:
            return dict(json.loads(self._in_hdf5["parameters"][row]))
        except _HDF5_ERRORS as error:
            raise self._manifest.unreadable(self._entry, error) from None

    def map(self, field: Field, row: int, frame: int, shape: tuple[int, ...]) -> NDArray[Any] | None:
        """Successive blocks as a private view of the file, if that can be had."""
        place = self._places.get(field.path)
        if place is None:
            return None
        self._manifest.check_size(self._entry, os.fstat(self._file).st_size)
        return map_array(self._file, place[0] + row * place[1] + frame * place[2], shape, field.dtype)

    def check_checksum(self, row: int, column: int, checksum: int) -> None:
        if checksum != self.integer(self._manifest.checksums, row, column):
            sample = self._entry.first + row
            raise self._manifest.damage(self._entry, f"is damaged: sample {sample} fails its checksum")
