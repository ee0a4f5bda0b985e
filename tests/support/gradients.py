"""Small problems for the tests of gradients, and their losses, without PyTorch or JAX."""

from dataclasses import dataclass

import numpy as np
import wavegen
from wavegen._gradients import split_gradients


def given(low, high, smooth=False):
    return {"type": "given", "range": [low, high], "smooth": smooth}


def smooth_field(shape, seed):
    """From -1 to 1, with one period along each axis."""
    phases = np.random.default_rng(seed).random(len(shape))
    turns = np.meshgrid(
        *(np.arange(n) / n + phase for n, phase in zip(shape, phases, strict=True)), indexing="ij"
    )
    return np.mean(np.sin(2 * np.pi * np.array(turns)), 0)[None]


def bump(shape, centre=0.45):
    places = np.meshgrid(*(np.arange(n) - centre * n for n in shape), indexing="ij")
    return np.exp(-sum(place**2 for place in places) / 3.2**2)[None]


@dataclass
class Case:
    config: dict
    tolerance: float
    starts: tuple = ("initial",)
    is_heavy: bool = False
    wanted: tuple = ()  # by default all the arrays


def solver_for(case, **options):
    config = {"grid": {"shape": [24, 20], "spacing": 1}} | case.config
    if "frequencies" not in config.get("output", {}):
        config.setdefault("time", {"end": 9})
    config["solver"] = {"precision": "float64"} | config.get("solver", {})
    config["output"] = {"dtype": config["solver"]["precision"]} | config.get("output", {})
    return wavegen.Solver(config, **{"threads": 1} | options)


def arrays_for(case):
    shape = case.config.get("grid", {}).get("shape", (24, 20))
    vector = np.stack([bump(shape, 0.42 + 0.05 * axis) for axis in range(len(shape))], 1)
    is_elastic = case.config.get("equation") == "elastic"
    arrays = {name: vector if name == "velocity" or is_elastic else bump(shape) for name in case.starts}
    for seed, (name, medium) in enumerate(case.config.get("medium", {}).items()):
        field = smooth_field(shape, seed)
        if name == "obstacles":
            arrays["solid"] = 1.0 * (field > 0.7)
        elif isinstance(medium, dict) and "uniform" in medium:
            arrays[name] = np.array([np.mean(medium["uniform"])])
        elif isinstance(medium, dict) and medium["type"] == "given":
            low, high = medium["range"]
            arrays[name] = (low + high) / 2 + (high - low) * 0.3 * (
                field if medium["smooth"] else np.sign(field)
            )
    return arrays


def pull_back(solver, arrays, wanted, cotangents, tape=0):
    gradients = solver._solve(arrays, None, wanted, tape, cotangents, on_host=True)["x"]
    return split_gradients(gradients, wanted, {name: arrays[name].shape for name in wanted})


class Loss:
    """A weighted sum of all results. The weights are those at the given arrays, with as much white noise."""

    def __init__(self, solver, arrays, wanted):
        self.solver, self.arrays, self.wanted = solver, arrays, wanted
        draws = np.random.default_rng(0)
        self.cotangents = {
            key: (values / (values.std() + 1e-9) + draws.standard_normal(values.shape))
            / np.sqrt(np.sum(values**2) * values.size)
            for key, values in self.solve({}).items()
        }
        self.cotangents["x"] *= 0.1  # or it would hide the others

    def solve(self, changes, tape=0):
        return self.solver._solve(self.arrays | changes, None, self.wanted, tape, on_host=True)

    def __call__(self, changes):
        return sum(np.vdot(values, self.cotangents[key]) for key, values in self.solve(changes).items())

    def gradients(self, tape=0):
        if tape:
            self.solve({}, tape)
        return pull_back(self.solver, self.arrays, self.wanted, self.cotangents, tape)


