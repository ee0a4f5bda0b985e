"""Presets and features on both devices, which should write the same bytes."""

import filecmp
import json
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple

import h5py
import numpy as np

from ..markdown import head, number, row
from ..processes import Unmeasured, output_of
from ..trial import TINY, Settings
from .runner import Kit

# Processors of different kinds may flush a denormal before or after rounding it. Of an array's peak:
ACROSS_DEVICES = 1e-6
STAGES = ("total", "setup", "work", "finish")


class Job(NamedTuple):
    settings: Settings
    kernels: tuple[str, ...] = ("resident", "marching")  # one must make it on the GPU, if any is named
    preset: str = "ensemble"


STEPPED = {"solver.scheme": "verlet"}
DENSE = {"medium.density": {"type": "inclusions", "range": [1, 3]}}
JOBS = {
    "exact": Job({}, ("spectral",)),
    "smooth": Job({"samples": 500}, preset="wave-gauss"),
    "shots": Job({"samples": 100}, preset="seismic-curved"),
    "density": Job(STEPPED | DENSE | {"samples": 100}, ("marching",)),
}
QUICK_JOBS = {"exact": Job(TINY, ("spectral",)), "steps": Job(TINY | STEPPED)}

PLAIN: Settings = {
    "samples": 4,
    "grid": {"shape": [90, 90], "spacing": 0.01},
    "medium": {"speed": {"type": "random_field", "range": [1, 1.7], "cutoff": 3}},
    "time": {"end": 0.3},
    "families": [{"type": "point", "width": 0.045, "count": {"integers": [1, 3]}}],
}
CUBE = {"grid": {"shape": [30] * 3, "spacing": 0.9 / 30}, "families": [{"type": "point", "width": 0.12}]}
SHOTS = PLAIN | {"families": None, "boundary": "open", "time": None}
SHOTS["shots"] = {"positions": {"line": {"from": [0.2, 0.1], "to": [0.2, 0.8], "count": 2}}}
TRACES = SHOTS | {"time": {"end": 0.9}, "shots.wavelet": {"type": "ricker", "frequency": 7}}
TRACES["receivers"] = {"positions": {"line": {"from": [0.11, 0.07], "to": [0.11, 0.77], "count": 40}}}
FEATURES = {
    "3d": Job(PLAIN | CUBE, ("marching",)),
    "float64": Job(PLAIN | {"solver": {"precision": "float64"}, "output": {"dtype": "float64"}}, ()),
    "frames": Job(PLAIN | {"time.frames": 21}),
    "shots": Job(TRACES),
    "obstacles": Job(PLAIN | {"medium.obstacles": {"type": "maze"}}),
    "density": Job(PLAIN | {"medium.density": {"type": "inclusions", "range": [1, 4]}}),
    "loss": Job(PLAIN | {"medium.quality": 40, "medium.reference_frequency": 7}),
    "spectra": Job(SHOTS | {"output": {"frequencies": [4, 8]}}),
    "elastic": Job(TRACES | {"equation": "elastic", "medium.shear_speed": 0.6}, ()),
}


def generate(kit: Kit, name: str, preset: str, settings: Settings, *options: object) -> Any:
    """Into that folder of the scratch. Returns the run's report."""
    report = kit.scratch / f"{name}.json"
    kit.trial.run(preset, settings, "--output", kit.scratch / name, "--report", report, *options)
    return json.loads(report.read_text())


def difference(one: Path, other: Path) -> float:
    """The largest in any sample's array, as a share of that array's peak."""
    paths = [
        output["path"] for output in json.loads((one.parents[2] / "manifest.json").read_text())["outputs"]
    ]
    with h5py.File(one) as first, h5py.File(other) as second:
        pairs = (pair for path in paths for pair in zip(first[path], second[path], strict=True))
        return float(np.max([np.abs(a - b).max() / max(np.abs(b).max(), 1e-30) for a, b in pairs]))


def same_shards(kit: Kit, name: str) -> str:
    folders = gpu, cpu = kit.scratch / f"{name}-cuda", kit.scratch / f"{name}-cpu"
    plans = [json.loads((folder / "plan.json").read_text())["plan"] for folder in folders]
    kit.require(plans[0] == plans[1], f"{name}: the two runs made different plans")
    on_gpu, shards = (sorted(path.relative_to(one) for path in one.glob("data/*/*.h5")) for one in folders)
    kit.require(bool(shards) and shards == on_gpu, f"{name}: the two runs wrote different shards")
    with ThreadPoolExecutor() as pool:
        same = list(pool.map(lambda shard: filecmp.cmp(gpu / shard, cpu / shard, shallow=False), shards))
    verdict = f"{sum(same)} of {len(shards)} shards are the same, byte for byte."
    if not all(same):
        largest = float(np.max([difference(gpu / shard, cpu / shard) for shard in shards]))
        verdict += f" Values differ by up to {largest:.1e} of their peak."
        kit.require(0 < largest <= ACROSS_DEVICES, f"{name}: the shards differ, and not by rounding")
        try:
            output_of([kit.trial.gen, "verify", gpu])
        except Unmeasured as reason:
            kit.require(False, f"{name}: {reason}")
    for shard in shards:  # the next job needs the room
        (gpu / shard).unlink()
        (cpu / shard).unlink()
    return verdict


def compare(kit: Kit, jobs: dict[str, Job] = JOBS) -> Iterator[str]:
    yield head("Job", "Device", "Kernel", "Seconds", "Set-up", "Work", "Finish", "Limited by", "Shards")
    for name, job in (QUICK_JOBS if kit.trial.quick else jobs).items():
        for device in ("cuda", "cpu"):
            kit.trial.device = device
            report = generate(kit, f"{name}-{device}", job.preset, job.settings)
            kernel, seconds = report["kernel"], (number(report["seconds"][stage]) for stage in STAGES)
            is_tuned = device == "cpu" or kernel in (job.kernels or [kernel])
            kit.require(is_tuned, f"{name} was made by the {kernel} kernel")
            shards = same_shards(kit, name) if device == "cpu" else ""
            yield row(name, device, f"`{kernel}`", *seconds, report["limited_by"], shards)


def compare_features(kit: Kit) -> Iterator[str]:
    """The run on the GPU solves all its pilots there too."""
    os.environ["WAVEGEN_PILOTS"] = "gpu"
    return compare(kit, FEATURES)
