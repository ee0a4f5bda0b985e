#!/usr/bin/env python3
"""Measure wavegen.Dataset beside plain h5py, and wavegen.Stream beside `gen bench`, in one run.

Each result is checked before it is timed. Files are read from the page cache.
"""

import argparse
import contextlib
import json
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import h5py
import numpy as np

sys.path.insert(0, str(Path(__file__).resolve().parent.parent / "python"))
import wavegen

Row = dict[str, Any]
Reader = Callable[[int], tuple[Any, Any]]
READ_BATCH = 32
READ_BYTES = 256 << 20
ROUNDS = 5


def gen(*arguments: object) -> str:
    command = [sys.executable, "-m", "wavegen", *map(str, arguments), "--quiet"]
    package_root = Path(wavegen.__file__).parent.parent
    return subprocess.run(command, cwd=package_root, check=True, stdout=subprocess.PIPE, text=True).stdout


def write_config(folder: Path, size: int, steps: int, samples: int) -> Path:
    config = {
        "samples": samples,
        "grid": {"shape": [size, size]},
        "time": {"steps": steps},
        "families": [{"type": "point", "count": {"integers": [1, 4]}, "width": max(0.02, 4 / size)}],
        "output": {"samples_per_shard": samples // 4, "directory": str(folder / "dataset")},
    }
    path = folder / "config.json"
    path.write_text(json.dumps(config))
    return path


def h5py_reader(files: list[Any]) -> Reader:
    """With every file and array already open, which is h5py at its best."""
    arrays, per_shard = [(file["input"], file["target"]) for file in files], len(files[0]["input"])

    def read(index: int) -> tuple[Any, Any]:
        inputs, targets = arrays[index // per_shard]
        return inputs[index % per_shard], targets[index % per_shard]

    return read


def read_rate(read: Reader, batches: list[list[int]], stack: bool) -> float:
    """Holds a batch of items at a time, as a loader does."""
    start = time.perf_counter()
    for batch in batches:
        items = [read(index) for index in batch]
        if stack:
            items = [tuple(np.stack(arrays) for arrays in zip(*items, strict=True))]
    return sum(map(len, batches)) / (time.perf_counter() - start)


def measure_reads(folder: Path, size: int) -> list[Row]:
    samples = max(1, min(4096, READ_BYTES // (8 * size * size)) // READ_BATCH) * READ_BATCH
    gen("--config", write_config(folder, size, 10, samples), "--device", "cpu")
    dataset = wavegen.Dataset(folder / "dataset")

    def ours(index: int) -> tuple[Any, Any]:
        item = dataset[index]
        return item["x"], item["y"]

    batches = np.random.default_rng(0).permutation(samples).reshape(-1, READ_BATCH).tolist()
    rows = []
    with dataset, contextlib.ExitStack() as opened:
        paths = sorted(folder.glob("dataset/data/train/*.h5"))
        theirs = h5py_reader([opened.enter_context(h5py.File(path, "r")) for path in paths])
        if not all(np.array_equal(ours(index), theirs(index)) for index in batches[0]):
            sys.exit("loaders: Dataset and h5py read different values")
        for stack in (False, True):
            rates = [[read_rate(read, batches, stack) for read in (ours, theirs)] for _ in range(ROUNDS)]
            case = f"random reads, {size} x {size}" + (", stacked into batches" if stack else "")
            rows.append(compare(case, "cpu", "h5py", *np.median(rates, axis=0)))
    return rows


def stream_rate(stream: wavegen.Stream, seconds: float) -> float:
    """Start-up is left out, as it is by `gen bench`. So is a first stretch that was solved ahead."""
    with stream:
        batches = iter(stream)
        next(batches)
        for span in (seconds / 4, seconds):
            start, samples = time.perf_counter(), 0
            while time.perf_counter() < start + span:
                samples += len(next(batches)["sample"])
        return samples / (time.perf_counter() - start)


def measure_stream(config: Path, args: argparse.Namespace) -> list[Row]:
    stream = wavegen.Stream(config, args.batch_size, device=args.device, endless=True)
    device = stream.devices[0]
    first, again = (next(iter(s)) for s in (stream, wavegen.Stream(config, device=device)))
    if device == "cpu" and not np.array_equal(first["y"][0], again["y"][0]):
        sys.exit("loaders: a stream's first sample depends on its batch size")
    kernels = json.loads(gen("bench", "--config", config, "--device", device, "--json"))
    best = max(row["samples_per_s"] for row in kernels)
    case = f"stream, {' x '.join(map(str, stream.shape))}, batches of {args.batch_size}"
    return [compare(case, device, "gen bench", stream_rate(stream, args.seconds), best)]


def compare(case: str, device: str, baseline: str, ours: float, theirs: float) -> Row:
    return {
        "case": case,
        "device": device,
        "samples_per_s": float(ours),
        "baseline": baseline,
        "baseline_samples_per_s": float(theirs),
        "ratio": float(ours / theirs),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--json", action="store_true", help="print a list of rows")
    parser.add_argument("--sizes", type=int, nargs="*", default=[64, 128, 501], help="of the grids to read")
    parser.add_argument("--config", type=Path, help="to stream; by default 501 x 501 cells and 350 steps")
    parser.add_argument("--device", default="auto", help="to stream on")
    parser.add_argument("--batch-size", type=int, default=16, help="of the stream")
    parser.add_argument("--seconds", type=float, default=4, help="to stream for")
    args = parser.parse_args()

    rows: list[Row] = []
    for size in args.sizes:
        with tempfile.TemporaryDirectory() as folder:
            rows += measure_reads(Path(folder), size)
    with tempfile.TemporaryDirectory() as folder:
        config = args.config.resolve() if args.config else write_config(Path(folder), 501, 350, 1 << 12)
        rows += measure_stream(config, args)
    if args.json:
        print(json.dumps(rows, indent=2))
        return
    for row in rows:
        print(
            f"{row['case']:<48} {row['device']:<7}{row['samples_per_s']:>10,.0f} samples/s"
            f"{row['ratio']:>7.2f} x {row['baseline']}"
        )


if __name__ == "__main__":
    main()
