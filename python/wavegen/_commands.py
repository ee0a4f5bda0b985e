"""gen's commands as functions, for notebooks and scripts."""

import json
import os
import re
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from wavegen import _program
from wavegen._config import Config, full_path
from wavegen._dataset import Dataset
from wavegen._errors import ConfigError, TuneError

_STRING_OR_COMMENT = re.compile(rb'("(?:\\.|[^"\\])*")|//[^\n]*|/\*.*?\*/', re.DOTALL)


def preset(name: str) -> dict[str, Any]:
    """A config to start from, such as "course". An unknown name raises an error that lists them all."""
    config = dict(json.loads(_STRING_OR_COMMENT.sub(rb"\1", _program.run(["init", "--", name]))))
    config.pop("$schema", None)  # a path from the presets' own folder
    return config


def generate(
    config: Config,
    output: str | os.PathLike[str] | None = None,
    *,
    overrides: Mapping[str, Any] | None = None,
    overwrite: bool = False,
    device: str = "auto",
    threads: int | None = None,
    quiet: bool = False,
) -> Dataset:
    """Makes the dataset, or finishes it, and returns its train split; without one, its first.

    Ctrl-C stops it cleanly, and the same call then goes on from the shards that are complete.

    Args:
        config: A config file's path, or its content as a dict.
        output: The dataset's folder; by default the config's `output.directory`.
        overrides: Changes to the config, as in {"grid.shape": [64, 64]}.
        overwrite: Replace a different dataset in the folder.
        device: "cpu", "cuda", "cuda:0,1" or "auto".
        threads: By default all that the process may use.
        quiet: Show only warnings, and no progress bar.

    Raises:
        ConfigError: The config is wrong, its tolerance cannot be met, or the folder holds another dataset.
        GenError: The run failed, as with a full disk.
    """
    output = None if output is None else full_path(output)
    report = _program.run([], **locals(), report="/dev/stdout")
    folder = Path(json.loads(report)["directory"] if output is None else output).absolute()
    samples = json.loads((folder / "manifest.json").read_bytes())["samples"]
    return Dataset(folder, next(split for split in ("train", "valid", "test") if samples[split]))


def plan(
    config: Config,
    *,
    overrides: Mapping[str, Any] | None = None,
    label_samples: int | None = None,
    device: str = "auto",
    threads: int | None = None,
    quiet: bool = False,
) -> dict[str, Any]:
    """A dataset's plan, size, time and label error, as `gen plan --json` gives them. It writes nothing.

    `label_samples` measures so many samples, whatever that costs. The rest is as for `generate`.
    """
    return dict(json.loads(_program.run(["plan", "--json"], **locals())))


def tune(
    config: Config,
    label_error: float,
    *,
    overrides: Mapping[str, Any] | None = None,
    label_samples: int | None = None,
    device: str = "auto",
    threads: int | None = None,
    quiet: bool = False,
) -> dict[str, Any]:
    """The config with `label_error`, such as 0.001, as its `solver.tolerance`, once a plan meets that.

    The samples, the end time, the frames and the stored grid stay. The plan and its error go to stderr.

    Args:
        config: A config file's path, or its content as a dict.
        overrides: Changes to the config, as in {"grid.shape": [64, 64]}.
        label_samples: Measure this many samples, whatever that costs.
        device: Changes nothing, as plans are made on the CPU.
        threads: By default all that the process may use.
        quiet: Print only warnings.

    Raises:
        TuneError: Nothing affordable reaches that error. The message names the cause, and a tolerance
            that can be met.
    """
    try:
        return dict(json.loads(_program.run(["tune"], **locals())))
    except ConfigError as error:
        if str(error).startswith("solver.tolerance:"):
            raise TuneError(str(error)) from None
        raise


class Picture:
    """A PNG image. It shows itself in a notebook."""

    def __init__(self, png: bytes) -> None:
        self.png = png

    def save(self, path: str | os.PathLike[str]) -> None:
        Path(full_path(path)).write_bytes(self.png)

    def _repr_png_(self) -> bytes:
        return self.png

    def __repr__(self) -> str:
        return f"<wavegen.Picture of {len(self.png):,} bytes; save(path) writes it as PNG>"


def preview(
    config: Config,
    *,
    overrides: Mapping[str, Any] | None = None,
    device: str = "auto",
    threads: int | None = None,
) -> Picture:
    """A contact sheet of a few samples of each family. The arguments are as for `generate`."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "preview.png")
        _program.run(["preview"], config, overrides, png=path, device=device, threads=threads, quiet=True)
        return Picture(path.read_bytes())
