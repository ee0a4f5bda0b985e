"""The machine: what it is, and what its arithmetic units and memory can do."""

import json
import tempfile
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

from .markdown import number, table
from .native import Unmeasured, compile_for_this_cpu, cores, output_of
from .trial import Trial


@dataclass
class Limits:
    instructions_per_s: float
    bytes_per_s: float

    def by_arithmetic(self) -> float:
        """Cell updates a second in 2D at order 2: two instructions an axis, and five to combine them."""
        return self.instructions_per_s / 9

    def by_memory(self, fields: int) -> float:
        """Cell updates a second, if a step read so many float32 arrays and wrote one."""
        return self.bytes_per_s / (4 * (fields + 1))


def gpu_probe(trial: Trial) -> Path:
    in_dist = trial.gen.parent.parent / "libexec/gpu-limits"
    return in_dist if in_dist.exists() else trial.gen.parent / "bench/gpu-limits"


def measure(trial: Trial) -> dict[int | None, Limits]:
    """By thread count, where None is the whole device."""
    try:
        if trial.device == "cuda":
            return {None: Limits(**json.loads(output_of([gpu_probe(trial)])))}
        with tempfile.TemporaryDirectory() as folder:
            probe = Path(folder, "limits")
            compile_for_this_cpu("limits.c", probe, "-ffp-contract=fast")
            return {threads: Limits(**json.loads(output_of([probe], threads))) for threads in (1, None)}
    except Unmeasured as reason:
        trial.give_up("the hardware's limits", reason)
        return {}


def threads_text(trial: Trial, threads: int | None) -> str:
    return "GPU" if trial.device == "cuda" else str(len(cores()[:threads]))


def as_table(trial: Trial, limits: dict[int | None, Limits]) -> str:
    head = [
        "Threads",
        "FP32, G instructions/s",
        "2D limit, Gcell/s",
        "Memory, GB/s",
        "One-pass limit, Gcell/s",
    ]
    rows = [
        [
            threads_text(trial, threads),
            *(number(x / 1e9) for x in (limit.instructions_per_s, limit.by_arithmetic(), limit.bytes_per_s)),
            number(limit.by_memory(3) / 1e9),
        ]
        for threads, limit in limits.items()
    ]
    return table(head, rows)


def version(package: str) -> str:
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return f"no {package}"


def describe(trial: Trial) -> str:
    devices = [" ".join(line.split()) for line in output_of([trial.gen, "devices"]).splitlines()]
    hardware = "; ".join(line for line in devices if not line.startswith("cuda none"))
    software = [output_of([trial.gen, "--version"]).splitlines()[0]]
    software += map(version, ("deepwave", "devito", "jax", "torch"))
    return f"- Hardware: {hardware}\n- Software: {', '.join(software)}"
