"""Running again: resuming, extending, refusing and overwriting, alone and beside other runs."""

import errno
import json
import os
import random
import shutil
import signal
import time
from contextlib import suppress
from itertools import pairwise

import pytest
from support import DEVICE
from support.storage import (
    Job,
    contents,
    ends,
    fresh_contents,
    heavy,
    identities,
    paused,
    preload,
    shard_contents,
    sharded,
    wait_for_fault,
    wait_until,
)

SPLITS = {"train": 10, "valid": 4}


@pytest.fixture
def job(gen):
    return Job(gen, sharded(SPLITS))


@pytest.fixture
def clean(gen):
    return fresh_contents(gen, sharded(SPLITS))


def changed(before, after):
    return {name for name in before | after if name.endswith(".h5") and before.get(name) != after.get(name)}


def test_a_finished_dataset_is_left_alone_and_needs_no_device(job):
    job.run()
    before = identities(job.folder)
    assert "nothing to do" in job.run("--overwrite", "--device", "cuda:31").stderr
    assert "fault injected" not in job.run(env=job.fault("any", errno.EROFS, 1, 10**6)).stderr
    assert identities(job.folder) == before


DAMAGE = {
    "missing": lambda job: job.shard(1).unlink(),
    "empty": lambda job: os.truncate(job.shard(1), 0),
    "one byte short": lambda job: os.truncate(job.shard(1), job.shard(1).stat().st_size - 1),
    "zeros": lambda job: job.shard(1).write_bytes(bytes(job.shard(1).stat().st_size)),
    "misnumbered": lambda job: shutil.copy(job.shard(1, "valid"), job.shard(1)),
    "dangling link": lambda job: (job.shard(1).unlink(), job.shard(1).symlink_to("nowhere")),
}


@pytest.mark.parametrize("had_manifest", [True, False])
@pytest.mark.parametrize("damage", DAMAGE)
def test_only_a_damaged_shard_is_made_again(job, damage, had_manifest):
    job.run()
    want, before = contents(job.folder), identities(job.folder)
    DAMAGE[damage](job)
    if not had_manifest:  # as after a kill, which leaves the finding to whoever finishes
        (job.folder / "manifest.json").unlink()
        (job.folder / ".claims").mkdir()
    job.run()
    assert contents(job.folder) == want
    assert changed(before, identities(job.folder)) == {"data/train/waves_00001.h5"}


@pytest.mark.parametrize(
    "name", ["config.json", "plan.json", "manifest.json", "stats.yaml", "preview.png", "README.md"]
)
def test_a_lost_summary_file_comes_back(job, name):
    job.run()
    want, before = contents(job.folder), identities(job.folder)
    (job.folder / name).unlink()
    job.run()
    assert contents(job.folder) == want and not changed(before, identities(job.folder))


def test_a_foreign_shard_is_never_replaced(gen, job):
    job.run()
    shutil.copy(gen.dataset(sharded(SPLITS, seed=1)) / "data/train/waves_00001.h5", job.shard(1))
    before = identities(job.folder)
    assert "waves_00001.h5 is foreign" in job.run(status=1).stderr
    assert identities(job.folder) == before


def test_raising_samples_remakes_only_a_short_last_shard(gen, job):
    job.run()
    before = identities(job.folder)
    more = {"train": 14, "valid": 4, "test": 1}
    job.run("--set", f"samples={json.dumps(more)}")
    assert contents(job.folder) == fresh_contents(gen, sharded(more))
    assert json.loads((job.folder / "config.json").read_text())["samples"] == more
    assert changed(before, identities(job.folder)) == {
        "data/train/waves_00003.h5",
        "data/train/waves_00004.h5",
        "data/test/waves_00000.h5",
    }


def test_an_extension_removes_the_manifest_first(job):
    job.run()
    job.run("--set", "samples.train=20", env=job.fault("rename", "kill"), status=-signal.SIGKILL)
    assert not (job.folder / "manifest.json").exists()


@pytest.mark.parametrize(("samples", "status"), [(14, 0), (9, 2), (7, 2)])
def test_config_json_may_be_edited_to_raise_samples_but_not_to_lower_them(gen, job, samples, status):
    job.run()
    path = job.folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {"samples": SPLITS | {"train": samples}}))
    before = contents(job.folder)
    gen.run("--config", path, status=status)
    assert contents(job.folder) == (
        before if status else fresh_contents(gen, sharded(SPLITS | {"train": samples}))
    )


