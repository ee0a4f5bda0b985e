"""What a finished dataset holds."""

import json
import os
import pty
import subprocess
import zlib

import h5py
import numpy as np
import pytest
import yaml
from support import read, shards
from support.storage import SEAL_BYTES, Job, contents, ends, heavy, read_seal, sharded

MEDIUM = {"speed": {"type": "layers", "range": [1, 2]}, "density": {"uniform": [1, 3]}}
VELOCITY = {"fields": ["pressure", "velocity"]}
CUBE = {
    "grid": {"shape": [11, 9, 10]},
    "families": [{"type": "point", "width": 0.3}],
    "solver": {"scheme": "verlet"},
}
FRAMES = {"steps": 12, "frames": 4}
KINDS = {
    "plain": sharded({"train": 7, "valid": 2, "test": 4}),
    "half": sharded(time=FRAMES, output=VELOCITY | {"dtype": "float16", "shape": [13, 9]}, medium=MEDIUM),
    "cube": sharded(time=FRAMES, output=VELOCITY | {"dtype": "float64"}, medium=MEDIUM, **CUBE),
    "gzip": sharded(time=FRAMES, output=VELOCITY | {"compression": "gzip"}, medium=MEDIUM),
    "heat": sharded(equation={"type": "heat", "diffusivity": {"uniform": [0.5, 1]}}),
    "many cells": sharded(2, grid={"shape": [131, 127]}, output=VELOCITY),
}


def field_paths(folder):
    with h5py.File(shards(folder)[0]) as shard:
        groups = ("t0_fields", "t1_fields")
        return {
            name: (f"{group}/{name}", shard[group][name].attrs["time_varying"])
            for group in groups
            for name in shard[group].attrs["field_names"]
        }


@pytest.mark.parametrize("kind", KINDS)
def test_statistics_are_those_of_the_train_split(gen, kind):
    folder = gen.dataset(KINDS[kind])
    stats = yaml.safe_load((folder / "stats.yaml").read_text())
    for name, (path, in_time) in field_paths(folder).items():
        values = read(folder, path).astype(float)
        assert (name in stats["mean_delta"]) == in_time
        for suffix, array in {"": values, "_delta": np.diff(values, axis=1)}.items():
            if suffix and not in_time:
                continue
            flat = array.reshape(-1, array.shape[-1]) if name == "velocity" else array.ravel()
            rms = np.sqrt((flat**2).mean(0))
            for key, want in {"mean": flat.mean(0), "std": flat.std(0), "rms": rms}.items():
                got = np.array(stats[key + suffix][name])
                assert got.dtype == float and got.shape == want.shape
                assert np.all(abs(got - want) <= 1e-9 * rms), (key + suffix, name)


def test_a_zero_spread_is_written_as_one(gen):
    folder = gen.dataset(sharded(1, medium={"speed": {"uniform": [1, 2]}}, grid={"shape": [200, 150]}))
    stats = yaml.safe_load((folder / "stats.yaml").read_text())
    assert stats["std"]["speed_of_sound"] == 1 and stats["mean"]["speed_of_sound"] > 1


def test_there_are_no_statistics_without_a_train_split(gen):
    job = Job(gen, sharded({"test": 2}))
    job.run()
    assert set(contents(job.folder)) == {
        "config.json",
        "plan.json",
        "manifest.json",
        "README.md",
        "preview.png",
        "data/test/waves_00000.h5",
    }
    job.verify()


@pytest.mark.parametrize("kind", KINDS)
def test_manifest_and_seals_describe_the_shards(gen, kind):
    folder = gen.dataset(KINDS[kind])
    manifest = json.loads((folder / "manifest.json").read_text())
    assert {entry["path"] for entry in manifest["shards"]} | {*manifest["files"], "manifest.json"} == set(
        contents(folder)
    )
    assert manifest["bytes"] == sum(path.stat().st_size for path in shards(folder))
    seen = dict.fromkeys(manifest["samples"], 0)
    for entry in manifest["shards"]:
        data = (folder / entry["path"]).read_bytes()
        assert (entry["bytes"], entry["crc32"], entry["first"]) == (
            len(data),
            zlib.crc32(data),
            seen[entry["split"]],
        )
        seen[entry["split"]] += entry["count"]
        at, seal = read_seal(data)
        assert int(seal["head"], 16) == zlib.crc32(data[:at]) and int(seal["tail"], 16) == zlib.crc32(
            data[at + SEAL_BYTES :]
        )
        with h5py.File(folder / entry["path"]) as shard:
            assert list(shard["sample"]) == list(range(entry["first"], entry["first"] + entry["count"]))
            assert (
                shard.attrs["fingerprint"] == manifest["fingerprint"]
                and shard.attrs["split"] == entry["split"]
            )
            assert list(shard["input"].attrs["channels"]) == manifest["input_channels"]
            assert shard["target"].shape == (
                entry["count"],
                len(manifest["target_channels"]),
                *manifest["shape"],
            )
            assert shard["moments"].id.get_offset() == int(seal["moments_at"])
            families = [shard["family"].attrs["names"][number] for number in shard["family"]]
            assert families == [json.loads(text)["family"] for text in shard["parameters"]]
    assert seen == manifest["samples"]


