"""wavegen.Solver meets its tolerance on arrays of any roughness. The truths are pseudo-spectral, in NumPy."""

import functools

import numpy as np
import pytest
import wavegen
from support import distance
from support.package import joined, same_bits
from support.solutions import slow

N, END = 48, 0.25
X, Y = np.indices((N, N)) / N
BASE = {"grid": {"shape": [N, N]}, "time": {"end": END}}
GIVEN = {"type": "given", "range": [1, 2], "smooth": True}
CONFIGS = {
    "uniform": BASE,
    "open": BASE | {"boundary": "open"},
    "speed": BASE | {"medium": {"speed": GIVEN}},
    "both": BASE | {"medium": {"speed": GIVEN, "density": GIVEN}},
    "sharp": BASE | {"medium": {"speed": GIVEN | {"smooth": False}}},
}


@functools.cache
def solver_of(name):
    return wavegen.Solver(CONFIGS[name])


def pulse(cells, x=0.5, y=0.45):
    return np.exp(-((X - x) ** 2 + (Y - y) ** 2) * (N / cells) ** 2)


def noise(band, seed=0):
    """Of unit variance, and white up to this share of the grid's highest wavenumber."""
    kept = np.abs(np.fft.fftfreq(N)) <= band / 2
    white = np.random.default_rng(seed).normal(size=(N, N))
    values = np.fft.ifft2(np.fft.fft2(white) * np.outer(kept, kept)).real
    return values / values.std()


def finer(values, times):
    """By a sinc under Kaiser's window of 48 cells. Up to 0.84 of the highest wavenumber, it is Fourier's."""
    size = len(values)
    apart = np.arange(size * times)[:, None] / times - np.arange(size)
    apart = (apart + size / 2) % size - size / 2
    matrix = np.sinc(apart) * np.i0(12 * np.sqrt(np.clip(1 - (apart / 24) ** 2, 0, 1))) / np.i0(12)
    return matrix @ values @ matrix.T


