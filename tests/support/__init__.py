"""Running gen from tests. WAVEGEN_BUILD names the build folder, and WAVEGEN_DEVICE the device."""

import itertools
import json
import os
import subprocess
from pathlib import Path

import h5py
import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = ROOT / os.environ.get("WAVEGEN_BUILD", "build")
GEN = BUILD / "gen"
DEVICE = os.environ.get("WAVEGEN_DEVICE", "cpu")
ENDURANCE = [pytest.mark.heavy, pytest.mark.endurance]  # the marks of a case that CI runs only for a release


def small_config(**changes):
    """A config that takes milliseconds; keyword arguments replace its top-level keys."""
    return {
        "samples": 4,
        "grid": {"shape": [40, 32]},
        "time": {"steps": 20},
        "families": [{"type": "point", "width": {"uniform": [0.08, 0.12]}}],
    } | changes


def verlet_config(**changes):
    """The same with a named scheme, for which gen seeks no finer grid, however rough the sample."""
    return small_config(**changes) | {"solver": {"scheme": "verlet"} | changes.get("solver", {})}


class Gen:
    """gen, at work in a folder of its own."""

    def __init__(self, folder, program=GEN):
        self.folder, self.program = folder, program
        self._numbers = itertools.count()

    def write(self, config):
        """Save a dict, text or bytes as a new config file."""
        path = self.folder / f"config{next(self._numbers)}.json"
        text = json.dumps(config) if isinstance(config, dict) else config
        path.write_bytes(text.encode() if isinstance(text, str) else text)
        return path

    def run(self, *arguments, status=0, env=None, **options):
        """Run with these arguments, and insist on the exit status unless it is None."""
        done = subprocess.run(
            [self.program, *map(str, arguments)],
            capture_output=True,
            text=True,
            errors="replace",
            env=os.environ | (env or {}),
            **{"cwd": self.folder, "timeout": 300} | options,
        )
        assert status in (None, done.returncode), f"exit {done.returncode}: {done.stderr}"
        return done

    def dataset(self, config, *arguments, env=None):
        """Generate into a new folder, and return it."""
        path = self.write(config)
        folder = path.with_suffix("")
        self.run("--config", path, "--output", folder, "--device", DEVICE, *arguments, env=env)
        return folder

    def samples(self, config, *arguments, env=None):
        """The same, for a dict whose `samples` is a count, but left unfinished.

        Finishing draws the preview, which takes far longer than a few samples do.
        So this adds a second shard, and leaves it to a task that never runs.
        """
        count = config["samples"]
        two_shards = ["--set", f"samples={2 * count}", "--set", f"output.samples_per_shard={count}"]
        folder = self.dataset(config, *two_shards, "--task", "0/2", *arguments, env=env)
        assert len(read(folder, "parameters", "*")) == count
        return folder


def shards(folder, split="*"):
    return sorted(Path(folder).glob(f"data/{split}/*.h5"))


def read(folder, name, split="train"):
    """One array of a split, joined over its shards."""
    parts = []
    for path in shards(folder, split):
        with h5py.File(path, "r") as shard:
            parts.append(shard[name][...])
    return np.concatenate(parts)


def parameters(folder, split="train"):
    return [json.loads(text) for text in read(folder, "parameters", split)]


def distance(got, want):
    """Relative L2 distance; NaN if either holds one, so that `distance(...) < bound` fails."""
    want = np.asarray(want, dtype=float)
    return float(np.linalg.norm(np.asarray(got, dtype=float) - want) / np.linalg.norm(want))
