"""The same discrete solution by one pair of transforms, whatever the step count. Uniform media only."""

from collections.abc import Iterator

import jax
import jax.numpy as jnp
import numpy as np

from .jax_stencil import uploader
from .work import Array, Solver, Work


def multiplier(work: Work) -> Array:
    """What the steps do to each mode; see docs/numerics.md."""
    *leading, last = work.pressure.shape
    cycles = np.meshgrid(*map(np.fft.fftfreq, leading), np.fft.rfftfreq(last), indexing="ij", sparse=True)
    angle = 2 * np.arcsin(work.dt / work.spacing * np.sqrt(sum(np.sin(np.pi * k) ** 2 for k in cycles)))
    return np.asarray(np.cos((work.steps + 0.5) * angle) / np.cos(angle / 2), np.float32)


def solvers(work: Work, device: str, batch: int) -> Iterator[Solver]:
    shape, upload = work.pressure.shape, uploader(device)
    axes = tuple(range(-len(shape), 0))
    pair = jax.jit(lambda p, factor: jnp.fft.irfftn(jnp.fft.rfftn(p, axes=axes) * factor, shape, axes))
    start, factor = upload(np.repeat(work.pressure[None], batch, 0)), upload(multiplier(work))
    yield Solver(lambda: pair(start, factor).block_until_ready(), lambda p: np.asarray(p[0]))
