"""Frames, windows, channels, indices and normalising: a Stream gives a Dataset's items, bit for bit."""

import pickle
import shutil
from itertools import islice

import numpy as np
import pytest
import wavegen
import yaml
from support import Gen, distance, parameters, read, small_config
from support.emulation import emulate
from support.package import joined, mixed_config, rich_config, same_bits, same_items

pytestmark = pytest.mark.filterwarnings("ignore:.*cells")
CHANNELS = ["pressure", "velocity_x", "velocity_y", "speed_of_sound", "density"]
GIVEN = {"mean": [0.1, 0, -0.2, 1.5, 2], "std": [0.3, 7, 0.1, 0.25, 0.6]}
CHOICES = [
    {"frames": (0, -1)},
    {"frames": (2, -2)},
    {"frames": (-1, 0)},
    {"stride": 2},
    {"window": (1, 1), "stride": 5},
    {"window": (3, 2)},
    {"window": (2, 1), "stride": 2, "normalize": GIVEN},
    {"normalize": GIVEN},
    {"channels": ["density", "velocity_y", "pressure"]},
    {"channels": "speed_of_sound", "window": (2, 2)},
    {"channels": ["pressure"], "target_channels": "velocity", "stride": 1},
]


@pytest.fixture(scope="module")
def rich(tmp_path_factory):
    return Gen(tmp_path_factory.mktemp("rich")).dataset(rich_config(), "--device", "cpu")


@pytest.mark.parametrize("options", CHOICES, ids=str)
def test_a_stream_gives_a_datasets_items(rich, options):
    dataset, drawn = wavegen.Dataset(rich, **options), parameters(rich)
    for size, tuning in ((1, {}), (7, {"threads": 3}), (200, {"prefetch": 1})):
        stream = pickle.loads(
            pickle.dumps(wavegen.Stream(rich_config(), size, parameters=True, **options, **tuning))
        )
        batches = list(stream)
        assert same_items(batches, dataset) and len(stream) == len(batches)
        assert all(len(batch["x"]) == size for batch in batches[:-1])
        assert all(batch[key].ctypes.data % 64 == 0 for batch in batches for key in "xy")
        assert all(batch["parameters"] == [drawn[i] for i in batch["sample"]] for batch in batches)
    for name in ("shape", "dtype", "input_channels", "target_channels", "items_per_sample", "statistics"):
        assert getattr(stream, name) == getattr(dataset, name)
    assert same_bits(stream.times, dataset.times)


@pytest.mark.parametrize(
    "changes",
    [
        {"output": {"dtype": "float16"}},
        {"output": {"dtype": "float64"}, "solver": {"precision": "float64"}},
        {"output": {"shape": [20, 16], "compression": "gzip"}},
        {"solver": {"scheme": "chebyshev", "refine": 2}},
        {"solver": {"engine": "spectral"}},
        {"grid": {"shape": [20, 18, 17]}, "output": {"fields": ["pressure", "velocity"]}},
    ],
    ids=str,
)
def test_windows_of_every_kind_of_sample(gen, changes):
    config = small_config(samples=3, time={"steps": 8, "frames": 5}, **changes)
    folder = gen.dataset(config, "--device", "cpu")
    for options in ({"window": (2, 1)}, {"window": (2, 1), "normalize": folder}):
        batches = list(wavegen.Stream(config, 4, **options))
        assert same_items(batches, wavegen.Dataset(folder, **options))
        assert same_bits(np.from_dlpack(batches[0]["x"]), batches[0]["x"])


def test_normalising_keeps_denormals_as_numpy_does():
    config = small_config(families=[{"type": "point", "width": 0.03}])
    want = joined(wavegen.Stream(config), "x") / np.float32(1e35)
    assert ((want > 0) & (want < np.finfo(np.float32).tiny)).any()
    assert same_bits(joined(wavegen.Stream(config, normalize={"mean": 0, "std": 1e35}), "x"), want)


def test_ranks_share_samples_and_keep_in_step(rich):
    dataset = list(wavegen.Dataset(rich, window=(2, 1)))
    for rank in range(3):
        want = [item for item in dataset if item["sample"] in range(2 + rank, 23, 3)]
        options = {"window": (2, 1), "start": 2, "rank": rank, "world_size": 3}
        assert same_items(wavegen.Stream(rich_config(), 5, **options), want)
        assert same_items(wavegen.Stream(rich_config(), 5, drop_last=True, **options), want[:25])
        assert same_items(islice(wavegen.Stream(rich_config(), 5, endless=True, **options), 5), want[:25])


