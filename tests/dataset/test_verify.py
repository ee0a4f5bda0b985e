"""gen verify: each kind of damage is named, and the advice mends it."""

import json
import os
import random
import re
import shutil
import zlib

import h5py
import numpy as np
import pytest
from support.storage import Job, contents, heavy, identities, reseal, sharded

SPLITS = {"train": 7, "valid": 2}


@pytest.fixture
def job(gen):
    job = Job(gen, sharded(SPLITS))
    job.run()
    return job


def flip(path, offset, bit=0):
    data = bytearray(path.read_bytes())
    data[offset] ^= 1 << bit
    path.write_bytes(data)


def flip_in(path, name, offset=0):
    with h5py.File(path) as shard:
        start = shard[name].id.get_offset()
    flip(path, start + offset)


def forge(job, change):
    """Change train sample 4 as a faulty solver might have: all checksums fit."""
    with h5py.File(job.shard(1), "r+") as shard:
        values = change(shard["t0_fields/pressure"][1])
        shard["t0_fields/pressure"][1], shard["checksum"][1] = values, zlib.crc32(values.tobytes())
    reseal(job.shard(1))
    (job.folder / "manifest.json").unlink()
    job.run()


DAMAGE = {
    "missing": lambda job: job.shard(1).unlink(),
    "truncated: it has 20000 of": lambda job: os.truncate(job.shard(1), 20000),
    "truncated: it has 0": lambda job: os.truncate(job.shard(1), 0),
    "train sample 4 fails its checksum": lambda job: flip_in(job.shard(1), "t0_fields/pressure", 15000),
    "corrupt: its bytes": lambda job: flip_in(job.shard(1), "moments", 9),
    "corrupt, or foreign": lambda job: job.shard(1).write_bytes(bytes(50000)),
    "misnumbered: it starts at train sample 0": lambda job: shutil.copy(job.shard(0), job.shard(1)),
    "train sample 4 is not finite": lambda job: forge(job, lambda values: values * np.float32("nan")),
}


@pytest.mark.parametrize("words", DAMAGE)
def test_damage_is_named_and_repaired(job, words):
    want = contents(job.folder)
    DAMAGE[words](job)
    before = identities(job.folder)
    said = job.verify(status=1)
    assert [words in line for line in said.splitlines() if ".h5" in line] == [
        True
    ] and "waves_00001.h5" in said
    assert ("--repair" in said) == (words != "missing") and "run gen again" in said
    assert identities(job.folder) == before

    job.verify("--repair", status=1)
    assert not job.shard(1).exists() and job.shard(0).exists()
    job.run()
    kept = contents(job.folder, "*.kept")
    assert contents(job.folder) == want | kept and bool(kept) == ("checksum" in words or "bytes" in words)
    assert "intact" in job.verify()


@pytest.mark.parametrize("output", [{}, {"compression": "gzip"}], ids=["plain", "gzip"])
def test_any_flipped_bit_is_reported(gen, output):
    job = Job(
        gen,
        sharded(120, 2, output=output, grid={"shape": [8, 8]}, families=[{"type": "point", "width": 0.4}]),
    )
    job.run()
    rng = random.Random(1)
    for number in range(60):
        size = job.shard(number).stat().st_size
        flip(job.shard(number), rng.randrange(size if number % 2 else 3000), rng.randrange(8))
    assert len(set(re.findall(r"waves_\d+\.h5: corrupt", job.verify(status=1)))) == 60


def test_strays_are_reported_and_only_gens_own_removed(job):
    shutil.copy(job.shard(0), job.shard(9))
    mine = job.folder / "data/train/mine.h5"
    mine.write_text("mine")
    said = job.verify("--repair", status=1)
    assert "waves_00009.h5: misnumbered" in said and "mine.h5: foreign" in said and "move away" in said
    assert mine.exists() and not job.shard(9).exists()


@pytest.mark.parametrize("is_finished", [True, False])
@pytest.mark.parametrize("change", [{"seed": 1}, {"samples": {"train": 2}}, {"samples": {"train": 5}}])
def test_repair_spares_the_shards_when_config_json_is_what_changed(job, change, is_finished):
    if not is_finished:
        (job.folder / "manifest.json").unlink()
    path = job.folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    before = identities(job.folder)
    assert "check that config.json" in job.verify("--repair", status=1)
    assert identities(job.folder) == before


@pytest.mark.parametrize("name", ["manifest.json", "stats.yaml", "config.json"])
@pytest.mark.parametrize("spoil", [os.unlink, lambda path: os.truncate(path, 100)], ids=["missing", "cut"])
def test_a_spoilt_summary_is_reported_and_rewritten(job, name, spoil):
    want = contents(job.folder)
    spoil(job.folder / name)
    assert name in job.verify(status=1)
    job.run()
    assert contents(job.folder) == want


def test_a_comment_in_config_json_is_no_damage(job):
    path = job.folder / "config.json"
    path.write_text("// mine\n" + path.read_text())
    assert "intact" in job.verify()


def test_a_folder_that_is_no_dataset_is_bad_usage(gen):
    assert "not a dataset" in gen.run("verify", gen.folder, status=2).stderr


def test_equal_samples_are_only_a_warning(gen, job):
    assert "duplicate" not in job.verify()
    fixed = [{"type": "point", "position": [0.5, 0.4], "width": 0.1}]
    twins = Job(gen, sharded(2, 1, families=fixed), "twins")
    twins.run()
    assert "train sample 1 equals train sample 0" in twins.verify()


