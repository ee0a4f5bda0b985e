"""Signals, full disks and failing calls: a clear exit, no partial shard, and a rerun that finishes."""

import errno
import itertools
import os
import resource
import shutil
import signal

import pytest
from support.storage import (
    ENDLESS,
    SLOW_TO_PLAN,
    Job,
    contents,
    ends,
    fresh_contents,
    heavy,
    preload,
    shard_contents,
    sharded,
    showing,
    wait_for_fault,
    wait_until,
)

PLAIN = sharded({"train": 3, "test": 1}, 2)
GZIP = sharded(2, 2, output={"compression": "gzip"})


def assert_tidy(folder):
    assert not list(folder.rglob(".*"))


def fail_at_each_step(gen, config, call, action, stride=1):
    clean = fresh_contents(gen, config)
    job = Job(gen, config)
    for step in itertools.count(1, stride):
        done = job.run(env=job.fault(call, action, step), status=None)
        if "fault injected" not in done.stderr:
            assert done.returncode == 0 and step > 1
            return
        if action == "kill":
            assert done.returncode == -signal.SIGKILL
        else:
            assert done.returncode == 1 and os.strerror(action) in done.stderr, done.stderr
            assert_tidy(job.folder)
        named = {name: digest for name, digest in contents(job.folder).items() if "/." not in f"/{name}"}
        assert named.items() <= clean.items(), done.stderr
        assert "manifest.json" not in named or named == clean, done.stderr
        job.run()
        assert contents(job.folder) == clean, done.stderr
        shutil.rmtree(job.folder)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("fsync", errno.EIO),
        ("link", errno.EDQUOT),
        ("rename", errno.ENOSPC),
        ("mkdir", errno.EROFS),
        ("close", errno.EDQUOT),
    ],
)
@pytest.mark.parametrize("stride", [5, heavy(1)])
def test_a_failed_call_loses_nothing(gen, call, cause, stride):
    fail_at_each_step(gen, PLAIN, call, cause, stride)


@pytest.mark.parametrize("stride", [37, heavy(1)])
@pytest.mark.parametrize("config", [PLAIN, GZIP], ids=["plain", "gzip"])
def test_a_failed_write_loses_nothing(gen, config, stride):
    fail_at_each_step(gen, config, "write", errno.ENOSPC, stride)


@pytest.mark.heavy
def test_a_kill_at_any_step_loses_nothing(gen):
    fail_at_each_step(gen, sharded(1), "any", "kill")


@pytest.mark.heavy
def test_a_kill_at_any_step_of_an_overwrite_loses_nothing(gen):
    clean, old = fresh_contents(gen, sharded(1, seed=1)), gen.dataset(PLAIN)
    job = Job(gen, sharded(1, seed=1))
    for step in range(1, 25):
        shutil.rmtree(job.folder, ignore_errors=True)
        shutil.copytree(old, job.folder)
        job.run("--overwrite", env=job.fault("any", "kill", step), status=-signal.SIGKILL)
        job.run("--overwrite")
        assert contents(job.folder) == clean


@pytest.mark.parametrize("first", [8, 20, 40])
@pytest.mark.parametrize("config", [PLAIN, GZIP], ids=["plain", "gzip"])
def test_a_disk_that_stays_full_is_named(gen, config, first):
    job = Job(gen, config)
    said = job.run(env=job.fault("write", errno.ENOSPC, first, 10**6), status=1).stderr
    assert "No space left on device; free some space" in said
    assert_tidy(job.folder)


@pytest.mark.parametrize(
    ("call", "action"), [("write", "short"), ("link", errno.EPERM), ("fallocate", errno.EOPNOTSUPP)]
)
def test_a_plainer_file_system_will_do(gen, call, action):
    job = Job(gen, PLAIN)
    job.run(env=job.fault(call, action, 1, 10**6))
    assert contents(job.folder) == fresh_contents(gen, PLAIN)


@pytest.mark.parametrize("limit", [100, 5000, 30000])
@pytest.mark.parametrize("config", [PLAIN, GZIP], ids=["plain", "gzip"])
def test_a_file_size_limit_is_named(gen, config, limit):
    job = Job(gen, config)
    done = job.run(status=1, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit)))
    assert "ulimit -f" in done.stderr and not shard_contents(job.folder)
    assert_tidy(job.folder)


def test_a_file_in_place_of_the_folder_is_named(gen):
    job = Job(gen, PLAIN)
    job.folder.write_text("mine")
    assert "Not a directory" in job.run(status=1).stderr
    assert job.folder.read_text() == "mine"


