"""No side cuts a generated source: mirror images, fades, and the velocity of a moving start."""

import numpy as np
import pytest
from oracle_grid import Problem, unfold
from oracle_sample import render
from support import distance, parameters, read, small_config

BOUNDARIES = [
    (("wall", "wall"), ("free", "free"), ("wall", "free")),
    (("wall", "open"), ("open", "free"), ("open", "open")),
    (("periodic", "periodic"), ("free", "wall"), ("wall", "open")),
    (("open", "open"), ("periodic", "periodic"), ("periodic", "periodic")),
]
WIDTH = 0.04
ANYWHERE = {"position": [{"uniform": [0, 1]}] * 2}


def starts(gen, family, sides, shape=(96, 96), samples=12, **changes):
    """The folder, and the oracle's view of its grid."""
    config = small_config(
        samples=samples,
        grid={"shape": list(shape)},
        boundary=dict(zip("xyz"[: len(shape)], sides, strict=False)),
        time={"steps": 1},
        families=[family],
    )
    config["solver"] = {"scheme": "euler" if changes.get("equation") == "heat" else "verlet"}
    return gen.samples(config | changes), Problem(shape, 1 / shape[0], 0, 1, sides=sides)


def fields(folder):
    return read(folder, "input")[:, 0].astype(float)


@pytest.mark.parametrize("sides", BOUNDARIES)
@pytest.mark.parametrize("shape", [(40, 30), (20, 16, 18)], ids=["2D", "3D"])
def test_a_start_is_what_its_record_says(gen, shape, sides):
    common = {"width": {"loguniform": [0.09, 0.4]}, "position": [{"uniform": [0, 0.75]}] * len(shape)}
    parts = [
        {"type": "point"},
        {"type": "ring", "radius": {"uniform": [0.1, 0.6]}},
        {"type": "front"},
        *({"type": "front", "normal": list(normal)} for normal in np.diag([1.0, -1.0, 1.0][: len(shape)])),
    ]
    mixture = {"type": "mixture", "parts": [part | common for part in parts]}
    folder, problem = starts(gen, mixture, sides, shape, 4)
    for start, drawn in zip(fields(folder), parameters(folder), strict=True):
        assert distance(start, render(problem, drawn["sources"])) < 1e-6


def beyond(start, problem, wave_number):
    """The share of the norm in shorter waves, once the start is continued evenly, oddly or by zero."""
    field = unfold(start, problem, 32)
    kx, ky = (2 * np.pi * np.fft.fftfreq(n, problem.h) for n in field.shape)
    power = abs(np.fft.fft2(field)) ** 2
    return np.sqrt(power[np.hypot(kx[:, None], ky) > wave_number].sum() / power.sum())


@pytest.mark.parametrize("sides", BOUNDARIES)
@pytest.mark.parametrize("kind", ["point", pytest.param("ring", marks=pytest.mark.heavy), "front"])
def test_a_continued_start_has_hardly_shorter_waves_than_its_source(gen, kind, sides):
    """In open space, a point has a thousandth of its norm beyond the wave number 5.26 / width."""
    family = {"type": kind, "width": WIDTH} | ({"radius": 0.16} if kind == "ring" else {})
    folder, problem = starts(gen, family, sides, samples=40)
    assert np.max([beyond(start, problem, 1.2 * 5.26 / WIDTH) for start in fields(folder)]) < 1e-3
    folder, problem = starts(gen, family | ANYWHERE, sides, samples=40)
    assert np.max([beyond(start, problem, 2 * 5.26 / WIDTH) for start in fields(folder)]) < 1e-3


@pytest.mark.parametrize("sides", BOUNDARIES)
@pytest.mark.parametrize(("cutoff", "most"), [(8, 16), pytest.param(24, 36, marks=pytest.mark.heavy)])
def test_a_random_field_fades_and_gains_few_shorter_waves(gen, sides, cutoff, most):
    """A fade of length l adds up to 2 / l cycles."""
    family = {"type": "random_field", "cutoff": cutoff}
    folder, problem = starts(gen, family, sides)
    whole = fields(starts(gen, family, (("periodic", "periodic"),) * 2, (192, 192))[0])
    x, y = (slice(int(2 * problem.centre(a)), None, 2) for a in (0, 1))
    assert distance(fields(folder)[:, 24:72, 24:72], whole[:, x, y][:, 24:72, 24:72]) < 1e-6
    assert np.max([beyond(start, problem, 2 * np.pi * most) for start in fields(folder)]) < 1e-3


