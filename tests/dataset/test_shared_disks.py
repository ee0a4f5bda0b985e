"""What NFS, Lustre and object stores do to a run: stale handles, refused locks and missing calls."""

import errno
import itertools
import shutil

import h5py
import numpy as np
import pytest
from support.storage import Job, contents, fresh_contents, heavy, preload, tiny

PLAIN = tiny(2, 2)
GZIP = tiny(2, 2, output={"compression": "gzip"})
CLAIMS, TEMPORARY_SHARDS, TEMPORARY_SUMMARIES = "/.claims/", "/data/train/.wavegen", "/.wavegen"


def stale_at_each_step(gen, config, call, where, stride):
    clean = fresh_contents(gen, config)
    job = Job(gen, config)
    for step in itertools.count(1, stride):
        said = job.run("--batch", 1, env=job.fault(call, errno.ESTALE, step, where=where)).stderr
        if "fault injected" not in said:
            assert step > 1
            return
        named = {name: digest for name, digest in contents(job.folder).items() if "/." not in f"/{name}"}
        assert named == clean, said
        shutil.rmtree(job.folder)


@pytest.mark.parametrize("stride", [17, heavy(1)])
@pytest.mark.parametrize("call", ["open", "read", "write", "close", "unlink"])
def test_a_stale_claim_is_another_runs(gen, call, stride):
    stale_at_each_step(gen, PLAIN, call, CLAIMS, stride)


@pytest.mark.parametrize(
    ("config", "call", "where", "stride"),
    [
        (PLAIN, "open", TEMPORARY_SHARDS, 1),
        (PLAIN, "write", TEMPORARY_SHARDS, 29),
        (GZIP, "write", TEMPORARY_SHARDS, 29),
        (PLAIN, "fsync", TEMPORARY_SHARDS, 1),
        (PLAIN, "write", TEMPORARY_SUMMARIES, 3),
        heavy(PLAIN, "write", TEMPORARY_SUMMARIES, 1),
        heavy(PLAIN, "write", TEMPORARY_SHARDS, 1),
        heavy(GZIP, "write", TEMPORARY_SHARDS, 1),
    ],
)
def test_a_stale_temporary_file_is_made_again(gen, config, call, where, stride):
    stale_at_each_step(gen, config, call, where, stride)


@pytest.mark.parametrize(
    ("where", "shards"), [(CLAIMS + "train", 200), (TEMPORARY_SHARDS, 1), (TEMPORARY_SUMMARIES, 1)]
)
def test_a_mount_that_stays_stale_ends_the_run(gen, where, shards):
    job = Job(gen, tiny(shards, 1))
    job.run(env=job.fault("open", errno.ESTALE, 1, 10**9, where=where), status=1)
    assert not (job.folder / "manifest.json").exists()


def test_no_file_is_locked_whatever_the_environment_asks(gen):
    with h5py.File(gen.folder / "speed.h5", "w") as file:
        file["speed"] = np.linspace(1, 2, 12 * 8).reshape(12, 8)
    job = Job(gen, PLAIN | {"medium": {"speed": {"type": "file", "path": "speed.h5"}}})
    refusing = preload(FOLDER=gen.folder, CALL="flock", ACTION=errno.ENOLCK, LAST=10**9)
    refusing["HDF5_USE_FILE_LOCKING"] = "TRUE"
    assert "fault injected" not in job.run(env=refusing).stderr + job.verify("--resolve", 1, env=refusing)


@pytest.mark.parametrize(("call", "cause"), [("rename", errno.ENOSYS), ("write", errno.ENOTSUP)])
def test_an_object_store_is_named_as_the_likely_cause(gen, call, cause):
    job = Job(gen, PLAIN)
    assert "object store" in job.run(env=job.fault(call, cause, 1, 10**9), status=1).stderr
