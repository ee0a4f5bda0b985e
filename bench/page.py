"""Redraw the chart and rewrite the table of docs/performance.md, from figures that `--save` kept."""

import argparse
import json
import re
from pathlib import Path

from .markdown import TIMES, ratio, table
from .native import ROOT
from .targets import HEAD, TARGETS, Target
from .trial import Trial

BEGIN, END = "<!-- python -m bench.page writes from here -->", "<!-- to here -->"
COLUMNS = HEAD.index("Wanted")  # targets and verdicts are only for the benchmark's own report
# The start of a rival's name, and its colour.
RIVALS = {
    "the original loops": "#999999",
    "Deepwave": "#0072b2",
    "Devito": "#e69f00",
    "SciPy": "#cc79a7",
    "wavegen 1.1": "#009e73",
}

Measured = list[tuple[Target, Trial]]


def measured(trials: list[Trial]) -> Measured:
    """Each comparison with the last run that has it, so that no quotient mixes two runs.

    One in which a program failed is left out, since that one might have been the fastest.
    """
    return [
        (target, runs[-1])
        for target in TARGETS[trials[0].device]
        if (runs := [trial for trial in trials if target.figure in trial.figures])
        and target.against in runs[-1].rates
        and not target.is_in_doubt(runs[-1])
    ]


def draw(results: Measured, path: Path) -> None:
    from matplotlib.figure import Figure

    shown = [
        (target, lead, rival)
        for target, trial in results
        if (lead := target.value(trial))
        for rival in RIVALS
        if trial.programs.get(target.against, "").startswith(rival)
    ]
    figure = Figure(figsize=(8, 1.3 + 0.3 * len(shown)), dpi=110, layout="constrained")
    axes = figure.subplots()
    for row, (_, lead, rival) in enumerate(shown):
        axes.barh(row, lead - 1, 0.6, 1, color=RIVALS[rival], label=f"Against {rival}")
        axes.annotate(ratio(lead), (1, row), (6, 0), ("axes fraction", "data"), "offset points", va="center")
    axes.axvline(1, color="#777777", linewidth=1)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:g}{TIMES}")
    axes.set_yticks(range(len(shown)), [target.what.replace("`", "") for target, *_ in shown])
    axes.set(xlabel="wavegen's samples a second, over the rival's", axisbelow=True)
    axes.invert_yaxis()
    axes.grid(axis="x", color="#eeeeee")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False)
    keys = {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(keys.values(), keys, loc="outside upper center", ncols=5, frameon=False, fontsize=8)
    figure.savefig(path)


def as_text(trials: list[Trial], results: Measured) -> str:
    lines = [line for trial in trials for line in trial.machine.splitlines()]
    lines += [f"- Could not run: {line}" for trial in trials for line in trial.unmeasured]
    # How much memory happened to be free is no part of the hardware.
    machine = "\n".join(dict.fromkeys(re.sub(r"[\d.]+ \w?B of (.*?) free", r"\1", line) for line in lines))
    rows = [target.full_row(trial)[:COLUMNS] for target, trial in results]
    return f"{table(HEAD[:COLUMNS], rows)}\n\n{machine}"


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.page", description=__doc__)
    parser.add_argument(
        "figures", nargs="+", type=Path, help="saved runs; a later one's cases replace an earlier one's"
    )
    parser.add_argument(
        "--page", type=Path, default=ROOT / "docs/performance.md", help="the chart goes beside it"
    )
    options = parser.parse_args()
    try:
        trials = [Trial(**json.loads(path.read_text())) for path in options.figures]
        page = options.page.read_text(encoding="utf-8")
    except (OSError, ValueError, TypeError) as fault:
        parser.error(f"{fault}; give files that `make bench BENCH='--save FILE'` wrote")
    if any(trial.quick or trial.device != trials[0].device for trial in trials):
        parser.error("the runs must all be of one device, and without --quick")
    if BEGIN not in page or END not in page:
        parser.error(f"{options.page} lacks the lines {BEGIN} and {END}")
    results = measured(trials)
    text = as_text(trials, results)
    draw(results, chart := options.page.with_suffix(".png"))
    picture = f"![wavegen's lead over its rival in each case]({chart.name})"
    before, after = page.partition(BEGIN)[0], page.partition(END)[2]
    options.page.write_text(f"{before}{BEGIN}\n\n{picture}\n\n{text}\n\n{END}{after}", encoding="utf-8")
    print(text)


if __name__ == "__main__":
    main()
