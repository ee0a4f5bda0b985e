"""Measure wavegen beside its peers, and print Markdown."""

import argparse
import json
import shlex
import sys
from dataclasses import asdict
from pathlib import Path

from .case import report
from .cases import cases
from .peers import PEERS
from .processes import ROOT, Unmeasured, output_of
from .race import OWN_TEAMS
from .trial import TINY, Trial, describe_machine

ON_REQUEST = ("threads", "storage", "loaders", "streamed")


def parse_options() -> argparse.Namespace:
    every = [case for device in ("cpu", "cuda") for case in cases(Trial(Path(), device, 0, False, []))]
    groups = list(dict.fromkeys(case.group for case in every))
    names = list(dict.fromkeys(groups + [case.name for case in every]))
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    add = parser.add_argument
    add("--device", choices=["auto", "cpu", "cuda"], default="auto", help="auto is the first GPU, if any")
    add("--cases", nargs="+", metavar="CASE", choices=names, help=f"of {', '.join(groups)}; or as cube:128:8")
    add("--peers", nargs="*", metavar="PEER", choices=PEERS, help="of " + ", ".join(PEERS))
    add("--seconds", type=float, help="the least time for each repeat of each program (0.2)")
    add("--repeats", type=int, help="how often each program is timed, in turn with the others (5)")
    add("--save", type=Path, metavar="FILE", help="keep the figures as JSON, for `python -m bench.page`")
    add("--quick", action="store_true", help="tiny sizes, to see that everything runs")
    add("--disk", type=Path, default=ROOT, help="a folder on the disk to measure (this one)")
    add("--tmpfs", type=Path, default=Path("/dev/shm"), help="a folder in memory (/dev/shm)")
    add("--gen", type=Path, default=ROOT / "build/gen", help="the program to measure (build/gen)")
    parser.set_defaults(cases=[group for group in groups if group not in ON_REQUEST], peers=list(PEERS))
    quick = parser.parse_args().quick
    parser.set_defaults(seconds=0.02 if quick else 0.2, repeats=1 if quick else 5)
    options = parser.parse_args()
    if options.save and not options.save.resolve().parent.is_dir():
        parser.error(f"--save: {options.save.parent} is not a folder")
    if options.repeats < 0 or not 0 < options.seconds <= 600:
        parser.error("--repeats must be 0 or more, and --seconds above 0, up to 600")
    for folder in (options.disk, options.tmpfs):
        if "storage" in options.cases and not folder.is_dir():
            parser.error(f"{folder} is not a folder; see --disk and --tmpfs")
    return options


def main() -> int:
    options = parse_options()
    gen, device = options.gen.resolve(), options.device
    try:
        if device == "auto":
            device = "cuda" if "cuda:0" in output_of([gen, "devices"]) else "cpu"
        trial = Trial(gen, device, options.seconds, options.quick, options.peers, options.repeats)
        trial.bench("ensemble", TINY)  # which fails with gen's own reason if it cannot use the device
        words = sys.argv[3:] if sys.argv[1:2] == ["--gen"] else sys.argv[1:]
        command = "make bench" + (f" BENCH={shlex.quote(shlex.join(words))}" if words else "")
        machine = f"- Command: `{command}`\n{describe_machine(gen)}"
    except Unmeasured as reason:
        print(f"bench: {reason}", file=sys.stderr)
        return 1
    print(machine + "\n- Sizes are shrunk, so these figures say nothing of speed." * trial.quick + "\n")
    every = cases(trial, options.disk.resolve(), options.tmpfs.resolve())
    asked = [case for case in every if {case.name, case.group} & set(options.cases)]
    print("\n".join(report(trial, asked)))
    failures = "".join(f"\n- Could not run: {line}" for line in trial.failures())
    print(failures)
    if options.save:
        saved = asdict(trial) | {"machine": machine + failures}
        options.save.write_text(json.dumps(saved, indent=1, default=str) + "\n")
    return int(bool(trial.failures(*OWN_TEAMS)))


if __name__ == "__main__":
    sys.exit(main())
