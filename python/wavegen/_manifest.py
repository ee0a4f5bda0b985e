"""What manifest.json and stats.yaml say of a dataset."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wavegen._errors import ConfigError, DatasetError

FORMAT_VERSION = 2


class Field(NamedTuple):
    """One of a shard's arrays, as a run of equal blocks: one for each frame of each sample."""

    path: str
    shape: tuple[int, ...]  # of a block
    dtype: np.dtype[Any]
    frames: int = 0  # 0 if it has no axis for them
    components: int = 0  # 0 for a scalar
    role: str = ""  # a "state" is both input and target, a "condition" only input
    channels: tuple[str, ...] = ()
    on_grid: bool = True  # if not, as with traces, it is one channel and an array by itself

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]


FAMILY = Field("family", (), np.dtype("<i4"))
CHECKSUM = Field("checksum", (), np.dtype("<u4"))


class ShardEntry(NamedTuple):
    path: str
    first: int
    samples: int
    size: int


@dataclass(frozen=True)
class Manifest:
    """The manifest's view of one split."""

    directory: Path
    split: str
    fingerprint: str
    fields: tuple[Field, ...]  # in the order of the checksum; the main one is first
    shards: tuple[ShardEntry, ...]
    input_channels: tuple[str, ...]
    target_channels: tuple[str, ...]
    families: tuple[str, ...]
    frame_time: float
    trace_time: float  # between rows; 0 without receivers
    label_error: float | None

    def item_channels(self) -> dict[str, tuple[str, ...]]:
        """Those of each of an item's arrays. Traces are `y` where there are no frames."""
        arrays = {"x": self.input_channels, "y": self.target_channels}
        has_frames = any(field.frames for field in self.fields)
        return arrays | {
            field.name if has_frames else "y": field.channels for field in self.fields if not field.on_grid
        }

    def damage(self, shard: ShardEntry, what: str) -> DatasetError:
        return DatasetError(
            f"{shard.path} {what}; run `gen verify --repair` on {self.directory}, then generate it again"
        )

    def check_size(self, shard: ShardEntry, size: int) -> None:
        if size != shard.size:
            state = "is truncated" if size < shard.size else "is not the manifest's shard"
            raise self.damage(shard, f"{state}: it has {size} bytes, not {shard.size}")

    def unreadable(self, shard: ShardEntry, error: Exception) -> DatasetError:
        if isinstance(error, DatasetError):
            return error
        if isinstance(error, FileNotFoundError):
            return self.damage(shard, "is missing")
        if isinstance(error, OSError) and error.errno:
            return DatasetError(f"cannot read {shard.path}: {os.strerror(error.errno)}")
        return self.damage(shard, f"is damaged ({error})")

    def check_presence(self) -> None:
        for shard in self.shards:
            try:
                self.check_size(shard, os.stat(shard.path).st_size)
            except OSError as error:
                raise self.unreadable(shard, error) from None


def _first_outputs(content: dict[str, Any]) -> list[dict[str, Any]]:
    """The outputs of a manifest that only names its fields. It can have no others than these."""
    space = dict(zip("xyz", content["shape"], strict=False))
    outputs = []
    for name in content["fields"]:
        is_vector, is_material = name == "velocity", name in ("speed_of_sound", "density")
        axes = space if is_material else {"time": content["frames"]} | space
        axes = axes | {"component": len(space)} if is_vector else axes
        outputs.append(
            {
                "path": f"/t{int(is_vector)}_fields/{name}",
                "role": "condition" if is_material else "state",
                "axes": list(axes),
                "shape": list(axes.values()),
                "channels": [f"{name}_{axis}" for axis in space] if is_vector else [name],
            }
        )
    return outputs


def _field(output: dict[str, Any], dtype: str) -> Field:
    sizes = dict(zip(output["axes"], output["shape"], strict=True))
    frames = sizes.pop("time", 0)
    on_grid = "x" in sizes
    return Field(
        output["path"].lstrip("/"),
        tuple(sizes.values()),
        np.dtype(dtype).newbyteorder("<"),
        frames,
        sizes.get("component", 0),
        output["role"],
        tuple(output["channels"]) if on_grid else (output["path"].rpartition("/")[2],),
        on_grid,
    )


def _shards(directory: Path, content: dict[str, Any], split: str) -> tuple[ShardEntry, ...]:
    present = [name for name, count in content["samples"].items() if count]
    if split not in present:
        raise ConfigError(f"{directory} has no {split!r} samples; its splits are {', '.join(present)}")
    shards, total = [], 0
    for entry in content["shards"]:
        if entry["split"] == split and entry["first"] == total:
            shards.append(
                ShardEntry(os.path.join(directory, entry["path"]), total, entry["count"], entry["bytes"])
            )
            total += entry["count"]
    if total != content["samples"][split]:
        raise ValueError(f"no shard starts at {split} sample {total}")
    return tuple(shards)


def _parse(directory: Path, content: dict[str, Any], split: str) -> Manifest:
    if content["format_version"] > FORMAT_VERSION:
        raise DatasetError(f"{directory} has format version {content['format_version']}; upgrade wavegen")
    return Manifest(
        directory,
        split,
        content["fingerprint"],
        tuple(
            _field(output, content["dtype"]) for output in content.get("outputs") or _first_outputs(content)
        ),
        _shards(directory, content, split),
        tuple(content["input_channels"]),
        tuple(content["target_channels"]),
        tuple(content["families"]),
        content["dt"] * content["steps"] / max(1, content["frames"] - 1),
        content.get("trace_dt", 0.0),
        None if content.get("label_error") is None else float(content["label_error"]),
    )


def read_manifest(directory: Path, split: str) -> Manifest:
    path = directory / "manifest.json"
    if not path.exists():
        if (directory / "config.json").exists() or (directory / "data").exists():
            raise DatasetError(f"{path} is missing, so the dataset is unfinished; run gen again to finish it")
        raise DatasetError(f"{path} is missing; name the folder that gen wrote")
    try:
        return _parse(directory, json.loads(path.read_bytes()), split)
    except ConfigError:
        raise
    except (KeyError, TypeError, ValueError, AttributeError) as error:
        raise DatasetError(f"{path} is damaged ({error!r}); delete it and run gen again") from None
