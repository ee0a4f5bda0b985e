"""The preset `elastic-fwi` against Deepwave and Devito, at equal error."""

import json

import numpy as np

from .peers.solid import SolidWork
from .race import Race
from .trial import Settings, Trial

PRESET, ERROR, SAMPLES = "elastic-fwi", 0.01, 2
QUICK = {"time.end": 0.16, "shots.positions": [[7.5, 172.5]]}


def written(trial: Trial, settings: Settings) -> SolidWork:
    """With wavegen's labels as its answer."""
    with trial.shard(PRESET, settings, SAMPLES) as shard:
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


def enter(race: Race) -> None:
    """The reference is wavegen's, on a mesh twice as fine. The peers check it by coming as close."""
    settings: Settings = QUICK if race.trial.quick else {}
    work = written(race.trial, settings | {"solver.refine": 2, "solver.tolerance": ERROR / 2})
    race.wavegen_within(PRESET, settings, work.error(written(race.trial, settings).answer), ERROR)
    for peer in ("deepwave_elastic", "devito_elastic"):
        race.peer(peer, work, ERROR, [SAMPLES])
