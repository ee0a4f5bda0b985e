"""Running gen, with its messages and its progress on sys.stderr, which a notebook shows."""

import contextlib
import os
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Mapping
from typing import Any

from wavegen import _native
from wavegen._config import Config, as_json, full_path, settings
from wavegen._errors import ConfigError, GenError

_BAD_USAGE = 2  # gen's exit status
_ERROR_START, _PROGRESS_START = "gen: ", "progress: "
_STDIN = "/dev/stdin"
_SWITCHES = ("overwrite", "quiet", "progress")
_STOP_SECONDS = 10  # once asked to stop, gen ends within 4 s
_BAR_COLUMNS = 20


def run(
    words: list[str],
    config: Config | None = None,
    overrides: Mapping[str, Any] | None = None,
    **options: Any,
) -> bytes:
    """Returns what gen prints. The options have the names of its flags, and are left out if None.

    If this is interrupted, it stops gen and waits until that has left its folder in order.
    """
    words = [str(_native.program_path()), *words, *(f"--set={setting}" for setting in settings(overrides))]
    if config is not None:
        options["config"] = _STDIN if isinstance(config, Mapping) else full_path(config)
        options["progress"] = _can_redraw()
    for name, value in options.items():
        if name in _SWITCHES:
            words += [f"--{name}"] * bool(value)
        elif value is not None:
            words.append(f"--{name.replace('_', '-')}={value}")
    with tempfile.TemporaryFile() as given, tempfile.TemporaryFile() as printed:
        given.write(_native.c_text(as_json(config)) if isinstance(config, Mapping) else b"")
        given.seek(0)
        command = [_native.c_text(word) for word in words]
        with subprocess.Popen(command, stdin=given, stdout=printed, stderr=subprocess.PIPE) as process:
            try:
                message = _relay(process.stderr or (), options.get("progress", False))
                status = process.wait()
            finally:
                _stop(process)
        if status:
            kind = ConfigError if status == _BAD_USAGE else GenError
            raise kind(message or f"gen ended with status {status}")
        printed.seek(0)
        return printed.read()


def _stop(process: "subprocess.Popen[bytes]") -> None:
    try:
        process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            process.wait(_STOP_SECONDS)
    finally:  # also after a second Ctrl-C
        process.kill()
        process.wait()


def _can_redraw() -> bool:
    is_terminal = sys.stderr is not None and sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    return is_terminal or type(sys.stderr).__module__.startswith("ipykernel")


def _draw(status: str, last_width: int) -> int:
    """Overwrites the last status, with spaces, since notebooks cannot clear a line. Returns its width."""
    if counts := re.search(r"(\d+)/([1-9]\d*) samples", status):
        status = f"{'#' * (_BAR_COLUMNS * int(counts[1]) // int(counts[2])):-<{_BAR_COLUMNS}} {status}"
    status = status[: shutil.get_terminal_size().columns - 1]
    if status or last_width:
        print(f"\r{status:<{last_width}}", end="" if status else "\r", file=sys.stderr, flush=True)
    return len(status)


def _relay(lines: Iterable[bytes], redraws: bool) -> str:
    """Passes on all but gen's error message, and returns that."""
    message, width = "", 0
    try:
        for line in lines:
            text = line.decode(errors="replace").replace(f" {_STDIN}:", " config:")  # a dict's name
            if redraws and text.startswith(_PROGRESS_START):
                width = _draw(text.removeprefix(_PROGRESS_START).rstrip(), width)
            elif message or (text.startswith(_ERROR_START) and not text.startswith("gen: warning: ")):
                message += text
            elif sys.stderr is not None:
                width = _draw("", width)
                print(text, end="", file=sys.stderr, flush=True)
    finally:
        _draw("", width)
    return message.removeprefix(_ERROR_START).strip()
