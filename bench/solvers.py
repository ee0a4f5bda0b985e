"""Solver speed: wavegen's kernels and the peers on one case, each compared with a float64 solution."""

import math
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from . import race
from .cases import PEERS, Case
from .limits import Limits, threads_text
from .markdown import number, ratio, share, table
from .native import Unmeasured
from .process import Processes
from .race import Entrant
from .targets import TARGETS
from .trial import Trial, progress

OUR_TOLERANCE = 1e-4
# The plainest loops make the answer up to this many cell updates, and the generic sweep above it.
MOST_FOR_REFERENCE = 2e7
# On larger grids float64 would take longer than all the timings, so wavegen and the peers check each other.
MOST_CELLS_IN_FLOAT64 = 1e6


def write_reference(trial: Trial, case: Case, folder: Path) -> Path:
    engine = "reference" if case.updates <= MOST_FOR_REFERENCE else "stencil"
    changes = {"solver.engine": engine, "solver.precision": "float64", "solver.fft": None}
    return trial.write_samples(case.check_settings() | changes, 1, folder, case.preset)


def our_error(trial: Trial, processes: Processes, case: Case, reference: Path, folder: Path) -> float:
    ours = trial.write_samples(case.check_settings(), 1, folder, case.preset)
    found = processes.get("compare", None).ask("compare", ours, reference)
    if found["steps"] != case.steps:
        raise Unmeasured(f"the preset takes {found['steps']} steps; correct its case in bench/cases.py")
    if not found["error"] <= OUR_TOLERANCE:
        raise Unmeasured(f"its result is {found['error']:.2g} from the reference")
    return float(found["error"])


def batches_for(trial: Trial, case: Case, peer: str) -> list[int]:
    if case.single:
        return [1]
    if trial.device == "cuda":
        return [16, 256]
    # A call of Deepwave costs milliseconds, which a batch shares.
    return [1, 4] if peer.startswith("deepwave") and case.updates < 5e7 else [1]


def ready_peers(
    trial: Trial, processes: Processes, case: Case, peers: list[str], reference: Path
) -> list[Entrant]:
    entrants = []
    for peer in peers:
        progress(f"{case.title}: {PEERS[peer]}")
        process, batches = processes.get(peer.partition("_")[0], case.threads), batches_for(trial, case, peer)
        try:
            entrants.append(race.peer(trial, process, peer, PEERS[peer], reference, batches, case.tolerance))
        except Unmeasured as reason:
            trial.give_up(f"{PEERS[peer]} at {case.title}", reason)
    return entrants


def ready_kernels(trial: Trial, case: Case) -> list[Entrant]:
    problem = trial, case.settings(), case.threads, case.preset
    if not trial.brief:
        return race.kernels(*problem)
    entrants = [race.kernel(*problem)]
    named = {name for target in TARGETS[trial.device] for name in (target.figure, target.divisor)}
    if f"{case.name} plain" in named and entrants[0].key != "plain":
        entrants.append(race.kernel(*problem, name="plain"))
    return entrants


def run_case(trial: Trial, processes: Processes, case: Case) -> list[Entrant]:
    progress(f"{case.title}: wavegen")
    entrants = ready_kernels(trial, case)
    if other := case.beside:
        settings, threads = case.settings() | other.changes, other.threads or case.threads
        first = race.kernel(trial, settings, threads, case.preset, team="beside")
        entrants.append(replace(first, key="beside", program=f"{first.program}, {other.what}"))
    if peers := [peer for peer in case.peers if peer in trial.peers]:
        with tempfile.TemporaryDirectory() as folder:
            if math.prod(case.shape) > MOST_CELLS_IN_FLOAT64:
                reference = trial.write_samples(case.check_settings(), 1, Path(folder), case.preset)
            else:
                reference = write_reference(trial, case, Path(folder, "reference"))
                entrants[0].error = our_error(trial, processes, case, reference, Path(folder, "ours"))
            entrants += ready_peers(trial, processes, case, peers, reference)
    progress(f"{case.title}: repeats")
    return race.run(trial, case.name, entrants)


def note_limits(trial: Trial, case: Case, limits: Limits | None) -> None:
    """All are in samples a second; `gcell` is the rate that makes 1 Gcell/s."""
    figures = {"gcell": 1e9 / case.updates}
    if limits and case.fields:
        figures["arithmetic"] = limits.by_arithmetic(case.fields) / case.updates
        figures["memory"] = limits.by_memory(case.fields) / case.updates
    trial.figures |= {f"{case.name} {name}": value for name, value in figures.items()}


def rows_of(trial: Trial, case: Case, entrants: list[Entrant]) -> list[list[str]]:
    rows = []
    for entrant in entrants:
        rate, is_first = entrant.rate, entrant is entrants[0]
        limits = [trial.figures.get(f"{case.name} {name}") for name in ("arithmetic", "memory")]
        row = [case.title, threads_text(trial, case.threads)] if is_first else ["", ""]
        row += [", ".join(filter(None, [entrant.program, entrant.remark])), entrant.text]
        takes_no_steps = "spectral" in entrant.program or entrant.key == "jax_fft"
        row += ["" if takes_no_steps else number(rate * case.updates / 1e9)]
        row += ["" if is_first else ratio(entrants[0].rate / rate)]
        row += ["" if entrant.error is None else f"{entrant.error:.0e}"]
        rows.append(
            row + [share(rate / limit) if limit and entrant.team == "wavegen" else "" for limit in limits]
        )
    return rows


def tables(
    trial: Trial, cases: list[Case], limits: dict[int | None, Limits], shared: Processes | None = None
) -> Iterator[str]:
    """The table so far, after each case."""
    head = ["Cells and steps", "Threads", "Program", "Samples/s", "Gcell/s", "wavegen's lead", "Error"]
    rows = []
    with Processes() as own:
        processes = shared or own
        for case in cases:
            try:
                with processes.for_one_case(trial.device):
                    entrants = run_case(trial, processes, case)
            except Unmeasured as reason:
                trial.give_up(f"wavegen at {case.title}", reason, ours=True)
                continue
            note_limits(trial, case, limits.get(case.threads))
            rows += rows_of(trial, case, entrants)
            yield table([*head, "Of FP32 limit", "Of one-pass limit"], rows)
