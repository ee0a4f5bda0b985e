"""Three presets with shots, at equal error."""

import importlib
import statistics
from dataclasses import replace

import numpy as np

from .peers.solid import SolidWork
from .peers.traced import TraceWork
from .peers.work import Array, Work
from .processes import Unmeasured
from .race import Race
from .trial import MANY, Settings

FINER, THICK_LAYER = 3, 20
# For each frequency of `helmholtz`, the cells, order and layer that a short search found to be within 0.1%.
MESHES = [(128, 6, 16), (128, 6, 16), (128, 6, 16), (200, 8, 14)]


def deepwave_traces(work: TraceWork) -> Array:
    try:
        deepwave = importlib.import_module(f"{__package__}.peers.deepwave")
    except ImportError as reason:
        raise Unmeasured(f"its truth needs Deepwave: {reason}") from reason
    form = next(deepwave.scalar(replace(work, layer=THICK_LAYER), "cpu", 1))
    return work.traces(form.first(form.solve()))


def seismic(race: Race) -> None:
    """A rival's points lie on its cells, so its grid is the stored one, or three times as fine.

    The truth is Deepwave's run on the finer one, at order 8 and with no error in time.
    """
    trial, preset = race.trial, "seismic-curved"
    samples, settings, bound = (1, MANY | {"time.steps": 150}, 0.02) if trial.quick else (4, MANY, 0.01)

    def written(chosen: Settings) -> list[Work]:
        with trial.shard(preset, chosen, samples) as shard:
            return [Work.read(shard, sample) for sample in range(samples)]

    def error_of(chosen: Settings) -> float:
        pairs = zip(stored, written(chosen), strict=True)
        return statistics.mean(TraceWork.of(work, 2, 1).distance(ours.answer) for work, ours in pairs)

    # No tolerance changes the medium, and a loose one is quick.
    stored = written(settings | {"solver.tolerance": 0.05})
    stored = [replace(work, answer=deepwave_traces(TraceWork.of(work, 8, FINER))) for work in stored]
    race.wavegen_within(preset, settings, error_of, bound)
    # The rivals get the first sample, at the lowest order whose mean error is within the bound.
    for refine, order in ((refine, order) for refine in (1, FINER) for order in (4, 6, 8)):
        works = [TraceWork.of(work, order, refine) for work in stored]
        if statistics.mean(work.distance(deepwave_traces(work)) for work in works) <= bound:
            break
    for library in ["deepwave"] if trial.device == "cuda" else ["deepwave", "devito"]:
        race.peer(f"{library}:scalar", works[0], bound, [64 if trial.device == "cuda" else 1], library)


def helmholtz(race: Race) -> None:
    """The reference is wavegen's, by a named scheme on a finer grid. The peer checks it by coming close."""
    from .peers.scipy import Mesh, SpectrumWork  # here, since the GPU kit runs without SciPy

    small = {"grid.shape": [32, 32], "grid.spacing": 40, "medium.speed.cutoff": 2, "output.frequencies": [5]}
    settings, bound = (small, 0.01) if race.trial.quick else ({}, 0.001)

    def written(chosen: Settings) -> SpectrumWork:
        with race.trial.shard("helmholtz", chosen, 2) as shard:
            side = shard.attrs["spacing"] * len(shard["x"])
            speed, source = shard["input"][:, 0] / side, shard["shot_positions"][0, 0] / side
            labels = shard["spectrum"][:, 0] @ np.array([1, 1j])
            meshes = [Mesh(*mesh) for mesh in MESHES[: labels.shape[1]]]
            return SpectrumWork(speed, source, shard["frequency"][...], meshes, labels)

    work = written(settings | {"solver": {"scheme": "verlet", "order": 8, "refine": 2, "tolerance": 1e-4}})
    race.wavegen_within("helmholtz", settings, lambda chosen: work.error(written(chosen).answer), bound)
    race.peer("scipy:sparse_lu", work, bound, [len(work.speed)])


def elastic(race: Race) -> None:
    """The reference is wavegen's, on a mesh twice as fine. The peers check it by coming as close."""
    settings: Settings = {"time.end": 0.16, "shots.positions": [[7.5, 172.5]]} if race.trial.quick else {}

    def written(chosen: Settings) -> SolidWork:
        with race.trial.shard("elastic-fwi", chosen, 2) as shard:
            return SolidWork.read(shard)

    work = written(settings | {"solver.refine": 2, "solver.tolerance": 0.005})
    race.wavegen_within("elastic-fwi", settings, lambda chosen: work.error(written(chosen).answer), 0.01)
    for library in ("deepwave", "devito"):
        race.peer(f"{library}:elastic", work, 0.01, [len(work.speed)])
