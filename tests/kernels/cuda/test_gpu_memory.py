"""What gen and a Stream take of a card and pin of the host, as the emulated GPU counts it."""

import json

import pytest
import wavegen
from support import ROOT, small_config
from support.emulation import EMULATED, Run, emulate

MB = 10**6
# A sample's frames take 1 MB.
FRAMES = small_config(samples=48, grid={"shape": [100, 100]}, time={"steps": 24, "frames": 25})
PLENTY = {"proc/meminfo": "MemAvailable: 900000000 kB\n"}
# Each leaves 8 MB. A group's limit may be its parent's, and its page cache can be taken back.
HOSTS = {
    "host": {"proc/meminfo": f"MemAvailable: {8 * MB // 1024} kB\n"},
    "cgroup v2": PLENTY
    | {
        "proc/self/cgroup": "0::/job/step\n",
        "sys/fs/cgroup/job/step/memory.max": "max\n",
        "sys/fs/cgroup/job/memory.max": f"{1000 * MB}\n",
        "sys/fs/cgroup/job/memory.current": f"{999 * MB}\n",
        "sys/fs/cgroup/job/memory.stat": f"file {500 * MB}\ninactive_file {4 * MB}\nactive_file {3 * MB}\n",
    },
    "cgroup v1": PLENTY
    | {
        "proc/self/cgroup": "5:cpuset:/other\n4:memory:/job\n",
        "sys/fs/cgroup/memory/job/memory.limit_in_bytes": f"{1000 * MB}\n",
        "sys/fs/cgroup/memory/job/memory.usage_in_bytes": f"{999 * MB}\n",
        "sys/fs/cgroup/memory/job/memory.stat": f"active_file 1\ntotal_inactive_file {7 * MB}\n",
    },
}


def mock_host(folder, files):
    for name, text in files.items():
        (folder / "host" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "host" / name).write_text(text)
    return {"LD_PRELOAD": str(EMULATED / "mock_host.so"), "MOCK_HOST": str(folder / "host")}


def peak(log, kind):
    return max(int(line.split()[1]) for line in log.read_text().splitlines() if line.startswith(kind))


@pytest.mark.parametrize("host", HOSTS)
def test_pinned_memory_keeps_to_a_quarter_of_what_the_host_has_left(emulated, tmp_path, host):
    env, log = mock_host(tmp_path, HOSTS[host]), tmp_path / "memory"
    assert " 8 MB of " in emulated.run("devices", env=env).stdout
    config = FRAMES | {"samples": 8}
    run = Run(
        emulated, config, "cuda", "--streams", 8, "--batch", 4, env=env, host_memory=8 * MB, memory_log=log
    )
    assert MB <= peak(log, "pinned") <= 2 * MB
    assert run.files == Run(emulated, config, "cpu").files


def test_gpus_stay_idle_for_whose_sample_the_host_has_no_room(emulated, tmp_path):
    env = mock_host(tmp_path, {"proc/meminfo": "MemAvailable: 1500 kB\n"})
    run = Run(emulated, FRAMES | {"samples": 4}, "cuda", env=env, gpus=2, host_memory=1500 * 1024)
    assert "1 stream" in run.said


def test_a_sample_too_large_to_pin_is_refused(emulated, tmp_path):
    env = mock_host(tmp_path, {"proc/meminfo": "MemAvailable: 900 kB\n"})
    run = Run(emulated, FRAMES, "cuda", env=env, host_memory=900 * 1024, status=1)
    assert "the host has 922 kB free" in run.said


