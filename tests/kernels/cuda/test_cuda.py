"""gen's CUDA path from end to end: on the emulated GPU of tests/kernels/cuda, and then on a real one."""

import json
import os
import re
import subprocess
import time
from pathlib import Path

import numpy as np
import pytest
from support import ROOT, read, shards, small_config
from support.emulation import EMULATED, Run
from support.solutions import npy_file

CASES = sorted((ROOT / "tests/cases/good").glob("*.json"))
STEPS = {"scheme": "verlet"}
# Both steppers accept this, but `resident` needs more than 64 KB of shared memory for it.
TUNED = small_config(samples=4, grid={"shape": [128, 128]}, time={"steps": 3}, solver=STEPS)


def assert_as_on_the_cpu(gen, config, whole=False):
    gpu, cpu = Run(gen, config, "cuda", whole=whole), Run(gen, config, "cpu", whole=whole)
    assert "cuda:0" in gpu.report["device"]
    assert gpu.files == cpu.files
    return gpu


def shortened(path: Path):
    """A case with four samples and a few steps of a small grid; the kernels' own suite takes more."""
    config = json.loads(path.read_text())
    timing = {key: value for key, value in config.get("time", {}).items() if key != "end"}
    config.get("receivers", {}).pop("every", None)
    return config | {
        "samples": 4,
        "grid": {"shape": [67, 67]} | config.get("grid", {}),
        "time": timing | {"steps": 2 * (timing.get("frames", 2) - 1)},
        "output": config.get("output", {}) | {"samples_per_shard": 2},
    }


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_every_case_is_as_on_the_cpu(emulated, case):
    assert_as_on_the_cpu(emulated, shortened(case))


def test_files_on_a_finer_grid_are_as_on_the_cpu(emulated):
    values = npy_file(emulated, "values", np.random.default_rng(0).uniform(1, 2, (8, 19)))
    config = small_config(grid={"shape": [8, 19]}, time={"steps": 1}, solver={"refine": 2}, families=[values])
    config |= {"boundary": {"x": ["free", "wall"]}, "medium": {"speed": values, "sampling": "average"}}
    assert_as_on_the_cpu(emulated, config)


def many_emitters(shape):
    """They overlap, wrap round the sides, and are more than any kernel takes at once."""
    family = {"type": "emitter", "count": 45, "wavelet": {"type": "ricker", "frequency": 0.15}}
    grid = {"shape": shape, "spacing": 1}
    return small_config(samples=1, grid=grid, time={"steps": 12}, solver=STEPS, families=[family])


EMITTER_SHAPES = pytest.mark.parametrize("shape", [[20, 70], [8, 1300], [9, 14, 10]], ids=str)


@pytest.mark.heavy
@EMITTER_SHAPES
def test_many_emitters_are_as_on_the_cpu(emulated, shape):
    assert "FAILED" not in assert_as_on_the_cpu(emulated, many_emitters(shape)).said


@pytest.mark.parametrize("name", ["media-by-family", "media-3d"])
def test_media_are_as_on_the_cpu(emulated, name):
    config = json.loads((ROOT / "tests/compatibility/answers.json").read_text())["cases"][name]["config"]
    assert_as_on_the_cpu(emulated, config | {"time": {"steps": 1}})


def test_a_whole_dataset_is_as_on_the_cpu(emulated):
    config = small_config(samples=1, grid={"shape": [16, 16]}, time={"steps": 2}, boundary="wall")
    manifest = json.loads(
        (assert_as_on_the_cpu(emulated, config, whole=True).folder / "manifest.json").read_text()
    )
    assert manifest["label_error"] is not None


def test_pilots_on_the_gpu_give_the_cpus_plan(emulated):
    medium = {"speed": {"type": "random_field", "range": [1, 1.2], "cutoff": 1}}
    config = small_config(samples=1, grid={"shape": [16, 16]}, time={"steps": 2}, medium=medium)
    config |= {"families": [{"type": "point", "width": 0.25, "count": {"integers": [1, 2]}}]}
    gpu, cpu = (Run(emulated, config, "cuda", env={"WAVEGEN_PILOTS": place}) for place in ("gpu", "cpu"))
    assert (gpu.folder / "plan.json").read_text() == (cpu.folder / "plan.json").read_text()
    assert len(gpu.events) > 2 * len(cpu.events)
    # A card that is too small for them leaves them to the CPU.
    small = Run(emulated, config, "cuda", env={"WAVEGEN_PILOTS": "gpu"}, largest_block=200_000)
    assert small.files == cpu.files and len(small.events) < len(gpu.events)


