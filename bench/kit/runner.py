"""Running one step in a process of its own, so that a crash or a hang costs only that step."""

import contextlib
import multiprocessing
import os
import signal
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

from ..processes import Unmeasured
from ..trial import Trial

LOG_LINES = 60
NOTES = ("markdown", "failures", "skips", "log")  # the files in which a step leaves what it has found


class Skipped(Exception):
    """This node lacks what the step needs; the message says what."""


@dataclass
class Kit:
    """What a step works with."""

    trial: Trial
    scratch: Path
    in_memory: bool  # whether the scratch folder is

    def note(self, name: str, text: object) -> None:
        with open(self.scratch / name, "a", encoding="utf-8") as file:
            print(text, file=file)

    def require(self, fact: bool, otherwise: str) -> None:
        """Fail the step, but go on with it."""
        if not fact:
            self.note("failures", otherwise)


@dataclass(frozen=True)
class Step:
    name: str
    title: str
    seconds: float
    work: Callable[[Kit], Iterator[str]]  # yields lines of Markdown, which are kept if time runs out


@dataclass
class Outcome:
    name: str
    title: str
    verdict: str  # passed, failed, skipped or timed out
    seconds: float
    markdown: str
    reasons: list[str]
    log: str  # the end of what a bad step printed

    @property
    def is_bad(self) -> bool:
        return self.verdict not in ("passed", "skipped")


def work_in_child(step: Step, kit: Kit, temporary: str) -> None:
    os.setsid()
    log = os.open(kit.scratch / "log", os.O_WRONLY | os.O_APPEND)
    for stream in (1, 2):
        os.dup2(log, stream)
    os.environ["TMPDIR"] = tempfile.tempdir = temporary  # a step that is killed cannot tidy up
    try:
        for line in step.work(kit):
            kit.note("markdown", line)
    except (Skipped, Unmeasured) as reason:
        kit.note("skips" if isinstance(reason, Skipped) else "failures", reason)


def run_step(step: Step, trial: Trial, tmpfs: Path | None, is_late: Callable[[], bool]) -> Outcome:
    start = time.monotonic()
    with (
        tempfile.TemporaryDirectory(
            prefix="wavegen-check-", dir=tmpfs, ignore_cleanup_errors=True
        ) as scratch,
        tempfile.TemporaryDirectory(prefix="wavegen-step-", ignore_cleanup_errors=True) as temporary,
    ):
        kit = Kit(trial, Path(scratch), tmpfs is not None)
        for name in NOTES:
            (kit.scratch / name).touch()
        child = multiprocessing.get_context("fork").Process(target=work_in_child, args=(step, kit, temporary))
        child.start()
        assert child.pid is not None
        try:
            # Its own children inherit the pipe that a longer join would wait on.
            while child.is_alive() and not is_late():
                child.join(0.05)
            late = child.is_alive()
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(child.pid, signal.SIGKILL)
            child.kill()
        child.join(1)
        markdown, failures, skips, log = (
            (kit.scratch / name).read_text("utf-8", "replace") for name in NOTES
        )
    is_bad = late or child.exitcode != 0 or bool(failures)
    verdict = "timed out" if late else "failed" if is_bad else "skipped" if skips else "passed"
    seconds, tail = round(time.monotonic() - start, 1), "\n".join(log.splitlines()[-LOG_LINES:]) * is_bad
    return Outcome(
        step.name, step.title, verdict, seconds, markdown.strip("\n"), (failures + skips).splitlines(), tail
    )