def test_free_space_is_checked_for_what_is_left_to_write(gen):
    job = Job(gen, sharded(40, 10))
    room = preload(FREE=200_000)
    assert "not enough disk space" in job.run(env=room, status=1).stderr
    assert not job.folder.exists()
    for task in range(3):
        job.run("--task", f"{task}/4", env=room)
    job.run(env=room)
    job.run("--set", "seed=1", "--overwrite", env=room)
    assert "may run out" in job.run("--set", "output.compression=gzip", "--output", "packed", env=room).stderr


def test_an_absurd_number_of_samples_is_refused_at_once(gen):
    job = Job(gen, sharded(10**12))
    assert "not enough disk space" in job.run(status=1).stderr
    assert not job.folder.exists()


@pytest.mark.parametrize(
    ("amplitude", "status", "words"),
    [(3e38, 1, "is not finite"), (1e-37, 1, "underflows float32"), (0, 1, "is all zero")],
)
def test_an_extreme_amplitude_is_for_the_run_to_name_and_not_the_planner(gen, amplitude, status, words):
    family = {"type": "point", "width": 0.1, "amplitude": amplitude, "count": 5, "position": [0.5, 0.4]}
    job = Job(gen, sharded(1, families=[family], medium={"speed": {"type": "layers", "range": [1, 2]}}))
    assert f"train sample 0 {words}" in job.run(status=status).stderr


@pytest.mark.parametrize(
    ("changes", "status", "words"),
    [
        ({"time": {"steps": 10**11}}, 2, "too many to plan for"),
        ({"grid": {"shape": [800] * 3}, "output": {"shape": [8] * 3}}, 1, "memory"),
    ],
)
def test_what_is_too_large_to_plan_is_refused_before_anything_is_written(gen, changes, status, words):
    def limit_memory():
        resource.setrlimit(resource.RLIMIT_AS, (2**31, 2**31))

    if os.environ.get("WAVEGEN_SANITIZED"):
        pytest.skip("a sanitizer needs more address space than the limit")
    job = Job(gen, sharded(1, boundary="open") | changes)
    assert words in job.run("--threads=1", "--device=cpu", status=status, preexec_fn=limit_memory).stderr
    assert not job.folder.exists()


def test_a_sample_that_overflows_is_named(gen):
    family = {"type": "point", "width": 0.1, "amplitude": 1e6, "splits": ["test"]}
    config = sharded({"train": 3, "test": 1}, output={"dtype": "float16"})
    job = Job(gen, config | {"families": [{"type": "ring", "width": 0.1, "splits": ["train"]}, family]})
    said = job.run(status=1).stderr
    assert "float16" in said and "test sample 0" in said
    assert not job.shard(0, "test").exists() and not (job.folder / "manifest.json").exists()
    assert_tidy(job.folder)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGUSR1])
def test_a_signal_stops_a_long_solve(gen, number):
    job = Job(gen, sharded(**ENDLESS))
    process = job.start()
    wait_until(lambda: list(job.folder.glob("data/train/.*")))
    process.send_signal(number)
    assert "again to finish" in ends(process, 75)
    assert_tidy(job.folder)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT])
def test_a_signal_stops_the_planning_and_nothing_is_written(gen, number):
    job = Job(gen, SLOW_TO_PLAN)
    with showing(job, "making the plan: 0/", *job.arguments()) as process:
        process.send_signal(number)
        assert process.wait(200) == 75
    assert not job.folder.exists()


def test_a_stopped_run_is_finished_by_the_next(gen):
    job = Job(gen, sharded(60))
    process = job.start(env=job.fault("link", "freeze", 2, where="/data"))
    wait_for_fault(process)
    os.waitpid(process.pid, os.WUNTRACED)
    process.terminate()
    process.send_signal(signal.SIGCONT)
    ends(process, 75)
    assert shard_contents(job.folder)
    job.run()
    assert contents(job.folder) == fresh_contents(gen, sharded(60))


@pytest.mark.heavy
def test_a_signal_stops_a_run_that_is_stuck(gen):
    job = Job(gen, PLAIN)
    process = job.start(env=job.fault("write", "hang", where="/data") | preload(HOST="far"))
    wait_for_fault(process)
    process.terminate()
    ends(process, 75)
    assert not list(job.folder.rglob("*.tmp"))
    job.run("--claim-timeout", 86400)  # its claims are free, though it was on another host
    assert contents(job.folder) == fresh_contents(gen, PLAIN)
