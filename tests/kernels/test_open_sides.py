"""The absorbing layer: what comes back, and what grows."""

import json

import h5py
import numpy as np
import pytest
from scipy.special import hankel2
from support import ENDURANCE, distance, read
from support.open_sides import TRAPPING_DUCT, ends
from support.solutions import slow

ORDERS = [2, 4, 6, 8]
SECOND_DIFFERENCE = {
    2: [1],
    4: [4 / 3, -1 / 12],
    6: [3 / 2, -3 / 20, 1 / 90],
    8: [8 / 5, -1 / 5, 8 / 315, -1 / 560],
}
HEAVY = pytest.mark.heavy


def in_cells(shape, boundary, order, source, **keys):
    """Without an order, gen chooses the solver."""
    return {
        "samples": 1,
        "grid": {"shape": shape, "spacing": 1},
        "boundary": boundary,
        "solver": {"scheme": "verlet", "order": order} if order else {},
        "families": [source],
    } | keys


@pytest.mark.heavy
@pytest.mark.parametrize("order", [2, 8, None, *slow(4, 6)])
@pytest.mark.parametrize("shape", [[64, 8], *slow([8, 64], [8, 8, 32])])
def test_a_front_that_has_left_stays_away(shape, order):
    axis, size = int(np.argmax(shape)), max(shape)
    normal = np.eye(len(shape))[axis]
    front = {"type": "front", "normal": normal.tolist(), "position": (normal * size / 2).tolist(), "width": 4}
    config = in_cells(shape, {"xyz"[axis]: "open"}, order, front)
    for crossings in (2, 5, 18):
        x, y = ends(config | {"time": {"end": crossings * size}})
        assert np.linalg.norm(y) < 1e-3 * np.linalg.norm(x), crossings


@HEAVY
@pytest.mark.parametrize("order", [2, 8, None])
@pytest.mark.endurance
def test_a_front_stays_away_for_a_thousand_crossings(order):
    front = {"type": "front", "normal": [1, 0], "position": [32, 0], "width": 4}
    x, y = ends(in_cells([64, 8], {"x": "open"}, order, front, time={"end": 64000}))
    assert np.linalg.norm(y) < 1e-3 * np.linalg.norm(x)


def in_an_endless_duct(start, order, courant, steps):
    """The scheme's own solution between walls, mode by mode, with x so long that nothing wraps round."""
    length = 2 ** int(np.log2(1.1 * courant * steps + 2 * len(start)) + 1)
    spectrum, numbers = np.fft.rfft(start, length, axis=0), [2 * np.pi * np.fft.rfftfreq(length)]
    bases = []
    for axis, cells in enumerate(start.shape[1:], 1):
        numbers.append(np.pi * np.arange(cells) / cells)
        basis = np.cos(np.outer(numbers[-1], np.arange(cells) + 0.5))
        bases.append(basis / np.linalg.norm(basis, axis=1, keepdims=True))
        spectrum = np.moveaxis(np.tensordot(bases[-1], spectrum, (1, axis)), 0, axis)
    squares = sum(
        sum(w * np.sin(j * k / 2) ** 2 for j, w in enumerate(SECOND_DIFFERENCE[order], 1))
        for k in np.meshgrid(*numbers, indexing="ij", sparse=True)
    )
    turned = spectrum * np.cos(steps * 2 * np.arcsin(courant * np.sqrt(squares)))
    field = np.fft.irfft(turned, length, axis=0)[: len(start)]
    for axis, basis in enumerate(bases, 1):
        field = np.moveaxis(np.tensordot(basis.T, field, (1, axis)), 0, axis)
    return field


@pytest.mark.parametrize(
    ("shape", "order", "crossings"),
    [
        *[([32, 24], order, crossings) for order in ORDERS for crossings in (2, 12)],
        *[pytest.param([32, 24], order, crossings, marks=HEAVY) for order in ORDERS for crossings in (5, 60)],
        pytest.param([32, 24], 2, 1000, marks=ENDURANCE),
        ([24, 10, 8], 4, 3),
        pytest.param([24, 10, 8], 4, 40, marks=HEAVY),
        pytest.param([32, 24], 8, 1000, marks=ENDURANCE),
        pytest.param([24, 10, 8], 2, 1000, marks=ENDURANCE),
    ],
)
def test_waves_that_linger_in_a_duct_are_those_of_an_endless_one(shape, order, crossings):
    point = {"type": "point", "position": [0.4 * cells for cells in shape], "width": 3}
    steps = int(crossings * shape[0] / 0.4)
    time = {"steps": steps, "courant": 0.4}
    x, y = ends(in_cells(shape, {"x": "open", "all": "wall"}, order, point, time=time))
    truth = in_an_endless_duct(x[0, 0], order, 0.4, steps)
    assert np.linalg.norm(y[0, 0] - truth) < 1e-3 * np.linalg.norm(x)


