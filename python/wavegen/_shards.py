"""Reading shards. HDF5 only says where the arrays lie, unless they are compressed.

All Datasets of a process share one allowance of open files. Nothing here takes a lock, so a fork can find
none taken.
"""

import contextlib
import ctypes
import errno
import json
import math
import mmap
import os
import resource
import weakref
from collections import deque
from collections.abc import Iterator, Mapping
from typing import Any

import h5py
import numpy as np

from wavegen import _native
from wavegen._manifest import Column, Manifest, ShardEntry
from wavegen._memory import Placed, map_array

_FAMILY = Column("family", (), "int32")
_COMPRESSED = -1
_MOST_IN_HDF5 = 64  # HDF5 takes about a megabyte for each open file

_Opened = tuple["weakref.ref[Shards]", int]
# The shard that was opened first is closed first. With shuffled reads, tracking the latest use gains nothing.
_descriptors: deque[_Opened] = deque()
_in_hdf5: deque[_Opened] = deque()


def describe_items(manifest: Manifest, options: Mapping[str, Any]) -> dict[str, Any]:
    """The items that these options choose. Its "struct" has the bytes of the library's own."""
    library, info = _native.Library.get(), dict[str, Any]()

    @ctypes.CFUNCTYPE(None, ctypes.c_char_p, ctypes.c_void_p, ctypes.c_size_t)
    def take(text: bytes, struct: int, size: int) -> None:
        info.update(json.loads(text), struct=ctypes.string_at(struct, size))

    outputs = json.dumps({key: manifest.content[key] for key in ("outputs", "dtype")}).encode()
    library.check(library.items(_native.make(library.Options, **options), outputs, take))
    return info


def _open_hdf5(path: str) -> Any:
    try:
        return h5py.File(path, "r", rdcc_nbytes=0)
    except OSError:
        # Some cluster file systems lack locks. They stay on wherever they work, since HDF5 refuses to open a
        # file twice with different settings, and the user may open a shard that we hold open.
        return h5py.File(path, "r", rdcc_nbytes=0, locking=False)


@contextlib.contextmanager
def open_checked(manifest: Manifest, entry: ShardEntry) -> Iterator[Any]:
    """The shard in h5py, once it is known to be the one that the manifest lists."""
    with entry:
        entry.check_size()
        with _open_hdf5(entry.path) as file:
            if file.attrs["fingerprint"] != manifest.content["fingerprint"]:
                raise entry.damage("belongs to another dataset")
            if (found := (file.attrs["split"], int(file["sample"][0]))) != (manifest.split, entry.first):
                raise entry.damage(f"is misplaced: it starts at {found[0]} sample {found[1]}")
            yield file


def _locate(file: Any, column: Column, samples: int) -> int:
    array, shape = h5py.h5d.open(file.id, column.path.encode()), (samples, *column.shape)
    if (array.shape, array.dtype) != (shape, np.dtype(column.dtype).newbyteorder("<")):
        raise ValueError(f"{column.path} is {array.dtype} {array.shape}, not {column.dtype} {shape}")
    return array.get_offset() or _COMPRESSED


