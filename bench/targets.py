"""The project's speed targets. Each is a measured figure, or the quotient of two."""

from collections.abc import Callable
from dataclasses import dataclass

from .markdown import number, ratio, share, spread, table
from .trial import Trial

HEAD = ["Case", "wavegen, samples/s", "Against", "Its samples/s", "Ratio", "Wanted", "Verdict"]


@dataclass(frozen=True)
class Target:
    case: str
    what: str
    other: str  # the team that wavegen is compared with, if any
    bound: float | None  # None for a comparison that is only reported
    show: Callable[[float], str] = ratio
    at_most: bool = False  # the quotient is then one of times, not of rates

    @property
    def figure(self) -> str:
        return f"{self.case} ours"

    @property
    def against(self) -> str:
        return f"{self.case} {self.other}"

    def value(self, trial: Trial) -> float | None:
        if self.figure not in trial.figures or (self.other and self.against not in trial.figures):
            return None
        quotient = trial.figures[self.figure] / trial.figures.get(self.against, 1)
        return 1 / quotient if self.at_most else quotient

    def is_in_doubt(self, trial: Trial) -> bool:
        return self.figure in trial.doubtful or self.against in trial.doubtful

    def row(self, trial: Trial) -> list[str]:
        value, bound = self.value(trial), self.bound
        wanted = "" if bound is None else f"{'≤' if self.at_most else '≥'} {self.show(bound)}"
        if value is None or bound is None or trial.quick:
            return [self.what, "not measured" if value is None else self.show(value), wanted, ""]
        verdict = "met" if (value <= bound if self.at_most else value >= bound) else "**missed**"
        return [
            self.what,
            self.show(value),
            wanted,
            "none: not all ran" if self.is_in_doubt(trial) else verdict,
        ]

    def full_row(self, trial: Trial) -> list[str]:
        """With the samples a second that its quotient is made of."""
        ours, theirs = (
            spread(trial.rates[n]) if n in trial.rates else "" for n in (self.figure, self.against)
        )
        return [self.what, ours, trial.programs.get(self.against, ""), theirs, *self.row(trial)[1:]]


def at_equal_error(library: str, bound: float) -> list[Target]:
    return [
        Target("smooth:0.1%", "Smooth medium at 0.1%", library, bound),
        *(Target(f"inclusions:{error}", f"Inclusions at {error}", library, 5) for error in ("1%", "0.1%")),
        Target("seismic:1%", "`seismic-curved` at 1%", library, 4),
    ]


SAME_SCHEME = {
    **{f"sides:wall:{order}": f"256², order {order}, walls" for order in (2, 8)},
    **{f"sides:open:{order}": f"256², order {order}, open" for order in (2, 8)},
    "survey": "Seismic survey, order 4",
    **{f"cube:{n}:{order}": f"{n}³, order {order}" for n in (128, 256) for order in (2, 8)},
}
COMMON = [
    Target("gradient", "Time of a survey's gradient", "beside", 3.5, at_most=True),
    Target("loaders:Stream", "A Stream, of `gen bench`'s rate", "beside", 0.85, share),
    Target("loaders:Solver", "A Solver, of `gen bench`'s rate", "beside", 0.85, share),
    Target("loaders:pairs", "A Dataset's first epoch of pairs", "peer", 1),
    Target("loaders:windows", "A Dataset's first epoch of windows", "peer", 1),
]
TARGETS = {
    "cpu": [
        Target("ensemble", "`ensemble.json`, exact", "peer", 40),
        *at_equal_error("deepwave", 8),
        *at_equal_error("devito", 3),
        Target("helmholtz", "`helmholtz` at 0.1%", "peer", 3),
        Target("elastic-fwi", "`elastic-fwi` at 1%", "peer", 3),
        *(Target(case, what, "peer", 2) for case, what in SAME_SCHEME.items()),
        *(
            Target(f"presets:{name}", f"`{name}` at 0.1%", "release", 5)
            for name in ("wave-gauss", "wave-layer")
        ),
        Target("well:maze", "`well-maze` at 1%, samples a second", "", 1 / 0.3, number),
        Target("well:discontinuous", "`well-discontinuous` at 1%, samples a second", "", 1 / 0.12, number),
        *(
            Target(
                f"frames:{n}",
                f"Time of 100 frames with no error in time, order {n}",
                "beside",
                1.5,
                at_most=True,
            )
            for n in (2, 8)
        ),
        *(
            Target(f"loss:{name}", f"Time of `{name}` with attenuation", "beside", 1.6, at_most=True)
            for name in ("seismic-curved", "wave-gauss")
        ),
        Target("gradient", "A survey's gradient", "deepwave", 10),
        Target("plan", "Making the plan, of the time allowed", "allowed", 1, share, at_most=True),
        Target("threads:many", "Two threads, many samples", "beside", 1.8),
        Target("threads:one", "Two threads, one sample of 4001²", "beside", 1.8),
        *(
            Target(
                f"storage:{kind}",
                f"To {kind}, of the slower of the solver and plain writes",
                "bound",
                0.85,
                share,
            )
            for kind in ("disk", "tmpfs")
        ),
        *COMMON,
    ],
    "cuda": [
        Target("main", "501², against the fastest peer", "peer", None),
        *(
            Target(case, what, "peer", None)
            for case, what in SAME_SCHEME.items()
            if not case.startswith("cube:128")
        ),
        Target("smooth:0.1%", "Smooth medium at 0.1%", "deepwave", None),
        Target("storage:tmpfs", "To tmpfs with 16 cores, of plain writes", "write", 0.85, share),
        Target("cube:512:8", "512³, order 8, on an H100, Gcell/s", "gcell", 160, number),
        Target("streamed:seismic-curved", "`seismic-curved` streamed, on an H100", "", 10_000, number),
        Target("streamed:accurate", "`accurate` streamed, on an H100", "", 100_000, number),
        *COMMON,
    ],
}


def is_asked(name: str, cases: list[str]) -> bool:
    return name in cases or name.partition(":")[0] in cases


def as_table(trial: Trial, cases: list[str]) -> str:
    return table(HEAD, [t.full_row(trial) for t in TARGETS[trial.device] if is_asked(t.case, cases)])
