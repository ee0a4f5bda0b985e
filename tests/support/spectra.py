"""Small configs with frequencies, and Green's functions. Cells have size 1, so lengths count cells."""

import numpy as np
from scipy.special import hankel1

from support.surveys import solved


def spectral(shape, shots, frequencies, **changes):
    """Keyword arguments replace its top-level keys."""
    return {
        "samples": 1,
        "grid": {"shape": shape, "spacing": 1},
        "shots": {"positions": shots},
        "output": {"frequencies": list(map(float, frequencies))},
    } | changes


def as_complex(values):
    return values[..., 0].astype(float) + 1j * values[..., 1]


def spectrum(config):
    """[sample, shot, frequency, x, y(, z)]"""
    return as_complex(solved(config)["y"])


def centres(shape):
    return np.stack(np.meshgrid(*(np.arange(size) + 0.5 for size in shape), indexing="ij"), -1)


def green(places, source, wavelengths):
    """[frequency, places]. It is NaN within half a cell of the source."""
    r = np.linalg.norm(places - source, axis=-1)
    phase = np.multiply.outer(2 * np.pi / wavelengths, np.maximum(r, 0.5))
    field = (
        0.25j * hankel1(0, phase)
        if len(source) == 2
        else np.exp(1j * phase) / (4 * np.pi * np.maximum(r, 0.5))
    )
    return np.where(r < 0.5, np.nan, field)


def worst_frequency(got, want):
    """The relative L2 distance, for [shot, frequency, ...]. It leaves out where `want` is NaN."""
    assert got.shape == want.shape
    errors = []
    for own, true in zip(got.swapaxes(0, 1), want.swapaxes(0, 1), strict=True):
        known = ~np.isnan(true)
        errors.append(np.linalg.norm((own - true)[known]) / np.linalg.norm(true[known]))
    return np.max(errors)
