"""Search for the coarsest grid and longest step with which each order reaches each error, for rivals.json.

The rivals have no error in time, so a model of their stencil gives their error. Nothing is timed here: the
benchmark runs each setting that a rival can take, measures its error again, and keeps the fastest.
"""

import argparse
import json
import math
import warnings
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np

from . import truth
from .labels import (
    END,
    ERRORS,
    FOUND,
    MOST_WORK,
    TOP_SPEED,
    TRUTH_CELLS,
    Labels,
    Setting,
    stable_steps,
    symbol_of,
)
from .processes import ROOT
from .trial import Trial, progress

ROWS = {"smooth": ["0.1%"], "inclusions": ["1%", "0.1%"]}
ORDERS = (16, 12, 8, 6, 4)
GRIDS = range(64, 321, 8)
PACK = 16  # floats in the widest vector; a grid of whole ones may be the faster for it
MARGIN = 0.99  # for another machine's rounding


def tried(labels: Labels, order: int, cells: int) -> tuple[Setting, float]:
    """With the fewest steps that are stable, and its error."""
    symbol, (start, speed) = symbol_of(order, cells), labels.inputs(cells)
    setting = Setting(order, cells, stable_steps(order, cells, TOP_SPEED))
    while True:
        courant, sums = speed * END / setting.steps * cells, truth.bessel_weights(setting.steps, True)
        # Noise holds the shortest waves, which grow if the filtered speed overshoots too far for this step.
        noise = np.random.default_rng(0).standard_normal(start.shape)
        if np.abs(truth.summed(noise, courant, symbol, sums)).max() < 100:
            error = labels.error(truth.summed(start, courant, symbol, sums))
            progress(f"{labels.medium}, {setting}: {error:.3%}")
            return setting, error
        setting = replace(setting, steps=math.ceil(1.02 * setting.steps))


def shortlist(labels: Labels, bound: float) -> list[Setting]:
    """Each order starts just below the grid that the higher one needed."""
    settings: list[Setting] = []
    least = 0
    for order in ORDERS:
        first = None
        for cells in (cells for cells in GRIDS if cells >= least):
            setting, error = tried(labels, order, cells)
            if error <= MARGIN * bound:
                settings.append(setting)
                first = first or cells
                if cells % PACK == 0:
                    break
            elif any(setting.work > MOST_WORK * s.work for s in settings if s.order <= 8):
                return settings
        least = (first or least) - 2 * GRIDS.step
    return settings


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.rivals", description=__doc__)
    parser.add_argument("--gen", type=Path, default=ROOT / "build/gen", help="the program (build/gen)")
    trial = Trial(parser.parse_args().gen.resolve(), "cpu", 0, False, [])
    warnings.simplefilter("ignore")
    lines = []
    for medium, errors in ROWS.items():
        labels = Labels(trial, medium)
        coarser = labels.error(labels.solution(TRUTH_CELLS[medium] * 3 // 4))
        progress(f"{medium}: on a grid three quarters as fine, the truth moves by {coarser:.4%}")
        for error in errors:
            settings = list(map(asdict, shortlist(labels, ERRORS[error])))
            lines.append(f' "{medium} {error}": {json.dumps(settings)}')
    FOUND.write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    main()
