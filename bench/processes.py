"""Running other programs, and calling functions in other processes."""

import os
import pickle
import select
import subprocess
import sys
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

ROOT = Path(__file__).resolve().parent.parent
PATIENCE = 900  # seconds for one run or call


class Unmeasured(Exception):
    """Something could not run; the message says why, in one line."""


def cores() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def environment(gen: Path) -> dict[str, str]:
    """The variables with which Python imports the wavegen that belongs to this gen."""
    return {
        "PYTHONPATH": os.pathsep.join(filter(None, [str(ROOT / "python"), os.getenv("PYTHONPATH")])),
        "WAVEGEN_BUILD": str(gen.parent),
        # JAX would take most of a GPU's memory, which the other programs need meanwhile.
        "XLA_PYTHON_CLIENT_PREALLOCATE": "false",
    }


def _pinned(threads: int | None, **variables: str) -> dict[str, Any]:
    """Popen's arguments for running on that many cores. Some libraries size their pools by that alone."""
    chosen = cores()[:threads]
    env = os.environ | variables | {"OMP_NUM_THREADS": str(len(chosen))}
    return {"cwd": ROOT, "env": env, "preexec_fn": lambda: os.sched_setaffinity(0, chosen)}


def output_of(command: Sequence[object], threads: int | None = None, timeout: float = PATIENCE) -> str:
    argv = list(map(str, command))
    try:
        done = subprocess.run(
            argv, capture_output=True, errors="replace", timeout=timeout, **_pinned(threads)
        )
    except subprocess.TimeoutExpired:
        raise Unmeasured(f"not done after {timeout:.0f} s") from None
    except OSError as fault:
        raise Unmeasured(f"{command[0]}: {fault.strerror}") from None
    if done.returncode != 0:
        raise Unmeasured(done.stderr.strip().rpartition("\n")[2][:200] or f"exit status {done.returncode}")
    return str(done.stdout)


class Process:
    """A Python for one library, so that a crash harms no other. It stays alive between calls."""

    def __init__(self, gen: Path, threads: int | None):
        command, pipe = [sys.executable, "-c", f"from {__name__} import serve; serve()"], subprocess.PIPE
        self.child: subprocess.Popen[Any] = subprocess.Popen(
            command,
            stdin=pipe,
            stdout=pipe,
            stderr=subprocess.DEVNULL,
            **_pinned(threads, **environment(gen)),
        )

    def call(self, function: Callable[..., Any], *arguments: object) -> Any:
        assert self.child.stdin and self.child.stdout
        with suppress(BrokenPipeError):  # then no answer comes
            pickle.dump((function, arguments), self.child.stdin)
            self.child.stdin.flush()
        if not select.select([self.child.stdout], [], [], PATIENCE)[0]:
            self.close()
            raise Unmeasured(f"not done after {PATIENCE} s")
        try:
            answer = pickle.load(self.child.stdout)
        except EOFError:
            raise Unmeasured(f"its process ended with status {self.child.wait()}") from None
        if isinstance(answer, Unmeasured):
            raise answer
        return answer

    def close(self) -> None:
        self.child.kill()
        self.child.wait()


def serve() -> None:
    warnings.simplefilter("ignore")
    requests, answers = os.fdopen(0, "rb"), os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # so that nothing a library prints is taken for an answer
    while requests.peek():
        try:
            function, arguments = pickle.load(requests)
            answer = function(*arguments)
        except Exception as fault:
            answer = Unmeasured(" ".join(f"{type(fault).__name__}: {fault}".split())[:200])
        pickle.dump(answer, answers)
        answers.flush()
