"""End to end: whole runs of gen into a folder, beside plain writes of as many bytes."""

import os
import shutil
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .markdown import number, share, table
from .native import Unmeasured, cores, output_of
from .trial import Settings, Trial, progress

SAMPLE_BYTES = 2 * 4 * 501 * 501
BLOCK_BYTES = 1 << 21


def time_plain_write(folder: Path, size: int) -> float:
    """One file for each core, up to 16, all written at once and flushed to the device."""
    block, count = os.urandom(BLOCK_BYTES), min(len(cores()), 16)

    def write(index: int) -> None:
        with open(folder / str(index), "wb") as file:
            for done in range(0, size // count, BLOCK_BYTES):
                file.write(block[: size // count - done])
            file.flush()
            os.fsync(file.fileno())

    start = time.perf_counter()
    with ThreadPoolExecutor(count) as pool:
        list(pool.map(write, range(count)))
    return time.perf_counter() - start


def run_once(trial: Trial, kind: str, place: Path, settings: Settings, solver_rate: float) -> list[str]:
    samples = settings["samples"]
    progress(f"{samples} samples to {place}")
    with tempfile.TemporaryDirectory(prefix="wavegen-bench-", dir=place) as folder:
        start = time.perf_counter()
        output_of(trial.gen_command(["--output", folder], settings, None))
        rate = samples / (time.perf_counter() - start)
        size = sum(path.stat().st_size for path in Path(folder).glob("data/*/*.h5"))
    if kind == "disk":
        os.sync()  # so that removing the dataset does not slow the plain writes
    with tempfile.TemporaryDirectory(prefix="wavegen-bench-", dir=place) as folder:
        write_rate = samples / time_plain_write(Path(folder), size)
    bound = min(solver_rate, write_rate)
    trial.figures |= {
        f"storage:{kind} ours": rate,
        f"storage:{kind} bound": bound,
        f"storage:{kind} write": write_rate,
    }
    plain = f"{number(write_rate)} ({number(write_rate * size / samples / 1e9)} GB/s)"
    return [kind, f"{samples:,}", number(rate), number(solver_rate), plain, share(rate / bound)]


def measure(trial: Trial, places: dict[str, Path], wanted: int, changes: Settings) -> str:
    """Each place gets one run, which takes at most half its free space."""
    rows, problem = [], ({"samples": 100_000} | changes, None, "ensemble")
    try:
        solver_rate = trial.kernel_rate(*problem, trial.kernels(*problem)[0])
        for kind, place in places.items():
            if samples := min(wanted, shutil.disk_usage(place).free // (2 * SAMPLE_BYTES)):
                rows.append(run_once(trial, kind, place, changes | {"samples": samples}, solver_rate))
            else:
                trial.give_up(f"end to end to {kind}", f"{place} is too full")
    except (Unmeasured, OSError) as reason:
        trial.give_up("end to end", reason, ours=True)
    return table(["To", "Samples", "Samples/s", "Solver alone", "Plain writes", "Of the slower"], rows)
