"""The elastic survey that a peer is given at equal error: that of bench/elastic.py, with its own settings."""

from dataclasses import dataclass

import numpy as np

from .work import Array

NEAR_CELLS = 3  # The peers add no near field, so in their favour no receiver so close to a shot counts.


@dataclass
class SolidWork:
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
    is_open = False  # its layer is not searched for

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


def read(path: str) -> SolidWork:
    with np.load(path) as arrays:
        return SolidWork(**{name: value if value.ndim else value.item() for name, value in arrays.items()})
