"""Samples a second at equal error: wavegen given only its tolerance, beside the peers at their best."""

from dataclasses import replace
from functools import partial

from .labels import END, MEDIA, SAMPLES, Labels
from .peers.work import LabelWork
from .race import Contest, Race
from .rivals import ERRORS, ROWS, Setting, found, stable_steps
from .seismic import Traces
from .trial import Trial

RIVALS = {"deepwave": "Deepwave's steps alone", "devito": "Devito with the Bessel sum"}


def enter_ours(race: Race, labels: Labels | Traces, asked: float, bound: float) -> None:
    """A tolerance bounds a whole dataset's mean. These few samples may be harder, and then it is lowered."""
    for tolerance in [round(asked * share, 9) for share in (1, 0.8, 0.6)]:
        if (error := labels.error_at(tolerance)) <= bound:
            break
    entrant = race.wavegen_within(labels.preset, labels.settings(tolerance), error, bound)
    entrant.remark = f"`solver.tolerance` {tolerance}"


def enter_rival(race: Race, labels: Labels, library: str, setting: Setting, bound: float) -> None:
    pressure, speed = labels.inputs(setting.cells)
    if library == "deepwave":  # it refuses a step that the fastest cell alone would not allow
        least = stable_steps(setting.order, setting.cells, 1.001 * speed.max())
        setting = replace(setting, steps=max(setting.steps, least))
    work = LabelWork(pressure, speed, labels.answer, setting.order, setting.steps, END / setting.steps)
    batch = 64 if race.trial.device == "cuda" else labels.samples
    race.peer(f"{library}_labels", work, bound, [batch], library, RIVALS[library])


def enter(labels: Labels | Traces, error: str, race: Race) -> None:
    trial = race.trial
    bound = ERRORS[error] * (2 if trial.quick else 1)  # it is for the mean of more samples
    enter_ours(race, labels, ERRORS[error], bound)
    for library in ["deepwave"] if trial.device == "cuda" else RIVALS:
        if isinstance(labels, Labels):
            for setting in found(labels.medium, error, library)[: 1 if trial.quick else None]:
                enter_rival(race, labels, library, setting, bound)
        elif library in trial.peers:
            race.peer(
                f"{library}_scalar",
                labels.cheapest(bound),
                bound,
                [64 if trial.device == "cuda" else 1],
                library,
            )


def contests(trial: Trial) -> list[Contest]:
    sets: dict[str, Labels | Traces] = {
        medium: Labels(trial, medium, 2 if trial.quick else SAMPLES[medium]) for medium in MEDIA
    }
    sets["seismic"] = Traces(trial, 1 if trial.quick else 4)
    return [
        Contest(f"{name}:{error}", f"{name}, {error}", partial(enter, sets[name], error))
        for name, error in [*ROWS, ("seismic", "1%")]
    ]
