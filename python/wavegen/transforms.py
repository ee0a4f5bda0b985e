"""Changes that make an item more like a measurement, for the `transform` of a Dataset or a Stream.

Their random numbers follow from the config with its seed, the split, the epoch, the item's sample and frame,
and their own `seed`. So an item is the same whichever worker, rank or batch gives it.
"""

import math
import numbers
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from wavegen._errors import ConfigError
from wavegen._options import whole
from wavegen._transforming import Compose, Item

__all__ = ["BandLimit", "Compose", "DropReceivers", "Noise"]


def _check(name: str, value: object, least: float, most: float = math.inf) -> None:
    if not (isinstance(value, numbers.Real) and least <= float(value) <= most and math.isfinite(value)):
        limits = f"of at least {least}" if most == math.inf else f"from {least} to {most}"
        raise ConfigError(f"{name} is {value!r}, and must be a number {limits}")


@dataclass(frozen=True)
class Noise:
    """Adds white Gaussian noise, whose deviation is `level` times that of the array, or of each channel."""

    level: float
    seed: int = 0
    key: str = "x"

    def __post_init__(self) -> None:
        _check("level", self.level, 0)
        whole("seed", self.seed, 0)

    def __call__(self, given: Mapping[str, Any]) -> Item:
        item = Item(given)
        if self.key not in item:
            raise ConfigError(f"Noise's key is {self.key!r}, and must be one of {', '.join(item)}")
        values, axes = item[self.key], item.axes.get(self.key, ())
        others = tuple(n for n, axis in enumerate(axes) if axis != "channel") or None
        deviation = self.level * values.std(others, np.float64, keepdims=True)
        noise = item.random(self.seed).standard_normal(values.shape, np.float32)
        item[self.key] = (values + deviation * noise).astype(values.dtype)
        return item


@dataclass(frozen=True)
class DropReceivers:
    """Zeroes this share of the receivers, in all shots alike. `receiver_mask` is True for those that stay."""

    share: float
    seed: int = 0

    def __post_init__(self) -> None:
        _check("share", self.share, 0, 1)
        whole("seed", self.seed, 0)

    def __call__(self, given: Mapping[str, Any]) -> Item:
        item = Item(given)
        key, axis = item.find_axis("receiver", "DropReceivers needs receivers")
        count = item[key].shape[axis]
        stays = item.random(self.seed).permutation(count) >= round(self.share * count)
        item[key] = item[key].copy()
        np.moveaxis(item[key], axis, 0)[~stays] = 0
        item["receiver_mask"] = stays & item.get("receiver_mask", True)
        return item


@dataclass(frozen=True)
class BandLimit:
    """Filters the traces with no shift in time, as a Butterworth filter of order 4 does forth and back.

    It halves the amplitude at `low` and at `high`, which count cycles a unit of time. Either may be None.
    """

    low: float | None = None
    high: float | None = None

    def __post_init__(self) -> None:
        _check("low", self.low or 0, 0)
        _check("high", 1 if self.high is None else self.high, 0)
        if not (self.low if self.high is None else self.high > (self.low or 0)):
            raise ConfigError("BandLimit needs a low or a high frequency, or both in that order")

    def __call__(self, given: Mapping[str, Any]) -> Item:
        item = Item(given)
        key, axis = item.find_axis("trace_time", "BandLimit needs traces")
        values, highest = np.moveaxis(item[key], axis, -1), 0.5 / item.trace_dt
        if (self.high or self.low or 0) > highest:
            raise ConfigError(f"the traces hold no frequency above {highest:g}; lower BandLimit's limits")
        rows = values.shape[-1]
        powers = np.fft.rfftfreq(2 * rows, item.trace_dt) ** 8  # the padding keeps the ends apart
        gain = powers / (powers + self.low**8) if self.low else np.ones_like(powers)
        if self.high:
            gain /= 1 + powers / self.high**8
        filtered = np.fft.irfft(np.fft.rfft(values.astype(np.float64), 2 * rows) * gain)[..., :rows]
        item[key] = np.ascontiguousarray(np.moveaxis(filtered, -1, axis), values.dtype)
        return item
