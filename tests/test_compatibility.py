"""What a release promises: its datasets open for ever, and no later version adds other samples to them.

tests/compatibility/ holds datasets that releases wrote. Add to them, and never change one. Those under
superseded/ hold results that were wrong.

answers.json holds hashes of draws and fields for one revision of the numerics. If they change, raise
NUMERICS_REVISION, and renew them with `python tests/test_compatibility.py`. That also fills in a new case.
"""

import hashlib
import json
import os
import shutil
import tempfile
from pathlib import Path

import h5py
import numpy as np
import pytest
from support import ENDURANCE, ROOT, Gen, parameters, read, shards
from support.exports import assert_shows, header, pixels, recorded_scale
from support.storage import Job, contents, identities, tiny

FOLDER = ROOT / "tests/compatibility"
RELEASED = sorted(path.parent for path in FOLDER.rglob("config.json"))
FINISHED = [path for path in RELEASED if (path / "manifest.json").exists()]
ANSWERS = json.loads((FOLDER / "answers.json").read_text())


def each(folders):
    return pytest.mark.parametrize("old", folders, ids=lambda path: path.name, indirect=True)


def load(path):
    return json.loads(path.read_text())


@pytest.fixture
def old(request, tmp_path):
    """A copy whose config.json no version can read."""
    folder = Path(shutil.copytree(request.param, tmp_path / "old"))
    (folder / "config.json").write_text(json.dumps(load(folder / "config.json") | {"long_gone": 1}))
    return folder


def version(folder):
    with h5py.File(shards(folder)[0]) as shard:
        return f"wavegen {shard.attrs['generator_version']}"


def test_there_are_released_datasets():
    assert len(FINISHED) >= 17 and FOLDER / "1.1-unfinished" in RELEASED


@each(FINISHED)
def test_a_released_dataset_opens_whole(gen, old):
    import wavegen

    assert "complete and intact" in gen.run("verify", old).stdout
    dataset = wavegen.Dataset(old, verify=True)
    assert np.array_equal([dataset[i]["x"] for i in range(len(dataset))], read(old, "input"))
    assert np.array_equal([dataset[i]["y"] for i in range(len(dataset))], read(old, "target"))
    assert dataset.label_error == load(old / "manifest.json")["label_error"]


@each([FOLDER / "1.1-frames"])
def test_a_manifest_may_have_no_label_error(gen, old):
    import wavegen

    manifest = {key: value for key, value in load(old / "manifest.json").items() if "label" not in key}
    (old / "manifest.json").write_text(json.dumps(manifest))
    assert wavegen.Dataset(old).label_error is None
    gen.run("export", old, "--format", "npy", "--output", "out")
    assert "Not estimated" in (gen.folder / "out/README.md").read_text()


def stored_arrays(folder):
    """What docs/commands.md says that an export holds, taken from the train shards."""
    with h5py.File(shards(folder, "train")[0]) as shard:
        paths = [
            f"{group}/{name}" for group in ("t0_fields", "t1_fields", "scalars") for name in shard[group]
        ]
        paths += [name for name in ("traces", "shot_positions", "receiver_positions") if name in shard]
        axes = {name: shard[name][...] for name in ("time", "x", "y", "z", "trace_time") if name in shard}
    arrays = {path.split("/")[-1]: read(folder, path) for path in paths}
    if "shot_positions" not in arrays:
        return arrays | {"family": read(folder, "family")}, axes
    openfwi = {"speed_of_sound": arrays["speed_of_sound"][:, None], "traces": arrays["traces"][:, :, 1:]}
    return arrays | openfwi, axes | {"trace_time": axes["trace_time"][1:]}


