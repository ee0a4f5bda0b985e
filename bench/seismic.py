"""`seismic-curved` at equal error: its true traces, and the settings that the rivals need for them.

A rival's points lie on its cells, so its grid is the stored one, or three times as fine. The truth is
Deepwave's run on the finer one, at order 8 and with no error in time.
"""

import importlib
import statistics
from dataclasses import dataclass, field, replace
from functools import cached_property

from .native import Unmeasured
from .peers.traced import TraceWork
from .peers.work import Array, Work
from .trial import Settings, Trial, progress

TOP_SPEED, FINER, THICK_LAYER = 4500, 3, 20
ORDERS = (4, 6, 8)


def deepwave_traces(work: TraceWork) -> Array:
    try:
        deepwave = importlib.import_module(f"{__package__}.peers.deepwave_scalar")
    except ImportError as reason:
        raise Unmeasured(f"its truth needs Deepwave: {reason}") from reason
    solver = next(deepwave.solvers(replace(work, layer=THICK_LAYER), "cpu", 1))
    return work.traces(solver.first(solver.solve()))


@dataclass
class Traces:
    trial: Trial
    samples: int
    errors: dict[tuple[int, int], float] = field(default_factory=dict)  # of each order and refinement
    preset = "seismic-curved"

    def settings(self, tolerance: float) -> Settings:
        shorter = {"time.steps": 150} if self.trial.quick else {}
        return {"samples": 100_000, "solver.tolerance": tolerance} | shorter

    def written(self, tolerance: float) -> list[Work]:
        with self.trial.shard(self.preset, self.settings(tolerance), self.samples) as shard:
            return [Work.read(shard, sample) for sample in range(self.samples)]

    @cached_property
    def stored(self) -> list[Work]:
        """With the true traces for their answers. No tolerance changes the rest, and a loose one is quick."""
        return [
            replace(work, answer=deepwave_traces(TraceWork.of(work, 8, FINER, TOP_SPEED)))
            for work in self.written(0.05)
        ]

    def works(self, order: int, refine: int) -> list[TraceWork]:
        return [TraceWork.of(work, order, refine, TOP_SPEED) for work in self.stored]

    def error_at(self, tolerance: float) -> float:
        pairs = zip(self.works(2, 1), self.written(tolerance), strict=True)
        return statistics.mean(work.distance(ours.answer) for work, ours in pairs)

    def rivals_error(self, order: int, refine: int) -> float:
        if (order, refine) not in self.errors:
            error = statistics.mean(
                work.distance(deepwave_traces(work)) for work in self.works(order, refine)
            )
            progress(f"seismic, order {order}, refined by {refine}: {error:.3%}")
            self.errors[order, refine] = error
        return self.errors[order, refine]

    def cheapest(self, bound: float) -> TraceWork:
        """The first sample, at the lowest order whose mean error is within the bound behind a thick layer."""
        settings = ((order, refine) for refine in (1, FINER) for order in ORDERS)
        return self.works(*next(setting for setting in settings if self.rivals_error(*setting) <= bound))[0]
