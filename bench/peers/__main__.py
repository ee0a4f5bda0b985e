"""A peer's process: one line of JSON answers each line that it reads. bench/process.py is the other end."""

import importlib
import json
import os
import pickle
import sys
import time
import warnings
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from .work import Solver, Work

LAYERS = (5, 6, 7, 8, 9, 10, 12, 14, 16, 20, 24, 32, 48, 64)
RETURNED = 5e-4  # what wavegen lets its own layer send back, under a named scheme


def calls_per_second(solver: Solver, seconds: float) -> tuple[float, Any]:
    """Also the last call's result."""
    calls, start = 0, time.perf_counter()
    while not calls or time.perf_counter() - start < seconds:
        result, calls = solver.solve(), calls + 1
    return calls / (time.perf_counter() - start), result


@dataclass
class Request:
    peer: str
    path: str
    device: str
    batches: list[int]
    seconds: float
    tolerance: float


class Peer:
    """Its public methods are the requests."""

    def __init__(self) -> None:
        self.ready: list[tuple[Solver, int]] = []

    def prepare(self, *arguments: Any) -> dict[str, Any]:
        """Keeps the fastest form, with the thinnest layer that is good enough, under a number for `time`."""
        request = Request(*arguments)
        module = importlib.import_module(f"{__package__}.{request.peer}")
        path, read = Path(request.path), getattr(module, "read", Work.read)
        work = pickle.loads(path.read_bytes()) if path.suffix == ".pickle" else read(request.path)
        bound, ours = request.tolerance, None
        # Both layers are judged by a run in which nothing comes back.
        if work.is_open and not work.has_truth:
            far = next(module.solvers(work.unbounded(), request.device, 1))
            answer, work = work.answer, replace(work, answer=far.first(far.solve()).copy())
            if (ours := work.error(answer)) > 4 * RETURNED:
                raise ValueError(f"with no sides its result is {ours:.2g} from the reference")
            bound = max(RETURNED, ours)
        for layer in LAYERS if work.is_open else [0]:
            found = self._choose(module, replace(work, layer=layer) if layer else work, request, bound)
            if "number" in found:
                return found | {"layer": layer, "ours": ours}
        raise ValueError(f"its result is {found['error']:.2g} from the reference")

    def _choose(self, module: Any, work: Any, request: Request, bound: float) -> dict[str, Any]:
        best, error = 0.0, 0.0
        for batch in request.batches:
            for solver in module.solvers(work, request.device, batch):
                rate, result = calls_per_second(solver, 0)
                if (error := max(error, work.error(solver.first(result)))) > bound:
                    return {"error": error}
                if not solver.warm or rate * request.seconds > 1:
                    rate, _ = calls_per_second(solver, request.seconds)
                if rate * batch > best:
                    best, fastest = rate * batch, (solver, batch)
        self.ready.append(fastest)
        return {"number": len(self.ready) - 1, "samples_per_s": best, "batch": fastest[1], "error": error}

    def time(self, number: int, seconds: float) -> float:
        solver, batch = self.ready[number]
        return calls_per_second(solver, seconds)[0] * batch

    def release(self) -> None:
        self.ready.clear()


def main() -> None:
    warnings.simplefilter("ignore")
    answers = os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)  # so that nothing a library prints is taken for an answer
    peer = Peer()
    for line in sys.stdin:
        request, arguments = json.loads(line)
        try:
            answer = {"answer": getattr(peer, request)(*arguments)}
        except Exception as fault:
            answer = {"fault": " ".join(f"{type(fault).__name__}: {fault}".split())[:200]}
        print(json.dumps(answer), file=answers, flush=True)


if __name__ == "__main__":
    main()
