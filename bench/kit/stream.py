"""The Stream, feeding a framework that touches every batch."""

import ctypes
import importlib
import importlib.util
import math
import sys
import time
from collections.abc import Iterator
from typing import Any

from ..markdown import number, share, table
from ..native import ROOT, Unmeasured
from .presets import TINY
from .runner import Kit, Skipped

BATCH_SIZES = [8, 32, 128]
MOST_BYTES = 1.5e9
PRESETS = {"seismic-curved": 128, "accurate": 1024}  # and the sizes of their batches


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


def import_wavegen() -> Any:
    sys.path.insert(0, str(ROOT / "python"))
    return importlib.import_module("wavegen")


def presets(kit: Kit) -> Iterator[str]:
    """With nothing reading the batches. The first stretch, which was partly solved ahead, is left out."""
    rows, trial = [], kit.trial
    for name, size in ({"ensemble": 1} if kit.quick else PRESETS).items():
        options = {"device": trial.device} | ({"overrides": TINY, "memory": 1e6} if kit.quick else {})
        with import_wavegen().Stream(ROOT / f"configs/{name}.json", size, endless=True, **options) as stream:
            batches = iter(stream)
            next(batches)
            for seconds in (trial.seconds, 3 * trial.seconds):
                start, samples = time.perf_counter(), 0
                while not samples or time.perf_counter() < start + seconds:
                    samples += len(next(batches)["sample"])
                rate = trial.figures[f"streamed:{name} ours"] = samples / (time.perf_counter() - start)
            rows.append([f"`{name}`", number(rate), stream.description])
        yield table(["Preset", "Samples/s", "On"], rows)


def measure(package: str, kit: Kit) -> Iterator[str]:
    if not importlib.util.find_spec(package):
        raise Skipped(f"{package} is not installed")
    wavegen = import_wavegen()
    framework = importlib.import_module("jax.numpy" if package == "jax" else package)
    trial, rows = kit.trial, []
    solver_rate = trial.bench_rows({"samples": 100_000}, None)[0]["samples_per_s"]
    for size in BATCH_SIZES[: 1 if kit.quick else None]:
        with wavegen.Stream(
            ROOT / "configs/ensemble.json", size, device=trial.device, endless=True
        ) as stream:
            consume(framework, iter(stream), 0)  # the framework loads its kernels, and takes its own memory
            stream.close()
            before, batches = free_bytes(trial.device), iter(stream)
            consume(framework, batches, trial.seconds)
            rate = consume(framework, batches, 2 * trial.seconds)
            held = before - free_bytes(trial.device)
        kit.require(held < MOST_BYTES, f"with batches of {size} the stream held {held:,} bytes")
        trial.figures |= {f"stream:{package}:{size} {key}": x for key, x in (("ours", rate), ("held", held))}
        slowest = min(rate, trial.figures.get("loaders:Stream ours", math.inf))
        trial.figures |= {"loaders:Stream ours": slowest, "loaders:Stream beside": solver_rate}
        rows.append(
            [
                str(size),
                number(rate),
                share(rate / solver_rate),
                number(held / 1e6),
                number(stream.memory / 1e6),
            ]
        )
        yield table(["Batch size", "Samples/s", "Of `gen bench`", "Held, MB", "Planned, MB"], rows)
