"""`time.frames` 1, which stores only the start beside the traces; and a medium for each split of shots."""

import json

import numpy as np
import pytest
import wavegen
from support import DEVICE, distance, parameters, read
from support.surveys import ricker, solved, survey, with_emitters

START = {
    "samples": 3,
    "grid": {"shape": [24, 20], "spacing": 1},
    "boundary": "wall",
    "medium": {"speed": {"type": "bumps", "range": [1, 1.2], "size": 0.3}},
    "solver": {"tolerance": 0.003},
    "time": {"end": 12, "frames": 1},
    "receivers": {"positions": {"line": {"from": [2, 1], "to": [2, 19], "count": 5}}, "dt": 0.5},
    "families": [{"type": "point", "width": 3}],
}


@pytest.mark.heavy
def test_the_start_is_the_input_and_the_traces_are_the_target(gen):
    folder = gen.dataset(START)
    pressure, traces = read(folder, "t0_fields/pressure"), read(folder, "traces")
    assert pressure.shape == (3, 1, 24, 20) and traces.shape == (3, 1, 25, 5)
    assert np.array_equal(read(folder, "target"), traces) and np.array_equal(
        read(folder, "input")[:, :1], pressure
    )
    data, batch = wavegen.Dataset(folder), solved(START)
    assert (data.input_channels, data.target_channels) == (("pressure", "speed_of_sound"), ("traces",))
    assert np.array_equal(batch["y"], traces) and np.array_equal(batch["x"], read(folder, "input"))
    assert np.array_equal(data[1]["x"], batch["x"][1]) and np.array_equal(data[1]["y"], traces[1])
    assert np.array_equal(wavegen.Dataset(folder, inverse=True)[1]["x"], traces[1])
    with pytest.raises(wavegen.ConfigError, match="no frames to pair"):
        wavegen.Dataset(folder, frames=(0, 0))
    with wavegen.Solver(START, device=DEVICE) as solver:
        again = solver(pressure, speed=batch["x"][:, 1])
    assert distance(again["y"], traces) < 3e-3 and "frames" not in again
    assert np.array_equal(again["traces"], again["y"])

    assert "| Target channels | `traces` |" in (folder / "README.md").read_text()
    gen.run("verify", folder, "--resolve", "1")
    gen.run("export", folder, "--format", "npy", "--output", "arrays")
    gen.run("export", folder, "--output", "images")
    gen.run("preview", "--config", folder / "config.json", "--png", "preview.png")
    assert json.loads(gen.run("plan", "--config", folder / "config.json", "--json").stdout)["end"] == 12


@pytest.mark.parametrize("solver", [{"scheme": "verlet"}, {"scheme": "chebyshev"}], ids=str)
@pytest.mark.parametrize(
    "family",
    [{"type": "front", "width": 3, "travel": "forward"}, with_emitters(survey())["families"][0]],
    ids=lambda family: family["type"],
)
def test_the_traces_are_those_beside_frames(family, solver):
    config = START | {"families": [family], "solver": solver, "time": {"dt": 0.25, "steps": 80, "frames": 1}}
    alone, beside = solved(config), solved(config | {"time": config["time"] | {"frames": 3}})
    assert np.array_equal(alone["x"], beside["x"]) and distance(alone["y"], beside["traces"]) < 1e-5


def test_each_split_of_shots_has_its_own_medium(gen):
    """Train and valid share four possible media, and the test split has another kind."""
    faster = {"speed": {"type": "layers", "range": [1.5, 2]}}
    families = [
        {"name": "slow", "splits": ["train", "valid"]},
        {"name": "fast", "splits": ["test"], "medium": faster},
    ]
    config = survey(wavelet=ricker(8), families=families, medium={"speed": {"choice": [0.7, 0.8, 0.9, 1]}})
    folder = gen.dataset(
        config | {"samples": {"train": 8, "valid": 4, "test": 2}, "time": {"dt": 0.2, "steps": 50}}
    )
    train, valid, test = (
        read(folder, "t0_fields/speed_of_sound", split) for split in ("train", "valid", "test")
    )
    assert max(train.max(), valid.max()) <= 1 and test.min() >= 1.5 and not set(train.flat) & set(valid.flat)
    assert {record["family"] for record in parameters(folder, "test")} == {"fast"}


@pytest.mark.parametrize("dims", [2, 3])
@pytest.mark.parametrize("is_ball", [False, True])
def test_inclusions_keep_within_their_region(gen, dims, is_ball):
    low, high = np.array([4, 6, 2][:dims]), np.array([20, 16, 14][:dims])
    region = {"centre": [9] * dims, "radius": 7} if is_ball else {"from": low.tolist(), "to": high.tolist()}
    speed = {"type": "inclusions", "range": [2, 2], "background": 1, "count": 12, "within": region}
    config = {"samples": 12, "grid": {"shape": [24, 20, 16][:dims], "spacing": 1}, "boundary": "wall"}
    config |= {
        "medium": {"speed": speed | {"size": {"uniform": [0.1, 0.35]}}},
        "solver": {"scheme": "verlet"},
    }
    folder = gen.samples(config | {"time": {"steps": 1}, "families": [{"type": "point"}]})
    covered = (read(folder, "t0_fields/speed_of_sound") > 1).any(0)
    cells = np.stack(np.indices(covered.shape), -1) + 0.5
    inside = np.linalg.norm(cells - 9, axis=-1) <= 7 if is_ball else ((cells > low) & (cells < high)).all(-1)
    assert not covered[~inside].any() and covered[inside].mean() > 0.5
