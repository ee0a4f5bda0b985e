"""Which entry each sample takes: across splits, and in speed and density."""

import numpy as np
import pytest
from support import parameters, read, small_config
from support.inputs import SHAPE, assert_refused, fingerprint, warnings

FILE = {"type": "file", "path": "a.npy"}
CONTINUE = FILE | {"entries": "continue"}
DRAWN = FILE | {"index": {"integers": [0, 9]}}
SPLITS = {"train": 5, "valid": 2, "test": 3}


@pytest.fixture(autouse=True)
def stacks(gen):
    """Entry k is 1 + k everywhere."""
    for name, count in {"a": 10, "copy": 10, "short": 7, "one": 1}.items():
        np.save(gen.folder / f"{name}.npy", np.ones((count, *SHAPE)) + np.arange(count)[:, None, None])


def config(samples=SPLITS, families=None, **medium):
    keys = {"medium": medium, "time": {"steps": 2}} | ({"families": families} if families else {})
    return small_config(samples=samples, **keys)


def taken(folder, split="train", field="speed_of_sound"):
    values = read(folder, f"t0_fields/{field}", split)
    return [int(sample.flat[0]) - 1 for sample in values]


def test_valid_and_test_follow_train(gen):
    folder = gen.dataset(config(speed=CONTINUE, families=[CONTINUE]))
    for field in ("speed_of_sound", "pressure"):
        assert [taken(folder, split, field) for split in SPLITS] == [[0, 1, 2, 3, 4], [5, 6], [7, 8, 9]]
    assert fingerprint(gen, (folder / "config.json").read_text()) == fingerprint(
        gen, config(speed=CONTINUE, families=[CONTINUE])
    )


@pytest.mark.parametrize("again", ["the user's config", "config.json"])
def test_more_training_samples_never_move_the_other_splits(gen, again):
    path = gen.write(config({"train": 4, "test": 2}, speed=CONTINUE))
    gen.run("--config", path, "--output", "out")
    command = ["--config", "out/config.json" if again == "config.json" else path, "--output", "out"]
    assert "first_entry" in gen.run(*command, "--set", "samples.train=6", status=2).stderr
    gen.run(*command, "--set", "samples.test=3")
    assert taken(gen.folder / "out", "test") == [4, 5, 6]
    gen.run("verify", "out", "--resolve", 7)


@pytest.mark.parametrize(("first", "test"), [({}, 0), ({"first_entry": {"test": 8}}, 2)])
def test_training_samples_can_be_added_where_there_is_room(gen, first, test):
    path = gen.write(config({"train": 2, "test": test}, speed=CONTINUE | first))
    gen.run("--config", path, "--output", "out")
    gen.run("--config", path, "--output", "out", "--set", "samples.train=8")
    assert taken(gen.folder / "out") == list(range(8))
    assert not test or taken(gen.folder / "out", "test") == [8, 9]


def only(split, **keys):
    return FILE | {"splits": [split]} | keys


TWO = {"train": 5, "test": 3}


@pytest.mark.parametrize(
    ("keys", "words"),
    [
        (config(speed=FILE), 'train and valid share entries of a.npy, such as entry 0; set "entries"'),
        (config(TWO, density=DRAWN), "train and test share entries"),
        (config({"train": 8, "test": 3}, speed=CONTINUE), "such as entry 0; give it more entries"),
        (config(TWO, [CONTINUE | {"count": 2}]), "such as entry 5"),
        (config(TWO, [only("train"), only("test", path="copy.npy")]), "share entries of copy.npy"),
        (config(TWO, [only("train"), only("test", index={"choice": [9, 4]})]), "such as entry 4"),
        (config(TWO, [{"type": "mixture", "parts": [FILE]}]), "share entries"),
        (config(speed=CONTINUE, density=CONTINUE), None),
        (config(25, speed=FILE), None),
        (config(speed=FILE | {"path": "one.npy"}, density=FILE | {"index": 3}), None),
        (config(TWO, [only("train"), only("test", index={"integers": [5, 9]})]), None),
        (config(TWO, [only("train"), only("test", path="short.npy", multiply=20)]), None),
    ],
)
def test_splits_that_share_entries_get_a_warning(gen, keys, words):
    said = warnings(gen, keys)
    assert words in said if words else "entr" not in said


