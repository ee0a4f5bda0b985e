"""Whole runs of gen, each timed once from its start to its exit."""

import os
import shutil
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from .markdown import number
from .processes import Unmeasured, cores
from .race import Race
from .timing import Result, timed
from .trial import MANY, Settings

PLAN_SECONDS, PLAN_SAMPLES = 2, 100  # a plan may take the longer of these
LONG_SAMPLE = 1  # seconds; a slower sample earns its plan no more time than one this long
SAMPLE_BYTES = 2 * 4 * 501 * 501
BLOCK_BYTES = 1 << 21


def plan(preset: str, race: Race) -> None:
    """Its rates count plans a second."""
    rate, kernels = timed(
        lambda: race.trial.kernels(preset, {}, 1), 0
    )  # which plans, and solves nothing else
    allowed = float(PLAN_SECONDS)
    if 1 / rate > allowed:
        allowed = max(
            allowed, PLAN_SAMPLES * min(1 / race.trial.rate(preset, {}, 1, kernels[0]), LONG_SAMPLE)
        )
    race.add(Result([rate], f"wavegen, {number(1 / rate)} s", "ours"))
    race.add(Result([1 / allowed], f"the {number(allowed)} s allowed", "allowed"))


def plain_writes(folder: Path, size: int) -> float:
    """How often a second so many bytes reach the device, with one file for each core, up to 16."""
    block, count = os.urandom(BLOCK_BYTES), min(len(cores()), 16)

    def write_file(index: int) -> None:
        with open(folder / str(index), "wb") as file:
            for done in range(0, size // count, BLOCK_BYTES):
                file.write(block[: size // count - done])
            file.flush()
            os.fsync(file.fileno())

    with ThreadPoolExecutor(count) as pool:
        return timed(lambda: list(pool.map(write_file, range(count))), 0)[0]


def write(place: Path, settings: Settings, race: Race) -> None:
    """A dataset in at most half the free space. Its limit is the slower of the solver and plain writes."""
    trial, samples = race.trial, min(settings["samples"], shutil.disk_usage(place).free // (2 * SAMPLE_BYTES))
    if not samples:
        raise Unmeasured(f"{place} is too full")
    solving = "ensemble", settings if trial.quick else MANY, None
    solver = Result([trial.rate(*solving, trial.kernels(*solving)[0])], "the solver alone")
    with tempfile.TemporaryDirectory(prefix="wavegen-bench-", dir=place) as folder:
        rate, _ = timed(lambda: trial.run("ensemble", settings | {"samples": samples}, "--output", folder), 0)
        size = sum(path.stat().st_size for path in Path(folder).glob("data/*/*.h5"))
    race.add(Result([rate * samples], f"gen, {samples:,} samples", "ours"))
    if race.name == "storage:disk":
        os.sync()  # so that removing the dataset does not slow the plain writes
    with tempfile.TemporaryDirectory(prefix="wavegen-bench-", dir=place) as folder:
        rate = plain_writes(Path(folder), size)
    writes = Result([rate * samples], f"plain writes, {number(rate * size / 1e9)} GB/s")
    slower, faster = sorted((race.add(solver), race.add(writes)), key=lambda result: result.rate)
    slower.team, faster.team = "limit", "other"
