"""One pass over a Stream, from the step at which it begins."""

from collections import deque
from collections.abc import Iterator
from itertools import pairwise
from typing import TYPE_CHECKING, Any

from wavegen._frameworks import loader_worker
from wavegen._library import Batch
from wavegen._position import UNSET, WorkerBatch

if TYPE_CHECKING:
    from wavegen._stream import Stream


def _divide(batch: Batch, pieces: int) -> list[Batch]:
    if pieces == 1:
        return [batch]
    ends = [len(batch["sample"]) * piece // pieces for piece in range(pieces + 1)]
    return [{key: values[low:high] for key, values in batch.items()} for low, high in pairwise(ends)]


class Loop(Iterator[Batch]):
    """One rank's loop over a Stream, which begins at step `first`.

    A step is one of the library's batches, but `pieces` says which of them are divided into several, so that
    all ranks take the same number of `steps`. An endless stream has 0 steps and no pieces.
    """

    def __init__(
        self, stream: "Stream", share: dict[str, Any], first: int, steps: int, pieces: dict[int, int]
    ) -> None:
        self._stream, self._share, self._steps, self._pieces = stream, share, steps, pieces
        self._counts = self._ends_resume = not stream._is_counted_by_loader
        self._is_closed = False
        self._open_at(first)

    def _open_at(self, step: int) -> None:
        """The library can start only at a group's first item, so it may first give a few batches to skip."""
        stream = self._stream
        size, per_sample = stream._options["batch_size"], stream.items_per_sample
        period = stream._period  # batches that hold a whole group of samples
        self._number = min([step, *self._pieces]) // period * period
        self._step, self._passed_over, self._ready = step, step - self._number, deque[Batch]()
        start = stream._options["start"] + self._number * size // per_sample * self._share["world_size"]
        # An endless stream's next epoch begins within a group, whose order must then stay.
        epoch = stream._epoch.get() if stream._epoch and not stream._is_endless else 0
        shuffle = stream._options["shuffle"] and 1 + epoch
        self._handle = stream._open_like(self, self._share | {"start": start, "shuffle": shuffle})
        stream._warn(self._handle.info["warnings"])

    def _fetch(self) -> None:
        batch = self._handle.take(self._stream._read_drawn)
        if batch is None:
            raise StopIteration
        batch, pieces = self._stream._convert(batch), self._pieces.get(self._number, 1)
        self._number += 1
        self._ready.extend(_divide(batch, pieces)[self._passed_over :])
        self._passed_over = max(0, self._passed_over - pieces)

    def _locate(self) -> tuple[str, int]:
        """The position's name, and the next step. After a finite stream's last batch that is 0 again."""
        return self._stream._position.name, 0 if self._step == self._steps else self._step

    def __next__(self) -> Batch:
        position, is_endless, is_worker = self._stream._position, self._stream._is_endless, loader_worker()
        if is_endless and position.steps.made != self._step and not is_worker and not self._is_closed:
            self._handle.close()  # another loop has taken these samples
            self._open_at(position.steps.made)
        while not self._ready:
            self._fetch()
        self._step, steps = self._step + 1, position.steps
        # An abandoned loop's worker may still be running, and must not move an endless stream back.
        steps.made = max(self._step, steps.made) if is_endless else self._locate()[1]
        if self._ends_resume:
            steps.resume, self._ends_resume = UNSET, False
        batch = self._ready.popleft()
        return WorkerBatch(batch, self._locate) if is_worker and self._counts else batch

    def close(self) -> None:
        self._is_closed = True
        self._ready.clear()
        self._handle.close()
