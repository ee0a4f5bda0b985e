"""gen replaces or removes only shards that nobody has changed, and that it can make again."""

import json
import os
import shutil

import h5py
import numpy as np
import pytest
from support.storage import Job, contents, fresh_contents, identities, shard_contents, tiny

CONFIG = tiny(5, 3)  # its second shard is short


@pytest.fixture
def job(gen):
    job = Job(gen, CONFIG)
    job.run()
    return job


def add_array(path):
    with h5py.File(path, "a") as shard:
        shard["my_labels"] = np.arange(1000)


def add_attribute(path):
    with h5py.File(path, "a") as shard:
        shard.attrs["checked"] = 1


def rescale(path):
    with h5py.File(path, "a") as shard:
        shard["t0_fields/pressure"][...] *= 2


def rescale_one_sample(path):
    with h5py.File(path, "a") as shard:
        shard["t0_fields/pressure"][0] *= 2


def put_behind_a_user_block(path):
    with h5py.File(path, "w", userblock_size=512) as file:
        file["mine"] = np.arange(1000)


def keep_only_the_target(path):
    with h5py.File(path) as shard:
        target = shard["target"][...]
    with h5py.File(path, "w") as shard:
        shard["target"] = target


def add_bytes(path):
    with path.open("ab") as file:
        file.write(b"a note")


EDITS = [
    add_array,
    add_attribute,
    rescale,
    rescale_one_sample,
    put_behind_a_user_block,
    keep_only_the_target,
    add_bytes,
    lambda path: path.write_text("mine"),
]
each_edit = pytest.mark.parametrize("edit", EDITS, ids=lambda edit: edit.__name__)


@each_edit
def test_neither_an_extension_nor_a_repair_loses_an_edit(job, edit):
    edit(job.shard(1))
    edited = contents(job.folder)["data/train/waves_00001.h5"]
    before = identities(job.folder)
    said = job.run("--set", "samples=6", "--overwrite", status=1).stderr
    assert "waves_00001.h5" in said and "move it away" in said and identities(job.folder) == before
    job.verify("--repair", status=1)
    assert edited in contents(job.folder).values()


def test_an_edited_full_shard_stays_in_the_dataset(gen, job):
    add_array(job.shard(0))
    edited = job.shard(0).read_bytes()
    assert "nothing to do" in job.run().stderr
    job.run("--set", "samples=6")
    assert "edited" in job.verify("--repair", status=1)
    assert job.shard(0).read_bytes() == edited
    assert job.shard(1).read_bytes() == (gen.dataset(tiny(6, 3)) / "data/train/waves_00001.h5").read_bytes()


@each_edit
def test_overwriting_keeps_an_edited_shard_under_another_name(gen, job, edit):
    edit(job.shard(1))
    edited = contents(job.folder)["data/train/waves_00001.h5"]
    assert "kept as" in job.run("--set", "seed=1", "--overwrite", "--quiet").stderr
    kept = {"data/train/waves_00001.h5.kept": edited}
    assert contents(job.folder) == fresh_contents(gen, CONFIG | {"seed": 1}) | kept


def test_a_kept_shard_is_not_replaced_by_the_next(job):
    edited = set()
    for seed in (1, 2):
        add_array(job.shard(0))
        edited.add(contents(job.folder)["data/train/waves_00000.h5"])
        job.run("--set", f"seed={seed}", "--overwrite")
    assert set(contents(job.folder, "*.kept*").values()) == edited


@pytest.mark.parametrize("lost_bytes", [0, 1])
def test_a_repair_keeps_another_datasets_shard(gen, job, lost_bytes):
    want = contents(job.folder)
    shutil.copy(gen.dataset(CONFIG | {"seed": 1}) / "data/train/waves_00001.h5", job.shard(1))
    os.truncate(job.shard(1), job.shard(1).stat().st_size - lost_bytes)
    kept = {"data/train/waves_00001.h5.kept": contents(job.folder)["data/train/waves_00001.h5"]}
    assert "foreign: its fingerprint" in job.verify("--repair", status=1)
    job.run()
    assert contents(job.folder) == want | kept


