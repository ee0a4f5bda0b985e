"""The problem that a peer is given: the first sample of a shard, which also holds the answer."""

import json
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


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


def answer_of(shard: Any, sample: int) -> Array:
    """Traces [shot, step, receiver] as each step begins, or else the last frame."""
    return np.asarray(
        shard["traces"][sample, :, :-1] if "traces" in shard else shard["t0_fields/pressure"][sample, -1]
    )


@dataclass
class Work:
    """Leapfrog from rest. A uniform medium is periodic, with speed and density 1."""

    pressure: Array
    answer: Array
    speed: Array
    density: Array
    uniform: bool
    spacing: float
    dt: float
    steps: int
    order: int
    sides: list[list[str]]  # low and high, for each axis
    survey: Survey | None
    layer: int = 0  # cells that the peer adds to each open side
    absorbs: bool = True
    has_truth = False  # if so, its error is that of a label, which includes the layer's

    @classmethod
    def read(cls, path: str, sample: int = 0) -> "Work":
        with h5py.File(path, "r") as shard:
            config, fields = json.loads(shard.attrs["config"]), shard["t0_fields"]
            shape = config["grid"]["shape"]
            survey = Survey.read(shard) if "traces" in shard else None
            ones = np.broadcast_to(np.float32(1), shape)
            speed, density = (
                fields[name][sample].astype(np.float32) if name in fields else ones
                for name in ("speed_of_sound", "density")
            )
            return cls(
                pressure=0 * ones if survey else fields["pressure"][sample, 0].astype(np.float32),
                answer=answer_of(shard, sample),
                speed=speed,
                density=density,
                uniform=speed is ones and density is ones,
                spacing=float(shard.attrs["spacing"]),
                dt=float(shard.attrs["dt"]),
                steps=int(shard.attrs["steps"]),
                order=config["solver"]["order"],
                sides=sides_of(config["boundary"], len(shape)),
                survey=survey,
            )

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

    def unbounded(self) -> "Work":
        """The same, with a layer that only continues the medium, so far that nothing can come back."""
        travelled = self.speed.max() * self.steps * self.dt / self.spacing
        return replace(self, layer=math.ceil(0.55 * travelled) + 8, absorbs=False)

    def kicks(self) -> list[Any]:
        """dt / (density h) on the faces of each axis. Zero on the face that wraps round makes it a wall."""
        if self.uniform:
            return [self.dt / self.spacing] * self.pressure.ndim
        kicks = []
        for axis in range(self.pressure.ndim):
            kick = 2 * self.dt / self.spacing / (self.density + np.roll(self.density, 1, axis))
            np.moveaxis(kick, axis, 0)[0] = 0
            kicks.append(kick)
        return kicks

    def drift(self) -> Any:
        return self.dt / self.spacing * (1 if self.uniform else self.density * self.speed**2)

    def error(self, result: Array) -> float:
        """As for a label: relative to the answer, or to a tenth of the start. Infinite if there is a NaN."""
        difference, answer, start = (
            math.sqrt(np.square(values).sum(dtype=float))
            for values in (result - self.answer, self.answer, self.pressure)
        )
        quotient = difference / max(answer, start / 10)
        return math.inf if math.isnan(quotient) else quotient


@dataclass
class Solver:
    """`solve` makes a batch and waits for it; `first` fetches what is compared, from what it returned."""

    solve: Callable[[], Any]
    first: Callable[[Any], Array]
    warm: bool = False  # already compiled, so that the first call counts
