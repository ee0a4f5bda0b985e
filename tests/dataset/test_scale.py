"""Many samples, shards and runs in little memory and few open files."""

import contextlib
import json
import resource
import shutil
import subprocess

import pytest
from support.storage import Job, contents, ends, fresh_contents, identities, sharded

TINY = {"grid": {"shape": [8, 8]}, "time": {"steps": 2}, "families": [{"type": "point", "width": 0.4}]}


def limit_files(count):
    return lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (count, count))


def peak_memory(job):
    """Run to the end, and return the most bytes resident."""
    process, peak = job.start("--quiet", "--threads", 2, preexec_fn=limit_files(256)), 0
    while process.poll() is None:
        with open(f"/proc/{process.pid}/status") as status:
            peak = max([peak, *(1024 * int(line.split()[1]) for line in status if line.startswith("VmHWM"))])
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(0.01)
    ends(process)
    return peak


@pytest.mark.heavy
def test_many_threads_make_do_with_few_open_files(gen):
    job = Job(gen, sharded(150, 1))
    job.run("--threads", 64, preexec_fn=limit_files(48))
    assert contents(job.folder) == fresh_contents(gen, sharded(150, 1))


LAYERS = {"speed": {"type": "layers", "range": [1, 2]}}
POINT = {"type": "point", "width": 0.1}
LINE = {"line": {"from": [0.1, 0.1], "to": [0.9, 0.7], "count": 10**6}}


@pytest.mark.heavy
@pytest.mark.parametrize(
    "changes",
    [
        {"families": [POINT | {"name": f"family {number}"} for number in range(10_000)]},
        {"families": [POINT | {"count": 10_000}]},
        {"receivers": {"positions": LINE, "every": 2}, "time": {"steps": 4}},
    ],
    ids=["families", "sources", "receivers"],
)
@pytest.mark.endurance
def test_the_most_of_each_thing_is_planned_and_made(gen, changes):
    job = Job(gen, sharded(1, medium=LAYERS) | changes)
    job.run()
    assert 0 < json.loads((job.folder / "plan.json").read_text())["label_error"] <= 0.01
    assert "intact" in job.verify("--resolve", 1)


@pytest.mark.heavy
@pytest.mark.endurance
def test_a_million_samples_in_two_thousand_shards(gen):
    tenth, job = (Job(gen, sharded(samples, 500, **TINY), f"{samples}") for samples in (10**5, 10**6))
    try:
        assert 0 < peak_memory(job) < peak_memory(tenth) + 30e6
        assert len(json.loads((job.folder / "manifest.json").read_text())["shards"]) == 2000
        before = identities(job.folder)
        assert "nothing to do" in job.run(preexec_fn=limit_files(256)).stderr
        assert identities(job.folder) == before
        said = job.verify(preexec_fn=limit_files(256))
        assert "1000000 samples in 2000 shards" in said and "duplicate" not in said
    finally:
        shutil.rmtree(job.folder, ignore_errors=True)
        shutil.rmtree(tenth.folder, ignore_errors=True)
