"""The project's speed targets, each a quotient of two measured figures."""

from collections.abc import Callable
from dataclasses import dataclass

from .markdown import number, ratio, share, table
from .trial import Trial


def gcells(value: float) -> str:
    return f"{number(value)} Gcell/s"


def megabytes(value: float) -> str:
    return f"{number(value / 1e6)} MB"


@dataclass(frozen=True)
class Target:
    group: str  # as --cases takes it
    what: str
    figure: str
    divisor: str | None
    bound: float
    show: Callable[[float], str] = ratio
    at_most: bool = False

    def row(self, trial: Trial) -> list[str]:
        wanted = f"{'≤' if self.at_most else '≥'} {self.show(self.bound)}"
        try:
            value = trial.figures[self.figure] / (trial.figures[self.divisor] if self.divisor else 1)
        except KeyError:
            return [self.what, "not measured", wanted, ""]
        met = value <= self.bound if self.at_most else value >= self.bound
        return [self.what, self.show(value), wanted, "" if trial.quick else "met" if met else "**missed**"]


def against(case: str, what: str, other: str, bound: float, show: Callable[[float], str] = ratio) -> Target:
    return Target(case.partition(":")[0], what, f"{case} ours", f"{case} {other}", bound, show)


def rate(case: str, what: str, bound: float, kernel: str = "ours") -> Target:
    return Target(case, what, f"{case} {kernel}", f"{case} gcell", bound, gcells)


def to_files(kind: str) -> Target:
    what = f"End to end to {kind}, of the slower of the solver and plain writes"
    return Target("storage", what, f"{kind} ours", f"{kind} bound", 0.8, share)


SPECTRAL = "Spectral against our stencil, 512², 5,000 steps"
COMMON = [
    Target("spectral", SPECTRAL, "spectral:512 ours", "spectral:512:stencil ours", 20),
    to_files("disk"),
    to_files("tmpfs"),
    Target("storage", "Ten times the samples: samples a second", "tmpfs ours", "tmpfs:tenth ours", 0.9),
    Target("loaders", "Random reads against plain h5py, the worst case", "loaders h5py", None, 1.5),
    Target("loaders", "Streaming, of `gen bench`'s rate", "loaders gen bench", None, 0.85, share),
]
TARGETS = {
    "cpu": [
        against("main", "501², one thread, against the baseline loops", "baseline", 6),
        against("main", "501², one thread, against the fastest peer", "peer", 2),
        against("medium", "256² with a medium and walls, against the baseline loops", "baseline", 2.5),
        Target(
            "threads",
            "Two threads against one, many samples",
            "threads:many:2 ours",
            "threads:many:1 ours",
            1.8,
        ),
        Target(
            "threads", "Two threads against one, one sample", "threads:one:2 ours", "threads:one:1 ours", 1.8
        ),
        *COMMON,
        Target(
            "storage", "Peak memory, ten times the samples", "disk peak", None, 1e9, megabytes, at_most=True
        ),
    ],
    "cuda": [
        rate("main", "501², on an H100 or H200", 2200),
        against("main", "501², against the fastest peer", "peer", 18),
        against("main", "501², of the FP32 limit", "arithmetic", 0.54, share),
        rate("main", "501², `tiled`, on an H200 (750 on an H100)", 950, "tiled"),
        rate("medium", "256² with a medium and walls", 2000),
        against("medium", "256² with a medium and walls, against `plain`", "plain", 4),
        rate("large", "4001², on an H200", 1200),
        against("cube:512", "512³, of the limit for one memory pass a step", "memory", 0.85, share),
        against("heat", "Heat, against `plain`", "plain", 3),
        Target("storage", "To tmpfs with 16 cores, of plain writes", "tmpfs ours", "tmpfs write", 0.8, share),
        *COMMON,
    ],
}


def as_table(trial: Trial, groups: list[str]) -> str:
    rows = [target.row(trial) for target in TARGETS[trial.device] if target.group in groups]
    return table(["Target", "Measured", "Wanted", "Verdict"], rows)
