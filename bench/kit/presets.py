"""Presets on both devices. Their sources' tails reach the denormals, which both must flush alike."""

import filecmp
import json
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ..markdown import number, table
from ..native import output_of
from .runner import Kit

# What a quick run changes in configs/ensemble.json. The emulator is slow.
TINY: dict[str, Any] = {
    "grid": {"shape": [16, 16]},
    "time": {"steps": 2},
    "families": [{"type": "point", "width": 0.2}],
}
STEPPED = {"solver.scheme": "verlet"}
DENSE = {"medium.density": {"type": "inclusions", "range": [1, 3]}}


@dataclass(frozen=True)
class Job:
    preset: str
    settings: dict[str, Any]
    kernels: tuple[str, ...]  # one of which must make it on the GPU


# Whether `resident` has room is for the card to say.
STEPPERS = ("resident", "marching")
JOBS = {
    "exact": Job("ensemble", {}, ("spectral",)),
    "smooth": Job("wave-gauss", {"samples": 500}, STEPPERS),
    "shots": Job("seismic-curved", {"samples": 100}, STEPPERS),
    "density": Job("ensemble", STEPPED | DENSE | {"samples": 100}, ("marching",)),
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
    kit.require(device == "cpu" or kernel in job.kernels, f"{name} was made by the {kernel} kernel")
    seconds = {stage: report["seconds"][stage] for stage in ("total", "setup", "work", "finish")}
    kit.trial.figures |= {f"presets:{name} {device} {stage}": value for stage, value in seconds.items()}
    return [name, device, f"`{kernel}`", *map(number, seconds.values()), report["limited_by"]]


def same_shards(kit: Kit, name: str) -> str:
    gpu, cpu = kit.scratch / f"{name}-cuda", kit.scratch / f"{name}-cpu"
    shards = shard_names(cpu)
    kit.require(bool(shards) and shards == shard_names(gpu), f"{name}: the two runs wrote different shards")
    with ThreadPoolExecutor() as pool:
        same = list(pool.map(lambda shard: filecmp.cmp(gpu / shard, cpu / shard, shallow=False), shards))
    for shard, equal in zip(shards, same, strict=True):
        kit.require(equal, f"{name}: {shard} differs")
    for shard in shards:  # the next job needs the room
        (gpu / shard).unlink()
        (cpu / shard).unlink()
    return f"- {name}: {sum(same)} of {len(shards)} shards are the same, byte for byte."


def compare(kit: Kit) -> Iterator[str]:
    head = ["Job", "Device", "Kernel", "Seconds", "Set-up", "Work", "Finish", "Limited by"]
    rows: list[list[str]] = []
    verdicts: list[str] = []
    for name, job in (QUICK_JOBS if kit.quick else JOBS).items():
        for device in ("cuda", "cpu"):
            rows.append(timed_row(kit, name, job, device))
            yield "\n".join([table(head, rows), "", *verdicts])
        verdicts.append(same_shards(kit, name))
    yield "\n".join([table(head, rows), "", *verdicts])
