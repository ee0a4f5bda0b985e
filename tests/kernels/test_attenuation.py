"""Attenuation against solutions in the frequency domain, which take its laws as they are written."""

import numpy as np
import pytest
import wavegen
from scipy.special import hankel1
from support import distance, read
from support.emulation import Run
from support.solutions import WITH_VELOCITY, axes, npy_file, pressure, slow, velocity, worst_frame
from support.surveys import ricker, ricker_at, solved, traces

NEPERS = 100 * np.log(10) / 20  # a metre, in a decibel a centimetre


def wavenumber(omega, medium):
    """For waves that go as exp(-i omega t)."""
    reference = 2 * np.pi * medium.get("reference_frequency", 1e6)
    if "quality" in medium:
        g = np.arctan(1 / medium["quality"]) / np.pi
        return omega / medium["speed"] * (omega / reference) ** -g * (1 + 1j * np.tan(np.pi * g / 2))
    y = medium.get("attenuation_power", 1)
    alpha = medium["attenuation"] * NEPERS / (2e6 * np.pi) ** y
    if y == 1:
        dispersion = -2 / np.pi * omega * np.log(omega / reference)
    else:
        dispersion = np.tan(np.pi * y / 2) * (omega**y - omega * reference ** (y - 1))
    return omega / medium["speed"] + alpha * (dispersion + 1j * omega**y)


def green(omega, medium, distances, dims):
    k, r = wavenumber(omega, medium)[:, None], np.asarray(distances)
    return 0.25j * hankel1(0, k * r) if dims == 2 else np.exp(1j * k * r) / (4 * np.pi * r)


def true_traces(medium, period, dt, rows, distances, dims):
    length = 32 * rows
    omega = 2 * np.pi * np.fft.rfftfreq(length, dt)[1:]
    spectrum = np.fft.rfft(ricker_at(np.arange(length) * dt, period))[:, None] * np.ones(len(distances))
    spectrum[1:] *= green(omega, medium, distances, dims).conj()
    spectrum[0] = 0
    return np.fft.irfft(spectrum, axis=0)[:rows]


def tissue(attenuation, power):
    return {"speed": 1540, "attenuation": attenuation, "attenuation_power": power}


def rock(quality, frequency=1e6):
    return {"speed": 1540, "quality": quality, "reference_frequency": frequency}


@pytest.mark.parametrize(
    ("medium", "apart", "dims"),
    [
        (rock(12), [20, 40], 2),
        *(
            pytest.param(medium, [20, 40], 2, marks=pytest.mark.heavy)
            for medium in (rock(80, 1e4), tissue(0.3, 0), tissue(5, 1), tissue(2, 1.5), tissue(0.5, 2))
        ),
        pytest.param(rock(12), [1.3, 3], 2, marks=pytest.mark.heavy),
        pytest.param(rock(20), [6, 10], 3, marks=[pytest.mark.heavy, pytest.mark.endurance]),
    ],
)
def test_each_trace_is_the_analytic_one(medium, apart, dims):
    cell, period, dt = 2e-4, 1e-6, 5e-8
    shape = [apart[-1] + 8, 8, 8][:dims]
    source = np.array([6.2, *(n / 2 for n in shape[1:])]) * cell
    rows = round((apart[-1] * cell / 1540 + 4 * period) / dt)
    config = {
        "samples": 1,
        "grid": {"shape": shape, "spacing": cell},
        "medium": medium,
        "time": {"end": rows * dt},
        "shots": {"positions": [source.tolist()], "wavelet": ricker(period)},
        "receivers": {"positions": [(source + r * cell * np.eye(dims)[0]).tolist() for r in apart], "dt": dt},
    }
    got, want = traces(config)[0, 0], true_traces(medium, period, dt, rows + 1, np.array(apart) * cell, dims)
    assert all(distance(got[:, r], want[:, r]) < 2e-3 for r in range(len(apart)))


def true_line(medium, density, start, motion, times):
    """The pressure and the velocity on a periodic line of length 1, by Bromwich's integral."""
    cells, end = len(start), times[-1]
    slope = np.fft.ifft(
        2j * np.pi * np.fft.fftfreq(cells, 1 / cells)[:, None] * np.fft.fft(np.eye(cells), axis=0), axis=0
    ).real
    stiffness = slope @ (slope / density[:, None])
    omega = (np.arange(600) + 0.5) * 2 * np.pi / (3 * end) + 4j / end
    s = -1j * omega[:, None]
    compliance = (wavenumber(omega[:, None], medium) / omega[:, None]) ** 2 / density
    systems = (s * s * compliance)[:, :, None] * np.eye(cells) - stiffness
    change = np.linalg.solve(systems, (stiffness @ start / s - slope @ motion)[..., None])[..., 0]
    push = -((change + start / s) @ slope.T) / density / s
    taper = np.exp(-((2 * omega / omega[-1].real) ** 8))
    back = np.exp(-1j * np.outer(times, omega)) * taper * 2 / (3 * end)
    return start + (back @ change).real, motion + (back @ push).real


