"""The steps that measure speed and memory."""

import ctypes
import importlib
import importlib.util
import sys
import time
from collections.abc import Iterable, Iterator
from typing import Any

from .. import cases
from ..case import Case, report
from ..markdown import head, number, row, share
from ..processes import ROOT, Unmeasured
from ..trial import MANY, TINY
from .presets import STEPPED, generate
from .runner import Kit, Skipped

BATCH_SIZES = [8, 32, 128]
MOST_HELD_BYTES = 1.5e9
SLACK_BYTES = 0.25e9  # for the kernels' code and stacks; half of one array at 512³


def need(package: str) -> None:
    if not importlib.util.find_spec(package):
        raise Skipped(f"{package} is not installed")


def run_cases(kit: Kit, chosen: Iterable[Case]) -> Iterator[str]:
    """A quick run takes only the first."""
    yield from report(kit.trial, list(chosen)[: 1 if kit.trial.quick else None])
    for failure in kit.trial.failures():
        kit.require(False, failure)


def by_kernel(kit: Kit) -> Iterator[str]:
    return run_cases(kit, [*cases.on_the_same_scheme(kit.trial), *cases.alone(kit.trial)])


def to_tmpfs(kit: Kit) -> Iterator[str]:
    if not kit.in_memory:
        raise Skipped("the folder in memory is missing, or has less than 9 GB free; see --tmpfs")
    return run_cases(kit, [cases.storage(kit.trial, "tmpfs", kit.scratch, 4000)])


def beside(peer: str, kit: Kit) -> Iterator[str]:
    need(peer)
    kit.trial.peers = [peer]
    return run_cases(kit, (case for case in cases.on_the_same_scheme(kit.trial) if case.name == "main"))


def streamed(kit: Kit) -> Iterator[str]:
    return run_cases(kit, (case for case in cases.through_python(kit.trial) if case.group == "streamed"))


def free_bytes(device: str) -> int:
    """Of the first GPU, from its driver."""
    if device != "cuda":
        return 0
    driver, context = ctypes.CDLL("libcuda.so.1"), ctypes.c_void_p()
    free, total = ctypes.c_size_t(), ctypes.c_size_t()
    if (
        driver.cuInit(0)
        or driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
        or driver.cuCtxSetCurrent(context)
        or driver.cuMemGetInfo_v2(ctypes.byref(free), ctypes.byref(total))
    ):
        raise Unmeasured("the driver does not tell the free memory")
    return free.value


def consume(framework: Any, batches: Iterator[Any], seconds: float) -> float:
    """Samples a second."""
    start, samples = time.perf_counter(), 0
    while not samples or time.perf_counter() < start + seconds:
        batch = next(batches)
        total = framework.from_dlpack(batch["y"]).sum()
        samples += len(batch["sample"])
    float(total)  # waits for the framework
    return samples / (time.perf_counter() - start)


def feeding(package: str, kit: Kit) -> Iterator[str]:
    """The Stream, into a framework that touches every batch."""
    need(package)
    sys.path.insert(0, str(ROOT / "python"))
    wavegen, framework = map(importlib.import_module, ("wavegen", package.replace("jax", "jax.numpy")))
    trial, config = kit.trial, ROOT / "configs/ensemble.json"
    solver_rate = trial.bench("ensemble", MANY)["samples_per_s"]
    yield head("Batch size", "Samples/s", "Of `gen bench`", "Held, MB", "Planned, MB")
    for size in BATCH_SIZES[: 1 if trial.quick else None]:
        with wavegen.Stream(config, size, device=trial.device, endless=True) as stream:
            consume(framework, iter(stream), 0)  # the framework loads its kernels, and takes its own memory
            stream.close()
            before, batches = free_bytes(trial.device), iter(stream)
            consume(framework, batches, trial.seconds)
            rate = consume(framework, batches, 2 * trial.seconds)
            held = before - free_bytes(trial.device)
        kit.require(held < MOST_HELD_BYTES, f"with batches of {size} the stream held {held:,} bytes")
        yield row(
            size, number(rate), share(rate / solver_rate), number(held / 1e6), number(stream.memory / 1e6)
        )


def planned_and_peak(kit: Kit, size: int) -> tuple[float, float | None]:
    """Half a dataset, which has no preview, in enough samples for NVML to see the peak."""
    shard, steps = (1, 2) if kit.trial.quick else (4, 400)  # too many steps for the planner to try on the CPU
    settings = (
        TINY | STEPPED | {"samples": 2 * shard, "grid": {"shape": [size] * 3}, "time": {"steps": steps}}
    )
    settings |= {"output.shape": [8] * 3, "output.samples_per_shard": shard}
    planned = kit.trial.bench("ensemble", settings, "--streams", 1, "--kernel", "marching")["device_bytes"]
    gpus = generate(kit, f"cube{size}", "ensemble", settings, "--streams", 1, "--task", "0/2")["gpus"]
    return planned, gpus[0]["peak_bytes"] if gpus else None


def memory(kit: Kit) -> Iterator[str]:
    """What a large run takes of the card, against what was planned."""
    size = 12 if kit.trial.quick else 512
    (small_plan, small_peak), (planned, peak) = planned_and_peak(kit, 8), planned_and_peak(kit, size)
    yield f"One stream at {size}³ is planned to take {number(planned / 1e9)} GB."
    if peak is None or small_peak is None:
        yield "NVML does not say what it took."
        return
    used = peak - (small_peak - small_plan)  # NVML also counts the driver's reserve and the context
    kit.require(
        abs(used - planned) <= SLACK_BYTES, "the memory used is not that planned, or the card is shared"
    )
    yield f"It took {number(used / 1e9)} GB, and the whole card's peak was {number(peak / 1e9)} GB."