@pytest.mark.parametrize(
    "setting",
    [
        "seed=5",
        "samples.valid=3",
        "time.steps=22",
        "output.dtype=float16",
        "output.samples_per_shard=4",
        "name=other",
    ],
)
def test_another_config_is_refused_with_its_key(job, setting):
    job.run()
    before = identities(job.folder)
    said = job.run("--set", setting, status=2).stderr
    assert setting.split("=")[0] in said and "--overwrite" in said
    assert identities(job.folder) == before


def test_shards_of_another_config_are_safe_without_their_config_json(job):
    job.run()
    (job.folder / "config.json").unlink()
    before = identities(job.folder)
    job.run("--set", "seed=5", status=2)
    job.run("--set", "samples.train=6", status=2)
    assert identities(job.folder) == before


@pytest.mark.parametrize(
    ("change", "finished"), [({"seed": 5}, True), ({"seed": 5}, False), ({"name": "other"}, True)]
)
def test_an_edited_config_json_is_another_config(gen, job, change, finished):
    job.run(*[] if finished else ["--task", "1/3"])
    path = job.folder / "config.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | change))
    before = identities(job.folder)
    said = gen.run("--config", path, status=2).stderr
    assert "edited" in said and "--overwrite" in said and identities(job.folder) == before
    gen.run("--config", path, "--overwrite", "--device", DEVICE)
    kept = contents(job.folder, "config.edited.json")
    assert kept and contents(job.folder) == fresh_contents(gen, sharded(SPLITS, **change)) | kept


def test_the_original_config_mends_an_edited_config_json_and_keeps_the_shards(job):
    job.run()
    path, before = job.folder / "config.json", identities(job.folder)
    path.write_text(json.dumps(json.loads(path.read_text()) | {"seed": 5}))
    job.run("--overwrite")
    assert json.loads(path.read_text())["seed"] == 0 and not changed(before, identities(job.folder))


def test_overwrite_spares_a_users_file_that_is_only_named_like_a_shard(job):
    job.run()
    job.shard(99).write_text("mine")
    job.run("--set", "seed=5", "--overwrite")
    assert job.shard(99).read_text() == "mine"


def test_overwrite_clears_only_what_gen_wrote(gen, job):
    job.run()
    mine = [
        "notes.txt",
        "data/train/mine.h5",
        "data/train/waves_00000.h5.backup",
        "data/other/waves_00000.h5",
    ]
    for name in mine:
        (job.folder / name).parent.mkdir(exist_ok=True)
        shutil.copy(job.shard(0), job.folder / name)
    kept = {name: digest for name, digest in contents(job.folder).items() if name in mine}
    other = sharded({"test": 2}, name="other")
    Job(gen, other).run("--overwrite")
    assert contents(job.folder) == fresh_contents(gen, other) | kept


@pytest.mark.parametrize(
    "name", ["README.md", "config.json", "plan.json", "manifest.json", "data/train/waves_00000.h5"]
)
def test_a_users_own_files_are_never_written_over(job, name):
    (job.folder / name).parent.mkdir(parents=True)
    shutil.copy(job.config, job.folder / name)
    before = identities(job.folder)
    assert "gen did not write" in job.run("--overwrite", status=2).stderr
    assert identities(job.folder) == before


def test_static_shares_add_up(job, clean):
    job.run("--task", "1/3")
    assert set(contents(job.folder)) == {
        "config.json",
        "plan.json",
        "data/train/waves_00001.h5",
        "data/valid/waves_00001.h5",
    }
    assert "lacks 4 shards" in job.run("--task", "1/3").stderr
    for process in [job.start("--task", f"{task}/3") for task in (0, 2)]:
        ends(process)
    assert contents(job.folder) == clean


@pytest.mark.parametrize("task", ["3/3", "1", "-1/2", "0/0", "a/b", "1/2/3", "1/99999999999999999999"])
def test_a_bad_share_is_refused(job, task):
    assert "I/K" in job.run(f"--task={task}", status=2).stderr
    assert not job.folder.exists()


