"""Running gen and the library on the emulated GPU of tests/kernels/cuda."""

import json
import textwrap

import pytest

from support import BUILD, shards
from support.package import run_python

EMULATED = BUILD / "emulated"
# No GPU has been allocated by a scheduler, unless a test says so.
UNALLOCATED = ("CUDA_VISIBLE_DEVICES", "SLURM_JOB_GPUS", "SLURM_STEP_GPUS", "SLURM_GPUS_ON_NODE")


class Run:
    """One run of gen into a new folder. Further keywords set the emulator's EMULATED_* variables.

    Unless `whole`, it makes every other shard of two samples: a whole dataset ends with an estimate of its
    label error, which takes the emulator far longer than the samples do.
    """

    def __init__(self, gen, config, device, *arguments, whole=False, status=0, env=None, **settings):
        if not whole:
            config = config | {"output": {"samples_per_shard": 2} | config.get("output", {})}
            arguments += ("--task", "0/2")
        path = gen.write(config)
        self.folder, self._report, self._log = (path.with_suffix(end) for end in ("", ".report", ".log"))
        settings = {f"EMULATED_{name.upper()}": str(value) for name, value in settings.items()}
        options = ["--config", path, "--output", self.folder, "--report", self._report, "--device", device]
        options.append("--verbose")
        self.arguments = [*options, *arguments]
        env = {"EMULATED_LOG": str(self._log)} | settings | (env or {})
        done = gen.run(*self.arguments, status=status, env=env)
        self.said = done.stdout + done.stderr

    @property
    def report(self):
        return json.loads(self._report.read_text())

    @property
    def events(self):
        return self._log.read_text().splitlines()

    @property
    def files(self):
        found = {path.relative_to(self.folder): path.read_bytes() for path in shards(self.folder)}
        assert found
        return found


PRELUDE = """
import gc, os, pickle, threading, numpy as np, pytest, wavegen
from itertools import islice
from support.dlpack_consumer import Imported
from support.package import *
"""


def emulate(code, **settings):
    library = EMULATED / "libwavegen.so"
    if not library.exists():
        pytest.skip(f"{library} is not built; `make test` builds it")
    settings = {f"EMULATED_{name.upper()}": str(value) for name, value in settings.items()}
    program = PRELUDE + textwrap.dedent(code) + "print('done')"
    assert run_python(program, WAVEGEN_LIBRARY=str(library), **settings) == "done\n"
