"""The whole time loop as one XLA program."""

from collections.abc import Iterator
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from . import forms
from .work import Form, Work


def stencil(work: Work, device: str, batch: int) -> Iterator[Form]:
    place = jax.devices(device)[0]  # fails where JAX lacks the device, and does not fall back to the CPU

    def compiled(form: forms.Step) -> Form:
        def loop(*state: Any) -> Any:
            return jax.lax.fori_loop(
                0, work.steps, lambda _, now: form(jnp, now[0], now[1], work.courant), state
            )[0]

        start = forms.at_rest(work, form, batch, lambda array: jax.device_put(array, place))
        program = jax.jit(loop).lower(*start).compile()
        return Form(lambda: program(*start).block_until_ready(), lambda p: np.asarray(p[0]), warm=True)

    return map(compiled, (forms.rolled, forms.padded, forms.joined))
