"""Obstacles and jumps in density, against closed forms and the oracle's spectral elements."""

import numpy as np
import pytest
import wavegen
from scipy import special
from support import ENDURANCE, distance, read, small_config
from support.accuracy import real_errors
from support.solutions import VERLET, WITH_VELOCITY, axes, npy_file, oracle_error, pressure, slow, velocity

SIGNS = {"wall": 1, "free": -1}
RICKER = {"type": "ricker", "frequency": 0.07}
BLOBS = {"type": "inclusions", "count": 2, "size": {"uniform": [0.12, 0.25]}}


def scene(gen, solid, kind="wall", **changes):
    """Lengths count cells, and the speed is 1."""
    obstacles = npy_file(gen, "solid", np.asarray(solid, float)) | {"boundary": kind}
    grid = {"shape": list(np.shape(solid)), "spacing": 1}
    return small_config(samples=1, grid=grid, boundary="wall", medium={"obstacles": obstacles}) | changes


def centres(*shape):
    return np.meshgrid(*(np.arange(n) + 0.5 for n in shape), indexing="ij")


def survey(config, shot, receivers, end):
    config = {key: value for key, value in config.items() if key != "families"}
    return config | {
        "shots": {"positions": [shot], "wavelet": RICKER},
        "receivers": {"positions": receivers, "dt": 1},
        "time": {"end": end},
    }


@pytest.mark.parametrize("refine", [1, 2, *slow(3)])
@pytest.mark.parametrize("kind", SIGNS)
def test_a_room_within_a_solid_keeps_its_eigenmode(gen, kind, refine):
    """The start is the user's own, and is at its highest on a rigid wall."""
    x, y = (z - 3 for z in centres(26, 22))
    inside, k, end = (x > 0) & (x < 20) & (y > 0) & (y < 16), np.pi * np.array([3 / 20, 2 / 16]), 23
    turn, omega = (kind == "free") * np.pi / 2, np.hypot(*k)
    cosines, sines = ([f(q * z - turn) for q, z in zip(k, (x, y), strict=True)] for f in (np.cos, np.sin))
    mode = inside * cosines[0] * cosines[1]
    config = scene(gen, ~inside, kind, time={"end": end}, solver={"refine": refine}, output=WITH_VELOCITY)
    folder = gen.samples(config | {"families": [npy_file(gen, "mode", mode)]})
    flow = np.stack([k[0] * sines[0] * cosines[1], k[1] * cosines[0] * sines[1]], -1) * inside[..., None]
    assert np.abs(pressure(folder)[0, -1] - mode * np.cos(omega * end)).max() < 2e-3
    assert np.abs(velocity(folder)[0, -1] - flow * np.sin(omega * end) / omega).max() < 2e-3


@pytest.mark.heavy
@pytest.mark.parametrize(("kind", "eigenvalue"), [("wall", 1.47562182408), ("free", 9.6397238440)])
def test_an_l_shaped_room_rings_at_its_lowest_frequency(gen, kind, eigenvalue):
    """The eigenvalues are for arms of width 1. Without the corner's gain the frequency is 0.3% too low."""
    arm, (x, y) = 12, (z - 1 for z in centres(26, 26))
    inside = (np.minimum(x, y) > 0) & (np.maximum(x, y) < 2 * arm) & (np.minimum(x, y) < arm)
    start = np.cos(np.pi * x / 24) - np.cos(np.pi * y / 24) if kind == "wall" else x * y * (24 - x) * (24 - y)
    omega, frames, mesh = np.sqrt(eigenvalue) / arm, 201, {"tolerance": 1, "refine": 2}
    config = scene(gen, ~inside, kind, time={"end": 120 / omega, "frames": frames}, solver=mesh)
    folder = gen.samples(config | {"families": [npy_file(gen, "start", inside * start)]})
    ringing = np.tensordot(pressure(folder)[0], start, 2) * np.kaiser(2 * frames - 1, 12)[frames - 1 :]
    ringing[0] /= 2
    tried = omega * np.linspace(0.99, 1.01, 401)
    found = tried[np.argmax(np.cos(np.outer(tried, axes(folder)[0])) @ ringing)]
    assert found == pytest.approx(omega, rel=5e-4)


