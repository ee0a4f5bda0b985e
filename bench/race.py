"""Timing programs in turn, so that a machine whose speed drifts treats them alike."""

import statistics
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from .markdown import ratio, spread, table
from .native import Unmeasured
from .process import Process, Processes
from .trial import Trial

LONG_TURN = 0.7  # seconds
OWN_TEAMS = ("wavegen", "beside")


@dataclass
class Entrant:
    key: str  # after the case's name, the name of its figure
    program: str
    team: str  # only its fastest matters to the targets, and gives the figure that has its name
    rates: list[float]  # samples a second. The first is from getting ready; see `run`.
    again: Callable[[], float] = lambda: 0.0
    error: float | None = None
    remark: str = ""
    our_error: float | None = None  # with open sides: what wavegen's layer sends back, by this peer's run
    batch: int = 1  # the fewest samples that it can be timed on

    @property
    def rate(self) -> float:
        return statistics.median(self.rates)

    @property
    def is_slow(self) -> bool:
        return self.batch / self.rate > LONG_TURN

    @property
    def text(self) -> str:
        return spread(self.rates)


def kernels(trial: Trial, settings: dict[str, Any], threads: int | None, preset: str) -> list[Entrant]:
    """Each kernel that accepts the problem, with the one that gen would choose first."""
    rates = trial.kernel_rates(settings, threads, None, preset)
    return [kernel(trial, settings, threads, preset, name=name, rate=rate) for name, rate in rates.items()]


def kernel(
    trial: Trial,
    settings: dict[str, Any],
    threads: int | None,
    preset: str,
    team: str = "wavegen",
    name: str | None = None,
    rate: float | None = None,
) -> Entrant:
    """By default the one that gen would choose. It is timed now unless its rate is known."""
    key = name or trial.first_kernel(settings, threads, preset)

    def again() -> float:
        return trial.kernel_rates(settings, threads, key, preset)[key]

    return Entrant(key, f"wavegen `{key}`", team, [rate or again()], again)


def peer(
    trial: Trial,
    process: Process,
    module: str,
    program: str,
    work: Path,
    batches: list[int],
    tolerance: float,
) -> Entrant:
    """Fails if the peer's result is further than the tolerance from the answer."""
    ready = process.ask("prepare", module, work, trial.device, batches, trial.seconds / 2, tolerance)
    again = partial(process.ask, "time", ready["number"], trial.seconds)
    remark = f"layer of {ready['layer']}" if ready["layer"] else ""
    rates = [ready["samples_per_s"]]
    return Entrant(
        module, program, "peer", rates, again, ready["error"], remark, ready["ours"], ready["batch"]
    )


def alone(
    trial: Trial, processes: Processes, case: str, compare: Callable[[Trial, Processes], list[Entrant]]
) -> str:
    """The table of a case that is raced by itself, on a CPU."""
    if trial.device != "cpu":
        return ""
    try:
        with processes.for_one_case(trial.device):
            entrants = compare(trial, processes)
    except Unmeasured as reason:
        trial.give_up(f"wavegen in {case}", reason, ours=True)
        return ""
    rows = [
        [e.program, e.remark, f"{e.error:.3%}", e.text, ratio(entrants[0].rate / e.rate) * bool(number)]
        for number, e in enumerate(entrants)
    ]
    return table(["Program", "Settings", "Error", "Samples/s", "wavegen's lead"], rows)


def run(trial: Trial, case: str, entrants: list[Entrant]) -> list[Entrant]:
    """Returns those that finished, and notes their figures. A peer that fails is named and left out,
    and its team's figure is then in doubt.

    To save time, a case with a slow entrant gets three repeats, of which getting ready was the first.
    A slow one that is far behind the rest of its team gets no more.
    """
    best = {e.team: max(other.rate for other in entrants if other.team == e.team) for e in entrants}
    running = [e for e in entrants if e is entrants[0] or not e.is_slow or e.rate > 0.7 * best[e.team]]
    is_slow = any(e.is_slow for e in running)
    for repeat in range(1, min(trial.repeats, 3)) if is_slow else range(trial.repeats):
        for entrant in list(running):
            try:
                entrant.rates[repeat:] = [entrant.again()]
            except Unmeasured as reason:
                if entrant.team in OWN_TEAMS:
                    raise
                trial.give_up(f"{entrant.program} in {case}", reason)
                trial.doubtful.append(f"{case} {entrant.team}")
                running.remove(entrant)
                entrants = [e for e in entrants if e is not entrant]
    for entrant in entrants:
        trial.note(f"{case} {entrant.key}", entrant.program, entrant.rates)
    trial.note(f"{case} ours", entrants[0].program, entrants[0].rates)
    for team in {entrant.team for entrant in entrants} - {"wavegen"}:
        fastest = max((e for e in entrants if e.team == team), key=lambda e: e.rate)
        trial.note(
            f"{case} {team}", ", ".join(filter(None, [fastest.program, fastest.remark])), fastest.rates
        )
    return entrants
