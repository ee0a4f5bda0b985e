"""What a sample should hold, for oracle.py: its sources and medium, rebuilt from its record, and solved.

It shares no code with the product, which is the point: keep it that way.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
from oracle_solver import (
    Array,
    Problem,
    Survey,
    Unchecked,
    acoustic,
    advection,
    heat,
    lagrange,
    may_fade,
    unfold,
)

MIRRORS = {"wall": 1, "free": -1, "fixed": -1}


def smooth_step(t: Array) -> Array:
    """The chance of at least 5 successes in 9 trials, each of which has the chance t."""
    t = np.clip(t, 0, 1)
    return np.asarray(sum(math.comb(9, j) * t**j * (1 - t) ** (9 - j) for j in range(5, 10)))


def fade(problem: Problem, axis: int, end: int, width: float, clearance: float) -> Array:
    """What a side leaves of a source whose crest comes this near."""
    length, x = problem.shape[axis] * problem.h, problem.points()[axis]
    share = np.sqrt(1 - np.clip(clearance / (3 * width), 0, 1) ** 2)
    return smooth_step((length - x if end else x) / min(4 * width, length / 2) + 1 - share)


def images(problem: Problem, axis: int, position: float, reach: float) -> list[tuple[float, int]]:
    """The places and signs of a point and its images along an axis, as far as they can reach the domain."""
    length = problem.shape[axis] * problem.h
    turns = int(reach / length) + 2
    if problem.periodic(axis):
        return [(position + m * length, 1) for m in range(-turns, turns + 1)]
    found = [(position, 1)]
    for first in (0, 1):
        place, sign = position, 1
        for end in (np.arange(turns) + first) % 2:
            place, sign = 2 * end * length - place, sign * MIRRORS.get(problem.sides[axis][end], 0)
            found += [(place, sign)] if sign else []
    return found


def shell(problem: Problem, source: dict[str, Any]) -> Array:
    position, width, radius = source["position"], source["width"], source.get("radius", 0)
    axes, points, total = range(len(problem.shape)), problem.points(), np.zeros(problem.shape)
    for image in itertools.product(*(images(problem, a, position[a], radius + 6 * width) for a in axes)):
        distance = np.sqrt(sum((x - place) ** 2 for x, (place, _) in zip(points, image, strict=True)))
        total += math.prod(sign for _, sign in image) * np.exp(-(((distance - radius) / width) ** 2))
    for a, end in itertools.product(axes, (0, 1)):
        if problem.sides[a][end] == "open":
            distance = problem.shape[a] * problem.h - position[a] if end else position[a]
            total *= fade(problem, a, end, width, distance - radius)
    return total


def front(problem: Problem, source: dict[str, Any]) -> Array:
    position, width, normal = np.array(source["position"]), source["width"], np.array(source["normal"])
    axes, points, lengths = range(len(normal)), problem.points(), np.array(problem.shape) * problem.h
    across = [a for a in axes if abs(normal[a]) > 1e-9]
    if len(across) == 1:
        crests = [
            (normal[across[0]] * x, s) for x, s in images(problem, across[0], position[across[0]], 6 * width)
        ]
    else:
        turns = itertools.product(*(range(-8, 9) if problem.periodic(a) else [0] for a in axes))
        heights = np.sort((position + np.array(list(turns)) * lengths) @ normal)
        crests = [(height, 1) for height in heights[np.diff(heights, prepend=-np.inf) > 1e-5 * lengths.min()]]
    along, total = sum(n * x for n, x in zip(normal, points, strict=True)), np.zeros(problem.shape)
    for height, sign in crests:
        if np.min(along) - 6 * width < height < np.max(along) + 6 * width:
            total += sign * np.exp(-(((along - height) / width) ** 2))
    corners = np.array(list(itertools.product(*((0, length) for length in lengths))))
    for a, end in itertools.product(axes, (0, 1)):
        side = problem.sides[a][end]
        if side == "periodic" or (side == "wall" and a not in across) or (side in MIRRORS and across == [a]):
            continue
        heights = (corners[corners[:, a] == end * lengths[a]] - position) @ normal
        repeats = any(problem.periodic(b) for b in across)
        total *= fade(problem, a, end, width, 0 if repeats else max(heights.min(), -heights.max()))
    return total


def render(problem: Problem, sources: list[dict[str, Any]]) -> Array:
    """The sum of the sources, with their images and fades."""
    total = np.zeros(problem.shape)
    for source in sources:
        if source["type"] not in ("point", "ring", "front"):
            raise Unchecked(source["type"])
        total += source["amplitude"] * (front if source["type"] == "front" else shell)(problem, source)
    return total


def series_at_fine_points(values: Array, fine: Problem, cutoff: float) -> Array:
    """A Fourier series, from its values on the configured grid."""
    for a, n in enumerate(values.shape):
        cycles = int(cutoff * fine.shape[a] / max(fine.shape) + 1e-9)
        if 2 * cycles >= n:
            raise Unchecked("a random field that the stored grid does not resolve")
        here, there = ((np.arange(m) + fine.centre(a)) / m for m in (n, fine.shape[a]))
        matrix = sum(np.cos(2 * np.pi * k * (there[:, None] - here)) for k in range(-cycles, cycles + 1))
        values = np.moveaxis(np.tensordot(np.asarray(matrix) / n, values, (1, a)), 0, a)
    return values


def refined_start(fine: Problem, sources: list[dict[str, Any]], start: Array) -> Array:
    kinds = {source["type"] for source in sources}
    if kinds == {"random_field"} and all(fine.periodic(a) for a in range(start.ndim)):
        return series_at_fine_points(start, fine, max(source["cutoff"] for source in sources))
    if kinds != {"file"}:
        return render(fine, sources)
    start = unfold(start, fine, 0, False)
    for a, n in enumerate(fine.shape):
        start = lagrange(start, a, (np.arange(n) + fine.centre(a)) / fine.refine - fine.centre(a), 16)
    return start


def paint(problem: Problem, drawn: dict[str, Any], points: list[Array]) -> Array:
    """Layers or inclusions at these points, which lie in the domain."""
    lengths, values = np.array(problem.shape) * problem.h, np.full(problem.shape, float(drawn["background"]))

    def dot(vector: Any, offset: list[Array]) -> Any:
        return sum(v * d for v, d in zip(vector, offset, strict=True))

    for shape in drawn["shapes"]:
        offset = [x - x0 for x, x0 in zip(points, shape["position"], strict=True)]
        if shape["type"] == "interface":
            ripple = np.sin(2 * np.pi * (dot(shape["cycles"] / lengths, offset) + shape["phase"]))
            depth = lengths[shape["cycles"].index(0)]
            inside = dot(shape["normal"], offset) >= shape["curvature"] * depth * ripple
        else:
            offset = [
                d - problem.periodic(a) * lengths[a] * np.rint(d / lengths[a]) for a, d in enumerate(offset)
            ]
            semi_axes = zip(("first_axis", "second_axis", "third_axis"), shape["semi_axes"], strict=False)
            inside = sum((dot(shape[key], offset) / size) ** 2 for key, size in semi_axes) <= 1
        values = np.where(inside, shape["value"], values)
    return values


def material(fine: Problem, setting: Any, drawn: Any, stored: Any) -> Callable[[Array], Array]:
    """What the solver sees of a material, as a function of a shift of its points, in cells."""
    kind = drawn["type"] if isinstance(drawn, dict) else "uniform"
    if kind == "random_field" and setting.get("scale") == "log":
        kind = "random_field on a log scale"
    if kind == "inclusions" and isinstance(drawn["background"], dict):
        kind = "inclusions over another"
    if kind == "random_field" and fine.refine > 1:
        middle, half = np.mean(setting["range"]), np.ptp(setting["range"]) / 2
        squeezed = (stored.astype(float) - middle) / half
        series = series_at_fine_points(squeezed / np.sqrt(1 - squeezed**2), fine, drawn["cutoff"])
        stored = middle + half * series / np.sqrt(1 + series**2)

    def values(shift: Array) -> Array:
        if kind in ("uniform", "random_field"):
            return np.full(fine.shape, drawn if kind == "uniform" else stored, dtype=float)
        if kind == "file":
            cells = [
                np.floor((np.arange(n) + fine.centre(a) + shift[a]) / fine.refine + 0.5 - fine.centre(a))
                for a, n in enumerate(fine.shape)
            ]
            return stored[np.ix_(*[c.astype(int) % n for c, n in zip(cells, stored.shape, strict=True)])]
        if kind not in ("layers", "inclusions"):
            raise Unchecked(f"a medium of type {kind} between its stored points")
        moved = zip(fine.points(), shift, fine.shape, strict=True)
        return paint(fine, drawn, [(x + s * fine.h) % (n * fine.h) for x, s, n in moved])

    return values


def area_average(field: Array, shape: tuple[int, ...], problem: Problem) -> Array:
    for axis, (n, m) in enumerate(zip(field.shape, shape, strict=False)):
        if n == m:
            continue
        ratio, cell = n / m, np.arange(-n, 2 * n)
        left = (np.arange(m) * ratio - (ratio - 1) / 2 * problem.periodic(axis))[:, None]
        overlap = np.clip(np.minimum(left + ratio, cell + 1) - np.maximum(left, cell), 0, None)
        field = np.moveaxis(np.tensordot(overlap.reshape(m, 3, n).sum(1) / ratio, field, (1, axis)), 0, axis)
    return field


def stored_bits(config: dict[str, Any]) -> int:
    return min(np.finfo(config["output"]["dtype"]).nmant, config["output"].get("mantissa_bits") or 52)


def initial_sources(drawn: dict[str, Any]) -> list[dict[str, Any]]:
    return [source for source in drawn.get("sources", ()) if source["type"] != "emitter"]


def solve(
    problem: Problem,
    config: dict[str, Any],
    drawn: dict[str, Any],
    start: Array,
    stored: dict[str, Array],
    survey: Survey,
) -> tuple[Iterator[dict[str, Array]], float]:
    """The later frames, and the distance from them that the scheme allows itself."""
    fine, sources = problem.refined(config["solver"].get("refine", 1)), initial_sources(drawn)
    if fine.refine > 1:
        start = refined_start(fine, sources, start)
    if problem.equation == "advection":
        return advection(fine, start, drawn["equation"]["velocity"]), 0
    if problem.equation == "heat":
        return heat(fine, start, drawn["equation"]["diffusivity"]), 0
    if any(source.get("travel", "both") != "both" for source in sources):
        raise Unchecked("a travelling front")
    keys, modulus = {"speed": "speed_of_sound", "density": "density"}, drawn["medium"].get("bulk_modulus")
    # What is not stored is the same in all samples.
    medium: list[Any] = [stored.get(name, drawn["medium"].get(key)) for key, name in keys.items()]
    if modulus:
        medium[0] = np.sqrt(modulus / np.asarray(medium[1], float))
    if any(np.ndim(m) and m.shape != problem.shape for m in medium):
        raise Unchecked("a resampled medium")
    if any(np.ndim(m) for m in medium) and stored_bits(config) < 23:
        raise Unchecked("a rounded medium")
    setting, averages = config["medium"]["density"], config["medium"].get("sampling") == "average"
    kind = setting.get("type") if isinstance(setting, dict) else None
    interpolates = problem.scheme == "chebyshev" and problem.order > 2
    if any("medium" in family for family in config.get("families", ())) and (interpolates or fine.refine > 1):
        raise Unchecked("a family's medium between its stored points")
    if kind == "random_field":
        fine.lowest_density = setting["range"][0]
    elif interpolates and kind in ("bumps", "corners", "choice"):
        raise Unchecked(f"a density of type {kind} on the faces")
    if averages and fine.refine > 1:
        raise Unchecked("cell means on a finer grid")
    if fine.refine > 1:
        density = material(fine, setting, drawn["medium"]["density"], medium[1])
        speed = (
            (lambda shift: np.sqrt(modulus / density(shift)))
            if modulus
            else material(fine, config["medium"]["speed"], drawn["medium"]["speed"], medium[0])
        )
        unmoved = np.zeros(len(fine.shape))
        medium = [speed(unmoved), density(unmoved)]
    return acoustic(fine, start, *medium, survey=survey), may_fade(fine, start, *medium)
