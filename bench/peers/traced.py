"""A survey that a peer is given at equal error, with its own grid and step.

Leapfrog answers at theta radians a step as the true equation does at 2 sin(theta / 2). So the wavelet and
the traces are warped in frequency, which removes the error in time. That is left out of a peer's time.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from ..truth import distances
from .work import LAYERS, Array, Solve, Survey, Variants, Work, second_difference

TOP_SPEED = 4500  # that of `seismic-curved`
FURTHER_STEPS = 24  # past the end, over which the traces fade


def warped(values: Array, times: Array, onto: Array, turns: Array, others: Array) -> Array:
    """At the times `onto`, the series whose spectrum at `turns` is that of these values at `others`."""
    spectrum = np.exp(-2j * np.pi * np.outer(others, times)) @ values * (times[1] - times[0])
    widths = np.gradient(turns) * np.where(turns, 2, 1)
    return np.asarray((np.exp(2j * np.pi * np.outer(onto, turns)) * widths @ spectrum).real)


@dataclass
class TraceWork(Work):
    """`truth` is [shot, time, receiver], at `times`. `answer` has only the shape of the peer's traces."""

    truth: Array = field(default_factory=lambda: np.empty(0))
    times: Array = field(default_factory=lambda: np.empty(0))
    is_heard: Array = field(default_factory=lambda: np.empty(0))  # false for a receiver on its shot

    @classmethod
    def of(cls, stored: Work, order: int, refine: int) -> "TraceWork":
        """With the longest stable step, and the stored answer for its truth. It filters 1 / c²."""
        assert stored.survey and refine % 2
        slowness = np.kron(stored.speed.astype(float) ** -2, np.ones((refine, refine)))
        for _ in range(2):
            padded = np.pad(slowness, ((1, 1), (0, 0)), "edge")
            slowness = ((padded[:-2] + 22 * slowness + padded[2:]) / 24).T
        norm = 2 * 4 * sum(second_difference(order)[::2])
        spacing, times = stored.spacing / refine, np.arange(stored.steps) * stored.dt
        dt = 0.999 * 2 * spacing / (TOP_SPEED * math.sqrt(norm))
        steps, survey = math.ceil(times[-1] / dt) + FURTHER_STEPS, stored.survey
        zeros = np.zeros(slowness.shape, np.float32)
        work = cls(**vars(stored), truth=stored.answer, times=times)
        work = replace(work, pressure=zeros, speed=(slowness**-0.5).astype(np.float32))
        work = replace(work, spacing=spacing, dt=dt, steps=steps, order=order)
        signal = warped(survey.signal * refine**2, times, work.step_times, work.band, work.true_band)
        shots, receivers = (cells * refine + refine // 2 for cells in (survey.shots, survey.receivers))
        return replace(
            work,
            survey=Survey(shots, receivers, survey.frequency, signal),
            answer=np.zeros((len(shots), steps, len(receivers)), np.float32),
            is_heard=(shots[:, None] != receivers).any(-1)[:, None],
        )

    def variants(self, bound: float, solve: Solve) -> Variants:
        """Its error is that of a label, which includes the layer's."""
        return [(replace(self, layer=layer), bound) for layer in LAYERS]

    @property
    def text(self) -> str:
        return f"order {self.order}, {len(self.speed)}², {self.steps:,} steps, {super().text}"

    @property
    def step_times(self) -> Array:
        return np.arange(self.steps) * self.dt

    @property
    def band(self) -> Array:
        """All of the wavelet's frequencies, as the steps have them."""
        assert self.survey
        return np.arange(0, 4.5 * self.survey.frequency, 0.4 / (self.steps * self.dt))

    @property
    def true_band(self) -> Array:
        return np.asarray(np.sin(np.pi * self.band * self.dt) / (np.pi * self.dt))

    def traces(self, result: Array) -> Array:
        fading = np.sin(np.pi / 2 * np.minimum(np.arange(self.steps)[::-1] / FURTHER_STEPS, 1)) ** 2
        return warped(result * fading[:, None], self.step_times, self.times, self.true_band, self.band)

    def distance(self, traces: Array) -> float:
        return float(distances(traces * self.is_heard, self.truth * self.is_heard, 0))

    def error(self, result: Array) -> float:
        return self.distance(self.traces(result))
