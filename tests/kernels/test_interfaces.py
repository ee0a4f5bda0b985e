"""A sharp medium is its stored array. With cell means, an interface acts where it lies within a cell."""

import json

import numpy as np
import pytest
from support import distance, parameters, read, small_config
from support.package import same_bits
from support.solutions import SIDES, VERLET, WITH_VELOCITY, axes, npy_file, oracle_error, pressure

ACCURATE = {"scheme": "chebyshev", "order": 8}
AVERAGE = ("--set", "medium.sampling=average")
INCLUSIONS = {"type": "inclusions", "range": [1, 2], "count": 3, "size": {"uniform": [0.1, 0.25]}}


@pytest.mark.parametrize("seed", range(14))
def test_averaged_media_pass_the_oracle(gen, seed):
    random = np.random.default_rng(seed)
    is_3d = seed % 6 == 4
    shape = random.integers(8, 11 if is_3d else 18, size=2 + is_3d).tolist()
    sharp = [INCLUSIONS, {"type": "layers", "range": [1, 3], "axis": "xy"[seed % 2], "tilt": 30}]
    sharp += [npy_file(gen, "rough", random.uniform(1, 3, shape))]
    other = [
        *sharp,
        2,
        {"uniform": [1, 3]},
        {"type": "random_field", "range": [1, 3], "cutoff": 2},
        INCLUSIONS,
    ]
    materials = (sharp[seed % 3], other[seed % 7])[:: 1 if seed < 7 else -1]
    config = small_config(
        samples=2 - is_3d,
        grid={"shape": shape},
        boundary={axis: SIDES[(seed + a * (seed // 5)) % 5] for a, axis in enumerate("xyz"[: len(shape)])},
        medium={"speed": materials[0], "density": materials[1], "sampling": "average"},
        solver=VERLET | {"order": int(random.choice([2, 2, 4, 8])), "refine": 1 + (seed % 4 == 1)},
        time={"steps": 12},
        families=[{"type": "point", "width": 0.3, "count": 2}],
        output=WITH_VELOCITY,
    )
    assert oracle_error(gen.samples(config)) < 5e-6


def test_a_flat_interface_reflects_from_where_it_lies(gen):
    """Against the closed form: a front that meets another speed is mirrored, and squeezed beyond it."""
    front = {"type": "front", "position": [0.15, 0], "angle": 0, "width": 0.03, "travel": "forward"}
    layers = {"type": "layers", "range": [1, 2], "count": 2, "tilt": 0, "curvature": 0}
    config = small_config(samples=24, grid={"shape": [200, 8]}, boundary={"x": "wall"}, solver=ACCURATE)
    config |= {"medium": {"speed": layers}, "families": [front], "time": {"end": 0.3}}
    folders = gen.samples(config), gen.samples(config, *AVERAGE)
    x, errors = (np.arange(200) + 0.5) / 200, []
    for row, drawn in enumerate(parameters(folders[0])):
        before, (interface,) = (drawn["medium"]["speed"][key] for key in ("background", "shapes"))
        depth, beyond = interface["position"][0], interface["value"]
        if not 0.27 < depth < 0.5:  # the front must start clear of it, and meet no wall
            continue
        reflected = (beyond - before) / (beyond + before)
        onward, back, through = (
            np.exp(-(((at - 0.15 - 0.3 * before) / 0.03) ** 2))
            for at in (x, 2 * depth - x, depth + (x - depth) * before / beyond)
        )
        want = np.where(x < depth, onward + reflected * back, (1 + reflected) * through)
        errors.append([distance(pressure(folder)[row, 1, :, 0], want) for folder in folders])
    point, average = np.mean(errors, axis=0)
    assert len(errors) >= 3
    assert average < point / 3
    assert average < 3e-3


@pytest.mark.heavy
def test_means_cut_the_error_at_inclusions_three_times(gen):
    config = small_config(grid={"shape": [48, 48]}, medium={"speed": INCLUSIONS}, solver=ACCURATE)
    config |= {"time": {"end": 0.3}, "families": [{"type": "point", "width": 0.15}]}
    point, average = gen.samples(config), gen.samples(config, *AVERAGE)
    # Point values on a far finer grid, so that the truth owes nothing to averaging.
    fine = config | {"grid": {"shape": [384, 384]}, "solver": {"scheme": "chebyshev"}}
    truth = pressure(gen.samples(fine))[:, 1, ::8, ::8]
    assert distance(pressure(average)[:, 1], truth) < distance(pressure(point)[:, 1], truth) / 3


@pytest.mark.parametrize("sampling", ["point", "average"])
@pytest.mark.parametrize("solver", [{}, ACCURATE | {"refine": 2}], ids=str)
def test_the_stored_medium_is_all_that_a_label_depends_on(gen, solver, sampling):
    config = small_config(samples=1, medium={"speed": INCLUSIONS, "sampling": sampling}, solver=solver)
    drawn = gen.samples(config)
    stored = npy_file(gen, "speed", read(drawn, "t0_fields/speed_of_sound"))
    given = gen.samples(config | {"medium": {"speed": stored}, "time": {"end": axes(drawn)[0][-1]}})
    assert distance(pressure(given)[:, 1], pressure(drawn)[:, 1]) < (1e-5 if solver else 0.01)


def test_a_smooth_medium_keeps_its_point_values(gen):
    config = small_config(medium={"speed": {"type": "random_field", "range": [1, 2]}}, solver=VERLET)
    assert same_bits(pressure(gen.samples(config, *AVERAGE)), pressure(gen.samples(config)))


@pytest.mark.parametrize(("order", "boundary"), [(2, "periodic"), (2, "free"), (4, "free")])
@pytest.mark.heavy
def test_the_courant_limit_holds_for_slivers_of_high_contrast(gen, order, boundary):
    slivers = {"type": "inclusions", "range": [1, 1000], "background": 1, "count": 60}
    config = small_config(grid={"shape": [12, 12]}, boundary=boundary, solver=VERLET | {"order": order})
    config["medium"] = {"density": slivers | {"size": {"loguniform": [0.01, 0.1]}}, "sampling": "average"}
    limit = json.loads(gen.run("plan", "--json", "--config", gen.write(config)).stdout)["courant_limit"]
    p = pressure(gen.samples(config | {"time": {"steps": 1000, "courant": limit * 0.9999}}))
    assert np.abs(p).max() < 100