@pytest.mark.parametrize("form", ["npy", "hdf5"])
@each(RELEASED)
def test_a_released_dataset_exports_its_arrays(gen, old, form):
    arrays, axes = stored_arrays(old)
    out = gen.folder / "out"
    gen.run("export", old, "--format", form, "--output", out, "--limit", len(parameters(old)))
    assert set(load(out / "export.json")["arrays"]) == set(arrays)
    for name, want in arrays.items():
        if form == "npy":
            got = np.load(out / f"train/{name}_00000.npy")
        else:
            with h5py.File(out / "train/part-00000.h5") as file:
                got = file[name][...]
        assert got.dtype == want.dtype and np.array_equal(got, want), name
    for name, want in axes.items():
        assert np.array_equal(np.load(out / f"{name}.npy"), want), name
    assert version(old) in (out / "README.md").read_text()


@each(RELEASED)
def test_a_released_dataset_exports_pictures(gen, old):
    count, out = len(parameters(old)), gen.folder / "out"
    gen.run("export", old, "--output", out, "--grey", "--metadata", "--limit", count)
    for side in ("input", "target"):
        values = read(old, side)[-1].astype(float)
        values = values[len(values) // 2 if side == "target" and "shots" in load(old / "config.json") else 0]
        values = values[..., values.shape[2] // 2] if values.ndim == 3 else values
        path = out / f"train/{count - 1:05}_{side}.png"
        assert_shows(pixels(path), values, *recorded_scale(path))
    lines = (out / "train/metadata.jsonl").read_text().splitlines()
    with h5py.File(shards(old)[0]) as shard:
        names = shard["family"].attrs["names"]
    assert [json.loads(line)["family"] for line in lines] == list(names[read(old, "family")])


@each([FOLDER / "1.1-frames"])
def test_an_export_keeps_the_credits_and_the_label_error(gen, old):
    gen.run("export", old, "--format", "hdf5", "--output", "out")
    card = (gen.folder / "out/README.md").read_text()
    assert header(card)["license"] == "cc-by-4.0" and header(card)["authors"] == ["A. Author"]
    assert f"mean {100 * load(old / 'manifest.json')['label_error']:.3g}%" in card


@each(RELEASED)
def test_a_released_dataset_is_never_added_to_or_mended(gen, old):
    config = load(old / "config.json")
    same_names = tiny(9, config["output"]["samples_per_shard"])
    before = identities(old)
    for command in (
        ["--config", gen.write(same_names), "--output", old],
        ["verify", old, "--repair"],
        ["verify", old, "--resolve", 1],
    ):
        assert version(old) in gen.run(*command, status=2).stderr
    assert identities(old) == before


@pytest.mark.parametrize(
    "lost",
    [[], ["manifest.json"], ["manifest.json", "data"], ["config.json"], ["config.json", "manifest.json"]],
)
def test_not_even_its_own_config_adds_to_it(gen, lost):
    job = Job(gen, (FOLDER / "format-1-plain/config.json").read_text())
    shutil.copytree(FOLDER / "format-1-plain", job.folder, ignore=shutil.ignore_patterns(*lost))
    before = identities(job.folder)
    said = job.run("--set", "samples.train=6", status=2).stderr
    assert "--overwrite" in said and ("wavegen 1.0" in said or lost == ["config.json", "manifest.json"])
    assert identities(job.folder) == before


@each([FOLDER / "1.1-frames", FOLDER / "1.1-receivers"])
def test_damage_to_a_released_dataset_is_found(gen, old):
    path = shards(old, "train")[0]
    with h5py.File(path) as shard:
        offset = shard["t0_fields/pressure"].id.get_offset()
    data = bytearray(path.read_bytes())
    data[offset] ^= 1
    path.write_bytes(data)
    done = gen.run("verify", old, status=1)
    assert "train sample 0 fails its checksum" in done.stdout and version(old) in done.stderr
    assert "corrupt" in gen.run("export", old, "--format", "npy", "--output", "out", status=1).stderr


@each([FOLDER / "1.1-unfinished"])
def test_an_unfinished_one_is_said_to_be_so(gen, old):
    done = gen.run("verify", old, status=1)
    assert "waves_00001.h5: missing" in done.stdout and "waves_00000" not in done.stdout
    assert version(old) in done.stderr


@each([FOLDER / "1.1-frames", FOLDER / "1.1-unfinished", FOLDER / "format-1-plain"])
def test_overwriting_removes_only_what_gen_wrote(gen, old):
    copies = {"notes.txt": "config.json", "data/train/waves_00099.h5": "config.json"}
    copies["data/train/backup_00000.h5"] = "data/train/waves_00000.h5"
    for name, source in copies.items():
        shutil.copy(old / source, old / name)
    mine = {name: contents(old)[name] for name in copies}
    # Their summaries have no mark, and so may have been edited.
    marked = {"README.md", "stats.yaml", "preview.png", "config.json", "manifest.json"}
    for name in contents(old).keys() & marked:
        mine[name.replace(".", ".edited.")] = hashlib.sha256((old / name).read_bytes()).hexdigest()
    os.truncate(old / "data/train/waves_00000.h5", 0)
    config = tiny(name="new")
    gen.run("--config", gen.write(config), "--output", old, "--overwrite")
    assert contents(old) == contents(gen.dataset(config)) | mine


@each([FOLDER / "1.1-frames"])
def test_overwriting_spares_a_users_plan_json(gen, old):
    (old / "plan.json").write_text('{"mine": 1}')
    before = identities(old)
    said = gen.run("--config", gen.write(tiny()), "--output", old, "--overwrite", status=2).stderr
    assert "plan.json that gen did not write" in said and identities(old) == before


def hashes(folder):
    """Of values alone, so that neither HDF5's version nor a new recorded key matters."""
    fields = hashlib.sha256()
    for path in shards(folder):
        with h5py.File(path) as shard:
            fingerprint = shard.attrs["fingerprint"]
            for group in ("t0_fields", "t1_fields"):
                for name in shard[group].attrs["field_names"]:
                    fields.update(shard[group][name][...].tobytes())
            for name in ("traces", "spectrum", "shot_positions", "receiver_positions"):
                fields.update(shard[name][...].tobytes() if name in shard else b"")
    keys = ("type", "position", "width", "amplitude", "normal", "radius", "slope", "cutoff")
    draws = [
        [d["family"], [[s.get(key) for key in keys] for s in d.get("sources", ())]]
        for d in parameters(folder)
    ]
    return {
        "fingerprint": fingerprint,
        "draws": hashlib.sha256(json.dumps(draws).encode()).hexdigest()[:16],
        "fields": fields.hexdigest()[:16],
    }


def revision(gen):
    return load(gen.dataset(tiny()) / "manifest.json")["revision"]


def test_the_answers_are_of_this_revision(gen):
    assert ANSWERS["revision"] == revision(gen), "renew them with `python tests/test_compatibility.py`"


@pytest.mark.parametrize("name", ANSWERS["cases"])
def test_a_config_still_gives_the_same_bits(gen, name):
    case = ANSWERS["cases"][name]
    assert hashes(gen.dataset(case["config"])) == case["hashes"], __doc__


# Without vectors these take 10 s or more, and the shorter cases run the same code.
LONG = ("open-order-6", "open-five-crossings", "open-box-two-crossings", "survey-3d-burst")


@pytest.mark.heavy
@pytest.mark.usefixtures("instruction_set")
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=ENDURANCE * (name in LONG)) for name in ANSWERS["cases"]]
)
def test_every_instruction_set_gives_those_bits(gen, name):
    test_a_config_still_gives_the_same_bits(gen, name)


def renew_answers(gen):
    cases = [
        f'    "{name}": {{\n      "config": {json.dumps(case["config"])},\n'
        f'      "hashes": {json.dumps(hashes(gen.dataset(case["config"])))}\n    }}'
        for name, case in ANSWERS["cases"].items()
    ]
    lines = ["{", f'  "revision": {revision(gen)},', '  "cases": {', ",\n".join(cases), "  }", "}\n"]
    (FOLDER / "answers.json").write_text("\n".join(lines))


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        renew_answers(Gen(Path(scratch)))
