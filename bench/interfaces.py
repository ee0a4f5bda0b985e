"""Each feature through each interface, once small and once with ten times one of its sizes.

It prints CPU time and peak memory from start to exit. Python's start counts, and for a gradient PyTorch's.
"""

import argparse
import importlib
import json
import os
import subprocess
import sys
import tempfile
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from .markdown import head, number, row
from .processes import ROOT, environment

Config = dict[str, Any]
SAMPLES = 4
RICKER = {"type": "ricker", "frequency": 7}
SPEED = {"type": "random_field", "range": [1, 1.7], "cutoff": 3}
DENSITY = {"type": "inclusions", "range": [1, 4]}
LINE = {"line": {"from": [0.11, 0.07], "to": [0.11, 0.77], "count": 40}}
SHOTS = {"families": None, "boundary": "open", "time": {"end": 0.9}, "receivers": {"positions": LINE}}


def cells(times: int, dims: int = 2, side: int = 90) -> Config:
    """The domain grows, and the waves keep their length."""
    return {"grid": {"shape": [round(side * times ** (1 / dims))] * dims, "spacing": 0.9 / side}}


def shots(count: int, wavelet: Config | None = RICKER, **more: Any) -> Config:
    positions = {"line": {"from": [0.2, 0.1], "to": [0.2, 0.8], "count": 2 * count}}
    return SHOTS | {"shots": {"positions": positions, "wavelet": wavelet, **more}}


def saved(values: Any) -> Config:
    np.save("values.npy", values)
    return {"type": "file", "path": "values.npy"}


def models(count: int) -> Config:
    tilts = np.random.default_rng(0).uniform(0.1, 0.7, (count, 1, 1))
    return saved(np.float32(1 + tilts * np.floor(np.linspace(0, 3.9, 90))[:, None] / 3).repeat(90, 2))


def recording(count: int) -> Config:
    times = np.linspace(-0.25, 0.65, count)
    return saved(np.exp(-((times / 0.06) ** 2)) * np.sin(40 * times)) | {"dt": 0.9 / (count - 1)}


def emitters(count: int) -> Config:
    return {"families": [{"type": "emitter", "count": count, "wavelet": RICKER}]}


def receivers(count: int) -> Config:
    circle = {"centre": [0.45, 0.45], "radius": 0.3, "count": count}
    short = {"samples": 2, "boundary": "wall", "time": {"steps": 4}, "solver": {"scheme": "verlet"}}
    return short | {"receivers": {"positions": {"circle": circle}}}


# For each feature, the size that grows and what it changes in BASE.
FEATURES: dict[str, tuple[str, Callable[[int], Config]]] = {
    "smooth": ("cells", cells),
    "samples": ("samples", lambda n: {"samples": 100 * n}),
    "exact": ("cells", lambda n: cells(n) | {"medium": None}),
    "3d": ("cells", lambda n: cells(n, 3, 30) | {"families": [{"type": "point", "width": 0.12}]}),
    "float64": (
        "cells",
        lambda n: cells(n) | {"solver": {"precision": "float64"}, "output": {"dtype": "float64"}},
    ),
    "gzip": ("cells", lambda n: cells(n) | {"output": {"compression": "gzip"}}),
    "frames": ("frames", lambda n: {"time": {"end": 0.3, "frames": 20 * n + 1}}),
    "files": ("entries", lambda n: {"medium": {"speed": models(500 * n)}}),
    "emitters": ("emitters", lambda n: emitters(400 * n)),
    "receivers": ("receivers", lambda n: receivers(100_000 * n)),
    "shots": ("shots", shots),
    "wavelet": ("values", lambda n: shots(1, recording(2000 * n))),
    "obstacles": ("cells", lambda n: cells(n) | {"medium": {"speed": SPEED, "obstacles": {"type": "maze"}}}),
    "density": ("cells", lambda n: cells(n) | {"medium": {"speed": SPEED, "density": DENSITY}}),
    "loss": (
        "cells",
        lambda n: cells(n) | {"medium": {"speed": SPEED, "quality": 40, "reference_frequency": 7}},
    ),
    "spectra": (
        "frequencies",
        lambda n: (
            shots(1, None)
            | {"time": None, "receivers": None, "output": {"frequencies": list(np.linspace(4, 8, 2 * n))}}
        ),
    ),
    "elastic": (
        "shots",
        lambda n: shots(n) | {"equation": "elastic", "medium": {"speed": SPEED, "shear_speed": 0.6}},
    ),
}
BASE = cells(1) | {
    "samples": SAMPLES,
    "medium": {"speed": SPEED},
    "time": {"end": 0.3},
    "families": [{"type": "point", "width": 0.045, "count": {"integers": [1, 3]}}],
}
COMMANDS = {
    "gen": "--config config.json --output data",
    "plan": "plan --config config.json",
    "preview": "preview --config config.json --png preview.png",
    "verify": "verify data --resolve 1",
    "export": "export data --output exported --format npy",
}
# Linux counts a parent's peak memory as its child's, so a small process stands between.
METER = """
import os, sys
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ), 0)
print(usage.ru_utime + usage.ru_stime, usage.ru_maxrss * 1024)
sys.exit(status != 0)
"""
INTERFACES = [*COMMANDS, "Dataset", "Stream", "Solver", "gradient"]


