"""wavegen.Dataset, against plain h5py."""

import json
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import h5py
import numpy as np
import pytest
import wavegen
from support import ROOT, Gen, distance, parameters, read, shards, small_config
from support.package import SMALL_CASES, mixed_config, rich_config, run_python, same_bits, same_items

LARGE = mixed_config(samples=6, grid={"shape": [301, 263]}, time={"steps": 6, "frames": 4})


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    return Gen(tmp_path_factory.mktemp("mixed")).dataset(mixed_config())


@pytest.fixture(scope="module", params=["none", "gzip"])
def rich(tmp_path_factory, request):
    return Gen(tmp_path_factory.mktemp("rich")).dataset(rich_config(compression=request.param))


@pytest.fixture
def copy(mixed, tmp_path):
    return shutil.copytree(mixed, tmp_path / "a copy")


def stacked(dataset, key):
    return np.stack([item[key] for item in dataset])


def overwrite_sample(path, row, change):
    with h5py.File(path, "r") as shard:
        pressure = shard["t0_fields/pressure"]
        offset, values = pressure.id.get_offset(), pressure[row]
    with open(path, "r+b") as file:
        file.seek(offset + row * values.nbytes)
        file.write(change(values).tobytes())


@pytest.mark.parametrize("case", SMALL_CASES, ids=lambda path: path.stem)
@pytest.mark.filterwarnings("ignore:.*cells", "ignore:.*can cut a source")
def test_every_kind_of_dataset_reads_as_in_h5py_and_as_its_stream(gen, case):
    folder = gen.dataset(case.read_text(), "--device", "cpu")
    dataset, stream = wavegen.Dataset(folder, verify=True), wavegen.Stream(case, 2, parameters=True)
    batches = list(stream)
    assert same_items(batches, dataset)
    assert [drawn for batch in batches for drawn in batch["parameters"]] == parameters(folder)
    for name in ("shape", "dtype", "input_channels", "target_channels", "family_names"):
        assert getattr(stream, name) == getattr(dataset, name)
    for key, name in (("x", "input"), ("y", "target")):
        assert same_bits(stacked(dataset, key), read(folder, name))
    for key in ("sample", "family"):
        assert [item[key] for item in dataset] == read(folder, key).tolist()
    with h5py.File(shards(folder, "train")[0], "r") as shard:
        assert dataset.input_channels == tuple(shard["input"].attrs["channels"])
        assert dataset.target_channels == tuple(shard["target"].attrs["channels"])
        for times, name in ((dataset.times, "time"), (dataset.trace_times, "trace_time")):
            assert distance(times, shard[name]) < 1e-12 if name in shard else not len(times)


def test_indexing(mixed):
    dataset = wavegen.Dataset(mixed, "test")
    assert len(dataset) == 5
    assert same_bits(stacked(dataset, "y"), read(mixed, "target", "test"))
    assert dataset[-1]["sample"] == dataset[np.int32(4)]["sample"] == 4
    for index in (5, -6):
        with pytest.raises(IndexError):
            dataset[index]
    with pytest.raises(TypeError):
        dataset[1.0]


@pytest.mark.parametrize("kind", [list, np.array])
def test_a_mask_chooses_items(mixed, kind):
    dataset = wavegen.Dataset(mixed, "test")
    assert dataset[kind([False, False, True, False, True])]["sample"].tolist() == [2, 4]
    with pytest.raises(IndexError, match="the mask has 2 values, and there are 5"):
        dataset[kind([True, False])]


@pytest.mark.parametrize(
    "options", [{}, {"window": (2, 1), "normalize": True}, {"channels": "pressure", "window": (3, 2)}]
)
def test_batches_hold_the_items(rich, options):
    dataset, indices = wavegen.Dataset(rich, **options), [22, 0, -1, 9, 9]
    want = [dataset[index] for index in indices]
    assert same_items([dataset[indices]], want) and same_items([dataset[np.array(indices)]], want)
    assert same_items([dataset[indices]], items := dataset.__getitems__(indices))
    assert [list(map(type, item.values())) for item in items] == [list(map(type, want[0].values()))] * 5
    assert same_items([dataset[4:1:-2]], [dataset[4], dataset[2]])
    assert dataset[[]]["x"].shape == (0, *want[0]["x"].shape) and dataset.__getitems__([]) == []
    with pytest.raises(IndexError):
        dataset[[0, len(dataset)]]