@pytest.mark.parametrize(("settings", "kernel"), [({}, "resident"), ({"capability": 75}, "marching")])
def test_the_card_decides_the_kernel_and_the_run_names_both(emulated, settings, kernel):
    run = Run(emulated, TUNED, "auto", **settings)
    assert run.report["kernel"] == kernel
    assert all(word in run.said for word in ("cuda:0", "Emulated GPU", kernel))


@pytest.mark.parametrize(("fault", "kernel"), [("barrier", "marching"), ("load", "plain")])
def test_a_kernel_that_fails_its_check_gives_way(emulated, fault, kernel):
    run = Run(emulated, TUNED, "cuda", "--quiet", fault=fault)
    assert run.report["kernel"] == kernel
    assert "resident KERNEL FAILED ITS CHECK" in run.said
    assert run.files == Run(emulated, TUNED, "cpu").files


def test_all_gpus_and_streams_share_the_work(emulated):
    config = small_config(samples=96, time={"steps": 4})
    cpu = Run(emulated, config, "cpu")
    for streams in (1, 3):
        run = Run(emulated, config, "cuda", "--streams", streams, gpus=2)
        assert {"launch 0", "launch 1"} <= set(run.events)
        assert run.files == cpu.files


def test_a_gpu_that_was_not_chosen_is_left_alone(emulated):
    assert set(Run(emulated, small_config(), "cuda:1", gpus=3).events) == {"context 1", "launch 1"}


def test_devices_shows_free_memory_or_what_is_wrong(emulated):
    env = {"EMULATED_GPUS": "2", "EMULATED_MEMORY": "8000000000", "EMULATED_TAKEN": "3000000000"}
    listed = emulated.run("devices", env=env).stdout
    assert re.search(r"cuda:1 +Emulated GPU.*sm_90, 5(\.0+)? GB of 8(\.0+)? GB free", listed)
    assert "cudaErrorDevicesUnavailable" in emulated.run("devices", env={"EMULATED_FAULT": "busy"}).stdout


