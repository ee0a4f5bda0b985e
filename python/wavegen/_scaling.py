"""What `normalize` means: finding the statistics, and undoing them. The library applies them."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavegen._errors import ConfigError, DatasetError

Normalize = bool | str | os.PathLike[str] | Mapping[str, Any] | None
Statistics = dict[str, dict[str, float]]

_FORM = "{'mean': {'pressure': 0}, 'std': {'pressure': 0.2}}"


def _read(place: Path) -> Mapping[str, Any]:
    import yaml  # only normalising needs it

    path = place if place.is_file() else place / "stats.yaml"
    if not path.exists():
        raise DatasetError(
            f"{path} is missing; only a finished dataset with train samples has statistics, so give "
            "normalize the folder of one"
        )
    try:
        content = yaml.safe_load(path.read_bytes())
        return {key: dict(content[key]) for key in ("mean", "std")}
    except (KeyError, TypeError, ValueError, yaml.YAMLError) as error:
        remedy = "give a dataset's folder" if path == place else "move it away and run gen again"
        raise DatasetError(f"{path} is damaged ({error!r}); {remedy}") from None


def _by_channel(given: Any, names: Sequence[str], fields: Mapping[str, Sequence[str]]) -> dict[str, float]:
    """From a mapping of fields or channels, one number for all, or a number for each of `names`."""
    if not isinstance(given, Mapping):
        return dict(zip(names, np.broadcast_to(np.asarray(given, float), len(names)).tolist(), strict=True))
    found: dict[str, float] = {}
    for field, channels in fields.items():
        if field in given and not set(channels).isdisjoint(names):
            found |= _by_channel(given[field], channels, {})
    return found | {name: float(given[name]) for name in names if name in given and name not in fields}


def find_statistics(
    normalize: Normalize, own: Path | None, names: Sequence[str], fields: Mapping[str, Sequence[str]]
) -> Statistics | None:
    """The mean and the standard deviation of each of these channels. True stands for the folder `own`."""
    given: Any = normalize
    if given is None or isinstance(given, int | np.bool_):
        if not given:
            return None
        if own is None:
            raise ConfigError(
                f"a stream has no statistics of its own; give normalize a dataset's folder, or {_FORM}"
            )
        given = own
    source = "normalize"
    if isinstance(given, str | os.PathLike) and os.fspath(given):
        source, given = os.fspath(given), _read(Path(given).expanduser())
    if not isinstance(given, Mapping) or not {"mean", "std"} <= set(given):
        raise ConfigError(
            f"normalize is {normalize!r}, and must be True, a dataset's folder, or like {_FORM}"
        )
    names, statistics = list(dict.fromkeys(names)), {}
    for key in ("mean", "std"):
        try:
            found = _by_channel(given[key], names, fields)
        except (TypeError, ValueError):
            raise ConfigError(
                f"{source} has the {key} {given[key]!r}; give a number for each of {', '.join(names)}"
            ) from None
        if missing := [name for name in names if name not in found]:
            raise ConfigError(
                f"{source} has no {key} of {', '.join(missing)}; give statistics of every channel, or leave "
                "that one out of channels"
            )
        statistics[key] = {name: found[name] for name in names}
    return statistics


class Scaling:
    """Statistics laid out for each of an item's arrays, in the type that they are applied in."""

    def __init__(
        self, statistics: Statistics, dtype: np.dtype[Any], arrays: Mapping[str, Any], dims: int
    ) -> None:
        """`arrays` has each one's channels and shape, as the library gives them."""
        # The shapes are those of one frame.
        self._shapes = {key: tuple(array["shape"][-1 - dims :]) for key, array in arrays.items()}
        self._scales: dict[str, NDArray[Any]] = {}
        for key, shape in self._shapes.items():
            rows = [[statistics[kind][name] for name in arrays[key]["channels"]] for kind in ("mean", "std")]
            self._scales[key] = np.array(rows, dtype).reshape(2, -1, *(1,) * (len(shape) - 1))

    def _recognise(self, shape: tuple[int, ...]) -> str:
        """By its channels, since a prediction may lie on another grid; then by its grid."""
        keys = [key for key, own in self._shapes.items() if shape[-len(own) :][:1] == own[:1]]
        keys = [key for key in keys if len(shape) >= len(self._shapes[key])]
        keys = [key for key in keys if shape[-len(self._shapes[key]) :] == self._shapes[key]] or keys
        if not keys:
            raise ConfigError(f"an array of shape {shape} is neither inputs nor targets")
        if not all(np.array_equal(self._scales[key], self._scales[keys[0]]) for key in keys):
            raise ConfigError(
                f"an array of shape {shape} may be {' or '.join(keys)}; say which, as in "
                f"denormalize(values, {keys[-1]!r})"
            )
        return keys[0]

    def undo(self, values: Any, key: str | None) -> Any:
        shape = tuple(values.shape)
        key = self._recognise(shape) if key is None else key
        if key not in self._scales:
            raise ConfigError(f"key is {key!r}, and must be one of {', '.join(self._scales)}")
        own = self._shapes[key]
        if len(shape) < len(own) or shape[-len(own)] != own[0]:
            raise ConfigError(
                f"an array of shape {shape} does not have the channels of {key}, which is {own}"
            )
        mean, std = self._scales[key]
        if hasattr(values, "new_tensor"):
            return values * values.new_tensor(std) + values.new_tensor(mean)
        return values * std + mean
