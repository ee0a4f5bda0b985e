"""The problem that a peer is given at equal error: the samples of bench/labels.py, on the peer's own grid."""

from dataclasses import dataclass

import numpy as np

from .. import truth
from .work import Array


@dataclass
class LabelWork:
    pressure: Array
    speed: Array
    answer: Array
    order: int
    steps: int
    dt: float
    is_open = False

    @property
    def weights(self) -> Array:
        return truth.bessel_weights(self.steps, windowed=True).astype(np.float32)

    def error(self, fields: Array) -> float:
        return truth.mean_error(fields, self.answer)


def read(path: str) -> LabelWork:
    with np.load(path) as arrays:
        return LabelWork(**{name: value if value.ndim else value.item() for name, value in arrays.items()})
