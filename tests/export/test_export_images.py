"""gen export as images: every pixel against the data."""

import json

import numpy as np
import pytest
from PIL import Image
from support import DEVICE, Gen, parameters, read, shards, small_config
from support.exports import SURVEY, assert_shows, pixels, recorded_scale

CUBE = {"shape": [12, 10, 8]}
WIDE = [{"type": "point", "width": 0.3}]


@pytest.fixture(scope="module")
def waves(tmp_path_factory):
    config = small_config(
        time={"steps": 21, "frames": 4},
        medium={"speed": {"uniform": [1, 1.2]}},
        families=[{"type": "point", "width": 0.08, "name": 'a "b"\n'}],
    )
    return Gen(tmp_path_factory.mktemp("waves")).dataset(config)


@pytest.fixture(scope="module")
def survey(tmp_path_factory):
    return Gen(tmp_path_factory.mktemp("survey")).dataset(SURVEY)


def export(gen, dataset, *arguments):
    gen.run("export", dataset, "--output", "images", *arguments)
    folder = gen.folder / "images"
    names = sorted(str(path.relative_to(folder)) for path in folder.glob("*/*"))
    return folder, names, json.loads((folder / "scale.json").read_text())


@pytest.mark.parametrize(
    "output", [{}, {"dtype": "float16", "shape": [20, 16]}, {"dtype": "float64", "compression": "gzip"}]
)
def test_export_puts_all_pairs_on_one_recorded_scale(gen, output):
    config = small_config(
        samples={"train": 3, "test": 2},
        time={"steps": 20, "frames": 3},
        output=output | {"samples_per_shard": 2},
    )
    dataset = gen.dataset(config)
    folder, names, record = export(gen, dataset, "--grey16")
    pairs = {
        f"{split}/{index:05}_{kind}.png": values[0].astype(float)
        for split in config["samples"]
        for kind in ["input", "target"]
        for index, values in enumerate(read(dataset, kind, split))
    }
    assert names == sorted(pairs)
    train = [values for name, values in pairs.items() if name.startswith("train")]
    assert (record["low"], record["high"]) == (np.min(train), np.max(train))
    assert (record["levels"], record["channel"]) == (65536, "pressure")
    for name, values in pairs.items():
        assert_shows(pixels(folder / name), values, record["low"], record["high"], 65535)


def test_only_the_train_split_sets_the_scale(gen):
    point = {"type": "point", "width": 0.1}
    families = [
        point | {"splits": ["train"]},
        point | {"name": "loud", "amplitude": 9, "splits": ["valid", "test"]},
    ]
    dataset = gen.dataset(small_config(samples={"train": 3, "valid": 1, "test": 1}, families=families))
    train = read(dataset, "t0_fields/pressure").astype(float)
    for options in (["--split=test"], [], ["--split=valid", "--limit=1"]):
        assert "cuts off values" in gen.run("export", dataset, "--output=images", "--grey", *options).stderr
        assert recorded_scale(gen.folder / "images/test/00000_input.png") == (train.min(), train.max())
    assert recorded_scale(gen.folder / "images/valid/00000_input.png") == (train.min(), train.max())


def test_export_in_colour_matches_the_frames(gen):
    folder, _, record = export(gen, gen.dataset(small_config()), "--scale=0.5")
    assert (record["low"], record["high"], record["colormap"]) == (-0.5, 0.5, "viridis")
    pair = [pixels(folder / f"train/00003_{kind}.png") for kind in ["input", "target"]]
    options = ["--sample=3", "--every=20", "--scale=0.5", "--device", DEVICE]
    gen.run("frames", "--config", gen.write(small_config()), "--output", "film", *options)
    assert np.array_equal(pair, [pixels(path) for path in sorted(gen.folder.glob("film/*"))])


@pytest.mark.parametrize(("channel", "kind", "place"), [("velocity_y", "target", 2), ("density", "input", 4)])
def test_export_of_a_slice_of_another_channel(gen, channel, kind, place):
    config = small_config(
        samples={"train": 1, "valid": 3},
        grid=CUBE,
        families=WIDE,
        medium={"density": {"type": "random_field", "range": [1, 2], "cutoff": 2}},
        solver={"tolerance": 1},
        output={"fields": ["pressure", "velocity"]},
    )
    dataset = gen.dataset(config)
    options = ["--channel", channel, "--slice=y=3", "--split=valid", "--limit=2", "--grey16"]
    folder, names, record = export(gen, dataset, *options)
    assert (names[-1], len(names)) == (f"valid/00001_{kind}.png", 4 if kind == "target" else 2)
    assert record["slice"] == {"axis": "y", "index": 3}
    values = read(dataset, kind, "valid")[1, place, :, 3].astype(float)
    assert_shows(pixels(folder / names[-1]), values, record["low"], record["high"], 65535)


def test_export_names_what_is_wrong_and_writes_nothing(gen):
    dataset = gen.dataset(small_config(output={"samples_per_shard": 2}))
    command = ["export", dataset, "--output", "images"]
    assert "it has pressure" in gen.run(*command, "--channel=speed", status=2).stderr
    assert "one scale" in gen.run(*command, "--scale=frame", status=2).stderr
    lost = shards(dataset)[1]
    lost.unlink()
    assert lost.name in gen.run(*command, status=1).stderr
    assert not (gen.folder / "images").exists()


