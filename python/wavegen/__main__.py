"""The gen command, also as `python -m wavegen`."""

import os
import signal
import sys

from wavegen import _native


def main() -> None:
    """Become gen, so that signals and the exit status are its own."""
    # Python ignores these two, and ignoring is inherited.
    for number in (signal.SIGPIPE, signal.SIGXFSZ):
        signal.signal(number, signal.SIG_DFL)
    try:
        os.execv(_native.program_path(), ["gen", *sys.argv[1:]])
    except OSError as error:
        sys.exit(f"gen: {error}")


if __name__ == "__main__":
    main()