def test_an_empty_report_name_is_refused_before_the_work(job):
    assert "--report" in job.run("--report=", status=2).stderr
    assert not job.folder.exists()


def test_runs_share_the_work_without_repeating_any(gen):
    job = Job(gen, sharded(120, 2))
    reports = [gen.folder / f"report{rank}.json" for rank in range(5)]
    for process in [job.start("--report", report) for report in reports]:
        ends(process)
        assert (job.folder / "manifest.json").exists()
    assert sum(json.loads(report.read_text())["samples"] for report in reports) == 120
    assert contents(job.folder) == fresh_contents(gen, sharded(120, 2))


def test_an_array_may_overwrite(gen, job, clean):
    job.run("--set", "seed=9")
    for process in [job.start("--overwrite") for _ in range(4)]:
        ends(process)
    assert contents(job.folder) == clean


def test_of_two_configs_that_race_one_is_refused(gen):
    wanted = [fresh_contents(gen, sharded(seed=seed)) for seed in (0, 1)]
    for race in range(8):
        jobs = [Job(gen, sharded(seed=seed), f"race{race}") for seed in (0, 1)]
        processes = [job.start() for job in jobs]
        said = [ends(process, None) for process in processes]
        statuses = [process.returncode for process in processes]
        assert sorted(statuses) == [0, 2] and "seed" in said[statuses.index(2)]
        assert contents(jobs[0].folder) == wanted[statuses.index(0)]


def stuck_run(job, action, *more, host=None, call="link"):
    """A run that holds a claim and a temporary file, and gets no further with them."""
    env = job.fault(call, action, where="/data") | (preload(HOST=host) if host else {})
    process = job.start(*more, env=env)
    wait_for_fault(process)
    return paused(process) if action == "freeze" else process


def test_shares_that_mend_a_dataset_side_by_side_finish_it(job, clean):
    job.run()
    for number in (0, 1):
        os.truncate(job.shard(number), 100)
    slow = stuck_run(job, "freeze", "--task", "0/2")
    assert "lacks 1 shard" in job.run("--task", "1/2").stderr
    slow.send_signal(signal.SIGCONT)
    ends(slow)
    assert contents(job.folder) == clean