@pytest.mark.parametrize(
    ("equation", "side", "sign"),
    [("acoustic", "wall", 1), ("acoustic", "free", -1), ("heat", "wall", 1), ("heat", "fixed", -1)],
)
def test_a_point_in_a_corner_has_three_images(gen, equation, side, sign):
    family = {"type": "point", "width": WIDTH, "position": [0.03, 0.98]}
    folder, problem = starts(gen, family, ((side, side),) * 2, samples=1, equation=equation)
    x, y = problem.points()
    across = np.exp(-(((x - 0.03) / WIDTH) ** 2)) + sign * np.exp(-(((x + 0.03) / WIDTH) ** 2))
    along = np.exp(-(((y - 0.98) / WIDTH) ** 2)) + sign * np.exp(-(((y - 1.02) / WIDTH) ** 2))
    assert distance(fields(folder)[0], across * along) < 1e-6


def test_walls_keep_all_the_heat_of_a_wide_point(gen):
    folder, _ = starts(
        gen, {"type": "point", "width": 0.9}, (("wall", "wall"),) * 2, (16, 16), equation="heat"
    )
    assert fields(folder).mean((1, 2)) == pytest.approx(np.pi * 0.9**2, rel=1e-6)


def test_a_source_that_is_clear_of_the_sides_is_left_alone(gen):
    family = {"type": "point", "width": WIDTH, "position": [0.12, 0.88]}
    folder, problem = starts(gen, family, (("open", "open"),) * 2, samples=1)
    x, y = problem.points()
    assert fields(folder)[0] == pytest.approx(
        np.exp(-((x - 0.12) ** 2 + (y - 0.88) ** 2) / WIDTH**2), 1e-4, 1e-15
    )


def test_a_front_runs_squarely_into_walls(gen):
    family = {"type": "front", "width": WIDTH, "position": [0.5, 0.5], "angle": 0}
    folder, problem = starts(gen, family, (("open", "open"), ("wall", "wall")), samples=1)
    want = np.exp(-(((problem.points()[0] - 0.5) / WIDTH) ** 2)) * np.ones(96)
    assert distance(fields(folder)[0], want) < 1e-6


@pytest.mark.parametrize("kind", ["point", "front", "random_field"])
def test_a_fade_is_the_same_at_every_resolution(gen, kind):
    family = {"type": kind} | ({} if kind == "random_field" else ANYWHERE | {"width": 0.1})
    coarse, fine = (fields(starts(gen, family, BOUNDARIES[1], (n, n))[0]) for n in (32, 96))
    assert distance(fine[:, 1::3, 1::3], coarse) < 1e-6


def test_a_file_is_never_faded(gen):
    np.save(gen.folder / "ones.npy", np.ones((32, 32)))
    field, file = {"type": "random_field", "cutoff": 4}, {"type": "file", "path": "ones.npy"}
    alone, mixed = (
        fields(starts(gen, {"type": "mixture", "parts": parts}, BOUNDARIES[1], (32, 32))[0])
        for parts in ([field], [field, file])
    )
    assert abs(mixed - alone - 1).max() < 1e-6


MOVING = {"type": "front", "width": WIDTH, "travel": "forward"}
WITH_VELOCITY = {"output": {"fields": ["pressure", "velocity"]}}


def test_a_moving_fronts_velocity_fades_as_its_pressure_does(gen):
    medium = {"speed": {"type": "bumps", "range": [1, 2]}, "density": 3}
    folder, _ = starts(gen, MOVING | {"angle": 30}, BOUNDARIES[1], samples=3, medium=medium, **WITH_VELOCITY)
    size = fields(folder) / (3 * read(folder, "t0_fields/speed_of_sound"))
    assert distance(read(folder, "t1_fields/velocity")[:, 0], size[..., None] * [0.75**0.5, 0.5]) < 1e-6


@pytest.mark.parametrize(("side", "sign"), [("wall", 1), ("free", -1)])
def test_a_moving_fronts_mirror_image_moves_the_other_way(gen, side, sign):
    family = MOVING | {"angle": 270, "position": [0.5, 0.05]}
    folder, problem = starts(gen, family, (("wall", "wall"), (side, side)), samples=1, **WITH_VELOCITY)
    own, image = (
        np.exp(-(((problem.points()[1] - y) / WIDTH) ** 2)) * np.ones((96, 1)) for y in (0.05, -0.05)
    )
    assert distance(fields(folder)[0], own + sign * image) < 1e-6
    assert distance(read(folder, "t1_fields/velocity")[0, 0], (sign * image - own)[..., None] * [0, 1]) < 1e-6
