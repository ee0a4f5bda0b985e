"""Presets and features on both devices, which should write the same bytes."""

import filecmp
import json
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from ..interfaces import BASE, FEATURES, without_nulls
from ..markdown import number, table
from ..native import Unmeasured, output_of
from .runner import Kit

# What a quick run changes in configs/ensemble.json. The emulator is slow.
TINY: dict[str, Any] = {
    "grid": {"shape": [16, 16]},
    "time": {"steps": 2},
    "families": [{"type": "point", "width": 0.2}],
}
# Processors of different kinds may flush a denormal before or after rounding it. Of an array's peak:
ACROSS_DEVICES = 1e-6
STEPPED = {"solver.scheme": "verlet"}
DENSE = {"medium.density": {"type": "inclusions", "range": [1, 3]}}


@dataclass(frozen=True)
class Job:
    preset: str
    settings: dict[str, Any]
    kernels: tuple[str, ...]  # one of which must make it on the GPU; none for any


# Whether `resident` has room is for the card to say.
STEPPERS = ("resident", "marching")
JOBS = {
    "exact": Job("ensemble", {}, ("spectral",)),
    "smooth": Job("wave-gauss", {"samples": 500}, STEPPERS),
    "shots": Job("seismic-curved", {"samples": 100}, STEPPERS),
    "density": Job("ensemble", STEPPED | DENSE | {"samples": 100}, ("marching",)),
}
# Each with the kernels of its own that `plain` must not stand in for.
TUNED = {"3d": ("marching",), "float64": (), "frames": STEPPERS, "shots": STEPPERS, "obstacles": STEPPERS}
TUNED |= {"density": STEPPERS, "loss": STEPPERS, "spectra": STEPPERS, "elastic": ()}
FEATURE_JOBS = {
    name: Job(
        "ensemble", dict.fromkeys(("time", "families")) | without_nulls(BASE | FEATURES[name][1](1)), kernels
    )
    for name, kernels in TUNED.items()
}
QUICK_JOBS = {
    "exact": Job("ensemble", TINY | {"samples": 2}, ("spectral",)),
    "steps": Job("ensemble", TINY | STEPPED | {"samples": 2}, STEPPERS),
}


def generate(kit: Kit, folder: Path, preset: str, settings: dict[str, Any], *options: object) -> Any:
    """Returns the run's report."""
    report = folder.with_suffix(".json")
    output_of(
        kit.trial.gen_command(["--output", folder, "--report", report, *options], settings, None, preset)
    )
    return json.loads(report.read_text())


def shard_names(folder: Path) -> list[Path]:
    return sorted(path.relative_to(folder) for path in folder.glob("data/*/*.h5"))


def timed_row(kit: Kit, name: str, job: Job, device: str) -> list[str]:
    kit.trial.device = device
    report = generate(kit, kit.scratch / f"{name}-{device}", job.preset, job.settings)
    kernel = report["kernel"]
    kit.require(
        device == "cpu" or kernel in (job.kernels or [kernel]), f"{name} was made by the {kernel} kernel"
    )
    seconds = {stage: report["seconds"][stage] for stage in ("total", "setup", "work", "finish")}
    kit.trial.figures |= {f"presets:{name} {device} {stage}": value for stage, value in seconds.items()}
    return [name, device, f"`{kernel}`", *map(number, seconds.values()), report["limited_by"]]


def difference(one: Path, other: Path) -> float:
    """The largest in any sample's array, as a share of that array's peak."""
    outputs = json.loads((one.parents[2] / "manifest.json").read_text())["outputs"]
    with h5py.File(one) as first, h5py.File(other) as second:
        pairs = (
            pair for out in outputs for pair in zip(first[out["path"]], second[out["path"]], strict=True)
        )
        return float(np.max([np.abs(a - b).max() / max(np.abs(b).max(), 1e-30) for a, b in pairs]))


def same_shards(kit: Kit, name: str) -> str:
    gpu, cpu = kit.scratch / f"{name}-cuda", kit.scratch / f"{name}-cpu"
    plans = [json.loads((folder / "plan.json").read_text())["plan"] for folder in (gpu, cpu)]
    kit.require(plans[0] == plans[1], f"{name}: the two runs made different plans")
    shards = shard_names(cpu)
    kit.require(bool(shards) and shards == shard_names(gpu), f"{name}: the two runs wrote different shards")
    with ThreadPoolExecutor() as pool:
        same = list(pool.map(lambda shard: filecmp.cmp(gpu / shard, cpu / shard, shallow=False), shards))
    verdict = f"- {name}: {sum(same)} of {len(shards)} shards are the same, byte for byte."
    if not all(same):
        largest = float(np.max([difference(gpu / shard, cpu / shard) for shard in shards]))
        verdict += f" Values differ by up to {largest:.1e} of their peak."
        kit.require(0 < largest <= ACROSS_DEVICES, f"{name}: the shards differ, and not by rounding")
        try:
            output_of([kit.gen, "verify", gpu])
        except Unmeasured as reason:
            kit.require(False, f"{name}: {reason}")
    for shard in shards:  # the next job needs the room
        (gpu / shard).unlink()
        (cpu / shard).unlink()
    return verdict


def compare(kit: Kit, jobs: dict[str, Job] = JOBS) -> Iterator[str]:
    head = ["Job", "Device", "Kernel", "Seconds", "Set-up", "Work", "Finish", "Limited by"]
    rows: list[list[str]] = []
    verdicts: list[str] = []
    for name, job in (QUICK_JOBS if kit.quick else jobs).items():
        for device in ("cuda", "cpu"):
            rows.append(timed_row(kit, name, job, device))
            yield "\n".join([table(head, rows), "", *verdicts])
        verdicts.append(same_shards(kit, name))
    yield "\n".join([table(head, rows), "", *verdicts])


def compare_features(kit: Kit) -> Iterator[str]:
    """The run on the GPU solves all its pilots there too."""
    os.environ["WAVEGEN_PILOTS"] = "gpu"
    yield from compare(kit, FEATURE_JOBS)
