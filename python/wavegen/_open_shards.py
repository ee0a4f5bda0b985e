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
from typing import Any

from wavegen._library import describe_items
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
                shards.pop(number, None)


def _forget_all() -> None:
    """A forked child opens its own, since HDF5's handles are not safe to share."""
    _trim(_descriptors, 0)
    _in_hdf5.clear()


os.register_at_fork(after_in_child=_forget_all)


class OpenShards(dict[int, Shard]):
    """A split's shards by number, opened as they are needed."""

    def __init__(
        self, manifest: Manifest, options: dict[str, Any], verify: bool | None, with_records: bool
    ) -> None:
        """`options` choose the items. The others are as for a Shard."""
        self._arguments = manifest, options, verify, with_records
        self._items = describe_items(manifest.content, options)["struct"]
        # A byte for each checksum, set once that is known to be right. Forked workers share them.
        samples = sum(shard.samples for shard in manifest.shards)
        self._verified = mmap.mmap(-1, samples * math.prod(manifest.checksums.shape))
        self._layouts: dict[int, Layout] = {}  # so that opening a shard again needs no HDF5

    def __missing__(self, number: int) -> Shard:
        manifest, _, verify, with_records = self._arguments
        layout = self._layouts.get(number)
        shard = Shard(
            manifest, manifest.shards[number], layout, self._items, verify, self._verified, with_records
        )
        self[number], self._layouts[number] = shard, shard.layout
        entry = weakref.ref(self), number
        _descriptors.append(entry)
        if shard.holds_hdf5:
            _descriptors.append(entry)  # HDF5 holds a second descriptor
            _in_hdf5.append(entry)
            _trim(_in_hdf5, _MOST_IN_HDF5)
        _trim(_descriptors, _most_descriptors())
        return shard

    def __reduce__(self) -> tuple[Any, ...]:
        return OpenShards, self._arguments