@pytest.mark.parametrize("order", [2, 8])
def test_a_long_run_in_an_open_box_is_that_of_a_larger_domain(order):
    point = {"type": "point", "position": [10, 12], "width": 3}
    time = {"steps": 400, "courant": 0.4}
    x, y = ends(in_cells([24, 24], "open", order, point, time=time))
    larger = in_cells([256, 256], "periodic", order, point | {"position": [9.5, 11.5]}, time=time)
    assert np.linalg.norm(y - ends(larger)[1][..., :24, :24]) < 1e-3 * np.linalg.norm(x)


@pytest.mark.heavy
def test_a_slow_layer_under_a_free_surface_guides_waves_out(tmp_path):
    """The truth has walls too far away for an echo, and the same surface."""
    fields = []
    for depth, width, far in ((32, 32, "open"), (340, 672, "wall")):
        with h5py.File(tmp_path / f"{far}.h5", "w") as file:
            file["speed"] = np.broadcast_to(
                np.where(np.arange(depth) < 20, 1.0, 3.0)[:, None], (depth, width)
            )
        medium = {"speed": {"type": "file", "path": str(tmp_path / f"{far}.h5")}}
        point = {"type": "point", "position": [12, width / 2], "width": 4}
        boundary = {"x": ["free", far], "y": far}
        x, y = ends(in_cells([depth, width], boundary, 2, point, medium=medium, time={"end": 200}))
        fields.append(y[0, 0, :32, width // 2 - 16 : width // 2 + 16])
    assert np.linalg.norm(fields[0] - fields[1]) < 1e-3 * np.linalg.norm(x[0, 0])


@pytest.mark.heavy
def test_a_wave_that_skims_a_long_side_is_absorbed():
    point, time = {"type": "point", "position": [20, 12], "width": 4}, {"steps": 1000, "courant": 0.6}
    x, y = ends(in_cells([640, 24], "open", 2, point, time=time))
    larger = in_cells([1280, 768], "periodic", 2, point | {"position": [19.5, 11.5]}, time=time)
    assert np.linalg.norm(y - ends(larger)[1][..., :640, :24]) < 1e-3 * np.linalg.norm(x)


def energies(config):
    """Of each sample at its end, over that at its start. The speed is 1."""
    x, y = ends(config | {"output": {"fields": ["pressure", "velocity"]}})
    density, axes = x[:, -1], tuple(range(1, x.ndim - 1))
    first, last = (
        np.sum(f[:, 0] ** 2 / density + density * np.sum(f[:, 1 : y.shape[1]] ** 2, axis=1), axis=axes)
        for f in (x, y)
    )
    return last / first


TRAPPING_3D = {
    "grid": {"shape": [10, 8, 10]},
    "boundary": {"x": "free", "y": "wall", "z": "open"},
    "families": [{"type": "point", "width": 0.25, "position": [0.5, 0.3, 0.5]}],
}
TRAPPING_BOX = {"boundary": "open", "grid": {"shape": [16, 16]}}


@pytest.mark.parametrize(
    ("changes", "order"),
    [
        ({}, 2),
        (TRAPPING_BOX, 4),
        *[({"samples": 3, "seed": order}, order) for order in ORDERS],
        (TRAPPING_3D, 2),
    ],
)
@pytest.mark.heavy
@pytest.mark.endurance
def test_trapped_waves_do_not_grow_in_a_thousand_crossings(changes, order):
    config = TRAPPING_DUCT | changes | {"solver": {"scheme": "verlet", "order": order}}
    early, late = (energies(config | {"time": {"end": end}}) for end in (100, 1000))
    # Trapped waves have tails outside the domain, so as they beat, the energy inside swings a little.
    assert np.all(late < np.maximum(1.5 * early, 1e-8))


@pytest.mark.parametrize("order", [2, 8])
@pytest.mark.heavy
def test_an_unused_top_of_the_speed_range_changes_nothing(order):
    point = {"type": "point", "position": [10, 12], "width": 3}
    fields = []
    for top in (1.001, 200):
        medium = {"speed": {"type": "inclusions", "range": [1, top], "background": 1, "count": 0}}
        time = {"end": 24, "courant": 0.0025 * top}
        x, y = ends(in_cells([24, 24], {"x": "open"}, order, point, medium=medium, time=time))
        fields.append(y)
    assert np.linalg.norm(fields[0] - fields[1]) < 1e-3 * np.linalg.norm(x[0, 0])


@pytest.mark.heavy
def test_a_side_that_is_part_slow_and_part_fast_sends_nothing_back(tmp_path):
    """The truth is a periodic run too long for the fastest wave to come round."""
    point, fields = {"type": "point", "width": 3}, []
    for cells, boundary, offset in ((24, "open", 0.5), (1600, "periodic", 0)):
        with h5py.File(tmp_path / f"{cells}.h5", "w") as file:
            file["speed"] = np.broadcast_to(np.where(np.arange(32) < 24, 1.0, 60.0), (cells, 32))
        medium = {"speed": {"type": "file", "path": str(tmp_path / f"{cells}.h5")}}
        source = point | {"position": [10 + offset, 12]}
        x, y = ends(in_cells([cells, 32], {"x": boundary}, 2, source, medium=medium, time={"end": 24}))
        fields.append(y[0, 0, :24])
    assert np.linalg.norm(fields[0] - fields[1]) < 1e-3 * np.linalg.norm(x[0, 0])


def greens_trace(apart, dims, frequency, dt, rows):
    """The response of open space, at a speed and density of 1, to a Ricker wavelet."""
    count = 8 * 2 ** int(np.log2(rows) + 1)
    b = (np.pi * frequency * (np.arange(count) * dt - 1.5 / frequency)) ** 2
    kr = 2 * np.pi * np.fft.rfftfreq(count, dt)[1:] * apart
    green = -0.25j * hankel2(0, kr) if dims == 2 else np.exp(-1j * kr) / (4 * np.pi * apart)
    return np.fft.irfft(np.fft.rfft((1 - 2 * b) * np.exp(-b)) * np.r_[0, green])[:rows]


def survey(shape, shot, receivers, frequency, end, **keys):
    return {
        "samples": 1,
        "grid": {"shape": shape, "spacing": 1},
        "time": {"end": end, "dt": 0.5},
        "shots": {"positions": [shot], "wavelet": {"type": "ricker", "frequency": frequency}},
        "receivers": {"positions": receivers},
    } | keys


@pytest.mark.heavy
def test_far_traces_along_a_strip_are_those_of_open_space():
    _, y = ends(survey([32, 1200], [1.5, 20.5], [[1.5, 600.5], [1.5, 1100.5]], 0.04, 1200))
    for trace, offset in zip(y[0, 0].T, (580, 1080), strict=True):
        assert distance(trace, greens_trace(offset, 2, 0.04, 0.5, len(trace))) < 2e-3


@pytest.mark.parametrize(
    ("dims", "top"),
    [
        (2, "open"),
        (2, "free"),
        (2, "wall"),
        pytest.param(3, "free", marks=HEAVY),
        pytest.param(3, "wall", marks=HEAVY),
    ],
)
def test_traces_beside_a_shot_are_right_on_a_mesh_that_is_coarser_than_their_distance(gen, dims, top):
    shot = np.array([1.3, 12.2, 11.9][:dims])
    receivers = (
        shot + np.array([[0, 0.6, 0], [0.7, 0.4, 0.5], [-0.8, 0, 1.5], [2, -3, 1], [9, 4, 2]])[:, :dims]
    )
    keys = {"boundary": {"x": [top, "open"]}, "medium": {"density": 3}}
    folder = gen.dataset(survey([24] * dims, shot.tolist(), receivers.tolist(), 0.03, 110, **keys))
    assert json.loads((folder / "manifest.json").read_text())["plan"]["cells"][0] < 24
    image, sign = shot * np.array([-1, 1, 1][:dims]), {"open": 0, "free": -1, "wall": 1}[top]
    truth = [
        sum(
            3 * weight * greens_trace(np.linalg.norm(place - source), dims, 0.03, 0.5, 221)
            for weight, source in ((1, shot), (sign, image))
        )
        for place in receivers
    ]
    assert distance(read(folder, "traces")[0, 0].T, truth) < 1e-3


@pytest.mark.parametrize(
    ("dims", "sides"), [(2, "open"), (2, "periodic"), pytest.param(3, "wall", marks=HEAVY)]
)
def test_frames_round_an_emitter_are_right_while_it_sounds(gen, dims, sides):
    """No echo is back by the frames that are compared."""
    position = np.array([20.3, 19.2, 20.9][:dims])
    wavelet = {"type": "ricker", "frequency": 0.08}
    emitter = {"type": "emitter", "position": position.tolist(), "wavelet": wavelet}
    config = in_cells([40] * dims, sides, None, emitter, time={"end": 48, "frames": 13})
    frames = read(gen.samples(config), "t0_fields/pressure")[0]
    cells = np.argwhere(np.ones([7] * dims)) + 17
    apart = np.linalg.norm(cells + 0.5 * (sides != "periodic") - position, axis=1)
    cells, apart = cells[apart > 0.5], apart[apart > 0.5]
    truth = np.array([greens_trace(r, dims, 0.08, 0.5, 97)[32:49:8] for r in apart]).T
    assert distance(frames[(slice(4, 7), *cells.T)], truth) < 2e-3
