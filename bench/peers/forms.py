"""One time step on arrays [sample, x, y(, z)], for JAX or PyTorch as `xp`, in the forms that users try.

Which is fastest depends on the compiler and the device, so the benchmark times them and keeps the best.
"""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .work import Work

Step = Callable[[Any, Any, Sequence[Any], Sequence[Any], Any], tuple[Any, list[Any]]]


def cut(array: Any, axis: int, start: int | None, stop: int | None) -> Any:
    if isinstance(array, float):
        return array
    return array[(slice(None),) * axis + (slice(start, stop),)]


def difference(array: Any, axis: int) -> Any:
    return cut(array, axis, 1, None) - cut(array, axis, None, -1)


def rolled(xp: Any, p: Any, v: Sequence[Any], kicks: Sequence[Any], drift: Any) -> tuple[Any, list[Any]]:
    """An axis has as many faces as cells."""
    v = [u - kicks[a - 1] * (p - xp.roll(p, 1, a)) for a, u in enumerate(v, 1)]
    return p - drift * sum(xp.roll(u, -1, a) - u for a, u in enumerate(v, 1)), v


def padded(xp: Any, p: Any, v: Sequence[Any], kicks: Sequence[Any], drift: Any) -> tuple[Any, list[Any]]:
    """An axis has one more face than cells, and pressure gets ghost cells."""
    ghosted = [xp.concatenate([cut(p, a, -1, None), p, cut(p, a, 0, 1)], a) for a in range(1, p.ndim)]
    v = [u - kicks[a - 1] * difference(ghosted[a - 1], a) for a, u in enumerate(v, 1)]
    return p - drift * sum(difference(u, a) for a, u in enumerate(v, 1)), v


def joined(xp: Any, p: Any, v: Sequence[Any], kicks: Sequence[Any], drift: Any) -> tuple[Any, list[Any]]:
    """As `padded`, but the outer faces are updated apart, so the inner loops have no wrap to compute."""
    faces = []
    for a, (u, kick) in enumerate(zip(v, kicks, strict=True), 1):
        outer = cut(u, a, 0, 1) - cut(kick, a, 0, 1) * (cut(p, a, 0, 1) - cut(p, a, -1, None))
        inner = cut(u, a, 1, -1) - cut(kick, a, 1, -1) * difference(p, a)
        faces.append(xp.concatenate([outer, inner, outer], a))
    return p - drift * sum(difference(u, a) for a, u in enumerate(faces, 1)), faces


def arguments(work: Work, form: Step, batch: int, upload: Callable[[Any], Any]) -> tuple[Any, ...]:
    """What a form takes at the first step. Every sample has its own copy of the medium."""

    def batched(array: Any) -> Any:
        return array if isinstance(array, float) else upload(np.repeat(array[None], batch, 0))

    def on_faces(array: Any, axis: int) -> Any:
        if form is rolled or isinstance(array, float):
            return batched(array)
        return batched(np.concatenate([array, cut(array, axis, 0, 1)], axis))

    v = [on_faces(np.zeros_like(work.pressure), a) for a in range(work.pressure.ndim)]
    kicks = [on_faces(kick, a) for a, kick in enumerate(work.kicks())]
    return batched(work.pressure), v, kicks, batched(work.drift())
