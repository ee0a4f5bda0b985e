"""What runs in a library's own process: getting a program ready, and timing it."""

import pkgutil
import statistics
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from .peers.work import Array, Form, Task


@dataclass
class Result:
    """What one program did in one case."""

    rates: list[float]  # samples a second; none if it failed or was left out
    program: str = ""  # with its settings
    team: str = ""  # a target compares wavegen with a team's fastest program
    error: float | None = None
    batch: int = 1  # the fewest samples that it can be timed on
    failure: str = ""

    @property
    def rate(self) -> float:
        return statistics.median(self.rates) if self.rates else 0


Timer = Callable[[float], float]  # gives the samples a second, over at least so many seconds
Ready = tuple[Timer, Result]  # with the result of a first timing
_timers: list[Timer] = []


def keep(prepare: Callable[..., Ready], *arguments: object) -> tuple[int, Result]:
    """Also gives the number by which `again` finds the timer."""
    timer, result = prepare(*arguments)
    _timers.append(timer)
    return len(_timers) - 1, result


def again(number: int, seconds: float) -> float:
    return _timers[number](seconds)


def timed(solve: Callable[[], Any], seconds: float) -> tuple[float, Any]:
    """Calls a second, and the last call's result."""
    calls, start = 0, time.perf_counter()
    while not calls or time.perf_counter() - start < seconds:
        result, calls = solve(), calls + 1
    return calls / (time.perf_counter() - start), result


def timer_of(solve: Callable[[], object], batch: int) -> Timer:
    return lambda seconds: timed(solve, seconds)[0] * batch


def warmed(solve: Callable[[], object], batch: int = 1) -> Ready:
    """Its first call is not timed."""
    solve()
    timer = timer_of(solve, batch)
    return timer, Result([timer(0)], batch=batch)


def fastest_form(
    peer: str, task: Task, device: str, batches: list[int], seconds: float, tolerance: float
) -> Ready:
    """The task's first variant that is within its bound, in the peer's fastest form and batch."""
    forms = pkgutil.resolve_name(f"{__package__}.peers.{peer}")

    def solved(work: Task) -> Array:
        form: Form = next(forms(work, device, 1))
        return form.first(form.solve()).copy()

    for work, bound in task.variants(tolerance, solved):
        best, error = Result([]), 0.0
        for batch, form in ((size, each) for size in batches for each in forms(work, device, size)):
            rate, values = timed(form.solve, 0)
            if (error := max(error, work.error(form.first(values)))) > bound:
                break
            if not form.warm or rate * seconds > 1:
                rate, _ = timed(form.solve, seconds)
            if rate * batch > best.rate:
                best, timer = Result([rate * batch], work.text, batch=batch), timer_of(form.solve, batch)
        else:
            best.error = error
            return timer, best
    raise ValueError(f"its result is {error:.2g} from the reference")
