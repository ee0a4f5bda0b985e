"""The loops of baseline.c, which know only a uniform square."""

import ctypes
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from ..native import compile_for_this_cpu
from .work import Array, Solver, Work


def solvers(work: Work, device: str, batch: int) -> Iterator[Solver]:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "baseline.so")
        compile_for_this_cpu(
            "baseline.c", path, "-ffast-math", "-shared", "-fPIC", f"-DN={len(work.pressure)}"
        )
        library = ctypes.CDLL(str(path))
    library.baseline_solve.argtypes = [ctypes.c_void_p, ctypes.c_int, ctypes.c_double]

    def solve() -> Array:
        pressure = work.pressure.astype(float)
        library.baseline_solve(pressure.ctypes.data, work.steps, work.dt / work.spacing)
        return pressure

    yield Solver(solve, np.asarray, warm=True)
