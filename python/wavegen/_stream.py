"""Batches from libwavegen, with no files."""

import json
import multiprocessing
import numbers
import operator
import os
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from wavegen import _native
from wavegen._config import as_json, c_text, config_options
from wavegen._errors import ConfigError
from wavegen._items import Names, frame_ranges, listed
from wavegen._pass import Pass, close_passes, inspect
from wavegen._scaling import Normalize, Scaling, Statistics, find_statistics


def _whole(name: str, value: int | None, least: int) -> int:
    """None becomes the library's 0, which asks for the default."""
    if value is None:
        return 0
    if not least <= operator.index(value) < 2**63:
        raise ConfigError(f"{name} is {value}, and must be at least {least} and below 2**63")
    return operator.index(value)


def _bytes(name: str, value: float | None) -> int:
    if value is not None and not (isinstance(value, numbers.Real) and 1 <= value < 2**63):
        raise ConfigError(f"{name} is {value!r}, and must be a number of bytes, such as 2e9")
    return int(value or 0)


def device_name(device: object) -> str:
    """Plain "cuda" means what it does to a running PyTorch, so each rank gets its own GPU."""
    torch = sys.modules.get("torch")
    if str(device) in ("cuda", "auto") and torch is not None and torch.cuda.is_initialized():
        return f"cuda:{torch.cuda.current_device()}"
    return str(device)


def _indices(indices: Iterable[int] | None) -> NDArray[np.int64] | None:
    if indices is None:
        return None
    given = np.array(indices if hasattr(indices, "__array__") or np.isscalar(indices) else list(indices))
    if given.ndim != 1 or (given.size and given.dtype.kind not in "iu"):
        raise ConfigError("indices must be a list of whole numbers, such as [7, 3, 900]")
    return given.astype(np.int64)


def _names(names: Names | None) -> list[bytes] | None:
    given = listed(names)
    return None if given is None else [c_text(name) for name in given]


def _positions(info: Mapping[str, Any], key: str) -> NDArray[np.float64] | None:
    return np.array(info[key], np.float64) if key in info else None


def plan_text(info: Mapping[str, Any]) -> bytes:
    """With this option, opening the same config again makes no new plan, in any process."""
    return json.dumps(info["plan"]).encode()


def _company() -> str | None:
    """Why other processes are likely to be running this same loop. It imports no framework."""
    data, group = sys.modules.get("torch.utils.data"), sys.modules.get("torch.distributed")
    if data is not None and data.get_worker_info() is not None:
        return "in a DataLoader's worker"
    if multiprocessing.current_process().name.startswith("grain-"):
        return "in one of Grain's workers"
    if group is not None and group.is_available() and group.is_initialized() and group.get_world_size() > 1:
        return f"in a process group of {group.get_world_size()}"
    jax = sys.modules.get("jax")
    if jax is not None and getattr(jax.distributed, "is_initialized", bool)() and jax.process_count() > 1:
        return f"in one of JAX's {jax.process_count()} processes"
    return None


