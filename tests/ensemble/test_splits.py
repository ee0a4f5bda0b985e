"""Splits never share a sample, however few the config can draw."""

import json

import numpy as np
import pytest
import wavegen
from support import read, verlet_config

SPLITS = ("train", "valid", "test")
FIXED = {"type": "point", "width": 0.2, "position": [0.5, 0.5]}
FRONT = FIXED | {"type": "front"}
FEW = {"integers": [1, 4]}
WAVELET = {"type": "ricker", "frequency": 1}


def tiny(**changes):
    counts = dict.fromkeys(SPLITS, 60)
    config = verlet_config(samples=counts, grid={"shape": [16, 16]}, time={"steps": 2}, families=[FIXED])
    return {key: value for key, value in (config | changes).items() if value is not None}


def shots(positions, **keys):
    survey = {"shots": {"positions": positions, "wavelet": WAVELET}, "receivers": {"positions": [[0.5, 0.6]]}}
    return tiny(families=None, time={"steps": 40}, **survey, **keys)


def items(config, split, count=60, **options):
    """Each sample's input and target, in one row."""
    batch = next(iter(wavegen.Stream(config, count, split=split, threads=1, **options)))
    return np.hstack([batch[key].reshape(count, -1) for key in "xy"])


def any_alike(first, second):
    assert np.isfinite(first).all() and np.isfinite(second).all()
    return any(np.abs(second - row).max(axis=1).min() < 1e-5 for row in first)


def speed(medium):
    return tiny(medium={"speed": medium})


FEW_DRAWS = {
    "integers": tiny(families=[FIXED | {"amplitude": FEW}]),
    "sums of equal sources": tiny(families=[FIXED | {"amplitude": FEW, "count": FEW}]),
    "positions a period apart": tiny(families=[FIXED | {"position": [{"choice": [0, 0.25, 0.5, 1]}, 0]}]),
    "snapped fronts": tiny(families=[FRONT]),
    "fronts moved along themselves": tiny(
        families=[
            FRONT
            | {"angle": {"choice": [0, 180]}, "position": [{"choice": [0, 0.2, 0.4]}, {"uniform": [0, 1]}]}
        ]
    ),
    "families that overlap": tiny(
        families=[
            FIXED | {"amplitude": {"integers": [n, 9]}, "splits": [split]}
            for n, split in enumerate(SPLITS, 1)
        ]
    ),
    "flows": tiny(equation={"type": "advection", "velocity": [FEW, 0]}, solver={}),
    "mazes": speed({"type": "maze", "range": [1, 2], "rooms": 2}),
    "cuts within one cell": speed({"type": "halves", "first": 1, "second": 2}),
    "small discs": speed({"type": "inclusions", "range": [2, 2], "background": 1, "count": 1, "size": 0.05}),
    "some unique": speed({"type": "choice", "media": [1, 1.5, {"type": "layers", "range": [1, 2]}]}),
    "shots": shots([[{"choice": [0.2, 0.3, 0.4, 0.5]}, 0.3]]),
}


@pytest.mark.parametrize("name", FEW_DRAWS)
def test_few_possible_samples_are_divided_even_in_endless_streams(name):
    config = FEW_DRAWS[name] | {"samples": dict.fromkeys(SPLITS, 1)}
    train, valid, test = (items(config, split, endless=True) for split in SPLITS)
    assert not (any_alike(train, valid) or any_alike(train, test) or any_alike(valid, test))


@pytest.mark.parametrize(("shape", "rooms"), [([14, 14], 3), ([10, 10, 10], 2)])
def test_no_maze_serves_two_splits_even_with_other_sources(shape, rooms):
    maze = {"type": "maze", "range": [1, 2], "rooms": rooms}
    config = tiny(grid={"shape": shape}, medium={"speed": maze}, families=[{"type": "point"}])
    cells = np.prod(shape)
    found = [{row[cells : 2 * cells].tobytes() for row in items(config, split)} for split in SPLITS]
    assert min(map(len, found)) > 1 and len(set.union(*found)) == sum(map(len, found))


