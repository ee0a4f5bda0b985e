"""A sample whose field grows fails the run, and no other does."""

import h5py
import numpy as np
import pytest
import wavegen
from support import DEVICE, ENDURANCE
from support.open_sides import ends


def from_file(folder, name, values):
    with h5py.File(folder / f"{name}.h5", "w") as file:
        file["values"] = values
    return {"type": "file", "path": str(folder / f"{name}.h5")}


def test_rounding_takes_no_step_past_the_limit(tmp_path):
    """In float32 a third rounds up, so at the 3D limit the checkerboard in this noise would grow."""
    config = {
        "samples": 1,
        "grid": {"shape": [8, 8, 8]},
        "solver": {"scheme": "verlet"},
        "time": {"steps": 20000, "courant": 3**-0.5},
        "families": [from_file(tmp_path, "start", np.random.default_rng(0).normal(size=(8, 8, 8)))],
    }
    x, y = ends(config)
    assert np.linalg.norm(y) < np.linalg.norm(x)


def test_advection_at_its_limit_is_caught(gen):
    """A wave of four cells is a double root of the leapfrog there, and grows by its own size each step."""
    start = from_file(gen.folder, "start", np.cos(np.pi / 2 * np.indices((8, 8))[0]))
    config = {
        "samples": 1,
        "grid": {"shape": [8, 8]},
        "equation": "advection",
        "solver": {"scheme": "leapfrog"},
        "families": [start],
    }
    unstable = config | {"time": {"steps": 5001, "courant": 1}}
    said = gen.run("--config", gen.write(unstable), "--output", "out", "--device", DEVICE, status=1).stderr
    assert "train sample 0 grows" in said and "lower time.courant" in said
    assert not list(gen.folder.glob("out/data/*/*.h5")) and not (gen.folder / "out/manifest.json").exists()
    with pytest.raises(wavegen.Error, match="train sample 0 grows"):
        ends(unstable)
    assert np.abs(ends(config | {"time": {"steps": 5001, "courant": 0.95}})[1]).max() < 3.3


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "seed",
    [
        pytest.param(
            seed,
            marks=ENDURANCE if seed in (8, 16, 24) else [pytest.mark.heavy] * (seed % 4 == 0 or seed > 7),
        )
        for seed in range(30)
    ],
)
def test_stable_runs_raise_no_alarm(tmp_path, seed):
    """Noise or narrow moving fronts, in rough media, at nearly the longest step."""
    random = np.random.default_rng(seed)
    shape = random.integers(8, 14, size=2 if seed % 4 else 3).tolist()
    kinds = ["periodic", "wall", "free", ["wall", "free"], ["free", "wall"]]
    boundary = {axis: kinds[random.integers(5)] for axis in "xyz"[: len(shape)]}
    is_open = seed % 5 < 3
    if is_open:
        boundary["xy"[seed % 2]] = [["open", "free"], ["wall", "open"], "open"][seed % 5]
    medium = {}
    for key, top in (("speed", random.choice([1, 3, 100])), ("density", random.choice([1, 3, 1e4]))):
        if top > 1:
            medium[key] = from_file(tmp_path, key, np.where(random.random(shape) < 0.5, top, 1.0))
    front = {"type": "front", "travel": "forward", "width": {"uniform": [0.03, 0.3]}}
    noise = from_file(tmp_path, "noise", random.normal(size=(2, *shape)))
    config = {
        "samples": 2,
        "grid": {"shape": shape},
        "boundary": boundary,
        "medium": medium,
        "solver": {
            "order": int(random.choice([2, 4, 6, 8])),
            "scheme": str(random.choice(["verlet", "leapfrog"])),
            "engine": "reference" if seed % 10 == 1 else "stencil",
            "precision": str(random.choice(["float32", "float64"])),
        },
        "families": [front if random.random() < 0.5 else noise],
    }
    usual = wavegen.Stream(config).config["time"]["courant"]
    limit = 2**-0.5 if usual == 0.625 else usual / 0.85
    steps = int(random.choice([1, 2, 7, 300])) if is_open else 4096
    _, y = ends(config | {"time": {"steps": steps, "courant": limit * random.choice([0.3, 0.9, 0.999])}})
    assert np.isfinite(y).all() and y.any()
