"""Every case of the benchmark, with the project's targets for it."""

import itertools
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from . import gradients, labels, loaders, same_scheme, surveys, whole_runs
from .case import Case, Target
from .markdown import number, share
from .processes import ROOT
from .trial import MANY, TINY, Settings, Trial

LAYERED = {"medium": {"speed": {"type": "layers", "range": [1, 2]}}}
ONE = {"samples": 1}
GPU_PEERS = ("deepwave:scalar", "jax:stencil", "torch:stencil")


def stepped(trial: Trial, shape: list[int], steps: int, frames: int = 2) -> Settings:
    """Changes `ensemble` to take these steps on this grid."""
    if trial.quick:
        shape, steps, frames = [64] * 2 if len(shape) == 2 else [32] * 3, 100, min(frames, 5)
    settings = MANY | {"grid": {"shape": shape}, "time": {"steps": steps, "frames": frames}}
    if len(shape) == 3:
        settings["families"] = [{"type": "point", "count": {"integers": [1, 4]}, "width": 0.1}]
    return settings | {"solver.scheme": "leapfrog"}


def whole(trial: Trial) -> Settings:
    """Keeps a preset's grid, time and sources."""
    return MANY | ({"time.end": None, "time.steps": 200, "time.frames": 2} if trial.quick else {})


def at_equal_error(trial: Trial) -> Iterator[Case]:
    def leads(over_deepwave: float, over_devito: float) -> list[Target]:
        on_cpu = [Target("deepwave", over_deepwave), Target("devito", over_devito)]
        return on_cpu if trial.device == "cpu" else [Target("deepwave")]

    smooth, inclusions = (labels.Labels(trial, medium) for medium in labels.MEDIA)
    yield Case("smooth:0.1%", "Smooth medium at 0.1%", partial(smooth.enter, "0.1%"), leads(8, 3))
    for error in labels.ERRORS:
        yield Case(
            f"inclusions:{error}", f"Inclusions at {error}", partial(inclusions.enter, error), leads(5, 5)
        )
    yield Case("seismic:1%", "`seismic-curved` at 1%", surveys.seismic, leads(4, 4))
    if trial.device == "cpu":
        yield Case("helmholtz", "`helmholtz` at 0.1%", surveys.helmholtz, [Target("peer", 3)])
        yield Case("elastic-fwi", "`elastic-fwi` at 1%", surveys.elastic, [Target("peer", 3)])


def on_the_same_scheme(trial: Trial) -> Iterator[Case]:
    on_cpu = trial.device == "cpu"

    def case(name: str, title: str, preset: str, settings: Settings, updates: int, *more: Target) -> Case:
        peers = GPU_PEERS if name == "main" else ["devito:scalar" if on_cpu else "deepwave:scalar"]
        enter = partial(same_scheme.against_peers, preset, settings, peers)
        targets = [Target("peer", 2 if on_cpu else None), *more]
        return Case(name, title, enter, targets, updates=0 if trial.quick else updates)

    if not on_cpu:
        settings = stepped(trial, [501, 501], 350) | (TINY if trial.quick else {})
        yield case("main", "501², 350 steps", "ensemble", settings, 501**2 * 350)
    yield Case(
        "ensemble",
        "`ensemble.json`, exact",
        partial(same_scheme.exact, whole(trial)),
        [Target("peer", 40)] * on_cpu,
    )
    for (side, words), order in itertools.product({"wall": "walls", "open": "open"}.items(), (2, 8)):
        settings = stepped(trial, [256, 256], 500) | LAYERED | {"boundary": side, "solver.order": order}
        yield case(
            f"sides:{side}:{order}", f"256², order {order}, {words}", "ensemble", settings, 256**2 * 500
        )
    settings = whole(trial) | {"solver": {"scheme": "verlet", "order": 4}}
    yield case("survey", "Seismic survey, order 4", "seismic-curved", settings, 5 * 70**2 * 1000)
    cubes = {128: 100, 256: 40} if on_cpu else {256: 200, 512: 300}  # the steps for each size
    for (n, steps), order in itertools.product(cubes.items(), (2, 8)):
        settings, updates = stepped(trial, [n] * 3, steps) | ONE | {"solver.order": order}, n**3 * steps
        on_h100 = [Target("", 160e9 / updates, number)] * ((n, order) == (512, 8))  # 160 Gcell/s
        yield case(f"cube:{n}:{order}", f"{n}³, order {order}", "ensemble", settings, updates, *on_h100)


