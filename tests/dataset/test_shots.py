"""Datasets with traces: their bits, files, checks, label error and commands."""

import json
import re
import subprocess
import zlib

import h5py
import numpy as np
import oracle
import pytest
import wavegen
import yaml
from PIL import Image
from support import DEVICE, distance, parameters, read, shards
from support.package import same_bits
from support.storage import Job, heavy, reseal, shard_contents
from support.surveys import ricker, ricker_at, survey, traces, with_emitters

ANYWHERE = [{"uniform": [0, 24]}, {"uniform": [0, 20]}]
LAYERS = {"speed": {"type": "layers", "range": [1, 2]}}
DRAWN = {"type": "ricker", "frequency": {"choice": [0.07, 0.08, 0.09]}, "delay": {"choice": [15, 17]}}
SHOTS = survey(
    [ANYWHERE] * 3, wavelet=DRAWN, every=4, samples=5, medium=LAYERS, output={"samples_per_shard": 2}
) | {"solver": {"scheme": "verlet"}}
EMITTERS = with_emitters(SHOTS, count={"integers": [1, 3]})
BOTH = pytest.mark.parametrize("config", [SHOTS, EMITTERS], ids=["shots", "emitters"])


@BOTH
@pytest.mark.parametrize("scheme", ["verlet", heavy("chebyshev")])
def test_bits_do_not_depend_on_how_the_work_is_divided(gen, config, scheme):
    config = config | {
        "samples": 12,
        "solver": {"scheme": scheme},
        "time": {"dt": 0.25, "steps": 240, "frames": 2},
    }
    config |= {"receivers": {"positions": [ANYWHERE] * 2}, "output": {}}
    want = read(gen.samples(config, "--batch=1", "--threads=1"), "traces")
    for options in ("--batch=5 --threads=1", "--batch=12 --threads=3", "--batch=2 --kernel=plain"):
        assert same_bits(read(gen.samples(config, *options.split()), "traces"), want)
    assert same_bits(traces(config | {"samples": 3}, indices=[7, 7, 2]), want[[7, 7, 2]])


@pytest.mark.parametrize(
    "solver",
    [{"scheme": "verlet"}, heavy({"scheme": "chebyshev"}), heavy({"scheme": "verlet", "refine": 2})],
    ids=str,
)
def test_a_shot_has_the_same_bits_in_any_company(solver):
    """So many shots of such a grid are solved in several groups. One scheme gives them all one plan."""
    places = [[5.3 + 2 * n, 6.1 + n] for n in range(23)]
    config = survey(places, [[9, 9], [50, 30]], DRAWN, medium=LAYERS, solver=solver, samples=2)
    config |= {"grid": {"shape": [96, 96], "spacing": 1}, "time": {"dt": 0.3, "steps": 60}}
    together = traces(config)
    assert same_bits(traces(config, threads=3), together)
    for shot in (0, 22):
        alone = traces(config | {"shots": config["shots"] | {"positions": [places[shot]]}})
        assert alone.any() and same_bits(alone[:, 0], together[:, shot])


@BOTH
@pytest.mark.parametrize(
    "output", [{"compression": "gzip"}, {"dtype": "float16"}, {"mantissa_bits": 8}], ids=str
)
def test_traces_are_stored_checked_and_counted(gen, config, output):
    folder = gen.dataset(
        config | {"output": config["output"] | output, "medium": {"speed": {"uniform": [1, 2]}}}
    )
    stored, want = read(folder, "traces"), traces(config | {"medium": {"speed": {"uniform": [1, 2]}}})
    assert stored.shape == (5, 3 if config is SHOTS else 1, 31, 2)
    if "mantissa_bits" in output:
        assert 0 < distance(stored, want) < 2**-9
    else:
        assert np.array_equal(stored, want.astype(output.get("dtype", "float32")))
    if "compression" in output:
        assert oracle.check(folder, 1)[0] == 3
    gen.run("verify", folder, "--resolve", 5)
    assert same_bits(wavegen.Dataset(folder, verify=True)[:]["y" if config is SHOTS else "traces"], stored)
    stats, values = yaml.safe_load((folder / "stats.yaml").read_text()), stored.astype(float)
    assert stats["mean"]["traces"] == pytest.approx(values.mean(), abs=1e-6 * values.std())
    assert stats["std"]["traces"] == pytest.approx(values.std(), rel=1e-6)
    manifest = json.loads((folder / "manifest.json").read_text())
    assert (manifest["format_version"], manifest["trace_dt"]) == (2, 1)