def evolve(pressure, speed, density=1.0, velocity=None, length=1.0):
    """exp(END A) on a periodic square, for the first-order system A, as a sum of Chebyshev polynomials."""
    size = len(pressure)
    k = 2 * np.pi * np.fft.fftfreq(size, length / size)
    k[size // 2] = 0
    slopes = 1j * np.stack(np.broadcast_arrays(k[:, None], k[: size // 2 + 1]))
    modulus = density * speed**2
    top = np.sqrt(2 * np.max(modulus) / np.min(density)) * k.max()

    def apply(state):
        spectra = np.fft.rfft2(state)
        rates = np.fft.irfft2([(slopes * spectra[1:]).sum(0), *(slopes * spectra[0])])
        return -np.stack([modulus * rates[0], *(rates[1:] / density)]) / top

    before = np.stack([pressure, *(np.zeros((2, size, size)) if velocity is None else velocity)])
    bessels = np.fft.fft(np.exp(1j * top * END * np.sin(2 * np.pi * np.arange(4096) / 4096))).real / 4096
    now, total = apply(before), bessels[0] * before
    for n in range(1, int(top * END) + 40):
        total += 2 * bessels[n] * now
        before, now = now, 2 * apply(now) + before
    return total[0]


def truth(initial, speed=None, density=None, velocity=None, times=3):
    materials = [1.0 if values is None else finer(values, times) for values in (speed, density)]
    velocity = None if velocity is None else [finer(component, times) for component in velocity]
    return evolve(finer(initial, times), *materials, velocity)[::times, ::times]


def solve(name, initial, **arrays):
    return solver_of(name)(initial[None], **{key: values[None] for key, values in arrays.items()})["y"][0, 0]


SMOOTH = 1.5 + 0.4 * np.sin(2 * np.pi * X) * np.cos(2 * np.pi * Y)
STARTS = {
    "wide": pulse(6),
    "narrow": pulse(2),
    "one cell": pulse(0.1, 0.5, 0.5),
    "tone": np.sin(2 * np.pi * 8 * X),
    "0.3% of noise": pulse(5) + 0.003 * pulse(5).std() * noise(1),
    "1% of noise": pulse(5) + 0.01 * pulse(5).std() * noise(1),
    "one wrong cell": pulse(5) + 0.1 * pulse(0.1, 0.25, 0.75),
    "long noise": noise(0.3),
    "white noise": noise(1),
}


@pytest.mark.parametrize("start", STARTS)
def test_any_start_in_a_uniform_medium_is_exact(start):
    k = 2 * np.pi * np.fft.fftfreq(N, 1 / N)
    want = np.fft.ifft2(np.fft.fft2(STARTS[start]) * np.cos(END * np.hypot(k[:, None], k))).real
    assert distance(solve("uniform", STARTS[start]), want) < 1e-5


@pytest.mark.heavy
@pytest.mark.parametrize(
    "start",
    [
        "wide",
        "1% of noise",
        "white noise",
        *slow("narrow", "one cell", "tone", "0.3% of noise", "one wrong cell", "long noise"),
    ],
)
def test_any_start_in_a_smooth_medium(start):
    assert distance(solve("speed", STARTS[start], speed=SMOOTH), truth(STARTS[start], SMOOTH)) < 1e-3


@pytest.mark.parametrize("start", ["narrow", *slow("wide", "1% of noise", "white noise")])
@pytest.mark.parametrize("name", ["speed", *slow("both")])
def test_a_start_that_moves(name, start):
    """The pressure is smooth, so only the velocity shows what plan it needs."""
    arrays = {"speed": SMOOTH, "velocity": np.stack([STARTS[start], -STARTS[start].T / 2])}
    arrays |= {"density": SMOOTH.T} if name == "both" else {}
    assert distance(solve(name, pulse(6), **arrays), truth(pulse(6), **arrays)) < 1e-3


@pytest.mark.parametrize("medium", [SMOOTH + 0.01 * noise(0.6), 1.5 + 0.1 * noise(0.5)], ids=["1%", "7%"])
@pytest.mark.heavy
def test_a_smooth_start_in_a_rough_medium(medium):
    assert distance(solve("speed", pulse(6), speed=medium), truth(pulse(6), medium)) < 1e-3
    arrays = {"speed": SMOOTH, "density": medium}
    assert distance(solve("both", pulse(6), **arrays), truth(pulse(6), **arrays)) < 1e-3


def test_a_medium_far_rougher_than_the_configs():
    medium = {"speed": {"type": "random_field", "range": [1, 2], "cutoff": 1}}
    solver = wavegen.Solver(BASE | {"medium": medium, "families": [{"type": "point", "width": 0.12}]})
    speed = 1.5 + 0.1 * noise(0.5)
    assert distance(solver(pulse(6)[None], speed=speed)["y"][0, 0], truth(pulse(6), speed)) < 1e-3


@pytest.mark.heavy
@pytest.mark.parametrize(
    "medium", [1.0 + (X + Y / 3 > 0.7), *slow(1.0 + (noise(1) > 0))], ids=["layers", "speckle"]
)
@pytest.mark.parametrize("width", [6, *slow(3.5)])  # for a narrower pulse, the truth itself would be 1% off
def test_a_sharp_medium_is_its_staircase(width, medium):
    """The truth takes the Fourier series of the staircase's 1 / c^2, as far as its grid holds that."""
    cell = np.sinc(np.fft.fftfreq(4 * N, 1 / 4))
    slowness = 16 * np.fft.ifft2(np.tile(np.fft.fft2(medium**-2), (4, 4)) * np.outer(cell, cell)).real
    want = evolve(finer(pulse(width), 4), slowness**-0.5)[::4, ::4]
    assert distance(solve("sharp", pulse(width), speed=medium), want) < 1e-2


OPEN_STARTS = {name: STARTS[name] for name in ("wide", "narrow", "1% of noise", "tone", "white noise")}
OPEN_STARTS |= {"barely cut": pulse(6, 0.25), "cut": pulse(6, 0.1), "constant": np.ones((N, N))}
OPEN_STARTS |= {"noise within": noise(1) * pulse(7)}


@pytest.mark.parametrize("start", OPEN_STARTS)
@pytest.mark.heavy
def test_beyond_an_open_side_a_start_is_zero(start):
    want = evolve(finer(np.pad(OPEN_STARTS[start], (0, N)), 2), 1.0, length=2)[: 2 * N : 2, : 2 * N : 2]
    assert distance(solve("open", OPEN_STARTS[start]), want) < 1e-3


@pytest.mark.heavy
def test_a_free_side_that_cuts_a_start():
    """It is a quarter of a periodic square, in which the start is odd and the medium even."""
    start, speed = pulse(6, 0.05), 1.5 + 0.4 * np.cos(2 * np.pi * (X + 0.5 / N))
    odd = np.concatenate([start, -start[::-1]])
    odd = np.concatenate([odd, -odd[:, ::-1]], axis=1)
    want = evolve(finer(odd, 2), finer(np.tile(speed, (2, 2)), 2), length=2)[: 2 * N : 2, : 2 * N : 2]
    solver = wavegen.Solver(CONFIGS["speed"] | {"boundary": "free"})
    assert distance(solver(start[None], speed=speed)["y"][0, 0], want) < 1e-3


@pytest.mark.heavy
def test_a_samples_bits_depend_on_nothing_else():
    """Each Solver meets the classes in another order, and in other company."""
    starts = np.stack([STARTS[name] for name in ("wide", "narrow", "wide", "wide", "1% of noise", "narrow")])
    speeds = np.stack([SMOOTH, SMOOTH, SMOOTH.T, 1.5 + 0.1 * noise(0.3), SMOOTH, SMOOTH.T])
    whole = wavegen.Solver(CONFIGS["speed"], threads=3)(starts, speed=speeds)["y"]
    solver = wavegen.Solver(CONFIGS["speed"], threads=1, memory=1)
    alone = [solver(starts[[i]], speed=speeds[[i]]) for i in reversed(range(len(starts)))]
    assert same_bits(joined(alone[::-1], "y"), whole)
    assert same_bits(solver(starts * 2.0**-40, speed=speeds)["y"], whole * np.float32(2.0**-40))


def test_the_label_error_covers_the_plans_so_far():
    assert 0 < solver_of("speed").label_error <= 1e-3
    solver = wavegen.Solver(BASE | {"solver": {"scheme": "verlet"}})
    smooth = solver.label_error
    error = distance(solver(pulse(2)[None])["y"][0, 0], truth(pulse(2)))
    assert smooth < error / 2 < solver.label_error


def test_a_fixed_side_holds_a_given_ramp_though_the_configs_own_starts_vanish_there():
    ramp = 1 + X + 2 * Y
    y = wavegen.Solver(FIXED | {"families": [{"type": "point"}]})(initial=ramp[None])["y"]
    assert distance(y[0, 0], ramp) < 1e-4


FIXED = BASE | {"equation": "heat", "boundary": "fixed", "time": {"end": 0.01}}
ROUGH_BY_THE_SIDES = {
    "square": np.pad(np.ones((N - 8, N - 8)), 4),
    "disc": 1.0 * (np.hypot(X - 0.5, Y - 0.5) < 0.47),
    "hot side": 1.0 * (X == 0),
    "noise": np.random.default_rng(0).random((N, N)),
}


@pytest.mark.parametrize("start", ROUGH_BY_THE_SIDES)
def test_heat_between_fixed_sides_stays_within_the_range_of_a_rough_start(start):
    y = wavegen.Solver(FIXED)(ROUGH_BY_THE_SIDES[start][None])["y"][0, 0]
    slack = 0.25 if start == "noise" else 0.01
    assert -slack < y.min() and 0.3 < y.max() < 1 + slack


def test_a_smooth_start_holds_its_own_values_on_fixed_sides():
    x, y = X + 0.5 / N, Y + 0.5 / N
    steady, mode = np.exp(x) * np.cos(y), np.sin(np.pi * x) * np.sin(2 * np.pi * y)
    got = wavegen.Solver(FIXED)((steady + mode)[None])["y"][0, 0]
    assert distance(got, steady + mode * np.exp(-5 * np.pi**2 * 0.01)) < 1e-4