class Shard:
    """An open shard, for any number of threads. It closes when the last of them lets go."""

    _file, _close = -1, staticmethod(os.close)  # `os` may be gone when Python exits

    def __init__(self, shards: "Shards", entry: ShardEntry) -> None:
        library, manifest = _native.Library.get(), shards.manifest
        self._entry, self._outputs, self._read = entry, manifest.outputs, library.read
        self._frames, checksums = max(1, manifest.content["frames"]), math.prod(manifest.checksums.shape)
        with entry:
            self._file = os.open(entry.path, os.O_RDONLY)
            entry.check_size(self._file)
            *self._offsets, crcs_at, families_at = shards.offsets(entry, os.fstat(self._file))
            self.families = memoryview(self._words(entry.samples, families_at)).cast("i")
            crcs = (
                self._words(entry.samples * checksums, crcs_at)
                if shards.verify or shards.verify is None
                else None
            )
            paths = [o.path for o, at in zip(self._outputs, self._offsets, strict=True) if at == _COMPRESSED]
            self._is_compressed = bool(paths)
            paths += ["parameters"] * shards.with_records
            file = _open_hdf5(entry.path) if paths else None
            self.in_hdf5: dict[str, Any] = {path: file[path] for path in paths if file}
        self._verified = ctypes.c_char.from_buffer(shards.verified, entry.first * checksums)
        verified = None if shards.verify else ctypes.addressof(self._verified)
        offsets = (ctypes.c_int64 * len(self._offsets))(*self._offsets)
        self._struct = ctypes.byref(
            library.Shard(shards.items_struct, offsets, crcs, verified, self._file, checksums)
        )

    def _words(self, count: int, offset: int) -> bytes:
        if len(values := os.pread(self._file, 4 * count, offset)) < 4 * count:
            raise self._entry.damage("is truncated")
        return values

    def __del__(self) -> None:
        if self._file >= 0:
            self._close(self._file)

    def read(self, row: int, part: int, addresses: list[int], mapped: int = 0) -> None:
        """Fills x, y and a third array at these addresses with one of a sample's items, and checks it.

        Bit a of `mapped` says that array a came from `map`.
        """
        unpacked = None
        if self._is_compressed:  # the library first marks the frames that it needs, and HDF5 unpacks those
            table = np.zeros((self._frames, len(self._outputs)), np.uintp)
            self._read(self._struct, row, part, mapped, unpacked := table.ctypes.data, True, *addresses)
            places = table.nonzero()
            needed = [(frame, self._outputs[n]) for frame, n in zip(*places, strict=True)]
            with self._entry:
                blocks = [self.in_hdf5[o.path][(row, frame) if o.has_frames else row] for frame, o in needed]
            table[places] = [block.ctypes.data for block in blocks]
        status = self._read(self._struct, row, part, mapped, unpacked, False, *addresses)
        if status == errno.EBADMSG:
            raise self._entry.damage(f"is damaged: sample {self._entry.first + row} fails its checksum")
        if status == errno.ENODATA:
            raise self._entry.damage("is truncated")
        if status:
            with self._entry:
                raise OSError(status, "")

    def record(self, row: int) -> bytes:
        """The JSON of what was drawn."""
        with self._entry:
            return bytes(self.in_hdf5["parameters"][row])

    def map(self, number: int, row: int, part: int, array: Mapping[str, Any]) -> Placed | None:
        """One of an item's arrays as a private view of that output in the file, if that can be had."""
        output, offset = self._outputs[number], self._offsets[number]
        if offset == _COMPRESSED:
            return None
        self._entry.check_size(self._file)
        frame, dtype = output.has_frames * (array["frames"][0] + part), np.dtype(output.dtype)
        first = row * math.prod(output.shape) + frame * math.prod(output.shape[1:])
        return map_array(self._file, offset + first * dtype.itemsize, tuple(array["shape"]), dtype)


class Shards(dict[int, Shard]):
    """A split's shards by number, opened as they are needed."""

    def __init__(
        self, manifest: Manifest, options: dict[str, Any], verify: bool | None, with_records: bool
    ) -> None:
        self.manifest, self._options, self.verify, self.with_records = manifest, options, verify, with_records
        self.items_struct = describe_items(manifest, options)["struct"]
        # A byte for each checksum, set once that is known to be right. Forked workers share them.
        self.verified = mmap.mmap(-1, manifest.samples * math.prod(manifest.checksums.shape))
        self._offsets: dict[tuple[int, ...], list[int]] = {}

    def offsets(self, entry: ShardEntry, status: os.stat_result) -> list[int]:
        """Of each output, the checksums and the families. Opening the same file again needs no HDF5."""
        if (key := (entry.first, status.st_ino, status.st_mtime_ns)) not in self._offsets:
            columns = (*self.manifest.outputs, self.manifest.checksums, _FAMILY)
            with open_checked(self.manifest, entry) as file:
                self._offsets[key] = [_locate(file, column, entry.samples) for column in columns]
        return self._offsets[key]

    def __missing__(self, number: int) -> Shard:
        shard = self[number] = Shard(self, self.manifest.shards[number])
        _descriptors.append(opened := (weakref.ref(self), number))
        if shard.in_hdf5:
            _descriptors.append(opened)  # HDF5 holds a second descriptor
            _in_hdf5.append(opened)
        # Half of `ulimit -n`, which is always finite on Linux. The rest is left to the program.
        _close_oldest(_MOST_IN_HDF5, min(resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2, 1 << 15))
        return shard

    def __reduce__(self) -> tuple[Any, ...]:
        return Shards, (self.manifest, self._options, self.verify, self.with_records)


def _close_oldest(most_in_hdf5: int = 0, most_descriptors: int = 0) -> None:
    for opened, most in ((_in_hdf5, most_in_hdf5), (_descriptors, most_descriptors)):
        with contextlib.suppress(IndexError):  # other threads took the last
            while len(opened) > most:
                owner, number = opened.popleft()
                if (shards := owner()) is not None:
                    shards.pop(number, None)


os.register_at_fork(after_in_child=_close_oldest)  # HDF5's handles are not safe to share
