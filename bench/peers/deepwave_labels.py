"""Deepwave's steps alone, up to the end time, on periodic samples.

Its error is that of the Bessel sum of those steps. That sum, the further steps which it needs, the step
before the start and the change of grid are all left out of its time.
"""

from collections.abc import Iterator
from typing import Any

import deepwave
import numpy as np

from .deepwave_scalar import finished, stepping, upload
from .work import Array, LabelWork, Solver


def solvers(work: LabelWork, device: str, batch: int) -> Iterator[Solver]:
    samples, cells, _ = work.pressure.shape
    speed, start = (
        upload(np.resize(values, (batch, cells, cells)).astype(np.float32), device, None)
        for values in (work.speed, work.pressure)
    )
    options = stepping(1 / cells, work.dt, float(speed.max()), 2)
    options |= {"accuracy": work.order, "boundary": "periodic", "pml_width": 0, "pml_freq": 1}
    options |= {"wavefield_0": start, "wavefield_m1": start}
    # From rest, the steps before and after the start are equal.
    options["wavefield_m1"] = (start + deepwave.scalar(speed, nt=1, **options).wavefield_0) / 2

    def summed(_: Any) -> Array:
        total, weights = 0 * start, work.weights.tolist()

        def add(state: Any) -> None:
            total.add_(state.get_wavefield("wavefield_0"), alpha=weights[state.step])

        deepwave.scalar(speed, nt=len(weights), forward_callback=add, **options)
        return np.asarray(total[:samples].cpu().numpy())

    yield Solver(lambda: finished(deepwave.scalar(speed, nt=work.steps, **options).wavefield_0), summed)
