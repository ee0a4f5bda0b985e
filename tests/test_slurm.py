"""gen slurm's script, and job arrays under a real Slurm on loopback."""

import os
import shlex
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from storage import Job, contents, sharded, wait_until
from support import ROOT

AWKWARD = 'it\'s a $(touch x) `y` "%j" \\ folder\n#SBATCH --nonsense'
CONFIG = sharded({"train": 60, "valid": 9})


def script_for(job, *options, **more):
    return job.gen.run("slurm", "--config", job.config.name, "--output", job.folder.name, *options, **more)


def test_options_become_directives(gen):
    options = (
        "--tasks 8 --at-once 2 --partition gpu --account lab-1 --time 1-12:00 --gpus 2 --cpus 6 --mem 8G"
    )
    job = Job(gen, CONFIG)
    lines = script_for(job, *options.split()).stdout.splitlines()
    wanted = "array=0-7%2 partition=gpu account=lab-1 time=1-12:00 gres=gpu:2 cpus-per-task=6 mem=8G"
    for directive in [*wanted.split(), "requeue", "open-mode=append", "signal=USR1@30"]:
        assert f"#SBATCH --{directive}" in lines
    assert "    --device='cuda' \\" in lines and not job.folder.exists()


@pytest.mark.parametrize(
    "options",
    [
        [],
        ["--tasks=0"],
        ["--tasks=2", "--partition=a\nb"],
        ["--tasks=2", "--time=2h"],
        ["--tasks=2", "--device=tpu"],
    ],
)
def test_bad_options_print_no_script(gen, options):
    assert script_for(Job(gen, CONFIG), *options, status=2).stdout == ""


def test_a_full_disk_and_idle_tasks_are_only_warnings(gen):
    assert "not enough disk space" in script_for(Job(gen, sharded(10**12)), "--tasks", 2).stderr
    assert "some will only wait" in script_for(Job(gen, CONFIG), "--tasks", 50).stderr


def test_paths_and_settings_stay_text(gen):
    job = Job(gen, CONFIG, AWKWARD)
    script = script_for(job, "--tasks", 2, "--set", f"description={AWKWARD}\r\n").stdout
    srun = 'srun() { shift 2; "$@"; }\n'
    subprocess.run(["bash", "-c", srun + script], cwd=gen.folder.parent, check=True)
    assert contents(job.folder) == contents(gen.dataset(CONFIG | {"description": f"{AWKWARD}\r\n"}))


def free_ports():
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return [str(server.getsockname()[1]) for server in (first, second)]


class Cluster:
    def __init__(self, folder):
        inherited = {
            key: value for key, value in os.environ.items() if not key.startswith(("SLURM", "SBATCH"))
        }
        self.env = inherited | {"SLURM_CONF": str(folder / "slurm.conf")}

    def call(self, *command, **options):
        done = subprocess.run(command, env=self.env, text=True, capture_output=True, timeout=200, **options)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def submit(self, job, script, *options):
        return self.call("sbatch", "--parsable", *options, input=script, cwd=job.gen.folder).strip()

    def states(self, name):
        return self.call(
            "squeue", "--noheader", "--array", "--states=all", f"--jobs={name}", "--format=%T"
        ).split()

    def outcome(self, name):
        wait_until(lambda: not {"PENDING", "RUNNING", "COMPLETING"} & set(self.states(name)))
        return self.states(name)


@pytest.fixture(scope="module")
def cluster():
    if os.geteuid() != 0 or not all(map(shutil.which, ["slurmctld", "slurmd", "munged"])):
        pytest.skip("a test cluster needs root, slurm-wlm and munge")
    # munged wants a short path that everyone may pass through.
    with tempfile.TemporaryDirectory(dir="/tmp", prefix="wavegen-slurm-") as folder:
        control = ROOT / "tests/slurm/cluster.sh"
        try:
            subprocess.run([control, "start", folder, *free_ports()], check=True)
            yield Cluster(Path(folder))
        finally:
            subprocess.run([control, "stop", folder], check=True)


def plain_script(job):
    return (
        "#!/bin/bash\nexec " + shlex.join(map(str, [job.gen.program, *job.arguments("--threads", 1)])) + "\n"
    )


@pytest.mark.heavy
def test_any_array_completes_the_dataset(gen, cluster):
    clean = contents(gen.dataset(CONFIG))
    arrays = {"0-7": 8, "1-4": 4, "0-15:4": 4, "1,3,7": 3, "0-3%2": 4}
    jobs = {array: Job(gen, CONFIG, f"array {array}") for array in arrays}
    names = {array: cluster.submit(job, plain_script(job), f"--array={array}") for array, job in jobs.items()}
    for array, tasks in arrays.items():
        assert cluster.outcome(names[array]) == ["COMPLETED"] * tasks
        assert contents(jobs[array].folder) == clean


@pytest.mark.heavy
def test_the_printed_script_works_as_printed(gen, cluster):
    job = Job(gen, CONFIG, AWKWARD)
    name = cluster.submit(job, script_for(job, "--tasks", 3, "--partition", "main", "--time", 10).stdout)
    assert cluster.outcome(name) == ["COMPLETED"] * 3
    assert contents(job.folder) == contents(gen.dataset(CONFIG))
    assert "is complete" in (gen.folder / f"wavegen-waves-{name}_2.log").read_text()


def stuck_array(job, cluster):
    """Two tasks of the printed script, which hang on a shard or wait for one that does."""
    settings = job.fault("link", "hang", 2, where="/data")
    stall = shlex.join(["env", *(f"{key}={value}" for key, value in settings.items())])
    script = script_for(job, "--tasks", 2, "--cpus", 1).stdout
    name = cluster.submit(job, script.replace(f"'{job.gen.program}'", f"{stall} '{job.gen.program}'"))
    logs = [job.gen.folder / f"wavegen-waves-{name}_{task}.log" for task in (0, 1)]
    wait_until(lambda: len(list(job.folder.glob(".claims/run.*"))) == 2)
    wait_until(lambda: any(log.exists() and "fault injected" in log.read_text() for log in logs))
    return name, script


@pytest.mark.heavy
def test_a_cancelled_array_stays_so_and_a_subset_finishes_it(gen, cluster):
    job = Job(gen, CONFIG)
    name, script = stuck_array(job, cluster)
    cluster.call("scancel", name)
    assert cluster.outcome(name) == ["CANCELLED"] * 2 and not (job.folder / "manifest.json").exists()
    assert cluster.outcome(cluster.submit(job, script, "--array=1")) == ["COMPLETED"]
    assert contents(job.folder) == contents(gen.dataset(CONFIG))


@pytest.mark.heavy
def test_the_early_signal_puts_tasks_back_in_the_queue(gen, cluster):
    job = Job(gen, CONFIG)
    name, _ = stuck_array(job, cluster)
    cluster.call("scancel", "--signal=USR1", name)
    wait_until(lambda: not {"RUNNING", "COMPLETING"} & set(cluster.states(name)))
    assert cluster.states(name) == ["PENDING"] * 2
    cluster.call("scancel", name)