def alone(trial: Trial) -> Iterator[Case]:
    """The rates of presets."""
    if trial.device == "cpu":
        presets = {f"well:{kind}": f"well-{kind}" for kind in ("maze", "discontinuous")}
        for (name, preset), seconds in zip(presets.items(), (0.3, 0.12), strict=True):
            enter = partial(same_scheme.against_peers, preset, whole(trial), [])
            yield Case(name, f"`{preset}` at 1%", enter, [Target("", 1 / seconds, number)])
    for preset in ("wave-gauss", "wave-layer"):
        enter = partial(same_scheme.against_peers, preset, whole(trial) | {"solver.tolerance": 0.001}, [])
        yield Case(f"presets:{preset}", f"`{preset}` at 0.1%", enter)


def against_itself(trial: Trial) -> Iterator[Case]:
    for order in (2, 8):  # both schemes reach the same times by the same step
        settings = (
            stepped(trial, [256, 256], 495, 100) | LAYERED | {"time.courant": 0.5, "solver.order": order}
        )
        exact, verlet = (settings | {"solver.scheme": scheme} for scheme in ("chebyshev", "verlet"))
        enter = partial(same_scheme.against_itself, "ensemble", exact, verlet, "`verlet`")
        title = f"100 frames with no error in time, order {order}"
        yield Case(f"frames:{order}", title, enter, [Target("beside", 1.5, is_time=True)])
    # At a tolerance of 1%, and of 0.1%, which needs more terms.
    for preset, frequency in (("seismic-curved", 15), ("wave-gauss", 8)):
        lossy = whole(trial) | {"medium.quality": 40, "medium.reference_frequency": frequency}
        enter = partial(same_scheme.against_itself, preset, lossy, whole(trial), "without attenuation")
        yield Case(
            f"loss:{preset}", f"`{preset}` with attenuation", enter, [Target("beside", 1.6, is_time=True)]
        )
    for name, title, settings in (
        ("many", "many samples", stepped(trial, [501, 501], 350)),
        ("one", "one sample of 4001²", stepped(trial, [4001, 4001], 200) | ONE),
    ):
        enter = partial(same_scheme.against_itself, "ensemble", settings, settings, "one thread")
        yield Case(f"threads:{name}", f"Two threads, {title}", enter, [Target("beside", 1.8)], threads=2)
    for preset in ["ensemble"] if trial.quick else sorted(path.stem for path in ROOT.glob("configs/*.json")):
        enter, target = partial(whole_runs.plan, preset), Target("allowed", 1, share, is_time=True)
        yield Case(f"plan:{preset}", f"The plan of `{preset}`", enter, [target])


def through_python(trial: Trial) -> Iterator[Case]:
    targets = [Target("deepwave", 10 if trial.device == "cpu" else None), Target("beside", 3.5, is_time=True)]
    yield Case("gradient", "A survey's gradient", gradients.enter, targets)
    for name in ("Stream", "Solver"):
        enter, target = partial(loaders.enter_solving, name), Target("beside", 0.85, share)
        yield Case(f"loaders:{name}", f"A {name}, of `gen bench`'s rate", enter, [target])
    for name, size, frames in (("pairs", 501, 2), ("windows", 64, 21)):
        enter = partial(loaders.enter_reading, size, frames)
        yield Case(f"loaders:{name}", f"A Dataset's first epoch of {name}", enter, [Target("peer", 1)])
    if trial.device == "cuda":
        for preset, batch, on_h100 in (("seismic-curved", 128, 10_000), ("accurate", 1024, 100_000)):
            enter, target = partial(loaders.enter_streaming, preset, batch), Target("", on_h100, number)
            yield Case(f"streamed:{preset}", f"`{preset}`, streamed in batches of {batch:,}", enter, [target])


def storage(trial: Trial, kind: str, place: Path, samples: int) -> Case:
    enter = partial(whole_runs.write, place, TINY if trial.quick else {"samples": samples})
    return Case(
        f"storage:{kind}", f"`ensemble.json` to {kind}", enter, [Target("limit", 0.85, share)], threads=0
    )


def cases(trial: Trial, disk: Path = ROOT, tmpfs: Path = Path("/dev/shm")) -> list[Case]:
    samples = 20_000 if trial.device == "cuda" else 2000
    return [
        *at_equal_error(trial),
        *on_the_same_scheme(trial),
        *alone(trial),
        *(against_itself(trial) if trial.device == "cpu" else ()),
        *through_python(trial),
        storage(trial, "disk", disk, samples),
        storage(trial, "tmpfs", tmpfs, samples),
    ]
