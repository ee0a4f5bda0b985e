"""Deepwave's staggered solver at order 2, between walls, with no absorbing layer to pay for."""

import math
from collections.abc import Callable, Iterator
from typing import Any

import deepwave
import numpy as np
import torch

from .torch_compile import first
from .work import Array, Solver, Work


def upload(array: Array, device: str, batch: int | None) -> Any:
    return torch.tensor(np.array(array) if batch is None else np.repeat(array[None], batch, 0), device=device)


def solver(propagate: Callable[..., Any], work: Work, device: str) -> Solver:
    torch.set_flush_denormal(True)
    torch.set_grad_enabled(False)
    dimensions = work.pressure.ndim
    # Just above ours, or Deepwave would split each step in two.
    courant = 1.001 * float(work.speed.max()) * work.dt / work.spacing * math.sqrt(dimensions)
    options = {"grid_spacing": work.spacing, "dt": work.dt, "nt": work.steps, "courant_number": courant}
    options |= {"accuracy": 2, "pml_width": 0, "pml_freq": 1, "check_output_finite": False}

    def solve() -> Any:
        pressure = propagate(**options, boundary="rigid", origin=[0] * dimensions)[0]
        if device == "cuda":
            torch.cuda.synchronize()
        return pressure

    return Solver(solve, first)


def solvers(work: Work, device: str, batch: int) -> Iterator[Solver]:
    medium = [upload(m, device, None if work.uniform else batch) for m in (work.speed, work.density)]
    start = upload(work.pressure, device, batch)
    yield solver(lambda **options: deepwave.acoustic(*medium, pressure_0=start, **options), work, device)
