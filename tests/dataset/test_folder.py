"""A run that wakes to find its folder moved, removed or replaced exits 1, and harms nothing."""

import os
import shutil
import signal

import pytest
from support.storage import Job, contents, ends, fresh_contents, identities, paused, preload, tiny

CONFIG = tiny({"train": 3, "valid": 1}, 1)
# The call before which a run is paused, the part of the path that it is for, and which such call it is.
MOMENTS = {
    "making a folder": ("mkdir", "/data", 1),
    "claiming": ("open", "/.claims/train.", 3),
    "checking the folder": ("openat", "/config.json", 2),
    "writing a shard": ("fsync", "/data/train/.wavegen", 1),
    "publishing a shard": ("link", "/data", 2),
    "starting to finish": ("unlink", "/manifest.json", 1),
    "publishing statistics": ("rename", "/stats.yaml", 1),
    "publishing the manifest": ("rename", "/manifest.json", 1),
}


def freeze(job, call, where, number=1):
    """As on another host, so that others may take it for dead."""
    return job.fault(call, "freeze", number, where=where) | preload(HOST="far")


def paused_run(job, moment, *more):
    return paused(job.start(*more, env=freeze(job, *MOMENTS[moment])))


def wake(process, status):
    process.send_signal(signal.SIGCONT)
    return ends(process, status)


@pytest.fixture
def job(gen):
    return Job(gen, CONFIG)


@pytest.mark.parametrize("moment", MOMENTS)
def test_a_moved_folder_is_not_made_again_and_can_be_finished_where_it_is(gen, job, moment):
    run = paused_run(job, moment)
    moved = Job(gen, CONFIG, "moved")
    job.folder.rename(moved.folder)
    assert "moved or removed" in wake(run, 1)
    assert not job.folder.exists()
    moved.run()
    assert contents(moved.folder) == fresh_contents(gen, CONFIG)


@pytest.mark.parametrize("share", ["0/1", "0/2"])
@pytest.mark.parametrize("emptied", [False, True])
def test_a_removed_folder_fails_the_run(job, share, emptied):
    run = paused_run(job, "publishing a shard", "--task", share)
    shutil.rmtree(job.folder)
    if emptied:
        job.folder.mkdir()
    assert "moved or removed" in wake(run, 1)
    assert job.folder.exists() == emptied and not contents(job.folder)


OTHERS = {
    "finished": (tiny(2, 1, seed=1), []),
    "unfinished": (CONFIG | {"seed": 1}, ["--task", "1/4"]),
    "smaller": (tiny(1, 1), []),
}


@pytest.mark.parametrize(
    "other",
    ["finished", *(pytest.param(other, marks=pytest.mark.heavy) for other in ("unfinished", "smaller"))],
)
@pytest.mark.parametrize("moment", MOMENTS)
def test_a_dataset_that_took_the_path_is_left_alone(gen, job, moment, other):
    run = paused_run(job, moment)
    shutil.rmtree(job.folder)
    config, more = OTHERS[other]
    Job(gen, config).run(*more)
    before = identities(job.folder)
    assert "was replaced" in wake(run, 1)
    assert identities(job.folder) == before


@pytest.mark.parametrize(
    "moment", ["claiming", pytest.param("publishing the manifest", marks=pytest.mark.heavy)]
)
def test_a_dataset_that_overwrote_a_paused_runs_is_left_alone(gen, job, moment):
    run = paused_run(job, moment)
    Job(gen, OTHERS["finished"][0]).run("--overwrite", "--claim-timeout", 1)
    before = identities(job.folder)
    assert "was replaced" in wake(run, 1)
    assert identities(job.folder) == before
    job.verify()


@pytest.mark.parametrize(
    "moment", ["checking the folder", "publishing a shard", "starting to finish", "publishing the manifest"]
)
def test_a_fresh_start_of_the_same_dataset_is_finished(gen, job, moment):
    run = paused_run(job, moment)
    shutil.rmtree(job.folder)
    job.run("--task", "1/4")
    wake(run, 0)
    assert contents(job.folder) == fresh_contents(gen, CONFIG)


@pytest.mark.parametrize("call", ["unlink", "rename"])
def test_an_extension_does_not_carry_over_to_another_dataset(gen, job, call):
    job.run()
    where = "/manifest.json" if call == "unlink" else "/config.json"
    run = paused(job.start("--set", "samples.train=5", env=freeze(job, call, where)))
    job.folder.rename(gen.folder / "moved")
    Job(gen, OTHERS["finished"][0]).run()
    before = identities(job.folder)
    assert "another dataset" in wake(run, 2)
    assert identities(job.folder) == before


@pytest.mark.parametrize("seed", [0, 1], ids=["a sound copy", "other data"])
@pytest.mark.parametrize(("call", "where"), [("open", "/data/valid/"), ("unlink", "/manifest.json")])
def test_a_repair_leaves_a_dataset_that_took_the_path_alone(gen, job, call, where, seed):
    job.run()
    os.truncate(job.shard(0), 100)
    repair = paused(
        job.start_command("verify", job.folder, "--repair", "--threads=1", env=freeze(job, call, where))
    )
    job.folder.rename(gen.folder / "moved")
    job.run("--set", f"seed={seed}")
    before = identities(job.folder)
    wake(repair, 1)
    assert identities(job.folder) == before
