"""gen export as .npy and plain HDF5: every bit against the shards."""

import json
import re
import shutil

import h5py
import numpy as np
import pytest
from support import ROOT, parameters, read, shards
from support.exports import EMITTERS, SURVEY, header, pixels, snippets
from support.package import same_bits
from support.storage import tiny

SAMPLES = {"train": 5, "test": 1}
RICH = {
    "time": {"steps": 4, "frames": 3},
    "medium": {"speed": {"type": "layers", "range": [1, 2]}, "density": {"uniform": [1, 3]}},
    "families": [{"type": "point", "width": 0.3}, {"type": "ring", "width": 0.3}],
}
FIELDS = {"fields": ["pressure", "velocity"]}
STORED = ["t0_fields/pressure", "t0_fields/speed_of_sound", "t0_fields/density", "t1_fields/velocity"]
CASES = {
    "float16": (tiny(SAMPLES, output=FIELDS | {"dtype": "float16"}, **RICH), STORED),
    "gzip": (tiny(SAMPLES, output=FIELDS | {"dtype": "float64", "compression": "gzip"}, **RICH), STORED),
    "advection": (
        tiny(
            SAMPLES,
            grid={"shape": [10, 9, 8]},
            equation={"type": "advection", "velocity": [{"uniform": [0, 1]}, 1, 0]},
        ),
        ["t0_fields/concentration", *(f"scalars/velocity_{axis}" for axis in "xyz")],
    ),
    "emitters": (EMITTERS | {"samples": SAMPLES}, ["t0_fields/pressure", "traces", "receiver_positions"]),
}


def export(gen, dataset, form, *options):
    gen.run("export", dataset, "--output", form, "--format", form, *options)
    return gen.folder / form


def arrays_of(folder, split):
    """All the arrays of a split in either format, joined over their files."""
    parts = {}
    for path in sorted((folder / split).iterdir()):
        if path.suffix == ".h5":
            with h5py.File(path) as file:
                found = {name: array[...] for name, array in file.items()}
        else:
            name = path.stem.rsplit("_", 1)[0]
            found = {name: np.load(path) if path.suffix == ".npy" else path.read_bytes().splitlines()}
        for name, values in found.items():
            parts.setdefault(name, []).append(values)
    arrays = {name: np.concatenate(values) for name, values in parts.items()}
    return [json.loads(text) for text in arrays.pop("parameters")], arrays


@pytest.mark.parametrize("case", CASES)
def test_all_arrays_have_the_bits_of_the_shards(gen, case):
    config, paths = CASES[case]
    dataset = gen.dataset(config)
    for form in ["npy", "hdf5"]:
        folder = export(gen, dataset, form, "--samples-per-file=3")
        record = json.loads((folder / "export.json").read_text())
        for split in SAMPLES:
            drawn, arrays = arrays_of(folder, split)
            stored = {path.split("/")[-1]: read(dataset, path, split) for path in [*paths, "family"]}
            assert drawn == parameters(dataset, split)
            assert arrays.keys() == stored.keys() == record["arrays"].keys()
            assert [name for name in stored if not same_bits(arrays[name], stored[name])] == []
        for name, entry in record["arrays"].items():
            assert (entry["dtype"], (1, *entry["shape"])) == (arrays[name].dtype, arrays[name].shape)
        with h5py.File(shards(dataset)[0]) as shard:
            axes = {name: shard[name][...] for name in ["time", "x", "y", "z", "trace_time"] if name in shard}
        assert {path.stem for path in folder.glob("*.npy")} == axes.keys()
        assert all(same_bits(np.load(folder / f"{name}.npy"), values) for name, values in axes.items())


@pytest.mark.parametrize("form", ["npy", "hdf5"])
def test_shots_have_openfwis_shapes(gen, form):
    dataset = gen.dataset(SURVEY)
    folder = export(gen, dataset, form)
    arrays, traces = arrays_of(folder, "train")[1], read(dataset, "traces")
    assert traces[:, :, -1].all() and np.abs(traces[:, :, 0]).max() < 1e-6 * np.abs(traces).max()
    assert arrays["traces"].shape == (3, 3, 30, 4) and same_bits(arrays.pop("traces"), traces[:, :, 1:])
    assert same_bits(arrays.pop("speed_of_sound"), read(dataset, "input"))
    assert sorted(arrays) == ["receiver_positions", "shot_positions"]
    assert all(same_bits(values, read(dataset, name)) for name, values in arrays.items())
    assert np.load(folder / "trace_time.npy") == pytest.approx(0.02 * np.arange(1, 31))
    assert not (folder / "time.npy").exists()


def test_receivers_that_follow_the_shots_have_a_position_for_each(gen):
    offsets = np.array([[0.1, 0.05], [0.2, 0]])
    dataset = gen.dataset(SURVEY | {"receivers": {"positions": offsets.tolist(), "relative": True}})
    arrays = arrays_of(export(gen, dataset, "npy"), "train")[1]
    assert arrays["receiver_positions"] == pytest.approx(arrays["shot_positions"][:, :, None] + offsets)
    assert "offsets from each shot" in (dataset / "README.md").read_text()


def test_a_file_holds_500_samples_and_the_card_says_what_was_left_out(gen):
    dataset = gen.dataset(tiny({"train": 510, "test": 2}, 300))
    folder = export(gen, dataset, "npy", "--split=train", "--limit=503")
    assert [len(np.load(path)) for path in sorted(folder.glob("*/pressure_*"))] == [500, 3]
    assert same_bits(arrays_of(folder, "train")[1]["pressure"], read(dataset, "t0_fields/pressure")[:503])
    assert "only part of the samples above: the first 503 of train." in (folder / "README.md").read_text()


def test_the_exports_card_has_the_datasets_facts_and_instructions_that_work(gen, monkeypatch):
    dataset = gen.dataset(tiny({"valid": 2}, license="mit", boundary="open", **RICH))
    folder = export(gen, dataset, "npy")
    card, original = (folder / "README.md").read_text(), (dataset / "README.md").read_text()
    assert original[original.index("## Problem") : original.index("## Loading")] in card
    assert header(card)["license"] == "mit" and "viewer" not in header(card) and "only part" not in card
    assert np.array_equal(
        pixels(folder / re.search(r"\]\((.*png)\)", card)[1]), pixels(dataset / "preview.png")
    )
    monkeypatch.chdir(folder)
    exec(snippets(folder)[0], names := {})
    assert same_bits(names["pressure"], read(dataset, "t0_fields/pressure", "valid")[0])
    (command,) = re.findall(r"^gen (.*?) *#", card, re.MULTILINE)
    gen.run(*command.split(), cwd=folder)
    assert shards(folder / "again")[0].read_bytes() == shards(dataset)[0].read_bytes()


def test_a_released_dataset_is_exported_without_its_old_label_error(gen):
    dataset = shutil.copytree(ROOT / "tests/compatibility/format-1-plain", gen.folder / "released")
    folder = export(gen, dataset, "hdf5")
    assert same_bits(arrays_of(folder, "train")[1]["pressure"], read(dataset, "t0_fields/pressure"))
    card = (folder / "README.md").read_text()
    assert "Made by wavegen 1.0.0" in card and "Not estimated" in card
