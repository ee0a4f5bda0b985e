"""What both examples share: their config, and how a prediction is judged."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.figure import Figure
from numpy.typing import NDArray

CONFIG = Path(__file__).with_name("waves.json")
Fields = NDArray[Any]  # [sample, channel, x, y]


def trivial_predictions(x: Fields, y: Fields) -> dict[str, Fields]:
    """Guesses that know nothing of waves. Some peek at the answers, which makes them harder to beat."""
    mean = x.mean((2, 3), keepdims=True)
    best_scale = np.vdot(x - mean, y - mean) / np.vdot(x - mean, x - mean)
    return {
        "zero": np.zeros_like(y),
        "the input": x,
        "the mean target": y.mean(0, keepdims=True),
        "the input's mean": mean,
        "the input, scaled about its mean": mean + best_scale * (x - mean),
    }


def draw(x: Fields, y: Fields, prediction: Fields, picture: Path, samples: int = 6) -> None:
    figure = Figure(figsize=(1.8 * samples, 5.6), layout="constrained")
    axes = figure.subplots(3, samples, subplot_kw={"xticks": [], "yticks": []})
    rows = {"input": (x, x), "truth": (y, y), "prediction": (prediction, y)}  # what to show, on whose scale
    for row, (label, (fields, scale)) in zip(axes, rows.items(), strict=True):
        row[0].set_ylabel(label)
        for sample, axis in enumerate(row):
            limit = np.abs(scale[sample, 0]).max()
            axis.imshow(fields[sample, 0], cmap="RdBu_r", vmin=-limit, vmax=limit)
    picture.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(picture)


def report(x: Fields, y: Fields, prediction: Fields, *, picture: Path) -> None:
    def error(guess: Fields) -> float:
        return float(np.linalg.norm(guess - y) / np.linalg.norm(y))

    trivial, name = min((error(guess), name) for name, guess in trivial_predictions(x, y).items())
    print(f"test error (relative L2): {error(prediction):.3f}")
    print(f"best trivial predictor ({name}): {trivial:.3f}")
    draw(x, y, prediction, picture)
    print(f"picture: {picture}")
