"""gen slurm's script, and job arrays under a real Slurm on loopback."""

import os
import shlex
import shutil
import socket
import subprocess
import tempfile
from pathlib import Path

import pytest
from support import ROOT
from support.storage import ENDLESS, Job, contents, sharded, wait_until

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
        ["--tasks=2", "--time=1:2:3:4"],
        ["--tasks=2", "--time=1:2-3"],
        ["--tasks=2", "--device=tpu"],
        ["--tasks=2", "--gpus=a100"],
        ["--tasks=2", "--gpus=a b:1"],
        ["--tasks=2", "--sbatch=--comment=a\necho b"],
        ["--tasks=2", "--sbatch=--qos high"],
        ["--tasks=2", "--sbatch=-C"],
        ["--tasks=2", "--sbatch=--array=0-9"],
        ["--tasks=2", "--sbatch=--tim=5"],
    ],
)
def test_bad_options_print_no_script(gen, options):
    assert script_for(Job(gen, CONFIG), *options, status=2).stdout == ""


def test_a_full_disk_and_idle_tasks_are_only_warnings(gen):
    assert "not enough disk space" in script_for(Job(gen, sharded(10**12)), "--tasks", 2).stderr
    assert "some will only wait" in script_for(Job(gen, CONFIG), "--tasks", 50).stderr


def test_gpu_types_no_time_limit_and_further_options(gen):
    options = "--tasks 2 --time UNLIMITED --gpus a100_3g.20gb:2 --sbatch --qos=high --sbatch=exclusive"
    lines = script_for(Job(gen, CONFIG), *options.split()).stdout.splitlines()
    for directive in ["time=UNLIMITED", "gres=gpu:a100_3g.20gb:2", "qos=high", "exclusive"]:
        assert f"#SBATCH --{directive}" in lines


@pytest.mark.parametrize(("tasks", "warns"), [(1001, False), (1002, True)])
def test_an_array_past_slurms_usual_limit_is_warned_of(gen, tasks, warns):
    assert ("MaxArraySize" in script_for(Job(gen, CONFIG), "--tasks", tasks).stderr) == warns


@pytest.mark.parametrize(
    ("options", "warns"),
    [
        ("--time 30", True),
        ("--time 59:59", True),
        ("--time 0-1", True),
        ("", True),
        ("--time 48:00:00", False),
        ("--time 2-0", False),
        ("--time unlimited", False),
        ("--time 0", False),
        ("--time 30 --gpus 1", False),
        ("--time 30 --set output.samples_per_shard=4", False),
    ],
)
def test_a_shard_that_may_outlast_the_time_limit_is_warned_of(gen, options, warns):
    slow = ENDLESS | {"grid": {"shape": [501, 501]}, "time": {"steps": 10**6}}  # hours on 4 cores
    job = Job(gen, sharded(1024, 1024, **slow))
    said = script_for(job, "--tasks", 1, "--quiet", *options.split()).stderr
    assert ("time limit" in said and "samples_per_shard" in said) == warns


@pytest.mark.parametrize(("compression", "warns"), [("gzip", True), ("none", False)])
def test_compression_counts_in_a_shards_time(gen, compression, warns):
    config = sharded(1000, 1000, grid={"shape": [256, 256]}, time={"steps": 200, "frames": 101})
    options = ["--tasks=1", "--cpus=1", "--time=10", "--quiet", f"--set=output.compression={compression}"]
    assert ("time limit" in script_for(Job(gen, config), *options).stderr) == warns


@pytest.mark.parametrize(
    ("options", "cpus"),
    [("", 4), ("--gpus=2", 24), ("--gpus=2 --device=cpu", 4), ("--gpus=1 --set=time.steps=100000000", 4)],
)
def test_a_task_gets_the_cpus_that_keep_its_gpus_busy(gen, options, cpus):
    job = Job(gen, sharded(solver={"scheme": "verlet"}))
    assert f"#SBATCH --cpus-per-task={cpus}\n" in script_for(job, "--tasks=1", *options.split()).stdout


@pytest.mark.parametrize("option", ["--gpus-per-task=1", "--gpus=1", "--gres=gpu:a100:1"])
def test_gpus_asked_for_by_a_further_option_must_be_used(gen, option):
    done = script_for(Job(gen, CONFIG), "--tasks=1", f"--sbatch={option}")
    assert "--device='cuda'" in done.stdout and "no GPU" not in done.stderr
    assert "unset CUDA_VISIBLE_DEVICES" not in done.stdout


