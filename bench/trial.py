"""What one run of the benchmark was asked for, and what it has found."""

import json
import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import h5py

from .native import ROOT, Unmeasured, cores, output_of

Settings = dict[str, Any]  # what --set changes in a preset

# What a quick run writes and streams.
SMALL: Settings = {
    "grid": {"shape": [32, 32]},
    "time": {"steps": 20},
    "families": [{"type": "point", "width": 0.12}],
}
STARTED = time.monotonic()


@dataclass
class Trial:
    gen: Path
    device: str
    seconds: float
    quick: bool
    peers: list[str]
    repeats: int = 0  # with none, a figure is the one timing that gets a program ready
    release: Path | None = None  # the gen of wavegen 1.1, if it is to run beside this one
    presets: Path = ROOT / "configs"
    machine: str = ""
    # Named results, which the targets refer to.
    figures: dict[str, float] = field(default_factory=dict)
    # For those that were raced: the program's name, and the rates that the figure is the median of.
    programs: dict[str, str] = field(default_factory=dict)
    rates: dict[str, list[float]] = field(default_factory=dict)
    unmeasured: list[str] = field(default_factory=list)
    # Figures of the fastest peer that are in doubt, since one that might be faster did not run.
    doubtful: list[str] = field(default_factory=list)
    failed: bool = False  # wavegen itself could not run, or was wrong

    def gen_command(
        self, words: list[object], settings: Settings, threads: int | None, preset: str = "ensemble"
    ) -> list[object]:
        command = [self.gen, *words, "--config", self.presets / f"{preset}.json", "--quiet"]
        command += ["--device", self.device.replace("cuda", "cuda:0"), "--threads", threads or len(cores())]
        return command + [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]

    @contextmanager
    def shard(self, preset: str, settings: Settings, samples: int) -> Iterator[Any]:
        """The first samples, in h5py. The dataset is left unfinished, which spares its pictures."""
        two_shards = settings | {"samples": 2 * samples, "output.samples_per_shard": samples}
        with tempfile.TemporaryDirectory() as folder:
            output_of(self.gen_command(["--output", folder, "--task", "0/2"], two_shards, None, preset))
            with h5py.File(next(Path(folder).glob("data/*/*.h5")), "r") as shard:
                yield shard

    def bench_rows(
        self, settings: Settings, threads: int | None, *options: object, preset: str = "ensemble"
    ) -> Any:
        words = ["bench", "--json", "--seconds", self.seconds, *options]
        return json.loads(output_of(self.gen_command(words, settings, threads, preset), threads))

    def kernel_rate(self, settings: Settings, threads: int | None, preset: str, kernel: str) -> float:
        return float(
            self.bench_rows(settings, threads, "--kernel", kernel, preset=preset)[0]["samples_per_s"]
        )

    def kernels(self, settings: Settings, threads: int | None, preset: str) -> list[str]:
        """gen's own choice is the first. Asked for a kernel that it lacks, it lists them without solving."""
        try:
            self.kernel_rate(settings, threads, preset, "none")
        except Unmeasured as reason:
            if not (names := str(reason).partition("can use only ")[2]):
                raise
        return names.split(", ")

    def note(self, figure: str, program: str, rates: list[float]) -> None:
        self.figures[figure] = statistics.median(rates)
        self.programs[figure], self.rates[figure] = program, rates

    def give_up(self, what: str, reason: object, ours: bool = False) -> None:
        self.unmeasured.append(f"{what}: {reason}")
        self.failed |= ours
        progress(self.unmeasured[-1])


def progress(message: str) -> None:
    print(f"bench: {time.monotonic() - STARTED:3.0f} s  {message}", file=sys.stderr, flush=True)
