"""Calling functions in another process, so that each library has one to itself and a crash harms no other."""

import os
import pickle
import select
import subprocess
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from .native import PATIENCE, Unmeasured, pinned


class Process:
    """It stays alive between calls, so that its repeats can take turns with wavegen's at no cost."""

    def __init__(self, gen: Path, threads: int | None):
        options, command = pinned(threads), [sys.executable, "-m", __name__]
        options["env"] |= {"WAVEGEN_BUILD": str(gen.parent)}
        self.child: subprocess.Popen[Any] = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, **options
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


if __name__ == "__main__":
    serve()
