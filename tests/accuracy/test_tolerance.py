"""Labels meet solver.tolerance over varied configs, and the stated error is near the true one.

The truths are the oracle's. ACCURACY_SAMPLES=100 takes more samples, and -rP shows the figures.
"""

import json
import os

import numpy as np
import pytest
from support import shards
from support.accuracy import real_errors
from support.solutions import WITH_VELOCITY, npy_file

SAMPLES = int(os.environ.get("ACCURACY_SAMPLES", "16"))
FAR_BELOW = 0.1  # of the tolerance; so small an error need not be stated well


def between(low, high):
    return {"uniform": [low, high]}


def medium(kind, high, low=1, **keys):
    return {"type": kind, "range": [low, high]} | keys


def field(high, cutoff=3, **keys):
    return medium("random_field", high, cutoff=cutoff, **keys)


def source(kind, width=0.1, **keys):
    return {"type": kind, "width": width} | keys


def mixture(*parts):
    return {"type": "mixture", "parts": list(parts)}


def ricker(frequency):
    return {"type": "ricker", "frequency": frequency}


def case(shape, boundary, families, speed=1, density=1, end=0.4, frames=2, tolerance=None, **keys):
    config = {
        "grid": {"shape": shape},
        "boundary": boundary,
        "medium": {"speed": speed, "density": density},
        "time": {"end": end, "frames": frames},
        "solver": {"tolerance": tolerance} if tolerance else {},
        "families": families if isinstance(families, list) else [families],
    }
    return config | keys


def shots(shape, boundary, speed, density=1, frequency=2.5, end=1.5, depth=0.06, **keys):
    """Two shots and a line of receivers near the low side of x."""
    config = case(shape, boundary, [], speed, density, end, **keys)
    del config["families"], config["time"]["frames"]
    middle = [0.5] * (len(shape) - 2)
    positions = [[depth, between(0.1, 0.9), *middle], [0.5, 0.4, *middle]]
    line = {"from": [3 * depth, 0.05, *middle], "to": [3 * depth, 0.95, *middle], "count": 9}
    return config | {
        "shots": {"positions": positions, "wavelet": ricker(frequency)},
        "receivers": {"positions": {"line": line}, "every": 2},
    }


POINT, RING, FRONT = source("point"), source("ring", radius=between(0.1, 0.25)), source("front")
POINTS = source("point", between(0.08, 0.14), count={"integers": [1, 4]}, amplitude=between(-1, 1))
ANY_WIDTH = source("point", {"loguniform": [0.06, 0.3]})
MOVING, NOISE = FRONT | {"travel": "forward"}, {"type": "random_field", "cutoff": 5}
EMITTERS = {"type": "emitter", "count": {"integers": [1, 2]}, "wavelet": ricker(between(3, 4))}
BURST = {"type": "emitter", "wavelet": {"type": "burst", "frequency": 4, "cycles": 2}}
CIRCLE = {"positions": {"circle": {"centre": [0.5, 0.5], "radius": 0.4, "count": 8}}, "every": 2}
SURFACE, DUCT = {"x": ["free", "open"], "y": "open"}, {"x": "open", "y": "wall"}
MIXED = {"x": ["wall", "free"], "y": "periodic"}
BLOBS, LAYERS = medium("inclusions", 2), medium("layers", 2)
SMALL, SQUARE, OBLONG, CUBE = [32, 32], [40, 40], [45, 31], [16, 16, 16]
WIDE = source("point", 0.2)

