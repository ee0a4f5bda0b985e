"""The gradient of a survey by its speed: against wavegen's own forward solve, and against Deepwave."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

from .native import ROOT, Unmeasured, output_of
from .trial import Trial, progress

PRESET = "seismic-curved"
TOLERANCE = 0.01  # the default for a sharp medium
# Deepwave at its fastest, with OpenFWI's grid and order: its longest stable step, a thin layer, and snapshots
# only as often as the wavelet's band needs.
PEER_STEP, PEER_LAYER, PEER_SAMPLING = 1 / 740, 10, 5


def programs(device: str, quick: bool, with_peer: bool) -> dict[str, Callable[[], object]]:
    import torch
    import wavegen

    torch.set_num_threads(1)
    config = wavegen.preset(PRESET)
    config["time"]["steps"] //= 5 if quick else 1
    solver = wavegen.Solver(config, device, overrides={"solver.tolerance": TOLERANCE}, threads=1)
    place = "cuda" if device == "cuda" else "cpu"
    speed = torch.from_dlpack(solver(indices=[0])["x"])[:, 0].clone().requires_grad_()

    def gradient(traces: Any) -> float:
        return float(torch.autograd.grad(traces.square().sum(), speed)[0].sum())  # which waits for a GPU

    def peer() -> float:
        import deepwave

        torch.set_flush_denormal(True)
        steps, wavelet = round(solver.trace_times[-1] / PEER_STEP), config["shots"]["wavelet"]
        signal = deepwave.wavelets.ricker(wavelet["frequency"], steps, PEER_STEP, wavelet["delay"])
        spacing = config["grid"]["spacing"]
        shots, receivers = (
            torch.tensor(positions // spacing, dtype=torch.long, device=place)
            for positions in (solver.shot_positions, solver.receiver_positions)
        )
        result = deepwave.scalar(
            speed[0],
            spacing,
            PEER_STEP,
            source_amplitudes=signal.to(place).repeat(len(shots), 1, 1),
            source_locations=shots[:, None],
            receiver_locations=receivers.repeat(len(shots), 1, 1),
            pml_width=PEER_LAYER,
            pml_freq=wavelet["frequency"],
            max_vel=4500,
            courant_number=0.861,
            model_gradient_sampling_interval=PEER_SAMPLING,
            check_output_finite=False,
        )
        return gradient(result.receiver_amplitudes)

    ours: dict[str, Callable[[], object]] = {
        "ours": lambda: gradient(solver(speed=speed)["y"]),
        "beside": lambda: solver(speed=speed.detach()),
    }
    return ours | ({"deepwave": peer} if with_peer else {})


def race(device: str, quick: bool, with_peer: bool, seconds: float, repeats: int) -> dict[str, list[float]]:
    """Samples a second. The programs take turns, after one run each that is not timed."""
    entered = programs(device, quick, with_peer)
    rates: dict[str, list[float]] = {name: [] for name in entered}
    for repeat in range(repeats + 1):
        for name, program in entered.items():
            began, count = time.perf_counter(), 0
            while not count or (repeat and time.perf_counter() - began < seconds):
                program()
                count += 1
            rates[name].append(count / (time.perf_counter() - began))
    return {name: values[1:] for name, values in rates.items()}


def measure(trial: Trial) -> None:
    progress("a survey's gradient")
    arguments = [
        trial.device,
        trial.quick,
        "deepwave_scalar" in trial.peers,
        trial.seconds,
        max(trial.repeats, 1),
    ]
    settings = [f"PYTHONPATH={ROOT}:{ROOT / 'python'}", f"WAVEGEN_BUILD={trial.gen.parent}"]
    try:
        said = output_of(
            ["env", *settings, sys.executable, "-m", "bench.gradients", json.dumps(arguments)], 1
        )
    except Unmeasured as reason:
        trial.give_up("a survey's gradient", reason)
        return
    names = {"ours": "wavegen", "beside": "Its forward solve", "deepwave": "Deepwave"}
    for name, rates in json.loads(said).items():
        trial.note(f"gradient {name}", names[name], rates)


if __name__ == "__main__":
    print(json.dumps(race(*json.loads(sys.argv[1]))))
