"""The elastic survey that a peer is given at equal error: that of `elastic-fwi`, with its own settings."""

import json
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..truth import distances
from .work import Array, Solve, Task, Variants

NEAR_CELLS = 3  # The peers add no near field, so in their favour no receiver so close to a shot counts.

# A peer takes the first order, steps a row and layer with which it is close enough.
SETTINGS = [(4, 2, 8), (6, 2, 8), (6, 2, 10), (8, 2, 14), (8, 3, 20)]


@dataclass
class SolidWork(Task):
    """Positions count cells, from the first one's centre. Its shots are a Ricker wavelet times a force."""

    speed: Array  # [sample, x, y], as the next two
    shear_speed: Array
    density: Array
    spacing: float
    shots: Array
    receivers: Array
    force: Array
    layer_frequency: float  # the wavelet's
    delay: float
    row_dt: float
    answer: Array  # [sample, shot, row, receiver, component]
    order: int = 8
    every: int = 2  # steps a row
    layer: int = 10

    @classmethod
    def read(cls, shard: Any) -> "SolidWork":
        """With wavegen's labels as its answer."""
        spacing, drawn = shard.attrs["spacing"], json.loads(shard["parameters"][0])["shots"]
        speed, shear_speed, density = (
            shard[f"t0_fields/{name}"][...] for name in ("speed", "shear_speed", "density")
        )
        shots, receivers = (shard[f"{name}_positions"][0] / spacing - 0.5 for name in ("shot", "receiver"))
        force, wavelet = np.multiply(drawn["amplitude"], drawn["force"]), drawn["wavelet"]
        timing = wavelet["frequency"], wavelet["delay"], shard["trace_time"][1]
        return cls(
            speed, shear_speed, density, spacing, shots, receivers, force, *timing, shard["traces"][...]
        )

    def variants(self, bound: float, solve: Solve) -> Variants:
        return [
            (replace(self, order=order, every=every, layer=layer), bound) for order, every, layer in SETTINGS
        ]

    @property
    def text(self) -> str:
        return f"order {self.order}, {self.dt:g} s, layer {self.layer}"

    @property
    def dt(self) -> float:
        return self.row_dt / self.every

    @property
    def steps(self) -> int:
        return int(self.answer.shape[2] * self.every)

    @property
    def pads(self) -> list[tuple[int, int]]:
        return [(self.layer, self.layer)] * 2

    @property
    def signal(self) -> Array:
        """A force density, midway between the times of two velocities."""
        b = (np.pi * self.layer_frequency * ((np.arange(self.steps) + 0.5) * self.dt - self.delay)) ** 2
        return np.asarray((1 - 2 * b) * np.exp(-b) / self.spacing**2, np.float32)

    def error(self, traces: Array) -> float:
        is_far = np.linalg.norm(self.receivers - self.shots[:, None], axis=-1) > NEAR_CELLS
        return float(
            distances(*(values * is_far[:, None, :, None] for values in (traces, self.answer))).mean()
        )
