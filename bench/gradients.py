"""The gradient of a survey by its speed: against wavegen's own forward solve, and against Deepwave."""

import functools
from typing import Any

from .race import Race
from .timing import Ready, warmed

PRESET = "seismic-curved"
TOLERANCE = 0.01  # the default for a sharp medium
# Deepwave at its fastest, with OpenFWI's grid and order: its longest stable step, a thin layer, and snapshots
# only as often as the wavelet's band needs.
PEER_STEP, PEER_LAYER, PEER_SAMPLING = 1 / 740, 10, 5


@functools.cache
def survey(device: str, quick: bool) -> tuple[Any, Any]:
    """The Solver, and its first sample's speed."""
    import torch
    import wavegen

    torch.set_num_threads(1)
    config = wavegen.preset(PRESET)
    config["time"]["steps"] //= 5 if quick else 1
    solver = wavegen.Solver(config, device, overrides={"solver.tolerance": TOLERANCE}, threads=1)
    return solver, torch.from_dlpack(solver(indices=[0])["x"])[:, 0].clone().requires_grad_()


def gradient(traces: Any, speed: Any) -> float:
    import torch

    return float(torch.autograd.grad(traces.square().sum(), speed)[0].sum())  # which waits for a GPU


def ours(device: str, quick: bool) -> Ready:
    solver, speed = survey(device, quick)
    return warmed(lambda: gradient(solver(speed=speed)["y"], speed))


def forward(device: str, quick: bool) -> Ready:
    solver, speed = survey(device, quick)
    return warmed(lambda: solver(speed=speed.detach()))


def peer(device: str, quick: bool) -> Ready:
    import deepwave
    import torch

    solver, speed = survey(device, quick)
    torch.set_flush_denormal(True)
    steps = round(solver.trace_times[-1] / PEER_STEP / PEER_SAMPLING) * PEER_SAMPLING
    wavelet = solver.config["shots"]["wavelet"]
    signal = deepwave.wavelets.ricker(wavelet["frequency"], steps, PEER_STEP, wavelet["delay"])
    spacing = solver.config["grid"]["spacing"]
    shots, receivers = (
        torch.tensor(positions // spacing, dtype=torch.long, device=device)
        for positions in (solver.shot_positions, solver.receiver_positions)
    )
    options: dict[str, Any] = {
        "source_amplitudes": signal.to(device).repeat(len(shots), 1, 1),
        "source_locations": shots[:, None],
        "receiver_locations": receivers.repeat(len(shots), 1, 1),
        "pml_width": PEER_LAYER,
        "pml_freq": wavelet["frequency"],
        "max_vel": 4500,
        "courant_number": 0.861,
        "model_gradient_sampling_interval": PEER_SAMPLING,
        "check_output_finite": False,
    }
    return warmed(
        lambda: gradient(deepwave.scalar(speed[0], spacing, PEER_STEP, **options).receiver_amplitudes, speed)
    )


def enter(race: Race) -> None:
    problem = race.trial.device, race.trial.quick
    race.python("ours", "wavegen", "wavegen", ours, *problem)
    race.python("beside", "Its forward solve", "wavegen", forward, *problem)
    race.python("deepwave", "Deepwave", "deepwave", peer, *problem)
