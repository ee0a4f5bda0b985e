"""What manifest.json says of a dataset."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from wavegen._errors import ConfigError, DatasetError

FORMAT_VERSION = 3
_READING_ERRORS = (OSError, KeyError, ValueError, RuntimeError, TypeError)
_NEEDED_KEYS = dict(fingerprint=str, shape=list, families=list, frames=int, dt=int | float, steps=int)


class Column(NamedTuple):
    """One of a shard's arrays."""

    path: str
    shape: tuple[int, ...]  # of one sample
    dtype: str
    has_frames: bool = False  # on its first axis
    channels: tuple[str, ...] = ()


class ShardEntry(NamedTuple):
    """Within `with entry`, all that the system or h5py may raise becomes a DatasetError about this shard."""

    directory: Path  # the dataset's
    path: str
    first: int
    samples: int
    size: int

    def damage(self, what: str) -> DatasetError:
        return DatasetError(
            f"{self.path} {what}; run `gen verify --repair` on {self.directory}, then generate it again"
        )

    def check_size(self, file: int | None = None) -> None:
        if (size := os.stat(self.path if file is None else file).st_size) != self.size:
            state = "is truncated" if size < self.size else "is not the manifest's shard"
            raise self.damage(f"{state}: it has {size} bytes, not {self.size}")

    def __enter__(self) -> None:
        pass

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        if not isinstance(error, _READING_ERRORS) or isinstance(error, DatasetError):
            return
        if isinstance(error, FileNotFoundError):
            raise self.damage("is missing") from None
        if number := getattr(error, "errno", 0):
            raise DatasetError(f"cannot read {self.path}: {os.strerror(number)}") from None
        raise self.damage(f"is damaged ({error})") from None


def _first_outputs(content: dict[str, Any]) -> list[dict[str, Any]]:
    """Version 1.0's manifest only names its fields, and can have no others than these."""
    space = dict(zip("xyz", content["shape"], strict=False))
    outputs = []
    for name in content["fields"]:
        is_vector, is_material = name == "velocity", name in ("speed_of_sound", "density")
        axes = space if is_material else {"time": content["frames"]} | space
        axes = axes | {"component": len(space)} if is_vector else axes
        channels = [f"{name}_{axis}" for axis in space] if is_vector else [name]
        output = {"name": name, "path": f"/t{int(is_vector)}_fields/{name}", "channels": channels}
        role = "condition" if is_material else "state"
        outputs.append(output | {"role": role, "axes": list(axes), "shape": list(axes.values())})
    return outputs


class Manifest:
    """One split of a dataset whose shards are all there. `content` is the file without their list."""

    def __init__(self, directory: Path, split: str) -> None:
        self.split, path = split, directory / "manifest.json"
        if not path.exists():
            if (directory / "config.json").exists() or (directory / "data").exists():
                raise DatasetError(
                    f"{path} is missing, so the dataset is unfinished; run gen again to finish it"
                )
            raise DatasetError(f"{path} is missing; name the folder that gen wrote")
        try:
            self.content: dict[str, Any] = json.loads(path.read_bytes())
            self._read_outputs(directory)
            self._read_shards(directory)
        except ConfigError:
            raise
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise DatasetError(f"{path} is damaged ({error!r}); delete it and run gen again") from None
        for shard in self.shards:
            with shard:
                shard.check_size()

    def _read_outputs(self, directory: Path) -> None:
        content = self.content
        if content["format_version"] > FORMAT_VERSION:
            raise DatasetError(f"{directory} has format version {content['format_version']}; upgrade wavegen")
        if wrong := [key for key, kind in _NEEDED_KEYS.items() if not isinstance(content.get(key), kind)]:
            raise KeyError(*wrong)
        outputs = content["outputs"] = content.get("outputs") or _first_outputs(content)
        self.outputs = [
            Column(
                str(o["path"]), tuple(o["shape"]), content["dtype"], "time" in o["axes"], tuple(o["channels"])
            )
            for o in outputs
        ]
        # The reader sizes its buffers by this count, and `times` follows from it.
        if any(output.has_frames and output.shape[0] != content["frames"] for output in self.outputs):
            raise ValueError("its outputs do not have its number of frames")
        content["trace_rows"] = next(
            (output.shape[1] for output in self.outputs if output.path == "/traces"), 0
        )
        self.checksums = Column("checksum", (), "uint32")
        if content.get("frame_checksums"):
            self.checksums = Column("frame_checksum", (content["frames"],), "uint32")

    def _read_shards(self, directory: Path) -> None:
        present = [name for name, count in self.content["samples"].items() if count]
        if self.split not in present:
            raise ConfigError(
                f"{directory} has no {self.split!r} samples; its splits are {', '.join(present)}"
            )
        self.shards, self.samples = list[ShardEntry](), 0
        for entry in self.content.pop("shards"):
            if entry["split"] == self.split and entry["first"] == self.samples:
                path = os.path.join(directory, entry["path"])
                self.shards.append(
                    ShardEntry(directory, path, self.samples, entry["count"], int(entry["bytes"]))
                )
                self.samples += entry["count"]
        if self.samples != self.content["samples"][self.split]:
            raise ValueError(f"no shard starts at {self.split} sample {self.samples}")
