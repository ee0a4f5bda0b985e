"""What runs in a peer's process: finding its fastest form that is right, and timing that."""

import importlib
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .work import Array, Solver, Task

_kept: list[Callable[[], object]] = []


@dataclass
class Ready:
    """A program that the process has kept for `calls_per_second`."""

    number: int
    batch: int  # the samples of a call
    rate: float  # samples a second, by a first timing
    error: float | None = None
    remark: str = ""


def _timed(solve: Callable[[], Any], seconds: float) -> tuple[float, Any]:
    """Calls a second, and the last call's result."""
    calls, start = 0, time.perf_counter()
    while not calls or time.perf_counter() - start < seconds:
        result, calls = solve(), calls + 1
    return calls / (time.perf_counter() - start), result


def calls_per_second(number: int, seconds: float) -> float:
    return _timed(_kept[number], seconds)[0]


def keep(solve: Callable[[], object], batch: int = 1) -> Ready:
    """Its first call is not timed."""
    _kept.append(solve)
    solve()
    return Ready(len(_kept) - 1, batch, _timed(solve, 0)[0] * batch)


def prepare(
    name: str, task: Task, device: str, batches: list[int], seconds: float, tolerance: float
) -> Ready:
    """Keeps the task's first variant that is within its bound, in the module's fastest form and batch."""
    module = importlib.import_module(f"{__package__}.{name}")

    def solved(work: Task) -> Array:
        solver: Solver = next(module.solvers(work, device, 1))
        return solver.first(solver.solve()).copy()

    for work, bound in task.variants(tolerance, solved):
        best, error = (0.0, 0), 0.0
        for batch, solver in (
            (size, each) for size in batches for each in module.solvers(work, device, size)
        ):
            rate, result = _timed(solver.solve, 0)
            if (error := max(error, work.error(solver.first(result)))) > bound:
                break
            if not solver.warm or rate * seconds > 1:
                rate, _ = _timed(solver.solve, seconds)
            if rate * batch > best[0]:
                best, fastest = (rate * batch, batch), solver
        else:
            _kept.append(fastest.solve)
            return Ready(len(_kept) - 1, best[1], best[0], error, work.text)
    raise ValueError(f"its result is {error:.2g} from the reference")
