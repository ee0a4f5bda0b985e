"""Running other programs."""

import os
import subprocess
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

BENCH = Path(__file__).resolve().parent
ROOT = BENCH.parent
PATIENCE = 900  # seconds for one run or request


class Unmeasured(Exception):
    """Something could not run; the message says why, in one line."""


def cores() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def pinned(threads: int | None) -> dict[str, Any]:
    """Popen's arguments for running on that many cores. Some libraries size their pools by that alone."""
    chosen = cores()[:threads]
    # JAX would take most of a GPU's memory, which the other programs need meanwhile.
    env = os.environ | {"OMP_NUM_THREADS": str(len(chosen)), "XLA_PYTHON_CLIENT_PREALLOCATE": "false"}
    env["PYTHONPATH"] = os.pathsep.join(filter(None, [str(ROOT / "python"), os.getenv("PYTHONPATH")]))
    return {"cwd": ROOT, "env": env, "preexec_fn": lambda: os.sched_setaffinity(0, chosen)}


def output_of(command: Sequence[object], threads: int | None = None, timeout: float = PATIENCE) -> str:
    try:
        done = subprocess.run(
            list(map(str, command)),
            **pinned(threads),
            capture_output=True,
            text=True,
            errors="replace",
            timeout=timeout,
        )
    except subprocess.TimeoutExpired:
        raise Unmeasured(f"not done after {timeout:.0f} s") from None
    except OSError as fault:
        raise Unmeasured(f"{command[0]}: {fault.strerror}") from None
    if done.returncode != 0:
        lines = [line for line in done.stderr.splitlines() if line.strip()]
        errors = [line for line in lines if "Error" in line or "Unmeasured" in line] or lines
        raise Unmeasured(errors[-1][:200] if errors else f"exit status {done.returncode}")
    return str(done.stdout)


def version(package: str) -> str:
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return f"no {package}"
