"""A small config and arrays for the tests of wavegen.Solver."""

import numpy as np
import wavegen

SHAPE = (24, 20)
GIVEN = {"type": "given", "range": [1, 2]}
BOTH = {"fields": ["pressure", "velocity"]}
# With a named scheme, noise takes no finer grid. test_solver_accuracy.py has the plans.
BASE = {
    "grid": {"shape": SHAPE},
    "time": {"steps": 12, "frames": 4},
    "medium": {"speed": GIVEN},
    "solver": {"scheme": "verlet"},
}
LINE = {"line": {"from": [0.2, 0.2], "to": [0.8, 0.6], "count": 5}}
RICKER = {"type": "ricker", "frequency": 8}


def noise(count, shape=SHAPE, low=-1, high=1, seed=0):
    return np.random.default_rng(seed).uniform(low, high, (count, *shape)).astype(np.float32)


def medium(count, shape=SHAPE, seed=1):
    return noise(count, shape, 1, 2, seed)


def first_batch(config, count, **options):
    return next(iter(wavegen.Stream(config, count, **options)))


class Exported:
    """An array that has only DLPack."""

    def __init__(self, array):
        self.__dlpack__, self.__dlpack_device__ = array.__dlpack__, array.__dlpack_device__


P, C = noise(100), medium(100)