SHARP, SMOOTH = given(1, 1.6), given(1, 1.6, True)
VERLET, CHEBYSHEV = {"scheme": "verlet"}, {"scheme": "chebyshev", "order": 4}
VELOCITY, MOVING = {"fields": ["pressure", "velocity"]}, ("initial", "velocity")
RICKER = {"type": "ricker", "frequency": 0.07}
RECEIVERS = {"positions": {"line": {"from": [1.5, 0.5], "to": [1.5, 19.5], "count": 7}}}
# As in a seismic survey, the shots lie in the second row.
SHOTS = {"positions": [[1.5, 3.5], [1.5, 12.2]]}
SURVEY = {"shots": SHOTS | {"wavelet": RICKER}, "receivers": RECEIVERS | {"dt": 1}, "time": {"end": 60}}
SPECTRA = {"shots": SHOTS, "receivers": RECEIVERS, "output": {"frequencies": [0.06, 0.1]}}
FRAMES = {"boundary": {"x": "wall", "y": "free"}, "time": {"end": 9, "frames": 4}}
SOLID = {"speed": given(1.6, 2), "density": SHARP, "shear_speed": given(0.8, 1.1)}
SMOOTH_SOLID = {name: medium | {"smooth": True} for name, medium in SOLID.items()}
BURIED = {
    "equation": "elastic",
    "shots": {"positions": [[4.5, 5.5], [6, 14.2]], "wavelet": RICKER | {"frequency": 0.05}},
    "time": {"end": 70},
}
FAR = {"positions": [[1.5, 10.5], [12, 1.5], [17, 13.3]], "dt": 1}
ELEMENTS = RECEIVERS | {"dt": 0.5, "element": {"width": 0.9}, "bandwidth": {"centre": 0.15, "fraction": 1}}
LOSSY = {"reference_frequency": 0.1}

