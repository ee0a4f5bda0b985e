"""Small surveys. Their cells have size 1, so lengths count cells."""

import warnings

import numpy as np
import wavegen

from support import DEVICE


def ricker(period, **keys):
    return {"type": "ricker", "frequency": 1 / period} | keys


def ricker_at(times, period):
    b = (np.pi * (times / period - 1.5)) ** 2
    return (1 - 2 * b) * np.exp(-b)


def survey(
    shots=([5.3, 6.1], [15.5, 9.5]), receivers=([9.2, 3.7], [20.5, 15.5]), wavelet=None, every=1, **changes
):
    """A config of shots; keyword arguments replace its top-level keys."""
    return {
        "samples": 1,
        "grid": {"shape": [24, 20], "spacing": 1},
        "boundary": "wall",
        "solver": {"scheme": "verlet", "order": 4},
        "time": {"dt": 0.25, "steps": 120},
        "shots": {"positions": shots, "wavelet": wavelet or ricker(12)},
        "receivers": {"positions": receivers, "every": every},
    } | changes


def with_emitters(config, **keys):
    """The same, with its first shot as a family's emitter."""
    shots = config["shots"]
    emitter = {"type": "emitter", "position": shots["positions"][0], "wavelet": shots["wavelet"]} | keys
    return {key: value for key, value in config.items() if key != "shots"} | {"families": [emitter]}


def solved(config, **options):
    """All its samples as one batch. Warnings about the config have tests of their own."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        stream = wavegen.Stream(config, config["samples"], **{"device": DEVICE, "threads": 1} | options)
    with stream:
        batch = next(iter(stream))
        return {key: np.array(v.to_host() if hasattr(v, "to_host") else v) for key, v in batch.items()}


def traces(config, **options):
    """[sample, shot, row, receiver]"""
    return solved(config, **options)["y" if "shots" in config else "traces"]
