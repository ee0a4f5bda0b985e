"""The whole time loop as one XLA program."""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from . import forms
from .work import Solver, Work


def uploader(device: str) -> Any:
    """Fails where JAX lacks the device, rather than falling back to the CPU."""
    place = jax.devices(device)[0]
    return lambda array: jax.device_put(array, place)


def solver(work: Work, form: forms.Step, device: str, batch: int) -> Solver:
    def loop(p: Any, v: Any, kicks: Any, drift: Any) -> Any:
        if work.uniform:  # constants are folded into the code
            kicks, drift = work.kicks(), work.drift()

        def step(_: int, state: Any) -> Any:
            return form(jnp, state[0], state[1], kicks, drift)

        return jax.lax.fori_loop(0, work.steps, step, (p, v))[0]

    arguments = forms.arguments(work, form, batch, uploader(device))
    compiled = jax.jit(loop).lower(*arguments).compile()
    return Solver(lambda: compiled(*arguments).block_until_ready(), lambda p: np.asarray(p[0]), warm=True)


def solvers(work: Work, device: str, batch: int) -> Iterator[Solver]:
    for form in (forms.rolled, forms.padded, forms.joined):
        yield solver(work, form, device, batch)