@pytest.mark.parametrize("had_manifest", [True, False])
def test_a_slow_share_leaves_the_last_ones_manifest(job, clean, had_manifest):
    if had_manifest:
        job.run()
        job.shard(1).unlink()
    slow = job.start("--task", "8/9", "--quiet", env=job.fault("unlink", "freeze", where="/manifest.json"))
    os.waitid(os.P_PID, slow.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    job.run()
    slow.send_signal(signal.SIGCONT)
    ends(slow)
    assert contents(job.folder) == clean


def test_a_share_with_nothing_to_mend_still_removes_a_false_manifest(job):
    job.run()
    os.truncate(job.shard(1), 100)
    assert "lacks 1 shard" in job.run("--task", "0/2").stderr
    assert not (job.folder / "manifest.json").exists()


def test_a_dead_runs_claims_are_taken_at_once(job, clean):
    dead = stuck_run(job, "kill")  # and not yet reaped by its parent
    job.run("--claim-timeout", 86400)
    ends(dead, -signal.SIGKILL)
    assert contents(job.folder) == clean


@pytest.mark.heavy
def test_a_live_claim_is_waited_for_whatever_its_clock_says(job, clean):
    holder = stuck_run(job, "hang", "--claim-timeout", 1, host="far")
    (heartbeat,) = (job.folder / ".claims").glob("run.far*")
    first_seen = {b"": time.monotonic()}  # by count
    waiter = job.start("--claim-timeout", 2)

    def has_beaten_for_three_seconds():
        with suppress(FileNotFoundError):
            os.utime(heartbeat, (0, 0))
            first_seen.setdefault(heartbeat.read_bytes(), time.monotonic())
        return len(first_seen) > 20

    wait_until(has_beaten_for_three_seconds)
    is_waiting = waiter.poll() is None and not (job.folder / "manifest.json").exists()
    # A count lasts for at most the two gaps round its first sighting.
    if max(later - earlier for earlier, later in pairwise([*first_seen.values(), time.monotonic()])) >= 1:
        pytest.skip("the machine stalled, so the holder may rightly have been taken for dead")
    assert is_waiting
    holder.kill()
    ends(holder, -signal.SIGKILL)
    with suppress(FileNotFoundError):
        os.utime(heartbeat, (2**31, 2**31))
    ends(waiter)
    assert contents(job.folder) == clean


@pytest.mark.heavy
def test_a_slow_read_of_a_heartbeat_does_not_count_as_silence(job, clean):
    holder = stuck_run(job, "hang", host="far")
    holder.kill()
    ends(holder, -signal.SIGKILL)
    waiter = paused(
        job.start("--claim-timeout", 1, env=job.fault("read", "freeze", where="/.claims/run.far"))
    )
    time.sleep(1)
    woken = time.monotonic()
    waiter.send_signal(signal.SIGCONT)
    ends(waiter)
    assert time.monotonic() - woken > 1 and contents(job.folder) == clean


@pytest.mark.parametrize("call", [heavy("write"), heavy("fsync"), "link"])
def test_a_run_that_was_taken_for_dead_does_no_harm_when_it_wakes(job, clean, call):
    sleeper = stuck_run(job, "freeze", host="far", call=call)
    job.run("--claim-timeout", 1)
    assert contents(job.folder) == clean
    sleeper.send_signal(signal.SIGCONT)
    ends(sleeper)
    assert contents(job.folder) == clean


def test_a_temporary_file_may_vanish_while_hdf5_creates_it(job, clean):
    sleeper = job.start(env=job.fault("lstat", "freeze", where="/data/train/.wavegen"))
    if os.waitid(os.P_PID, sleeper.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT).si_code != os.CLD_STOPPED:
        ends(sleeper)
        pytest.skip("this HDF5 does not look up a new file through lstat")
    (temporary,) = (job.folder / "data/train").glob(".wavegen*")
    temporary.unlink()
    sleeper.send_signal(signal.SIGCONT)
    ends(sleeper)
    assert contents(job.folder) == clean


@pytest.mark.parametrize("host", [None, heavy("far")])
def test_overwrite_waits_until_no_run_is_alive(gen, job, host):
    holder = stuck_run(job, "hang", "--claim-timeout", 1, host=host)
    wait_until(lambda: len(shard_contents(job.folder)) == 5)
    before = shard_contents(job.folder)
    assert f"process {holder.pid}" in job.run("--set", "seed=1", "--overwrite", status=2).stderr
    assert shard_contents(job.folder) == before
    holder.kill()
    ends(holder, -signal.SIGKILL)
    job.run("--set", "seed=1", "--overwrite", "--claim-timeout", 1)
    assert contents(job.folder) == fresh_contents(gen, sharded(SPLITS, seed=1))


@pytest.mark.heavy
def test_an_older_run_does_not_finish_a_dataset_that_was_extended(gen, job):
    older = stuck_run(job, "freeze")
    job.run("--set", "samples.train=20", "--claim-timeout", 1)
    older.send_signal(signal.SIGCONT)
    ends(older, 1)
    assert contents(job.folder) == fresh_contents(gen, sharded(SPLITS | {"train": 20}))


@pytest.mark.heavy
def test_random_kills_among_three_runs_lose_nothing(gen):
    for output in ({}, {"compression": "gzip"}):
        config = sharded({"train": 40, "test": 7}, output=output)
        began = time.monotonic()
        clean = fresh_contents(gen, config)
        length = time.monotonic() - began
        job = Job(gen, config)
        killed = 0
        for seed in range(50):
            rng = random.Random(f"{output} {seed}")
            processes = [job.start("--threads", 2) for _ in range(3)]
            for process in rng.sample(processes, rng.randint(1, 3)):
                time.sleep(rng.uniform(0, length / 2))
                process.kill()
            said = [ends(process, None) for process in processes]
            assert {process.returncode for process in processes} <= {0, -signal.SIGKILL}, (seed, said)
            killed += any(process.returncode for process in processes)
            assert shard_contents(job.folder).items() <= clean.items(), seed
            if any(process.returncode == 0 for process in processes):
                assert contents(job.folder).items() >= clean.items(), seed
            job.run()
            assert contents(job.folder) == clean, seed
            shutil.rmtree(job.folder)
        assert killed, "every run ended before its kill"
