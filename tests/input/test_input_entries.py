"""Which entry and window each sample takes: apart across splits, and together within a sample."""

import itertools
import sys

import numpy as np
import pytest
import wavegen
from PIL import Image
from support import parameters, read, verlet_config
from support.inputs import assert_refused, fingerprint

SHAPE = (8, 8)
FILE = {"type": "file", "path": "a.npy"}
CONTINUE = FILE | {"entries": "continue"}
DRAWN = FILE | {"index": {"integers": [0, 9]}}
ONE, SHORT = FILE | {"path": "one.npy"}, FILE | {"path": "short.npy"}
SPLITS = {"train": 5, "valid": 2, "test": 3}
TWO = {"train": 5, "test": 3}
POINT = {"type": "point", "width": 0.4}


def stack(entries):
    """Entry k is 1 + k everywhere."""
    return np.ones(SHAPE) + np.array(entries)[:, None, None]


@pytest.fixture(autouse=True)
def stacks(gen):
    for name, count in {"a": 10, "copy": 10, "short": 7, "one": 1}.items():
        np.save(gen.folder / f"{name}.npy", stack(range(count)))


def config(samples=SPLITS, *families, **medium):
    keys = {"grid": {"shape": SHAPE}, "medium": medium, "time": {"steps": 2}}
    return verlet_config(samples=samples, families=list(families or [POINT]), **keys)


def taken(folder, field="speed_of_sound"):
    """Each split's entries."""
    splits = [split for split in SPLITS if (folder / "data" / split).exists()]
    return [[int(v.flat[0]) - 1 for v in read(folder, f"t0_fields/{field}", split)] for split in splits]


def only(split, **keys):
    return FILE | {"splits": [split], "name": split} | keys


# ---- Splits


@pytest.mark.parametrize(
    ("samples", "keys", "want"),
    [
        ({"train": 3, "valid": 1, "test": 2}, {}, [[0, 1, 2], [7], [8, 9]]),
        ({"train": 3, "valid": 1, "test": 2}, {"entries": "continue"}, [[0, 1, 2], [3], [4, 5]]),
        ({"train": 3, "test": 2}, {"entries": "restart"}, [[0, 1, 2], [0, 1]]),
        ({"train": 4, "test": 2}, {"first_entry": {"test": 3}}, [[0, 1, 2, 0], [3, 4]]),
        ({"train": 12, "test": 8}, {}, [[0, 1, 2, 3, 4, 5] * 2, [6, 7, 8, 9] * 2]),
        ({"test": 2}, {}, [[8, 9]]),
    ],
)
def test_where_each_split_lies(gen, samples, keys, want):
    folder = gen.dataset(config(samples, speed=FILE | keys))
    assert taken(folder) == want
    again = (folder / "config.json").read_text()
    assert fingerprint(gen, again) == fingerprint(gen, config(samples, speed=FILE | keys))


def test_train_can_grow_and_never_moves_the_other_splits(gen):
    command = ["--config", gen.write(config({"train": 2, "test": 2}, FILE)), "--output", "out"]
    gen.run(*command)
    gen.run(*command, "--set", "samples.train=8")
    assert taken(gen.folder / "out", "pressure") == [list(range(8)), [8, 9]]
    assert "only 8 distinct entries" in gen.run(*command, "--set", "samples.train=9", status=2).stderr
    assert "first_entry" in gen.run(*command, "--set", "samples.valid=1", status=2).stderr
    gen.run("verify", "out", "--resolve", 10)


@pytest.mark.parametrize(
    ("families", "allowed"),
    [
        ([DRAWN], range(10)),
        ([FILE | {"index": {"choice": [9, 1, 4, 6]}}], [1, 4, 6, 9]),
        ([FILE | {"index": "independent"}], range(10)),
        ([FILE | {"count": 3, "amplitude": {"uniform": [1, 2]}}], range(10)),
        ([only("train", index=DRAWN["index"]), only("test", index={"integers": [3, 4]})], range(10)),
    ],
)
def test_drawn_and_following_entries_keep_to_their_split(gen, families, allowed):
    folder = gen.dataset(config({"train": 40, "test": 16}, *families))
    train, test = (
        {source["index"] for sample in parameters(folder, split) for source in sample["sources"]}
        for split in TWO
    )
    assert not train & test
    assert train | test == set(allowed)


def test_families_divide_the_same_values_under_any_name(gen):
    folder = gen.dataset(config(TWO, only("train"), only("test", path="copy.npy")))
    assert taken(folder, "pressure") == [[0, 1, 2, 3, 4], [7, 8, 9]]


def test_families_divide_an_array_that_they_read_in_different_ways(gen):
    folder = gen.dataset(config(TWO, only("train"), only("test", multiply=100)))
    assert taken(folder, "pressure") == [[0, 1, 2, 3, 4], [799, 899, 999]]


