"""The problem that a peer is given: the first sample of a shard, which also holds the answer."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import h5py
import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]


@dataclass
class Work:
    """Leapfrog from rest. A uniform medium is periodic, with speed and density 1; any other has walls.

    In a uniform medium the source is at the centre, so walls would give the same answer.
    """

    pressure: Array
    answer: Array
    speed: Array
    density: Array
    uniform: bool
    spacing: float
    dt: float
    steps: int

    @classmethod
    def read(cls, path: str) -> "Work":
        with h5py.File(path, "r") as shard:
            fields = shard["t0_fields"]
            pressure = fields["pressure"][0, 0].astype(np.float32)
            uniform = "density" not in fields
            ones = np.broadcast_to(np.float32(1), pressure.shape)
            speed, density = (
                ones if uniform else fields[name][0].astype(np.float32)
                for name in ("speed_of_sound", "density")
            )
            spacing, dt, steps = (shard.attrs[name] for name in ("spacing", "dt", "steps"))
            answer = fields["pressure"][0, -1]
        return cls(pressure, answer, speed, density, uniform, float(spacing), float(dt), int(steps))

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

    def error(self, pressure: Array) -> float:
        """Relative L2 distance from the answer; NaN if there is one."""
        answer = self.answer.astype(float)
        return float(np.linalg.norm(pressure - answer) / np.linalg.norm(answer))


@dataclass
class Solver:
    """`solve` makes a batch and waits for it; `first` fetches one sample of what it returned."""

    solve: Callable[[], Any]
    first: Callable[[Any], Array]
    warm: bool = False  # already compiled, so that the first call counts
    checked: bool = True  # false where it solves an easier problem of the same size
