"""The project's speed targets, each a quotient of two measured figures."""

from collections.abc import Callable
from dataclasses import dataclass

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

    def value(self, trial: Trial) -> float | None:
        try:
            return trial.figures[self.figure] / (trial.figures[self.divisor] if self.divisor else 1)
        except KeyError:
            return None

    def row(self, trial: Trial) -> list[str]:
        value, bound = self.value(trial), self.bound
        wanted = "" if bound is None else f"{'≤' if self.at_most else '≥'} {self.show(bound)}"
        if value is None:
            return [self.what, "not measured", wanted, ""]
        if bound is None or trial.quick:
            return [self.what, self.show(value), wanted, ""]
        if self.figure in trial.doubtful or self.divisor in trial.doubtful:
            return [self.what, self.show(value), wanted, "none: not all ran"]
        met = value <= bound if self.at_most else value >= bound
        return [self.what, self.show(value), wanted, "met" if met else "**missed**"]

    def full_row(self, trial: Trial) -> list[str]:
        """With the samples a second that its quotient is made of, wavegen's first."""
        names = [name for name in (self.figure, self.divisor) if name and name in trial.rates]
        names.sort(key=lambda name: not name.endswith(" ours"))
        cells = [spread(trial.rates[name]) for name in names] + ["", ""]
        others = [name for name in (self.figure, self.divisor) if name and not name.endswith(" ours")]
        rival = trial.programs.get(others[0], "") if others else ""
        what, *verdict = self.row(trial)
        return [what, cells[0], rival, cells[1], *verdict]


def against(
    case: str, what: str, other: str, bound: float | None, show: Callable[[float], str] = ratio
) -> Target:
    return Target(case.partition(":")[0], what, f"{case} ours", f"{case} {other}", bound, show)


def slower(case: str, what: str, bound: float) -> Target:
    """The time that a case takes, over that of what runs beside it."""
    return Target(case.partition(":")[0], what, f"{case} beside", f"{case} ours", bound, at_most=True)


def rate(case: str, what: str, bound: float) -> Target:
    return Target(case.partition(":")[0], what, f"{case} ours", f"{case} gcell", bound, gcells)


def to_files(kind: str) -> Target:
    what = f"End to end to {kind}, of the slower of the solver and plain writes"
    return Target("storage", what, f"{kind} ours", f"{kind} bound", 0.85, share)


def at_equal_error(library: str, bound: float) -> list[Target]:
    return [
        against("smooth:0.1%", "Smooth medium at 0.1%", library, bound),
        *(against(f"inclusions:{error}", f"Inclusions at {error}", library, 5) for error in ("1%", "0.1%")),
        against("seismic:1%", "`seismic-curved` at 1%", library, 4),
    ]


SAME_SCHEME = {
    **{f"sides:wall:{order}": f"256², order {order}, walls" for order in (2, 8)},
    **{f"sides:open:{order}": f"256², order {order}, open" for order in (2, 8)},
    "survey": "Seismic survey, order 4",
    **{f"cube:{n}:{order}": f"{n}³, order {order}" for n in (128, 256) for order in (2, 8)},
}
COMMON = [
    slower("gradient", "Time of a survey's gradient", 3.5),
    to_files("disk"),
    to_files("tmpfs"),
    Target("storage", "Ten times the samples: samples a second", "tmpfs ours", "tmpfs:tenth ours", 0.9),
    Target("loaders", "Random reads against plain h5py, the worst case", "loaders h5py", None, 1.5),
    Target("loaders", "Streaming, of `gen bench`'s rate", "loaders gen bench", None, 0.85, share),
]
TARGETS = {
    "cpu": [
        against("ensemble", "`ensemble.json`, exact", "peer", 40),
        *at_equal_error("deepwave", 8),
        *at_equal_error("devito", 3),
        against("helmholtz", "`helmholtz` at 0.1%", "peer", 3),
        against("elastic-fwi", "`elastic-fwi` at 1%", "peer", 3),
        *(against(case, what, "peer", 2) for case, what in SAME_SCHEME.items()),
        *(
            against(f"presets:{name}", f"`{name}` at 0.1%", "release", 5)
            for name in ("wave-gauss", "wave-layer")
        ),
        *(
            Target(
                "well",
                f"`well-{kind}` at 1%, samples a second",
                f"well:{kind} ours",
                None,
                1 / seconds,
                number,
            )
            for kind, seconds in (("maze", 0.3), ("discontinuous", 0.12))
        ),
        *(slower(f"frames:{n}", f"Time of 100 frames with no error in time, order {n}", 1.5) for n in (2, 8)),
        *(
            slower(f"loss:{name}", f"Time of `{name}` with attenuation", 1.6)
            for name in ("seismic-curved", "wave-gauss")
        ),
        against("gradient", "A survey's gradient", "deepwave", 10),
        Target("plan", "Making the plan, of the time allowed", "plan share", None, 1, share, at_most=True),
        against("threads:many", "Two threads, many samples", "beside", 1.8),
        against("threads:one", "Two threads, one sample of 4001²", "beside", 1.8),
        *COMMON,
        Target(
            "storage", "Peak memory, ten times the samples", "disk peak", None, 1e9, megabytes, at_most=True
        ),
    ],
    "cuda": [
        rate("main", "501², on an H100 or H200", 2200),
        against("main", "501², against the fastest peer", "peer", 18),
        rate("sides:open:2", "256² with a medium, order 2, open, on an H100", 600),
        rate("sides:open:8", "256² with a medium, order 8, open, on an H100", 200),
        *(
            against(case, f"{SAME_SCHEME[case]}, against the fastest peer", "peer", 8)
            for case in ("sides:open:2", "sides:open:8")
        ),
        Target("survey", "Seismic survey, samples a second on an H100", "survey ours", None, 5000, number),
        against("smooth:0.1%", "Smooth medium at 0.1%", "deepwave", None),
        Target(
            "storage", "To tmpfs with 16 cores, of plain writes", "tmpfs ours", "tmpfs write", 0.85, share
        ),
        rate("cube:512:8", "512³, order 8, on an H100", 160),
        *(
            Target("loaders", f"`{name}` streamed, on an H100", f"streamed:{name} ours", None, bound, number)
            for name, bound in (("seismic-curved", 10_000), ("accurate", 100_000))
        ),
        *COMMON,
    ],
}


HEAD = ["Case", "wavegen, samples/s", "Against", "Its samples/s", "Ratio", "Wanted", "Verdict"]


def as_table(trial: Trial, cases: list[str]) -> str:
    asked = [t for t in TARGETS[trial.device] if {t.group, *t.figure.split()[:1]} & set(cases)]
    return table(HEAD, [target.full_row(trial) for target in asked])
