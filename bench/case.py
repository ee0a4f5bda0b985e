"""A case of the benchmark, its targets, and their rows in the report."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from .markdown import head, number, ratio, row, spread
from .processes import Unmeasured
from .race import Race
from .timing import Result
from .trial import Trial, progress

TARGET_HEAD = ["Case", "wavegen, samples/s", "Against", "Its samples/s", "Ratio", "Wanted", "Verdict"]
PROGRAM_HEAD = head("Case", "Program", "Error", "Samples/s", "Gcell/s", "wavegen's lead")


def fastest(results: list[Result], team: str) -> Result:
    return max((each for each in results if each.team == team), key=lambda r: r.rate, default=Result([]))


@dataclass(frozen=True)
class Target:
    """A bound on wavegen's rate, over that of another team if one is named."""

    against: str = ""
    bound: float | None = None  # None for a comparison that is only reported
    show: Callable[[float], str] = ratio
    is_time: bool = False  # the quotient is then one of times, and must be at most the bound

    def value(self, results: list[Result]) -> float | None:
        ours, theirs = (
            fastest(results, "ours").rate,
            fastest(results, self.against).rate if self.against else 1,
        )
        return None if not (ours and theirs) else theirs / ours if self.is_time else ours / theirs

    def is_in_doubt(self, results: list[Result]) -> bool:
        """A program that failed or was left out might have been its team's fastest."""
        return any(not each.rates for each in results if each.team in ("ours", self.against))

    def cells(self, title: str, results: list[Result], judges: bool = True) -> list[str]:
        """Those under TARGET_HEAD."""
        ours, theirs, value = fastest(results, "ours"), fastest(results, self.against), self.value(results)
        wanted = verdict = ""
        if self.bound is not None:
            wanted = f"{'≤' if self.is_time else '≥'} {self.show(self.bound)}"
            if value and judges:
                verdict = (
                    "met" if (value <= self.bound if self.is_time else value >= self.bound) else "**missed**"
                )
                verdict = "none: not all ran" if self.is_in_doubt(results) else verdict
        title = f"Time of {title[0].lower()}{title[1:]}" if self.is_time else title
        shown = self.show(value) if value else "not measured"
        return [title, spread(ours.rates), theirs.program, spread(theirs.rates), shown, wanted, verdict]


@dataclass(frozen=True)
class Case:
    name: str  # --cases takes it, or its group
    title: str
    enter: Callable[[Race], None]  # gets the programs ready, wavegen first
    targets: Sequence[Target] = ()
    threads: int = 1  # on a CPU; 0 for all
    updates: int = 0  # of stored cells in a sample, where all programs take the same steps

    @property
    def group(self) -> str:
        return self.name.partition(":")[0]

    def run(self, trial: Trial) -> None:
        progress(f"{self.name}: wavegen")
        with Race(trial, self.name, self.threads or None) as race:
            try:
                self.enter(race)
                race.repeat()
            except (Unmeasured, OSError) as reason:
                race.results.clear()
                race.fail(race.add(Result([], "wavegen", "ours")), reason)


def report(trial: Trial, cases: Sequence[Case]) -> Iterator[str]:
    """Runs the cases. Gives the lines of a table of every program as they come, and then the targets."""
    yield PROGRAM_HEAD
    for case in cases:
        case.run(trial)
        ours = (results := trial.results[case.name])[0]
        for each in (result for result in results if result.rates):
            error = "" if each.error is None else f"{each.error:.2g}"
            cells = number(each.rate * case.updates / 1e9) if case.updates else ""
            lead = ratio(ours.rate / each.rate) if each is not ours and ours.rates else ""
            yield row(case.title * (each is ours), each.program, error, spread(each.rates), cells, lead)
    yield "\n" + head(*TARGET_HEAD)
    for case in cases:
        for target in case.targets:
            yield row(*target.cells(case.title, trial.results[case.name], not trial.quick))
