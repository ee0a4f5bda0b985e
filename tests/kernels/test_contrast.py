"""Waves in media of one bulk modulus, and at contrasts of up to a million."""

import numpy as np
import oracle
import pytest
from support import distance, read, small_config
from support.solutions import VERLET

PRESSURE = "t0_fields/pressure"
WELL = {"x": ["wall", "open"], "y": ["wall", "open"]}
MAZE = {"type": "maze", "range": [3, 3e6], "rooms": {"integers": [1, 3]}}
FIELD = {"type": "random_field", "range": [1, 7], "cutoff": 3}
BLOCKS = {"type": "inclusions", "range": [1, 1e6], "scale": "log", "count": 12, "background": FIELD}


@pytest.mark.parametrize(
    "density", [4, {"uniform": [1, 9]}, FIELD, BLOCKS], ids=["number", "drawn", "smooth", "sharp"]
)
def test_the_speed_follows_the_density(gen, density):
    config = small_config(
        medium={"bulk_modulus": 9, "density": density}, time={"steps": 8, "courant": 0.5}, solver=VERLET
    )
    folder = gen.samples(config)
    lowest = 4 if density == 4 else 1
    assert read(folder, "dimensions/time")[-1] == pytest.approx(8 * 0.5 / 40 / np.sqrt(9 / lowest))
    if density == 4:
        same = gen.samples(config | {"medium": {"speed": 1.5, "density": 4}})
        assert np.array_equal(read(folder, PRESSURE), read(same, PRESSURE))
    else:
        assert (
            distance(read(folder, "t0_fields/speed_of_sound"), np.sqrt(9 / read(folder, "t0_fields/density")))
            < 2e-7
        )


def reflection_error(gen, axis, sampling):
    """A pulse meets four times the density, and so twice the impedance, a quarter of a cell past a face."""
    cut, width, end = 0.5 + 0.25 / 200, 0.04, 0.45
    shape, position, normal = np.roll([[200, 8], [0.25, 0], [1, 0]], axis, 1).tolist()
    halves = {"type": "halves", "axis": "xy"[axis], "cut": cut, "first": 1, "second": 4}
    folder = gen.samples(
        small_config(
            samples=1,
            grid={"shape": shape, "spacing": 1 / 200},
            boundary={"xy"[axis]: "wall"},
            medium={"bulk_modulus": 1, "density": halves, "sampling": sampling},
            solver={"scheme": "chebyshev", "order": 8},
            time={"end": end},
            families=[
                {"type": "front", "position": position, "normal": normal, "width": width, "travel": "forward"}
            ],
        )
    )
    x = (np.arange(200) + 0.5) / 200
    start = np.where(x < cut, 2 * cut - x, cut + 2 * (x - cut)) - end
    want = np.where(x < cut, 1 / 3, 4 / 3) * np.exp(-(((start - 0.25) / width) ** 2))
    return distance(read(folder, PRESSURE)[0, -1].take(0, 1 - axis), want)


@pytest.mark.heavy
@pytest.mark.parametrize("axis", [0, 1])
def test_an_interface_reflects_by_the_root_of_the_density(gen, axis):
    point, average = (reflection_error(gen, axis, sampling) for sampling in ("point", "average"))
    assert 0.02 < point < 0.06
    assert average < point / 2  # a cell's mean does not say which of its halves is the denser


@pytest.mark.parametrize(("boundary", "refine"), [("periodic", 1), ("wall", 2)])
def test_the_means_of_one_modulus_are_the_oracles(gen, boundary, refine):
    medium = {
        "bulk_modulus": 2,
        "density": BLOCKS | {"background": 2, "range": [1, 100]},
        "sampling": "average",
    }
    config = small_config(
        samples=2, boundary=boundary, medium=medium, solver=VERLET | {"refine": refine, "order": 4}
    )
    assert oracle.check(gen.samples(config))[0] == 2


def test_averaging_leaves_a_smooth_medium_alone(gen):
    bumps = {
        "type": "bumps",
        "range": [1, 4],
        "background": {"type": "choice", "media": [FIELD, {"type": "corners"}, 2]},
    }
    point, average = (
        gen.samples(
            small_config(
                boundary="wall", medium={"bulk_modulus": 1, "density": bumps, "sampling": word}, solver=VERLET
            )
        )
        for word in ("point", "average")
    )
    assert np.array_equal(read(average, PRESSURE), read(point, PRESSURE))


def test_one_modulus_keeps_the_step_of_a_uniform_medium_at_any_order(gen):
    def step(medium):
        config = small_config(medium=medium, solver=VERLET | {"order": 8}, time={"steps": 1})
        return read(gen.samples(config), "dimensions/time")[-1]

    assert step({"bulk_modulus": 3, "density": MAZE}) == step({}) > 50 * step({"density": MAZE})


@pytest.mark.parametrize("density", [MAZE, BLOCKS], ids=["maze", "inclusions"])
@pytest.mark.parametrize(
    ("order", "courant", "sampling", "boundary"),
    [(2, 0.707, "point", WELL), (8, 0.549, "average", WELL), (8, 0.549, "point", "wall")],
)
@pytest.mark.heavy
def test_a_contrast_of_a_million_is_stable_at_the_step_limit(
    gen, density, order, courant, sampling, boundary
):
    """With one modulus, the sum of p^2 is the potential energy, and a start from rest has no other."""
    config = small_config(
        samples=2,
        grid={"shape": [28, 28]},
        boundary=boundary,
        medium={"bulk_modulus": 4, "density": density, "sampling": sampling},
        solver=VERLET | {"order": order},
        time={"steps": 1000 if boundary == "wall" else 150, "frames": 11, "courant": courant},
        families=[{"type": "ring", "radius": 0.1, "width": 0.11, "count": 3, "obstacles": "avoid"}],
    )
    energy = (read(gen.samples(config), PRESSURE).astype(float) ** 2).sum((2, 3))
    assert (energy <= 1.001 * energy[:, :1]).all()


def test_the_walls_of_a_maze_are_rigid(gen):
    """One room with its two openings is a duct, a third of the domain wide."""
    family = {"type": "point", "width": 0.06, "position": [0.5, 0.4]}
    config = small_config(
        samples=1,
        grid={"shape": [60, 60]},
        boundary="wall",
        time={"steps": 60},
        families=[family],
        solver=VERLET,
    )
    maze = {"bulk_modulus": 3, "density": MAZE | {"rooms": 1}}
    got = gen.samples(config | {"medium": maze, "families": [family | {"obstacles": "avoid"}]})
    duct = {"grid": {"shape": [20, 60], "spacing": 1 / 60}, "families": [family | {"position": [1 / 6, 0.4]}]}
    assert (
        distance(read(got, PRESSURE)[0, -1, 20:40], read(gen.samples(config | duct), PRESSURE)[0, -1]) < 1e-3
    )


def test_the_solver_does_not_change_a_start_that_crosses_a_jump(gen):
    medium = {"density": {"type": "halves", "first": 1, "second": 1000, "axis": "x", "cut": 0.5}}
    config = small_config(samples=1, boundary="wall", medium=medium)
    config["families"][0]["position"] = [0.45, 0.4]
    planned, named = (gen.samples(config | {"solver": keys}) for keys in ({}, {"scheme": "verlet"}))
    assert np.array_equal(read(planned, "input"), read(named, "input"))
    config["medium"]["sampling"] = "average"
    assert "medium.sampling" in gen.run("plan", "--config", gen.write(config), status=2).stderr
