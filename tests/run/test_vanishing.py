"""Values that are too small for their type, and samples that hold nothing."""

import json
import re
import zlib

import h5py
import numpy as np
import pytest
import wavegen
from support import DEVICE, read, small_config
from support.storage import Job, reseal

HALVES = {"dtype": "float16", "fields": ["pressure", "velocity"]}
ROCK = {"speed": 4500, "density": 2700}

WATER = {
    "grid": {"shape": [32, 32], "spacing": 10},
    "boundary": "wall",
    "medium": {"speed": 1500, "density": 1000},
    "output": HALVES,
}


def point(**keys):
    return [{"type": "point", "width": 0.1} | keys]


def crossed(weak, angle=0, width=40, strong=100, **keys):
    """A strong front, and a weak one that runs across it."""
    front = {"type": "front", "width": width} | keys
    parts = [front | {"angle": 90 - angle, "amplitude": weak}, front | {"angle": angle, "amplitude": strong}]
    return [{"type": "mixture", "parts": parts}]


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        ({"medium": ROCK, "output": HALVES}, "float16: its velocity"),
        ({"medium": {"speed": 1500, "density": 1000}, "output": HALVES}, "float16: its velocity"),
        ({"medium": ROCK, "output": HALVES, "solver": {"scheme": "exact"}}, "float16: its velocity"),
        ({"medium": ROCK, "output": HALVES | {"shape": [10, 8]}}, "float16: its velocity"),
        (WATER | {"families": crossed(0.05)}, "float16: its velocity_y"),
        (WATER | {"families": crossed(0.05, 90)}, "float16: its velocity_x"),
        (
            {"families": point(amplitude={"uniform": [-1e-6, 1e-6]}), "output": HALVES},
            "float16: its pressure",
        ),
        ({"families": point(amplitude=1e-9), "output": HALVES}, "float16: its pressure"),
        ({"families": point(amplitude=1e-6), "output": {"dtype": "float16"}}, "float16: its pressure"),
        (
            {"families": point(amplitude=1e-7), "output": {"dtype": "float16"}, "equation": "heat"},
            "temperature",
        ),
        ({"medium": {"density": {"uniform": [1e-9, 2e-9]}}, "output": {"dtype": "float16"}}, "its density"),
        (
            {
                "medium": {"density": {"type": "inclusions", "range": [1e-9, 1], "background": 1e-9}},
                "solver": {"scheme": "verlet"},
                "time": {"steps": 1},
                "output": {"dtype": "float16"},
            },
            "its density",
        ),
        ({"families": point(amplitude=1e-60), "solver": {"precision": "float64"}}, "float32: its pressure"),
        (
            {"families": point(amplitude=1e-33), "medium": ROCK, "output": HALVES | {"dtype": "float64"}},
            "float32: its velocity .* and solver.precision",
        ),
    ],
)
@pytest.mark.filterwarnings("ignore")
def test_a_field_that_underflows_is_refused(gen, changes, words):
    job = Job(gen, small_config(samples=1) | changes)
    assert re.search(f"train sample 0 underflows.*{words}", job.run(status=1).stderr)
    assert not job.shard(0).exists()
    with pytest.raises(wavegen.Error, match=words):
        list(wavegen.Stream(job.config, device=DEVICE))


@pytest.mark.parametrize(
    "changes",
    [
        {"medium": {"speed": 340, "density": 1.2}},
        {"medium": ROCK, "families": point(amplitude=3e4)},
        {"families": point(amplitude=1e-3)},
        {"families": [{"type": "front", "width": 0.1, "angle": 0}], "solver": {"scheme": "exact"}},
        {
            "families": [{"type": "front", "width": 0.1, "angle": 0, "position": [0.5, 0]}],
            "boundary": {"x": "open"},
            "time": {"end": 2},
        },
    ],
    ids=["air", "loud rock", "quiet", "one component at rest", "the wave has left"],
)
def test_small_values_beside_ones_that_fit_are_kept(gen, changes):
    config = small_config(samples=2) | changes
    folder = gen.dataset(config | {"output": HALVES})
    gen.run("verify", folder, "--resolve", 2)
    full = gen.dataset(config | {"output": HALVES | {"dtype": "float32"}})
    assert np.array_equal(read(folder, "target"), read(full, "target").astype(np.float16))


@pytest.mark.parametrize(
    ("changes", "key", "weak"),
    [
        ({"families": point(amplitude={"choice": [1e-6, 1, -1]})}, "amplitude", 1e-6),
        (
            WATER | {"families": crossed({"choice": [0, 0.05, 80]})},
            "amplitude",
            0.05,
        ),
    ],
)
def test_a_weak_draw_among_sound_ones_is_stored(gen, changes, key, weak):
    config = small_config(samples=12, output=HALVES) | changes
    full = gen.dataset(config | {"output": HALVES | {"dtype": "float32"}})
    drawn = [json.loads(text)["sources"][0][key] for text in read(full, "parameters")]
    assert 0 < np.isclose(drawn, weak, rtol=1e-3).sum() < 10
    for batch in (1, 5):
        job = Job(gen, config, f"batch {batch}")
        assert not job.run("--batch", batch, "--quiet").stderr
        assert np.array_equal(read(job.folder, "target"), read(full, "target").astype(np.float16))
    job.verify("--resolve", 12)
    (batch,) = wavegen.Stream(config, 12)
    assert np.array_equal(batch["y"], read(job.folder, "target"))