def test_a_reports_cell_updates_count_every_shot(gen):
    def updates_a_sample(shots):
        gen.samples(
            SHOTS | {"shots": SHOTS["shots"] | {"positions": [ANYWHERE] * shots}}, "--report=report.json"
        )
        report = json.loads((gen.folder / "report.json").read_text())
        return report["gcells_per_s"] / report["samples_per_s"]

    assert updates_a_sample(3) / updates_a_sample(1) == pytest.approx(3, rel=1e-4)


def test_emitters_without_receivers_stay_format_1(gen):
    folder = gen.dataset({key: value for key, value in EMITTERS.items() if key != "receivers"})
    assert json.loads((folder / "manifest.json").read_text())["format_version"] == 1
    assert oracle.check(folder, 1)[0] == 3 and not len(wavegen.Dataset(folder).trace_times)


@BOTH
def test_resuming_and_extending_give_the_same_files(gen, config):
    job = Job(gen, config)
    job.run("--set", "samples=3")
    job.shard(0).unlink()
    job.run()
    fresh = gen.dataset(config)
    assert shard_contents(job.folder) == shard_contents(fresh)
    assert (job.folder / "stats.yaml").read_text() == (fresh / "stats.yaml").read_text()


@BOTH
def test_damaged_traces_are_found(gen, config):
    job = Job(gen, config)
    job.run()
    with h5py.File(job.shard(1), "r+") as shard:
        shard["traces"][1, -1] = np.roll(shard["traces"][1, -1], 1, axis=0)
    reseal(job.shard(1))
    assert "train sample 3 fails its checksum" in job.verify(status=1)
    with pytest.raises(wavegen.DatasetError, match="checksum"):
        wavegen.Dataset(job.folder, verify=True)[3]

    with h5py.File(job.shard(1), "r+") as shard:  # as a faulty solver might have
        names = [f"t0_fields/{name}" for name in shard["t0_fields"].attrs["field_names"]] + ["traces"]
        shard["checksum"][1] = zlib.crc32(b"".join(shard[name][1].tobytes() for name in names))
    reseal(job.shard(1))
    (job.folder / "manifest.json").unlink()
    job.run()
    job.verify()
    assert "train sample 3" in job.verify("--resolve", 5, status=1)
    with pytest.raises(AssertionError, match="error"):
        oracle.check(job.shard(1))


def test_a_receiver_where_waves_cancel_is_no_damage(gen):
    config = with_emitters(survey(receivers=[[12, 7.3]]))
    parts = [config["families"][0] | {"position": [12 + 4.3 * s, 6], "amplitude": s} for s in (1, -1)]
    folder = gen.dataset(config | {"families": [{"type": "mixture", "parts": parts}]})
    assert 0 < np.abs(read(folder, "traces")).max() < 1e-6
    gen.run("verify", folder, "--resolve", 1)


def test_a_wavelets_file_is_part_of_the_dataset(gen):
    np.save(gen.folder / "w.npy", ricker_at(np.arange(140) / 4, 12))
    job = Job(gen, survey(wavelet={"type": "file", "path": "w.npy"}))
    job.run()
    job.verify("--resolve", 1)
    np.save(gen.folder / "w.npy", ricker_at(np.arange(140) / 4, 13))
    assert "--overwrite" in job.run("--set", "samples=2", status=2).stderr
    assert "needs the input files" in job.verify("--resolve", 1, status=1)
    (gen.folder / "w.npy").unlink()
    job.verify()