def test_a_fixed_model_keeps_to_the_splits_of_its_family(gen):
    source = POINT | {"position": [0.5, 0.5], "amplitude": {"choice": [1, 2, 3]}}
    fixed = source | {"splits": ["train", "valid"], "medium": {"speed": FILE | {"index": 0}}}
    folder = gen.dataset(config(SPLITS, fixed, source | {"splits": ["test"]}, speed=FILE))
    assert taken(folder) == [[0] * 5, [0] * 2, [1, 2, 3]]


def test_a_file_that_is_named_twice_is_converted_once(gen, monkeypatch):
    np.savez(gen.folder / "a.npz", stack(range(10)))
    (gen.folder / "python").write_text(f'#!/bin/sh\necho >> calls; exec "{sys.executable}" "$@"\n')
    (gen.folder / "python").chmod(0o755)
    monkeypatch.setenv("WAVEGEN_PYTHON", str(gen.folder / "python"))
    folder = gen.dataset(config(TWO, only("train", path="a.npz"), only("test", path="a.npz")))
    assert taken(folder, "pressure") == [[0, 1, 2, 3, 4], [7, 8, 9]]
    assert (gen.folder / "calls").read_text() == "\n"


def test_a_split_passes_over_the_entries_that_another_has(gen):
    np.save(gen.folder / "twice.npy", stack([0, 1, 2, 3, 4, 5, 6, 2, 7]))
    np.save(gen.folder / "few.npy", stack([1, 20, 3]))
    folder = gen.dataset(config(TWO, FILE | {"path": "twice.npy"}))
    assert taken(folder, "pressure") == [[0, 1, 3, 4, 5], [6, 2, 7]]
    folder = gen.dataset(config(TWO, only("train"), only("test", path="few.npy")))
    assert taken(folder, "pressure") == [[0, 2, 4, 5, 6], [1, 20, 3]]
    folder = gen.dataset(config({"train": 1, "test": 2}, only("train", index=1), only("test")))
    assert taken(folder, "pressure") == [[1], [0, 2]]


@pytest.mark.parametrize("speed", [ONE, FILE | {"index": 0}, FILE | {"path": "alike.npy"}])
def test_one_model_serves_all_splits_if_something_else_is_drawn(gen, speed):
    np.save(gen.folder / "alike.npy", stack([0] * 10))
    folder = gen.dataset(config(TWO, POINT if "index" in speed else FILE, speed=speed | {"range": [1, 10]}))
    assert taken(folder) == [[0] * 5, [0] * 3]


@pytest.mark.parametrize("keys", [{}, {"entries": "continue"}, {"index": {"integers": [0, 9]}}])
def test_a_stream_that_runs_past_its_split_keeps_to_its_entries(gen, monkeypatch, keys):
    monkeypatch.chdir(gen.folder)

    def entries(split):
        stream = wavegen.Stream(config({"train": 7, "test": 3}, FILE | keys), 64, split=split, endless=True)
        return set(next(iter(stream))["x"][:, 0, 0, 0] - 1)

    assert (entries("train"), entries("test")) == (set(range(7)), {7, 8, 9})
    with pytest.raises(wavegen.Error, match="other splits than valid"):
        entries("valid")


def save_large(gen, *shape):
    """Each cell has a value of its own."""
    values = 1 + np.arange(np.prod(shape), dtype="f4").reshape(shape) / 4096
    np.save(gen.folder / "large.npy", values)
    return {"type": "file", "path": "large.npy", "crop": "random", "transpose": False}, values


@pytest.mark.parametrize("shape", [(24, 9), (10, 45), (2, 30, 11), (3, 9, 9)])
def test_windows_of_two_splits_share_no_cell(gen, shape):
    speed, values = save_large(gen, *shape)
    folder = gen.dataset(config({"train": 200, "valid": 40, "test": 40}, speed=speed))
    cells = [set(read(folder, "t0_fields/speed_of_sound", split).flat) for split in SPLITS]
    assert not any(a & b for a, b in itertools.combinations(cells, 2))
    assert sum(map(len, cells)) > 0.9 * values.size


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (config(11, FILE), "only 10 distinct entries"),
        (config(2, ONE), "only 1 distinct entry"),
        (config({"train": 8, "test": 3}, CONTINUE), "test has 3 samples"),
        (config({"train": 1, "test": 1}, ONE), "test split"),
        (config(speed=FILE | {"index": {"integers": [0, 1]}}), "no entry of a.npy is left"),
        (config(TWO, only("train", path="short.npy"), only("test")), "another split has the same ones"),
        (config(TWO, speed=FILE | {"path": "large.npy", "crop": "random"}), "2 windows side by side"),
        (config(speed=FILE, density=SHORT), "numbers of entries"),
        (config(TWO, SHORT, speed=FILE), '"index": "independent"'),
        (config(speed=DRAWN, density=FILE | {"index": {"integers": [0, 8]}}), 'differ in their "index"'),
        (config(speed=FILE | {"index": "same"}), "independent"),
        (config(speed=DRAWN | CONTINUE), "already chooses"),
        (config(speed=FILE | {"entries": "restart", "first_entry": {"test": 3}}), "starts at entry 0"),
    ],
)
def test_what_would_repeat_leak_or_mismatch_is_refused(gen, keys, words):
    save_large(gen, 15, 15)
    assert_refused(gen, keys, words)