def test_chosen_indices(rich):
    targets, indices = read(rich, "target"), np.array([7, 3, 22, 3, 0])
    stream = wavegen.Stream(rich_config(), 2, indices=indices, threads=2)
    want, indices[:] = indices.tolist(), 1
    assert joined(stream, "sample").tolist() == want and same_bits(joined(stream, "y"), targets[want])
    assert (len(stream), stream.samples) == (3, 5)
    shared = wavegen.Stream(rich_config(), 3, indices=iter(want), start=1, rank=1, world_size=2, stride=4)
    assert same_items(shared, [wavegen.Dataset(rich, stride=4)[i] for i in (44, 45, 0, 1)])
    far = wavegen.Stream(rich_config(), start=900, stop=901)
    assert same_bits(joined(wavegen.Stream(rich_config(), indices=[900]), "x"), joined(far, "x"))
    assert list(wavegen.Stream(rich_config(), indices=[], stride=1)) == []


def test_held_windows_keep_their_values_within_the_budget(rich):
    stream = wavegen.Stream(rich_config(), 2, window=(2, 1), memory=3e6, threads=2)
    held, addresses = {}, set()
    for number, batch in enumerate(stream):
        addresses.add(batch["x"].ctypes.data)
        if number % 20 == 0:
            held[number] = batch
        else:
            batch["x"][...] = np.nan
    dataset = wavegen.Dataset(rich, window=(2, 1))
    assert same_items(held.values(), [dataset[2 * number + i] for number in held for i in (0, 1)])
    assert len(addresses) < 10 and stream.memory <= 3e6
    with pytest.raises(wavegen.ConfigError, match="memory is"):
        wavegen.Stream(rich_config(), 64, window=(2, 1), memory=3e6)


def test_a_batch_is_gathered_across_time_limits(rich, monkeypatch):
    monkeypatch.setattr("wavegen._native.WAIT_SECONDS", 0)
    stream = wavegen.Stream(rich_config(), 50, stride=2, threads=1, memory=1.2e7)
    assert same_items(stream, wavegen.Dataset(rich, stride=2))


def test_a_bad_sample_ends_a_stream_of_windows():
    family = {"type": "point", "width": 0.1, "amplitude": 1e6}
    config = small_config(families=[family], output={"dtype": "float16"}, time={"steps": 4, "frames": 3})
    with pytest.raises(wavegen.StreamError, match="sample 0 overflows"):
        list(wavegen.Stream(config, 3, stride=1))


@pytest.mark.heavy
def test_emulated_items_equal_the_cpus_and_stay_on_the_gpu(tmp_path):
    code = f"""
        for dtype, device, options in (
            ("float32", "cuda", {{"window": (2, 1), "normalize": {GIVEN}}}),
            ("float16", "cuda:0,1", {{"stride": 1, "normalize": {GIVEN}, "streams": 1}}),
            ("float32", "cuda:1", {{"channels": ["velocity_y", "density"], "indices": [9, 2], "stride": 3}}),
        ):
            config = rich_config(dtype=dtype) | {{"samples": 4, "time": {{"steps": 3, "frames": 4}}}}
            gpus, running = set(), iter(wavegen.Stream(config, 2, device=device, **options))
            os.environ["EMULATED_COPY_LOG"] = {str(tmp_path / "copies")!r}  # once the kernels are checked
            batches = list(running)
            del os.environ["EMULATED_COPY_LOG"]
            for batch, host in zip(batches, wavegen.Stream(config, 2, **options), strict=True):
                gpus.add(Imported(batch["x"]).gpu)
                assert all(same_bits(Imported(batch[key]).to_host(), host[key]) for key in "xy")
                assert all(same_bits(batch[key], host[key]) for key in ("sample", "frame"))
            assert gpus == {{"cuda": {{0}}, "cuda:0,1": {{0, 1}}, "cuda:1": {{1}}}}[device]
    """
    emulate(code, gpus=2)
    copied = sum(map(int, (tmp_path / "copies").read_text().split()[1::2]))
    assert 0 < copied < 10 * 40 * 32  # the samples' flags, and not even a byte for each cell


@pytest.mark.parametrize(
    ("options", "x", "y"),
    [
        ({"channels": ["density", "velocity_y", "pressure"]}, [4, 2, 0], [2, 0]),
        ({"channels": {"velocity", "velocity_x"}}, [1, 2], [1, 2]),
        ({"channels": "speed_of_sound"}, [3], [0, 1, 2]),
        ({"target_channels": ["pressure"]}, [0, 1, 2, 3, 4], [0]),
    ],
)
def test_channels_are_those_of_the_files(rich, options, x, y):
    dataset = wavegen.Dataset(rich, **options)
    assert dataset.input_channels == tuple(CHANNELS[c] for c in x)
    assert dataset.target_channels == tuple(CHANNELS[c] for c in y)
    assert same_bits([item["x"] for item in dataset], read(rich, "input")[:, x])
    assert same_bits([item["y"] for item in dataset], read(rich, "target")[:, y])