CASES = {
    "verlet": Case(
        FRAMES | {"medium": {"speed": SHARP}, "solver": VERLET, "output": {"shape": [12, 5]}}, 1e-7
    ),
    "leapfrog": Case({"medium": {"speed": SHARP, "density": SHARP}, "solver": {"scheme": "leapfrog"}}, 1e-7),
    "named velocity": Case(
        FRAMES | {"medium": {"speed": SHARP}, "solver": VERLET, "output": VELOCITY}, 1e-7, MOVING
    ),
    "named shots": Case(SURVEY | {"medium": {"speed": SHARP}, "solver": VERLET | {"order": 4}}, 1e-2, ()),
    "3d": Case(
        {
            "grid": {"shape": [12, 10, 11], "spacing": 1},
            "time": {"end": 4},
            "medium": {"speed": SHARP, "density": SHARP},
            "solver": VERLET,
        },
        1e-7,
    ),
    "elements": Case(
        {
            "boundary": "wall",
            "time": {"end": 9, "frames": 1},
            "receivers": ELEMENTS,
            "medium": {"speed": SMOOTH},
        },
        1e-3,
        is_heavy=True,
    ),
    "modes": Case(FRAMES | {"output": VELOCITY}, 1e-5, MOVING),
    "heat": Case({"equation": "heat", "boundary": "wall"}, 1e-5),
    "advection": Case({"equation": "advection"}, 1e-5),
    "uniform": Case({"medium": {"speed": {"uniform": [1, 2]}}}, 1e-3),
    "moving start": Case(
        FRAMES | {"medium": {"speed": SHARP}, "solver": CHEBYSHEV, "output": VELOCITY}, 1e-3, MOVING
    ),
    "smooth": Case(
        {"medium": {"speed": SMOOTH, "density": SMOOTH}, "time": {"end": 9, "frames": 12}},
        1e-3,
        is_heavy=True,
    ),
    "smooth velocity": Case(
        {"medium": {"speed": SMOOTH, "density": SMOOTH}, "output": VELOCITY}, 1e-3, MOVING, True
    ),
    "follower": Case(
        {
            "medium": {
                "speed": SMOOTH,
                "density": {"type": "power_law", "of": "speed", "factor": 2, "power": 0.5},
            }
        },
        1e-3,
        is_heavy=True,
    ),
    "jumps": Case(FRAMES | {"medium": {"speed": SHARP, "density": SHARP}}, 1e-2, is_heavy=True),
    "obstacles": Case(
        {
            "medium": {"speed": SMOOTH, "obstacles": {"type": "given"}},
            "output": VELOCITY,
            "solver": CHEBYSHEV,
        },
        1e-2,
        MOVING,
        True,
        (*MOVING, "speed"),
    ),
    "shots": Case(SURVEY | {"medium": {"speed": SHARP}}, 1e-2, (), True),
    "shots by density": Case(SURVEY | {"medium": {"density": SHARP}}, 1e-2, (), True),
    "quality": Case(SURVEY | {"medium": LOSSY | {"speed": SHARP, "quality": given(10, 40)}}, 1e-2, (), True),
    "attenuation": Case(
        {"medium": LOSSY | {"speed": SMOOTH, "attenuation": given(5e3, 2e4, True)}}, 1e-3, is_heavy=True
    ),
    "spectra": Case(
        SPECTRA | {"medium": {"speed": SMOOTH, "density": SMOOTH}, "solver": {"tolerance": 0.05}},
        1e-2,
        (),
        True,
    ),
    "lossy spectra": Case(
        SPECTRA
        | {
            "medium": LOSSY | {"speed": SMOOTH, "quality": given(10, 40, True)},
            "solver": {"tolerance": 0.05},
        },
        1e-2,
        (),
        True,
    ),
    "elastic shots": Case(
        BURIED
        | {
            "medium": SOLID,
            "receivers": FAR,
            "boundary": {"x": ["free", "open"]},
            "solver": {"tolerance": 0.4},
        },
        1e-2,
        (),
        True,
    ),
    "elastic force": Case(
        BURIED
        | {
            "medium": SMOOTH_SOLID,
            "receivers": FAR | {"positions": [[4.5, 7], [12, 1.5]]},
            "shots": BURIED["shots"] | {"force": [1, 0.5]},
            "solver": {"tolerance": 0.3},
        },
        1e-2,
        (),
        True,
    ),
    "elastic pressure": Case(
        BURIED
        | {"medium": SMOOTH_SOLID, "receivers": FAR | {"record": "pressure"}, "solver": {"tolerance": 0.1}},
        1e-2,
        (),
        True,
    ),
    "elastic frames": Case(
        {
            "equation": "elastic",
            "medium": SMOOTH_SOLID,
            "time": {"end": 6, "frames": 3},
            "output": {"fields": ["displacement", "velocity"]},
        },
        1e-3,
        is_heavy=True,
    ),
}


def tiny(config, starts=("initial",), **solver):
    """For the emulator, which is slow. A loose tolerance keeps the mesh coarse."""
    small = {"grid": {"shape": [9, 11], "spacing": 1}, "time": {"end": 2}}
    return Case(small | config | {"solver": {"precision": "float32"} | solver}, 0, starts)


FEW = {"positions": [[1.5, 3.5], [6, 10.5]]}
TINY = {
    "frames": tiny(
        {"medium": {"speed": SHARP}, "time": {"end": 2, "frames": 4}, "output": VELOCITY}, MOVING, **CHEBYSHEV
    ),
    "shots": tiny(
        {
            "medium": {"speed": SHARP, "density": SHARP},
            "shots": FEW | {"wavelet": RICKER | {"frequency": 0.25}},
            "receivers": FEW,
            "time": {"end": 8},
        },
        (),
        **VERLET,
    ),
    "modes": tiny({}),
    "lossy": tiny(
        {"boundary": "open", "medium": LOSSY | {"density": SMOOTH, "quality": given(10, 40, True)}},
        tolerance=0.3,
    ),
    "elastic": tiny({"equation": "elastic", "medium": SMOOTH_SOLID}, tolerance=0.3),
}