# A string that ends in .npy stands for a file of `input_arrays`.
CONFIGS = {
    "uniform, exact": case([64, 48], MIXED, [ANY_WIDTH, RING, FRONT], between(1, 2), frames=4),
    "uniform, stepped": case(SQUARE, "wall", POINTS, solver={"engine": "stencil"}),
    "uniform, open": case(SQUARE, "open", [POINT, RING], end=0.8, frames=5),
    "uniform, open, fronts": case(OBLONG, SURFACE, FRONT, end=0.5),
    "uniform, duct, moving": case(SMALL, DUCT, MOVING, end=1, frames=5, output=WITH_VELOCITY),
    "uniform, open, tight": case(SMALL, "open", POINT, end=0.5, tolerance=1e-4),
    "smooth speed": case([48, 48], "periodic", source("point", 0.07), field(2)),
    "smooth speed, walls, fronts": case(OBLONG, "wall", FRONT, field(1.5)),
    "smooth speed, free, rings": case(SQUARE, "free", RING, field(2, 2), output=WITH_VELOCITY),
    "smooth speed, random start": case(SQUARE, "periodic", NOISE, field(1.5, 4)),
    "smooth speed, random start, sides": case(SQUARE, SURFACE, NOISE, field(1.5)),
    "smooth speed, any width": case([50, 50], "periodic", ANY_WIDTH, field(2)),
    "smooth speed, loose": case(SQUARE, MIXED, POINTS, field(2), tolerance=0.02),
    "smooth speed, tight": case(SMALL, "periodic", source("point", 0.12), field(1.5, 2), tolerance=1e-5),
    "smooth speed, long": case(SMALL, "wall", source("point", 0.12), field(1.3, 2), end=5),
    "smooth speed, open, frames": case(SMALL, "open", POINT, field(1.5), end=0.56, frames=9),
    "smooth speed, moving": case(SQUARE, "periodic", MOVING, field(2), frames=4, output=WITH_VELOCITY),
    "smooth speed, bumps": case(SQUARE, "wall", POINT, medium("bumps", 2)),
    "smooth speed, splits": case(
        [48, 48],
        "periodic",
        [
            source("point", 0.16, name="wide", splits=["train"], weight=4),
            RING | {"splits": ["train", "test"]},
            source("point", 0.065, name="narrow", splits=["test"]),
        ],
        field(2),
    ),
    "smooth speed, file": case(SQUARE, "wall", "starts.npy", "smooth.npy"),
    "smooth speed, 3D": case(CUBE, {"z": ["wall", "free"]}, WIDE, field(1.5, 1), end=0.25),
    "smooth density": case(SQUARE, "periodic", POINTS, 1, field(4), output=WITH_VELOCITY),
    "smooth both, sides": case(OBLONG, MIXED, mixture(POINT, FRONT), field(1.5), field(3, 2)),
    "smooth both, open": case(SMALL, SURFACE, POINT, field(1.5, 2), field(2, 2), end=0.5),
    "smooth, one modulus": case(SQUARE, "wall", RING, medium={"bulk_modulus": 4, "density": field(7, 2)}),
    "sharp speed, inclusions": case(SQUARE, "periodic", POINT, BLOBS),
    "sharp speed, layers, open": case(SMALL, SURFACE, [POINT, FRONT], LAYERS, frames=5),
    "sharp speed, any width": case([48, 48], "wall", ANY_WIDTH, BLOBS),
    "sharp speed, means, tight": case(
        SMALL, "wall", POINT, medium={"speed": BLOBS, "sampling": "average"}, tolerance=1e-3
    ),
    "sharp speed, strong": case(SMALL, MIXED, RING, medium("inclusions", 4), end=0.25),
    "sharp speed, velocity": case(SQUARE, "free", MOVING, LAYERS, output=WITH_VELOCITY),
    "sharp speed, rough file": case(SQUARE, "periodic", NOISE, "rough.npy"),
    "sharp speed, long": case(SMALL, "wall", source("point", 0.12), medium("layers", 1.5), end=3),
    "sharp speed, 3D": case(CUBE, "wall", WIDE, medium("layers", 1.5), end=0.25),
    "sharp density, layers": case(SMALL, "periodic", POINT, 1, medium("layers", 4)),
    "sharp density, inclusions": case(SMALL, "wall", [POINT, FRONT], 1, medium("inclusions", 3)),
    "sharp both, open": case(SMALL, DUCT, POINT, medium("layers", 1.5), medium("layers", 2.5)),
    "sharp density, smooth speed": case(SMALL, MIXED, NOISE, field(1.5), "blocks.npy", tolerance=0.02),
    "sharp density, high contrast": case(
        SMALL, "wall", POINT, 1, medium("inclusions", 1000, background=1, scale="log"), tolerance=0.05
    ),
    "receivers": case(SMALL, "open", POINT, field(1.5), end=0.4, receivers=CIRCLE),
    "emitters, smooth": case(SQUARE, "wall", EMITTERS, field(1.5), end=1.1),
    "emitters, burst, sharp": case(SMALL, MIXED, BURST, medium("layers", 1.5), end=0.8),
    "shots, uniform": shots([24, 24], SURFACE, 1, end=1.1),
    "shots, smooth": shots(SMALL, "wall", field(1.5, 2)),
    "shots, strata": shots([24, 24], "open", medium("strata", 1, 0.7), frequency=2, end=1.2),
    "shots, sharp density": shots([24, 24], MIXED, medium("layers", 1.3), LAYERS, frequency=2),
}
QUICK = ["sharp speed, inclusions", "sharp density, layers", "shots, smooth"]


