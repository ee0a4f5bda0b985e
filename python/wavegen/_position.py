"""How far the loops over a stream have come, in memory that a process shares with its loaders' workers."""

import ctypes
import multiprocessing.context
import multiprocessing.sharedctypes
import os
import uuid
import weakref
from collections.abc import Callable
from typing import Any

from wavegen._frameworks import loader_worker

UNSET = -1

_positions: "weakref.WeakValueDictionary[str, Position]" = weakref.WeakValueDictionary()


class Steps(ctypes.Structure):
    _fields_ = (
        ("made", ctypes.c_int64),  # by this rank's loop
        ("received", ctypes.c_int64),  # by the training process, or UNSET
        ("resume", ctypes.c_int64),  # where a loaded state goes on, or UNSET once a loop has given a batch
        ("world_size", ctypes.c_int64),  # that they were counted for; 0 before the first loop or state
    )

    def next(self, in_worker: bool = False) -> int:
        """A worker makes batches ahead of the training loop, so those received count if they are known."""
        done = self.made if in_worker or self.received == UNSET else self.received
        return int(done if self.resume == UNSET else self.resume)


class Position:
    """A stream's Steps. A loader's workers share them, and any other child, such as a rank, copies them."""

    def __init__(self, steps: Steps | None = None, name: str = "") -> None:
        """Only shared steps come with a name."""
        self._steps, self._is_shared = steps or Steps(0, UNSET, UNSET, 0), bool(name)
        self._owner, self.name = None if name else os.getpid(), name or uuid.uuid4().hex
        _positions[self.name] = self

    def __reduce__(self) -> tuple[Any, ...]:
        if multiprocessing.context.get_spawning_popen() is None:
            return _copy, (bytes(self._steps),)
        self.share()
        return Position, (self._steps, self.name)

    @property
    def steps(self) -> Steps:
        if self._owner != os.getpid() and loader_worker() is None:
            self._steps, self._owner, self._is_shared = (
                Steps.from_buffer_copy(self._steps),
                os.getpid(),
                False,
            )
        return self._steps

    def share(self) -> None:
        steps = self.steps
        if not self._is_shared:
            values = (getattr(steps, name) for name, *_ in Steps._fields_)
            self._steps, self._is_shared = multiprocessing.sharedctypes.RawValue(Steps, *values), True


def _copy(steps: bytes) -> Position:
    return Position(Steps.from_buffer_copy(steps))


class WorkerBatch(dict[str, Any]):
    """A batch or an item in a worker. It arrives in the training process as a plain dict.

    On arrival it tells the training process's Position how far the loop has come. A DataLoader's default
    collation copies the first item once it has fetched a whole batch, so the copy is what asks `locate` for
    the Position's name and step.
    """

    def __init__(self, values: dict[str, Any], locate: Callable[[], tuple[str, int]] | None = None) -> None:
        super().__init__(values)
        self._locate = locate
        self._receipt: tuple[str, int] | None = None

    def __copy__(self) -> "WorkerBatch":
        copy = WorkerBatch(self, self._locate)
        copy._receipt = self._locate() if self._locate else None
        return copy

    def __reduce__(self) -> tuple[Any, ...]:
        return _receive, (dict(self), self._receipt)


def _receive(values: dict[str, Any], receipt: tuple[str, int] | None) -> dict[str, Any]:
    if receipt and (position := _positions.get(receipt[0])):
        position.steps.received = receipt[1]
    return values


def _share_all() -> None:
    for position in list(_positions.values()):
        position.share()


os.register_at_fork(before=_share_all)