def test_times_and_positions_are_members(gen):
    circle = {"circle": {"centre": [12, 10], "radius": 8, "count": 4}}
    round_it, fixed = [[20, 10], [12, 18], [4, 10], [12, 2]], survey(receivers=circle, every=4, samples=2)
    drawn = fixed | {"shots": SHOTS["shots"], "receivers": {"positions": [ANYWHERE], "every": 4}}
    for config, shots, receivers in [
        (fixed, fixed["shots"]["positions"], round_it),
        (with_emitters(fixed), None, round_it),
        (drawn, None, None),
    ]:
        folder = gen.dataset(config)
        for source in (wavegen.Dataset(folder), wavegen.Stream(config)):
            assert np.array_equal(source.trace_times, np.arange(31))
            for got, want in ((source.shot_positions, shots), (source.receiver_positions, receivers)):
                assert got is None if want is None else distance(got, want) < 1e-14
    records = parameters(folder)
    assert np.array_equal(read(folder, "shot_positions"), [r["shots"]["positions"] for r in records])
    assert np.array_equal(read(folder, "receiver_positions"), [r["receivers"] for r in records])
    assert len(np.unique(read(folder, "shot_positions"))) == 12
    table = wavegen.Dataset(folder).table()
    assert table["shots.wavelet.frequency"].tolist() == [r["shots"]["wavelet"]["frequency"] for r in records]


def test_the_last_row_lands_on_the_end(gen):
    config = with_emitters(survey(every=4, time={"end": 31.7, "frames": 4}))
    with h5py.File(shards(gen.samples(config))[0]) as shard:
        assert shard["trace_time"][-1] == pytest.approx(31.7) == shard["time"][-1]


@pytest.mark.heavy
@BOTH
@pytest.mark.parametrize("compression", ["none", "gzip"])
def test_netcdf_readers_open_the_shards(gen, config, compression):
    import xarray

    folder = gen.dataset(config | {"output": {"compression": compression}})
    for engine in ("netcdf4", "h5netcdf"):
        with xarray.open_dataset(shards(folder)[0], engine=engine) as shard:
            assert shard["traces"].dims == ("sample", "shot", "trace_time", "receiver")
            assert same_bits(shard["traces"].sel(trace_time=20).values, read(folder, "traces")[:, :, 20])
            assert same_bits(shard["target"].values, read(folder, "target"))
    header = subprocess.run(["ncdump", "-h", shards(folder)[0]], capture_output=True, text=True, check=True)
    assert "traces(sample, shot, trace_time, receiver)" in header.stdout and "phony" not in header.stdout


# ---- Accuracy


def plan(gen, config):
    return json.loads(gen.run("plan", "--config", gen.write(config), "--json", "--device=cpu").stdout)


def far_finer(config, medium=None):
    """By the plainest means: no refine or chebyshev, and nothing extrapolated."""
    return config | {
        "grid": {"shape": [168, 140], "spacing": 1 / 7},
        "solver": {"scheme": "verlet", "order": 4},
        "time": {"dt": 0.25 / 10, "steps": 1200},
        "receivers": config["receivers"] | {"every": 10 * config["receivers"]["every"]},
        "medium": medium or {},
    }


@pytest.mark.parametrize("order", [heavy(2), 4])
@pytest.mark.parametrize("speeds", [heavy((1, 1)), (1, 2)], ids=["uniform", "layers"])
def test_the_label_error_is_that_of_the_traces(gen, order, speeds):
    """The last receiver is on the shot, where no grid converges."""

    def layers(times):
        path = gen.folder / f"speed{times}.npy"
        np.save(path, np.kron(np.repeat(speeds, 12)[:, None], np.ones((times, 20 * times))))
        return {"speed": {"type": "file", "path": str(path)}} if speeds[0] != speeds[1] else {}

    config = survey([[5.5, 6.5]], [[9.2, 3.7], [13, 12], [5.5, 6.5]], ricker(10), 2, medium=layers(1))
    config |= {"solver": {"scheme": "verlet", "order": order}}
    real = distance(traces(config)[..., :2], traces(far_finer(config, layers(7)))[..., :2])
    assert real / 2 < plan(gen, config)["label_error"] < 2 * real


