"""The preset `helmholtz` against SciPy's sparse LU, at equal error."""

import numpy as np

from .peers.scipy_lu import Mesh, SpectrumWork
from .race import Race
from .trial import Settings, Trial

PRESET, ERROR, SAMPLES = "helmholtz", 1e-3, 2
# For each frequency, the cells, order and layer that a short search found to be within ERROR.
MESHES = [Mesh(128, 6, 16), Mesh(128, 6, 16), Mesh(128, 6, 16), Mesh(200, 8, 14)]
REFERENCE = {"scheme": "verlet", "order": 8, "refine": 2, "tolerance": ERROR / 10}
QUICK = {"grid.shape": [32, 32], "grid.spacing": 40, "medium.speed.cutoff": 2, "output.frequencies": [5]}


def written(trial: Trial, settings: Settings) -> SpectrumWork:
    """With wavegen's labels as its answer."""
    with trial.shard(PRESET, settings, SAMPLES) as shard:
        side = shard.attrs["spacing"] * len(shard["x"])
        speed, source = shard["input"][:, 0] / side, shard["shot_positions"][0, 0] / side
        labels = shard["spectrum"][:, 0] @ np.array([1, 1j])
        return SpectrumWork(speed, source, shard["frequency"][...], MESHES[: labels.shape[1]], labels)


def enter(race: Race) -> None:
    """The reference is wavegen's, by a named scheme on a finer grid. The peer checks it by coming close."""
    settings, bound = (QUICK, 10 * ERROR) if race.trial.quick else ({}, ERROR)
    work = written(race.trial, settings | {"solver": REFERENCE})
    settings = settings | {"solver.tolerance": bound}
    race.wavegen_within(PRESET, settings, work.error(written(race.trial, settings).answer), bound)
    race.peer("scipy_lu", work, bound, [SAMPLES])
