"""The node that the kit runs on, which may have had nothing set up."""

import os
import shutil
from datetime import datetime, timezone
from pathlib import Path

from ..native import ROOT, Unmeasured, output_of, version


def environment(gen: Path) -> dict[str, str]:
    """What every step runs with."""
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT / "python"), os.getenv("PYTHONPATH")])),
        "WAVEGEN_BUILD": str(gen.parent),
        "WAVEGEN_DEVICE": "cuda:0",
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }


def has_room(folder: Path, size: float) -> bool:
    return folder.is_dir() and shutil.disk_usage(folder).free >= size


def first_line(*command: object) -> str:
    try:
        return output_of(command, timeout=2).partition("\n")[0]
    except Unmeasured as reason:
        return str(reason)


def describe(gen: Path) -> dict[str, str]:
    """Fails if there is no GPU, as nothing can then be checked."""
    devices = "; ".join(
        " ".join(line.split()) for line in output_of([gen, "devices"], timeout=45).splitlines()
    )
    if "multiprocessors" not in devices:
        raise Unmeasured(f"this needs a GPU that works, and gen finds: {devices}")
    return {
        "date": datetime.now(timezone.utc).isoformat(timespec="seconds"),
        "hardware": devices,
        "driver": first_line("nvidia-smi", "--query-gpu=driver_version", "--format=csv,noheader"),
        "software": ", ".join([first_line(gen, "--version"), *map(version, ("numpy", "jax", "torch"))]),
    }
