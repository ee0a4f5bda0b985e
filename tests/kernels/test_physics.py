"""The named schemes against theory, and against the NumPy oracle."""

import json

import numpy as np
import oracle
import pytest
from support import ROOT, distance, parameters, read, small_config
from support.solutions import SIDES, VERLET, WITH_VELOCITY, axes, npy_file, oracle_error, pressure, slow

CASES = sorted((ROOT / "tests/cases/good").glob("*.json"))
DOUBLE = {"solver": VERLET | {"precision": "float64"}, "output": {"dtype": "float64"}}
MIXTURE = {
    "type": "mixture",
    "parts": [
        {"type": "point", "width": 0.1},
        {"type": "front", "width": 0.1, "max_winding": 2},
        {"type": "ring", "width": 0.1, "radius": 0.3},
    ],
}


@pytest.mark.parametrize("case", CASES, ids=lambda path: path.stem)
def test_cases_pass_the_oracle(gen, case):
    compared, _ = oracle.check(gen.dataset(case.read_text()), samples=1)
    assert compared > 0


@pytest.mark.parametrize("seed", [*range(10), *slow(*range(10, 24))])
def test_random_combinations_pass_the_oracle(gen, seed):
    random = np.random.default_rng(seed)
    shape = random.integers(9, 30 if seed % 3 else 16, size=2 if seed % 3 else 3).tolist()
    is_uniform = seed % 2
    solver = {"order": int(random.choice([2, 2, 4, 6, 8]))}
    solver["scheme"] = str(random.choice(["verlet", "leapfrog", "exact"][: 2 + is_uniform]))
    kinds = [2.5, {"uniform": [1, 3]}]
    kinds += [
        {"type": kind, "range": [1, 3]} for kind in ("layers", "inclusions", "random_field") if not is_uniform
    ]
    medium = {key: kinds[random.integers(len(kinds))] for key in ("speed", "density")}
    output = dict(WITH_VELOCITY)
    if is_uniform and seed % 4 == 1:
        medium, output["shape"] = {"speed": 2.5, "density": 0.7}, [n * 2 // 3 for n in shape]
    config = small_config(
        samples=2,
        grid={"shape": shape},
        boundary={axis: SIDES[random.integers(len(SIDES))] for axis in "xyz"[: len(shape)]},
        time={"steps": 14, "frames": 3},
        solver=solver,
        medium=medium,
        families=[MIXTURE],
        output=output,
    )
    assert oracle_error(gen.samples(config)) < 5e-6


def test_the_preset_original_is_the_original_solvers_run(gen):
    """Its loops, which wrap velocities that are one step old."""
    folder = gen.dataset((ROOT / "configs/original.json").read_text())
    # Its front lies along x, so one line holds it all.
    p, v = np.exp(-(((np.arange(501) * 0.002 - 0.5) / 0.02) ** 2)), np.zeros(502)
    for _ in range(350):
        v[501] = v[0]
        v[:501] -= 0.625 * (p - np.roll(p, 1))
        p = p - 0.625 * np.diff(v)
    assert distance(pressure(folder)[0, 1], np.broadcast_to(p, (501, 501))) < 2e-5


@pytest.mark.parametrize("engine", ["stencil", "reference"])
@pytest.mark.parametrize("scheme", ["verlet", "leapfrog"])
def test_an_eigenmode_turns_by_its_angle(gen, engine, scheme):
    x, y = np.meshgrid(np.arange(24) / 24, (np.arange(18) + 0.5) / 18, indexing="ij")
    mode = np.cos(2 * np.pi * 3 * x + 0.4) * np.sin(np.pi * 2.5 * y)
    config = small_config(
        samples=1,
        grid={"shape": [24, 18]},
        boundary={"y": ["free", "wall"]},
        time={"steps": 61},
        families=[npy_file(gen, "mode", mode)],
        solver={"engine": engine, "scheme": scheme, "precision": "float64"},
        output={"dtype": "float64"},
    )
    theta = 2 * np.arcsin(0.625 * np.hypot(np.sin(np.pi * 3 / 24), np.sin(np.pi * 2.5 / 36)))
    gain = np.cos(61 * theta) if scheme == "verlet" else np.cos(61.5 * theta) / np.cos(theta / 2)
    assert distance(pressure(gen.samples(config))[0, 1], gain * mode) < 1e-12


def test_energy_is_conserved_in_a_rough_medium_between_walls(gen):
    medium = {
        "speed": {"type": "layers", "range": [1, 2]},
        "density": {"type": "inclusions", "range": [1, 50]},
    }
    folder = gen.samples(
        small_config(samples=1, boundary="wall", medium=medium, time={"steps": 600, "frames": 601}, **DOUBLE)
    )
    p, speed, density = (
        read(folder, f"t0_fields/{name}")[0] for name in ("pressure", "speed_of_sound", "density")
    )
    time, x, _ = axes(folder)
    energy = np.sum((np.diff(p, axis=0) / time[1]) ** 2 / (density * speed**2), axis=(1, 2))
    for axis, faces in ((1, density[1:] + density[:-1]), (2, density[:, 1:] + density[:, :-1])):
        slope = np.diff(p, axis=axis) / (x[1, 0] - x[0, 0])
        energy += np.sum(slope[1:] * slope[:-1] * 2 / faces, axis=(1, 2))
    assert np.max(np.abs(energy / energy[0] - 1)) < 1e-10


@pytest.mark.parametrize(("axis", "angle"), [(0, 0), (1, 90)])
@pytest.mark.parametrize("stored", [[240, 180], [100, 77]])
def test_a_front_crosses_the_stored_coordinates_at_the_speed_of_sound(gen, axis, angle, stored):
    front = {"type": "front", "position": [150, 120], "angle": angle, "width": 20, "travel": "forward"}
    config = small_config(
        samples=1,
        grid={"shape": [240, 180], "spacing": 2},
        medium={"speed": 340, "density": 1.2},
        time={"end": 0.3},
        families=[front],
        solver=VERLET,
        output={"shape": stored} | WITH_VELOCITY,
    )
    folder = gen.samples(config)
    p, velocity = pressure(folder)[0], read(folder, "t1_fields/velocity")[0]
    time, *points = axes(folder)
    assert p.shape == (2, *stored)
    assert np.ptp(p, axis=2 - axis).max() < 1e-6
    centres = np.sum(p**2 * points[axis], axis=(1, 2)) / np.sum(p**2, axis=(1, 2))
    assert centres[0] == pytest.approx(front["position"][axis], abs=0.01)
    assert (centres[1] - centres[0]) / time[1] == pytest.approx(340, rel=2e-3)
    assert distance(velocity[0, ..., axis], p[0] / (340 * 1.2)) < 1e-6
    assert distance(velocity[1, ..., axis], p[1] / (340 * 1.2)) < 1e-2
    assert np.abs(velocity[..., 1 - axis]).max() < 1e-9


def test_a_slanted_front_travels_exactly(gen):
    front = {
        "type": "front",
        "position": [0.3, 0.1, 0.2],
        "normal": [1, 2, -1],
        "max_winding": 2,
        "width": 0.1,
    }
    config = small_config(samples=1, grid={"shape": [48] * 3}, time={"end": 0.37}, solver={"scheme": "exact"})
    p = pressure(gen.samples(config | {"families": [front | {"travel": "forward"}]}))
    moved = front | {"position": (front["position"] + 0.37 * np.array([1, 2, -1]) / 6**0.5).tolist()}
    assert distance(p[0, 1], pressure(gen.samples(config | {"families": [moved]}))[0, 0]) < 2e-6


def front_error(gen, cells, solver, courant):
    """A resting front splits into two halves; the distance from that."""
    config = small_config(
        samples=1,
        grid={"shape": [cells, 8]},
        time={"end": 0.125, "courant": courant},
        families=[{"type": "front", "position": [0.5, 0], "angle": 0, "width": 0.06}],
        solver=solver | {"precision": "float64"},
        output={"dtype": "float64"},
    )
    folder = gen.samples(config)
    x = axes(folder)[1]
    halves = sum(np.exp(-(((x - 0.5 + side * 0.125) / 0.06) ** 2)) for side in (-1, 1)) / 2
    return distance(pressure(folder)[0, 1], np.broadcast_to(halves, (cells, 8)))


@pytest.mark.parametrize("order", [2, 4, 6, 8])
@pytest.mark.heavy
def test_each_order_converges_at_its_rate(gen, order):
    coarse, fine = (front_error(gen, cells, VERLET | {"order": order}, 5e-4) for cells in (80, 112))
    assert np.log(coarse / fine) / np.log(112 / 80) == pytest.approx(order, rel=0.06)


@pytest.mark.parametrize(("scheme", "rate"), [("verlet", 2), ("leapfrog", 1)])
def test_each_scheme_converges_in_time_at_its_rate(gen, scheme, rate):
    long, short = (front_error(gen, 256, {"order": 8, "scheme": scheme}, courant) for courant in (0.4, 0.2))
    assert np.log2(long / short) == pytest.approx(rate, rel=0.03)


@pytest.mark.parametrize("solver", [{}, VERLET, VERLET | {"order": 6}], ids=str)
@pytest.mark.parametrize(("speed", "density"), [(2, 1), (1, 4), (0.5, 0.5)])
@pytest.mark.heavy
def test_an_interface_reflects_and_transmits_by_its_impedances(gen, speed, density, solver):
    beyond = np.broadcast_to(np.arange(1200)[:, None] >= 600, (1200, 8))
    medium = {
        key: npy_file(gen, key, np.where(beyond, value, 1.0))
        for key, value in (("speed", speed), ("density", density))
    }
    front = {"type": "front", "position": [0.35, 0], "angle": 0, "width": 0.03, "travel": "forward"}
    config = small_config(samples=1, grid={"shape": [1200, 8]}, boundary={"x": "wall"}, medium=medium)
    p = pressure(gen.samples(config | {"time": {"end": 0.3}, "families": [front], "solver": solver}))[
        0, 1, :, 0
    ]
    reflected, transmitted = (part[np.abs(part).argmax()] for part in (p[:600], p[600:]))
    impedance = speed * density
    assert reflected == pytest.approx((impedance - 1) / (impedance + 1), rel=3e-3)
    assert transmitted == pytest.approx(2 * impedance / (impedance + 1), rel=3e-3)


@pytest.mark.parametrize(
    ("shape", "boundary", "order"),
    [
        ([96, 80], "open", 2),
        ([60, 56], "open", 8),
        ([96, 80], {"x": ["free", "open"], "y": ["open", "wall"]}, 4),
        ([96, 80], {"x": "open"}, 2),
        ([24, 24, 24], {"z": "open"}, 2),
    ],
)
def test_open_sides_send_nothing_back(gen, shape, boundary, order):
    source = {
        "type": "point",
        "position": [0.4, 0.5, 0.5][: len(shape)],
        "width": 0.1 if len(shape) == 3 else 0.05,
    }
    config = small_config(
        samples=1, grid={"shape": shape}, boundary=boundary, solver=VERLET | {"order": order}
    )
    folder = gen.samples(config | {"time": {"end": 1.6, "frames": 9}, "families": [source]})
    assert oracle_error(folder) < 1e-3


@pytest.mark.heavy
@pytest.mark.endurance
def test_open_sides_stay_quiet_for_long(gen):
    medium = {"speed": {"type": "layers", "range": [1, 3]}, "density": {"type": "layers", "range": [1, 5]}}
    config = small_config(samples=2, boundary="open", medium=medium, time={"steps": 20000, "courant": 0.707})
    p = pressure(gen.samples(config | {"solver": VERLET}))
    assert np.linalg.norm(p[:, 1]) < 1e-3 * np.linalg.norm(p[:, 0])


@pytest.mark.heavy
@pytest.mark.parametrize(
    ("boundary", "medium"),
    [
        (
            {"x": "open", "y": "wall"},
            {key: {"type": "layers", "range": [1, 3]} for key in ("speed", "density")},
        ),
        ({"x": ["free", "open"]}, {"density": {"type": "inclusions", "range": [1, 100]}}),
    ],
)
@pytest.mark.endurance
def test_waves_trapped_beside_an_open_side_do_not_grow(gen, boundary, medium):
    config = small_config(
        grid={"shape": [32, 32]}, boundary=boundary, medium=medium, time={"steps": 40000}, solver=VERLET
    )
    norms = np.linalg.norm(
        pressure(gen.samples(config | {"families": [{"type": "point", "width": 0.1}]})), axis=(2, 3)
    )
    assert np.all(norms[:, 1] < 0.5 * norms[:, 0])


@pytest.mark.parametrize("order", [2, 4, 8])
@pytest.mark.heavy
def test_the_courant_limit_holds_at_sharp_density_contrasts(gen, order):
    random = np.random.default_rng(order)
    patterns = [random.random((24, 24)) < share for share in (0.1, 0.5, 0.9)] + [
        np.indices((24, 24))[0] % 6 < 3
    ]
    config = small_config(grid={"shape": [24, 24]}, solver=VERLET | {"order": order, "precision": "float64"})
    config["medium"] = {"density": npy_file(gen, "density", np.where(patterns, 1000.0, 1.0))}
    limit = json.loads(gen.run("plan", "--json", "--config", gen.write(config)).stdout)["courant_limit"]
    p = pressure(gen.samples(config | {"time": {"steps": 4000, "courant": limit * 0.9999}}))
    assert np.abs(p).max() < 100


@pytest.mark.parametrize("boundary", ["periodic", "wall", {"all": ["free", "wall"]}])
@pytest.mark.parametrize(("scheme", "order"), [("verlet", 2), ("leapfrog", 6), ("chebyshev", 4)])
def test_a_moving_start_passes_the_oracle(gen, boundary, order, scheme):
    moving = {"type": "front", "width": 0.1, "travel": "forward"}
    config = small_config(
        samples=2,
        boundary=boundary,
        medium={
            "speed": {"uniform": [1, 2]},
            "density": {"type": "layers", "range": [1, 3]} if order == 2 else 3,
        },
        time={"steps": 40, "frames": 3},
        families=[{"type": "mixture", "parts": [MIXTURE["parts"][0], moving]}],
        solver={"order": order, "scheme": scheme},
        output=WITH_VELOCITY,
    )
    assert oracle_error(gen.samples(config)) < 1e-5


@pytest.mark.parametrize("dims", [2, 3])
def test_advection_translates_a_pulse(gen, dims):
    velocity, start = [0.8, -0.5, 0.3][:dims], [0.4, 0.55, 0.45][:dims]
    errors = []
    for cells in (40, 80):
        config = small_config(samples=1, grid={"shape": [cells] * dims}, time={"end": 0.2})
        config["equation"] = {"type": "advection", "velocity": velocity}
        config["solver"] = {"scheme": "leapfrog"}
        folder = gen.samples(config | {"families": [{"type": "point", "position": start, "width": 0.12}]})
        time, *points = axes(folder)
        squares = sum((x - x0 - u * time[1]) ** 2 for x, x0, u in zip(points, start, velocity, strict=True))
        errors.append(distance(read(folder, "t0_fields/concentration")[0, 1], np.exp(-squares / 0.12**2)))
    assert errors[1] < 0.01
    assert errors[0] / errors[1] == pytest.approx(4, rel=0.05)


@pytest.mark.parametrize("dims", [2, 3])
def test_heat_spreads_a_gaussian(gen, dims):
    config = small_config(samples=2, grid={"shape": [64] * dims}, time={"end": 0.002}, boundary="wall")
    config["equation"] = {"type": "heat", "diffusivity": {"uniform": [0.5, 1]}}
    config["solver"] = {"scheme": "euler"}
    folder = gen.samples(config | {"families": [{"type": "point", "position": [0.5] * dims, "width": 0.1}]})
    time, *points = axes(folder)
    for frames, drawn in zip(read(folder, "t0_fields/temperature"), parameters(folder), strict=True):
        spread = 0.01 + 4 * drawn["equation"]["diffusivity"] * time[1]
        theory = (0.01 / spread) ** (dims / 2) * np.exp(-sum((x - 0.5) ** 2 for x in points) / spread)
        assert distance(frames[1], theory) < 3e-3
        assert frames[1].sum(dtype=float) == pytest.approx(frames[0].sum(dtype=float), rel=1e-6)


@pytest.mark.parametrize("shape", [[21, 30], [9, 12, 10]])
def test_heat_with_mixed_edges_passes_the_oracle(gen, shape):
    config = small_config(
        grid={"shape": shape}, equation="heat", families=[MIXTURE], solver={"scheme": "euler"}
    )
    folder = gen.dataset(config | {"boundary": {"x": ["wall", "fixed"], "y": ["fixed", "wall"]}})
    assert oracle.check(folder, tolerance=1e-6)[0] == 2


@pytest.mark.parametrize("precision", ["float32", "float64"])
def test_stored_values_are_rounded_to_nearest(gen, precision):
    config = small_config(
        solver=VERLET | {"precision": precision}, families=[{"type": "point", "width": 0.1, "amplitude": 900}]
    )
    full = pressure(gen.samples(config | {"output": {"dtype": precision}}))
    fraction, exponent = np.frexp(full)
    rounded = np.ldexp(np.rint(fraction * 2**8) / 2**8, exponent)
    assert np.array_equal(pressure(gen.samples(config | {"output": {"mantissa_bits": 7}})), rounded)
    normal = np.abs(full) >= (2**-14 if precision == "float64" else 0)
    halves = pressure(gen.samples(config | {"output": {"dtype": "float16"}}))
    assert np.array_equal(halves[normal], full.astype(np.float16)[normal])
