"""Print what each tuned kernel's machine code costs, and fail if that is over its budget."""

import argparse
import json
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from importlib import metadata
from pathlib import Path

from .machine_code import Cost, costs
from .markdown import head, row

BUDGET = Path(__file__).with_name("kernel-budget.json")
ARCHITECTURES = [80, 90]
ALLOWED_GROWTH = 1.05

Budget = dict[str, float]  # instructions a cell


def said_by(*command: object, given: str = "") -> str:
    done = subprocess.run(list(map(str, command)), input=given, capture_output=True, text=True)
    if done.returncode != 0:
        raise ValueError(f"{command[0]} failed: {done.stderr}")
    return done.stdout + done.stderr


def plain_name(mangled: str) -> str:
    """Such as resident<6>."""
    return re.sub(r"^void |\(anonymous namespace\)::|(?<=>)\(.*", "", said_by("c++filt", mangled).strip())


def measure(options: argparse.Namespace, path: Path, architecture: int) -> dict[str, Cost]:
    ptx, cubin = path.read_text(), path.with_suffix(f".sm_{architecture}.cubin")
    log = said_by(options.ptxas, "-v", "--fmad=false", f"-arch=sm_{architecture}", path, "-o", cubin)
    found = costs(ptx, log, said_by(options.nvdisasm, "--print-code", cubin))
    return {f"{plain_name(name)} sm_{architecture}": cost for name, cost in found.items()}


def breaches(found: dict[str, Cost], budget: Budget) -> list[str]:
    lines = [f"{name} has a budget, but was not found" for name in budget if name not in found]
    for name, cost in found.items():
        if name not in budget:
            lines.append(f"{name} has no budget")
            continue
        instructions = budget[name]
        if not cost.instructions < ALLOWED_GROWTH * instructions:
            lines.append(f"{name} takes {cost.instructions} instructions a cell, and took {instructions}")
        if cost.loop_spills:
            lines.append(f"{name} has {cost.loop_spills} spills in its loops")
    return lines


def report(options: argparse.Namespace) -> list[str]:
    if not options.nvdisasm:
        files = metadata.files("nvidia-cuda-nvdisasm") or []
        options.nvdisasm = next(file.locate() for file in files if file.name == "nvdisasm")
    jobs = [(path, architecture) for path in options.ptx for architecture in ARCHITECTURES]
    with ThreadPoolExecutor() as pool:
        parts = pool.map(lambda job: measure(options, *job), jobs)
        found = dict(sorted(item for part in parts for item in part.items()))
    print(
        head("Kernel", "Registers", "Spilled bytes", "Spills in a loop", "Instructions a cell", "Arithmetic")
    )
    for name, cost in found.items():
        print(row(f"`{name}`", *vars(cost).values()))
    if options.update:
        BUDGET.write_text(
            json.dumps({name: cost.instructions for name, cost in found.items()}, indent=2) + "\n"
        )
    return breaches(found, json.loads(BUDGET.read_text()))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("ptx", type=Path, nargs="+")
    parser.add_argument("--ptxas", default="ptxas")
    parser.add_argument("--nvdisasm", help="by default that of the package nvidia-cuda-nvdisasm")
    parser.add_argument("--update", action="store_true", help="make the present counts the budget")
    try:
        faults = report(parser.parse_args())
        faults += ["mend these, or accept new counts with `make kernel-report UPDATE=1`"] * bool(faults)
    except (OSError, ValueError, metadata.PackageNotFoundError) as reason:
        faults = [str(reason)]
    for fault in faults:
        print(f"kernel-report: {fault}", file=sys.stderr)
    return int(bool(faults))


if __name__ == "__main__":
    sys.exit(main())
