"""A source's defaults and margin, and the settings of sources and surveys that do not suit the grid."""

import json

import numpy as np
import pytest
import wavegen
from support import parameters, read, verlet_config
from support.surveys import ricker, survey

POINT = {"type": "point", "width": 0.08}


@pytest.mark.parametrize("kind", ["point", "ring", "front"])
def test_a_margin_keeps_default_positions_from_bounded_sides_only(gen, kind):
    source = {"type": kind, "width": 0.08, "margin": 0.3}
    config = verlet_config(
        samples=100, boundary={"y": ["wall", "free"]}, families=[source], time={"steps": 1}
    )
    x, y = np.transpose([drawn["sources"][0]["position"] for drawn in parameters(gen.samples(config))])
    assert 0.3 <= y.min() < 0.32 and 0.48 < y.max() <= 0.5
    assert x.min() < 0.1 and x.max() > 0.9


def test_a_margin_is_part_of_the_dataset_unless_it_is_zero(gen):
    folders = [
        gen.dataset(verlet_config(boundary="wall", families=[POINT | margin]))
        for margin in ({}, {"margin": 0}, {"margin": 0.25})
    ]
    folders.append(gen.dataset((folders[2] / "config.json").read_text()))
    plain, zero, kept, again = (json.loads((f / "manifest.json").read_text())["fingerprint"] for f in folders)
    assert plain == zero != kept == again
    assert np.array_equal(read(folders[2], "target"), read(folders[3], "target"))


@pytest.mark.parametrize(("margin", "words"), [(0.41, "no room"), (-0.1, "margin")])
def test_an_impossible_margin_is_refused(margin, words):
    with pytest.raises(wavegen.ConfigError, match=words):
        wavegen.Stream(verlet_config(boundary="wall", families=[POINT | {"margin": margin}]))


def resolved(gen, config):
    return json.loads((gen.dataset(config) / "config.json").read_text())


@pytest.mark.parametrize(
    ("grid", "width"),
    [
        ({"shape": [150, 8]}, 0.02),
        ({"shape": [400, 8], "spacing": 0.0005}, 0.02),
        ({"shape": [32, 32]}, 3 / 32),
        ({"shape": [64, 8], "spacing": 10}, 30),
        ({"shape": [8, 256], "spacing": 10}, 51.2),
        ({"shape": [256, 8], "spacing": 1e-4}, 5.12e-4),
    ],
)
def test_the_default_width_and_radius_suit_the_grid(gen, grid, width):
    config = verlet_config(samples=1, grid=grid, time={"steps": 1}, families=[{"type": "ring"}])
    ring = parameters(gen.samples(config))[0]["sources"][0]
    assert (ring["width"], ring["radius"]) == pytest.approx((width, 5 * width), rel=1e-12)


@pytest.mark.parametrize(("spacing", "radius"), [(0.025, 0.1), (10, 150)])
def test_beside_a_given_width_the_radius_stays_wherever_it_fits(gen, spacing, radius):
    ring = {"type": "ring", "width": 3 * spacing}
    config = verlet_config(samples=1, grid={"shape": [40, 32], "spacing": spacing}, families=[ring])
    assert parameters(gen.samples(config))[0]["sources"][0]["radius"] == pytest.approx(radius)


