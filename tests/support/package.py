"""What the tests of the Python package share."""

import json
import os
import queue
import signal
import subprocess
import sys
import textwrap
from contextlib import contextmanager

import numpy as np
import pytest
import wavegen

from support import ROOT, small_config

CASES = sorted((ROOT / "tests/cases/good").glob("*.json"))
SMALL_CASES = [path for path in CASES if "grid" in json.loads(path.read_text())]
FAMILIES = [
    {"name": "points", "type": "point", "count": {"integers": [1, 3]}, "width": {"uniform": [0.08, 0.12]}},
    {"name": "fronts", "type": "front", "width": 0.1},
]


def mixed_config(**changes):
    """Two families and two splits, with a short last shard."""
    defaults = {"samples": {"train": 23, "test": 5}, "families": FAMILIES, "output": {"samples_per_shard": 4}}
    return small_config(**defaults | changes)


def rich_config(**output):
    """Every kind of field, and several frames."""
    return mixed_config(
        time={"steps": 20, "frames": 6},
        families=[family | {"margin": 0.4} for family in FAMILIES],
        boundary={"x": "wall", "y": "periodic"},
        medium={"speed": {"type": "layers", "range": [1, 2]}, "density": {"uniform": [1, 3]}},
        output={"samples_per_shard": 8, "fields": ["pressure", "velocity"]} | output,
    )


def same_bits(got, want):
    got, want = np.asarray(got), np.asarray(want)
    alike = (got.shape, got.dtype) == (want.shape, want.dtype) and got.tobytes() == want.tobytes()
    return alike and bool(np.isfinite(got).all())


def joined(batches, key):
    return np.concatenate([batch[key] for batch in batches])


def same_items(batches, items):
    """Whether batches of host arrays hold just these items of a Dataset."""
    batches, items = list(batches), list(items)
    arrays = [key for key, value in items[0].items() if isinstance(value, np.ndarray)]
    return all(
        same_bits(joined(batches, key), [item[key] for item in items])
        if key in arrays
        else joined(batches, key).tolist() == [item[key] for item in items]
        for key in items[0]
    )


def python_environment(**changes):
    return (
        os.environ
        | {"PYTHONPATH": os.pathsep.join(str(ROOT / name) for name in ("python", "tests"))}
        | changes
    )


def run_python(code, *arguments, **environment):
    """Run code in a fresh interpreter, which must exit cleanly and silently; return what it prints."""
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(code), *map(str, arguments)],
        env=python_environment(**environment),
        capture_output=True,
        text=True,
        timeout=240,
    )
    assert (done.returncode, done.stderr) == (0, ""), done.stderr
    return done.stdout


@contextmanager
def ctrl_c_at(function):
    """Expects the KeyboardInterrupt of a SIGINT that comes as this function of the library is called.

    It gives a queue, which gets the status of each such call. A timer's signal might come anywhere.
    """
    library, statuses = wavegen._native.Library.get(), queue.SimpleQueue()
    real, before = getattr(library, function), signal.signal(signal.SIGINT, signal.default_int_handler)

    def interrupted(*arguments):
        os.kill(os.getpid(), signal.SIGINT)
        statuses.put(status := real(*arguments))
        return status

    setattr(library, function, interrupted)
    try:
        with pytest.raises(KeyboardInterrupt):
            yield statuses
    finally:
        setattr(library, function, real)
        signal.signal(signal.SIGINT, before)