class Stream:
    """Batches of a Dataset's items, solved in the background as they are needed.

    A batch is a dict: `x` and `y` are [item, channel, x, y(, z)], as NumPy arrays on the CPU and as
    DeviceArrays on a GPU, and both go to `from_dlpack` without a copy; `sample`, `family` and `frame` are
    NumPy arrays of indices. Sample i equals sample i of the files. Every loop over a Stream starts afresh.
    `label_error` is as for a Dataset.

    Args:
        config: A config file's path, or its content as a dict.
        batch_size: In items. The last batch may be shorter.
        split: "train", "valid" or "test".
        device: "cpu", "cuda", "cuda:1", "auto", or "cuda:0,1" for batches from several GPUs.
        start: The first sample.
        stop: The sample to stop before; by default the split's size, which it may exceed.
        endless: Never stop, and never repeat a sample.
        indices: The samples to take, in this order; `start`, `stop` and `rank` then count places in it.
        rank: Take samples start + rank, start + rank + world_size, and so on.
        world_size: The number of ranks.
        drop_last: Give every rank the same number of batches, all full.
        normalize: A dataset's folder, or statistics like {"mean": {"pressure": 0}, "std": ...}.
        frames, stride, window, channels, target_channels: As for a Dataset.
        parameters: Add `parameters` to each batch: a list of all that was drawn.
        overrides: Changes to the config, as in {"grid.shape": [64, 64]}.
        prefetch: Batches to solve ahead; by default enough to keep the device busy.
        threads: By default all that the process may use.
        streams: CUDA streams for each GPU.
        memory: The most bytes to hold on each device, such as 2e9; by default 1.2e9 on a GPU, or what the
            solver and three batches need.

    Raises:
        ConfigError: The config or an argument is wrong, or no affordable plan meets `solver.tolerance`.
    """

    _describe_only = False

    def __init__(
        self,
        config: str | os.PathLike[str] | Mapping[str, Any],
        batch_size: int = 1,
        *,
        split: str = "train",
        device: object = "cpu",
        start: int = 0,
        stop: int | None = None,
        endless: bool = False,
        indices: Iterable[int] | None = None,
        rank: int | None = None,
        world_size: int = 1,
        drop_last: bool = False,
        normalize: Normalize = False,
        frames: tuple[int, int] | None = None,
        stride: int | None = None,
        window: tuple[int, int] | None = None,
        channels: Names | None = None,
        target_channels: Names | None = None,
        parameters: bool = False,
        overrides: Mapping[str, Any] | None = None,
        prefetch: int | None = None,
        threads: int | None = None,
        streams: int | None = None,
        memory: float | None = None,
    ) -> None:
        if endless and stop is not None:
            raise ConfigError("an endless stream has no stop; give one or the other")
        self._parameters, self._has_rank = parameters, rank is not None
        self._options: dict[str, Any] = {
            "split": c_text(split),
            "device": c_text(device_name(device)),
            "batch_size": _whole("batch_size", batch_size, 1),
            "start": _whole("start", start, 0),
            "stop": _native.ENDLESS if endless else _whole("stop", stop, 1),
            "indices": _indices(indices),
            "rank": _whole("rank", rank, 0),
            "world_size": _whole("world_size", world_size, 1),
            "drop_last": bool(drop_last),
            "prefetch": _whole("prefetch", prefetch, 1),
            "threads": _whole("threads", threads, 1),
            "streams": _whole("streams", streams, 1),
            "memory": _bytes("memory", memory),
            "channels": _names(channels),
            "target_channels": _names(target_channels),
            "describe_only": self._describe_only,
        }
        source = config_options(config, overrides)
        self.statistics: Statistics | None = None
        self._scaling: Scaling | None = None
        chooses_frames = any(option is not None for option in (frames, stride, window))
        if normalize is not False or chooses_frames:
            pairs = inspect(self._options | source | {"describe_only": True})
            self._options["plan"] = plan_text(pairs)
            self._choose_frames(pairs["frames"], frames, stride, window)
            self._choose_scales(pairs, normalize)
        info = inspect(self._options | source)
        self._warnings: list[str] = info["warnings"]
        if info["frames"] > 2 and not chooses_frames:
            self._warnings.append(
                f"samples have {info['frames']} frames, and this stream gives only the first and the last; "
                "pass window or stride for the others, or frames=(0, -1) if that is what you want"
            )
        for warning in self._warnings:
            warnings.warn(warning, stacklevel=2)
        # Later loops must not depend on the file, the dict or the working directory staying as they are.
        self._options["config_text"] = c_text(as_json(info["config"]))
        self._options["plan"] = plan_text(info)
        self.label_error: float | None = info["label_error"]
        self._batches: int | None = info["batches"]
        self.samples: int | None = info["samples"]
        self.config: dict[str, Any] = info["config"]
        self.shape: tuple[int, ...] = tuple(info["shape"])
        self.dtype: np.dtype[Any] = np.dtype(info["dtype"])
        self.times: NDArray[Any] = np.arange(info["frames"]) * (
            info["dt"] * info["steps"] / (info["frames"] - 1)
        )
        self.trace_times: NDArray[Any] = np.arange(info.get("trace_rows", 0)) * info.get("trace_dt", 0.0)
        self.shot_positions = _positions(info, "shot_positions")
        self.receiver_positions = _positions(info, "receiver_positions")
        self.items_per_sample: int = info["items_per_sample"]
        self.input_channels: tuple[str, ...] = tuple(info["input_channels"])
        self.target_channels: tuple[str, ...] = tuple(info["target_channels"])
        self.family_names: tuple[str, ...] = tuple(info["families"])
        self.devices: tuple[str, ...] = tuple(info["devices"])
        self.memory: int = info["memory"]
        self.description: str = info["description"]

    def _choose_frames(
        self, count: int, frames: tuple[int, int] | None, stride: int | None, window: tuple[int, int] | None
    ) -> None:
        before, after, _ = frame_ranges(count, frames, stride, window)
        if frames is not None:
            self._options["frames"] = before[0], after[0]
        elif stride is not None or window is not None:
            self._options["stride"] = before.step
            self._options["window"] = None if window is None else (len(before), len(after))

    def _choose_scales(self, info: Mapping[str, Any], normalize: Normalize) -> None:
        layout = {key: (array["channels"], tuple(array["shape"])) for key, array in info["arrays"].items()}
        names = [name for channels, _ in layout.values() for name in channels]
        self.statistics = find_statistics(normalize, None, names, info["fields"])
        if self.statistics:
            self._scaling = Scaling(self.statistics, np.dtype(info["dtype"]), layout)
            mean, std = self.statistics["mean"], self.statistics["std"]
            self._options["scales"] = [(c_text(name), mean[name], std[name]) for name in mean]

    def __iter__(self) -> Iterator[dict[str, Any]]:
        if not self._has_rank and (company := _company()):
            warnings.warn(
                f"this Stream runs {company} and has no rank, so every process gets the same samples; give "
                "it rank and world_size, or use wavegen.torch.StreamDataset",
                stacklevel=2,
            )
        return Pass(self, self._options, self._parameters)

    def denormalize(self, values: Any, key: str | None = None) -> Any:
        """Inputs, targets or predictions in their own units again, as for a Dataset."""
        return self._scaling.undo(values, key) if self._scaling else values

    def __len__(self) -> int:
        """The number of batches."""
        if self._batches is None:
            raise TypeError("an endless stream has no length")
        return self._batches

    def __bool__(self) -> bool:
        return self._batches != 0

    def close(self) -> None:
        """End the loops that are under way. Their batches stay valid."""
        close_passes(self)

    def __enter__(self) -> "Stream":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        length = "endless" if self.samples is None else f"{self.samples} samples"
        return f"<wavegen.Stream of {self.config['name']}: {length}; {self.description}>"
