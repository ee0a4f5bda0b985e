"""The preset `elastic-fwi` against Deepwave and Devito, at equal error."""

import json
import tempfile
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

import h5py
import numpy as np

from . import race
from .native import Unmeasured
from .peers.solid import SolidWork
from .process import Processes
from .trial import Trial, progress

PRESET, ERROR, SAMPLES = "elastic-fwi", 0.01, 2
# A rival takes the first order, steps a row and layer with which it is within ERROR.
SETTINGS = [(4, 2, 8), (6, 2, 8), (6, 2, 10), (8, 2, 14), (8, 3, 20)]
QUICK = {"time.end": 0.16, "shots.positions": [[7.5, 172.5]]}


def written(trial: Trial, settings: dict[str, Any]) -> SolidWork:
    """With wavegen's labels as its answer."""
    with tempfile.TemporaryDirectory() as folder:
        path = trial.write_samples(settings, SAMPLES, Path(folder), PRESET)
        with h5py.File(path, "r") as shard:
            spacing, shots = shard.attrs["spacing"], json.loads(shard["parameters"][0])["shots"]
            return SolidWork(
                shard["t0_fields/speed"][...],
                shard["t0_fields/shear_speed"][...],
                shard["t0_fields/density"][...],
                spacing,
                shard["shot_positions"][0] / spacing - 0.5,
                shard["receiver_positions"][0] / spacing - 0.5,
                np.multiply(shots["amplitude"], shots["force"]),
                shots["wavelet"]["frequency"],
                shots["wavelet"]["delay"],
                shard["trace_time"][1],
                shard["traces"][...],
            )


def rival(trial: Trial, processes: Processes, name: str, work: SolidWork) -> race.Entrant:
    with tempfile.TemporaryDirectory() as folder:
        path, process = Path(folder, "work.npz"), processes.get(name.lower(), 1)
        for order, every, layer in SETTINGS:
            np.savez(path, **asdict(replace(work, order=order, every=every, layer=layer)))
            try:
                entrant = race.peer(trial, process, f"{name.lower()}_elastic", name, path, [SAMPLES], ERROR)
                return replace(entrant, remark=f"order {order}, {work.row_dt / every:g} s, layer {layer}")
            except Unmeasured as reason:
                last = reason
    raise last


def compare(trial: Trial, processes: Processes) -> list[race.Entrant]:
    """The reference is wavegen's, on a mesh twice as fine. The rivals check it by coming as close."""
    settings: dict[str, Any] = QUICK if trial.quick else {}
    progress(f"{PRESET}: wavegen")
    work = written(trial, settings | {"solver.refine": 2, "solver.tolerance": ERROR / 2})
    if (error := work.error(written(trial, settings).answer)) > ERROR:
        raise Unmeasured(f"its error is {error:.3%}")
    entrants = [replace(race.kernel(trial, settings, 1, PRESET), error=error)]
    for name in (name for name in ("Deepwave", "Devito") if f"{name.lower()}_scalar" in trial.peers):
        progress(f"{PRESET}: {name}")
        try:
            entrants.append(rival(trial, processes, name, work))
        except Unmeasured as reason:
            trial.give_up(f"{name} in {PRESET}", reason)
            trial.doubtful.append(f"{PRESET} peer")
    return race.run(trial, PRESET, entrants)


def measure(trial: Trial, processes: Processes, groups: list[str]) -> str:
    return race.alone(trial, processes, PRESET, compare) if PRESET in groups else ""