def test_a_test_only_set_takes_anothers_statistics(gen, rich):
    alone = gen.dataset(rich_config() | {"samples": {"test": 5}}, "--device", "cpu")
    own = wavegen.Dataset(rich, "test", normalize=True)
    content = yaml.safe_load((rich / "stats.yaml").read_text())
    moved = shutil.copy(rich / "stats.yaml", gen.folder / "other.yaml")
    forms = [rich, str(rich), moved, content, own.statistics]
    datasets = [wavegen.Dataset(alone, "test", normalize=form) for form in forms]
    assert all(same_items([dataset[:]], own) for dataset in datasets)
    assert len({repr(dataset) for dataset in datasets}) == 1 and "normalize=True" in repr(own)
    assert repr(wavegen.Dataset(alone, "test", normalize=GIVEN)) != repr(datasets[0])


@pytest.mark.parametrize(
    "options",
    [{"frames": [0, -1]}, {"stride": 2, "window": [2, 1]}, {"window": (2, 1), "channels": ["density"]}],
)
def test_a_dataset_has_the_name_that_older_checkpoints_of_grain_hold(rich, options):
    listed = "".join(f", {name}={value}" for name, value in options.items())
    assert repr(wavegen.Dataset(rich, **options)).endswith(f" train items{listed}>")


def test_given_statistics_are_used_and_undone(rich):
    mean, std = (np.float32(GIVEN[key])[:, None, None] for key in ("mean", "std"))
    dataset, stream = wavegen.Dataset(rich, normalize=GIVEN), wavegen.Stream(rich_config(), normalize=GIVEN)
    assert same_bits(dataset[:]["x"], (read(rich, "input") - mean) / std)
    assert distance(stream.denormalize(joined(stream, "y")), read(rich, "target")) < 1e-6
    assert dataset.denormalize(np.zeros((3, 80, 64)))[2, 0, 0] == np.float32(-0.2)  # on a finer grid


def test_denormalising_never_guesses(rich):
    dataset = wavegen.Dataset(rich, normalize=True, channels="density", target_channels="pressure")
    with pytest.raises(wavegen.ConfigError, match="may be x or y"):
        dataset.denormalize(dataset[0]["y"])
    assert distance(dataset.denormalize(dataset[0]["y"], "y"), read(rich, "target")[0, :1]) < 1e-6
    for values, key in ((np.zeros((3, 40, 32)), "y"), (dataset[0]["y"], "z")):
        with pytest.raises(wavegen.ConfigError):
            dataset.denormalize(values, key)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"frames": (0, 6)}, "two of the 6 frames"),
        ({"frames": (0.5, 1)}, "two numbers of frames"),
        ({"frames": (0, 1), "window": (1, 1)}, "one pair"),
        ({"stride": 0}, "at least 1"),
        ({"window": (0, 0)}, "at least 1"),
        ({"window": (4, 3)}, "span 7 frames"),
        ({"channels": "presure"}, '"presure"; choose from pressure, velocity_x, .*density$'),
        ({"channels": []}, "channels is empty"),
        ({"target_channels": "density"}, "choose from pressure, velocity_x, velocity_y$"),
        ({"normalize": {"mean": {"pressure": 0}, "std": 1}}, "no mean of velocity_x"),
        ({"normalize": {"mean": [0, 0], "std": 1}}, "a number for each"),
        ({"normalize": {"mean": 0, "std": 0}}, "std above 0"),
        ({"normalize": {"mean": 0, "std": 1e-60}}, "std above 0"),
        ({"normalize": {"mean": float("nan"), "std": 1}}, "finite"),
        ({"normalize": {"mean": 0}}, "must be True, a dataset's folder"),
        ({"normalize": ""}, "must be True, a dataset's folder"),
    ],
)
def test_both_refuse_bad_choices(rich, options, message):
    for kind, source in ((wavegen.Dataset, rich), (wavegen.Stream, rich_config())):
        with pytest.raises(wavegen.ConfigError, match=message):
            kind(source, **options)


def test_a_folder_without_statistics_is_never_read_as_true(rich, tmp_path):
    for kind, source in ((wavegen.Dataset, rich), (wavegen.Stream, rich_config())):
        with pytest.raises(wavegen.DatasetError, match=r"absent/stats\.yaml is missing"):
            kind(source, normalize=tmp_path / "absent")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"normalize": True}, "no statistics of its own"),
        ({"indices": [1, -1]}, "an index is -1"),
        ({"indices": [1.5]}, "whole numbers"),
        ({"indices": [True]}, "whole numbers"),
        ({"indices": 3}, "whole numbers"),
        ({"indices": [1], "stop": 2}, "stop is 2"),
        ({"indices": [1], "endless": True}, "endless"),
    ],
)
def test_a_stream_refuses_bad_choices(options, message):
    with pytest.raises(wavegen.ConfigError, match=message):
        wavegen.Stream(mixed_config(), **options)