@pytest.mark.parametrize("spoil", [os.unlink, lambda path: np.save(path, np.ones((5, 12, 8)))])
def test_a_repair_needs_the_input_files(gen, spoil):
    fields = np.random.default_rng(0).normal(size=(5, 12, 8))
    np.save(gen.folder / "in.npy", fields)
    job = Job(gen, CONFIG | {"families": [{"type": "file", "path": "in.npy"}]})
    job.run()
    want = shard_contents(job.folder)
    os.truncate(job.shard(0), job.shard(0).stat().st_size - 1)
    spoil(gen.folder / "in.npy")
    before = identities(job.folder)
    assert "put back the input files" in job.verify("--repair", status=1)
    assert identities(job.folder) == before
    np.save(gen.folder / "in.npy", fields)
    assert "(removed)" in job.verify("--repair", status=1)
    job.run()
    assert shard_contents(job.folder) == want


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("config", ["--set", "samples=6"]),
        ("manifest", ["--set", "samples=6"]),
        *[(name, ["--set", "seed=1", "--overwrite"]) for name in ("config", "manifest", "plan")],
    ],
)
def test_a_note_in_a_record_is_kept(job, name, options):
    path = job.folder / f"{name}.json"
    edited = path.read_text().replace("{", '{\n  "//": "mine",' if name != "config" else "{ // mine", 1)
    path.write_text(edited)
    assert "kept as" in job.run(*options).stderr
    kept = job.folder / f"{name}.edited.json"
    assert kept.read_text() == edited and list(job.folder.glob("*.edited.*")) == [kept]
    assert "mine" not in path.read_text() and "intact" in job.verify()


def test_a_licence_that_is_added_to_config_json_reaches_the_cards(gen, job):
    path = job.folder / "config.json"
    edited = "// mine\n" + json.dumps(json.loads(path.read_text()) | {"license": "mit"})
    path.write_text(edited)
    gen.run("--config", path, "--output", job.folder)
    gen.run("export", job.folder, "--format", "npy", "--output", gen.folder / "arrays")
    assert all(
        "Licence: mit" in (top / "README.md").read_text() for top in (job.folder, gen.folder / "arrays")
    )
    assert path.read_text() == edited


@pytest.mark.parametrize("name", ["waves_00000.h5", "*.h5"])
def test_overwriting_spares_shards_that_are_the_configs_input(job, name):
    family = {"type": "file", "path": str(job.folder / "data/train" / name), "dataset": "target"}
    before = identities(job.folder)
    changes = ["--set", f"families={json.dumps([family])}", "--set", "samples=1"]
    assert "input files are at" in job.run(*changes, "--overwrite", status=2).stderr
    assert identities(job.folder) == before


def test_an_export_writes_through_no_link(gen, job):
    first, links = gen.folder / "first", gen.folder / "links"
    gen.run("export", job.folder, "--format", "npy", "--output", first)
    shutil.copytree(first, links, copy_function=os.symlink)
    before = identities(first)
    gen.run("export", job.folder, "--format", "npy", "--output", links, "--overwrite", status=2)
    assert identities(first) == before == identities(links)


def test_a_report_replaces_only_an_unchanged_report(gen):
    job = Job(gen, CONFIG)
    config = job.config.read_text()
    assert job.config.name in job.run("--report", job.config, status=2).stderr
    assert job.config.read_text() == config and not job.folder.exists()
    report = gen.folder / "report.json"
    for samples in (5, 0):
        job.run("--report", report)
        assert json.loads(report.read_text())["samples"] == samples
    report.write_text(report.read_text().replace('"status"', '"note": "mine", "status"'))
    job.run("--report", report, status=2)
    assert json.loads(report.read_text())["note"] == "mine"
