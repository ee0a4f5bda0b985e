"""Samples a second at equal error: wavegen given only its tolerance, beside the rivals at their best."""

import pickle
import tempfile
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np

from . import race
from .cases import PEERS
from .labels import END, MEDIA, Labels
from .markdown import ratio, table
from .native import Unmeasured
from .peers.traced import TraceWork
from .process import Processes
from .race import Entrant
from .rivals import ERRORS, ROWS, Setting, found, stable_steps
from .seismic import Traces
from .trial import Trial, progress

RIVALS = {"deepwave": "Deepwave's steps alone", "devito": "Devito with the Bessel sum"}
GROUPS = [*MEDIA, "seismic"]
ALL_ROWS = [*ROWS, ("seismic", "1%")]


def ours(labels: Labels | Traces, asked: float, bound: float) -> Entrant:
    """A tolerance bounds a whole dataset's mean. These few samples may be harder, and then it is lowered."""
    for tolerance in [round(asked * share, 9) for share in (1, 0.8, 0.6)]:
        if (error := labels.error_at(tolerance)) <= bound:
            break
    else:
        raise Unmeasured(f"its error is {error:.3%}")
    threads = None if labels.trial.device == "cuda" else 1
    entrant = race.kernel(labels.trial, labels.settings(tolerance), threads, labels.preset)
    return replace(entrant, error=error, remark=f"`solver.tolerance` {tolerance}")


def rival(labels: Labels, processes: Processes, library: str, setting: Setting, bound: float) -> Entrant:
    gpu = labels.trial.device == "cuda"
    pressure, speed = labels.inputs(setting.cells)
    if library == "deepwave":  # it refuses a step that the fastest cell alone would not allow
        least = stable_steps(setting.order, setting.cells, 1.001 * speed.max())
        setting = replace(setting, steps=max(setting.steps, least))
    with tempfile.TemporaryDirectory() as folder:
        path, order, steps = Path(folder, "work.npz"), setting.order, setting.steps
        np.savez(
            path,
            pressure=pressure,
            speed=speed,
            answer=labels.answer,
            order=order,
            steps=steps,
            dt=END / steps,
        )
        process, batches = processes.get(library, None if gpu else 1), [64 if gpu else labels.samples]
        entrant = race.peer(labels.trial, process, f"{library}_labels", RIVALS[library], path, batches, bound)
    return replace(entrant, key=library, team=library, remark=setting.text)


def seismic_rival(trial: Trial, processes: Processes, library: str, work: TraceWork, bound: float) -> Entrant:
    gpu, peer = trial.device == "cuda", f"{library}_scalar"
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "work.pickle")).write_bytes(pickle.dumps(work))
        process = processes.get(library, None if gpu else 1)
        entrant = race.peer(trial, process, peer, PEERS[peer], path, [64 if gpu else 1], bound)
    return replace(entrant, key=library, team=library, remark=f"{work.text}, {entrant.remark}")


def candidates(
    labels: Labels | Traces, processes: Processes, library: str, error: str, bound: float
) -> dict[str, Callable[[], Entrant]]:
    """A rival's settings that are worth timing, the cheapest first."""
    if isinstance(labels, Traces):
        work = labels.cheapest(bound)
        return {work.text: partial(seismic_rival, labels.trial, processes, library, work, bound)}
    return {
        setting.text: partial(rival, labels, processes, library, setting, bound)
        for setting in found(labels.medium, error, library)
    }


def compare(labels: Labels | Traces, processes: Processes, error: str) -> list[Entrant]:
    trial, case = labels.trial, f"{labels.medium}:{error}"
    bound = ERRORS[error] * (2 if trial.quick else 1)  # it is for the mean of more samples
    progress(f"{case}: wavegen")
    entrants = [ours(labels, ERRORS[error], bound)]
    for library in ["deepwave"] if trial.device == "cuda" else RIVALS:
        if f"{library}_scalar" not in trial.peers:
            continue
        progress(f"{case}: {PEERS[f'{library}_scalar']}")
        settings = list(candidates(labels, processes, library, error, bound).items())
        for text, ready in settings[: 1 if trial.quick else None]:
            try:
                entrants.append(ready())
            except Unmeasured as reason:
                is_stale = "reference" in str(reason) and labels.medium in MEDIA
                hint = "; `python -m bench.rivals` searches again" * is_stale
                trial.give_up(f"{RIVALS[library]} in {case}, {text}", f"{reason}{hint}")
                trial.doubtful.append(f"{case} {library}")
    progress(f"{case}: repeats")
    return race.run(trial, case, entrants)


def measure(trial: Trial, processes: Processes, groups: list[str]) -> str:
    rows, datasets = [], dict[str, Labels | Traces](seismic=Traces(trial, 1 if trial.quick else 4))
    datasets |= {medium: Labels(trial, medium, 2 if trial.quick else 8) for medium in MEDIA}
    for medium, error in (row for row in ALL_ROWS if row[0] in groups):
        try:
            with processes.for_one_case(trial.device):
                entrants = compare(datasets[medium], processes, error)
        except Unmeasured as reason:
            trial.give_up(f"wavegen in {medium}:{error}", reason, ours=True)
            continue
        for entrant in entrants:
            is_first = entrant is entrants[0]
            row = [f"{medium}, {error}" * is_first, entrant.program, entrant.remark, f"{entrant.error:.3%}"]
            rows.append([*row, entrant.text, "" if is_first else ratio(entrants[0].rate / entrant.rate)])
    return table(["Medium and error", "Program", "Settings", "Error", "Samples/s", "wavegen's lead"], rows)
