"""The absorbing layers: what comes back, what grows, and which of the two a run gets."""

import h5py
import numpy as np
import pytest
import wavegen
from oracle_solver import STAGGERED
from support import read, small_config
from support.open_sides import TRAPPING_DUCT, ends

ORDERS = [2, 4, 6, 8]
HEAVY = pytest.mark.heavy


def in_cells(shape, boundary, order, source, **keys):
    return {
        "samples": 1,
        "grid": {"shape": shape, "spacing": 1},
        "boundary": boundary,
        "solver": {"order": order},
        "families": [source],
    } | keys


@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("shape", [[64, 8], [8, 64], [8, 8, 32]])
def test_a_front_that_has_left_stays_away(shape, order):
    """The lengths lie on both sides of the change of layer, and where the short one is at its worst."""
    axis, size = int(np.argmax(shape)), max(shape)
    normal = np.eye(len(shape))[axis]
    front = {"type": "front", "normal": normal.tolist(), "position": (normal * size / 2).tolist(), "width": 4}
    config = in_cells(shape, {"xyz"[axis]: "open"}, order, front)
    for crossings in (2, 3, 4, 5, 6, 10, 18) + (1000,) * (shape == [8, 64] and order in (2, 8)):
        x, y = ends(config | {"time": {"end": crossings * size}})
        assert np.linalg.norm(y) < 1e-3 * np.linalg.norm(x), crossings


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
        sum(w * np.sin((j + 0.5) * k) for j, w in enumerate(STAGGERED[order])) ** 2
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
        *[([32, 24], order, crossings) for order in ORDERS for crossings in (2, 5, 12, 60)],
        pytest.param([32, 24], 2, 1000, marks=HEAVY),
        ([24, 10, 8], 4, 40),
        pytest.param([32, 24], 8, 1000, marks=HEAVY),
        pytest.param([24, 10, 8], 2, 1000, marks=HEAVY),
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
    larger["solver"]["engine"] = "spectral"
    assert np.linalg.norm(y - ends(larger)[1][..., :24, :24]) < 1e-3 * np.linalg.norm(x)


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


def test_a_wave_that_skims_a_long_side_is_absorbed():
    point, time = {"type": "point", "position": [20, 12], "width": 4}, {"steps": 1000, "courant": 0.6}
    x, y = ends(in_cells([640, 24], "open", 2, point, time=time, absorbing_layer="long"))
    larger = in_cells([1280, 768], "periodic", 2, point | {"position": [19.5, 11.5]}, time=time)
    larger["solver"]["engine"] = "spectral"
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
        pytest.param(TRAPPING_BOX, 4, marks=HEAVY),
        *[pytest.param({"samples": 3, "seed": order}, order, marks=HEAVY) for order in ORDERS],
        pytest.param(TRAPPING_3D, 2, marks=HEAVY),
    ],
)
def test_trapped_waves_do_not_grow_in_a_thousand_crossings(changes, order):
    config = TRAPPING_DUCT | changes | {"solver": {"order": order}}
    early, late = (energies(config | {"time": {"end": end}}) for end in (100, 1000))
    # Trapped waves have tails outside the domain, so as they beat, the energy inside swings a little.
    assert np.all(late < np.maximum(1.5 * early, 1e-8))


@pytest.mark.parametrize("order", [2, 8])
def test_an_unused_top_of_the_speed_range_changes_nothing(order):
    point = {"type": "point", "position": [10, 12], "width": 3}
    fields = []
    for top in (1.001, 200):
        medium = {"speed": {"type": "inclusions", "range": [1, top], "background": 1, "count": 0}}
        time = {"end": 24, "courant": 0.0025 * top}
        x, y = ends(in_cells([24, 24], {"x": "open"}, order, point, medium=medium, time=time))
        fields.append(y)
    assert np.linalg.norm(fields[0] - fields[1]) < 1e-3 * np.linalg.norm(x[0, 0])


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


def test_the_reference_engine_gives_the_long_layers_bits(gen):
    config = small_config(
        samples=3,
        boundary={"x": ["free", "open"], "y": ["open", "free"]},
        medium={"speed": {"type": "layers", "range": [1, 2]}},
        time={"steps": 60},
        absorbing_layer="long",
    )
    usual = read(gen.dataset(config, "--threads", 1, "--batch", 1), "target")
    assert np.array_equal(read(gen.dataset(config | {"solver": {"engine": "reference"}}), "target"), usual)


