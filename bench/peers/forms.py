"""One step of a uniform periodic medium on arrays [sample, x, y], for JAX or PyTorch as `xp`.

v -= C grad p, and then p -= C div v, where C is the Courant number. Which form is fastest depends on the
compiler and the device, so the benchmark times those that users try, and keeps the best.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .work import Work

Step = Callable[[Any, Any, Sequence[Any], float], tuple[Any, list[Any]]]


def cut(array: Any, axis: int, start: int | None, stop: int | None) -> Any:
    return array[(slice(None),) * axis + (slice(start, stop),)]


def difference(array: Any, axis: int) -> Any:
    return cut(array, axis, 1, None) - cut(array, axis, None, -1)


def rolled(xp: Any, p: Any, v: Sequence[Any], courant: float) -> tuple[Any, list[Any]]:
    """An axis has as many faces as cells."""
    v = [u - courant * (p - xp.roll(p, 1, a)) for a, u in enumerate(v, 1)]
    return p - courant * sum(xp.roll(u, -1, a) - u for a, u in enumerate(v, 1)), v


def padded(xp: Any, p: Any, v: Sequence[Any], courant: float) -> tuple[Any, list[Any]]:
    """An axis has one more face than cells, and pressure gets ghost cells."""
    ghosted = [xp.concatenate([cut(p, a, -1, None), p, cut(p, a, 0, 1)], a) for a in range(1, p.ndim)]
    v = [u - courant * difference(ghosted[a - 1], a) for a, u in enumerate(v, 1)]
    return p - courant * sum(difference(u, a) for a, u in enumerate(v, 1)), v


def joined(xp: Any, p: Any, v: Sequence[Any], courant: float) -> tuple[Any, list[Any]]:
    """As `padded`, but the outer faces are updated apart, so the inner loops have no wrap to compute."""
    faces = []
    for a, u in enumerate(v, 1):
        outer = cut(u, a, 0, 1) - courant * (cut(p, a, 0, 1) - cut(p, a, -1, None))
        faces.append(xp.concatenate([outer, cut(u, a, 1, -1) - courant * difference(p, a), outer], a))
    return p - courant * sum(difference(u, a) for a, u in enumerate(faces, 1)), faces


def at_rest(work: Work, form: Step, batch: int, upload: Callable[[Any], Any]) -> tuple[Any, list[Any]]:
    """The pressure and the velocities that a form takes at the first step."""
    p = np.repeat(work.pressure[None], batch, 0)
    shapes = np.add(p.shape, np.eye(p.ndim, dtype=int)[1:] * (form is not rolled))
    return upload(p), [upload(np.zeros(shape, p.dtype)) for shape in shapes]