@pytest.mark.parametrize("index", [lambda i: i, lambda i: [i, i]], ids=["items", "batches"])
def test_memory_is_reused_only_after_its_last_view(gen, index):
    folder = gen.dataset(small_config(samples=12, grid={"shape": [96, 96]}, time={"steps": 2}))
    dataset, want, addresses = wavegen.Dataset(folder), read(folder, "target"), set()
    held = [
        np.from_dlpack(dataset[index(0)]["y"]),
        dataset[index(1)]["y"][..., 5, :],
        dataset[index(2)]["y"].data,
    ]
    for i in range(3, 12):
        addresses.add(dataset[index(i)]["y"].ctypes.data)
    assert all(map(same_bits, held, (want[index(0)], want[index(1)][..., 5, :], want[index(2)])))
    assert len(addresses) == 1


def test_batched_reads_keep_a_subclasss_own_items(mixed):
    class Doubled(wavegen.Dataset):
        def __getitem__(self, index):
            return 2 * super().__getitem__(index)["x"]

    assert same_bits(Doubled(mixed).__getitems__([3, 1]), 2 * read(mixed, "input")[[3, 1]])


def test_selection_by_family(mixed):
    want = [i for i, drawn in enumerate(parameters(mixed)) if drawn["family"] == "fronts"]
    fronts = wavegen.Dataset(mixed, family="fronts")
    assert 0 < len(want) < 23 and stacked(fronts, "sample").tolist() == want
    assert same_bits(stacked(fronts, "x"), read(mixed, "input")[want])
    assert {fronts.family_names[item["family"]] for item in fronts} == {"fronts"}
    assert fronts.parameters(-1) == parameters(mixed)[want[-1]]
    assert fronts.table()["sample"].tolist() == want
    assert len(wavegen.Dataset(mixed, family={"fronts", "points"})) == 23


def test_tables(mixed):
    drawn, dataset = parameters(mixed), wavegen.Dataset(mixed)
    table, sources = dataset.table(), dataset.table(per="source")
    assert table["family"].tolist() == [sample["family"] for sample in drawn]
    assert table["source_count"].tolist() == [len(sample["sources"]) for sample in drawn]
    assert table["sources.0.position.1"].tolist() == [sample["sources"][0]["position"][1] for sample in drawn]
    lone = table["source_count"] == 1
    assert (np.isnan(table["sources.1.width"]) == lone).all() and (
        (table["sources.1.type"] == "") == lone
    ).all()
    assert sources["width"].tolist() == [source["width"] for sample in drawn for source in sample["sources"]]
    assert sources["sample"].tolist() == np.repeat(range(23), table["source_count"]).tolist()
    assert {len(column) for column in sources.values()} == {table["source_count"].sum()}


def trajectories(folder):
    """[sample, frame, channel, x, y] of rich_config, with the medium in every frame."""
    moving = [read(folder, "t0_fields/pressure"), *np.moveaxis(read(folder, "t1_fields/velocity"), -1, 0)]
    medium = [read(folder, f"t0_fields/{name}")[:, None] for name in ("speed_of_sound", "density")]
    return np.stack(np.broadcast_arrays(*moving, *medium), axis=2)


@pytest.mark.parametrize(
    ("options", "picks"),
    [
        ({}, [(0, 5)]),
        ({"frames": (2, -2)}, [(2, 4)]),
        ({"frames": (-1, 0)}, [(5, 0)]),
        ({"stride": 3}, [(0, 3), (1, 4), (2, 5)]),
        ({"window": (3, 2)}, [([0, 1, 2], [3, 4]), ([1, 2, 3], [4, 5])]),
        ({"window": (2, 1), "stride": 2}, [([0, 2], [4]), ([1, 3], [5])]),
    ],
)
def test_pairs_and_windows(rich, options, picks):
    dataset, whole = wavegen.Dataset(rich, **options), trajectories(rich)
    assert same_bits(stacked(dataset, "x"), [sample[x] for sample in whole for x, _ in picks])
    assert same_bits(stacked(dataset, "y"), [sample[y, :3] for sample in whole for _, y in picks])
    assert stacked(dataset, "frame").tolist() == [np.min(x) for x, _ in picks] * 23
    assert stacked(dataset, "sample").tolist() == np.repeat(range(23), len(picks)).tolist()


def test_normalising_uses_the_train_statistics(rich):
    whole = trajectories(rich).astype(float)
    mean, std = (measure(whole, axis=(0, 1, 3, 4))[:, None, None] for measure in (np.mean, np.std))
    plain, scaled = (wavegen.Dataset(rich, "test", normalize=flag) for flag in (False, True))
    for key, count in (("x", 5), ("y", 3)):
        values = stacked(scaled, key)
        assert values.dtype == scaled.dtype == np.float32
        assert distance(values, (stacked(plain, key) - mean[:count]) / std[:count]) < 1e-5
        assert distance(scaled.denormalize(values), stacked(plain, key)) < 1e-6
    with pytest.raises(wavegen.ConfigError, match="neither"):
        scaled.denormalize(np.zeros((40, 32)))


