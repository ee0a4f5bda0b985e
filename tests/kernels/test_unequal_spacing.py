"""Cells whose sides differ, against Fourier solutions in NumPy."""

import json

import h5py
import numpy as np
import pytest
from scipy.special import jv
from support import distance, read, shards

SHAPE, SPACING, END = (48, 20), (0.02, 0.05), 0.3


def config(**changes):
    return {
        "samples": 2,
        "grid": {"shape": SHAPE, "spacing": SPACING},
        "time": {"end": END},
        "families": [{"type": "point", "width": 0.16}],
    } | changes


def wavenumbers(shape=SHAPE):
    lengths = np.multiply(SHAPE, SPACING)
    lines = [2 * np.pi * np.fft.fftfreq(n, length / n) for n, length in zip(shape, lengths, strict=True)]
    return np.meshgrid(*lines, indexing="ij")


def filtered(values, factor):
    return np.fft.ifft2(np.fft.fft2(values) * factor).real


def test_a_point_is_round_and_the_folder_records_both_spacings(gen):
    grid = {"shape": SHAPE, "size": [0.96, 1]}
    folder = gen.dataset(
        config(grid=grid, families=[{"type": "point", "width": 0.1, "position": [0.5, 0.5]}], samples=1)
    )
    with h5py.File(shards(folder)[0]) as shard:
        x, y = shard["dimensions/x"][...], shard["dimensions/y"][...]
        assert shard.attrs["spacing"] == pytest.approx(SPACING)
    assert json.loads((folder / "manifest.json").read_text())["spacing"] == pytest.approx(SPACING)
    assert (x[1], y[1]) == pytest.approx(SPACING)
    assert (
        distance(read(folder, "input")[0, 0], np.exp(-((x[:, None] - 0.5) ** 2 + (y - 0.5) ** 2) / 0.01))
        < 1e-6
    )
    gen.run("verify", folder, "--resolve", "1")


KX, KY = wavenumbers()
EQUATIONS = {
    "acoustic": ("acoustic", np.cos(np.hypot(KX, KY) * END)),
    "heat": ({"type": "heat", "diffusivity": 0.01}, np.exp(-0.01 * END * (KX**2 + KY**2))),
    "advection": ({"type": "advection", "velocity": [0.3, -0.5]}, np.exp(-1j * END * (0.3 * KX - 0.5 * KY))),
}


@pytest.mark.parametrize(
    ("name", "solver", "bound"),
    [
        ("acoustic", {}, 1e-5),
        ("heat", {}, 1e-5),
        ("advection", {}, 1e-5),
        ("acoustic", {"engine": "stencil"}, 1e-3),
        ("acoustic", {"scheme": "chebyshev", "order": 8, "refine": 2}, 1e-4),
        ("heat", {"scheme": "euler", "refine": 4}, 2e-3),
        ("advection", {"scheme": "leapfrog", "refine": 6}, 5e-3),
    ],
)
def test_a_uniform_medium(gen, name, solver, bound):
    equation, factor = EQUATIONS[name]
    folder = gen.samples(config(equation=equation, solver=solver))
    assert distance(read(folder, "target")[:, 0], filtered(read(folder, "input")[:, 0], factor)) < bound


def finer(values, times=2):
    """Fourier interpolation, of values that hold nothing at their highest wavenumber."""
    pad = [((times - 1) * n // 2,) * 2 for n in values.shape]
    return times**2 * np.fft.ifft2(np.fft.ifftshift(np.pad(np.fft.fftshift(np.fft.fft2(values)), pad))).real


def evolved(start, speed, density=None):
    """exp(t A) as a Chebyshev series, for A (p, v) = -(rho c^2 div v, grad p / rho)."""
    start, speed, rho = finer(start), finer(speed), 1 if density is None else finer(density)
    k = wavenumbers(start.shape)
    top = 1.5 * speed.max() * np.hypot(*k).max()  # above A's norm

    def scaled(state):
        divergence = filtered(state[1], 1j * k[0]) + filtered(state[2], 1j * k[1])
        return -np.array([rho * speed**2 * divergence, *(filtered(state[0], 1j * a) / rho for a in k)]) / top

    before = np.array([start, 0 * start, 0 * start])
    now, total = scaled(before), jv(0, top * END) * before
    for n in range(1, int(top * END) + 60):
        total += 2 * jv(n, top * END) * now
        before, now = now, before + 2 * scaled(now)
    return total[:, ::2, ::2]


@pytest.mark.heavy
@pytest.mark.parametrize("density", [1, {"type": "random_field", "range": [1, 2], "cutoff": 1}])
def test_a_smooth_medium_with_its_velocity(gen, density):
    medium = {"speed": {"type": "random_field", "range": [1, 1.5], "cutoff": 1}, "density": density}
    folder = gen.samples(config(samples=4, medium=medium, output={"fields": ["pressure", "velocity"]}))
    errors = []
    for given, got in zip(read(folder, "input"), read(folder, "target"), strict=True):
        want = evolved(given[0], *given[3:])
        errors.append(np.max([distance(got[0], want[0]), distance(got[1:], want[1:])]))
    assert np.mean(errors) < 1e-3
