"""What a Dataset, a Stream and a Solver share. The library chooses the frames and channels."""

import json
import math
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from wavegen._config import as_json
from wavegen._library import Batch, Info, parse_drawn
from wavegen._native import Library, c_text
from wavegen._scaling import Normalize, Scaling, find_statistics
from wavegen._transforming import Epoch, Transformer

_SOURCE_COLUMNS = 4  # after the position: the amplitude, and the wavelet's frequency, delay and cycles
_Self = TypeVar("_Self")


class Items:
    """The members that say what an item holds."""

    shot_positions: NDArray[np.float64] | None
    _parameters: bool
    _drawn_shapes: tuple[tuple[int, ...], tuple[int, ...], bytes] | None = None
    _transformer: Transformer | None = None
    _epoch: Epoch | None = None  # only if something depends on it

    def __init__(
        self,
        samples: Mapping[str, Any],
        describe: Callable[[dict[str, Any]], Info],
        options: dict[str, Any],
        normalize: Normalize,
        folder: Path | None = None,
    ) -> None:
        """`samples` is a manifest or a stream's info. `describe` gives the library's items for some options.

        The scales that `normalize` gives are added to `options`.
        """
        self.shape: tuple[int, ...] = tuple(samples["shape"])
        self.family_names: tuple[str, ...] = tuple(samples["families"])
        self.label_error: float | None = samples.get("label_error")
        frame_time = samples["dt"] * samples["steps"] / max(1, samples["frames"] - 1)
        self.times: NDArray[Any] = np.arange(samples["frames"]) * frame_time
        self.trace_times: NDArray[Any] = np.arange(samples["trace_rows"]) * samples.get("trace_dt", 0.0)
        self.frequencies: NDArray[np.float64] = np.array(samples.get("frequencies", ()), np.float64)
        self._drawn_rows = samples.get("source_rows", 0), samples.get("receiver_rows", 0)
        self._source_columns = len(self.shape) + _SOURCE_COLUMNS + samples.get("force_columns", 0)

        items = describe(options)
        if "end_time" in items["fields"]:  # the frames have in common only their shares of it
            self.times = np.linspace(0, 1, samples["frames"])
        self._arrays: Info = items["arrays"]
        names = [name for array in self._arrays.values() for name in array["channels"]]
        self.statistics = find_statistics(normalize, folder, names, items["fields"])
        if self.statistics:
            mean, std = self.statistics["mean"], self.statistics["std"]
            options["scales"] = [(c_text(name), mean[name], std[name]) for name in mean]
            items = describe(options)
        self.dtype: np.dtype[Any] = np.dtype(items["dtype"])
        dims = len(self.shape)
        self._scaling = Scaling(self.statistics, self.dtype, self._arrays, dims) if self.statistics else None
        self.input_channels: tuple[str, ...] = tuple(items["input_channels"])
        self.target_channels: tuple[str, ...] = tuple(items["target_channels"])
        self.items_per_sample: int = items["items_per_sample"]

    def _take_transform(self, transform: Any, samples: Mapping[str, Any], split: str) -> None:
        if transform is not None:
            self._transformer, self._epoch = Transformer(transform, samples, self._arrays, split), Epoch()

    def set_epoch(self, epoch: int) -> None:
        """Each epoch has its own random numbers, for `transform` and `shuffle`. The first is 0."""
        if self._epoch:
            self._epoch.set(epoch)

    def _transformed(self, values: dict[str, Any], is_batch: bool) -> dict[str, Any]:
        if not (self._transformer and self._epoch):
            return values
        return (self._transformer.batch if is_batch else self._transformer.item)(values, self._epoch.get())

    def denormalize(self, values: Any, key: str | None = None) -> Any:
        """Inputs, targets or predictions in their own units again: NumPy's, JAX's or PyTorch's arrays.

        `key`, such as "y", says which they are where their shape does not.
        """
        return self._scaling.undo(values, key) if self._scaling else values

    def close(self) -> None:
        raise NotImplementedError

    def __enter__(self: _Self) -> _Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _find_drawn_shapes(self, drawn: Mapping[str, Any]) -> tuple[tuple[int, ...], tuple[int, ...], bytes]:
        """The shapes of an item's `sources` and `receivers`, and the JSON of the shots that all share."""
        (source_rows, receiver_rows), dims = self._drawn_rows, len(self.shape)
        receivers = np.shape(drawn["receivers"]) if "receivers" in drawn else (receiver_rows, dims)
        return (source_rows, self._source_columns), receivers, as_json(self.shot_positions).encode()

    def _read_drawn(self, texts: Any, count: int) -> Batch:
        """A batch's `parameters`, `sources` and `receivers`, if it has them, from so many C strings."""
        entries = parse_drawn(texts, count) if self._parameters else {}
        if not any(self._drawn_rows):
            return entries
        if count and not self._drawn_shapes:
            self._drawn_shapes = self._find_drawn_shapes(json.loads(texts[0]))
        table, points, shots = self._drawn_shapes or self._find_drawn_shapes({})
        sources, receivers, library = np.zeros((count, *table)), np.zeros((count, *points)), Library.get()
        places = sources.ctypes.data, *table, receivers.ctypes.data, math.prod(points)
        library.check(library.drawn(texts, count, shots, *places))
        dtype = np.promote_types(self.dtype, np.float32)
        arrays = zip(("sources", "receivers"), (sources, receivers), self._drawn_rows, strict=True)
        return {key: values.astype(dtype) for key, values, rows in arrays if rows} | entries


class SolvedItems(Items):
    """The further members of a Stream and a Solver, which the library's info gives."""

    def _take_info(self, info: Info) -> None:
        self.config: dict[str, Any] = info["config"]
        self.shot_positions, self.receiver_positions = (
            np.array(info[key], np.float64) if key in info else None
            for key in ("shot_positions", "receiver_positions")
        )
        # With these options another process opens the same config and plan, even if the file, the dict or
        # the working directory has changed.
        self._source = {"config_text": as_json(self.config), "plan": json.dumps(info["plan"])}