@pytest.mark.heavy
@pytest.mark.parametrize("from_water", [False, True])
def test_a_plane_wave_meets_air_and_water_by_default(gen, from_water):
    (c, rho), (far_c, far_rho) = [(343, 1.2), (1481, 998)][:: -1 if from_water else 1]
    width, (x, _) = 20 if from_water else 6, centres(240, 8)
    start, end = 120 - 3.5 * width, (5.5 * width if from_water else 3.5 * width + 10) / c
    front = {"type": "front", "position": [start, 0], "angle": 0, "width": width, "travel": "forward"}
    medium = {
        "speed": npy_file(gen, "speed", np.where(x < 120, c, far_c)),
        "density": npy_file(gen, "density", np.where(x < 120, rho, far_rho)),
    }
    config = small_config(samples=1, grid={"shape": [240, 8], "spacing": 1}, boundary={"x": "open"})
    folder = gen.samples(
        config | {"medium": medium, "families": [front], "time": {"end": end}, "output": WITH_VELOCITY}
    )
    reflected = (far_rho * far_c - rho * c) / (far_rho * far_c + rho * c)
    onward, back, through = (
        np.exp(-(((at - start - c * end) / width) ** 2)) for at in (x, 240 - x, 120 + (x - 120) * c / far_c)
    )
    through *= 1 + reflected
    assert distance(pressure(folder)[0, -1], np.where(x < 120, onward + reflected * back, through)) < 0.01
    flow = np.where(x < 120, (onward - reflected * back) / (rho * c), through / (far_rho * far_c))
    assert distance(velocity(folder)[0, -1, ..., 0], flow) < 0.01


@pytest.mark.parametrize("kind", SIGNS)
@pytest.mark.parametrize("wall", ["thin", "diagonal"])
def test_nothing_passes_a_wall_of_single_cells(gen, wall, kind):
    """The diagonal's cells touch only at their corners. The emitter and receivers lie close to the wall."""
    x, y = centres(24, 24)
    beyond = x - 12.5 if wall == "thin" else x - y
    emitter = {"type": "emitter", "position": [10.7, 12.2], "wavelet": RICKER}
    receivers = {"positions": [[13.3, 12.1], [12.6, 12.4], [9.2, 14.3]], "dt": 1}
    config = scene(
        gen, beyond == 0, kind, time={"end": 30, "frames": 3}, receivers=receivers, output=WITH_VELOCITY
    )
    config["families"] = [{"type": "mixture", "parts": [emitter]}]
    folder = gen.samples(config | {"solver": {"tolerance": 1, "refine": 2}})
    traces = read(folder, "traces")[0, 0]
    assert np.abs(pressure(folder)[0, 1:, beyond < 0]).max() > 1e-3 < np.abs(traces[:, 2]).max()
    assert not pressure(folder)[0][:, beyond >= 0].any()
    assert not velocity(folder)[0][:, beyond >= 0].any()
    assert not traces[:, :2].any()


@pytest.mark.parametrize("kind", ["wall", *slow("free")])
def test_a_slab_through_open_sides_is_a_side(gen, kind):
    """The shot and the receivers lie within the reach of their weights from it, and one on a rigid face."""
    x, _ = centres(30, 32)
    points = np.array([[1.3, 9.4], [0.6, 22.2], [2.5, 27.7], [0.3 * (kind == "free"), 18], [14.2, 16.1]])
    slab = survey(
        scene(gen, x < 6, kind, boundary="open"), [7.3, 9.4], np.add(points[1:], [6, 0]).tolist(), 70
    )
    side = survey(slab, points[0].tolist(), points[1:].tolist(), 70)
    side |= {"grid": {"shape": [24, 32], "spacing": 1}, "boundary": {"x": [kind, "open"]}, "medium": {}}
    assert distance(read(gen.samples(slab), "traces"), read(gen.samples(side), "traces")) < 5e-3