def test_a_family_that_underflows_is_refused_beside_one_that_fits(gen):
    families = point(name="loud") + point(name="faint", amplitude=1e-6)
    said = Job(gen, small_config(samples=12, families=families, output=HALVES)).run(status=1).stderr
    assert "underflows float16: its pressure" in said


HEAT = {
    "equation": "heat",
    "output": {"dtype": "float16"},
    "families": [{"type": "random_field", "cutoff": 4}],
}
LATE = {"choice": [0.01, 0.02, 2]}
SHOT = {"positions": [[0.3, 0.3]], "wavelet": {"type": "ricker", "frequency": 4}}
FAR = {"solver": {"scheme": "verlet"}, "boundary": "wall", "receivers": {"positions": [[0.9, 0.7]]}}


@pytest.mark.parametrize(
    ("changes", "words"),
    [
        (HEAT | {"time": {"end": 0.5}}, "fades.*temperature is below"),
        (HEAT | {"time": {"end": 0.5}, "equation": {"type": "heat", "diffusivity": LATE}}, "fades"),
        (
            HEAT | {"time": {"end": 0.01}, "families": point(amplitude=2e-5)},
            "last frame's temperature is below",
        ),
        ({"families": point(amplitude={"choice": [0, 1, 2]})}, "is all zero"),
        (FAR | {"time": {"steps": 3}, "families": None, "shots": SHOT}, "traces that are all zero"),
    ],
    ids=["faded", "some faded", "nearly faded", "some zero", "silent"],
)
@pytest.mark.filterwarnings("ignore")
def test_a_sample_that_holds_nothing_is_never_written(gen, changes, words):
    config = small_config(samples=12, grid={"shape": [24, 24]}) | changes
    job = Job(gen, {key: value for key, value in config.items() if value})
    assert re.search(rf"train sample \d+ .*{words}", job.run(status=1).stderr)
    assert not job.shard(0).exists()
    with pytest.raises(wavegen.StreamError, match=words):
        list(wavegen.Stream(job.config, device=DEVICE))


def test_heat_may_die_away_in_float32_in_some_samples_and_in_a_callers():
    heat = {"type": "heat", "diffusivity": {"choice": [0.01, 0.02, 20]}}
    config = small_config(
        samples=12, grid={"shape": [24, 24]}, equation=heat, boundary="fixed", time={"end": 1}
    )
    (batch,) = wavegen.Stream(config, 12)
    is_fast = batch["x"][:, 1, 0, 0] > 1  # the slowest mode then falls by exp(-2 pi^2 20)
    assert is_fast.any() and np.array_equal(batch["y"].any(axis=(1, 2, 3)), ~is_fast)
    config["equation"] = heat | {"diffusivity": 20}
    with pytest.raises(wavegen.StreamError, match="fades"):
        list(wavegen.Stream(config))
    assert not wavegen.Solver(config)(batch["x"][:, 0])["y"].any()


def test_a_callers_wave_need_not_reach_the_receivers():
    given = {"speed": {"type": "given", "range": [1, 2]}}
    start = np.zeros((1, 24, 24))
    start[0, 3, 3] = 1
    out = wavegen.Solver(FAR | {"grid": {"shape": [24, 24]}, "time": {"steps": 3}, "medium": given})(
        start, speed=1
    )
    assert out["y"].any() and not out["traces"].any()


def test_a_target_may_be_zero_once_its_wave_has_left(gen):
    front = {"type": "front", "width": 0.1, "angle": 0, "position": [0.5, 0], "amplitude": 1e-3}
    keys = {"boundary": {"x": "open"}, "time": {"end": 3}, "solver": {"scheme": "chebyshev", "order": 8}}
    job = Job(gen, small_config(samples=1, families=[front], output={"dtype": "float16"}, **keys))
    assert not job.run("--quiet").stderr
    assert read(job.folder, "input").max() > 9e-4 and abs(read(job.folder, "target")).max() < 1e-6


def forge_velocity(job, change):
    """As a faulty solver might have stored it: all checksums fit."""
    with h5py.File(job.shard(0), "r+") as shard:
        values = change(shard["t1_fields/velocity"][0]).astype(shard["t1_fields/velocity"].dtype)
        shard["t1_fields/velocity"][0] = values
        shard["checksum"][0] = zlib.crc32(shard["t0_fields/pressure"][0].tobytes() + values.tobytes())
    reseal(job.shard(0))
    (job.folder / "manifest.json").unlink()
    job.run()
    job.verify()


def test_resolving_judges_a_weak_component_by_its_own_norm(gen):
    fronts = crossed(1e-3, width=0.1, strong=1, position=[0.5, 0.4], travel="forward")
    config = small_config(samples=1, boundary="wall", families=fronts, time={"steps": 2}, output=HALVES)
    job = Job(gen, config)
    job.run()
    job.verify("--resolve", 1)
    forge_velocity(job, lambda values: values * [1, 0])
    assert "wrong: train sample 0 is" in job.verify("--resolve", 1, status=1)
