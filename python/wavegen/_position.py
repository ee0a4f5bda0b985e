"""How far the loops over a stream have come, in memory that a process shares with its loaders' workers."""

import multiprocessing.context
import multiprocessing.sharedctypes
import os
import uuid
import weakref
from collections.abc import Callable
from typing import Any

from wavegen._frameworks import lightning_resumes_between_epochs, loader_worker

_UNSET = -1
# The cells: a rank's steps that its loop has made, those that the training process has received, the step
# that a loaded state resumes at, and the number of ranks that all three were counted for.
_MADE, _RECEIVED, _RESUME, _WORLD_SIZE = range(4)

_positions: "weakref.WeakValueDictionary[str, Position]" = weakref.WeakValueDictionary()


class Position:
    """Counts the steps of a rank's loop.

    A loader's worker makes batches ahead of the training loop. So a checkpoint goes by the steps that the
    training process has received if those are known, and else by those that were made.
    """

    def __init__(self) -> None:
        self.__setstate__({"_cells": [0, _UNSET, _UNSET, 0]})

    def __setstate__(self, state: dict[str, Any]) -> None:
        self._cells: Any = state["_cells"]
        self._owner = None if "name" in state else os.getpid()
        self.name: str = state.get("name") or uuid.uuid4().hex
        _positions[self.name] = self

    def __getstate__(self) -> dict[str, Any]:
        if multiprocessing.context.get_spawning_popen() is None:
            return {"_cells": list(self._cells)}
        self.share()
        return {"_cells": self._cells, "name": self.name}

    def _own_cells(self) -> Any:
        """A loader's workers share their parent's cells. Any other child, such as a rank, copies them."""
        if self._owner != os.getpid() and loader_worker() is None:
            self._cells, self._owner = list(self._cells), os.getpid()
        return self._cells

    def share(self) -> None:
        if isinstance(self._own_cells(), list):
            self._cells = multiprocessing.sharedctypes.RawArray("q", self._cells)

    @property
    def made(self) -> int:
        return int(self._own_cells()[_MADE])

    @property
    def received(self) -> int:
        return int(self._own_cells()[_RECEIVED])

    @property
    def world_size(self) -> int:
        """0 before the first loop or state."""
        return int(self._own_cells()[_WORLD_SIZE])

    def next_step(self, in_worker: bool = False) -> int:
        made, received, resume, _ = self._own_cells()
        return int(resume if resume != _UNSET else made if in_worker or received == _UNSET else received)

    def resume_at(self, step: int, world_size: int) -> None:
        self._own_cells()[_RESUME:] = step, world_size

    @property
    def is_resuming(self) -> bool:
        return bool(self._own_cells()[_RESUME] != _UNSET)

    def begin(self, goes_on: bool, world_size: int) -> int:
        """A new loop's first step. A loaded state stays in force until a loop has given a batch."""
        goes_on = goes_on or (self.is_resuming and not lightning_resumes_between_epochs())
        step, cells = self.next_step() if goes_on else 0, self._own_cells()
        cells[_MADE], cells[_RECEIVED], cells[_WORLD_SIZE] = step, _UNSET, world_size
        return step

    def advance(self, step: int, ends_resume: bool = False, *, received: bool = False) -> None:
        cells = self._own_cells()
        cells[_RECEIVED if received else _MADE] = step
        if ends_resume:
            cells[_RESUME] = _UNSET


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
        position.advance(receipt[1], received=True)
    return values


def _share_all() -> None:
    for position in list(_positions.values()):
        position.share()


os.register_at_fork(before=_share_all)
