"""Configs that read users' files, and what gen makes of them."""

import os
import sys

import h5py
import numpy as np

from support import read, shards, verlet_config

SHAPE = (40, 32)
os.environ["WAVEGEN_PYTHON"] = sys.executable  # which has the libraries that read other formats


def noise(*shape, seed=1):
    return np.random.default_rng(seed).standard_normal(shape)


def levels(count, *shape):
    return np.random.default_rng(2).integers(0, count, shape or SHAPE)


def save_h5(gen, values, name="in.h5", dataset="u", **options):
    with h5py.File(gen.folder / name, "a") as file:
        file.create_dataset(dataset, data=values, **options)


def family_config(path, samples=1, shape=SHAPE, raw_shape=None, **keys):
    """`shape` is the grid's, and `raw_shape` the file's own key of that name."""
    keys |= {"shape": raw_shape} if raw_shape else {}
    return verlet_config(
        samples=samples,
        grid={"shape": shape},
        time={"steps": 2},
        solver={"precision": "float64"},
        output={"dtype": "float64"},
        families=[{"type": "file", "path": path, **keys}],
    )


def medium_config(path, span=(1, 2), key="speed", **keys):
    return verlet_config(samples=2, medium={key: {"type": "file", "path": path, "range": span, **keys}})


def initial(gen, *arguments, **keys):
    return read(gen.dataset(family_config(*arguments, **keys)), "input")[:, 0]


def fingerprint(gen, config):
    with h5py.File(shards(gen.dataset(config))[0]) as shard:
        return shard.attrs["fingerprint"]


def refusal(gen, config):
    done = gen.run("--config", gen.write(config), "--output", "refused", status=2)
    assert not (gen.folder / "refused").exists()
    return done.stderr


def assert_refused(gen, config, *words):
    message = refusal(gen, config)
    assert [word for word in words if word not in message] == [], message


def warnings(gen, config):
    """All that a quiet run says."""
    path = gen.write(config)
    return gen.run("--config", path, "--output", path.with_suffix(""), "--quiet").stderr
