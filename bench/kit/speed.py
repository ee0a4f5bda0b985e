"""The steps that run parts of the benchmark."""

import importlib.util
import json
from collections.abc import Iterator
from dataclasses import replace

from .. import limits, solvers, storage
from ..cases import Case, cases_for
from ..markdown import number, table
from ..native import output_of
from .presets import TINY
from .runner import Kit, Skipped

STREAM_COUNTS = [1, 4, 8]


def shortened(case: Case) -> Case:
    """gen bench takes at least one batch on every stream, which `plain` needs long for at full size."""
    if case.single or case.is_spectral or case.updates < 1e9:
        return case
    return replace(case, changes=case.changes | {"samples": 64})


def cases(kit: Kit) -> list[Case]:
    if kit.quick:
        return [replace(cases_for("cuda")[0], shape=(16, 16), steps=2, changes={"samples": 2})]
    return [shortened(case) for case in cases_for("cuda")]


def by_kernel(kit: Kit) -> Iterator[str]:
    hardware = limits.measure(kit.trial)
    kit.require(bool(hardware) or kit.quick, "the limits were not measured")  # the emulator has no probe
    for solved in solvers.tables(kit.trial, cases(kit), hardware):
        yield f"{limits.as_table(kit.trial, hardware)}\n\n{solved}".strip()


def by_stream_count(kit: Kit) -> Iterator[str]:
    """gen bench's own cases, which one process runs through faster than a process each would."""
    rates: dict[tuple[str, str], list[str]] = {}
    changes = [
        f"--set={key}={json.dumps(value)}" for key, value in (TINY | {"samples": 2}).items()
    ] * kit.quick
    for done, streams in enumerate(STREAM_COUNTS, 1):
        options = ["--json", "--device=cuda:0", "--streams", streams, "--seconds", kit.trial.seconds / 4]
        for row in json.loads(output_of([kit.gen, "bench", *options, *changes])):
            rates.setdefault((row["case"], f"`{row['kernel']}`"), []).append(number(row["samples_per_s"]))
            kit.trial.figures[f"streams:{streams} {row['case']} {row['kernel']}"] = row["samples_per_s"]
        head = ["Case", "Kernel", *(f"Samples/s, {count} at once" for count in STREAM_COUNTS[:done])]
        yield table(head, [[*key, *values] for key, values in rates.items()])


def to_tmpfs(kit: Kit) -> Iterator[str]:
    if not kit.in_memory:
        raise Skipped("the folder in memory is missing, or has less than 9 GB free; see --tmpfs")
    samples, changes = (1, TINY | {"samples": 2}) if kit.quick else (400, {})
    yield storage.measure(kit.trial, {"tmpfs": kit.scratch}, samples, changes)


def beside(peer: str, kit: Kit) -> Iterator[str]:
    package = peer.partition("_")[0]
    if not importlib.util.find_spec(package):
        raise Skipped(f"{package} is not installed")
    kit.trial.peers = [peer]
    yield from solvers.tables(kit.trial, cases(kit)[:1], {})
    kit.require(f"main {peer}" in kit.trial.figures, "the peer was not measured")
