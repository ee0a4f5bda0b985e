"""The shards that a process keeps open: one allowance, which all its Datasets share.

Nothing here takes a lock, so a fork can find none taken.
"""

import contextlib
import math
import mmap
import os
import resource
import weakref
from collections import deque

from wavegen._manifest import Manifest
from wavegen._shard import Layout, Shard

_MOST_IN_HDF5 = 64  # HDF5 takes about a megabyte for each open file

_Entry = tuple["weakref.ref[OpenShards]", int]
# The shard that was opened first is closed first. With shuffled reads, tracking the latest use gains nothing.
_descriptors: deque[_Entry] = deque()
_in_hdf5: deque[_Entry] = deque()


def _most_descriptors() -> int:
    """Half of `ulimit -n`, which is always finite on Linux. The rest is left to the program."""
    return min(resource.getrlimit(resource.RLIMIT_NOFILE)[0] // 2, 1 << 15)


def _trim(entries: deque[_Entry], most: int) -> None:
    with contextlib.suppress(IndexError):  # other threads took the last
        while len(entries) > most:
            owner, number = entries.popleft()
            if (shards := owner()) is not None:
                shards.drop(number)


class OpenShards:
    """A split's shards by number, opened as they are needed."""

    def __init__(self, manifest: Manifest, with_records: bool) -> None:
        self._manifest, self._with_records, self._process = manifest, with_records, os.getpid()
        # A byte for each checksum, set once that is known to be right. Forked workers share them.
        samples = sum(shard.samples for shard in manifest.shards)
        self.verified = mmap.mmap(-1, samples * math.prod(manifest.checksums.shape))
        self._open: dict[int, Shard] = {}
        self._layouts: dict[int, Layout] = {}  # so that opening a shard again needs no HDF5

    def __getitem__(self, number: int) -> Shard:
        if self._process != os.getpid():
            self._process = os.getpid()
            self.close()
        return self._open.get(number) or self._admit(number)

    def _admit(self, number: int) -> Shard:
        shard = Shard(
            self._manifest, self._manifest.shards[number], self._layouts.get(number), self._with_records
        )
        self._open[number], self._layouts[number] = shard, shard.layout
        entry = weakref.ref(self), number
        _descriptors.append(entry)
        if shard.holds_hdf5:
            _descriptors.append(entry)  # HDF5 holds a second descriptor
            _in_hdf5.append(entry)
            _trim(_in_hdf5, _MOST_IN_HDF5)
        _trim(_descriptors, _most_descriptors())
        return shard

    def drop(self, number: int) -> None:
        self._open.pop(number, None)

    def close(self) -> None:
        self._open = {}

    def __reduce__(self) -> tuple[type["OpenShards"], tuple[Manifest, bool]]:
        return OpenShards, (self._manifest, self._with_records)
