"""Label errors: those that gen states, and real ones against the oracle's true solutions."""

import json
from dataclasses import replace

import h5py
import numpy as np
import oracle

from support import shards


def plan(gen, config, *arguments, env=None):
    done = gen.run("plan", "--config", gen.write(config), "--json", "--device=cpu", *arguments, env=env)
    return json.loads(done.stdout)


def label_error(shard, row):
    """As docs/accuracy.md defines it. Earlier frames count only where the field can leave or decay."""
    sample = oracle.Sample(shard, row)
    problem = replace(sample.problem, scheme="auto")
    errors, last = sample.errors(problem), problem.frames - 1
    can_fade = problem.equation == "heat" or problem.has_side("open")
    frames = [last >> n for n in range(4 if can_fade else 1)]
    return float(np.max([errors[key] for key in ("traces", *frames) if key in errors]))


def real_errors(folder, split="train"):
    """Of each sample."""
    errors = []
    for path in shards(folder, split):
        with h5py.File(path) as shard:
            errors += [label_error(shard, row) for row in range(len(shard["input"]))]
    return np.array(errors)