# ---- The files of one sample


@pytest.mark.parametrize(
    ("speed", "density", "start"),
    [
        (DRAWN, DRAWN, FILE),
        (FILE, DRAWN, FILE),
        (FILE, FILE, DRAWN),
        (FILE, CONTINUE, FILE),
        (DRAWN, FILE | {"index": "speed"}, FILE | {"index": "speed"}),
        ({"type": "choice", "media": [FILE, FILE | {"path": "copy.npy"}]}, DRAWN, FILE),
    ],
)
def test_all_files_of_a_sample_take_the_same_entry(gen, speed, density, start):
    folder = gen.dataset(config(SPLITS, start, speed=speed, density=density))
    train, valid, test = taken(folder)
    assert taken(folder, "density") == taken(folder, "pressure") == [train, valid, test]
    assert len(set(train)) > 1
    assert max(train) < min(valid) <= max(valid) < min(test)


def test_an_independent_file_draws_its_own_entry(gen):
    folder = gen.dataset(config(40, speed=FILE, density=SHORT | {"index": "independent"}))
    ((speed,), (density,)) = taken(folder), taken(folder, "density")
    assert speed == list(range(10)) * 4
    assert set(density) == set(range(7))
    assert len(set(zip(speed, density, strict=True))) > 20


def test_images_and_arrays_have_one_order(gen):
    for entry in range(12):
        np.save(gen.folder / f"speed{entry:03}.npy", stack([entry]))
        Image.fromarray(np.full(SHAPE, entry, "u1")).save(gen.folder / f"density{entry}.png")
    density = FILE | {"path": "density*.png", "range": [1.5, 256.5]}
    folder = gen.dataset(config(12, speed=FILE | {"path": "speed*.npy"}, density=density))
    assert taken(folder) == taken(folder, "density") == [list(range(12))]


@pytest.mark.parametrize(
    ("numbers", "is_refused"),
    [([1, 2, 4, 5], True), ([1, 2, 3, 5], True), ([0, 1, 2, 3], False), ([1000, 1100, 1300, 1400], False)],
)
def test_a_gap_in_one_list_of_names_would_pair_the_wrong_files(gen, numbers, is_refused):
    for entry, number in enumerate(numbers):
        np.save(gen.folder / f"speed{entry + 1}_f32.npy", stack([entry]))
        np.save(gen.folder / f"density{number}.npy", stack([entry]))
    keys = config(4, speed=FILE | {"path": "speed*.npy"}, density=FILE | {"path": "density*.npy"})
    if is_refused:
        assert_refused(gen, keys, "as if a file were missing")
    else:
        assert taken(gen.dataset(keys), "density") == [[0, 1, 2, 3]]


def test_all_files_of_a_sample_take_the_same_window(gen):
    file, values = save_large(gen, 30, 20)
    folder = gen.dataset(config(TWO, file, speed=file, density=file | {"multiply": 2}))
    for split in TWO:
        corners = [sample["medium"]["speed"]["crop"] for sample in parameters(folder, split)]
        want = np.array([values[x : x + 8, y : y + 8] for x, y in corners])
        assert np.array_equal(read(folder, "input", split), np.stack([want, want, 2 * want], 1))
    np.save(gen.folder / "other.npy", values[1:])
    assert_refused(gen, config(TWO, speed=file, density=file | {"path": "other.npy"}), "their shapes")


# ---- Arrays in a Python config


def test_a_config_may_hold_arrays_in_place_of_files(gen):
    start, speed = stack([3, 4]), stack([0, 1]).astype("f4")
    keys = config(2, {"type": "file", "path": start, "amplitude": 2}, speed=speed)
    want = np.stack([2 * start, speed, 3 * speed], 1)
    overrides = {"medium.density": np.asfortranarray(3 * speed)}
    assert np.array_equal(next(iter(wavegen.Stream(keys, 2, overrides=overrides)))["x"], want)
    wavegen.generate(keys, gen.folder / "out", overrides=overrides)
    assert np.array_equal(read(gen.folder / "out", "input"), want)
    with pytest.raises(wavegen.ConfigError, match="real numbers"):
        wavegen.Stream(config(2, start + 1j), 2)
