"""A Stream and a Solver beside `gen bench`, and a Dataset beside plain h5py on the page cache."""

import tempfile
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from .processes import ROOT
from .race import Race
from .timing import Ready, Result, timed, warmed
from .trial import MANY, TINY, Settings

BATCH, WINDOW = 32, 4
READ_BYTES = 256 << 20


def solving(interface: str, device: str, settings: Settings) -> Ready:
    """A Stream is timed over a whole loop, so that it solves nothing ahead during another's turn."""
    import wavegen

    config, batches = ROOT / "configs/ensemble.json", 256 if device == "cuda" else 50
    stream = wavegen.Stream(config, BATCH, device=device, stop=batches * BATCH, overrides=settings)
    if interface == "Stream":
        return warmed(lambda: deque(stream, 0), batches * BATCH)
    batch, solver = next(iter(stream)), wavegen.Solver(config, device, overrides=settings)
    if device == "cpu" and not np.abs(solver(batch["x"])["y"] - batch["y"]).max() < 1e-5:
        raise ValueError("a Solver and a Stream give different targets")
    return warmed(lambda: solver(batch["x"]), BATCH)


def enter_solving(interface: str, race: Race) -> None:
    settings = TINY if race.trial.quick else {}
    race.python("ours", interface, "wavegen", solving, interface, race.trial.device, settings)
    race.wavegen("ensemble", settings | MANY, "beside").program = "`gen bench`"


def streaming(preset: str, batch: int, seconds: float, options: dict[str, Any]) -> Ready:
    """An endless Stream whose batches nothing reads."""
    import wavegen

    stream = wavegen.Stream(ROOT / f"configs/{preset}.json", batch, endless=True, **options)
    batches = iter(stream)

    def timer(seconds: float) -> float:
        timed(batches.__next__, seconds)  # these were partly solved ahead
        return timed(batches.__next__, 3 * seconds)[0] * batch

    next(batches)
    return timer, Result([timer(seconds)], stream.description)


def enter_streaming(preset: str, batch: int, race: Race) -> None:
    options: dict[str, Any] = {"device": race.trial.device}
    if race.trial.quick:
        preset, batch, options = "ensemble", 1, options | {"overrides": TINY, "memory": 1e6}
    race.python("ours", "Stream", "wavegen", streaming, preset, batch, race.trial.seconds, options)


def reading(folder: Path, window: int, by_h5py: bool) -> Ready:
    """A first epoch in random order, in a DataLoader's batches. h5py takes one read for an item."""
    import wavegen

    pressure = h5py.File(next(folder.glob("data/train/*.h5")))["t0_fields/pressure"]
    each = pressure.shape[1] - window
    order = np.random.default_rng(0).permutation(len(pressure) * each).tolist()

    def plain(indices: list[int]) -> list[dict[str, Any]]:
        runs = (pressure[index // each, index % each : index % each + window + 1] for index in indices)
        return [{"x": run[:window, None], "y": run[window:, None]} for run in runs]

    def dataset() -> Callable[[list[int]], list[dict[str, Any]]]:
        return wavegen.Dataset(folder, window=(window, 1)).__getitems__

    def epoch() -> None:
        read = plain if by_h5py else dataset()
        deque((read(order[first : first + BATCH]) for first in range(0, len(order), BATCH)), 1)

    if not all(np.array_equal(dataset()(order[:1])[0][key], plain(order[:1])[0][key]) for key in "xy"):
        raise ValueError("Dataset and h5py read different values")
    return warmed(epoch, len(order))


def enter_reading(size: int, frames: int, race: Race) -> None:
    samples = 4 if race.trial.quick else READ_BYTES // (4 * frames * size**2)
    settings = TINY | {"grid": {"shape": [size, size]}, "time": {"steps": 20, "frames": frames}}
    settings |= {"samples": samples, "output.samples_per_shard": samples}
    folder = Path(race.enter_context(tempfile.TemporaryDirectory()))
    race.trial.run("ensemble", settings, "--output", folder)
    for team, program in (("ours", "Dataset"), ("peer", "h5py")):
        race.python(team, program, "wavegen", reading, folder, min(WINDOW, frames - 1), team == "peer")