@pytest.mark.parametrize(
    ("sides", "source", "low", "high"),
    [
        ("open", POINT, 0.24, 0.76),
        ("open", POINT | {"margin": 0.1}, 0.24, 0.76),
        ("open", POINT | {"margin": 0.3}, 0.3, 0.7),
        ("open", POINT | {"width": {"uniform": [0.05, 0.1]}}, 0.3, 0.7),
        ("open", POINT | {"type": "ring", "radius": 0.15}, 0.39, 0.61),
        ("open", POINT | {"width": 0.2}, 1 / 3, 2 / 3),
        (["wall", "open"], POINT | {"width": 0.2}, 0, 0.4),
        (["free", "wall"], POINT, 0, 1),
        (["free", "wall"], POINT | {"type": "front"}, 0.24, 0.76),
        ("open", {"type": "emitter", "wavelet": ricker(1)}, 0, 1),
    ],
)
def test_default_positions_keep_clear_of_the_sides_that_would_fade_them(gen, sides, source, low, high):
    config = verlet_config(
        samples=100, boundary={"x": sides}, families=[source | {"count": 5}], time={"steps": 1}
    )
    x = [one["position"][0] for drawn in parameters(gen.samples(config)) for one in drawn["sources"]]
    assert low <= min(x) < low + 0.02 and high - 0.02 < max(x) <= high


@pytest.mark.parametrize(
    ("source", "words"),
    [
        (POINT | {"width": 0.04}, "only 1.6 cells wide, so the stored start is aliased"),
        (POINT | {"width": 0.05}, ""),
        (POINT | {"position": [0.5, 0.7]}, ""),
        ({"type": "ring"}, ""),
        ({"type": "front"}, ""),
        ({"type": "random_field"}, ""),
        ({"type": "random_field", "cutoff": 20}, ""),
    ],
)
def test_only_a_source_that_is_not_what_was_asked_for_is_named(gen, source, words):
    config = verlet_config(boundary={"x": "free", "y": "open"}, families=[source])
    warning = gen.run("--config", gen.write(config), "--quiet").stderr
    assert words in warning and ("warning" in warning) == bool(words)


@pytest.mark.parametrize(
    ("keys", "fits"),
    [
        ({"angle": {"uniform": [10, 20]}}, False),
        ({"angle": {"uniform": [10, 90]}}, False),
        ({"angle": {"normal": [15, 1]}}, False),
        ({"normal": [1, {"uniform": [0.2, 0.3]}]}, False),
        ({"normal": [{"choice": [-1, 1]}, {"uniform": [0.2, 0.3]}]}, False),
        ({"normal": [1, 0.9]}, False),
        ({"angle": {"uniform": [10, 20]}, "max_winding": 4}, True),
        ({"angle": {"uniform": [30, 60]}}, True),
        ({"angle": {"uniform": [-360, -180]}}, True),
        ({"angle": {"uniform": [0, 350]}}, True),
        ({"normal": [1, {"uniform": [0, 1]}]}, True),
        ({"normal": [{"integers": [-1, 1]}, {"integers": [-1, 1]}]}, True),
    ],
)
def test_a_range_of_directions_that_snapping_would_leave_is_refused(gen, keys, fits):
    config = verlet_config(grid={"shape": [32, 32]}, families=[{"type": "front"} | keys])
    done = gen.run("--config", gen.write(config), status=0 if fits else 2)
    assert ("raise max_winding" in done.stderr) != fits
    if not fits:
        gen.dataset(config | {"boundary": "wall"})


# ---- Surveys

RECEIVERS = {"positions": [[0.5, 0.5]]}


@pytest.mark.parametrize(
    ("config", "words"),
    [
        (survey(every=10), "lower receivers.every to 9"),
        (survey(every=9), ""),
        (survey(wavelet=ricker(1)), "use a receivers.dt of at most 0.199"),
        (verlet_config(receivers=RECEIVERS | {"every": 5}), "lower receivers.every to 4"),
        (verlet_config(receivers=RECEIVERS | {"every": 4}), ""),
        (
            verlet_config(receivers=RECEIVERS | {"every": 5}, families=[{"type": "random_field"}]),
            "lower receivers.every to 4",
        ),
    ],
)
def test_traces_that_would_be_aliased_are_refused(gen, config, words):
    assert words in gen.run("plan", "--config", gen.write(config), status=2 if words else 0).stderr


