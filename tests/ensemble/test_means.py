"""medium.sampling "average", against the means of point values on a far finer grid."""

import numpy as np
import pytest
from support import ENDURANCE, read, verlet_config

STRATA = {"type": "strata", "range": [1, 3], "count": 4, "ripple": 0.7, "faults": 1}
BLOCKS = {"type": "inclusions", "range": [1, 3], "size": {"uniform": [0.2, 0.3]}}
FIELD = {"type": "random_field", "range": [1, 1.5], "cutoff": 2}
MEDIA = {
    "strata": {"speed": STRATA},
    "both": {"speed": BLOCKS, "density": BLOCKS},
    "density": {"density": {"type": "layers", "range": [1, 3], "count": 3}},
    "modulus": {"bulk_modulus": 2, "density": STRATA},
    "power law": {"speed": STRATA, "density": {"type": "power_law", "of": "speed", "power": 0.5}},
    "nested": {"speed": BLOCKS | {"background": {"type": "halves", "first": FIELD, "second": STRATA}}},
    "maze": {"speed": {"type": "maze", "range": [1, 3], "rooms": 2}, "density": FIELD},
}
QUICK = ("strata", "nested", "maze")


def stored(gen, medium, shape, boundary="wall", samples=2):
    """The speed and the density."""
    config = verlet_config(
        samples=samples,
        grid={"shape": list(shape)},
        boundary=boundary,
        medium=medium,
        time={"steps": 1},
        families=[{"type": "point", "width": 0.2}],
    )
    folder = gen.samples(config)
    values = read(folder, "input").astype(float)
    assert values.shape[1] > 1
    varies = {"speed", "bulk_modulus"} & set(medium) or medium.get("sampling") == "average"
    speed = read(folder, "t0_fields/speed_of_sound") if varies else np.ones_like(values[:, 0])
    density = read(folder, "t0_fields/density") if "density" in medium else np.ones_like(speed)
    return speed.astype(float), density.astype(float)


def cell_means(values, factor, periodic):
    for axis in range(1, values.ndim):
        values = np.moveaxis(np.roll(values, periodic * (factor // 2), axis), axis, -1)
        values = np.moveaxis(values.reshape(*values.shape[:-1], -1, factor).mean(-1), -1, axis)
    return values


@pytest.mark.parametrize(
    ("shape", "factor", "boundary"),
    [
        ((28, 37), 15, "periodic"),
        pytest.param((28, 37), 15, "wall", marks=pytest.mark.heavy),
        pytest.param((14, 12, 13), 11, "periodic", marks=ENDURANCE),
        pytest.param((14, 12, 13), 11, "wall", marks=ENDURANCE),
    ],
    ids=["2D periodic", "2D wall", "3D periodic", "3D wall"],
)
@pytest.mark.parametrize(
    "name", [pytest.param(name, marks=[] if name in QUICK else pytest.mark.heavy) for name in MEDIA]
)
def test_a_sharp_medium_holds_its_cell_means(gen, name, shape, factor, boundary):
    speed, density = stored(gen, MEDIA[name], [n * factor for n in shape], boundary)
    want = [
        cell_means(values, factor, boundary == "periodic") for values in (density, 1 / (density * speed**2))
    ]

    def errors(sampling):
        speed, density = stored(gen, MEDIA[name] | {"sampling": sampling}, shape, boundary)
        return [
            np.linalg.norm(got / mean - 1)
            for got, mean in zip((density, 1 / (density * speed**2)), want, strict=True)
        ]

    assert sum(errors("average")) < 0.25 * sum(errors("point"))


@pytest.mark.heavy
def test_a_sharp_medium_holds_its_cell_means_in_3d(gen):
    test_a_sharp_medium_holds_its_cell_means(gen, "strata", (14, 12, 13), 11, "periodic")


def test_a_flat_interface_is_placed_to_a_32nd_of_a_cell(gen):
    for axis in "xy":
        halves = {"type": "halves", "axis": axis, "cut": (5 + 9 / 32) / 16}
        medium = {"speed": halves | {"first": 1, "second": 2}, "density": halves | {"first": 3, "second": 1}}
        speed, density = stored(gen, medium | {"sampling": "average"}, (16, 16), samples=1)
        if axis == "x":
            speed, density = speed.swapaxes(1, 2), density.swapaxes(1, 2)
        share = np.clip(5 + 9 / 32 - np.arange(16), 0, 1) * np.ones((1, 16, 1))
        assert density == pytest.approx(3 * share + (1 - share), rel=1e-6)
        assert 1 / (density * speed**2) == pytest.approx(share / 3 + (1 - share) / 4, rel=1e-6)


def test_a_jump_of_density_alone_slows_the_cells_that_it_crosses(gen):
    halves = {"type": "halves", "axis": "x", "cut": 5.5 / 16, "first": 1, "second": 9}
    speed, _ = stored(gen, {"density": halves, "sampling": "average"}, (16, 16), samples=1)
    assert speed[0, :, 3] == pytest.approx(np.where(np.arange(16) == 5, 0.6, 1), rel=1e-6)


def test_smooth_media_and_files_keep_their_values(gen):
    np.save(gen.folder / "rough.npy", np.random.default_rng(0).uniform(1, 2, (16, 16)))
    medium = {"speed": FIELD, "density": {"type": "file", "path": "rough.npy"}}
    point, average = (stored(gen, medium | {"sampling": word}, (16, 16)) for word in ("point", "average"))
    assert np.array_equal(point, average)
