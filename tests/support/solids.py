"""Exact elastic waves from a Ricker wavelet, as sums over frequencies and wavenumbers.

A material is (speed, shear speed, density). Fields go as exp(-i omega t). The frequencies have an imaginary
part, which keeps what arrives after a period from wrapping round (Bouchon's method).
"""

import numpy as np
from scipy.special import hankel1


def in_time(response, times, period, rate=False):
    """The wavelet peaks at 1.5 periods. `response` takes the frequencies to an array [frequency, ...]."""
    length, peak = 1.5 * times[-1], 2 * np.pi / period
    omega = (2 * np.pi * (np.arange(int(4 * length / period)) + 0.5) + 9j) / length
    wavelet = 4 * np.sqrt(np.pi) * omega**2 / peak**3 * np.exp(1.5j * omega * period - (omega / peak) ** 2)
    weights = np.exp(-1j * np.outer(times, omega)) * wavelet * (-1j * omega if rate else 1)
    return 2 / length * np.tensordot(weights, response(omega), 1).real


def _scalar_green(k, r, dims):
    """With its first two derivatives by r."""
    if dims == 2:
        g, slope = 0.25j * hankel1(0, k * r), -0.25j * k * hankel1(1, k * r)
    else:
        g = np.exp(1j * k * r) / (4 * np.pi * r)
        slope = (1j * k - 1 / r) * g
    return g, slope, -(k**2) * g - (dims - 1) * slope / r


def endless(material, offsets, force=None, pressure=False):
    """Stokes's solution, or an explosion's: [frequency, receiver, component], or the pressure."""
    (c, s, rho), offsets = material, np.asarray(offsets, float)
    r, dims = np.linalg.norm(offsets, axis=1, keepdims=True), offsets.shape[1]
    along, modulus = offsets / r, rho * (c**2 - 2 * s**2 * (1 - 1 / dims))

    def response(omega):
        omega = omega[:, None, None]
        fast = _scalar_green(omega / c, r, dims)
        if force is None:
            swelling = (omega / c) ** 2 * fast[0]
            return (-modulus * swelling[..., 0] if pressure else -fast[1] * along) / (rho * c**2)
        share = (along @ force)[:, None]
        if pressure:
            return -modulus * (fast[1] * share)[..., 0] / (rho * c**2)
        slow = _scalar_green(omega / s, r, dims)
        slope, bend = slow[1] - fast[1], slow[2] - fast[2]
        sideways = ((omega / s) ** 2 * slow[0] + slope / r) * np.asarray(force)
        return (sideways + (bend - slope / r) * share * along) / (rho * omega**2)

    return response


def _plane_waves(material, omega, k, down):
    """A P and an S wave: their displacements and tractions [..., 4, 2], and their rates along x [..., 2]."""
    c, s, rho = material
    rates = [-down * np.sqrt(k**2 - (omega / speed) ** 2) for speed in (c, s or c)]
    columns = []
    for rate, (u, v) in zip(rates, [(rates[0], 1j * k), (1j * k, -rates[1])], strict=True):
        normal = rho * (c**2 * rate * u + (c**2 - 2 * s**2) * 1j * k * v)
        columns.append(
            np.stack(np.broadcast_arrays(u, v, normal, rho * s**2 * (rate * v + 1j * k * u)), axis=-1)
        )
    return np.stack(columns, axis=-1), np.stack(rates, axis=-1)


def _solved(matrix, right):
    return np.linalg.solve(matrix, np.broadcast_to(right, matrix.shape[:-1])[..., None])[..., 0]


def _carried(waves, amplitudes, distance):
    return (waves[0] @ (amplitudes * np.exp(waves[1] * distance))[..., None])[..., 0]


def _over_wavenumbers(field, offsets, repeat, highest):
    """The source repeats along y at this distance."""
    k = 2 * np.pi / repeat * np.arange(-int(highest * repeat / 6), int(highest * repeat / 6) + 1)
    turns = np.exp(1j * np.outer(offsets, k)) / repeat
    return lambda omega: turns @ field(omega[:, None], k)


def lamb(material, depth, force, offsets, repeat):
    """The displacement on the free side x = 0 of a 2D half-space, from a force at this depth."""

    def field(omega, k):
        down, up = (_plane_waves(material, omega, k, sign) for sign in (1, -1))
        sent = _solved(np.concatenate([down[0], -up[0]], axis=-1), -np.array([0, 0, *force], complex))
        arriving = _carried(up, sent[..., 2:], -depth)
        return (arriving + _carried(down, _solved(down[0][..., 2:, :], -arriving[..., 2:]), 0))[..., :2]

    return _over_wavenumbers(field, offsets, repeat, 10 / depth)


def seabed(water, rock, height, depth, offsets, repeat):
    """The displacement at a depth in 2D rock, from an explosion at a height in the water above it."""

    def field(omega, k):
        down, up, below = (_plane_waves(m, omega, k, s) for m, s in [(water, 1), (water, -1), (rock, 1)])
        rate = down[1][..., :1]
        arriving = down[0][..., 0] * np.exp(rate * height) / (2 * rate * water[2] * water[0] ** 2)
        matrix = np.concatenate([below[0], -up[0][..., :1]], axis=-1)[..., [0, 2, 3], :]
        return _carried(below, _solved(matrix, arriving[..., [0, 2, 3]])[..., :2], depth)[..., :2]

    return _over_wavenumbers(field, offsets, repeat, 10 / (height + depth))