def test_float16_is_normalised_in_float32(gen):
    values = stacked(
        wavegen.Dataset(gen.dataset(small_config(output={"dtype": "float16"})), normalize=True), "x"
    )
    assert values.dtype == np.float32 and 0.5 < values.std() < 2


def test_normalising_needs_a_train_split(gen):
    with pytest.raises(wavegen.DatasetError, match=r"stats\.yaml"):
        wavegen.Dataset(gen.dataset(small_config(samples={"test": 2})), "test", normalize=True)


@pytest.mark.parametrize("mmap", [True, False])
def test_large_items_are_private_and_outlast_the_files(gen, mmap):
    folder = gen.dataset(LARGE)
    whole = read(folder, "t0_fields/pressure")[:, :, None]
    windows = [
        wavegen.Dataset(folder, window=(2, 1), mmap=mmap),
        wavegen.Dataset(folder, stride=2, mmap=mmap),
    ]
    with wavegen.Dataset(folder, mmap=mmap, verify=True) as dataset:
        dataset[5]["x"][...] = np.nan
        kept = dataset[5]
    assert same_bits(windows[0][-1]["x"], whole[5, 1:3]) and same_bits(windows[1][-1]["y"], whole[5, 3])
    assert same_bits(windows[0][[11, 0]]["x"], [whole[5, 1:3], whole[0, :2]])
    assert same_bits(stacked(windows[0].__getitems__([11, 0]), "y"), [whole[5, 3:], whole[0, 2:3]])
    shutil.rmtree(folder)
    assert same_bits(kept["x"], whole[5, 0]) and same_bits(kept["y"], whole[5, 3])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"split": "valid"}, "train, test"),
        ({"family": "pionts"}, "points, fronts"),
        ({"family": []}, "no train sample"),
        ({"frames": (0, 2)}, "frames"),
        ({"frames": 1}, "frames"),
        ({"frames": (0, 1), "stride": 1}, "one pair"),
        ({"stride": 0}, "at least 1"),
        ({"window": 2}, r"\(4, 1\)"),
        ({"window": (2, 1)}, r"time\.frames"),
    ],
)
def test_bad_arguments(mixed, options, message):
    with pytest.raises(wavegen.ConfigError, match=message):
        wavegen.Dataset(mixed, **options)


def test_an_absent_or_unfinished_dataset(copy):
    with pytest.raises(wavegen.DatasetError, match="folder that gen wrote"):
        wavegen.Dataset(copy / "data")
    manifest = json.loads((copy / "manifest.json").read_text())
    first = manifest["outputs"][0]
    for text, message in (
        ("{", "damaged"),
        ("[]", "damaged"),
        (json.dumps(manifest | {"shards": manifest["shards"][1:]}), "damaged"),
        (json.dumps(manifest | {"outputs": [first | {"role": "?"}]}), "outputs"),
        (json.dumps(manifest | {"outputs": [first, first | {"shape": [2, 80, 64]}]}), "outputs"),
        (json.dumps(manifest | {"frames": 1, "frame_checksums": False}), "number of frames"),
        (json.dumps(manifest | {"dt": None}), "damaged.*dt"),
        (json.dumps(manifest | {"format_version": 99}), "upgrade"),
    ):
        (copy / "manifest.json").write_text(text)
        with pytest.raises(wavegen.DatasetError, match=message):
            wavegen.Dataset(copy)
    (copy / "manifest.json").unlink()
    with pytest.raises(wavegen.DatasetError, match="unfinished"):
        wavegen.Dataset(copy)


@pytest.mark.parametrize(
    ("damage", "message"), [(os.unlink, "is missing"), (lambda path: os.truncate(path, 9000), "is truncated")]
)
def test_a_missing_or_truncated_shard_is_named(copy, damage, message):
    opened_before = wavegen.Dataset(copy)
    damage(shards(copy, "train")[2])
    for act in (lambda: wavegen.Dataset(copy), lambda: opened_before[8], opened_before.table):
        with pytest.raises(wavegen.DatasetError, match=rf"waves_00002\.h5 {message}.*gen verify"):
            act()


