"""One run of the benchmark: what it was asked for, how it calls gen, and what it has found."""

import json
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib import metadata
from pathlib import Path
from typing import Any

import h5py

from .processes import ROOT, Unmeasured, cores, output_of
from .timing import Result

Settings = dict[str, Any]  # what --set changes in a preset

MANY: Settings = {"samples": 100_000}
# What a quick run changes in configs/ensemble.json. Even the emulated GPU solves this soon.
TINY: Settings = {
    "samples": 2,
    "grid": {"shape": [16, 16]},
    "time": {"steps": 2},
    "families": [{"type": "point", "width": 0.2}],
}
STARTED = time.monotonic()


@dataclass
class Trial:
    gen: Path
    device: str
    seconds: float  # the least for one timing
    quick: bool
    peers: list[str]
    repeats: int = 0  # with none, a figure is the one timing that gets a program ready
    results: dict[str, list[Result]] = field(default_factory=dict)  # by case, with wavegen's first

    def run(self, preset: str, settings: Settings, *words: object, threads: int | None = None) -> str:
        """Runs gen with these words first, and gives what it prints."""
        command = [self.gen, *words, "--config", ROOT / f"configs/{preset}.json", "--quiet"]
        command += ["--device", self.device.replace("cuda", "cuda:0"), "--threads", threads or len(cores())]
        return output_of(command + [f"--set={key}={json.dumps(to)}" for key, to in settings.items()], threads)

    @contextmanager
    def shard(self, preset: str, settings: Settings, samples: int) -> Iterator[Any]:
        """The first samples, in h5py. The dataset is left unfinished, which spares its pictures."""
        two_shards = settings | {"samples": 2 * samples, "output.samples_per_shard": samples}
        with tempfile.TemporaryDirectory() as folder:
            self.run(preset, two_shards, "--output", folder, "--task", "0/2")
            with h5py.File(next(Path(folder).glob("data/*/*.h5")), "r") as shard:
                yield shard

    def bench(self, preset: str, settings: Settings, *options: object, threads: int | None = None) -> Any:
        """The first row of `gen bench`."""
        words = "bench", "--json", "--seconds", self.seconds, *options
        return json.loads(self.run(preset, settings, *words, threads=threads))[0]

    def rate(self, preset: str, settings: Settings, threads: int | None, kernel: str) -> float:
        return float(self.bench(preset, settings, "--kernel", kernel, threads=threads)["samples_per_s"])

    def kernels(self, preset: str, settings: Settings, threads: int | None) -> list[str]:
        """gen's own choice is the first. Asked for a kernel that it lacks, it lists them without solving."""
        try:
            self.rate(preset, settings, threads, "none")
        except Unmeasured as reason:
            if not (names := str(reason).partition("can use only ")[2]):
                raise
        return names.split(", ")

    def failures(self, *teams: str) -> list[str]:
        """Those of these teams, or of all."""
        return [
            f"{result.program} in {case}: {result.failure}"
            for case, results in self.results.items()
            for result in results
            if result.failure and result.team in (teams or [result.team])
        ]


def describe_machine(gen: Path) -> str:
    """Its hardware and software, as two items of a list."""
    devices = [" ".join(line.split()) for line in output_of([gen, "devices"], timeout=45).splitlines()]
    software = output_of([gen, "--version"]).splitlines()[:1]
    for package in ("deepwave", "devito", "jax", "torch"):
        software += [f"{package} {found.version}" for found in metadata.distributions(name=package)][:1]
    hardware = "; ".join(line for line in devices if not line.startswith("cuda none"))
    return f"- Hardware: {hardware}\n- Software: {', '.join(software)}"


def progress(message: str) -> None:
    print(f"bench: {time.monotonic() - STARTED:3.0f} s  {message}", file=sys.stderr, flush=True)
