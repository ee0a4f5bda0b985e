"""Time one peer on the first sample of a shard, and print JSON. A process each keeps the peers apart."""

import argparse
import importlib
import json
import math
import time
import warnings

import h5py

from .work import Solver, Work


def measure(solver: Solver, work: Work, seconds: float) -> tuple[float, float | None]:
    """Calls a second, and the last call's error."""
    if not solver.warm:
        solver.solve()
    calls, start = 0, time.perf_counter()
    while not calls or time.perf_counter() - start < seconds:
        result, calls = solver.solve(), calls + 1
    rate = calls / (time.perf_counter() - start)
    return rate, work.error(solver.first(result)) if solver.checked else None


def best_of(
    peer: str, work: Work, device: str, batches: list[int], seconds: float
) -> dict[str, float | None]:
    """The best rate of the peer's forms and batch sizes, with the worst error of any."""
    module = importlib.import_module(f"{__package__}.{peer}")
    rates, errors = [], []
    for batch in batches:
        for solver in module.solvers(work, device, batch):
            rate, error = measure(solver, work, seconds)
            rates.append(rate * batch)
            errors += [] if error is None else [math.inf if math.isnan(error) else error]
    return {"samples_per_s": max(rates), "error": max(errors, default=None)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reference", help="a shard")
    parser.add_argument("peer", help="a module of this package, or a shard of the same sample to compare")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--batches", type=int, nargs="+", default=[1])
    parser.add_argument("--seconds", type=float, default=1)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    work = Work.read(options.reference)
    if options.peer.endswith(".h5"):
        with h5py.File(options.peer, "r") as shard:
            print(json.dumps({"error": work.error(shard["t0_fields/pressure"][0, -1])}))
    else:
        print(json.dumps(best_of(options.peer, work, options.device, options.batches, options.seconds)))


if __name__ == "__main__":
    main()
