"""What one run of the benchmark was asked for, and what it has found."""

import json
import statistics
import sys
import time
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from .native import ROOT, Unmeasured, cores, output_of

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
        self, words: list[object], settings: dict[str, Any], threads: int | None, preset: str = "ensemble"
    ) -> list[object]:
        command = [self.gen, *words, "--config", self.presets / f"{preset}.json", "--quiet"]
        command += [
            "--device",
            "cuda:0" if self.device == "cuda" else "cpu",
            "--threads",
            threads or len(cores()),
        ]
        return command + [f"--set={key}={json.dumps(value)}" for key, value in settings.items()]

    def write_samples(self, settings: dict[str, Any], count: int, folder: Path, preset: str) -> Path:
        """One shard. The dataset is left unfinished, which spares its statistics and pictures."""
        two_shards = settings | {"samples": 2 * count, "output.samples_per_shard": count}
        output_of(self.gen_command(["--output", folder, "--task", "0/2"], two_shards, None, preset))
        return next(folder.glob("data/*/*.h5"))

    def bench_rows(
        self, settings: dict[str, Any], threads: int | None, *options: object, preset: str = "ensemble"
    ) -> Any:
        words = ["bench", "--json", "--seconds", self.seconds, *options]
        return json.loads(output_of(self.gen_command(words, settings, threads, preset), threads))

    def kernel_rates(
        self, settings: dict[str, Any], threads: int | None, kernel: str | None, preset: str = "ensemble"
    ) -> dict[str, float]:
        """Samples a second for each kernel, the one that gen would choose first."""
        rows = self.bench_rows(settings, threads, *(["--kernel", kernel] if kernel else []), preset=preset)
        return {row["kernel"]: row["samples_per_s"] for row in rows}

    def first_kernel(self, settings: dict[str, Any], threads: int | None, preset: str) -> str:
        """The one that gen would choose. Asked for a kernel that it lacks, it lists them without solving."""
        try:
            self.kernel_rates(settings, threads, "none", preset)
        except Unmeasured as reason:
            if not (names := str(reason).partition("can use only ")[2]):
                raise
        return names.split(",")[0]

    def note(self, figure: str, program: str, rates: list[float]) -> None:
        self.figures[figure], self.programs[figure], self.rates[figure] = (
            statistics.median(rates),
            program,
            rates,
        )

    def give_up(self, what: str, reason: object, ours: bool = False) -> None:
        self.unmeasured.append(f"{what}: {reason}")
        self.failed |= ours
        progress(self.unmeasured[-1])


def progress(message: str) -> None:
    print(f"bench: {time.monotonic() - STARTED:3.0f} s  {message}", file=sys.stderr, flush=True)
