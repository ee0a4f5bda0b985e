"""What manifest.json says of a dataset."""

import json
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from wavegen._errors import ConfigError, DatasetError

FORMAT_VERSION = 3
_NEEDED_KEYS = dict(fingerprint=str, shape=list, families=list, frames=int, dt=int | float, steps=int)


class Field(NamedTuple):
    """One of a shard's arrays."""

    path: str
    shape: tuple[int, ...]  # of one sample
    dtype: np.dtype[Any]
    has_frames: bool = False  # on its first axis
    channels: tuple[str, ...] = ()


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
    content: dict[str, Any]  # all of the file but its shards
    fields: tuple[Field, ...]  # in the order of the checksum
    shards: tuple[ShardEntry, ...]

    @property
    def checksums(self) -> Field:
        """One for each frame of a sample, or else one for all of it."""
        if self.content.get("frame_checksums"):
            return Field("frame_checksum", (self.content["frames"],), np.dtype("<u4"))
        return Field("checksum", (), np.dtype("<u4"))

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
    """Version 1.0's manifest only names its fields, and can have no others than these."""
    space = dict(zip("xyz", content["shape"], strict=False))
    outputs = []
    for name in content["fields"]:
        is_vector, is_material = name == "velocity", name in ("speed_of_sound", "density")
        axes = space if is_material else {"time": content["frames"]} | space
        axes = axes | {"component": len(space)} if is_vector else axes
        outputs.append(
            {
                "name": name,
                "path": f"/t{int(is_vector)}_fields/{name}",
                "role": "condition" if is_material else "state",
                "axes": list(axes),
                "shape": list(axes.values()),
                "channels": [f"{name}_{axis}" for axis in space] if is_vector else [name],
            }
        )
    return outputs


def _field(output: dict[str, Any], dtype: str) -> Field:
    stored, has_frames = np.dtype(dtype).newbyteorder("<"), "time" in output["axes"]
    return Field(
        output["path"].lstrip("/"), tuple(output["shape"]), stored, has_frames, tuple(output["channels"])
    )


def _shards(directory: Path, content: dict[str, Any], split: str) -> tuple[ShardEntry, ...]:
    present = [name for name, count in content["samples"].items() if count]
    if split not in present:
        raise ConfigError(f"{directory} has no {split!r} samples; its splits are {', '.join(present)}")
    shards, total = [], 0
    for entry in content["shards"]:
        if entry["split"] == split and entry["first"] == total:
            shards.append(
                ShardEntry(os.path.join(directory, entry["path"]), total, entry["count"], int(entry["bytes"]))
            )
            total += entry["count"]
    if total != content["samples"][split]:
        raise ValueError(f"no shard starts at {split} sample {total}")
    return tuple(shards)


def _parse(directory: Path, content: dict[str, Any], split: str) -> Manifest:
    if content["format_version"] > FORMAT_VERSION:
        raise DatasetError(f"{directory} has format version {content['format_version']}; upgrade wavegen")
    if wrong := [key for key, kind in _NEEDED_KEYS.items() if not isinstance(content.get(key), kind)]:
        raise KeyError(*wrong)
    outputs = content.get("outputs") or _first_outputs(content)
    fields = tuple(_field(output, content["dtype"]) for output in outputs)
    # The reader sizes its buffers by this count, and `times` follows from it.
    if any(field.has_frames and field.shape[0] != content["frames"] for field in fields):
        raise ValueError("its outputs do not have its number of frames")
    shards = _shards(directory, content, split)
    rows = next((field.shape[1] for field in fields if field.path == "traces"), 0)
    return Manifest(
        directory, split, content | {"outputs": outputs, "trace_rows": rows, "shards": None}, fields, shards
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
    except (LookupError, TypeError, ValueError, AttributeError) as error:
        raise DatasetError(f"{path} is damaged ({error!r}); delete it and run gen again") from None
