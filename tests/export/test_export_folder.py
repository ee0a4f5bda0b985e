"""An export's folder: files that are there, damaged samples, full disks and kills."""

import errno
import json
import shutil
import signal

import h5py
import pytest
from support import Gen, shards
from support.storage import contents, preload, reseal, tiny

FORMS = {
    "npy": (["--format=npy", "--samples-per-file=2"], "train/pressure_00001.npy"),
    "hdf5": (["--format=hdf5", "--samples-per-file=2"], "train/part-00001.h5"),
    "metadata": (["--metadata", "--side-by-side", "--threads=1"], "train/00002.png"),
    "pairs": (["--threads=1"], "train/00002_input.png"),
}


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return Gen(tmp_path_factory.mktemp("dataset")).dataset(tiny({"train": 4, "test": 1}))


@pytest.fixture(scope="module")
def other_dataset(tmp_path_factory):
    return Gen(tmp_path_factory.mktemp("other")).dataset(tiny(2, seed=1))


class Export:
    def __init__(self, gen, dataset, form):
        self.gen, self.dataset, self.form, self.folder = gen, dataset, form, gen.folder / "exported"
        self.options, self.late_file = FORMS[form]

    def run(self, *more, **options):
        return self.gen.run(
            "export", self.dataset, "--output", self.folder, *self.options, *more, **options
        ).stderr

    def fresh(self, *more):
        self.run(*more, "--output=fresh")
        return contents(self.gen.folder / "fresh")

    def put(self, name):
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_text("mine")


@pytest.fixture(params=FORMS)
def export(request, gen, dataset):
    return Export(gen, dataset, request.param)


def counts(folder):
    (record,) = {folder / "export.json", folder / "scale.json"} & set(folder.iterdir())
    return json.loads(record.read_text())["samples"]


def test_a_users_file_in_the_way_stays_and_nothing_is_written(export):
    export.put(export.late_file)
    before = contents(export.folder)
    assert f"{export.late_file} is there already" in export.run("--overwrite", status=2)
    assert contents(export.folder) == before


def test_a_file_with_one_bit_changed_stays(export):
    export.run()
    changed = bytearray((export.folder / export.late_file).read_bytes())
    changed[len(changed) // 2] ^= 1
    (export.folder / export.late_file).write_bytes(changed)
    before = contents(export.folder)
    assert f"{export.late_file} is there already" in export.run("--overwrite", status=2)
    assert contents(export.folder) == before


def test_overwrite_removes_an_earlier_export_and_nothing_else(export, other_dataset):
    export.run()
    names = ["config.json", "train/00009.png", "test/pressure_00009.npy", "valid/metadata.jsonl"]
    for name in names:
        export.put(name)
    shutil.copy(export.folder / export.late_file, export.folder / "test/copy")
    before = contents(export.folder)
    assert "--overwrite" in export.run("--limit=2", status=2)
    export.dataset = other_dataset
    assert "--overwrite" in export.run(status=2)
    assert contents(export.folder) == before
    export.run("--overwrite")
    assert contents(export.folder) == export.fresh() | {name: before[name] for name in [*names, "test/copy"]}


@pytest.mark.parametrize("order", [("train", "test"), ("test", "train")])
def test_splits_that_are_exported_one_by_one_make_the_whole(export, order):
    for split in order:
        export.run("--split", split)
    export.run("--split=train", "--overwrite")
    assert contents(export.folder) == export.fresh()


def test_a_split_never_removes_the_others_nor_joins_another_dataset(export, other_dataset):
    export.run("--split=test")
    before = contents(export.folder)
    export.dataset = other_dataset
    assert "has another dataset" in export.run("--split=train", "--overwrite", status=2)
    assert contents(export.folder) == before


def test_a_split_that_is_killed_leaves_the_others_on_record(export):
    export.run("--split=test")
    fault = preload(
        FOLDER=f".{export.late_file.split('/')[1]}.tmp", CALL="write", ACTION="kill", FIRST=1, LAST=9
    )
    export.run("--split=train", env=fault, status=-signal.SIGKILL)
    assert counts(export.folder) == {"train": 0, "valid": 0, "test": 1}
    export.run("--split=train", "--overwrite")
    assert contents(export.folder) == export.fresh()


def test_images_leave_the_arrays_of_their_folder_alone(gen, dataset):
    Export(gen, dataset, "npy").run()
    arrays = contents(gen.folder / "exported")
    Export(gen, dataset, "pairs").run("--overwrite")
    assert arrays.items() < contents(gen.folder / "exported").items()


def test_a_readme_that_is_there_is_never_replaced(gen, dataset):
    export = Export(gen, dataset, "npy")
    export.put("README.md")
    assert "README.generated.md" in export.run("--overwrite")
    assert (export.folder / "README.md").read_text() == "mine"
    before = contents(dataset)
    assert "holds a dataset" in export.run("--overwrite", "--output", dataset, status=2)
    assert contents(dataset) == before


@pytest.mark.parametrize("action", [errno.ENOSPC, "kill"])
def test_an_export_that_is_cut_short_leaves_only_whole_files_and_no_record(export, action):
    whole = export.fresh()
    # The first write to the late file goes wrong, or of the larger ones the second.
    hidden = f".{export.late_file.split('/')[1]}.tmp"
    fault = preload(
        FOLDER=hidden,
        CALL="write",
        ACTION=action,
        FIRST=2 if export.form in ("npy", "hdf5") else 1,
        LAST=1000,
    )
    said = export.run(env=fault, status=-signal.SIGKILL if action == "kill" else 1)
    left = contents(export.folder)
    if action == "kill":
        left = {name: digest for name, digest in left.items() if "/." not in name}
    else:
        assert f"{export.late_file}: No space left" in said
    assert (
        left
        and left.items() < whole.items()
        and not {export.late_file, "export.json", "scale.json"} & left.keys()
    )
    export.run("--overwrite")
    assert contents(export.folder) == whole


def test_a_sample_that_fails_its_checksum_is_never_exported(export):
    export.dataset = shutil.copytree(export.dataset, export.gen.folder / "copy")
    shard = shards(export.dataset, "train")[1]
    with h5py.File(shard) as file:
        offset = file["t0_fields/pressure"].id.get_offset()
    with shard.open("r+b") as file:
        file.seek(offset)
        file.write(b"\1\2\3")
    reseal(shard)
    assert "train sample 2 fails its checksum" in export.run(status=1)
    assert not (export.folder / export.late_file).exists() and not list(export.folder.glob("*.json"))


def test_damaged_parameters_are_never_exported(gen, dataset):
    export = Export(gen, shutil.copytree(dataset, gen.folder / "copy"), "npy")
    shard = shards(export.dataset, "train")[0]
    before, _, after = shard.read_bytes().rpartition(b'"amplitude": 1')
    shard.write_bytes(before + b'"amplitude": 7' + after)
    assert f"{shard.name} is corrupt" in export.run(status=1)
    assert not contents(export.folder)
