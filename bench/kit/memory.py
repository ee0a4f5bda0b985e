"""The memory that a large run takes of the card, against what was planned."""

from collections.abc import Iterator

from ..markdown import number
from .presets import STEPPED, TINY, generate
from .runner import Kit

SLACK_BYTES = 0.25e9  # for the kernels' code and stacks; half of one array at 512³


def planned_and_peak(kit: Kit, size: int) -> tuple[float, float | None]:
    """Half a dataset, which has no preview, in enough samples for NVML to see the peak."""
    shard, steps = (1, 2) if kit.quick else (4, 400)  # too many steps for the planner to try on the CPU
    settings = (
        TINY | STEPPED | {"samples": 2 * shard, "grid": {"shape": [size] * 3}, "time": {"steps": steps}}
    )
    settings |= {"output.shape": [8] * 3, "output.samples_per_shard": shard}
    planned = kit.trial.bench_rows(settings, None, "--streams", 1, "--kernel", "marching")[0]["device_bytes"]
    report = generate(kit, kit.scratch / f"cube{size}", "ensemble", settings, "--streams", 1, "--task", "0/2")
    return planned, report["gpus"][0]["peak_bytes"] if report["gpus"] else None


def measure(kit: Kit) -> Iterator[str]:
    size = 12 if kit.quick else 512
    (small_plan, small_peak), (planned, peak) = planned_and_peak(kit, 8), planned_and_peak(kit, size)
    kit.trial.figures["memory planned"] = planned
    text = f"One stream at {size}³ is planned to take {number(planned / 1e9)} GB."
    if peak is None or small_peak is None:
        yield f"{text} NVML does not say what it took."
        return
    used = peak - (small_peak - small_plan)  # NVML also counts the driver's reserve and the context
    kit.trial.figures |= {"memory peak": peak, "memory used": used}
    kit.require(
        abs(used - planned) <= SLACK_BYTES, "the memory used is not that planned, or the card is shared"
    )
    yield f"{text} It took {number(used / 1e9)} GB, and the whole card's peak was {number(peak / 1e9)} GB."
