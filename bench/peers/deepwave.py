"""Deepwave."""

import math
from collections.abc import Iterator
from typing import Any

import deepwave
import numpy as np
import torch

from .solid import SolidWork
from .work import Array, Form, LabelWork, Work

MARGIN = 4  # cells round a solid, since Deepwave's interpolation may not reach into the layer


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


def scalar(work: Work, device: str, batch: int) -> Iterator[Form]:
    """Its solver for a constant density, with the task's order and step."""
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

    yield Form(solve, first, warm=device == "cpu")


def labels(work: LabelWork, device: str, batch: int) -> Iterator[Form]:
    """Its steps alone, up to the end time. Its error is that of their Bessel sum.

    That sum, the further steps which it needs, and the step before the start are all left out of its time.
    """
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

    yield Form(lambda: finished(deepwave.scalar(speed, nt=work.steps, **options).wavefield_0), summed)


def elastic(work: SolidWork, device: str, batch: int) -> Iterator[Form]:
    """All of a sample's shots in one call."""

    def tensor(values: Array) -> torch.Tensor:
        return torch.tensor(np.asarray(values, np.float32))

    sources, receivers, shots = {}, {}, len(work.shots)
    for axis, force in zip("yx", work.force, strict=True):
        amplitudes = tensor(np.tile(force * work.signal, (shots, 1, 1)))
        sources[axis] = amplitudes, tensor(work.shots[:, None] + MARGIN)
        receivers[axis] = tensor(np.tile(work.receivers + MARGIN, (shots, 1, 1)))
    media = [
        deepwave.vpvsrho_to_lambmubuoyancy(*(tensor(np.pad(values, MARGIN, "edge")) for values in materials))
        for materials in zip(work.speed, work.shear_speed, work.density, strict=True)
    ]
    options: dict[str, Any] = {"accuracy": work.order, "pml_width": work.layer, "courant_number": 0.75}
    options |= {"pml_freq": work.layer_frequency, "sources": sources, "receivers": receivers}

    def solve() -> Array:
        results = [deepwave.elastic(*medium, work.spacing, work.dt, **options) for medium in media]
        heard = torch.stack([torch.stack(result[-2:], -1) for result in results])
        return np.asarray(heard[..., :: work.every, :].transpose(2, 3))

    yield Form(solve, np.asarray)
