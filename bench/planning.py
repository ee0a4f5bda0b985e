"""The time that each preset's plan takes on one thread, beside what it may take."""

import time

from .markdown import number, share, table
from .native import Unmeasured
from .trial import Trial, progress

SECONDS, SAMPLES = 2, 100  # a plan may take the longer of these
LONG_SAMPLE = 1  # seconds; a slower sample earns its plan no more time than one this long


def measure(trial: Trial) -> str:
    rows, shares = [], {}
    presets = ["ensemble"] if trial.quick else sorted(path.stem for path in trial.presets.glob("*.json"))
    for preset in presets:
        progress(f"the plan of {preset}")
        try:
            began = time.perf_counter()
            kernel = trial.kernels({}, 1, preset)[0]  # makes the plan, and solves nothing else
            seconds, allowed = time.perf_counter() - began, float(SECONDS)
            if seconds > SECONDS:
                sample = 1 / trial.kernel_rate({}, 1, preset, kernel)
                allowed = max(SECONDS, SAMPLES * min(sample, LONG_SAMPLE))
        except Unmeasured as reason:
            trial.give_up(f"the plan of {preset}", reason, ours=True)
            trial.doubtful.append("plan ours")
            continue
        shares[f"`{preset}`: {number(seconds)} s of {number(allowed)}"] = seconds / allowed
        rows.append([f"`{preset}`", number(seconds), number(allowed), share(seconds / allowed)])
    if shares:
        trial.programs["plan allowed"] = worst = max(shares, key=shares.__getitem__)
        trial.figures |= {
            "plan ours": 1,
            "plan allowed": shares[worst],
        }  # as rates, with the plan's as the unit
    return table(["Preset", "Seconds", "Allowed", "Share"], rows)
