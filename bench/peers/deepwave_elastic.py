"""Deepwave's `elastic`, with all of a sample's shots in one call and the longest step that divides a row."""

from collections.abc import Iterator
from typing import Any

import deepwave
import numpy as np
import torch

from .solid import SolidWork
from .work import Array, Solver

MARGIN = 4  # cells, since its interpolation may not reach into the layer


def solvers(work: SolidWork, device: str, batch: int) -> Iterator[Solver]:
    def tensor(values: Array) -> torch.Tensor:
        return torch.tensor(np.asarray(values, np.float32))

    sources, receivers, shots = {}, {}, len(work.shots)
    for axis, force in zip("yx", work.force, strict=True):
        sources[axis] = (
            tensor(np.tile(force * work.signal, (shots, 1, 1))),
            tensor(work.shots[:, None] + MARGIN),
        )
        receivers[axis] = tensor(np.tile(work.receivers + MARGIN, (shots, 1, 1)))
    media = [
        deepwave.vpvsrho_to_lambmubuoyancy(*(tensor(np.pad(values, MARGIN, "edge")) for values in materials))
        for materials in zip(work.speed, work.shear_speed, work.density, strict=True)
    ]
    options: dict[str, Any] = {
        "accuracy": work.order,
        "pml_width": work.layer,
        "pml_freq": work.layer_frequency,
    }
    options |= {"sources": sources, "receivers": receivers, "courant_number": 0.75}

    def solve() -> Array:
        results = [deepwave.elastic(*medium, work.spacing, work.dt, **options) for medium in media]
        heard = torch.stack([torch.stack(result[-2:], -1) for result in results])
        return np.asarray(heard[..., :: work.every, :].transpose(2, 3))

    yield Solver(solve, np.asarray)
