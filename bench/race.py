"""Timing a case's programs in turn, so that a machine whose speed drifts treats them alike."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace
from functools import partial
from typing import Any

from . import timing
from .peers import PEERS
from .peers.work import Task
from .processes import Process, Unmeasured
from .timing import Ready, Result
from .trial import Settings, Trial, progress

LONG_TURN = 0.7  # seconds
OWN_TEAMS = ("ours", "beside")  # wavegen, and wavegen in the way that it is compared with


class Race(ExitStack):
    """One run of a case, whose results go into the trial."""

    def __init__(self, trial: Trial, name: str, threads: int | None = 1) -> None:
        super().__init__()
        self.trial, self.name, self.threads = trial, name, None if trial.device == "cuda" else threads
        self.results = trial.results[name] = []
        self._repeated: list[tuple[Result, Callable[[], float]]] = []
        self._processes: dict[str, Process] = {}

    def add(self, result: Result, again: Callable[[], float] | None = None) -> Result:
        """`again` times it once more."""
        self.results.append(result)
        self._repeated += [(result, again)] if again else []
        return result

    def wavegen(self, preset: str, settings: Settings, team: str = "ours", threads: int = 0) -> Result:
        """`gen bench` on the kernel that gen would choose. A GPU's other tuned kernel is timed beside it."""
        problem, first = (preset, settings, threads or self.threads), len(self.results)
        chosen, *others = self.trial.kernels(*problem)
        for kernel in [chosen, *(name for name in others if self.trial.device == "cuda" and name != "plain")]:
            again = partial(self.trial.rate, *problem, kernel)
            self.add(Result([again()], f"wavegen `{kernel}`", team if kernel == chosen else kernel), again)
        return self.results[first]

    def wavegen_within(
        self, preset: str, settings: Settings, error_of: Callable[[Settings], float], bound: float
    ) -> None:
        """A tolerance bounds a whole dataset's mean. A few samples may be harder, and then it is lowered."""
        for tolerance in [round(bound * share, 9) for share in (1, 0.8, 0.6)]:
            if (error := error_of(settings := settings | {"solver.tolerance": tolerance})) <= bound:
                result = self.wavegen(preset, settings)
                result.program, result.error = f"{result.program}, `solver.tolerance` {tolerance}", error
                return
        raise Unmeasured(f"its error is {error:.3%}")

    def python(
        self, team: str, program: str, library: str, prepare: Callable[..., Ready], *arguments: Any
    ) -> None:
        """Enters what `prepare` gets ready in the library's process."""
        if library in PEERS and library not in self.trial.peers:
            self.add(Result([], program, team))
            return
        progress(f"{self.name}: {program}")
        if library not in self._processes:
            self._processes[library] = Process(self.trial.gen, self.threads)
            self.callback(self._processes[library].close)
        call = self._processes[library].call
        try:
            number, result = call(timing.keep, prepare, *arguments)
        except Unmeasured as reason:
            self.fail(self.add(Result([], program, team)), reason)
            return
        result = replace(result, program=", ".join(filter(None, [program, result.program])), team=team)
        self.add(result, partial(call, timing.again, number, self.trial.seconds))

    def peer(
        self, peer: str, task: Task, bound: float, batches: list[int], team: str = "peer", program: str = ""
    ) -> None:
        """Enters a function of `peers`, such as "devito:scalar", if its result is within the bound."""
        library = peer.partition(":")[0]
        request = peer, task, self.trial.device, batches, self.trial.seconds / 2, bound
        self.python(team, program or PEERS[library], library, timing.fastest_form, *request)

    def fail(self, result: Result, reason: Exception) -> None:
        result.rates, result.failure = [], str(reason)
        progress(f"{self.name}: {result.program} failed: {reason}")

    def repeat(self) -> None:
        """To save time, a race with a slow program gets three repeats, of which getting ready was the first.

        A slow one that is far behind the rest of its team gets no more.
        """

        def is_slow(result: Result) -> bool:
            return result.batch / result.rate > LONG_TURN

        def is_behind(result: Result) -> bool:
            return any(result.rate <= 0.7 * other.rate for other in self.results if other.team == result.team)

        running = [
            (result, again) for result, again in self._repeated if not (is_slow(result) and is_behind(result))
        ]
        has_slow = any(is_slow(result) for result, _ in running)
        for repeat in range(1, min(self.trial.repeats, 3)) if has_slow else range(self.trial.repeats):
            for result, again in (pair for pair in running if not pair[0].failure):
                try:
                    result.rates[repeat:] = [again()]
                except Unmeasured as reason:
                    self.fail(result, reason)
