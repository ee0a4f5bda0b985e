"""The command line, and the commands that write no dataset."""

import json
import re

import pytest
from support import DEVICE, shards, small_config

COMMANDS = ["init", "plan", "verify", "slurm", "preview", "frames", "export", "bench", "devices", "schema"]
NO_GPU = {"CUDA_VISIBLE_DEVICES": ""}


def plan(gen, config, *arguments):
    return json.loads(gen.run("plan", "--json", "--config", gen.write(config), *arguments).stdout)


def test_help_and_version(gen):
    overview = gen.run("--help").stdout
    for command in COMMANDS:
        assert f"gen {command}" in overview
        assert gen.run(command, "-h").stdout.startswith(f"Usage: gen {command}")
    assert re.match(r"wavegen \d+\.\d+\.\d+ ", gen.run("--version").stdout)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("", "--help"),
        ("paln", 'did you mean "plan"'),
        ("--confg F", "did you mean --config"),
        ("--config", "needs a value"),
        ("--config --quiet", "needs a value"),
        ("--quiet", "--config is missing"),
        ("--config missing.json", "No such file"),
        ("--config .", "directory"),
        ("--config F extra", "unexpected"),
        ("--config F --quiet=1", "takes no value"),
        ("--config F --threads 0", "--threads"),
        ("--config F --streams=2x", "--streams"),
        ("--config F --device gpu", "cuda"),
        ("--config F --device cuda:0,0", "distinct"),
        ("--config F --output=", "--output"),
        ("--config F --kernel fastest", "can use only spectral"),
        ("bench --seconds soon", "--seconds"),
        ("verify", "is missing"),
    ],
)
def test_bad_usage_is_refused(gen, arguments, words):
    path = gen.write(small_config())
    assert words in gen.run(*[path if word == "F" else word for word in arguments.split()], status=2).stderr
    assert list(gen.folder.iterdir()) == [path]


@pytest.mark.usefixtures("instruction_set")
def test_without_a_gpu_only_auto_takes_the_cpu(gen):
    path = gen.write(small_config())
    assert "no usable GPU" in gen.run("--config", path, "--device=cuda", status=1, env=NO_GPU).stderr
    assert (
        "was allocated"
        in gen.run("--config", path, status=1, env={"CUDA_VISIBLE_DEVICES": "GPU-gone"}).stderr
    )
    assert not shards(gen.folder / "out/waves")
    assert re.search(
        r"cpu \(.*\), spectral kernel", gen.run("--config", path, "--verbose", env=NO_GPU).stderr
    )
    assert re.fullmatch(r"cpu .* cores.*\ncuda +none: .+\n", gen.run("devices", env=NO_GPU).stdout)


def test_plan_foretells_the_dataset_and_writes_nothing(gen):
    config = small_config(
        samples={"train": 70, "test": 5}, grid={"shape": [96, 64]}, output={"samples_per_shard": 32}
    )
    forecast = plan(gen, config)
    assert [path.suffix for path in gen.folder.iterdir()] == [".json"]
    files = shards(gen.dataset(config))
    assert (forecast["samples"], forecast["shards"], forecast["steps"]) == (75, len(files), 20)
    assert (forecast["engine"], forecast["dt"]) == ("spectral", pytest.approx(0.625 / 96))
    assert forecast["bytes"] == pytest.approx(sum(path.stat().st_size for path in files), rel=0.05)
    assert forecast["seconds"] > 0
    assert "label error" in gen.run("plan", "--config", gen.write(config)).stdout


def test_plan_only_warns_of_what_this_machine_lacks(gen):
    path = gen.write(small_config(samples=1e9, grid={"shape": [1600] * 3}, time={"steps": 20, "frames": 21}))
    done = gen.run("plan", "--config", path, "--json")
    assert "one sample needs" in done.stderr
    assert json.loads(done.stdout)["label_error"] is None
    assert (
        "no usable GPU"
        in gen.run("plan", "--config", gen.write(small_config()), "--device=cuda", env=NO_GPU).stderr
    )


@pytest.mark.usefixtures("instruction_set")
def test_bench_reports_each_kernel(gen):
    rows = json.loads(
        gen.run(
            "bench",
            "--json",
            "--seconds=0.01",
            "--device=cpu",
            "--config",
            gen.write(small_config(solver={"scheme": "verlet"})),
        ).stdout
    )
    assert [(row["kernel"], row["device"]) for row in rows] == [
        (name, "cpu") for name in ("wavefront", "plain")
    ]
    for row in rows:
        assert row["gcells_per_s"] == pytest.approx(row["samples_per_s"] * 40 * 32 * 20e-9, rel=1e-4)


@pytest.mark.heavy
@pytest.mark.endurance
def test_bench_covers_every_equation_and_engine(gen):
    table = gen.run("bench", "--seconds=0.01", "--device", DEVICE).stdout
    assert all(
        word in table
        for word in ("medium", "open", "order 8", "float64", "spectral", "receivers", "advection", "heat")
    )
