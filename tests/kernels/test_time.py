"""Steps with no error in time, as chebyshev and auto take: against the oracle, theory and shorter steps."""

import json

import numpy as np
import pytest
import wavegen
from support import distance, read, small_config
from support.package import joined, same_bits
from support.solutions import (
    DOUBLE,
    SIDES,
    VERLET,
    WITH_VELOCITY,
    axes,
    npy_file,
    oracle_error,
    pressure,
    slow,
    velocity,
    worst_frame,
)

SCHEME = {"scheme": "chebyshev"}
STEPPED = {"engine": "stencil", "tolerance": 1e-5}
SMOOTH = {"type": "random_field", "range": [1, 2], "cutoff": 1}
MOVING = {"type": "front", "width": 0.12, "travel": "forward"}
SHARP = {"speed": {"type": "inclusions", "range": [1, 2]}, "density": {"type": "layers", "range": [1, 3]}}


def chebyshev(order=2, solver=None, **changes):
    solver = SCHEME | {"order": order} | (solver or {})
    return small_config(**{"samples": 1, "solver": solver, "output": WITH_VELOCITY} | changes)


@pytest.mark.parametrize("seed", [0, 3, 5, 6, 9, 10, 12, 15, *slow(1, 2, 4, 7, 8, 11, 13, 14)])
def test_any_medium_side_order_and_dimension_has_no_error_in_time(gen, seed):
    random = np.random.default_rng(seed)
    is_3d, is_uniform = seed % 5 == 4, seed % 7 == 6
    shape = random.integers(8, 11 if is_3d else 24, size=2 + is_3d).tolist()
    kinds = [2.5, {"uniform": [1, 3]}]
    if not is_uniform:
        kinds += [{"type": kind, "range": [1, 3]} for kind in ("layers", "inclusions", "random_field")]
        kinds += [npy_file(gen, "rough", random.uniform(1, 3, shape))]
    frames = [2, 3, 5, 21][seed // 4]  # up to two sums are made step by step, and more from a history
    config = chebyshev(
        2 + 2 * (seed % 4),
        samples=2 - is_3d,
        grid={"shape": shape},
        boundary={axis: SIDES[random.integers(3 if is_3d else 5)] for axis in "xyz"[: len(shape)]},
        time={"steps": 20, "frames": frames},
        medium={key: kinds[random.integers(len(kinds))] for key in ("speed", "density")},
        families=[{"type": "point", "count": 2, "width": 0.1}],
    )
    assert oracle_error(gen.samples(config)) < 5e-6


@pytest.mark.heavy
def test_float64_reaches_its_own_precision_on_noise(gen):
    noise = npy_file(gen, "noise", np.random.default_rng(1).standard_normal((12, 14)))
    config = chebyshev(4, DOUBLE, grid={"shape": [12, 14]}, time={"steps": 100}, families=[noise])
    config |= {"medium": SHARP, "boundary": {"x": "free"}, "output": WITH_VELOCITY | {"dtype": "float64"}}
    config["solver"]["tolerance"] = 1e-10  # which gives the oracle shorter steps
    assert oracle_error(gen.samples(config)) < 1e-10


@pytest.mark.parametrize(("steps", "frames"), [(400, 401), (700, 101), (900, 31), (9000, 2), (9000, 4)])
def test_an_eigenmode_keeps_its_true_frequency_in_every_frame(gen, steps, frames):
    x, y = np.meshgrid(np.arange(24) / 24, (np.arange(18) + 0.5) / 18, indexing="ij")
    mode = np.cos(2 * np.pi * 3 * x + 0.4) * np.sin(np.pi * 2.5 * y)
    config = chebyshev(2, DOUBLE, grid={"shape": [24, 18]}, families=[npy_file(gen, "mode", mode)])
    config |= {"boundary": {"y": ["free", "wall"]}, "time": {"steps": steps, "frames": frames}}
    turn = 2 * 0.98 / np.sqrt(2) * np.hypot(np.sin(np.pi * 3 / 24), np.sin(np.pi * 2.5 / 36))
    want = np.cos(np.linspace(0, steps, frames) * turn)[:, None, None] * mode
    assert worst_frame(pressure(gen.samples(config)), want[None]) < 3e-6


@pytest.mark.parametrize(
    ("order", "steps", "frames"), [pytest.param(2, 360, 361, marks=pytest.mark.heavy), (8, 400, 101)]
)
def test_many_frames_carry_velocity_and_a_moving_start(gen, order, steps, frames):
    config = chebyshev(order, time={"steps": steps, "frames": frames}, grid={"shape": [32, 32]})
    config["families"] = [{"type": "mixture", "parts": [MOVING, {"type": "point", "width": 0.15}]}]
    assert oracle_error(gen.samples(config | {"medium": {"speed": {"uniform": [1, 2]}, "density": 3}})) < 2e-5


@pytest.mark.parametrize("medium", [{"speed": SMOOTH, "density": SMOOTH}, SHARP], ids=["smooth", "sharp"])
@pytest.mark.heavy
def test_many_frames_in_a_medium_pass_the_oracle(gen, medium):
    config = chebyshev(medium=medium, time={"steps": 360, "frames": 121}, grid={"shape": [28, 24]})
    assert oracle_error(gen.samples(config | {"families": [{"type": "point", "width": 0.2}]})) < 1e-5


@pytest.mark.parametrize("solver", [SCHEME | {"order": 8}, STEPPED], ids=str)
def test_a_front_travels_at_its_speed_with_its_velocity(gen, solver):
    front = {"type": "front", "position": [0.3, 0], "angle": 0, "width": 0.1, "travel": "forward"}
    config = chebyshev(8, grid={"shape": [96, 8]}, time={"end": 1, "frames": 81}, families=[front])
    folder = gen.samples(config | {"medium": {"speed": 1.5, "density": 2}, "solver": solver})
    offset = (np.arange(96) / 96 - 0.3 - 1.5 * np.linspace(0, 1, 81)[:, None] + 0.5) % 1 - 0.5
    want = np.broadcast_to(np.exp(-((offset / 0.1) ** 2))[None, ..., None], (1, 81, 96, 8))
    assert worst_frame(pressure(folder), want) < 2e-5
    assert worst_frame(velocity(folder)[..., 0], want / 3) < 2e-5


@pytest.mark.parametrize(("side", "tolerance"), [("wall", 1e-4), ("free", 1e-4), ("open", 1e-3)])
def test_a_moving_front_meets_a_side_as_dalembert_has_it(gen, side, tolerance):
    """It moves up to the side and comes back, so a wrong mirror or a shift of half a cell would show."""
    front = {"type": "front", "position": [0, 0.5], "angle": 90, "width": 0.09, "travel": "forward"}
    config = chebyshev(grid={"shape": [8, 48], "spacing": 1 / 48}, families=[front], boundary={"y": side})
    folder = gen.samples(
        config | {"time": {"end": 0.7, "frames": 12}, "solver": STEPPED | {"tolerance": tolerance}}
    )
    t, _, y = axes(folder)
    onward, back = (np.exp(-(((x - 0.5 - t[:, None]) / 0.09) ** 2)) for x in (y, 2 - y))
    back *= {"wall": 1, "free": -1, "open": 0}[side]
    assert worst_frame(pressure(folder)[:, :, 0], (onward + back)[None]) < tolerance
    assert worst_frame(velocity(folder)[:, :, 0, :, 1], (onward - back)[None]) < tolerance


def test_frames_and_traces_lie_at_times_between_the_steps(gen):
    front = {"type": "front", "position": [0.3, 0], "angle": 0, "width": 0.1}
    config = chebyshev(grid={"shape": [48, 8]}, boundary="periodic", families=[front], output={})
    config |= {"time": {"dt": 0.0371, "steps": 21, "frames": 8}, "receivers": {"positions": [[0.613, 0.05]]}}
    folder = gen.dataset(config | {"solver": STEPPED})
    in_steps = 0.0371 / json.loads((folder / "plan.json").read_text())["plan"]["dt"]
    assert abs(in_steps - round(in_steps)) > 1e-3

    def halves(x, t):
        return sum(np.exp(-((((x - 0.3 + sign * t + 0.5) % 1 - 0.5) / 0.1) ** 2)) for sign in (-1, 1)) / 2

    t, x, _ = axes(folder)
    assert worst_frame(pressure(folder)[..., 0], halves(x.T, t[:, None])[None]) < 2e-5
    assert distance(read(folder, "traces")[0, 0, :, 0], halves(0.613, 0.0371 * np.arange(22))) < 2e-5


@pytest.mark.parametrize("source", [MOVING, {"type": "point", "width": 0.12}], ids=["moving", "at rest"])
@pytest.mark.parametrize(("solver", "bound"), [(SCHEME | DOUBLE, 1e-6), ({"tolerance": 1e-3}, 1e-3)], ids=str)
def test_the_last_of_many_frames_is_that_of_two(gen, source, solver, bound):
    config = chebyshev(medium={"speed": SMOOTH}, families=[source]) | {"solver": solver}
    two, many = (gen.samples(config | {"time": {"steps": 200, "frames": frames}}) for frames in (2, 101))
    for field in (pressure, velocity):
        assert distance(field(many)[:, -1], field(two)[:, -1]) < bound


@pytest.mark.heavy
def test_it_is_the_limit_of_verlets_ever_shorter_steps(gen):
    source = MOVING | {"angle": 0, "position": [0.5, 0]}
    config = chebyshev(grid={"shape": [40, 16]}, boundary={"x": "wall"}, families=[source])
    config |= {"medium": {"speed": SMOOTH}, "time": {"dt": 0.007, "steps": 240, "frames": 121}}
    long, short = (
        gen.samples(
            config | {"solver": VERLET | DOUBLE, "time": {"dt": 0.007 / n, "steps": 240 * n, "frames": 121}}
        )
        for n in (8, 16)
    )
    want = (4 * pressure(short).astype(float) - pressure(long)) / 3
    assert worst_frame(pressure(gen.samples(config)), want) < 2e-5


@pytest.mark.parametrize(
    ("shape", "boundary", "order"), [([24, 24], "open", 8), ([10, 10, 16], {"z": "open"}, 2)]
)
def test_open_sides_pass_the_oracle(gen, shape, boundary, order):
    source = {"type": "point", "position": [0.5, 0.5, 0.8][: len(shape)], "width": 0.15 * (len(shape) - 1)}
    config = chebyshev(order, grid={"shape": shape}, boundary=boundary, families=[source])
    assert oracle_error(gen.samples(config | {"time": {"steps": 30, "frames": 3}})) < 1e-3


@pytest.mark.parametrize(
    ("frames", "source"),
    [(2, MOVING), (101, {"type": "point", "width": 0.12})],
    ids=["a moving pair", "many frames"],
)
@pytest.mark.heavy
def test_float32_is_near_a_converged_solution(gen, frames, source):
    """With the mean of two cells' densities or impedances on each face, it would be second order and miss."""
    medium = {"speed": SMOOTH | {"cutoff": 2}, "density": SMOOTH}
    config = chebyshev(8, samples=2, medium=medium, families=[source], grid={"shape": [96, 96]})
    got = gen.samples(config | {"time": {"end": 0.5, "frames": frames}})
    config |= {"grid": {"shape": [192, 192]}, "time": {"end": 0.5}}
    truth = gen.samples(config, "--set", "solver.precision=float64")
    # The velocity is the gradient of a sum over all steps, whose rounding adds as much again.
    for field, bound in ((pressure, 2e-5), (velocity, 4e-5)):
        assert distance(field(got)[:, -1], field(truth)[:, -1, ::2, ::2]) < bound


@pytest.mark.parametrize(("order", "cutoff"), [(4, 2), (8, 7)])
def test_a_smooth_density_on_the_faces_passes_the_oracle_and_is_stable(gen, order, cutoff):
    """At the grid's highest cutoff it is nearly noise, so interpolation alone would give faces too little."""
    density = {"type": "random_field", "range": [1, 30], "cutoff": cutoff, "slope": 0}
    config = chebyshev(order, grid={"shape": [12, 14]}, medium={"density": density})
    config["boundary"] = {"y": ["wall", "free"]}
    assert oracle_error(gen.samples(config)) < 5e-6
    limit = json.loads(gen.run("plan", "--json", "--config", gen.write(config)).stdout)["courant_limit"]
    p = pressure(gen.samples(config | {"samples": 4, "time": {"steps": 2000, "courant": limit}}))
    assert np.abs(p).max() < 10


@pytest.mark.parametrize(
    ("boundary", "order", "steps", "left"), [("wall", 2, 100_000, 1), ({"x": "open"}, 4, 20_000, 0.5)]
)
@pytest.mark.heavy
def test_noise_does_not_grow_in_a_long_run(gen, boundary, order, steps, left):
    """Noise holds every mode, and the fastest turn right at the step's limit."""
    noise = npy_file(gen, "noise", np.random.default_rng(2).standard_normal((16, 16)))
    config = chebyshev(order, grid={"shape": [16, 16]}, boundary=boundary, families=[noise], output={})
    folder = gen.samples(
        config | {"medium": {"speed": SHARP["speed"]}, "time": {"steps": steps, "frames": 1001}}
    )
    norms = np.linalg.norm(pressure(folder)[0] / read(folder, "t0_fields/speed_of_sound")[0], axis=(1, 2))
    assert norms.max() <= norms[0]
    assert norms[-100:].max() < left * norms[0]
    assert norms[-100:].mean() < 1.05 * norms[100:200].mean()


@pytest.mark.heavy
@pytest.mark.filterwarnings("ignore:.*(cells|cut)")
@pytest.mark.parametrize(
    "changes",
    [
        {"output": {}},
        {"families": [MOVING], "medium": SHARP},
        {"solver": {}, "medium": {"speed": SMOOTH}, "output": {}},
        {
            "boundary": {"x": "open"},
            "solver": SCHEME | {"order": 4, "refine": 2},
            "grid": {"shape": [12, 10]},
        },
    ],
    ids=["one sum", "moving", "auto", "open and refined"],
)
def test_a_stream_that_skips_the_frames_gives_the_files_bits(gen, changes):
    config = chebyshev(samples=3, time={"steps": 360, "frames": 121}) | changes
    folder, batches = gen.samples(config, "--device", "cpu"), list(wavegen.Stream(config, batch_size=2))
    assert same_bits(joined(batches, "x"), read(folder, "input"))
    assert same_bits(joined(batches, "y"), read(folder, "target"))