@pytest.mark.parametrize(
    ("config", "boundary", "want"),
    [
        (survey(), None, "open"),
        (survey(), "periodic", "periodic"),
        (verlet_config(receivers=RECEIVERS), {"x": ["free", "open"]}, {"x": ["free", "open"], "y": "open"}),
        (verlet_config(receivers=RECEIVERS), {"x": "periodic"}, {"x": "periodic", "y": "open"}),
        (verlet_config(receivers=RECEIVERS), {"x": "free", "all": "wall"}, {"x": "free", "y": "wall"}),
    ],
)
def test_a_surveys_unnamed_axes_are_open(gen, config, boundary, want):
    config = {key: value for key, value in (config | {"boundary": boundary}).items() if value}
    first = resolved(gen, config)
    assert first["boundary"] == want == resolved(gen, first)["boundary"]


def test_a_file_wavelets_dt_is_the_one_that_was_written(gen):
    np.save(gen.folder / "w.npy", np.hanning(60))
    config = survey(wavelet={"type": "file", "path": "w.npy"}, time={"dt": 0.25, "end": 10.1})
    assert resolved(gen, config)["shots"]["wavelet"]["dt"] == 0.25
    refusal = gen.run("plan", "--config", gen.write(config | {"time": {"end": 10}}), status=2).stderr
    assert 'the key "dt" is missing' in refusal


def test_a_normal_position_stays_between_the_sides(gen):
    point = POINT | {"position": [{"normal": [0.2, 0.5]}, 0.4], "margin": 0.1}
    config = verlet_config(samples=200, boundary="wall", families=[point], time={"steps": 1})
    x = [drawn["sources"][0]["position"][0] for drawn in parameters(gen.samples(config))]
    assert 0.1 <= min(x) < 0.12 and 0.85 < max(x) <= 0.9


@pytest.mark.parametrize(
    ("time", "shots", "rows"),
    [
        ({"end": 0.45}, True, 113),
        ({"end": 0.4, "dt": 0.0015}, True, 101),
        ({"end": 0.45, "frames": 4}, False, 113),
        ({"steps": 400, "dt": 0.001}, False, 101),
    ],
)
def test_rows_lie_receivers_dt_apart_whatever_the_step(gen, time, shots, rows):
    config = verlet_config(
        samples=1,
        grid={"shape": [24, 24], "size": [240, 240]},
        medium={"speed": 1500},
        time=time,
        receivers={"positions": [[105, 205]], "dt": 0.004},
        families=[{"type": "point", "width": 60}],
    )
    if shots:
        del config["families"]
        config["shots"] = {"positions": [[105, 35]], "wavelet": ricker(0.2)}
    folder = gen.samples(config)
    assert read(folder, "trace_time") == pytest.approx(0.004 * np.arange(rows), rel=1e-12)
    if not shots:
        assert read(folder, "dimensions/time")[-1] == pytest.approx(time.get("end", 0.4), rel=1e-12)


@pytest.mark.parametrize(
    "receivers",
    [
        {"positions": [[[10, 14], [12, 6]], [[14, 16], [16, 8]]]},
        {"positions": [[4, 8], [6, 0]], "relative": True},
    ],
    ids=["lists", "relative"],
)
def test_each_shot_is_recorded_at_its_own_receivers(gen, receivers):
    shots, own = [[6, 6], [10, 8]], [[[10, 14], [12, 6]], [[14, 16], [16, 8]]]
    config = {
        "samples": 1,
        "grid": {"shape": [24, 24], "spacing": 1},
        "boundary": "wall",
        "time": {"dt": 0.5, "steps": 60},
        "solver": {"scheme": "verlet"},
    }

    def solved(positions, receivers):
        return gen.samples(
            config | {"shots": {"positions": positions, "wavelet": ricker(10)}, "receivers": receivers}
        )

    folder = solved(shots, receivers)
    assert read(folder, "receiver_positions").tolist() == [own]
    for traces, shot, positions in zip(read(folder, "traces")[0], shots, own, strict=True):
        assert np.array_equal(traces, read(solved([shot], {"positions": positions}), "traces")[0, 0])