@pytest.mark.parametrize("moves", slow(False, True))
def test_a_start_in_a_varying_medium(gen, moves):
    x = np.arange(96) / 96
    wave = np.sin(2 * np.pi * x)
    medium = {"speed": 1.2 + 0.2 * np.cos(2 * np.pi * x), "quality": 1 / (0.052 + 0.048 * wave)}
    maps = medium | {"density": 1.5 - 0.4 * wave}
    config = {
        "samples": 1,
        "grid": {"shape": [96, 8]},
        "medium": {"reference_frequency": 3}
        | {
            name: npy_file(gen, name, np.repeat(values[None, :, None], 8, 2)) | {"smooth": True}
            for name, values in maps.items()
        },
        "time": {"end": 0.8, "frames": 9},
        "families": [
            {
                "type": "front",
                "width": 0.06,
                "position": [0.3, 0],
                "angle": 0,
                "travel": "forward" if moves else "both",
            }
        ],
        "output": WITH_VELOCITY,
    }
    folder = gen.samples(config)
    p, v = pressure(folder)[..., 0], velocity(folder)[..., 0, 0]
    want = true_line(
        medium | {"reference_frequency": 3}, maps["density"], p[0, 0], v[0, 0], axes(folder)[0][1:]
    )
    assert worst_frame(p[:, 1:], want[0][None]) < 1e-3 and worst_frame(v[:, 1:], want[1][None]) < 1e-3
    assert distance(read(folder, "t0_fields/quality")[0, :, 0], medium["quality"]) < 1e-6


LAYERED = {
    "samples": 2,
    "grid": {"shape": [24, 20]},
    "boundary": {"x": "open", "y": ["free", "wall"]},
    "medium": {
        "speed": {"type": "layers", "range": [1, 1.5]},
        "quality": {"type": "power_law", "of": "speed", "factor": 10, "power": 3},
        "reference_frequency": 2,
    },
    "time": {"end": 0.3},
    "families": [{"type": "point", "width": 0.15}],
}


@pytest.mark.heavy
def test_a_closed_domain_rings_down_to_its_images_spectrum():
    medium, x = {"speed": 1, "quality": 15, "reference_frequency": 4}, (np.arange(32) + 0.5) / 32
    config = {"samples": 1, "grid": {"shape": [32, 32]}, "boundary": "wall", "medium": medium}
    got = solved(config | {"shots": {"positions": [[0.3, 0.4]]}, "output": {"frequencies": [4]}})["y"][
        0, 0, 0
    ]
    down, across = (np.add.outer([at, -at], np.arange(-12, 13, 2)).ravel() for at in (0.3, 0.4))
    want = sum(
        green(np.array([8 * np.pi]), medium, np.hypot(x[:, None] - a, x - b).ravel(), 2)
        for a in down
        for b in across
    )
    is_far = np.hypot(x[:, None] - 0.3, x - 0.4) > 1 / 32
    assert distance(got[is_far], want.reshape(32, 32)[is_far].view(float).reshape(-1, 2)) < 2e-3


@pytest.mark.heavy
def test_a_solver_takes_an_items_quality():
    item = next(iter(stream := wavegen.Stream(LAYERED, 2)))
    assert stream.input_channels == ("pressure", "speed_of_sound", "quality")
    start, speed, quality = item["x"].transpose(1, 0, 2, 3)
    solver = wavegen.Solver(LAYERED)
    assert distance(solver(start, speed=speed, quality=quality)["y"], item["y"]) < 0.01
    weaker = solver(start, speed=speed, quality=np.full_like(quality, 10))["y"]
    assert np.linalg.norm(weaker) < 0.99 * np.linalg.norm(item["y"])


@pytest.mark.heavy
def test_a_long_run_with_strong_loss_dies_away():
    config = LAYERED | {"time": {"end": 60, "frames": 4}, "solver": {"tolerance": 0.05}, "samples": 1}
    frames = wavegen.Solver(config)(indices=[0])["frames"][0]
    assert np.abs(frames[-1]).max() < 1e-3 * np.abs(frames[0]).max()


@pytest.mark.parametrize("medium", slow(LAYERED["medium"], {"quality": 20, "reference_frequency": 2}))
def test_the_emulated_gpu_gives_the_cpus_bits(gen, emulated, medium):
    config = LAYERED | {"medium": medium, "solver": {"tolerance": 0.01}}
    assert Run(emulated, config, "cuda").files == Run(emulated, config, "cpu").files


def test_an_attenuation_that_no_terms_fit_is_refused(gen):
    config = LAYERED | {"medium": {"quality": 0.3, "reference_frequency": 2}}
    assert "medium.quality" in gen.run("plan", "--config", gen.write(config), status=2).stderr
