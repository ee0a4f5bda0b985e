"""Measure wavegen beside its peers, and print Markdown."""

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
    loaders,
    planning,
    race,
    solvers,
    storage,
    targets,
)
from .native import ROOT, Unmeasured, output_of, version
from .peers import PEERS
from .race import Contest
from .trial import SMALL, Trial

ON_REQUEST = ("threads", "storage", "loaders", "interfaces")  # docs/performance.md does not show them


def contests(trial: Trial) -> list[Contest]:
    on_cpu = [Contest(case.PRESET, f"`{case.PRESET}`", case.enter) for case in (helmholtz, elastic)]
    return [
        *equal_error.contests(trial),
        *(on_cpu if trial.device == "cpu" else ()),
        *solvers.contests(trial),
        Contest("gradient", "A survey's gradient", gradients.enter),
        *loaders.contests(trial),
    ]


def parse_options() -> argparse.Namespace:
    rows = [each.name for device in ("cpu", "cuda") for each in contests(Trial(Path(), device, 0, False, []))]
    rows += ["plan", "storage", *(f"interfaces:{feature}" for feature in interfaces.FEATURES)]
    groups = list(dict.fromkeys(row.partition(":")[0] for row in rows))
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("--device", choices=["auto", "cpu", "cuda"], default="auto", help="auto is the first GPU, if any")
    add("--cases", nargs="+", metavar="CASE", help=f"of {', '.join(groups)}; or one row, such as cube:128:8")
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
    parser.set_defaults(cases=[group for group in groups if group not in ON_REQUEST])
    if parser.parse_args().quick:
        parser.set_defaults(seconds=0.02, repeats=1)
    else:
        parser.set_defaults(seconds=0.2, repeats=5)
    options = parser.parse_args()
    if options.save and not options.save.resolve().parent.is_dir():
        parser.error(f"--save: {options.save.parent} is not a folder")
    if unknown := set(options.cases) - {*groups, *rows}:
        parser.error(f"--cases: {min(unknown)} is none of {', '.join(dict.fromkeys(groups + rows))}")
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


def describe_run(gen: Path) -> str:
    words = sys.argv[3:] if sys.argv[1:2] == ["--gen"] else sys.argv[1:]
    # The page should not show where this user keeps the release.
    words = [
        "OLD/gen" if before == "--release" else word
        for before, word in zip(["", *words], words, strict=False)
    ]
    command = "make bench" + (f" BENCH={shlex.quote(shlex.join(words))}" if words else "")
    devices = [" ".join(line.split()) for line in output_of([gen, "devices"]).splitlines()]
    hardware = "; ".join(line for line in devices if not line.startswith("cuda none"))
    software = [
        output_of([gen, "--version"]).splitlines()[0],
        *map(version, ("deepwave", "devito", "jax", "torch")),
    ]
    return f"- Command: `{command}`\n- Hardware: {hardware}\n- Software: {', '.join(software)}"


def sections(trial: Trial, options: argparse.Namespace) -> dict[str, str]:
    asked = [contest for contest in contests(trial) if targets.is_asked(contest.name, options.cases)]
    tables = {"Every program": ["", *race.tables(trial, asked)][-1]}
    if "plan" in options.cases and trial.device == "cpu":
        tables["Making the plan"] = planning.measure(trial)
    if "storage" in options.cases:
        trial.seconds *= max(trial.repeats, 1)  # the solver is timed only once
        places = {"disk": options.disk.resolve(), "tmpfs": options.tmpfs.resolve()}
        samples = 2 if trial.quick else 20_000 if trial.device == "cuda" else 2000
        tables["End to end"] = storage.measure(trial, places, samples, SMALL if trial.quick else {})
    tables["Every interface"] = interfaces.measure(trial, options.cases)
    tables["Could not run"] = "\n".join(f"- {line}" for line in trial.unmeasured)
    return {"Targets": targets.as_table(trial, options.cases)} | tables


def main() -> int:
    options = parse_options()
    gen = options.gen.resolve()
    try:
        device = choose_device(gen, options.device)
        trial = Trial(gen, device, options.seconds, options.quick, options.peers, options.repeats)
        trial.release, trial.machine = options.release and options.release.resolve(), describe_run(gen)
    except Unmeasured as reason:
        print(f"bench: {reason}", file=sys.stderr)
        return 1
    print(
        trial.machine + "\n- Sizes are shrunk, so these figures say nothing of speed." * trial.quick,
        flush=True,
    )
    for title, text in sections(trial, options).items():
        if text:
            print(f"\n### {title}\n\n{text}")
    if options.save:
        options.save.write_text(json.dumps(asdict(trial), indent=1, default=str) + "\n")
    return int(trial.failed)


if __name__ == "__main__":
    sys.exit(main())