@pytest.mark.parametrize("kind", KINDS)
def test_every_file_is_the_same_however_the_work_is_split(gen, kind):
    want = contents(gen.dataset(KINDS[kind], "--threads", 1))
    # glibc fills fresh memory with this byte, so any that leaks into a file shows.
    again = gen.dataset(KINDS[kind], "--threads", 5, "--batch", 2, env={"MALLOC_PERTURB_": "77"})
    assert contents(again) == want


def test_views_read_the_same_after_a_shard_is_renamed(gen):
    path = shards(gen.dataset(KINDS["gzip"]))[0].rename(gen.folder / "alone.h5")
    with h5py.File(path) as shard:
        assert np.array_equal(shard["target"][:, 2], shard["t1_fields/velocity"][:, -1, ..., 1])
        assert np.array_equal(shard["input"][:, 3], shard["t0_fields/speed_of_sound"])
        assert np.isnan(shard["input"].fillvalue)


def test_boundaries_mark_the_ends_that_they_cover(gen):
    folder = gen.dataset(sharded(1, boundary={"x": ["free", "open"], "y": "periodic"}))
    with h5py.File(shards(folder)[0]) as shard:
        found = {
            (
                *side.attrs["associated_dims"],
                side.attrs["bc_type"],
                side.attrs["kind"],
                *np.flatnonzero(side["mask"]),
            )
            for side in shard["boundary_conditions"].values()
        }
    assert found == {
        ("x", "WALL", "free", 0),
        ("x", "OPEN", "open", 39),
        ("y", "PERIODIC", "periodic", 0, 31),
    }


def test_scalars_hold_the_drawn_numbers_of_the_equation(gen):
    folder = gen.dataset(sharded(equation={"type": "advection", "velocity": [{"uniform": [-1, 1]}, 0.5]}))
    drawn = np.float32([json.loads(text)["equation"]["velocity"] for text in read(folder, "parameters")])
    assert np.array_equal(np.stack([read(folder, f"scalars/velocity_{axis}") for axis in "xy"], 1), drawn)


@pytest.mark.parametrize(
    ("shape", "medium"),
    [([40, 32], MEDIUM), heavy([525, 512], {})],
    ids=["one chunk a frame", "uneven chunks"],
)
def test_gzip_changes_no_value(gen, shape, medium):
    config = {"samples": 2, "grid": {"shape": shape}, "time": {"steps": 4}, "medium": medium}
    output = VELOCITY | {"dtype": "float64"}
    plain = gen.dataset(sharded(**config, output=output))
    packed = gen.dataset(sharded(**config, output=output | {"compression": "gzip"}), "--threads", 4)
    for name in ("input", "target", "checksum", "moments"):
        assert np.array_equal(read(packed, name), read(plain, name))
    with h5py.File(shards(packed)[0]) as shard:
        assert shard["t1_fields/velocity"].compression == "gzip"
    assert shards(packed)[0].stat().st_size < shards(plain)[0].stat().st_size
    gen.run("verify", packed)


def test_config_json_makes_the_same_dataset(gen):
    folder = gen.dataset(KINDS["half"] | {"description": 'a "b"\n\\ é'})
    gen.run("--config", folder / "config.json", "--output", "again", "--device", "cpu")
    assert contents(gen.folder / "again") == contents(folder)


def test_summary_and_report_account_for_the_run(gen):
    job = Job(gen, sharded())
    said = job.run("--report", "reports/run.json", "--verbose").stderr
    report = json.loads((gen.folder / "reports/run.json").read_text())
    assert (report["samples"], report["shards"], report["complete"]) == (10, 4, True)
    assert report["bytes"] == sum(path.stat().st_size for path in shards(job.folder))
    seconds = report["seconds"]
    assert all(0 < seconds[stage] < seconds["total"] for stage in ("setup", "solve", "write", "finish"))
    assert all(
        words in said for words in (report["device"], report["kernel"], "samples/s", "limited by", "complete")
    )
    assert "\r" not in said and "\033" not in said

    assert job.run("--report", "reports/run.json", "--quiet").stderr == ""
    assert json.loads((gen.folder / "reports/run.json").read_text())["samples"] == 0


def test_a_terminal_gets_a_progress_bar(gen):
    job = Job(gen, sharded(10**6, 1000))
    screen, terminal = pty.openpty()
    process = job.start(stderr=terminal, stdin=subprocess.DEVNULL, env={"TERM": "xterm"})
    os.close(terminal)
    shown = b""
    while b" left" not in shown:
        shown += os.read(screen, 4096)
    process.terminate()
    ends(process, 75)
    os.close(screen)
    assert b"\r---" in shown and b"/1000000 samples" in shown
