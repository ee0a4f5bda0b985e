"""Deepwave's two-field solver, which does less work a cell and cannot vary density."""

from collections.abc import Iterator
from typing import Any

import deepwave

from .deepwave_acoustic import solver, upload
from .work import Solver, Work


def solvers(work: Work, device: str, batch: int) -> Iterator[Solver]:
    speed, start = upload(work.speed, device, None), upload(work.pressure, device, batch)

    def propagate(**options: Any) -> Any:
        return deepwave.scalar(speed, wavefield_0=start, wavefield_m1=start, **options)

    yield solver(propagate, work, device)
