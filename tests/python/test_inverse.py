"""Inverse pairs, transforms, a Dataset's parameters and a Stream's shuffle."""

import pickle
from itertools import islice

import numpy as np
import pytest
import wavegen
from support import distance, parameters, read, verlet_config
from support.emulation import emulate
from support.package import joined, same_bits, same_items
from support.surveys import survey
from wavegen.transforms import BandLimit, Compose, DropReceivers, Noise

LAYERS = {"speed": {"type": "layers", "range": [1, 2]}}
FRAMES = verlet_config(time={"steps": 20, "frames": 5}, medium=LAYERS)
BESIDE = FRAMES | {"receivers": {"positions": [[0.3, 0.3], [0.5, 0.41], [0.7, 0.2]]}}
SHOTS = survey(receivers=[[2.5 + 2 * n, 3] for n in range(10)], samples=4, medium=LAYERS)
pytestmark = pytest.mark.filterwarnings("ignore:.*cells")


@pytest.mark.parametrize(("config", "observed"), [(SHOTS, "y"), (FRAMES, "y"), (BESIDE, "traces")])
def test_inverse_exchanges_what_is_given_and_what_is_sought(gen, config, observed):
    folder = gen.dataset(config, "--device", "cpu")
    plain = wavegen.Dataset(folder)
    for options in ({}, {"normalize": folder}):
        forward, inverse = (wavegen.Dataset(folder, inverse=flag, **options) for flag in (False, True))
        assert same_bits(inverse[:]["x"], forward[:][observed]) and same_bits(
            inverse[1]["y"], forward[1]["x"]
        )
        assert "traces" not in inverse[0] and inverse.target_channels == forward.input_channels
        assert same_items(wavegen.Stream(config, 3, inverse=True, **options), inverse)
        assert distance(inverse.denormalize(inverse[:]["y"], "y"), plain[:]["x"]) < 1e-6
    chosen = {"inverse": True, "target_channels": "speed_of_sound"}
    assert same_bits(
        wavegen.Dataset(folder, **chosen)[:]["y"][:, 0], read(folder, "t0_fields/speed_of_sound")
    )
    assert same_items(wavegen.Stream(config, 3, **chosen), wavegen.Dataset(folder, **chosen))


def test_transforms_do_what_they_say(gen):
    folder = gen.dataset(SHOTS)
    clean = wavegen.Dataset(folder, inverse=True)[:]

    def changed(transform):
        batch = wavegen.Dataset(folder, inverse=True, transform=transform)[:]
        assert same_bits(batch["y"], clean["y"]) and batch["x"].dtype == np.float32
        return batch

    noise = (changed(Noise(0.05))["x"] - clean["x"]) / clean["x"].std((1, 2, 3), keepdims=True)
    assert np.allclose(noise.std((1, 2, 3)), 0.05, rtol=0.06)
    assert abs(np.corrcoef(noise[0].ravel(), noise[1].ravel())[0, 1]) < 0.1
    twice = changed([Noise(0.05), Noise(0.05)])["x"] - clean["x"]
    assert abs(twice[0].std() / clean["x"][0].std() / 0.05 - 2**0.5) < 0.1

    dropped = changed(DropReceivers(0.3))
    mask = dropped["receiver_mask"]
    assert (mask.sum(1) == 7).all() and len(np.unique(mask, axis=0)) > 1
    assert same_bits(dropped["x"], np.where(mask[:, None, None], clean["x"], 0))

    times = np.arange(121)[:, None] * 0.25 - 15
    slow, middle, fast = (np.exp(-((times / 5) ** 2)) * np.cos(2 * np.pi * f * times) for f in (0, 0.6, 1.8))
    tones = np.broadcast_to(np.float32(slow + middle + fast), clean["x"].shape[1:])
    filtered = changed(Compose(lambda item: item | {"x": tones}, BandLimit(0.25, 1.1)))["x"]
    assert distance(filtered, np.broadcast_to(middle, filtered.shape)) < 0.03


def test_random_numbers_follow_from_the_sample_and_the_epoch(gen):
    config = SHOTS | {"samples": {"train": 4, "valid": 1}}
    folder = gen.dataset(config, "--device", "cpu")
    options = {"inverse": True, "transform": [Noise(0.1), DropReceivers(0.2)]}
    dataset, stream = wavegen.Dataset(folder, **options), wavegen.Stream(config, 3, **options)
    first = dataset[:]["x"]
    assert same_items(stream, dataset) and same_bits(dataset[2]["x"], first[2])
    assert same_bits(joined(wavegen.Stream(config, 1, rank=1, world_size=2, **options), "x"), first[1::2])
    for each in (dataset, stream):
        each.set_epoch(1)
    copy = pickle.loads(pickle.dumps(dataset))
    assert same_items(stream, copy) and distance(copy[:]["x"], first) > 0.1
    draws = [
        wavegen.Dataset(folder, split, transform=DropReceivers(0.5, seed))[0]["receiver_mask"].tobytes()
        for split, seed in (("train", 0), ("train", 1), ("valid", 0))
    ]
    assert len(set(draws)) == 3


def test_transforms_that_cannot_work_are_refused():
    for make in (lambda: Noise(-1), lambda: DropReceivers(2), BandLimit, lambda: BandLimit(2, 1)):
        with pytest.raises(wavegen.ConfigError):
            make()
    for config, transform, words in (
        (FRAMES, DropReceivers(0.5), "needs receivers"),
        (FRAMES, BandLimit(1), "needs traces"),
        (SHOTS, BandLimit(high=3), "no frequency above 2"),
        (FRAMES, Noise(1, key="z"), "key is 'z'"),
        (FRAMES, lambda item: None, "return the item"),
        (FRAMES, 0.05, "must be a function"),
    ):
        with pytest.raises(wavegen.ConfigError, match=words):
            next(iter(wavegen.Stream(config, transform=transform)))