def input_arrays(name, shape, count):
    random = np.random.default_rng(1)
    x, y = ((index + 0.5) / n for index, n in zip(np.indices(shape), shape, strict=True))
    if name == "rough.npy":
        return random.uniform(1, 1.5, (count, *shape))
    if name == "blocks.npy":
        return np.kron(random.uniform(1, 3, (count, 4, 4)), np.ones([n // 4 for n in shape]))
    modes = np.array([np.cos(np.pi * i * x) * np.cos(np.pi * j * y) for i in range(8) for j in range(8)])
    if name == "starts.npy":
        return np.tensordot(random.standard_normal((count, 64)), modes, 1)
    return 1.5 + np.tensordot(random.uniform(-0.1, 0.1, (count, 5)), modes[[1, 8, 9, 11, 18]], 1)


def with_files(gen, setting, shape):
    if isinstance(setting, str) and setting.endswith(".npy"):
        file = npy_file(gen, setting.removesuffix(".npy"), input_arrays(setting, shape, 2 * SAMPLES))
        return file | {"transpose": False} | ({"smooth": True} if setting == "smooth.npy" else {})
    if isinstance(setting, dict):
        return {key: with_files(gen, value, shape) for key, value in setting.items()}
    return [with_files(gen, item, shape) for item in setting] if isinstance(setting, list) else setting


def is_slow(config):
    """For the oracle, which pads open sides."""
    return (
        "open" in str(config["boundary"]) or len(config["grid"]["shape"]) == 3 or config["time"]["end"] >= 1
    )


@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[pytest.mark.heavy] * (name not in QUICK)) for name in CONFIGS]
)
def test_labels_meet_the_tolerance_and_their_error_is_stated(gen, name):
    config = with_files(gen, CONFIGS[name], CONFIGS[name]["grid"]["shape"])
    count = max(SAMPLES // (8 if "shots" in config else 3 if is_slow(config) else 1), 2)
    splits = ["train", "test"] if name.endswith("splits") else ["train"]
    folder = gen.dataset(
        config | {"seed": list(CONFIGS).index(name), "samples": dict.fromkeys(splits, count)}
    )
    manifest = json.loads((folder / "manifest.json").read_text())
    tolerance, stated = manifest["tolerance"], manifest["label_error"]
    errors = {split: real_errors(folder, split) for split in splits if shards(folder, split)}
    mean, worst = errors["train"].mean(), np.max(list(errors.values()))
    print(f"{name}: tolerance {tolerance}, mean {mean:.3g}, worst {worst:.3g}, stated {stated}")
    assert list(errors) == splits
    assert all(of_split.mean() <= tolerance for of_split in errors.values())
    assert worst <= 10 * tolerance
    if max(mean, stated) < FAR_BELOW * tolerance:
        return
    doubt = 2 * errors["train"].std(ddof=1) / np.sqrt(count)  # of a mean over few samples
    assert stated > (mean - doubt) / 2
    assert stated < 2 * (mean + doubt)
