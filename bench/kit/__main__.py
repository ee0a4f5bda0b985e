"""Test and measure the first visible GPU in at most eight minutes, and write report.md and report.json."""

import argparse
import json
import os
import shutil
import sys
import time
from collections import Counter
from contextlib import suppress
from dataclasses import asdict
from functools import partial
from pathlib import Path

from ..markdown import head, row, verbatim
from ..processes import ROOT, Unmeasured, environment, output_of
from ..trial import Trial, describe_machine
from . import measuring, presets, suites
from .runner import Outcome, Step, run_step

SCRATCH_BYTES = 9e9
# Their limits add up to less than eight minutes.
STEPS = [
    Step("kernels", "Every kernel against the CPU", 40, suites.kernels),
    Step("presets", "Presets on the GPU and on the CPU", 35, presets.compare),
    Step("features", "Each feature and its plan on both", 20, presets.compare_features),
    Step("cases", "Every case, on each tuned kernel", 65, measuring.by_kernel),
    Step("tmpfs", "End to end to tmpfs", 20, measuring.to_tmpfs),
    Step("peer-jax", "Beside JAX", 20, partial(measuring.beside, "jax")),
    Step("peer-torch", "Beside PyTorch", 40, partial(measuring.beside, "torch")),
    Step("stream-tests", "The bits of Stream, Solver and gradients; graph capture", 25, suites.stream_tests),
    Step("stream-presets", "Presets, streamed", 15, measuring.streamed),
    Step("stream-torch", "The Stream into PyTorch", 15, partial(measuring.feeding, "torch")),
    Step("stream-jax", "The Stream into JAX", 15, partial(measuring.feeding, "jax")),
    Step("memory", "The memory used, against that planned", 15, measuring.memory),
    Step("sanitizer", "compute-sanitizer", 125, suites.sanitizer),
    Step("datasets", "Whole datasets of every kind", 20, suites.dataset_tests),
]
# For `make test-gpu`, which has time, and all the tests' packages.
TESTING = ("kernels", "presets", "features", "stream-tests", "memory", "sanitizer", "datasets")
TESTS = [step for step in STEPS if step.name in TESTING]
TESTS.append(Step("end-to-end", "Physics, files and pictures", 90, suites.end_to_end_tests))


def parse_options() -> argparse.Namespace:
    names = [step.name for step in STEPS]
    parser = argparse.ArgumentParser(prog="check", description=__doc__)
    add = parser.add_argument
    add("output", type=Path, help="the folder for the two files")
    add("--steps", nargs="+", choices=names, metavar="STEP", help="of " + ", ".join(names))
    add("--tests", action="store_true", help="only the steps that test, and many more end-to-end tests")
    add("--patience", type=float, default=1, help="multiplies each time limit, for a slower card (1)")
    add("--quick", action="store_true", help="tiny sizes, to see that everything runs")
    add("--tmpfs", type=Path, default=Path("/dev/shm"), help="in memory, for 9 GB (/dev/shm); else TMPDIR")
    add("--gen", type=Path, default=ROOT / "bin/gen", help="the program to check (bin/gen)")
    options = parser.parse_args()
    if not 0 < options.patience <= 1000:
        parser.error("--patience must be above 0, up to 1000")
    return options


def describe_node(trial: Trial) -> str:
    """Fails if there is no GPU, as nothing can then be checked."""
    if "multiprocessors" not in (devices := output_of([trial.gen, "devices"], timeout=45)):
        raise Unmeasured(f"this needs a GPU that works, and gen finds: {' '.join(devices.split())}")
    lines = [describe_machine(trial.gen), time.strftime("- Date: %Y-%m-%d %H:%M %Z")]
    with suppress(Unmeasured):
        query = ["nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"]
        lines += [f"- Driver: {version}" for version in output_of(query, timeout=2).split()[:1]]
    return "\n".join(lines + ["- Sizes are shrunk, so these figures say nothing of speed."] * trial.quick)


def write_report(folder: Path, node: str, outcomes: list[Outcome]) -> None:
    rows = [row(o.title, f"**{o.verdict}**" if o.is_bad else o.verdict, round(o.seconds)) for o in outcomes]
    parts = ["# wavegen on a GPU", node, "\n".join([head("Step", "Verdict", "Seconds"), *rows])]
    for o in outcomes:
        parts += [f"## {o.title}: {o.verdict}", o.markdown, verbatim("\n".join(o.reasons)), verbatim(o.log)]
    (folder / "report.md").write_text("\n\n".join(filter(None, parts)) + "\n", encoding="utf-8")
    record = {"machine": node, "steps": list(map(asdict, outcomes))}
    (folder / "report.json").write_text(json.dumps(record, indent=1) + "\n")


def check(options: argparse.Namespace) -> bool:
    deadline, outcomes = time.monotonic(), []
    trial = Trial(options.gen.resolve(), "cuda", 0.01 if options.quick else 0.4, options.quick, peers=[])
    options.output.mkdir(parents=True, exist_ok=True)
    os.environ.update(environment(trial.gen), WAVEGEN_DEVICE="cuda:0")
    node, needed = describe_node(trial), 0 if options.quick else SCRATCH_BYTES
    tmpfs = (
        options.tmpfs if options.tmpfs.is_dir() and shutil.disk_usage(options.tmpfs).free >= needed else None
    )

    def is_late() -> bool:
        return time.monotonic() > deadline

    for step in TESTS if options.tests else STEPS:
        if not options.steps or step.name in options.steps:
            deadline += step.seconds * options.patience  # so time that a step does not use goes to the next
            outcomes.append(last := run_step(step, trial, tmpfs, is_late))
            print(
                f"{step.name:<14} {last.verdict:<10} {last.seconds:5.1f} s  {'; '.join(last.reasons)}",
                flush=True,
            )
            write_report(options.output, node, outcomes)
    counts = Counter("failed" if outcome.is_bad else outcome.verdict for outcome in outcomes)
    print("check: " + ", ".join(f"{counts[word]} {word}" for word in ("passed", "failed", "skipped")))
    return not counts["failed"]


if __name__ == "__main__":
    try:
        sys.exit(0 if check(parse_options()) else 1)
    except (OSError, Unmeasured) as reason:
        sys.exit(f"check: {reason}")
