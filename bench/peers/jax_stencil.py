"""The whole time loop as one XLA program."""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from . import forms
from .work import Solver, Work


def solver(work: Work, form: forms.Step, device: str, batch: int) -> Solver:
    def loop(*state: Any) -> Any:
        return jax.lax.fori_loop(
            0, work.steps, lambda _, now: form(jnp, now[0], now[1], work.courant), state
        )[0]

    place = jax.devices(device)[
        0
    ]  # which fails where JAX lacks the device, and does not fall back to the CPU
    start = forms.at_rest(work, form, batch, lambda array: jax.device_put(array, place))
    compiled = jax.jit(loop).lower(*start).compile()
    return Solver(lambda: compiled(*start).block_until_ready(), lambda p: np.asarray(p[0]), warm=True)


def solvers(work: Work, device: str, batch: int) -> Iterator[Solver]:
    for form in (forms.rolled, forms.padded, forms.joined):
        yield solver(work, form, device, batch)
