"""A dataset of spectra: its files, and every way of reading or making it again."""

import json

import h5py
import numpy as np
import pytest
import wavegen
from support import ENDURANCE, Gen, read, shards
from support.emulation import Run
from support.exports import assert_shows, pixels
from support.spectra import spectral
from support.surveys import solved

FREQUENCIES = [0.05, 0.08, 0.11]


def varied(shape=(20, 18), **output):
    depth = [4] * (len(shape) - 2)
    config = spectral(list(shape), [[5, 6, *depth], [8.5, 9, *depth]], FREQUENCIES, samples=4)
    return config | {
        "medium": {"speed": {"type": "random_field", "range": [0.9, 1.1], "cutoff": 2}},
        "solver": {"scheme": "verlet"},
        "receivers": {"positions": [[3, 3, *depth], [9, 7, *depth], [2, 8, *depth]]},
        "output": config["output"] | {"samples_per_shard": 2} | output,
    }


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return Gen(tmp_path_factory.mktemp("spectra")).dataset(varied())


def test_a_shard_and_the_manifest_name_the_axes(folder):
    manifest = json.loads((folder / "manifest.json").read_text())
    assert (manifest["format_version"], manifest["frequencies"]) == (3, FREQUENCIES)
    assert [(output["name"], output["role"]) for output in manifest["outputs"][1:]] == [
        ("spectrum", "target"),
        ("receiver_spectrum", "record"),
    ]
    with h5py.File(shards(folder)[0]) as shard:
        assert [scales[0].name for scales in shard["spectrum"].dims] == [
            "/sample",
            "/shot",
            "/frequency",
            "/x",
            "/y",
            "/part",
        ]
        assert shard["frequency"][...].tolist() == FREQUENCIES
        assert shard["spectrum"].shape == (2, 2, 3, 20, 18, 2)
        assert shard["receiver_spectrum"].shape == (2, 2, 3, 3, 2)
        assert np.array_equal(shard["target"], shard["spectrum"])
    assert "0.05, 0.08, 0.11" in (folder / "README.md").read_text() and (folder / "preview.png").exists()


def test_a_dataset_a_stream_and_a_solver_give_the_same_items(folder):
    data, streamed = wavegen.Dataset(folder), solved(varied())
    with wavegen.Solver(varied()) as solver:
        own = solver(speed=data[:]["x"])
        assert solver.frequencies.tolist() == data.frequencies.tolist() == FREQUENCIES
    for key, name in (("y", "spectrum"), ("receiver_spectrum", "receiver_spectrum")):
        for items in (data[:], streamed):
            assert np.array_equal(items[key], read(folder, name))
        assert np.allclose(own[name], read(folder, name), rtol=0, atol=1e-5)


def test_statistics_normalise_both_parts_alike(folder):
    data = wavegen.Dataset(folder, normalize=True)
    streamed = solved(varied(), normalize=folder)
    for key in ("y", "receiver_spectrum"):
        assert abs(data[:][key].mean()) < 1e-5 and data[:][key].std() == pytest.approx(1, rel=1e-4)
        assert np.array_equal(streamed[key], data[:][key])
    assert np.allclose(data.denormalize(data[0]["y"], "y"), read(folder, "spectrum")[0], rtol=0, atol=1e-6)


@pytest.mark.parametrize(
    "config",
    [
        varied(spectrum="receivers", compression="gzip", dtype="float16"),
        pytest.param(varied((10, 12, 9), compression="gzip"), marks=ENDURANCE),
    ],
    ids=["receivers", "3d"],
)
def test_it_resumes_verifies_and_exports(gen, config):
    folder = gen.dataset(config)
    lost, target = shards(folder)[1], wavegen.Dataset(folder)[:]["y"]
    before = lost.read_bytes()
    lost.unlink()
    gen.run("--config", folder / "config.json", "--output", folder)
    assert lost.read_bytes() == before and np.array_equal(solved(config)["y"], target)
    gen.run("verify", folder, "--resolve", 2)
    gen.run("export", folder, "--format", "npy", "--output", "arrays")
    name = "spectrum" if target.ndim == 7 else "receiver_spectrum"
    assert np.array_equal(np.load(gen.folder / f"arrays/train/{name}_00000.npy"), target)
    assert np.load(gen.folder / "arrays/frequency.npy").tolist() == FREQUENCIES
    gen.run("export", folder, "--output", "images")


def test_an_image_shows_the_real_part(gen, folder):
    options = ["--shot", 0, "--frequency", 1, "--grey", "--target-scale", 0.2]
    gen.run("export", folder, "--output", "images", *options)
    want = read(folder, "spectrum")[1, 0, 1, ..., 0]
    assert_shows(pixels(gen.folder / "images/train/00001_target.png"), want, -0.2, 0.2)


DUCT = varied((10, 9, 8), frequencies=[0.03]) | {"boundary": {"all": "wall", "x": ["wall", "open"]}}


@pytest.mark.heavy
@pytest.mark.parametrize(
    "config", [varied(), pytest.param(DUCT, marks=pytest.mark.endurance)], ids=["2d", "3d"]
)
def test_an_emulated_gpu_gives_the_same_bits(emulated, config):
    config = config | {"solver": {"tolerance": 0.05}}
    assert Run(emulated, config, "cuda").files == Run(emulated, config, "cpu").files
