"""The preset `helmholtz` against SciPy's sparse LU, at equal error."""

import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from . import race
from .native import Unmeasured
from .peers.sparse_lu import SpectrumWork
from .peers.work import Array
from .process import Processes
from .trial import Trial, progress

PRESET, ERROR, SAMPLES = "helmholtz", 1e-3, 2
# For each frequency, the cells, order and layer that a short search found to be within ERROR.
MESHES = [(128, 6, 16), (128, 6, 16), (128, 6, 16), (200, 8, 14)]
REFERENCE = {"scheme": "verlet", "order": 8, "refine": 2, "tolerance": ERROR / 10}
QUICK = {"grid.shape": [32, 32], "grid.spacing": 40, "medium.speed.cutoff": 2, "output.frequencies": [5]}


def written(trial: Trial, settings: dict[str, Any]) -> SpectrumWork:
    """With wavegen's labels as its answer."""
    with tempfile.TemporaryDirectory() as folder:
        path = trial.write_samples(settings, SAMPLES, Path(folder), PRESET)
        with h5py.File(path, "r") as shard:
            side = shard.attrs["spacing"] * len(shard["x"])
            speed, source = shard["input"][:, 0] / side, shard["shot_positions"][0, 0] / side
            labels: Array = shard["spectrum"][:, 0] @ np.array([1, 1j])
            return SpectrumWork(
                speed, source, shard["frequency"][...], np.array(MESHES)[: labels.shape[1]], labels
            )


def compare(trial: Trial, processes: Processes) -> list[race.Entrant]:
    """The reference is wavegen's, by a named scheme on a finer grid. The peer checks it by coming close."""
    settings, bound = QUICK if trial.quick else {}, ERROR * (10 if trial.quick else 1)
    progress(f"{PRESET}: wavegen")
    work = written(trial, settings | {"solver": REFERENCE})
    settings = settings | {"solver.tolerance": bound}
    if (error := work.error(written(trial, settings).answer)) > bound:
        raise Unmeasured(f"its error is {error:.3%}")
    entrants = [replace(race.kernel(trial, settings, 1, PRESET), error=error)]
    progress(f"{PRESET}: SciPy")
    with tempfile.TemporaryDirectory() as folder:
        np.savez(path := Path(folder, "work.npz"), **asdict(work))
        try:
            process = processes.get("scipy", 1)
            entrants.append(
                race.peer(trial, process, "sparse_lu", "SciPy's sparse LU", path, [SAMPLES], bound)
            )
        except Unmeasured as reason:
            trial.give_up(f"SciPy's sparse LU in {PRESET}", reason)
    return race.run(trial, PRESET, entrants)


def measure(trial: Trial, processes: Processes, groups: list[str]) -> str:
    return race.alone(trial, processes, PRESET, compare) if PRESET in groups else ""