@pytest.mark.parametrize(("scheme", "kernel"), [("auto", "spectral"), ("verlet", "marching")])
@pytest.mark.heavy
def test_the_memory_that_is_used_is_that_planned(emulated, tmp_path, scheme, kernel):
    """Tables and recipes are only estimated, so the arrays are large enough to outweigh them."""
    config = small_config(
        samples=48, grid={"shape": [200, 200]}, time={"steps": 1}, solver={"scheme": scheme}
    )

    def planned(batch):
        options = ["--json", "--seconds=0.01", "--device=cuda", "--streams=2", f"--batch={batch}"]
        env = {"EMULATED_MEMORY_LOG": str(tmp_path / f"memory{batch}")}
        done = emulated.run(
            "bench", "--config", emulated.write(config), f"--kernel={kernel}", *options, env=env
        )
        return json.loads(done.stdout)[0]["device_bytes"]

    assert 1 <= planned(24) / peak(tmp_path / "memory24", "device") <= 1.03
    # With less than two slots need, one runs.
    assert "1 stream" in Run(emulated, config | {"samples": 4}, "cuda", memory=int(0.9 * planned(1))).said


def test_lack_of_memory_is_not_a_failed_check(emulated):
    """The card has no block that is large enough, as when another process has just taken it."""
    config = small_config(
        samples=1, grid={"shape": [128, 128]}, time={"steps": 2}, solver={"scheme": "verlet"}
    )
    for kernel in ([], ["--kernel=marching"]):
        said = Run(emulated, config, "cuda", *kernel, largest_block=10_000, status=1).said
        assert "cudaErrorMemoryAllocation" in said and "check" not in said.lower()


@pytest.mark.heavy
def test_a_stream_plans_for_little_of_a_large_card():
    """The reference engine is spared the start-up check, so the emulator solves nothing."""
    code = f"""
        def planned(batch_size, **overrides):
            overrides |= {{"solver": {{"scheme": "verlet", "engine": "reference"}}, "time.courant": 0.3}}
            config = {str(ROOT / "configs/ensemble.json")!r}
            return wavegen.Stream(config, batch_size, device="cuda", overrides=overrides).memory

        assert all(3 * size * 2e6 < planned(size) < 1.5e9 for size in (1, 16, 128))
        cube = {{"grid.shape": [512] * 3, "families": [{{"type": "point"}}]}}
        # The solver has six arrays, some with margins, and each of three batches has two frames.
        assert 1 <= planned(1, **cube) / ((6 + 3 * 2) * 4 * 512**3) < 1.02
    """
    emulate(code, memory=80 * 10**9)


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("batch_size", "prefetch", "items"),
    [(1, None, {}), (4, None, {}), (16, 1000, {}), (7, 1000, {"frames": (1, 0)})],
)
def test_a_stream_keeps_to_its_budget(tmp_path, batch_size, prefetch, items):
    log = tmp_path / "memory"
    code = f"""
        config = small_config(samples=160, time={{"steps": 1}})
        options = dict(device="cuda", prefetch={prefetch}, memory=1e6, **{items})
        stream = wavegen.Stream(config, {batch_size}, **options)
        got = []
        for batch in stream:
            tensor = Imported(batch["y"])
            got.append(tensor.to_host())
            tensor.delete()
        assert same_bits(np.concatenate(got), joined(wavegen.Stream(config, 160, **{items}), "y"))
        peak = max(int(line.split()[1]) for line in open({str(log)!r}) if line.startswith("device"))
        assert stream.memory / 2 < peak <= stream.memory <= 1e6
    """
    emulate(code, memory_log=log)


def test_a_budget_that_cannot_be_kept_names_the_least_that_can():
    with pytest.raises(wavegen.ConfigError, match=r"give at least \d+ bytes") as refusal:
        wavegen.Stream(small_config(samples=99), 8, memory=1000)
    least = int(str(refusal.value).split("at least ")[1].split()[0])
    assert len(list(wavegen.Stream(small_config(samples=99), 8, memory=least))) == 13
    with pytest.raises(wavegen.ConfigError, match="at least"):
        wavegen.Stream(small_config(samples=99), 8, memory=least - 1)


@pytest.mark.parametrize("memory", ["2GB", 0, -1, float("nan"), float("inf")])
def test_a_budget_is_a_number_of_bytes(memory):
    with pytest.raises(wavegen.ConfigError, match="such as 2e9"):
        wavegen.Stream(small_config(), memory=memory)