def root(values, gamma):
    return np.sign(values) * np.abs(values) ** (1 / gamma)


@pytest.mark.parametrize("gamma", [1, 3])
def test_side_by_side_in_true_grey_with_any_frames_and_two_scales(gen, waves, gamma):
    options = ["--input-frame=1", "--target-frame=-2", "--target-scale=symmetric", f"--gamma={gamma}"]
    folder, names, record = export(gen, waves, "--side-by-side", "--grey", *options)
    _, inputs, targets, _ = read(waves, "t0_fields/pressure").astype(float).swapaxes(0, 1)
    ends = [inputs.min(), inputs.max(), -np.abs(targets).max(), np.abs(targets).max()]
    assert [record[key] for key in ["low", "high", "target_low", "target_high"]] == ends
    assert (record["gamma"], record["levels"], record["colormap"]) == (gamma, 256, None)
    assert (record["frames"], record["times"]) == ([1, 2], list(read(waves, "time")[1:3]))
    assert names == [f"train/{index:05}.png" for index in range(4)]
    for name, first, second in zip(names, inputs, targets, strict=True):
        with Image.open(folder / name) as image:
            assert image.mode == "L"
            assert json.loads(image.text["Comment"]).items() <= record.items()
        left, right = np.hsplit(pixels(folder / name), 2)
        assert_shows(left, root(first, gamma), *root(ends[:2], gamma))
        assert_shows(right, root(second, gamma), *root(ends[2:], gamma))


def test_weak_targets_keep_their_levels_on_a_scale_of_their_own(gen):
    families = [{"type": "point", "width": 0.04, "amplitude": {"choice": [0.3, 1]}}]
    dataset = gen.samples(small_config(grid={"shape": [96, 96]}, time={"steps": 70}, families=families))

    def fewest_levels(*options):
        folder, _, _ = export(gen, dataset, "--grey", "--limit=4", *options)
        return min(len(np.unique(pixels(path))) for path in folder.glob("train/*_target.png"))

    assert fewest_levels() < 25 and fewest_levels("--target-scale=range", "--gamma=3") > 100


@pytest.mark.parametrize(
    ("options", "files"),
    [
        ([], {"input_file_name": "00003_input.png", "target_file_name": "00003_target.png"}),
        (["--side-by-side"], {"file_name": "00003.png"}),
        (["--channel=speed_of_sound"], {"file_name": "00003_input.png"}),
    ],
)
def test_metadata_names_each_samples_images_and_what_was_drawn(gen, waves, options, files):
    folder, names, _ = export(gen, waves, "--metadata", *options)
    rows = [json.loads(line) for line in (folder / "train/metadata.jsonl").read_text().splitlines()]
    assert [json.loads(row.pop("parameters")) for row in rows] == parameters(waves)
    assert rows[3] == files | {"index": 3, "family": 'a "b"\n'}
    assert {f"train/{row[key]}" for row in rows for key in files} == set(names) - {"train/metadata.jsonl"}


@pytest.mark.parametrize(("options", "shot"), [([], 1), (["--shot=2"], 2)])
def test_shots_pair_the_medium_with_a_gather(gen, survey, options, shot):
    folder, names, record = export(gen, survey, "--grey16", "--split=train", *options)
    speed, gathers = read(survey, "input")[:, 0].astype(float), read(survey, "traces")[:, shot].astype(float)
    peak = np.abs(gathers).max()
    assert (len(names), record["shot"], record["channel"]) == (6, shot, "speed_of_sound")
    assert (
        recorded_scale(folder / names[-1]) == (record["target_low"], record["target_high"]) == (-peak, peak)
    )
    for index in range(3):
        assert_shows(pixels(folder / names[2 * index]), speed[index], speed.min(), speed.max(), 65535)
        assert_shows(pixels(folder / names[2 * index + 1]), gathers[index], -peak, peak, 65535)


@pytest.mark.parametrize(
    ("dataset", "options", "words"),
    [
        ("waves", "--target-frame=4", "from -4 to 3"),
        ("waves", "--target-scale=frame", "--target-scale range"),
        ("waves", "--gamma=nan", "from 1 to 10"),
        ("waves", "--grey --grey16", "leave out one"),
        ("waves", "--grey --colormap=viridis", "no colours"),
        ("waves", "--shot=0", "no shots"),
        ("waves", "--channel=speed_of_sound --side-by-side", "no target"),
        ("waves", "--samples-per-file=2", "--format"),
        ("waves", "--format=npy --gamma=2", "leave out --gamma"),
        ("waves", "--format=zarr", "png, npy or hdf5"),
        ("survey", "--side-by-side", "differ in size"),
        ("survey", "--input-frame=0", "no frames"),
        ("survey", "--shot=3", "from 0 to 2"),
    ],
)
def test_an_option_that_cannot_be_followed_is_refused(gen, request, dataset, options, words):
    done = gen.run("export", request.getfixturevalue(dataset), "--output=images", *options.split(), status=2)
    assert words in done.stderr and not (gen.folder / "images").exists()