def without_nulls(config: Config) -> Config:
    return {k: without_nulls(v) if isinstance(v, dict) else v for k, v in config.items() if v is not None}


def use_in_python(interface: str, device: str) -> None:
    """Reads or solves all samples. The gradient is of the first ones' targets, by the speed or the start."""
    wavegen = importlib.import_module("wavegen")
    if interface in ("Dataset", "Stream"):
        deque(
            wavegen.Dataset("data")
            if interface == "Dataset"
            else wavegen.Stream("config.json", device=device),
            0,
        )
        return
    data, solver = wavegen.Dataset("data"), wavegen.Solver("config.json", device)
    if interface == "Solver":
        solver(indices=range(len(data)))
        return
    torch = importlib.import_module("torch")
    x, channels = data[:SAMPLES]["x"], data.input_channels
    name, channel = (
        ("speed", channels.index("speed_of_sound")) if "speed_of_sound" in channels else ("initial", 0)
    )
    array = torch.tensor(x[:, channel], device=device, requires_grad=True)
    solver(**{name: array}, indices=range(len(x)))["y"].square().sum().backward()


def measured(gen: Path, device: str, interface: str) -> str:
    """The figures, or else the last line that the program said."""
    code = f"import bench.interfaces as own; own.use_in_python({interface!r}, {device!r})"
    command = [sys.executable, "-c", code]
    if interface in COMMANDS:
        command = [str(gen), *COMMANDS[interface].split(), "--quiet"]
        command += ["--device", device] * (interface != "export")
    env = os.environ | environment(gen) | {"PYTHONPATH": f"{ROOT}:{ROOT / 'python'}"}
    env["OPENBLAS_NUM_THREADS"] = "1"  # its idle threads would spin
    done = subprocess.run(
        [sys.executable, "-S", "-c", METER, *command], capture_output=True, text=True, env=env
    )
    if done.returncode:
        return "failed: " + done.stderr.strip().rpartition("\n")[2][:200]
    seconds, peak = map(float, done.stdout.split()[-2:])
    return f"{seconds:.2f} s, {number(peak / 1e6)} MB"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.interfaces", description=__doc__)
    parser.add_argument("--features", nargs="+", choices=FEATURES, default=FEATURES)
    parser.add_argument("--device", choices=["cpu", "cuda"], default="cpu")
    parser.add_argument("--gen", type=Path, default=ROOT / "build/gen")
    options = parser.parse_args()
    gen = options.gen.resolve()
    print(head("Feature", *INTERFACES))
    for feature in options.features:
        size, changes = FEATURES[feature]
        for times, title in ((1, feature), (10, f"{feature}, ten times the {size}")):
            with tempfile.TemporaryDirectory(prefix="wavegen-bench-") as folder:
                os.chdir(folder)
                Path("config.json").write_text(json.dumps(without_nulls(BASE | changes(times))))
                print(row(title, *(measured(gen, options.device, each) for each in INTERFACES)), flush=True)
                os.chdir(ROOT)


if __name__ == "__main__":
    main()