@pytest.mark.heavy
def test_tuning_keeps_the_traces_times_and_a_files_wavelet(gen):
    np.save(gen.folder / "w.npy", ricker_at(np.arange(140) / 4, 10))
    wavelet = {"type": "file", "path": str(gen.folder / "w.npy")}
    config = survey(wavelet=wavelet, every=4, solver={"scheme": "verlet"})
    tuned = json.loads(
        gen.run("tune", "--config", gen.write(config), "--label-error", 0.003, "--device=cpu").stdout
    )
    assert distance(wavegen.Stream(tuned).trace_times, np.arange(31)) < 1e-14
    truth = traces(far_finer(survey(wavelet=ricker(10), every=4)))
    assert distance(traces(tuned), truth) < 0.004 < distance(traces(config), truth)


# ---- Commands and warnings


@BOTH
def test_the_other_commands_take_them(gen, config):
    given = ["--config", gen.write(config)]
    size = sum(path.stat().st_size for path in shards(gen.dataset(config)))
    assert plan(gen, config)["bytes"] == pytest.approx(size, rel=0.5)
    said = gen.run("plan", *given, "--label-samples=1").stdout
    assert "x 31 x 2, as shots" in said and ("2 frames" in said) == (config is EMITTERS)
    assert "#SBATCH --array=0-1" in gen.run("slurm", *given, "--tasks", 2).stdout
    assert re.search(r"plain\b.*\d", gen.run("bench", *given, "--seconds=0.01", "--device", DEVICE).stdout)
    gen.run("preview", *given, "--png", "sheet.png")
    assert len(Image.open(gen.folder / "sheet.png").convert("RGB").getcolors(1 << 20)) > 300


def test_frames_show_the_first_shot(gen):
    shots = survey(solver={"scheme": "verlet"})  # so that both have one plan
    for name, config in (("shot", shots), ("emitter", with_emitters(shots))):
        gen.run("frames", "--config", gen.write(config), "--every", 60, "--output", name, "--grey16")
    shot, emitter = (
        np.array(Image.open(gen.folder / name / "frame0002.png")) for name in ("shot", "emitter")
    )
    assert shot.shape == (24, 20) and shot.std() > 1000 and np.array_equal(shot, emitter)


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (survey(), None),
        (survey(every=9), None),
        (survey(wavelet=ricker(12, delay=100)), "traces that are all zero"),
        (survey() | {"shots": survey()["shots"] | {"amplitude": 0}}, "check its amplitude"),
    ],
)
def test_a_survey_runs_without_a_word_unless_its_traces_are_zero(gen, config, words):
    options = ["--set", "samples=2", "--set", "output.samples_per_shard=1", "--task", "0/2", "--quiet"]
    path = gen.write(config | {"solver": {"scheme": "verlet"}})  # no grid meets a tolerance for some of these
    said = gen.run("--config", path, "--device", DEVICE, *options, status=int(bool(words))).stderr
    assert words in said if words else not said


def test_aliased_traces_are_refused(gen):
    said = gen.run("--config", gen.write(survey(every=10)), status=2).stderr
    assert "aliased; lower receivers.every to 9" in said


@pytest.mark.parametrize(
    ("values", "words"),
    [
        (np.ones((3, 4)), "one row"),
        (np.ones(1), "one row"),
        (np.zeros(9), "all zero"),
        ([0, np.nan], "NaN"),
        (None, "w.npy"),
    ],
)
def test_a_bad_file_of_a_wavelet_is_refused(gen, values, words):
    if values is not None:
        np.save(gen.folder / "w.npy", values)
    said = gen.run("--config", gen.write(survey(wavelet={"type": "file", "path": "w.npy"})), status=2).stderr
    assert "shots.wavelet.path" in said and words in said