def test_splits_that_share_a_sample_fail_the_check(job):
    with h5py.File(job.folder / "data/valid/waves_00000.h5") as shard:
        forge(job, lambda _: shard["t0_fields/pressure"][1])
    before = identities(job.folder)
    assert "valid sample 1 equals train sample 4" in job.verify("--repair", status=1)
    assert identities(job.folder) == before


def test_splits_may_share_samples_if_the_config_asks_for_that(gen):
    np.save(gen.folder / "in.npy", np.random.default_rng(0).normal(size=(2, 40, 32)))
    family = {"type": "file", "path": "in.npy", "entries": "restart"}
    job = Job(gen, sharded({"train": 2, "test": 1}, families=[family]))
    job.run()
    assert "test sample 0 equals train sample 0" in job.verify()


def test_equal_checksums_alone_are_not_duplicates(job):
    def collide(_):
        with h5py.File(job.shard(0)) as shard:
            data = bytearray(shard["t0_fields/pressure"][0].tobytes())
        for at, byte in enumerate(bytes.fromhex("410671db01")):  # CRC-32's own polynomial
            data[at + 1] ^= byte
        return np.frombuffer(data, np.float32).reshape(2, 40, 32)

    forge(job, collide)
    with h5py.File(job.shard(0)) as first, h5py.File(job.shard(1)) as second:
        assert first["checksum"][0] == second["checksum"][1]
    assert "duplicate" not in job.verify()


def resolved_error(said):
    return float(re.search(r"relative error is (\S+)", said)[1])


@pytest.mark.parametrize(
    ("changes", "least", "most"),
    [
        ({}, 1e-9, 1e-5),
        ({"output": {"dtype": "float16", "shape": [20, 16], "fields": ["pressure", "velocity"]}}, 1e-5, 1e-3),
        ({"output": {"compression": "gzip", "mantissa_bits": 6}}, 1e-4, 1e-2),
        ({"output": {"dtype": "float64"}, "solver": {"precision": "float64", "order": 4}}, 0, 1e-14),
        ({"solver": {"scheme": "exact"}}, 1e-9, 1e-5),
        ({"medium": {"speed": {"type": "inclusions", "range": [1, 2]}}, "boundary": "open"}, 1e-9, 1e-5),
        ({"equation": {"type": "heat", "diffusivity": {"uniform": [1, 2]}}}, 1e-9, 1e-5),
    ],
)
def test_resolving_finds_only_rounding_also_after_a_move(gen, changes, least, most):
    job = Job(gen, sharded(SPLITS, **changes))
    job.run()
    job.config.unlink()
    job.folder = job.folder.rename(gen.folder / "moved")
    said = job.verify("--resolve", 100)
    assert "re-solved 9 samples" in said and least <= resolved_error(said) < most


def test_resolving_accepts_a_sample_of_which_only_rounding_is_left(gen):
    emitter = {"type": "emitter", "margin": 0.3, "wavelet": {"type": "ricker", "frequency": 1.5}}
    config = sharded(2, grid={"shape": [32, 32]}, boundary="open", time={"end": 10}, families=[emitter])
    job = Job(gen, config | {"solver": {"scheme": "verlet"}})
    job.run()
    assert resolved_error(job.verify("--resolve", 2, "--repair")) > 1e-3 and job.shard(0).exists()


def test_resolving_finds_a_wrong_label(job):
    forge(job, lambda values: values * np.float32([[[1]], [[1.01]]]))
    job.verify()
    assert "train sample 4 is" in job.verify("--resolve", 9, "--repair", status=1)
    assert not job.shard(1).exists()


@pytest.mark.parametrize(
    ("changes", "status"),
    [
        heavy(
            {"medium": {"speed": {"type": "layers", "range": [1, 2]}, "density": 3}, "boundary": "wall"}, 0
        ),
        ({"boundary": "open", "solver": {"scheme": "verlet"}}, 0),
        ({"medium": {"speed": {"uniform": [1, 2]}}, "output": {"fields": ["pressure", "velocity"]}}, 0),
        ({"equation": {"type": "advection", "velocity": [{"uniform": [-1, 1]}, 0.5]}}, 0),
        ({"output": {"shape": [20, 16]}}, 1),
    ],
)
def test_resolving_without_the_input_files(gen, changes, status):
    with h5py.File(gen.folder / "drawings.h5", "w") as drawings:
        drawings["fields"] = np.random.default_rng(0).normal(size=(3, 40, 32))
    job = Job(
        gen, sharded(3, families=[{"type": "file", "path": "drawings.h5", "dataset": "fields"}], **changes)
    )
    job.run()
    assert resolved_error(job.verify("--resolve", 3)) < 1e-5
    (gen.folder / "drawings.h5").unlink()
    job.verify()
    said = job.verify("--resolve", 3, status=status)
    assert "resampled" in said if status else resolved_error(said) < 1e-5


def test_without_the_input_files_no_shard_is_called_wrong(gen):
    np.save(gen.folder / "in.npy", np.random.default_rng(0).normal(size=(6, 40, 32)))
    job = Job(gen, sharded(6, families=[{"type": "file", "path": "in.npy"}]))
    job.run()
    forge(job, lambda values: values * np.float32([[[1]], [[2]]]))
    assert "wrong: train sample 4" in job.verify("--resolve", 6, status=1)
    (gen.folder / "in.npy").unlink()
    said = job.verify("--resolve", 6, "--repair", status=1)
    assert "needs the input files to judge it" in said and "wrong" not in said and job.shard(1).exists()