def test_a_datasets_items_can_hold_their_parameters(gen):
    folder = gen.dataset(FRAMES)
    dataset = wavegen.Dataset(folder, parameters=True)
    assert dataset[:]["parameters"] == [item["parameters"] for item in dataset] == parameters(folder)


@pytest.mark.heavy
def test_pytorchs_workers_give_the_same_items_in_each_epoch(gen):
    torch = pytest.importorskip("torch")
    dataset = wavegen.Dataset(gen.dataset(SHOTS), inverse=True, transform=Noise(0.1), parameters=True)
    loader = torch.utils.data.DataLoader(dataset, 2, num_workers=2, persistent_workers=True)
    for epoch in range(2):
        dataset.set_epoch(epoch)
        batches = list(loader)
        assert same_bits(torch.cat([batch["x"] for batch in batches]).numpy(), dataset[:]["x"])
        assert batches[1]["parameters"] == dataset[2:]["parameters"]
    streamed = wavegen.torch.loader(SHOTS, 4, inverse=True, transform=Noise(0.1), shuffle=True)
    streamed.dataset.set_epoch(1)
    batch = next(iter(streamed))
    assert same_bits(batch["x"].numpy(), dataset[batch["sample"].tolist()]["x"])


def places(batches):
    return [
        (int(s), int(f)) for batch in batches for s, f in zip(batch["sample"], batch["frame"], strict=True)
    ]


@pytest.mark.parametrize(("size", "window"), [(8, (2, 1)), (5, (2, 1)), (8, None)])
def test_a_shuffled_stream_mixes_samples_and_resumes_anywhere(size, window):
    config, options = FRAMES | {"samples": 75}, {"window": window, "parameters": True}
    plain = next(iter(wavegen.Stream(config, 1000, **options)))
    stream = wavegen.Stream(config, size, shuffle=True, **options)
    batches = list(stream)
    order = places(batches)
    assert sorted(order) == places([plain]) != order and len(batches) == len(stream)
    assert np.mean([len(set(batch["sample"])) for batch in batches[:8]]) > 0.8 * size
    rows = [places([plain]).index(place) for place in order]
    assert all(same_bits(joined(batches, key), plain[key][rows]) for key in ("x", "y", "family"))
    assert [record for batch in batches for record in batch["parameters"]] == [
        plain["parameters"][r] for r in rows
    ]
    assert places(wavegen.Stream(config, size, shuffle=True, threads=1, prefetch=1, **options)) == order

    stream.set_epoch(3)
    later = places(stream)
    assert later != order and sorted(later) == sorted(order)
    for taken in (1, len(batches) // 2, len(batches) - 1):
        head = list(islice(stream, taken))
        resumed = wavegen.Stream(config, size, shuffle=True, **options)
        resumed.load_state_dict(stream.state_dict())
        assert places([*head, *resumed]) == later
    with pytest.raises(wavegen.ConfigError, match="shuffle"):
        wavegen.Stream(config, size, **options).load_state_dict(stream.state_dict())
    ranks = [wavegen.Stream(config, size, shuffle=True, rank=r, world_size=2, **options) for r in range(2)]
    assert sorted(places(ranks[0]) + places(ranks[1])) == sorted(order)


def test_an_endless_shuffled_stream_neither_repeats_nor_loses_items_between_epochs():
    stream, got = wavegen.Stream(FRAMES, 8, shuffle=True, endless=True), []
    for epoch in range(4):
        stream.set_epoch(epoch)
        got += places(islice(stream, 2))
    assert sorted(got) == [(sample, 0) for sample in range(64)] != got


@pytest.mark.heavy
def test_a_loader_of_the_train_split_counts_its_own_epochs():
    pytest.importorskip("torch")
    config, options = FRAMES | {"samples": {"train": 9, "valid": 2}}, {"shuffle": True, "transform": Noise(1)}

    def inputs(batches):
        return np.concatenate([batch["x"] for batch in batches])

    stream, (loader, resumed) = (
        wavegen.Stream(config, 4, **options),
        (wavegen.torch.loader(config, 4, **options) for _ in range(2)),
    )
    for epoch in range(2):
        stream.set_epoch(epoch)
        resumed.load_state_dict(loader.state_dict())
        assert same_bits(inputs(loader), inputs(stream)) and same_bits(inputs(resumed), inputs(stream))
    valid = wavegen.torch.loader(config, 4, split="valid", **options)
    assert same_bits(inputs(valid), inputs(valid))


@pytest.mark.heavy
def test_emulated_gpus_invert_and_shuffle_as_a_cpu_does():
    code = """
        config = mixed_config(grid={"shape": [41, 33]}, time={"steps": 4, "frames": 3}) | {"samples": 6}
        options = {"inverse": True, "shuffle": True, "stride": 1}
        on_gpus = wavegen.Stream(config, 5, device="cuda:0,1", **options)
        for batch, host in zip(on_gpus, wavegen.Stream(config, 5, **options), strict=True):
            assert all(same_bits(Imported(batch[key]).to_host(), host[key]) for key in "xy")
        with pytest.raises(wavegen.ConfigError, match="transform works on NumPy"):
            next(iter(wavegen.Stream(config, device="auto", transform=wavegen.transforms.Noise(1))))
    """
    emulate(code, gpus=2)
