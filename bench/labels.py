"""Two small datasets with their true solutions, against which any program's labels are judged."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

from . import truth
from .trial import Settings, Trial
from .truth import Array

PRESET, CELLS, END, TOP_SPEED = "accurate", 128, 0.4, 2
MEDIA: dict[str, Any] = {
    "smooth": {"type": "random_field", "range": [1, TOP_SPEED], "cutoff": 6},
    "inclusions": {"type": "inclusions", "range": [1, TOP_SPEED], "count": 3},
}
TRUTH_CELLS = {"smooth": 256, "inclusions": 384}
# The few starts that lie across an edge have most of the error, and 8 samples would miss them.
SAMPLES = {"smooth": 8, "inclusions": 32}


@dataclass
class Labels:
    trial: Trial
    medium: str
    samples: int
    preset = PRESET

    def settings(self, tolerance: float) -> Settings:
        return {
            "samples": 100_000,
            "grid": {"shape": [CELLS, CELLS]},
            "medium": {"speed": MEDIA[self.medium]},
            "solver": {"tolerance": tolerance},
            "time": {"end": END},
            "families": [{"type": "point", "count": 2, "width": 0.03}],
        }

    def written(self, tolerance: float) -> tuple[Array, Array, Array]:
        """wavegen's start, speed and label."""
        with self.trial.shard(PRESET, self.settings(tolerance), self.samples) as shard:
            pressure, speed = (shard[f"t0_fields/{name}"][...] for name in ("pressure", "speed_of_sound"))
        return pressure[:, 0], speed, pressure[:, -1]

    @cached_property
    def stored(self) -> tuple[Array, Array]:
        """No tolerance changes these, and a loose one is quick."""
        return self.written(0.05)[:2]

    def inputs(self, cells: int) -> tuple[Array, Array]:
        """The start and the speed on any grid. A sharp medium is its stored staircase, filtered as 1 / c²."""
        start, speed = self.stored
        slowness = truth.resampled(speed**-2, cells, is_staircase=self.medium != "smooth")
        return truth.resampled(start, cells), slowness**-0.5

    def solution(self, cells: int) -> Array:
        return truth.resampled(truth.in_medium(*self.inputs(cells), END), CELLS)

    @cached_property
    def answer(self) -> Array:
        return self.solution(TRUTH_CELLS[self.medium])

    def error_at(self, tolerance: float) -> float:
        return self.error(self.written(tolerance)[2])

    def error(self, fields: Array) -> float:
        return truth.mean_error(fields, self.answer)
