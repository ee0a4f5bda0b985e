"""A uniform medium between closed sides gets exact labels, unless the config names a scheme."""

import itertools

import numpy as np
import pytest
from support import distance, parameters, read, small_config
from support.accuracy import plan, real_errors
from support.solutions import SIDES, WITH_VELOCITY, axes, npy_file, pressure, worst_frame

EXACT = 1e-5
POINT, RING = (
    {"type": "point", "width": {"uniform": [0.1, 0.2]}},
    {"type": "ring", "width": 0.1, "radius": 0.2},
)
MOVING = {"type": "front", "width": 0.11, "travel": "forward"}
MIXTURE = {"type": "mixture", "parts": [POINT, RING, MOVING]}
MEDIUM = {"speed": {"uniform": [1, 2]}, "density": {"uniform": [0.5, 3]}}


def worst_error(gen, **changes):
    return real_errors(gen.samples(small_config(**{"samples": 2, "time": {"end": 1.3}} | changes))).max()


@pytest.mark.parametrize(("number", "sides"), list(enumerate(itertools.product(SIDES, SIDES))), ids=str)
def test_waves_between_every_pair_of_sides(gen, number, sides):
    grid, boundary = {"shape": [36 + number % 2, 30 + number // 2 % 2]}, dict(zip("xy", sides, strict=True))
    error = worst_error(
        gen, grid=grid, boundary=boundary, medium=MEDIUM, families=[MIXTURE], output=WITH_VELOCITY
    )
    assert error < EXACT


@pytest.mark.parametrize("first", range(3))
def test_waves_in_3d(gen, first):
    boundary = dict(zip("xyz", SIDES[first:], strict=False))
    config = {"grid": {"shape": [17, 20, 18 + first]}, "boundary": boundary, "output": WITH_VELOCITY}
    families = [{"type": "mixture", "parts": [POINT | {"width": 0.2}, MOVING | {"width": 0.25}]}]
    assert worst_error(gen, samples=1, medium=MEDIUM, families=families, **config) < EXACT


@pytest.mark.parametrize("shape", [[16, 21], [19, 14], [8, 9, 10]], ids=str)
@pytest.mark.parametrize(
    "changes",
    [
        {"output": WITH_VELOCITY},
        {"output": WITH_VELOCITY, "boundary": {"x": "free", "y": ["wall", "free"]}},
        {"equation": "advection"},
        {"equation": "heat", "boundary": {"y": "wall"}, "time": {"end": 1e-3, "frames": 4}},
    ],
    ids=["periodic", "sides", "advection", "heat"],
)
def test_a_file_as_rough_as_noise(gen, shape, changes):
    noise = npy_file(gen, "noise", np.random.default_rng(0).standard_normal((2, *shape)))
    assert worst_error(gen, grid={"shape": shape}, families=[noise], **changes) < EXACT


def test_a_long_run_loses_nothing(gen):
    assert worst_error(gen, boundary="wall", time={"end": 1000.3}, families=[RING]) < EXACT


def test_a_tight_tolerance_takes_float64(gen):
    config = {"solver": {"tolerance": 1e-10}, "output": WITH_VELOCITY | {"dtype": "float64"}}
    assert worst_error(gen, boundary={"x": ["free", "wall"]}, families=[POINT], **config) < 1e-10


@pytest.mark.parametrize("dims", [2, 3])
def test_advection_moves_a_pulse_round_the_box(gen, dims):
    config = small_config(samples=2, grid={"shape": [40, 41, 36][:dims], "spacing": 0.025}, time={"end": 2.7})
    config["equation"] = {"type": "advection", "velocity": [{"uniform": [-1, 1]}] * dims}
    folder = gen.samples(config | {"families": [{"type": "point", "width": 0.1}]})
    _, *points = axes(folder)
    for got, drawn in zip(read(folder, "target")[:, 0], parameters(folder), strict=True):
        centre = drawn["sources"][0]["position"] + 2.7 * np.array(drawn["equation"]["velocity"])
        lengths = 0.025 * np.array(got.shape)
        squares = sum(
            ((x - c + n / 2) % n - n / 2) ** 2 for x, c, n in zip(points, centre, lengths, strict=True)
        )
        assert distance(got, np.exp(-squares / 0.01)) < EXACT


@pytest.mark.parametrize("dims", [2, 3])
def test_heat_spreads_a_gaussian(gen, dims):
    config = small_config(samples=2, grid={"shape": [48] * dims}, time={"end": 0.002}, boundary="wall")
    config["equation"] = {"type": "heat", "diffusivity": {"uniform": [0.5, 1]}}
    folder = gen.samples(config | {"families": [{"type": "point", "position": [0.5] * dims, "width": 0.08}]})
    _, *points = axes(folder)
    for got, drawn in zip(read(folder, "target")[:, 0], parameters(folder), strict=True):
        spread = 0.08**2 + 4 * drawn["equation"]["diffusivity"] * 0.002
        theory = (0.08**2 / spread) ** (dims / 2) * np.exp(-sum((x - 0.5) ** 2 for x in points) / spread)
        assert distance(got, theory) < EXACT


@pytest.mark.parametrize("sides", ["fixed", ["fixed", "wall"], ["wall", "fixed"]], ids=str)
def test_heat_beside_fixed_sides(gen, sides):
    config = {"equation": "heat", "boundary": {"x": sides, "y": "fixed"}, "time": {"end": 0.01, "frames": 5}}
    assert worst_error(gen, families=[{"type": "mixture", "parts": [POINT, RING]}], **config) < EXACT


@pytest.mark.parametrize("high", ["fixed", "wall"])
def test_a_fixed_side_holds_the_value_on_the_side_itself(gen, high):
    """From a ramp and a sine. Half a cell further in, the ramp is 1% higher."""
    x, t = (np.arange(50)[:, None] + 0.5) / 50, np.linspace(0, 0.08, 5)[:, None, None]
    k = np.pi * (np.arange(1, 200) - 0.5 * (high == "wall"))
    config = small_config(samples=1, grid={"shape": [50, 8]}, boundary={"x": ["fixed", high]})
    config |= {"equation": {"type": "heat", "diffusivity": 1}, "time": {"end": 0.08, "frames": 5}}
    start = np.broadcast_to(2 + 3 * x + np.sin(k[1] * x), (50, 8))
    got = read(gen.samples(config | {"families": [npy_file(gen, "ramp", start)]}), "t0_fields/temperature")
    # A wall stops the ramp's flow, so it decays by its series.
    ramp = (
        x
        if high == "fixed"
        else np.sum(2 * np.sin(k) / k**2 * np.sin(k * x) * np.exp(-(k**2) * t), 2)[..., None]
    )
    want = 2 + 3 * ramp + np.sin(k[1] * x) * np.exp(-(k[1] ** 2) * t)
    assert worst_frame(got[:, 1:], np.broadcast_to(want, got.shape)[:, 1:]) < (
        EXACT if high == "fixed" else 1e-3
    )


def test_a_resampled_label_is_the_mean_of_the_exact_one(gen):
    config = small_config(samples=1, boundary="wall", time={"end": 0.7})
    full, half = (
        pressure(gen.samples(config | {"output": {"shape": shape}})) for shape in ([40, 32], [20, 16])
    )
    assert distance(half, full.reshape(1, 2, 20, 2, 16, 2).mean((3, 5))) < 1e-6


@pytest.mark.parametrize(
    "changes",
    [{"boundary": "open"}, {"medium": {"speed": {"type": "layers", "range": [1, 2]}}}],
    ids=["open", "layers"],
)
@pytest.mark.parametrize("solver", [{"engine": "spectral"}, {"scheme": "exact"}], ids=str)
def test_what_has_no_exact_solution_is_refused_one(gen, changes, solver):
    config = small_config(solver=solver)
    assert plan(gen, config)["plan"]["method"] == "modes"
    assert "solver." in gen.run("plan", "--config", gen.write(config | changes), status=2).stderr