def scattered(dims, kind, radius, source, receivers, times):
    """The traces that a disc or a sphere at the origin adds to those of a point source: Rayleigh's series."""
    count, orders = 4 * len(times), np.arange(25)[:, None]
    k = 2 * np.pi * np.arange(1, count // 4) / count
    periods = RICKER["frequency"] * np.arange(count) - 1.5
    wavelet = np.fft.rfft((1 - 2 * (np.pi * periods) ** 2) * np.exp(-((np.pi * periods) ** 2)))[
        1 : len(k) + 1
    ]

    def waves(r, slope=False):
        if dims == 3:
            regular, other = (f(orders, k * r, slope) for f in (special.spherical_jn, special.spherical_yn))
        else:
            regular, other = (f(orders, k * r, int(slope)) for f in (special.jvp, special.yvp))
        return regular, regular - 1j * other

    ratio = np.divide(*waves(radius, kind == "wall")) * waves(np.linalg.norm(source))[1]
    traces = []
    for place in receivers:
        cosine = np.dot(place, source) / np.linalg.norm(place) / np.linalg.norm(source)
        if dims == 3:
            weights = k * (2 * orders + 1) * special.eval_legendre(orders, cosine) / (4 * np.pi)
        else:
            weights = np.where(orders, 2, 1) * special.eval_chebyt(orders, cosine) / 4
        spectrum = 1j * np.sum(weights * ratio * waves(np.linalg.norm(place))[1], axis=0) * wavelet
        traces.append(np.fft.irfft(np.r_[0, spectrum], count)[: len(times)])
    return np.transpose(traces)


def series_error(gen, dims, kind, fineness):
    """Of the scattered wave, for a staircase whose cells are 1 / fineness wide."""
    size, radius = 24, 5
    source, receivers = (
        np.array([-9.2, 0.7, 0.4][:dims]),
        np.array([[9.1, 1, 0], [0.3, 9, 1], [-7, -6, 2]])[:, :dims],
    )
    solid = sum((z / fineness - size / 2) ** 2 for z in centres(*[size * fineness] * dims)) < radius**2
    config = scene(gen, solid, kind, boundary="open", solver={"tolerance": 0.05})
    config["grid"]["spacing"] = 1 / fineness
    config = survey(config, (source + size / 2).tolist(), (receivers + size / 2).tolist(), 70)
    config["shots"]["wavelet"] = RICKER | {"delay": 1.5 / RICKER["frequency"]}
    whole, direct = (
        read(gen.samples(config | more), "traces")[0, 0]
        for more in ({}, {"medium": {}, "solver": {"tolerance": 1e-3 if dims == 2 else 0.01}})
    )
    return distance(whole - direct, scattered(dims, kind, radius, source, receivers, range(len(whole))))


@pytest.mark.parametrize("kind", SIGNS)
@pytest.mark.heavy
def test_a_staircase_tends_to_the_series_of_a_disc(gen, kind):
    coarse, fine = (series_error(gen, 2, kind, fineness) for fineness in (1, 4))
    assert fine < min(coarse / 2.5, 0.05)


@pytest.mark.heavy
@pytest.mark.endurance
def test_a_staircase_is_near_the_series_of_a_rigid_sphere(gen):
    """Its radius is only 5 cells."""
    assert series_error(gen, 3, "wall", 1) < 0.2


FRONT = {"type": "front", "width": 0.12, "travel": "forward"}
EMITTER = {"type": "emitter", "wavelet": {"type": "ricker", "frequency": 3}}
DENSE = BLOBS | {"range": [1, 9], "background": 2}
CIRCLE = {"positions": {"circle": {"centre": [0.5, 0.5], "radius": 0.3, "count": 12}}, "every": 2}
CASES = {
    "maze": {"medium": {"obstacles": {"type": "maze", "rooms": 1}}, "boundary": {"x": "wall", "y": "open"}},
    "free": {"medium": {"obstacles": BLOBS | {"boundary": "free"}}, "boundary": {"x": ["wall", "free"]}},
    "both": {"medium": {"obstacles": BLOBS | {"density": 1e6}, "density": DENSE, "bulk_modulus": 2}},
    "moving": {"medium": {"density": DENSE}, "families": [FRONT]},
    "points": {"medium": {"obstacles": BLOBS, "density": DENSE}, "families": [EMITTER], "receivers": CIRCLE,
               "time": {"end": 0.9}},
}  # fmt: skip


@pytest.mark.parametrize(
    "name", [pytest.param(n, marks=[pytest.mark.endurance] * (n == "points")) for n in CASES]
)
@pytest.mark.heavy
def test_labels_are_within_the_default_tolerance(gen, name):
    config = small_config(samples=3, grid={"shape": [24, 24]}, time={"end": 0.4}, output=WITH_VELOCITY)
    config["families"] = [{"type": "point", "width": 0.15}]
    assert real_errors(gen.samples(config | CASES[name])).mean() < 0.01


@pytest.mark.parametrize("name", ["maze", *slow("free", "both")])
def test_an_items_input_gives_its_label_by_the_same_plan(name):
    """The start ends at the walls at its full height, which must not pass for roughness."""
    config = small_config(grid={"shape": [32, 32]}, time={"end": 0.3}) | CASES[name]
    config["families"] = [{"type": "point", "width": {"uniform": [0.1, 0.15]}}]
    batch, solver = next(iter(wavegen.Stream(config, 4, device="cpu"))), wavegen.Solver(config, device="cpu")
    x, y = np.asarray(batch["x"]), np.asarray(batch["y"])
    medium = {"solid": x[:, -1]} | ({"density": x[:, 2]} if name == "both" else {})
    assert np.abs(x[:, 0] * np.roll(x[:, -1], 1, 1)).max() > 0.03
    assert distance(solver(initial=x[:, 0], **medium)["y"], y) < 1e-5
    assert distance(solver(initial=x[:, 0], indices=range(4))["y"], y) < 1e-5


@pytest.mark.parametrize("kind", SIGNS)
@pytest.mark.heavy
def test_scattered_solids_and_a_contrast_of_a_million_feed_no_wave(gen, kind):
    """Nearly every face touches a corner. The sum of p^2 / (rho c^2) is the potential energy."""
    random = np.random.default_rng(3)
    density = 10 ** random.uniform(0, 6, (16, 16)) ** (kind == "wall")
    config = scene(gen, random.random((16, 16)) < 0.15, kind, time={"end": 300, "frames": 21})
    config["medium"]["density"] = npy_file(gen, "density", density)
    folder = gen.samples(config | {"families": [{"type": "point", "width": 5}], "solver": {"tolerance": 1}})
    energy = np.sum(pressure(folder)[0].astype(float) ** 2 / density, axis=(1, 2))
    assert np.all(energy <= 1.001 * energy[0])


@pytest.mark.heavy
@pytest.mark.parametrize("shape", [[20, 18], pytest.param([9, 10, 8], marks=ENDURANCE)], ids=["2D", "3D"])
def test_the_gpu_gives_the_same_bits(emulated, shape):
    medium = {"obstacles": BLOBS | {"boundary": "free"}, "density": DENSE, "speed": DENSE | {"range": [1, 2]}}
    burst = {"type": "burst", "frequency": 0.5, "cycles": 2}
    config = small_config(samples=1, grid={"shape": shape}, medium=medium)
    config["boundary"] = {"x": "open" if len(shape) == 2 else "wall"}
    config |= {
        "families": [{"type": "mixture", "parts": [FRONT | {"width": 0.35}, EMITTER | {"wavelet": burst}]}],
        "receivers": {"positions": [[0.1 * n, 0.31, 0.42][: len(shape)] for n in range(10)]},
        "time": {"steps": 4},
        "solver": {"tolerance": 1, "refine": 4 - len(shape)},
        "output": WITH_VELOCITY,
    }
    folders = [emulated.samples(config, "--device", device) for device in ("cpu", "cuda")]
    for name in ("target", "traces"):
        on_cpu, on_gpu = (read(folder, name) for folder in folders)
        assert on_cpu.any() and np.array_equal(on_cpu, on_gpu)


@pytest.mark.parametrize("kind", SIGNS)
def test_verlet_is_the_usual_scheme_of_a_staircase(gen, kind):
    medium = {"obstacles": BLOBS | {"boundary": kind}, "density": DENSE}
    config = small_config(medium=medium, boundary={"x": "wall"}, solver=VERLET, output=WITH_VELOCITY)
    assert oracle_error(gen.samples(config)) < 5e-6


def box_in_a_solver(**keys):
    solid = np.zeros((24, 24))
    solid[9:15, 7:17] = 1
    config = {"grid": {"shape": [24, 24], "spacing": 1}, "medium": {"obstacles": {"type": "given"}}} | keys
    return wavegen.Solver(config, device="cpu"), solid


@pytest.mark.heavy
def test_a_solver_takes_a_start_that_a_given_solid_cuts(gen):
    solver, solid = box_in_a_solver(boundary="wall", time={"end": 8})
    x, y = centres(24, 24)
    start = np.exp(-((x - 7) ** 2 + (y - 12) ** 2) / 20) * (1 - solid)
    keys = {"time": {"end": 8}, "families": [npy_file(gen, "start", start)]}
    fine = gen.samples(scene(gen, solid, solver={"scheme": "verlet", "refine": 5}, **keys))
    assert distance(solver(initial=start[None], solid=solid)["y"][0, 0], read(fine, "target")[0, 0]) < 0.01


@pytest.mark.heavy
@pytest.mark.endurance
def test_a_solver_takes_the_solids_of_a_survey(gen):
    keys = survey({}, [4.3, 9.4], [[20.2, 5.1]], 55)
    solver, solid = box_in_a_solver(**keys)
    own = gen.samples(survey(scene(gen, solid, boundary="open"), [4.3, 9.4], [[20.2, 5.1]], 55))
    assert distance(solver(solid=solid[None])["y"], read(own, "traces")) < 0.01
