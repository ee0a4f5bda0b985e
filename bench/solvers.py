"""Solver speed: wavegen's kernels and the peers on one case, once their results agree."""

import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import h5py

from . import race, truth
from .cases import PEERS, Case
from .limits import Limits, threads_text
from .markdown import number, ratio, share, table
from .native import Unmeasured, output_of
from .process import Processes
from .race import Entrant
from .trial import Trial, progress

EXACT = 1e-5


def exact_error(trial: Trial, case: Case) -> float:
    """Of the first samples of a uniform periodic square, at speed 1 and from rest."""
    with (
        tempfile.TemporaryDirectory() as folder,
        h5py.File(trial.write_samples(case.settings(), 8, Path(folder), case.base), "r") as shard,
    ):
        pressure, end = shard["t0_fields/pressure"][...], shard["dimensions/time"][-1]
        crossings = end / (shard.attrs["spacing"] * pressure.shape[-1])
    error = truth.mean_error(pressure[:, -1], truth.in_uniform_medium(pressure[:, 0], crossings))
    if not error <= EXACT:
        raise Unmeasured(f"its labels are {error:.2g} from the exact ones")
    return error


def write_reference(trial: Trial, case: Case, folder: Path) -> Path:
    """The sample that the peers must reproduce."""
    path = trial.write_samples(case.check_settings(), 1, folder, case.base)
    with h5py.File(path, "r") as shard:
        if (steps := shard.attrs["steps"]) != case.steps:
            raise Unmeasured(f"the preset takes {steps} steps; correct its case in bench/cases.py")
    return path


def batches_for(trial: Trial, case: Case) -> list[int]:
    if case.single:
        return [1]
    return [16, 256] if trial.device == "cuda" else [1]


def ready_peers(
    trial: Trial, processes: Processes, case: Case, peers: list[str], reference: Path
) -> list[Entrant]:
    entrants = []
    for peer in peers:
        progress(f"{case.title}: {PEERS[peer]}")
        process, batches = processes.get(peer.partition("_")[0], case.threads), batches_for(trial, case)
        try:
            entrants.append(race.peer(trial, process, peer, PEERS[peer], reference, batches, case.tolerance))
        except Unmeasured as reason:
            trial.give_up(f"{PEERS[peer]} at {case.title}", reason)
    return entrants


def released(old: Trial, case: Case) -> Entrant:
    """Release 1.1 on its own preset of that name, whose solver settings it tuned for an error of 0.1%."""
    version = output_of([old.gen, "--version"]).splitlines()[0]
    if " 1.1." not in version:
        raise Unmeasured(f"{old.gen} is {version}")
    (old.presets / f"{case.preset}.json").write_text(output_of([old.gen, "init", case.preset]))
    settings = {key: value for key, value in case.settings().items() if key != "solver.tolerance"}
    entrant = race.kernel(old, settings, case.threads, case.preset, team="release")
    return replace(entrant, key="release", program="wavegen 1.1")


def run_case(trial: Trial, processes: Processes, case: Case) -> list[Entrant]:
    progress(f"{case.title}: wavegen")
    problem = trial, case.settings(), case.threads, case.base
    entrants = race.kernels(*problem) if trial.device == "cuda" else [race.kernel(*problem)]
    if other := case.beside:
        settings, threads = case.settings() | other.changes, other.threads or case.threads
        first = race.kernel(trial, settings, threads, case.base, team="beside")
        entrants.append(replace(first, key="beside", program=f"wavegen, {other.what}"))
    with tempfile.TemporaryDirectory() as folder:
        if trial.release and case.group == "presets":
            try:
                entrants.append(released(replace(trial, gen=trial.release, presets=Path(folder)), case))
            except Unmeasured as reason:
                trial.give_up(f"wavegen 1.1 at {case.title}", reason)
        if peers := [peer for peer in case.peers if peer in trial.peers]:
            ready = ready_peers(trial, processes, case, peers, write_reference(trial, case, Path(folder)))
            entrants[0].error = next((entrant.our_error for entrant in ready), None)
            entrants += ready
            if case.is_spectral:
                entrants[0].error = exact_error(trial, case)
        if set(case.peers) - {entrant.key for entrant in entrants}:
            trial.doubtful.append(f"{case.name} peer")
        progress(f"{case.title}: repeats")
        return race.run(trial, case.name, entrants)


def note_limits(trial: Trial, case: Case, limits: Limits | None) -> None:
    """All are in samples a second; `gcell` is the rate that makes 1 Gcell/s."""
    figures = {"gcell": 1e9 / case.updates} if case.updates else {}
    if limits and case.fields:
        figures["arithmetic"] = limits.by_arithmetic() / case.updates
        figures["memory"] = limits.by_memory(case.fields) / case.updates
    trial.figures |= {f"{case.name} {name}": value for name, value in figures.items()}


def rows_of(trial: Trial, case: Case, entrants: list[Entrant]) -> list[list[str]]:
    rows = []
    for entrant in entrants:
        rate, is_first = entrant.rate, entrant is entrants[0]
        limits = [trial.figures.get(f"{case.name} {name}") for name in ("arithmetic", "memory")]
        row = [case.title, threads_text(trial, case.threads)] if is_first else ["", ""]
        row += [", ".join(filter(None, [entrant.program, entrant.remark])), entrant.text]
        takes_steps = case.updates and not (case.is_spectral and entrant.team == "wavegen")
        row += [number(rate * case.updates / 1e9) if takes_steps else ""]
        row += ["" if is_first else ratio(entrants[0].rate / rate)]
        row += ["" if entrant.error is None else f"{entrant.error:.0e}"]
        if trial.device == "cuda":
            row += [share(rate / limit) if limit and entrant.team == "wavegen" else "" for limit in limits]
        rows.append(row)
    return rows


def tables(
    trial: Trial, cases: list[Case], limits: dict[int | None, Limits], shared: Processes | None = None
) -> Iterator[str]:
    """The table so far, after each case."""
    head = ["Cells and steps", "Threads", "Program", "Samples/s", "Gcell/s", "wavegen's lead", "Error"]
    head += ["Of FP32 limit", "Of one-pass limit"] * (trial.device == "cuda")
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
            yield table(head, rows)