@pytest.mark.parametrize("crop", ["none", "random"])
def test_splits_that_reach_an_entry_by_different_paths_get_a_warning(gen, crop):
    values = np.random.default_rng(5).random((300, *(SHAPE if crop == "none" else (41, 41))), "f4")
    for number, part in enumerate(np.split(values, [100, 299])):
        np.save(gen.folder / f"mod{number}.npy", part)

    def said(path):
        train = only("train", path="mod*.npy", crop=crop, index={"integers": [0, 298]})
        return warnings(gen, config({"train": 1, "test": 1}, [train, only("test", path=path, crop=crop)]))

    assert "entry 100 of mod*.npy has the same values as entry 0 of mod1.npy" in said("mod1.npy")
    assert said("mod2.npy") == ""


def test_an_entry_that_a_file_holds_twice_is_shared_too(gen):
    np.save(gen.folder / "twice.npy", np.load(gen.folder / "a.npy")[[0, 1, 2, 3, 4, 5, 2, 7]])
    np.save(gen.folder / "alike.npy", np.ones((8, *SHAPE)))
    words = "entry 2 of twice.npy has the same values as entry 6 of twice.npy"
    assert words in warnings(gen, config(TWO, speed=CONTINUE | {"path": "twice.npy"}))
    assert warnings(gen, config(TWO, speed=CONTINUE, density=CONTINUE | {"path": "alike.npy"})) == ""


@pytest.mark.parametrize(
    ("keys", "warned"),
    [
        (config(8, speed=DRAWN, density=DRAWN), True),
        (config(8, speed=DRAWN, density=FILE), True),
        (config(8, speed=FILE, density=FILE | {"path": "short.npy"}), True),
        (config(speed=CONTINUE, density=FILE), True),
        (config(7, speed=FILE, density=FILE | {"path": "short.npy"}), False),
        (config(8, speed=FILE | {"index": 0}, density=FILE | {"index": 1}), False),
        (config(8, speed=DRAWN, density=FILE | {"path": "one.npy"}), False),
        (config(8, speed=DRAWN, density=FILE | {"index": "speed"}), False),
    ],
)
def test_speed_and_density_out_of_step_get_a_warning(gen, keys, warned):
    assert ('"index": "speed"' in warnings(gen, keys)) == warned


@pytest.mark.parametrize("speed", [DRAWN, CONTINUE])
def test_density_and_a_source_can_take_the_entry_of_the_speed(gen, speed):
    paired = FILE | {"path": "copy.npy", "index": "speed"}
    folder = gen.dataset(config(speed=speed, density=paired, families=[paired]))
    alone = gen.dataset(config(speed=speed))
    for split in SPLITS:
        for field in ("speed_of_sound", "density", "pressure"):
            assert taken(folder, split, field) == taken(alone, split)
    assert len(set(taken(folder))) > 2


def test_speed_and_density_share_their_window(gen):
    speed = 1 + np.random.default_rng(4).integers(0, 64, (70, 50)) / 64
    np.save(gen.folder / "speed.npy", speed)
    np.save(gen.folder / "density.npy", 3 * speed)
    media = {key: {"type": "file", "path": f"{key}.npy", "crop": "random"} for key in ("speed", "density")}
    folder = gen.dataset(config(6, **media))
    corners = [sample["medium"]["speed"]["crop"] for sample in parameters(folder)]
    want = np.array([speed[x : x + 40, y : y + 32] for x, y in corners])
    assert np.array_equal(read(folder, "t0_fields/speed_of_sound"), want)
    assert np.array_equal(read(folder, "t0_fields/density"), 3 * want)
    assert "windows can overlap" in warnings(gen, config(TWO, **media))


@pytest.mark.parametrize(
    ("medium", "words"),
    [
        ({"speed": FILE | {"index": "speed"}}, "medium.speed.index"),
        ({"density": FILE | {"index": "speed"}}, "must be a file"),
        ({"speed": FILE, "density": FILE | {"index": "same"}}, 'or "speed"'),
        ({"speed": FILE, "density": FILE | {"path": "short.npy", "index": "speed"}}, "7 entries"),
        ({"speed": DRAWN | CONTINUE}, "already chooses"),
        ({"speed": FILE | {"first_entry": {"test": 3}}}, '"entries": "continue"'),
        ({"speed": CONTINUE | {"first_entry": {"test": 6}}}, "valid would run into the entries of test"),
    ],
)
def test_keys_that_contradict_each_other(gen, medium, words):
    assert_refused(gen, config(**medium), words)


def test_windows_and_starts_keep_their_draws(gen):
    np.save(gen.folder / "large.npy", 1 + np.arange(3 * 90 * 70).reshape(3, 90, 70) / 4096)
    keys = config({"train": 2, "test": 1}, speed=CONTINUE | {"path": "large.npy", "crop": "random"})
    corners = [sample["medium"]["speed"]["crop"] for sample in parameters(gen.dataset(keys))]
    assert corners == [[17, 15], [50, 34]]
