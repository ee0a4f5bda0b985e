"""Running gen, with its messages and its progress bar on sys.stderr, which a notebook shows."""

import contextlib
import errno
import fcntl
import os
import re
import struct
import subprocess
import sys
import tempfile
import termios
import tty
from collections.abc import Iterator, Mapping
from typing import Any

from wavegen import _native
from wavegen._config import Config, as_json, c_text, full_path, settings
from wavegen._errors import ConfigError, GenError

_BAD_USAGE = 2  # gen's exit status
_ERROR_START = "gen: "
_STDIN = "/dev/stdin"
_STOP_SECONDS = 10  # gen leaves within 4
_NOTEBOOK_COLUMNS = 92
_PIECE = re.compile(rb"\r([^\n]*?)\x1b\[K|([^\n]*\n)")  # a drawing of the bar, or a line


def run(
    words: list[str],
    config: Config | None = None,
    overrides: Mapping[str, Any] | None = None,
    **options: Any,
) -> bytes:
    """Returns what gen prints. Options that are None or False are left out.

    If this is interrupted, it stops gen and waits until that has left its folder in order.
    """
    words = [str(_native.program_path()), *words, *(f"--set={setting}" for setting in settings(overrides))]
    for name, value in options.items():
        if value is not None and value is not False:
            words.append(f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}"))
    if config is not None:
        words.append(f"--config={_STDIN if isinstance(config, Mapping) else full_path(config)}")
    with (
        tempfile.TemporaryFile() as given,
        tempfile.TemporaryFile() as printed,
        contextlib.ExitStack() as stack,
    ):
        given.write(c_text(as_json(config)) if isinstance(config, Mapping) else b"")
        given.seek(0)
        ours, theirs = _open_channel()
        stack.callback(os.close, ours)
        try:
            process = subprocess.Popen(
                [c_text(word) for word in words],
                stdin=given,
                stdout=printed,
                stderr=theirs,
                env=os.environ | {"TERM": "xterm"},  # it draws no bar on a dumb one
            )
        finally:
            os.close(theirs)
        stack.callback(_stop, process)
        message = _relay(ours)
        if process.wait():
            kind = ConfigError if process.returncode == _BAD_USAGE else GenError
            raise kind(message or f"gen ended with status {process.returncode}")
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


def _bar_columns() -> int:
    """0 where a line cannot be drawn over, as in a log."""
    if type(sys.stderr).__module__.startswith("ipykernel"):
        return _NOTEBOOK_COLUMNS
    if sys.stderr is None or not sys.stderr.isatty() or os.environ.get("TERM") == "dumb":
        return 0
    with contextlib.suppress(OSError):
        return os.get_terminal_size(sys.stderr.fileno()).columns or _NOTEBOOK_COLUMNS
    return _NOTEBOOK_COLUMNS


def _open_channel() -> tuple[int, int]:
    """Both ends of gen's stderr. A terminal gets its bar, and a pipe a line now and then."""
    columns = _bar_columns()
    if not columns:
        return os.pipe()
    ours, theirs = os.openpty()
    tty.setraw(theirs)
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", 24, columns, 0, 0))
    return ours, theirs


def _read(channel: int) -> bytes:
    try:
        return os.read(channel, 1 << 16)
    except OSError as error:
        if error.errno != errno.EIO:  # which is how a terminal ends
            raise
        return b""


def _pieces(channel: int) -> Iterator[tuple[bool, str]]:
    """Whether each is the bar, and its text."""
    rest = b""
    while chunk := _read(channel):
        rest += chunk
        while match := _PIECE.match(rest):
            yield match[2] is None, (match[2] or match[1]).decode(errors="replace")
            rest = rest[match.end() :]
    if rest:
        yield False, rest.decode(errors="replace")


def _draw(bar: str, width: int) -> int:
    """Over the last one, with spaces: a notebook knows no code that clears a line. Returns its width."""
    if (bar or width) and sys.stderr is not None:
        print(f"\r{bar:<{width}}", end="" if bar else "\r", file=sys.stderr, flush=True)
    return len(bar)


def _relay(channel: int) -> str:
    """Passes on all but gen's error message, and returns that."""
    message, width = "", 0
    try:
        for is_bar, piece in _pieces(channel):
            text = piece.replace(f" {_STDIN}:", " config:")  # as a Stream calls a dict
            if is_bar:
                width = _draw(text, width)
            elif message or (text.startswith(_ERROR_START) and not text.startswith("gen: warning: ")):
                message += text
            elif sys.stderr is not None:
                print(text, end="", file=sys.stderr, flush=True)
    finally:
        _draw("", width)
    return message.removeprefix(_ERROR_START).strip()
