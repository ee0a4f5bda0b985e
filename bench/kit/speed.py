"""The steps that run parts of the benchmark."""

import importlib.util
from collections.abc import Iterator
from dataclasses import replace

from .. import race, storage
from ..solvers import Case, cases_for
from .presets import TINY
from .runner import Kit, Skipped


def cases(kit: Kit) -> list[Case]:
    if kit.quick:
        return [replace(cases_for("cuda")[0], shape=(16, 16), steps=2, changes={"samples": 2})]
    return cases_for("cuda")


def by_kernel(kit: Kit) -> Iterator[str]:
    return race.tables(kit.trial, [replace(case, peers=()).contest() for case in cases(kit)])


def to_tmpfs(kit: Kit) -> Iterator[str]:
    if not kit.in_memory:
        raise Skipped("the folder in memory is missing, or has less than 9 GB free; see --tmpfs")
    samples, changes = (2, TINY | {"samples": 2}) if kit.quick else (4000, {})
    yield storage.measure(kit.trial, {"tmpfs": kit.scratch}, samples, changes)


def beside(peer: str, kit: Kit) -> Iterator[str]:
    package = peer.partition("_")[0]
    if not importlib.util.find_spec(package):
        raise Skipped(f"{package} is not installed")
    kit.trial.peers = [package]
    yield from race.tables(kit.trial, [cases(kit)[0].contest()])
    kit.require("main peer" in kit.trial.figures, "the peer was not measured")
