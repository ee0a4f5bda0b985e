"""Train a U-Net in JAX to predict a wave from its initial state, from a stream: no sample is seen twice.

Needs jax, optax and matplotlib. Writes prediction.png under --output.
"""

import argparse
import itertools
from pathlib import Path
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np
import optax
import wavegen
from report import CONFIG, report

Weights = Any  # nested dicts and lists of arrays
WIDTHS = (12, 24, 48)


def make_block(random: np.random.Generator, inputs: int, outputs: int) -> Weights:
    shapes = (3, 3, inputs, outputs), (3, 3, outputs, outputs)
    return [(random.normal(0, (9 * shape[2]) ** -0.5, shape), np.zeros(outputs)) for shape in shapes]


def make_unet(random: np.random.Generator) -> Weights:
    weights = {
        "down": [make_block(random, *pair) for pair in itertools.pairwise((1, *WIDTHS))],
        "up": [make_block(random, fine + coarse, fine) for fine, coarse in itertools.pairwise(WIDTHS)],
        "head": np.zeros((WIDTHS[0], 1)),
    }
    return jax.tree.map(jnp.float32, weights)


def convolve(x: jax.Array, kernel: jax.Array, bias: jax.Array) -> jax.Array:
    """The box is periodic, so the convolution wraps round."""
    x = jnp.pad(x, ((0, 0), (1, 1), (1, 1), (0, 0)), mode="wrap")
    layout = "NHWC", "HWIO", "NHWC"
    return jax.lax.conv_general_dilated(x, kernel, (1, 1), "VALID", dimension_numbers=layout) + bias


def block(weights: Weights, x: jax.Array) -> jax.Array:
    return convolve(jax.nn.gelu(convolve(x, *weights[0])), *weights[1])


@jax.jit
def predict(weights: Weights, x: jax.Array) -> jax.Array:
    x, skips = jnp.moveaxis(x, 1, -1), []
    for level in weights["down"][:-1]:
        skips.append(block(level, x))
        samples, rows, columns, channels = skips[-1].shape
        x = skips[-1].reshape(samples, rows // 2, 2, columns // 2, 2, channels).mean((2, 4))
    x = block(weights["down"][-1], x)
    for level in reversed(weights["up"]):
        x = block(level, jnp.concatenate([skips.pop(), x.repeat(2, 1).repeat(2, 2)], -1))
    return jnp.moveaxis(x @ weights["head"], -1, 1)


def fit(weights: Weights, stream: wavegen.Stream, steps: int) -> Weights:
    schedule = optax.warmup_cosine_decay_schedule(0, 4e-3, steps // 10, steps)
    optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adam(schedule))

    @jax.jit
    def update(weights: Weights, state: Any, x: jax.Array, y: jax.Array) -> tuple[Weights, Any, jax.Array]:
        loss, gradient = jax.value_and_grad(lambda w: jnp.mean((predict(w, x) - y) ** 2))(weights)
        change, state = optimizer.update(gradient, state)
        return optax.apply_updates(weights, change), state, loss

    state = optimizer.init(weights)
    for step, batch in enumerate(itertools.islice(stream, steps)):
        x, y = jax.dlpack.from_dlpack(batch["x"]), jax.dlpack.from_dlpack(batch["y"])
        weights, state, loss = update(weights, state, x, y)
        if step % 100 == 0:
            print(f"step {step}: loss {loss:.5f}", flush=True)
    return weights


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--output", type=Path, default=Path("out/unet-jax"))
    args = parser.parse_args()

    device = "cuda" if jax.default_backend() == "gpu" else "cpu"
    train = wavegen.Stream(CONFIG, batch_size=16, device=device, endless=True)
    weights = fit(make_unet(np.random.default_rng(0)), train, args.steps)

    test = list(wavegen.Stream(CONFIG, batch_size=64, split="test"))
    x, y = (np.concatenate([batch[key] for batch in test]) for key in "xy")
    report(x, y, np.asarray(predict(weights, x)), picture=args.output / "prediction.png")


if __name__ == "__main__":
    main()
