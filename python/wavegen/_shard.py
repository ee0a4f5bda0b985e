"""Reading shards. HDF5 only says where the arrays lie, unless they are compressed."""

import ctypes
import errno
import math
import mmap
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import h5py
import numpy as np

from wavegen import _native
from wavegen._manifest import Field, Manifest, ShardEntry
from wavegen._memory import Placed, map_array

_HDF5_ERRORS = (OSError, KeyError, ValueError, RuntimeError, TypeError)
_FAMILY = Field("family", (), np.dtype("<i4"))
_COMPRESSED = -1


class Layout(NamedTuple):
    identity: tuple[int, int]  # of the file that was looked at
    offsets: tuple[int, ...]  # of each field or _COMPRESSED, then of the checksums and the families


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


def _locate(file: Any, field: Field, samples: int) -> int:
    array, shape = h5py.h5d.open(file.id, field.path.encode()), (samples, *field.shape)
    if (array.shape, array.dtype) != (shape, field.dtype):
        raise ValueError(f"{field.path} is {array.dtype} {array.shape}, not {field.dtype} {shape}")
    return array.get_offset() or _COMPRESSED


class Shard:
    """An open shard, for any number of threads. It closes when the last of them lets go."""

    _file = -1

    def __init__(
        self,
        manifest: Manifest,
        entry: ShardEntry,
        layout: Layout | None,
        items: bytes,
        verify: bool | None,
        verified: mmap.mmap,
        with_records: bool,
    ) -> None:
        """`items` is the library's struct. `verified` has a byte for each of the split's checksums."""
        self._manifest, self._entry, self._close, self._read = (
            manifest,
            entry,
            os.close,
            _native.Library.get().read,
        )
        checksums = math.prod(manifest.checksums.shape)
        try:
            self._file = os.open(entry.path, os.O_RDONLY)
            status = os.fstat(self._file)
            manifest.check_size(entry, status.st_size)
            identity = status.st_ino, status.st_mtime_ns
            if layout is None or layout.identity != identity:
                with open_checked(manifest, entry) as file:
                    fields = (*manifest.fields, manifest.checksums, _FAMILY)
                    layout = Layout(identity, tuple(_locate(file, field, entry.samples) for field in fields))
            self.layout, offsets = layout, layout.offsets
            self.families = memoryview(self._column(4 * entry.samples, offsets[-1])).cast("i")
            crcs = (
                self._column(4 * entry.samples * checksums, offsets[-2]) if verify or verify is None else None
            )
            paths = [
                field.path for field, at in zip(manifest.fields, offsets, strict=False) if at == _COMPRESSED
            ]
            self._is_compressed = bool(paths)
            paths += ["parameters"] if with_records else []
            file = _open_hdf5(entry.path) if paths else None
            self._in_hdf5: dict[str, Any] = {path: file[path] for path in paths if file}
        except _HDF5_ERRORS as error:
            raise manifest.unreadable(entry, error) from None
        self._verified = ctypes.c_char.from_buffer(verified, entry.first * checksums)
        self._struct = _native.ShardFile(
            items,
            (ctypes.c_int64 * len(offsets))(*offsets),
            crcs,
            None if verify else ctypes.addressof(self._verified),
            self._file,
            checksums,
        )
        self._address = ctypes.addressof(self._struct)

    def _column(self, size: int, offset: int) -> bytes:
        if len(values := os.pread(self._file, size, offset)) < size:
            raise self._manifest.damage(self._entry, "is truncated")
        return values

    @property
    def holds_hdf5(self) -> bool:
        return bool(self._in_hdf5)

    def __del__(self) -> None:
        if self._file >= 0:
            self._close(self._file)

    def read(self, row: int, part: int, addresses: list[int], mapped: int = 0) -> None:
        """Fills x, y and a third array at these addresses with one of a sample's items, and checks it.

        Bit a of `mapped` says that array a came from `map`.
        """
        if not self._is_compressed:
            status = self._read(self._address, row, part, mapped, None, False, *addresses)
        else:  # the library first marks the frames that it needs, and HDF5 unpacks those
            fields = self._manifest.fields
            table = np.zeros((max(1, self._manifest.content["frames"]), len(fields)), np.uintp)
            self._read(self._address, row, part, mapped, table.ctypes.data, True, *addresses)
            needed = table.nonzero()
            blocks = [
                self._from_hdf5(fields[n].path, (row, frame) if fields[n].has_frames else row)
                for frame, n in zip(*needed, strict=True)
            ]
            table[needed] = [block.ctypes.data for block in blocks]
            status = self._read(self._address, row, part, mapped, table.ctypes.data, False, *addresses)
        if status == errno.EBADMSG:
            sample = self._entry.first + row
            raise self._manifest.damage(self._entry, f"is damaged: sample {sample} fails its checksum")
        if status == errno.ENODATA:
            raise self._manifest.damage(self._entry, "is truncated")
        if status:
            raise self._manifest.unreadable(self._entry, OSError(status, ""))

    def _from_hdf5(self, path: str, place: Any) -> Any:
        try:
            return self._in_hdf5[path][place]
        except _HDF5_ERRORS as error:
            raise self._manifest.unreadable(self._entry, error) from None

    def record(self, row: int) -> bytes:
        """The JSON of what was drawn."""
        return bytes(self._from_hdf5("parameters", row))

    def map(self, number: int, row: int, frame: int, shape: tuple[int, ...]) -> Placed | None:
        """Successive frames of a field as a private view of the file, if that can be had."""
        field, offset = self._manifest.fields[number], self.layout.offsets[number]
        if offset == _COMPRESSED:
            return None
        self._manifest.check_size(self._entry, os.fstat(self._file).st_size)
        first = row * math.prod(field.shape) + field.has_frames * frame * math.prod(field.shape[1:])
        return map_array(self._file, offset + first * field.dtype.itemsize, shape, field.dtype)
