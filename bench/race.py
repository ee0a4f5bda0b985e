"""Timing programs in turn, so that a machine whose speed drifts treats them alike."""

import statistics
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from typing import Any

from .markdown import number, ratio, spread, table
from .native import Unmeasured
from .peers import PEERS, timing
from .peers.work import Task
from .process import Process
from .trial import Settings, Trial, progress

LONG_TURN = 0.7  # seconds
OWN_TEAMS = ("ours", "beside")  # wavegen, and wavegen in the way that it is compared with


@dataclass
class Entrant:
    team: str  # the targets compare each team's fastest
    program: str
    again: Callable[[], float]  # times it once more
    rates: list[float]  # samples a second. The first is from getting ready.
    error: float | None = None
    remark: str = ""
    batch: int = 1  # the fewest samples that it can be timed on

    @property
    def rate(self) -> float:
        return statistics.median(self.rates)

    @property
    def is_slow(self) -> bool:
        return self.batch / self.rate > LONG_TURN


@dataclass(frozen=True)
class Contest:
    name: str  # --cases takes it, and what comes before its first colon
    title: str
    enter: Callable[["Race"], None]  # gets the programs ready, wavegen first
    threads: int | None = 1  # on a CPU; None for all
    updates: int = 0  # of stored cells in a sample, where all programs take the same steps


class Race(ExitStack):
    """One run of a contest. Its figures are named by the contest and a team, as in "survey peer"."""

    def __init__(self, trial: Trial, name: str, threads: int | None = 1) -> None:
        super().__init__()
        self.trial, self.name, self.threads = trial, name, None if trial.device == "cuda" else threads
        self.entrants: list[Entrant] = []
        self._processes: dict[str, Process] = {}

    def wavegen(
        self,
        preset: str,
        settings: Settings,
        team: str = "ours",
        trial: Trial | None = None,
        threads: int = 0,
    ) -> Entrant:
        """`gen bench` on the kernel that gen would choose. A GPU's other tuned kernel is timed beside it."""
        problem = settings, threads or self.threads, preset
        own, count = trial or self.trial, len(self.entrants)
        chosen, *others = own.kernels(*problem)
        for kernel in [chosen, *(name for name in others if own.device == "cuda" and name != "plain")]:

            def again(kernel: str = kernel) -> float:
                return own.kernel_rate(*problem, kernel)

            self.entrants.append(
                Entrant(team if kernel == chosen else kernel, f"wavegen `{kernel}`", again, [again()])
            )
        return self.entrants[count]

    def wavegen_within(self, preset: str, settings: Settings, error: float, bound: float) -> Entrant:
        if not error <= bound:
            raise Unmeasured(f"its error is {error:.3%}")
        entrant = self.wavegen(preset, settings)
        entrant.error = error
        return entrant

    def python(
        self, team: str, program: str, library: str, prepare: Callable[..., timing.Ready], *arguments: Any
    ) -> None:
        """Enters what `prepare` keeps in the library's process. A peer that fails or is left out puts its
        team's figure in doubt, since it might have been the fastest."""
        if library in PEERS and library not in self.trial.peers:
            self.trial.doubtful.append(f"{self.name} {team}")
            return
        progress(f"{self.name}: {program}")
        if library not in self._processes:
            self._processes[library] = Process(self.trial.gen, self.threads)
            self.callback(self._processes[library].close)
        process = self._processes[library]

        def again() -> float:
            return float(
                process.call(timing.calls_per_second, ready.number, self.trial.seconds) * ready.batch
            )

        try:
            ready = process.call(prepare, *arguments)
            self.entrants.append(
                Entrant(team, program, again, [ready.rate], ready.error, ready.remark, ready.batch)
            )
        except Unmeasured as reason:
            self._drop(team, program, reason)

    def peer(
        self, module: str, task: Task, bound: float, batches: list[int], team: str = "peer", program: str = ""
    ) -> None:
        """Enters a module of `peers`, if its result is within the bound of the task's answer."""
        library = module.partition("_")[0]
        request = module, task, self.trial.device, batches, self.trial.seconds / 2, bound
        self.python(team, program or PEERS[library], library, timing.prepare, *request)

    def _drop(self, team: str, program: str, reason: Unmeasured) -> None:
        if team in OWN_TEAMS:
            raise reason
        self.trial.give_up(f"{program} in {self.name}", reason)
        self.trial.doubtful.append(f"{self.name} {team}")

    def run(self) -> None:
        """Times the repeats, and notes each team's figure.

        To save time, a race with a slow entrant gets three repeats, of which getting ready was the first.
        A slow one that is far behind the rest of its team gets no more.
        """
        entrants, repeats = self.entrants, self.trial.repeats
        best = {e.team: max(other.rate for other in entrants if other.team == e.team) for e in entrants}
        running = [e for e in entrants if not e.is_slow or e.rate > 0.7 * best[e.team]]
        for repeat in range(1, min(repeats, 3)) if any(e.is_slow for e in running) else range(repeats):
            for entrant in list(running):
                try:
                    entrant.rates[repeat:] = [entrant.again()]
                except Unmeasured as reason:
                    self._drop(entrant.team, entrant.program, reason)
                    running.remove(entrant)
                    entrants.remove(entrant)
        for entrant in sorted(entrants, key=lambda e: e.rate):
            program = ", ".join(filter(None, [entrant.program, entrant.remark]))
            self.trial.note(f"{self.name} {entrant.team}", program, entrant.rates)


def tables(trial: Trial, contests: Iterable[Contest]) -> Iterator[str]:
    """The table so far, after each contest."""
    rows = []
    for contest in contests:
        progress(f"{contest.name}: wavegen")
        try:
            with Race(trial, contest.name, contest.threads) as race:
                contest.enter(race)
                race.run()
        except Unmeasured as reason:
            trial.give_up(f"wavegen in {contest.name}", reason, ours=True)
            continue
        if contest.updates:
            trial.figures[f"{contest.name} gcell"] = 1e9 / contest.updates  # the rate that makes 1 Gcell/s
        ours = race.entrants[0]
        for e in race.entrants:
            row = [
                contest.title * (e is ours),
                e.program,
                e.remark,
                "" if e.error is None else f"{e.error:.2g}",
            ]
            cells = number(e.rate * contest.updates / 1e9) if contest.updates else ""
            rows.append([*row, spread(e.rates), cells, "" if e is ours else ratio(ours.rate / e.rate)])
        yield table(["Case", "Program", "Settings", "Error", "Samples/s", "Gcell/s", "wavegen's lead"], rows)
