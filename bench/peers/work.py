"""The problems that peers are given, each with its answer."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from .. import truth
from ..truth import Array as Array

Solve = Callable[["Task"], Array]
Variants = list[tuple[Any, float]]

LAYERS = (5, 6, 7, 8, 9, 10, 12, 14, 16, 20, 24, 32, 48, 64)
RETURNED = 5e-4  # what wavegen lets its own layer send back, under a named scheme


class Task:
    def error(self, result: Array) -> float:
        """Infinite if there is a NaN."""
        raise NotImplementedError

    def variants(self, bound: float, solve: Solve) -> Variants:
        """The task with each setting to try, the cheapest first, and the error that it must be within."""
        return [(self, bound)]

    @property
    def text(self) -> str:
        """Its settings, for the tables."""
        return ""


@dataclass
class LabelWork(Task):
    """The samples of bench/labels.py, on the peer's own grid."""

    pressure: Array
    speed: Array
    answer: Array
    order: int
    steps: int
    dt: float

    @property
    def weights(self) -> Array:
        return truth.bessel_weights(self.steps, windowed=True).astype(np.float32)

    @property
    def text(self) -> str:
        return f"order {self.order}, {self.pressure.shape[-1]}², {self.steps:,} steps"

    def error(self, result: Array) -> float:
        return truth.mean_error(result, self.answer)


def second_difference(order: int) -> list[float]:
    """Taylor's weights beside the centre."""
    r = order // 2
    return [-2 * (-1) ** j * math.comb(2 * r, r - j) / (j * j * math.comb(2 * r, r)) for j in range(1, r + 1)]


@dataclass
class Survey:
    """Shots and receivers, as indices of cells, and the right-hand side in a shot's cell at each step."""

    shots: Array
    receivers: Array
    frequency: float
    signal: Array

    @classmethod
    def read(cls, shard: Any) -> "Survey":
        spacing, drawn = shard.attrs["spacing"], json.loads(shard["parameters"][0])["shots"]
        cells = [shard[f"{name}_positions"][0] / spacing - 0.5 for name in ("shot", "receiver")]
        wavelet = drawn["wavelet"]
        if wavelet["type"] != "ricker" or not all(np.allclose(at, np.rint(at)) for at in cells):
            raise ValueError("the peers take only Ricker wavelets, and positions on the cells' centres")
        times = np.arange(shard.attrs["steps"]) * shard.attrs["dt"]
        b = (np.pi * wavelet["frequency"] * (times - wavelet["delay"])) ** 2
        signal = drawn["amplitude"] * (1 - 2 * b) * np.exp(-b) / spacing ** cells[0].shape[1]
        shots, receivers = (np.rint(at).astype(int) for at in cells)
        return cls(shots, receivers, wavelet["frequency"], signal)


def sides_of(boundary: Any, dimensions: int) -> list[list[str]]:
    words: Any = boundary if isinstance(boundary, dict) else {"all": boundary}
    axes = [words.get(axis, words.get("all", "periodic")) for axis in "xyz"[:dimensions]]
    return [axis if isinstance(axis, list) else [axis, axis] for axis in axes]


@dataclass
class Work(Task):
    """Leapfrog from rest at a constant density. A uniform medium has the speed 1.

    The answer is the last frame, or the traces [shot, step, receiver] as each step begins.
    """

    pressure: Array
    answer: Array
    speed: Array
    uniform: bool
    spacing: float
    dt: float
    steps: int
    order: int
    sides: list[list[str]]  # low and high, for each axis
    survey: Survey | None
    layer: int = 0  # cells that the peer adds to each open side
    absorbs: bool = True

    @classmethod
    def read(cls, shard: Any, sample: int = 0) -> "Work":
        config, fields = json.loads(shard.attrs["config"]), shard["t0_fields"]
        ones, uniform = np.ones(config["grid"]["shape"], np.float32), "speed_of_sound" not in fields
        survey = Survey.read(shard) if "traces" in shard else None
        return cls(
            pressure=0 * ones if survey else fields["pressure"][sample, 0],
            answer=shard["traces"][sample, :, :-1] if survey else fields["pressure"][sample, -1],
            speed=ones if uniform else fields["speed_of_sound"][sample],
            uniform=uniform,
            spacing=float(shard.attrs["spacing"]),
            dt=float(shard.attrs["dt"]),
            steps=int(shard.attrs["steps"]),
            order=config["solver"]["order"],
            sides=sides_of(config["boundary"], ones.ndim),
            survey=survey,
        )

    @property
    def text(self) -> str:
        return f"layer of {self.layer}" * self.is_open

    @property
    def courant(self) -> float:
        return self.dt / self.spacing

    @property
    def is_open(self) -> bool:
        return any("open" in pair for pair in self.sides)

    @property
    def pads(self) -> list[list[int]]:
        return [[self.layer * (side == "open") for side in pair] for pair in self.sides]

    @property
    def inner(self) -> tuple[slice, ...]:
        """The stored cells, within the grid that has the layer."""
        return tuple(slice(low, low + n) for (low, _), n in zip(self.pads, self.pressure.shape, strict=True))

    @property
    def layer_frequency(self) -> float:
        """What a CPML should absorb best. An initial field has its slowest waves to lose."""
        return self.survey.frequency if self.survey else 0.1 / (self.steps * self.dt)

    def variants(self, bound: float, solve: Solve) -> Variants:
        """With open sides, both layers are judged by a run on a grid so large that nothing can come back."""
        if not self.is_open:
            return [(self, bound)]
        margin = math.ceil(0.55 * self.speed.max() * self.steps * self.courant) + 8
        judged = replace(self, answer=solve(replace(self, layer=margin, absorbs=False)))
        if (ours := judged.error(self.answer)) > 4 * RETURNED:
            raise ValueError(f"with no sides its result is {ours:.2g} from the reference")
        return [(replace(judged, layer=layer), max(RETURNED, ours)) for layer in LAYERS]

    def error(self, result: Array) -> float:
        """As for a label: relative to the answer, or to a tenth of the start."""
        difference, answer, start = (
            math.sqrt(np.square(values).sum(dtype=float))
            for values in (result - self.answer, self.answer, self.pressure)
        )
        quotient = difference / max(answer, start / 10)
        return math.inf if math.isnan(quotient) else quotient


@dataclass
class Form:
    """`solve` makes a batch and waits for it; `first` fetches what is compared, from what it returned."""

    solve: Callable[[], Any]
    first: Callable[[Any], Array]
    warm: bool = False  # already compiled, so that the first call counts
