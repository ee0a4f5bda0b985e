"""The elastic survey that a peer is given at equal error: that of bench/elastic.py, with its own settings."""

from dataclasses import dataclass, replace

import numpy as np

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
        sizes = [
            np.linalg.norm((values * is_far[:, None, :, None]).reshape(len(values), -1), axis=1)
            for values in (traces - self.answer, self.answer)
        ]
        return float(np.nan_to_num(np.mean(sizes[0] / sizes[1]), nan=np.inf))
