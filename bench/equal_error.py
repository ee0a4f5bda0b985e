"""Samples a second at equal error: wavegen given only its tolerance, beside the rivals at their best."""

import tempfile
from dataclasses import replace
from pathlib import Path

import numpy as np

from . import race
from .cases import PEERS
from .labels import END, MEDIA, PRESET, Labels
from .markdown import ratio, table
from .native import Unmeasured
from .process import Processes
from .race import Entrant
from .rivals import ERRORS, ROWS, Setting, found, stable_steps
from .trial import Trial, progress

RIVALS = {"deepwave": "Deepwave's steps alone", "devito": "Devito with the Bessel sum"}


def ours(labels: Labels, asked: float, bound: float) -> Entrant:
    """A tolerance bounds a whole dataset's mean. These few samples may be harder, and then it is lowered."""
    for tolerance in [round(asked * share, 9) for share in (1, 0.8, 0.6)]:
        if (error := labels.error(labels.written(tolerance)[2])) <= bound:
            break
    else:
        raise Unmeasured(f"its error is {error:.3%}")
    threads = None if labels.trial.device == "cuda" else 1
    entrant = race.kernel(labels.trial, labels.settings(tolerance), threads, PRESET)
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


def compare(labels: Labels, processes: Processes, error: str) -> list[Entrant]:
    trial, case = labels.trial, f"{labels.medium}:{error}"
    bound = ERRORS[error] * (2 if trial.quick else 1)  # it is for the mean of more samples
    progress(f"{case}: wavegen")
    entrants = [ours(labels, ERRORS[error], bound)]
    for library in ["deepwave"] if trial.device == "cuda" else RIVALS:
        if f"{library}_scalar" not in trial.peers:
            continue
        progress(f"{case}: {PEERS[f'{library}_scalar']}")
        for setting in found(labels.medium, error, library)[: 1 if trial.quick else None]:
            try:
                entrants.append(rival(labels, processes, library, setting, bound))
            except Unmeasured as reason:
                hint = "; `python -m bench.rivals` searches again" * ("reference" in str(reason))
                trial.give_up(f"{RIVALS[library]} in {case}, {setting.text}", f"{reason}{hint}")
                trial.doubtful.append(f"{case} {library}")
    progress(f"{case}: repeats")
    return race.run(trial, case, entrants)


def measure(trial: Trial, processes: Processes, groups: list[str]) -> str:
    rows, datasets = [], {medium: Labels(trial, medium, 2 if trial.quick else 8) for medium in MEDIA}
    for medium, error in (row for row in ROWS if row[0] in groups):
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