@pytest.mark.parametrize("config", [mixed_config(), LARGE, rich_config(compression="gzip")])
def test_truncation_of_an_open_shard(gen, config):
    folder = gen.dataset(config)
    dataset, path = wavegen.Dataset(folder), shards(folder, "train")[0]
    assert dataset[0]["x"].any()
    os.truncate(path, path.stat().st_size // 3)
    with pytest.raises(wavegen.DatasetError, match=r"waves_00000\.h5"):
        dataset[3]


def test_a_shard_from_elsewhere_is_refused(gen, copy):
    dataset, paths = wavegen.Dataset(copy), shards(copy, "train")
    assert dataset[0]["sample"] == 0
    dataset.close()
    os.replace(shards(gen.dataset(mixed_config(seed=1)), "train")[0], paths[0])
    shutil.copy(paths[2], paths[1])
    paths[3].write_bytes(bytes(paths[3].stat().st_size))
    for index in (0, 4, 12):
        with pytest.raises(wavegen.DatasetError, match=rf"waves_0000{index // 4}\.h5"):
            dataset[index]


@pytest.mark.parametrize(
    "options", [{}, {"frames": (0, 0)}, {"normalize": True}, {"window": (1, 1)}], ids=str
)
def test_a_changed_value_is_found_at_the_first_read(copy, options):
    def nudge(values):
        values[1, 7, 9] = np.nextafter(values[1, 7, 9], np.float32(9))
        return values

    always = wavegen.Dataset(copy, verify=True, **options)
    assert always[6]["sample"] == 6
    overwrite_sample(shards(copy, "train")[1], 2, nudge)
    assert wavegen.Dataset(copy, verify=False, **options)[6]["sample"] == 6
    for dataset in (wavegen.Dataset(copy, **options), always):
        assert dataset[5]["sample"] == 5
        for index in (6, 6, [5, 6]):
            with pytest.raises(wavegen.DatasetError, match=r"waves_00001\.h5.*sample 6 fails its checksum"):
                dataset[index]


def test_an_item_checks_its_own_frames_and_the_medium(gen):
    medium = {"speed": {"uniform": [1, 2]}}
    output = {"fields": ["pressure", "velocity"]}
    folder = gen.dataset(
        small_config(samples=1, time={"steps": 7, "frames": 8}, medium=medium, output=output)
    )

    def failing(path, place):
        """The windows that are refused while that part of the sample is wrong."""
        shard = shards(folder)[0]
        whole = shard.read_bytes()
        with h5py.File(shard, "r+") as file:
            file[path][place] = 0
        found = []
        with wavegen.Dataset(folder, window=(2, 1)) as dataset:
            for index in range(len(dataset)):
                try:
                    dataset[index]
                except wavegen.DatasetError as error:
                    found += [index] * ("sample 0 fails" in str(error))
        shard.write_bytes(whole)
        return found

    assert failing("t0_fields/pressure", (0, 4)) == [2, 3, 4]
    assert failing("t1_fields/velocity", (0, 7)) == [5]
    assert failing("t0_fields/speed_of_sound", 0) == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize("name", ["format-1-plain", "1.1-frames"])
def test_damage_is_found_in_a_releases_dataset(name, tmp_path):
    folder = shutil.copytree(ROOT / "tests/compatibility" / name, tmp_path / name)
    overwrite_sample(shards(folder, "train")[0], 0, np.zeros_like)
    with pytest.raises(wavegen.DatasetError, match="sample 0 fails"):
        wavegen.Dataset(folder)[0]


def test_threads_pickles_and_h5py_share_the_files(rich):
    dataset = wavegen.Dataset(rich)
    order = np.random.default_rng(0).integers(23, size=200)
    with ThreadPoolExecutor(8) as pool:
        assert same_bits(stacked(pool.map(dataset.__getitem__, order), "x"), read(rich, "input")[order])
    again = pickle.loads(pickle.dumps(dataset))
    assert repr(again) == repr(dataset) and same_bits(stacked(again, "y"), read(rich, "target"))


@pytest.mark.parametrize(
    ("count", "compression"), [(200, "gzip"), pytest.param(2000, "none", marks=pytest.mark.endurance)]
)
@pytest.mark.heavy
def test_memory_and_open_files_stay_flat(gen, count, compression):
    config = small_config(samples=count, output={"samples_per_shard": 1, "compression": compression})
    code = """
        import resource, sys, wavegen
        resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64))
        dataset = wavegen.Dataset(sys.argv[1])
        for indices in (range(100), range(len(dataset)), range(len(dataset))):
            assert all(dataset[i]["sample"] == i for i in indices)
            print(int(open("/proc/self/statm").read().split()[1]) * resource.getpagesize())
    """
    early, _, late = map(int, run_python(code, gen.dataset(config)).split())
    assert late - early < 8 << 20


def test_datasets_share_half_the_limit_on_open_files(gen):
    code = """
        import os, resource, sys, wavegen
        resource.setrlimit(resource.RLIMIT_NOFILE, (100, 100))
        before = len(os.listdir("/proc/self/fd"))
        datasets = [wavegen.Dataset(sys.argv[1]) for _ in range(4)]
        for dataset in datasets:
            assert dataset[:]["sample"].tolist() == list(range(40))
            print(len(os.listdir("/proc/self/fd")) - before)
        del dataset, datasets
        print(len(os.listdir("/proc/self/fd")) - before)
    """
    folder = gen.dataset(small_config(samples=40, output={"samples_per_shard": 1}))
    assert run_python(code, folder).split() == ["40", "50", "50", "50", "0"]
