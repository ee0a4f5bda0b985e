"""What a sample should hold, for oracle.py: its start, rebuilt from its record, and its solution.

It shares no code with the product, which is the point: keep it that way.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
import oracle_solver as solver
from oracle_grid import MIRRORS, Array, Problem, Unchecked
from oracle_solver import Frame, Material, Run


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
        if side in ("periodic", "cut"):
            continue
        if (side == "wall" and a not in across) or (side in MIRRORS and across == [a]):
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


def is_smooth(setting: Any, problem: Problem) -> bool:
    """As docs/media.md has it."""
    kind = setting.get("type") if isinstance(setting, dict) else None
    if kind in ("bumps", "choice"):
        return all(is_smooth(inner, problem) for inner in setting.get("media", [setting.get("background")]))
    if kind == "file":
        return setting.get("smooth", False) and not (
            setting.get("crop") == "random" and problem.has_side("periodic")
        )
    return kind in (None, "random_field") or (kind == "corners" and not problem.has_side("periodic"))


def drawn_setting(medium: dict[str, Any], key: str) -> Any:
    """A material's own, or that of the one that it follows."""
    setting = medium.get(key, medium["density"])
    return medium[setting["of"]] if isinstance(setting, dict) and "of" in setting else setting


def material(problem: Problem, config: dict[str, Any], key: str, values: Any) -> Material:
    if np.ndim(values) and values.shape != problem.shape:
        raise Unchecked("a resampled medium")
    if np.ndim(values) and stored_bits(config) < 23:
        raise Unchecked("a rounded medium")
    media = [config["medium"] | family.get("medium", {}) for family in config.get("families", [{}])]
    settings = [drawn_setting(medium, key) for medium in media]
    values = np.broadcast_to(values, problem.shape).astype(float)
    if not any(isinstance(setting, dict) and "type" in setting for setting in settings) and not np.ptp(
        values
    ):
        return Material(values)
    means_slow_it = key == "speed" and config["medium"].get("sampling") == "average"
    settings += [drawn_setting(medium, "density") for medium in media] * means_slow_it
    is_filled = any("density" in medium.get("obstacles", ()) for medium in media)
    if is_filled or not all(is_smooth(setting, problem) for setting in settings):
        return Material(values, "sharp")
    own = media[0].get(key)
    is_bounded = len(media) == 1 and isinstance(own, dict) and own.get("type") == "random_field"
    return Material(values, "smooth", own["range"] if is_bounded else (0, np.inf))


def density_of(
    problem: Problem, config: dict[str, Any], drawn: dict[str, Any], stored: dict[str, Array]
) -> Material:
    """With the solids, beside which it is sharp."""
    density = material(problem, config, "density", stored.get("density", drawn["medium"]["density"]))
    if "solid" not in stored:
        return density
    if density.kind == "smooth" or stored["solid"].shape != problem.shape:
        raise Unchecked("obstacles in a smooth density, or resampled ones")
    media = [config["medium"], *(family.get("medium", {}) for family in config.get("families", ()))]
    boundary = next(medium["obstacles"]["boundary"] for medium in media if "obstacles" in medium)
    return Material(density.values, "sharp", fluid=stored["solid"] == 0, boundary=boundary)


def degree_for(tolerance: float) -> int:
    """Of the spectral elements. It is even, so that a node lies on each stored point."""
    return 4 if tolerance > 5e-4 else 6 if tolerance > 5e-6 else 8


def solve(
    problem: Problem,
    config: dict[str, Any],
    drawn: dict[str, Any],
    stored: dict[str, Array],
    run: Run,
    in_flux_form: bool = False,
) -> Iterator[Frame]:
    """The later frames of a named scheme; or with "auto" and "exact" the true ones."""
    is_true = problem.scheme in ("auto", "exact")
    if problem.equation == "advection":
        method = solver.exact_advection if is_true else solver.advection
        return method(problem, run.start, drawn["equation"]["velocity"])
    if problem.equation == "heat":
        if is_true and problem.has_side("fixed") and any(s["type"] == "file" for s in drawn["sources"]):
            raise Unchecked("a file's values on a fixed side")
        method = solver.exact_heat if is_true else solver.heat
        return method(problem, run.start, drawn["equation"]["diffusivity"])
    # What is not stored is the same in all samples.
    medium = drawn["medium"]
    density = density_of(problem, config, drawn, stored)
    values = stored.get("speed_of_sound", medium.get("speed"))
    values = np.sqrt(medium["bulk_modulus"] / density.values) if values is None else values
    speed = material(problem, config, "speed", values)
    if not is_true and "solid" in stored and (problem.order, problem.refine) != (2, 1):
        raise Unchecked("a wide or refined named scheme among obstacles")
    if not is_true:
        return solver.waves(solver.Differences(problem, speed, density, in_flux_form), run)
    has_points = run.emitters or len(run.receivers)
    if speed.kind == density.kind == "uniform" and not problem.has_side("open") and not has_points:
        return solver.exact_waves(problem, run, speed.values.flat[0], density.values.flat[0])
    return solver.waves(solver.Elements(problem, speed, density, degree_for(problem.tolerance)), run)