def longest_short_run(config):
    """The most steps for which a config keeps the short layer."""
    low, high = 1, 4096
    while high - low > 1:
        steps = (low + high) // 2
        is_long = (
            "absorbing_layer" in wavegen.Stream(config | {"time": {"steps": steps, "courant": 0.4}}).config
        )
        low, high = (low, steps) if is_long else (steps, high)
    return low


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("order", ORDERS)
@pytest.mark.parametrize("width", [2.9, 9.5, pytest.param(1.9, marks=HEAVY)])
def test_the_longest_run_with_the_short_layer_is_that_of_a_larger_domain(order, width):
    """Two walls keep the most of a wave's mean. The widths are the largest that each limit allows."""
    size = 84 if width < 2 else 48
    point = {"type": "point", "position": [0.3 * size] * 2, "width": width}
    config = in_cells([size, size], {"all": ["wall", "open"]}, order, point)
    config["time"] = {"steps": longest_short_run(config), "courant": 0.4}
    x, y = ends(config)
    far = 320 if size == 48 else 640
    larger = config | {"grid": {"shape": [far, far], "spacing": 1}, "boundary": "wall"}
    larger["solver"] = {"order": order, "engine": "spectral"}
    assert np.linalg.norm(y - ends(larger)[1][..., :size, :size]) < 1e-3 * np.linalg.norm(x)


SMALL_POINT = {"type": "point", "width": 0.05}
BOX = {"grid": {"shape": [64, 64]}, "families": [{"type": "point", "width": 0.06}]}
LARGE = {"grid": {"shape": [256, 256]}, "time": {"steps": 1300}}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("changes", "layer"),
    [
        ({"time": {"end": 7.8}}, None),
        ({"time": {"end": 7.81}}, "long"),
        ({"time": {"end": 7.21}, "families": [{"type": "random_field"}]}, "long"),
        ({"time": {"end": 9.3}, "families": [SMALL_POINT]}, None),
        ({"time": {"end": 9.31}, "families": [SMALL_POINT]}, "long"),
        ({"time": {"end": 9}, "families": [SMALL_POINT | {"count": 2}]}, "long"),
        ({"time": {"end": 9}, "families": [SMALL_POINT | {"type": "ring"}]}, "long"),
        ({"time": {"end": 9}, "families": [SMALL_POINT, {"type": "front"}]}, "long"),
        ({"time": {"end": 3.67}, "solver": {"order": 8}}, None),
        ({"time": {"end": 3.68}, "solver": {"order": 8}}, "long"),
        ({"time": {"end": 5}, "boundary": {"x": "open"}}, None),
        ({"time": {"end": 5.01}, "boundary": {"x": "open"}}, "long"),
        ({"time": {"end": 4}, "medium": {"speed": {"uniform": [1, 2]}}}, "long"),
        ({"medium": {"speed": {"type": "layers", "range": [1, 33]}}}, None),
        (LARGE | {"medium": {"speed": {"type": "layers", "range": [1, 32]}}}, None),
        (LARGE | {"medium": {"speed": {"type": "layers", "range": [1, 33]}}}, "long"),
        ({"time": {"end": 4}, "grid": {"shape": [64, 16]}, "boundary": {"y": "open"}}, "long"),
        (BOX | {"time": {"steps": 350}, "solver": {"order": 8}}, None),
        (BOX | {"time": {"end": 8}}, None),
        (BOX | {"time": {"end": 1.2}, "medium": {"speed": {"type": "inclusions", "range": [1, 5]}}}, None),
        ({"time": {"end": 50}, "boundary": "wall"}, None),
    ],
)
def test_the_config_decides_the_layer(changes, layer):
    resolved = wavegen.Stream(small_config(boundary="open") | changes).config
    assert resolved.get("absorbing_layer") == layer
    assert wavegen.Stream(resolved).config == resolved


def test_a_layer_without_an_open_side_is_refused(gen):
    done = gen.run("plan", "--config", gen.write(small_config(absorbing_layer="long")), status=2)
    assert "no side is open" in done.stderr
