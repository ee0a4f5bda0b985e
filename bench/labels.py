"""Two small datasets at equal error: wavegen given only its tolerance, beside its rivals at their best."""

import json
import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from . import truth
from .peers.work import LabelWork, second_difference
from .race import Race
from .trial import MANY, Settings, Trial
from .truth import Array

PRESET, CELLS, END, TOP_SPEED = "accurate", 128, 0.4, 2
MEDIA: dict[str, Any] = {
    "smooth": {"type": "random_field", "range": [1, TOP_SPEED], "cutoff": 6},
    "inclusions": {"type": "inclusions", "range": [1, TOP_SPEED], "count": 3},
}
TRUTH_CELLS = {"smooth": 256, "inclusions": 384}
# The few starts that lie across an edge have most of the error, and 8 samples would miss them.
SAMPLES = {"smooth": 8, "inclusions": 32}
ERRORS = {"1%": 0.01, "0.1%": 0.001}
RIVALS = {
    "deepwave": ("Deepwave's steps alone", 8),
    "devito": ("Devito with the Bessel sum", 16),
}  # top order
FOUND = Path(__file__).with_name("rivals.json")
MOST_WORK = 1.4  # times the least, for a setting that is still worth timing


@dataclass(frozen=True)
class Setting:
    order: int
    cells: int
    steps: int

    @property
    def work(self) -> int:
        """Loads and stores."""
        return (2 * self.order + 4) * self.cells**2 * self.steps


def found(medium: str, error: str, library: str) -> list[Setting]:
    """The cheapest of the settings that rivals.py has found."""
    settings = [Setting(**setting) for setting in json.loads(FOUND.read_text())[f"{medium} {error}"]]
    settings = sorted((s for s in settings if s.order <= RIVALS[library][1]), key=lambda s: s.work)
    return [setting for setting in settings if setting.work <= MOST_WORK * settings[0].work]


def symbol_of(order: int, cells: int) -> Array:
    """What Taylor's differences multiply each mode by."""
    weights = enumerate(second_difference(order), 1)
    return np.asarray(sum(2 * w * (np.cos(j * k) - 1) for j, w in weights for k in truth.radians(cells)))


def stable_steps(order: int, cells: int, speed: float) -> int:
    return math.ceil(END * speed * cells * math.sqrt(-symbol_of(order, cells).min()) / 2)


class Labels:
    """The samples in one medium, with their true solutions."""

    def __init__(self, trial: Trial, medium: str) -> None:
        self.trial, self.medium, self.samples = trial, medium, 2 if trial.quick else SAMPLES[medium]
        self.settings = MANY | {
            "grid": {"shape": [CELLS, CELLS]},
            "medium": {"speed": MEDIA[medium]},
            "solver": {},
            "time": {"end": END},
            "families": [{"type": "point", "count": 2, "width": 0.03}],
        }

    def written(self, settings: Settings) -> tuple[Array, Array, Array]:
        """wavegen's start, speed and label."""
        with self.trial.shard(PRESET, settings, self.samples) as shard:
            pressure, speed = (shard[f"t0_fields/{name}"][...] for name in ("pressure", "speed_of_sound"))
        return pressure[:, 0], speed, pressure[:, -1]

    @cached_property
    def stored(self) -> tuple[Array, Array]:
        """No tolerance changes these, and a loose one is quick."""
        return self.written(self.settings | {"solver.tolerance": 0.05})[:2]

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

    def error(self, fields: Array) -> float:
        return truth.mean_error(fields, self.answer)

    def enter_rival(self, race: Race, library: str, setting: Setting, bound: float) -> None:
        pressure, speed = self.inputs(setting.cells)
        if library == "deepwave":  # it refuses a step that the fastest cell alone would not allow
            least = stable_steps(setting.order, setting.cells, 1.001 * speed.max())
            setting = replace(setting, steps=max(setting.steps, least))
        work = LabelWork(pressure, speed, self.answer, setting.order, setting.steps, END / setting.steps)
        batch = 64 if race.trial.device == "cuda" else self.samples
        race.peer(f"{library}:labels", work, bound, [batch], library, RIVALS[library][0])

    def enter(self, error: str, race: Race) -> None:
        bound = ERRORS[error] * (2 if self.trial.quick else 1)  # it is for the mean of more samples
        race.wavegen_within(PRESET, self.settings, lambda chosen: self.error(self.written(chosen)[2]), bound)
        for library in ["deepwave"] if self.trial.device == "cuda" else RIVALS:
            for setting in found(self.medium, error, library)[: 1 if self.trial.quick else None]:
                self.enter_rival(race, library, setting, bound)
