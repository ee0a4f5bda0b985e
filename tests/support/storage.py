"""Helpers for tests of datasets on disk: runs in the background, injected faults, and edited shards."""

import contextlib
import hashlib
import json
import os
import pty
import re
import subprocess
import time
import weakref
import zlib
from pathlib import Path

import pytest

from support import BUILD, DEVICE, small_config

FAULTS = BUILD / "tests" / "libfaults.so"
SEAL_BYTES = 256


def sharded(samples=10, per_shard=3, output=None, **changes):
    """A small config of several shards."""
    return small_config(samples=samples, output={"samples_per_shard": per_shard} | (output or {}), **changes)


def tiny(samples=4, per_shard=2, **changes):
    """The same on a grid so small that a test may run it dozens of times."""
    small = {"grid": {"shape": [12, 8]}, "time": {"steps": 2}, "families": [{"type": "point", "width": 0.3}]}
    return sharded(samples, per_shard, **small | changes)


def heavy(*values):
    """Parameters for the long suite only."""
    return pytest.param(*values, marks=pytest.mark.heavy)


ENDLESS = {"solver": {"scheme": "verlet"}, "time": {"steps": 10**9}}
SLOW_TO_PLAN = sharded(
    1,
    grid={"shape": [512, 512]},
    medium={"speed": {"type": "inclusions", "range": [1, 2]}},
    time={"steps": 10**5},
    families=[{"type": "point", "width": 0.005}],
)


class Job:
    """One config and one folder, to be run any number of times."""

    def __init__(self, gen, config, folder="data set"):
        self.gen, self.config, self.folder = gen, gen.write(config), gen.folder / folder

    def arguments(self, *more):
        return ["--config", self.config, "--output", self.folder, "--device", DEVICE, *more]

    def run(self, *more, **options):
        return self.gen.run(*self.arguments(*more), **options)

    def start(self, *more, **options):
        return self.start_command(*self.arguments(*more), **options)

    def start_command(self, *arguments, env=None, **options):
        command = [self.gen.program, *map(str, arguments)]
        process = subprocess.Popen(
            command, env=os.environ | (env or {}), **{"stderr": subprocess.PIPE, "text": True} | options
        )
        weakref.finalize(self, process.kill)  # a failed test leaves nothing running
        return process

    def verify(self, *more, **options):
        done = self.gen.run("verify", self.folder, "--device", DEVICE, *more, **options)
        return done.stdout + done.stderr

    def shard(self, number, split="train"):
        return self.folder / "data" / split / f"waves_{number:05}.h5"

    def fault(self, call, action, first=1, last=None, where=""):
        """The environment in which calls number first to last go wrong; see faults.c."""
        return preload(
            FOLDER=f"{self.folder}{where}", CALL=call, ACTION=action, FIRST=first, LAST=last or first
        )


def preload(**settings):
    if not FAULTS.exists():
        pytest.fail(f"{FAULTS} is not built; run `make test-programs`")
    options = os.environ.get("ASAN_OPTIONS", "") + ":verify_asan_link_order=0"
    faults = {f"FAULT_{key}": str(value) for key, value in settings.items()}
    return {"LD_PRELOAD": str(FAULTS), "ASAN_OPTIONS": options} | faults


@contextlib.contextmanager
def showing(job, words, *arguments, env=None):
    """A run on a terminal, once it has shown these words. Reading fails if the run ends first."""
    screen, terminal = pty.openpty()
    process = job.start_command(*arguments, stderr=terminal, env={"TERM": "xterm"} | (env or {}))
    os.close(terminal)
    process.shown = ""
    try:
        while words not in process.shown:
            process.shown += os.read(screen, 4096).decode()
        yield process
    finally:
        process.kill()
        process.wait()
        os.close(screen)


def paused(process):
    status = os.waitid(os.P_PID, process.pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
    assert status.si_code == os.CLD_STOPPED, "the run ended before its pause"
    return process


def ends(process, status=0):
    """Wait for a background run, insist on its exit status, and return what it said."""
    said = process.communicate(timeout=200)[1]
    assert status in (None, process.returncode), f"exit {process.returncode}: {said}"
    return said


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.01)


def wait_for_fault(process):
    for line in process.stderr:
        if line.startswith("fault injected"):
            return
    pytest.fail("the run ended before its fault")


def contents(folder, pattern="*"):
    """A hash of every file, hidden ones too. config.json names its folder, so only its presence counts."""
    return {
        str(path.relative_to(folder)): path.name == "config.json"
        or hashlib.sha256(path.read_bytes()).hexdigest()
        for path in Path(folder).rglob(pattern)
        if path.is_file()
    }


_FRESH = {}


def fresh_contents(gen, config):
    """The contents of an undisturbed run's folder. Tests share them, so the config must name no file."""
    key = json.dumps(config)
    assert '"path"' not in key
    if key not in _FRESH:
        _FRESH[key] = contents(gen.dataset(config))
    return dict(_FRESH[key])


def shard_contents(folder):
    """Safe beside a live run, whose temporary files can vanish between the listing and the read."""
    return contents(folder, "*.h5")


def identities(folder):
    """What changes when a file is written again, even with the same bytes."""
    files = (path for path in Path(folder).rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): (path.stat().st_ino, path.stat().st_mtime_ns) for path in files}


def read_seal(data):
    at = data.index(b"wavegen-seal-1 ")
    return at, dict(re.findall(r"(\w+)=(\w+)", data[at : at + SEAL_BYTES].decode()))


def reseal(path):
    """Make the seal of an edited shard fit it again, as docs/file-format.md describes it."""
    data = path.read_bytes()
    at, seal = read_seal(data)
    del seal["check"]
    head, tail = data[:at], data[at + SEAL_BYTES :]
    seal |= {"bytes": len(data), "head": f"{zlib.crc32(head):08x}", "tail": f"{zlib.crc32(tail):08x}"}
    line = ("wavegen-seal-1 " + " ".join(f"{key}={value}" for key, value in seal.items())).encode()
    path.write_bytes(head + (line + b" check=%08x" % zlib.crc32(line)).ljust(SEAL_BYTES) + tail)
