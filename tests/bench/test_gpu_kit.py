"""The GPU kit's script: what it does when a step goes wrong. .ci/check-kit runs all of it on the emulator."""

import json
import math
import os
import subprocess
import sys
import time
from pathlib import Path

import h5py
import pytest
from support import GEN, ROOT
from support.emulation import EMULATED

from bench.kit import presets, suites
from bench.kit.__main__ import STEPS, write_report
from bench.kit.runner import Step, run_step
from bench.trial import Trial


def outcome_of(work, scratch, gen=GEN, is_late=lambda: False):
    return run_step(Step("name", "Title", 0, work), Trial(gen, "cuda", 0.01, True, []), scratch, is_late)


def check(folder, *arguments, **env):
    command = [sys.executable, "-m", "bench.kit", folder / "out", "--gen", EMULATED / "gen", "--quick"]
    command += ["--tmpfs", folder, *arguments]
    return subprocess.run(
        command, cwd=ROOT, env=os.environ | env, capture_output=True, text=True, timeout=200
    )


def test_the_limits_leave_room_within_eight_minutes():
    assert sum(step.seconds for step in STEPS) <= 8 * 60 - 10


def test_the_kit_starts_without_the_peers_packages():
    absent = ["scipy", "yaml", "torch", "jax", "deepwave", "devito", "matplotlib"]
    code = f"import sys; sys.modules.update(dict.fromkeys({absent})); import bench.kit.__main__"
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True, timeout=200)


def test_a_step_that_hangs_is_ended_with_its_programs_and_keeps_its_findings(tmp_path):
    def hang(kit):
        yield str(subprocess.Popen(["sleep", "600"]).pid)
        print("last words", flush=True)
        (tmp_path / "hanging").touch()
        time.sleep(600)

    outcome = outcome_of(hang, tmp_path, is_late=(tmp_path / "hanging").exists)
    assert outcome.verdict == "timed out"
    status = Path(f"/proc/{int(outcome.markdown)}/status")
    for _ in range(1000):
        try:
            if "zombie" in status.read_text():
                return
        except (FileNotFoundError, ProcessLookupError):
            return
        time.sleep(0.01)
    pytest.fail("the step's program is still running")


def test_a_step_that_crashes_fails_and_its_output_stays_text(tmp_path):
    def crash(_):
        yield "so far"
        os.write(1, b"```\n# <b>not a heading</b>\n")
        os._exit(3)

    outcome = outcome_of(crash, tmp_path)
    write_report(tmp_path, "", [outcome])
    assert outcome.verdict == "failed"
    assert "\n    ```\n    # <b>not a heading</b>\n" in (tmp_path / "report.md").read_text()


@pytest.mark.usefixtures("emulated")
def test_a_failure_does_not_stop_the_later_steps(tmp_path):
    """With broken loads the tuned kernels fail their check, and `plain` writes the right bytes."""
    done = check(tmp_path, "--steps", "presets", "datasets", EMULATED_FAULT="load")
    steps = json.loads((tmp_path / "out/report.json").read_text())["steps"]
    assert [(step["name"], step["verdict"]) for step in steps] == [
        ("presets", "failed"),
        ("datasets", "passed"),
    ]
    assert steps[0]["reasons"] == ["steps was made by the plain kernel"]
    assert done.returncode == 1 and "1 passed, 1 failed, 0 skipped" in done.stdout
    assert [path.name for path in tmp_path.iterdir()] == ["out"]


@pytest.mark.usefixtures("emulated")
def test_without_a_gpu_the_kit_says_why(tmp_path):
    done = check(tmp_path, EMULATED_DRIVER="12020")
    assert done.returncode == 1 and "supports CUDA 12.2" in done.stderr


@pytest.mark.usefixtures("emulated")
@pytest.mark.parametrize(
    ("device", "change", "reason"),
    [
        ("cpu", 1e-7, None),
        ("cpu", 1e-5, "not by rounding"),
        ("cpu", math.nan, "not by rounding"),
        ("cuda", 1e-7, "gen"),
    ],
)
def test_only_rounding_may_differ_between_the_devices(tmp_path, device, change, reason):
    """The last case leaves the GPU's checksum wrong."""

    def spoil(kit):
        for on in ("cuda", "cpu"):
            kit.trial.device = on
            presets.generate(kit, f"steps-{on}", "ensemble", presets.QUICK_JOBS["steps"].settings)
        for path in kit.scratch.glob(f"steps-{device}/data/*/*.h5"):
            with h5py.File(path, "r+") as shard:
                shard["t0_fields/pressure"][0, 1] += change
        yield presets.same_shards(kit, "steps")

    outcome = outcome_of(spoil, tmp_path, EMULATED / "gen")
    assert "Values differ by up to" in outcome.markdown
    assert (outcome.verdict, len(outcome.reasons)) == (("failed", 1) if reason else ("passed", 0))
    assert not reason or reason in outcome.reasons[0]


@pytest.mark.parametrize(
    ("script", "verdict"),
    [
        ("exit 0", "passed"),
        ('[ "$2" != racecheck ]', "failed"),
        ("echo '========= Error: Device not supported.'; exit 1", "skipped"),
    ],
)
def test_the_sanitizers_verdict(tmp_path, monkeypatch, script, verdict):
    (tmp_path / "sanitizer").write_text(f"#!/bin/sh\n{script}\n")
    (tmp_path / "sanitizer").chmod(0o755)
    monkeypatch.setenv("COMPUTE_SANITIZER", str(tmp_path / "sanitizer"))
    assert outcome_of(suites.sanitizer, tmp_path).verdict == verdict


@pytest.mark.heavy
@pytest.mark.parametrize("package", ["torch", "jax"])
def test_the_stream_feeds_a_framework_on_the_cpu(tmp_path, package):
    code = f"""if True:
        from pathlib import Path
        from bench import trial
        from bench.kit import measuring, runner
        quick = trial.Trial(Path({str(GEN)!r}), "cpu", 0.01, True, [])
        kit = runner.Kit(quick, Path({str(tmp_path)!r}), False)
        assert list(measuring.feeding({package!r}, kit))[1].startswith("| 8 | ")
    """
    subprocess.run([sys.executable, "-c", code], cwd=ROOT, check=True, timeout=240)
    assert not (tmp_path / "failures").exists()
