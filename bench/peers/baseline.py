"""The loops of baseline.c, which know only a uniform square."""

import ctypes
import os
import shlex
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..processes import ROOT, output_of
from .work import Array, Form, Work


def loops(work: Work, device: str, batch: int) -> Iterator[Form]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "baseline.so")
        flags = f"-O3 -march=native -fopenmp -ffast-math -shared -fPIC -DN={len(work.pressure)}".split()
        output_of([*shlex.split(os.environ.get("CC", "cc")), *flags, ROOT / "bench/baseline.c", "-o", path])
        library = ctypes.CDLL(str(path))
    library.baseline_solve.argtypes = [ctypes.c_void_p, ctypes.c_int, ctypes.c_double]

    def solve() -> Array:
        pressure = work.pressure.astype(float)
        library.baseline_solve(pressure.ctypes.data, work.steps, work.courant)
        return pressure

    yield Form(solve, np.asarray, warm=True)
