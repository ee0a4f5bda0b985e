"""Stored solutions, and what they are compared with."""

import h5py
import numpy as np
import oracle
import pytest

from support import read, shards

VERLET = {"scheme": "verlet"}
DOUBLE = {"precision": "float64"}
WITH_VELOCITY = {"fields": ["pressure", "velocity"]}
SIDES = ["periodic", "wall", "free", ["wall", "free"], ["free", "wall"]]


def slow(*values):
    """Cases of a test with one parameter that only `make test-all` runs."""
    return [pytest.param(value, marks=pytest.mark.heavy) for value in values]


def pressure(folder):
    return read(folder, "t0_fields/pressure")


def velocity(folder):
    return read(folder, "t1_fields/velocity")


def axes(folder):
    """The stored times, and the coordinates shaped to broadcast."""
    with h5py.File(shards(folder)[0]) as shard:
        scales = shard["dimensions"]
        points = [scales[name][...] for name in scales.attrs["spatial_dims"]]
        return scales["time"][...], *np.meshgrid(*points, indexing="ij", sparse=True)


def npy_file(gen, name, values):
    np.save(gen.folder / f"{name}.npy", values)
    return {"type": "file", "path": f"{name}.npy", "entries": "restart"}


def oracle_error(folder):
    """The worst over the first shard. Unlike `oracle.check`, it fails if a sample cannot be compared."""
    with h5py.File(shards(folder)[0]) as shard:
        return float(np.max([oracle.check_sample(shard, row) for row in range(len(shard["input"]))]))


def worst_frame(got, want):
    """The largest distance of any frame of any sample, over the norm of that sample's largest frame."""
    got, want = (np.asarray(values, dtype=float).reshape(*values.shape[:2], -1) for values in (got, want))
    return float(np.max(np.linalg.norm(got - want, axis=2).T / np.linalg.norm(want, axis=2).max(axis=1)))