def test_batches_shrink_to_the_memory_that_is_free(emulated):
    config = small_config(samples=64, time={"steps": 1}, output={"samples_per_shard": 32})
    needed = 32 * 40 * 32 * 4 * 5  # three fields and two frames
    run = Run(emulated, config, "cuda", "--streams", 1, memory=2**33, taken=2**33 - needed // 2)
    assert run.files == Run(emulated, config, "cpu").files


def test_a_sample_too_large_for_the_card_is_refused(emulated):
    run = Run(emulated, small_config(grid={"shape": [256, 256]}), "cuda", memory=2**19, status=1)
    assert "memory" in run.said
    assert not shards(run.folder)


@pytest.mark.parametrize("share", [0, 0.5, 1])
def test_a_cuda_error_fails_the_run_and_a_rerun_finishes_it(emulated, share):
    config = small_config(samples=24, time={"steps": 4})
    clean = Run(emulated, config, "cuda", "--streams", 1)
    launch = 1 + int(share * (clean.events.count("launch 0") - 1))
    failed = Run(emulated, config, "cuda", "--streams", 1, failing_launch=launch, status=1)
    assert "cudaErrorIllegalAddress" in failed.said
    emulated.run(*failed.arguments)
    assert failed.files == clean.files


def test_a_signal_stops_a_long_solve(emulated, tmp_path):
    config = emulated.write(small_config(grid={"shape": [20, 20]}, time={"steps": 10**8}, solver=STEPS))
    log = tmp_path / "log"
    log.touch()
    command = [emulated.program, "--config", config, "--output", tmp_path / "out", "--device", "cuda"]
    command += ["--kernel", "plain"]  # whose launches are short
    with subprocess.Popen(command, env=os.environ | {"EMULATED_LOG": str(log)}) as process:
        try:
            while log.read_text().count("launch") < 500 and process.poll() is None:
                time.sleep(0.01)
            process.terminate()
            assert process.wait(timeout=60) == 75
        finally:
            process.kill()


@pytest.mark.parametrize(
    ("settings", "reason"),
    [
        ({"gpus": 0}, "cudaErrorNoDevice"),
        ({"fault": "driver"}, "cudaErrorInsufficientDriver"),
        ({"fault": "busy"}, "cudaErrorDevicesUnavailable"),
    ],
)
def test_a_gpu_that_was_asked_for_or_allocated_must_work(emulated, settings, reason):
    assert reason in Run(emulated, small_config(), "cuda", status=1, **settings).said
    allocated = {"CUDA_VISIBLE_DEVICES": "0", "SLURM_JOB_GPUS": "0"}
    assert reason in Run(emulated, small_config(), "auto", status=1, env=allocated, **settings).said


@pytest.mark.parametrize("settings", [{"gpus": 0}, {"fault": "driver"}])
def test_auto_takes_the_cpu_where_there_is_no_gpu(emulated, settings):
    run = Run(emulated, small_config(), "auto", "--quiet", **settings)
    assert "cpu" in run.report["device"] and not run.said


@pytest.mark.parametrize(
    ("settings", "words"),
    [({"driver": 12040}, ["CUDA 12.4", "CUDA 13.0"]), ({"fault": "mismatch"}, ["SystemDriverMismatch"])],
)
def test_a_driver_that_does_not_suit_the_build_is_named(emulated, settings, words):
    run = Run(emulated, small_config(), "auto", "--quiet", **settings)
    assert "cpu" in run.report["device"] and all(word in run.said for word in ["warning", *words])
    assert all(word in Run(emulated, small_config(), "cuda", status=1, **settings).said for word in words)
    assert not Run(emulated, small_config(), "cpu", "--quiet", **settings).said
    assert not Run(
        emulated, small_config(), "auto", "--quiet", env={"CUDA_VISIBLE_DEVICES": ""}, **settings
    ).said


def test_transforms_give_the_same_bits_in_any_batch(emulated):
    config = small_config(samples=7, solver={"scheme": "exact"})
    together = Run(emulated, config, "cuda", "--streams", 1, whole=True)
    apart = Run(emulated, config, "cuda", "--streams", 7, whole=True)
    assert np.array_equal(read(together.folder, "target"), read(apart.folder, "target"))


def test_usage_comes_from_the_cards_that_ran(emulated):
    nvml = {"LD_LIBRARY_PATH": str(EMULATED / "nvml")}
    config = small_config(samples=8)
    run = Run(emulated, config, "cuda:1,0", gpus=2, env=nvml)
    assert sorted(run.report["gpus"], key=lambda gpu: gpu["device"]) == [
        {"device": "cuda:0", "utilisation": 0.87, "watts": 412.5, "peak_bytes": 3e9},
        {"device": "cuda:1", "utilisation": None, "watts": 90, "peak_bytes": None},
    ]
    assert "cuda:0: 87% busy" in run.said
    assert "cuda:1: utilisation not reported, 90 W" in run.said
    assert Run(emulated, config, "cuda", env=nvml | {"MOCK_NVML_BROKEN": "1"}).report["gpus"] == []


@pytest.mark.gpu
@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_every_case_on_a_real_card_is_as_on_the_cpu(gen, case):
    config = json.loads(case.read_text())
    assert "FAILED" not in assert_as_on_the_cpu(gen, config, whole=True).said


@pytest.mark.gpu
@EMITTER_SHAPES
def test_many_emitters_on_a_real_card_are_as_on_the_cpu(gen, shape):
    assert "FAILED" not in assert_as_on_the_cpu(gen, many_emitters(shape)).said


@pytest.mark.gpu
def test_a_real_card_reports_its_usage(gen):
    usage = Run(gen, small_config(samples=64), "cuda:0").report["gpus"]
    assert [gpu["device"] for gpu in usage] == ["cuda:0"]
