"""What the tests of open sides share."""

import warnings

import numpy as np
import wavegen

# Two free sides and mild inclusions trap waves beside the open ones.
TRAPPING_DUCT = {
    "samples": 1,
    "seed": 30,
    "grid": {"shape": [32, 24]},
    "boundary": {"x": "free", "y": "open"},
    "medium": {"density": {"type": "inclusions", "range": [1, 3]}},
    "families": [{"type": "point", "width": 0.09375, "position": [0.5, 0.375]}],
}


def ends(config):
    """Inputs and targets in float64."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        stream = wavegen.Stream(config, batch_size=config["samples"])
    (batch,) = stream
    return np.asarray(batch["x"], float), np.asarray(batch["y"], float)
