"""Measure wavegen beside its peers and this machine's limits, and print Markdown."""

import argparse
import json
import shlex
import sys
from dataclasses import asdict
from pathlib import Path

from . import (
    elastic,
    equal_error,
    gradients,
    helmholtz,
    interfaces,
    limits,
    planning,
    reading,
    solvers,
    storage,
    targets,
)
from .cases import PEERS, SMALL, cases_for
from .native import ROOT, Unmeasured, output_of
from .process import Processes
from .trial import Trial

SOLVED = dict.fromkeys(case.group for device in ("cpu", "cuda") for case in cases_for(device))
GROUPS = [
    *equal_error.GROUPS,
    helmholtz.PRESET,
    elastic.PRESET,
    *SOLVED,
    "gradient",
    "plan",
    "storage",
    "loaders",
    "interfaces",
]
# What docs/performance.md shows, and what else a GPU has.
USUAL_GROUPS = [group for group in GROUPS if group not in ("threads", "storage", "loaders", "interfaces")]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("--device", choices=["auto", "cpu", "cuda"], default="auto", help="auto is the first GPU, if any")
    cases = f"of {', '.join(GROUPS)}; or one row, such as cube:128:8"
    add("--cases", nargs="+", default=USUAL_GROUPS, metavar="CASE", help=cases)
    add(
        "--peers",
        nargs="*",
        choices=PEERS,
        default=list(PEERS),
        metavar="PEER",
        help="of " + ", ".join(PEERS),
    )
    add("--release", type=Path, metavar="GEN", help="the gen of wavegen 1.1, to time beside the presets")
    add("--seconds", type=float, help="the least time for each repeat of each program (0.2)")
    add("--repeats", type=int, help="how often each program is timed, in turn with the others (5)")
    add("--save", type=Path, metavar="FILE", help="keep the figures as JSON, for `python -m bench.page`")
    add("--quick", action="store_true", help="tiny sizes, to see that everything runs")
    add("--disk", type=Path, default=ROOT, help="a folder on the disk to measure (this one)")
    add("--tmpfs", type=Path, default=Path("/dev/shm"), help="a folder in memory (/dev/shm)")
    add("--gen", type=Path, default=ROOT / "build/gen", help="the program to measure (build/gen)")
    options = parser.parse_args()
    if options.save and not options.save.resolve().parent.is_dir():
        parser.error(f"--save: {options.save.parent} is not a folder")
    rows = [case.name for device in ("cpu", "cuda") for case in cases_for(device)]
    rows += [f"interfaces:{feature}" for feature in interfaces.FEATURES]
    if unknown := set(options.cases) - {*GROUPS, *rows}:
        parser.error(f"--cases: {min(unknown)} is none of {', '.join(dict.fromkeys(GROUPS + rows))}")
    if options.seconds is None:
        options.seconds = 0.02 if options.quick else 0.2
    if options.repeats is None:
        options.repeats = 1 if options.quick else 5
    if options.repeats < 0 or not 0 < options.seconds <= 600:
        parser.error("--repeats must be 0 or more, and --seconds above 0, up to 600")
    for folder in (options.disk, options.tmpfs):
        if "storage" in options.cases and not folder.is_dir():
            parser.error(f"{folder} is not a folder; see --disk and --tmpfs")
    return options


def choose_device(gen: Path, wanted: str) -> str:
    """Fails with gen's own reason if it cannot use the device."""
    if wanted == "auto":
        return "cuda" if "cuda:0" in output_of([gen, "devices"]) else "cpu"
    output_of([gen, "bench", "--config", "configs/ensemble.json", "--seconds", 0.01, "--device", wanted])
    return wanted


def sections(trial: Trial, options: argparse.Namespace) -> dict[str, str]:
    cases = [case for case in cases_for(trial.device) if {case.group, case.name} & set(options.cases)]
    cases = [case.shrunk() if trial.quick else case for case in cases]
    hardware = limits.measure(trial) if any(case.fields for case in cases) else {}
    tables = {"Limits": limits.as_table(trial, hardware)}
    with Processes() as processes:
        tables["At equal error"] = equal_error.measure(trial, processes, options.cases)
        tables["Frequencies"] = helmholtz.measure(trial, processes, options.cases)
        tables["Elastic waves"] = elastic.measure(trial, processes, options.cases)
        tables["Solvers"] = ["", *solvers.tables(trial, cases, hardware, processes)][-1]
    if "gradient" in options.cases:
        gradients.measure(trial)
    if "plan" in options.cases and trial.device == "cpu":
        tables["Making the plan"] = planning.measure(trial)
    trial.seconds *= max(trial.repeats, 1)  # what follows is timed once
    if "storage" in options.cases:
        places = {"disk": options.disk.resolve(), "tmpfs": options.tmpfs.resolve()}
        samples = 1 if trial.quick else 2000 if trial.device == "cuda" else 200
        tables["End to end"] = storage.measure(trial, places, samples, SMALL if trial.quick else {})
    if "loaders" in options.cases:
        tables["Reading and streaming"] = reading.measure(trial)
    tables["Every interface"] = interfaces.measure(trial, options.cases)
    tables["Could not run"] = "\n".join(f"- {line}" for line in trial.unmeasured)
    return {"Targets": targets.as_table(trial, options.cases)} | tables


def command_line() -> str:
    words = sys.argv[3:] if sys.argv[1:2] == ["--gen"] else sys.argv[1:]
    # The page should not show where this user keeps the release.
    words = [
        "OLD/gen" if before == "--release" else word
        for before, word in zip(["", *words], words, strict=False)
    ]
    return "make bench" + (f" BENCH={shlex.quote(shlex.join(words))}" if words else "")


def main() -> int:
    options = parse_options()
    gen = options.gen.resolve()
    try:
        device = choose_device(gen, options.device)
        trial = Trial(gen, device, options.seconds, options.quick, options.peers, options.repeats)
        trial.release = options.release and options.release.resolve()
        trial.machine = f"- Command: `{command_line()}`\n{limits.describe(trial)}"
        print(trial.machine, flush=True)
    except Unmeasured as reason:
        print(f"bench: {reason}", file=sys.stderr)
        return 1
    if trial.quick:
        print("- Sizes are shrunk, so these figures say nothing of speed.")
    for title, text in sections(trial, options).items():
        if text:
            print(f"\n### {title}\n\n{text}")
    if options.save:
        options.save.write_text(json.dumps(asdict(trial), indent=1, default=str) + "\n")
    return int(trial.failed)


if __name__ == "__main__":
    sys.exit(main())
