"""The project's speed targets, each a quotient of two measured figures."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from .markdown import number, ratio, share, spread, table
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
    bound: float | None  # None for a comparison that is only reported
    show: Callable[[float], str] = ratio
    at_most: bool = False
    with_avx512: float | None = None  # a higher bound for such a CPU

    def bound_for(self, trial: Trial) -> float | None:
        return self.with_avx512 if self.with_avx512 and "avx512" in trial.machine else self.bound

    def value(self, trial: Trial) -> float | None:
        try:
            return trial.figures[self.figure] / (trial.figures[self.divisor] if self.divisor else 1)
        except KeyError:
            return None

    def row(self, trial: Trial) -> list[str]:
        value, bound = self.value(trial), self.bound_for(trial)
        wanted = "" if bound is None else f"{'≤' if self.at_most else '≥'} {self.show(bound)}"
        if value is None:
            return [self.what, "not measured", wanted, ""]
        if bound is None or trial.quick:
            return [self.what, self.show(value), wanted, ""]
        met = value <= bound if self.at_most else value >= bound
        return [self.what, self.show(value), wanted, "met" if met else "**missed**"]

    def full_row(self, trial: Trial) -> list[str]:
        """With the samples a second that its quotient is made of, wavegen's first."""
        names = [name for name in (self.figure, self.divisor) if name and name in trial.rates]
        names.sort(key=lambda name: not name.endswith(" ours"))
        cells = [spread(trial.rates[name]) for name in names] + ["", ""]
        rival = trial.programs[names[1]] if len(names) == 2 else ""
        what, *verdict = self.row(trial)
        return [what, cells[0], rival, cells[1], *verdict]


def against(
    case: str, what: str, other: str, bound: float | None, show: Callable[[float], str] = ratio
) -> Target:
    return Target(case.partition(":")[0], what, f"{case} ours", f"{case} {other}", bound, show)


def slower(case: str, what: str, bound: float) -> Target:
    """The time that a case takes, over that of what runs beside it."""
    return Target(case.partition(":")[0], what, f"{case} beside", f"{case} ours", bound, at_most=True)


def rate(case: str, what: str, bound: float, kernel: str = "ours") -> Target:
    return Target(case.partition(":")[0], what, f"{case} {kernel}", f"{case} gcell", bound, gcells)


def at_equal_error(
    medium: str, error: str, bounds: tuple[float | None, float | None] = (None, None)
) -> list[Target]:
    case, what = f"equal-error:{medium}:{error}", f"{medium.capitalize()}, at an error of {error}"
    return [
        against(case, what, "peer", bounds[0]),
        against(case, f"{what}, against 1.0", "verlet", bounds[1]),
    ]


def to_files(kind: str) -> Target:
    what = f"End to end to {kind}, of the slower of the solver and plain writes"
    return Target("storage", what, f"{kind} ours", f"{kind} bound", 0.8, share)


SIDES = {
    "sides:open:2": "256², order 2, open",
    "sides:wall:8": "256², order 8, walls",
    "sides:open:8": "256², order 8, open",
}
COMMON = [
    against("spectral:512", "Spectral, 512², 5,000 steps", "beside", 20),
    to_files("disk"),
    to_files("tmpfs"),
    Target("storage", "Ten times the samples: samples a second", "tmpfs ours", "tmpfs:tenth ours", 0.9),
    Target("loaders", "Random reads against plain h5py, the worst case", "loaders h5py", None, 1.5),
    Target("loaders", "Streaming, of `gen bench`'s rate", "loaders gen bench", None, 0.85, share),
]
TARGETS = {
    "cpu": [
        *at_equal_error("smooth", "1%"),
        *at_equal_error("smooth", "0.1%", (8, 3)),
        *at_equal_error("inclusions", "1%"),
        *at_equal_error("inclusions", "0.1%"),
        *(against(case, what, "peer", 3) for case, what in SIDES.items()),
        against("presets:seismic", "`seismic-curved`", "peer", 4),
        against("presets:maze", "`well-maze`, unrefined", "peer", 3),
        *(
            against(f"cube:{n}:{order}", f"{n}³, order {order}", "peer", 2.5)
            for n in (128, 256)
            for order in (2, 8)
        ),
        against("main", "501², periodic", "peer", 2),
        replace(against("main", "501², against the original loops", "baseline", 6), with_avx512=8),
        against("medium", "256², varying density, walls", "baseline", 2.5),
        against("heat", "Heat, 512²", "plain", 2.5),
        against("spectral:501", "Spectral, 501², `solver.fft` `bluestein`", "peer", 1),
        against("spectral:501", "Spectral, 501², `bluestein` against the default", "beside", None),
        against("threads:many", "Two threads, many samples", "beside", 1.8),
        against("threads:one", "Two threads, one sample of 4001²", "beside", 1.8),
        *(
            slower(
                f"chebyshev:{order}:{frames}", f"Time of `chebyshev`, order {order}, {frames} frames", bound
            )
            for order in (2, 8)
            for frames, bound in ((2, 1.3), (100, 2))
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
        rate("sides:open:2", "256² with a medium, order 2, open, on an H100", 600),
        rate("sides:open:8", "256² with a medium, order 8, open, on an H100", 200),
        *(
            against(case, f"{SIDES[case]}, against the fastest peer", "peer", 8)
            for case in ("sides:open:2", "sides:open:8")
        ),
        Target(
            "presets",
            "`seismic-curved`, samples a second on an H100",
            "presets:seismic ours",
            None,
            5000,
            number,
        ),
        slower("sides:501", "501² with walls, time against periodic", 1.5),
        Target(
            "large",
            "4001², `plain`, of the limit for one memory pass a step",
            "large plain",
            "large memory",
            0.6,
            share,
        ),
        Target(
            "cube",
            "256³, order 8, `plain`, of that limit",
            "cube:256:8 plain",
            "cube:256:8 memory",
            0.6,
            share,
        ),
        *at_equal_error("smooth", "0.1%"),
        Target("storage", "To tmpfs with 16 cores, of plain writes", "tmpfs ours", "tmpfs write", 0.8, share),
        *COMMON,
    ],
}


HEAD = ["Case", "wavegen, samples/s", "Against", "Its samples/s", "Ratio", "Wanted", "Verdict"]


def as_table(trial: Trial, groups: list[str]) -> str:
    return table(HEAD, [target.full_row(trial) for target in TARGETS[trial.device] if target.group in groups])
