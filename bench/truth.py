"""True solutions on the periodic unit square, from NumPy alone. Fields are [sample, x, y].

Point i of a grid of any size n lies at i / n, and a stored cell reaches half a spacing either way.
"""

import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy import fft
from numpy.typing import NDArray

Array = NDArray[Any]


def resampled(fields: Array, cells: int, is_staircase: bool = False) -> Array:
    """On another grid: the smooth interpolant, or the waves that fit of a field constant on each cell."""
    given = fields.shape[-1]
    top = (cells if is_staircase else given) / 2
    k = np.arange(-math.floor(top), math.floor(top) + 1)
    gain = np.where(abs(k) == top, 0.5, 1) * (np.sinc(k / given) if is_staircase else 1) / given
    onto, out_of = (np.exp(2j * np.pi * np.outer(np.arange(n) / n, k)) for n in (cells, given))
    weights = ((onto * gain) @ out_of.conj().T).real
    return np.asarray(weights @ fields @ weights.T)


def radians(cells: int) -> tuple[Array, Array]:
    """A cell, along each axis of a real transform."""
    return 2 * np.pi * fft.fftfreq(cells)[:, None], 2 * np.pi * fft.rfftfreq(cells)[None]


def in_uniform_medium(start: Array, crossings: float) -> Array:
    cells = start.shape[-1]
    turned = np.cos(np.hypot(*radians(cells)) * cells * crossings)
    return np.asarray(fft.irfft2(fft.rfft2(start.astype(float)) * turned, start.shape[1:]))


def bessel_weights(steps: int, windowed: bool) -> Array:
    """Summed with these, leapfrog's steps from rest give the field after `steps` with no error in time.

    The early steps' weights swing faster than any resolved wave, so a window may leave them out.
    """
    k = np.arange(steps + math.ceil((2.5 if windowed else 5) * steps ** (1 / 3)) + 1)
    # J_2k(2 n) is a Fourier coefficient of cos(2 n sin(theta / 2)), by the Jacobi-Anger expansion.
    turns = np.cos(2 * steps * np.sin(np.linspace(0, np.pi, 4 * len(k), endpoint=False)))
    weights = np.where(k, 2, 1) * fft.rfft(turns, norm="forward").real[k]
    window = (1 + np.vectorize(math.erf)((k / steps - 0.75) / 0.06)) / 2 * (k > 0.6 * steps)
    return np.asarray(weights * window if windowed else weights)


def leapfrog(start: Array, courant: Array, symbol: Array) -> Iterator[Array]:
    """The steps from rest, the start first. `symbol` is what the differences multiply each mode by."""
    now, factor, symbol = (np.asarray(values, np.float32) for values in (start, courant**2, symbol))

    def bend() -> Array:
        return np.asarray(factor * fft.irfft2(fft.rfft2(now) * symbol, start.shape[1:]))

    change = -bend() / 2
    while True:
        yield now
        change += bend()
        now = np.add(now, change, dtype=np.float32)


def summed(start: Array, courant: Array, symbol: Array, weights: Array) -> Array:
    """One sample at a time, which stays in the cache."""
    total = np.zeros(start.shape, np.float32)
    for i in range(len(start)):
        steps = leapfrog(start[i : i + 1], courant[i : i + 1], symbol)
        for weight, field in zip(weights.tolist(), steps, strict=False):
            total[i] += weight * field[0]
    return total


def in_medium(start: Array, speed: Array, end: float) -> Array:
    """With exact derivatives, up to the shortest wave that fits along an axis."""
    cells = start.shape[-1]
    steps = math.ceil(1.01 * end * speed.max() * cells * np.pi / 2)
    symbol = -(np.minimum(np.hypot(*radians(cells)), np.pi) ** 2)
    return summed(start, speed * end / steps * cells, symbol, bessel_weights(steps, windowed=False))


def distances(values: Array, truth: Array, kept: int = 1) -> Array:
    """Relative L2 distances, over all but the first `kept` axes; infinite if there is a NaN."""
    missed, whole = (np.linalg.norm(v.reshape(*v.shape[:kept], -1), axis=-1) for v in (values - truth, truth))
    return np.asarray(np.nan_to_num(missed / whole, nan=np.inf, posinf=np.inf))


def mean_error(fields: Array, truth: Array) -> float:
    """At the truth's points."""
    return float(distances(resampled(fields.astype(float), truth.shape[-1]), truth).mean())