@pytest.mark.parametrize("inherited", ["CUDA_VISIBLE_DEVICES", "SLURM_JOB_GPUS", "SLURM_STEP_GPUS"])
def test_a_script_without_gpus_forgets_those_of_the_job_that_submitted_it(gen, inherited):
    job = Job(gen, CONFIG)
    script = 'srun() { shift 2; "$@"; }\n' + script_for(job, "--tasks=1").stdout
    subprocess.run(
        ["bash", "-c", script], cwd=gen.folder, env=os.environ | {inherited: "GPU-gone"}, check=True
    )
    assert (job.folder / "manifest.json").exists()


def test_a_line_break_in_a_path_starts_no_directive(gen):
    script = script_for(Job(gen, CONFIG, "a\n#PBS -N b\n#BSUB -J c"), "--tasks=1").stdout
    assert "#PBS" in script and "\n#PBS" not in script and "\n#BSUB" not in script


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
        control = ROOT / "tests/dataset/slurm/cluster.sh"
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
def test_further_options_reach_slurm_as_text(gen, cluster):
    comment = 'it\'s "$(touch x)" `y` \\ #1 --hold'
    job = Job(gen, CONFIG)
    options = ["--tasks=1", "--time=UNLIMITED", "--sbatch=--hold", f"--sbatch=--comment={comment}"]
    name = cluster.submit(job, script_for(job, *options).stdout)
    shown = cluster.call("squeue", "--noheader", f"--jobs={name}", "--format=%l|%r|%k")
    cluster.call("scancel", name)
    assert shown == f"UNLIMITED|JobHeldUser|{comment}\n"


@pytest.mark.heavy
def test_the_script_may_be_submitted_from_inside_another_job(gen, cluster):
    job = Job(gen, CONFIG)
    (gen.folder / "array.sh").write_text(script_for(job, "--tasks=2", "--cpus=1", "--mem=100M").stdout)
    outer = "#!/bin/bash\nsbatch --parsable array.sh >name\n"
    assert cluster.outcome(cluster.submit(job, outer, "--mem-per-cpu=50M", "--cpus-per-task=2")) == [
        "COMPLETED"
    ]
    name = (gen.folder / "name").read_text().strip()
    assert cluster.outcome(name) == ["COMPLETED"] * 2
    assert contents(job.folder) == contents(gen.dataset(CONFIG))


@pytest.mark.heavy
def test_a_task_gives_up_after_two_fruitless_runs_in_a_row(gen, cluster):
    job = Job(gen, sharded(**ENDLESS))
    script = script_for(job, "--tasks", 1, "--cpus", 1).stdout
    name = cluster.submit(job, script, "--export=ALL,SQUEUE_PARTITION=other,SQUEUE_STATES=PENDING")
    for run, state in enumerate(["PENDING", "PENDING", "PENDING", "FAILED"]):
        wait_until(lambda: list(job.folder.glob("data/train/.*")))
        if run == 1:  # as if another task had made a shard
            job.shard(99).touch()
        cluster.call("scancel", "--signal=USR1", name)
        wait_until(lambda: not {"RUNNING", "COMPLETING"} & set(cluster.states(name)))
        assert cluster.states(name) == [state], run
        if (
            state == "PENDING"
        ):  # Slurm would wait two minutes, and cannot start it in the second that it ended
            cluster.call("scontrol", "update", f"JobId={name}_0", "StartTime=now+2")
    assert "gives up" in (gen.folder / f"wavegen-waves-{name}_0.log").read_text()
    assert not list(gen.folder.glob("*.fruitless"))


@pytest.mark.heavy
def test_the_early_signal_puts_tasks_back_in_the_queue(gen, cluster):
    job = Job(gen, CONFIG)
    name, _ = stuck_array(job, cluster)
    cluster.call("scancel", "--signal=USR1", name)
    wait_until(lambda: not {"RUNNING", "COMPLETING"} & set(cluster.states(name)))
    assert cluster.states(name) == ["PENDING"] * 2
    cluster.call("scancel", name)
