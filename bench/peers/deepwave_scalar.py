"""Deepwave's solver for a constant density, with wavegen's order and step."""

import math
from collections.abc import Iterator
from typing import Any

import deepwave
import numpy as np
import torch

from .work import Array, Solver, Work


def upload(array: Array, device: str, copies: int | None) -> Any:
    return torch.tensor(
        np.array(array) if copies is None else np.repeat(array[None], copies, 0), device=device
    )


def stepping(spacing: float, dt: float, top_speed: float, dimensions: int) -> dict[str, Any]:
    """Our time step. The Courant number is just above it, or Deepwave would split each step in two."""
    torch.set_flush_denormal(True)
    torch.set_grad_enabled(False)
    courant = 1.0001 * top_speed * dt / spacing * math.sqrt(dimensions)
    options = {"grid_spacing": spacing, "dt": dt, "max_vel": top_speed, "courant_number": courant}
    return options | {"check_output_finite": False, "origin": [0] * dimensions}


def finished(result: Any) -> Any:
    if result.is_cuda:
        torch.cuda.synchronize()
    return result


def solvers(work: Work, device: str, batch: int) -> Iterator[Solver]:
    shots = len(work.survey.shots) if work.survey else 1
    # Every sample has its own copy of a medium.
    speed = upload(work.speed, device, None if work.uniform or batch == 1 else batch * shots)
    options = stepping(work.spacing, work.dt, float(work.speed.max()), work.pressure.ndim)
    options |= {"accuracy": work.order, "nt": work.steps, "pml_freq": work.layer_frequency}
    options["pml_width"] = [cells for pair in work.pads for cells in pair]
    names = {"open": "pml", "wall": "rigid", "periodic": "periodic"}
    options["boundary"] = [names[side] for pair in work.sides for side in pair]
    if survey := work.survey:  # its source has the other sign
        cells = upload(np.tile(survey.shots, (batch, 1))[:, None], device, None)
        options["sources"] = {
            "u": (upload(-survey.signal[None].astype(np.float32), device, len(cells)), cells)
        }
        options["receivers"] = {"u": upload(survey.receivers, device, len(cells))}
    else:
        start = upload(np.pad(work.pressure, work.pads), device, batch)
        options |= {"wavefield_0": start, "wavefield_m1": start}

    def solve() -> Any:
        result = deepwave.scalar(speed, **options)
        return finished(result.receiver_amplitudes if survey else result.wavefield_0)

    def first(result: Any) -> Array:
        return np.asarray((result[:shots].mT if survey else result[0][work.inner]).cpu().numpy())

    yield Solver(solve, first, warm=device == "cpu")