@pytest.mark.parametrize("kind", ["maze", "inclusions", "bumps"])
def test_a_two_valued_medium_beside_a_fixed_source_is_the_same_on_a_finer_grid(kind):
    medium = {"type": kind} | ({"range": [1, 2]} if kind == "maze" else {"range": [2, 2], "background": 1})
    coarse, fine = (
        items(speed(medium) | {"grid": {"shape": [n, n]}}, "test", 6).reshape(6, 3, n, n)[:, 1]
        for n in (60, 120)
    )
    assert fine[:, ::2, ::2] == pytest.approx(coarse, abs=1e-5)


def test_train_grows_and_the_recorded_config_draws_the_same(gen):
    config = FEW_DRAWS["sums of equal sources"]
    folder = gen.dataset(config | {"samples": {"train": 5, "test": 5}})
    recorded = json.loads((folder / "config.json").read_text())
    assert recorded["divide_among"] == ["train", "test"]
    gen.run("--config", folder / "config.json", "--set", "samples.train=20")
    larger = gen.dataset(config | {"samples": {"train": 20, "test": 9}})
    assert np.array_equal(read(larger, "input"), read(folder, "input"))
    assert np.array_equal(read(larger, "input", "test")[:5], read(folder, "input", "test"))
    refusal = gen.run("--config", folder / "config.json", "--set", "samples.valid=1", status=2).stderr
    assert "so valid can have none" in refusal


def test_the_shares_are_eight_one_and_one():
    config = tiny(families=[FIXED | {"amplitude": {"integers": [1, 20]}}])
    found = [len(np.unique(items(config, split, 300, endless=True), axis=0)) for split in SPLITS]
    assert found == [16, 2, 2]


def test_a_lone_split_gets_every_sample_and_leaves_none_for_a_stream_of_another():
    config = FEW_DRAWS["integers"] | {"samples": 60}
    assert len(np.unique(items(config, "train"), axis=0)) == 4
    with pytest.raises(wavegen.Error, match="all belong to other splits"):
        items(config, "test", endless=True)


@pytest.mark.parametrize(
    "config",
    [
        tiny(families=[{"type": "point", "amplitude": FEW}]),
        speed({"type": "maze", "range": [1, 2], "rooms": 7}),
    ],
    ids=["unique", "many"],
)
def test_with_many_possible_samples_train_does_not_depend_on_the_other_splits(config):
    assert np.array_equal(items(config, "train"), items(config | {"samples": 60}, "train"))


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (tiny(), "only 1 distinct sample, so the valid split"),
        (
            tiny(families=[FIXED | {"width": {"choice": [0.2, 0.3, 0.2]}}]),
            "only 2 distinct samples, so the test",
        ),
        (tiny(families=[{"type": "point"}, FIXED]), "families[1]: it can draw only 1"),
        (tiny(receivers={"positions": [[0.5, {"uniform": [0, 1]}]]}), "only 1 distinct"),
        (shots([[0.3, 0.3]]), "shots: it can draw only 1"),
    ],
)
def test_too_few_are_refused_before_anything_is_written(gen, config, words):
    path = gen.write(config)
    assert words in gen.run("--config", path, status=2).stderr
    assert list(gen.folder.iterdir()) == [path]


def test_a_fixed_family_may_serve_a_split_of_its_own():
    config = tiny(families=[FIXED | {"amplitude": n, "splits": [split]} for n, split in enumerate(SPLITS, 1)])
    assert [items(config, split)[:, :256].max() for split in SPLITS] == [1, 2, 3]


def test_a_solver_draws_the_shots_of_the_datasets_samples():
    config = shots([[{"choice": [0.2, 0.3, 0.4, 0.5]}, 0.3]], medium={"speed": {"choice": [1, 1.25]}})
    batch = next(iter(wavegen.Stream(config, 12, split="test")))
    solved = wavegen.Solver(config, split="test")(speed=batch["x"][:, 0], indices=batch["sample"])
    assert solved["y"] == pytest.approx(batch["y"], abs=1e-6)
