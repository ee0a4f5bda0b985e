"""Redraw the chart and rewrite the table of docs/performance.md, from figures that `--save` kept."""

import argparse
import json
import re
from pathlib import Path
from typing import Any

from .case import TARGET_HEAD, fastest
from .cases import cases
from .markdown import TIMES, head, ratio, row
from .processes import ROOT
from .timing import Result
from .trial import Trial

BEGIN, END = "<!-- python -m bench.page writes from here -->", "<!-- to here -->"
COLUMNS = TARGET_HEAD.index("Wanted")  # targets and verdicts are only for the benchmark's own report
# The start of a rival's name, and its colour.
RIVALS = {"the original loops": "#999999", "Deepwave": "#0072b2", "Devito": "#e69f00", "SciPy": "#cc79a7"}

Bar = tuple[str, float, str]  # a case's title, wavegen's lead, and the rival


def compared(runs: list[Any]) -> tuple[list[str], list[Bar]]:
    """The table and the chart's bars. A case comes from its last run, so that no quotient mixes two runs."""
    latest = {
        name: [Result(**each) for each in results] for run in runs for name, results in run["results"].items()
    }
    rows, bars = [head(*TARGET_HEAD[:COLUMNS])], []
    for case in cases(Trial(Path(), runs[0]["device"], 0, False, [])):
        results = [] if case.group in ("plan", "storage") else latest.get(case.name, [])
        for target in case.targets:
            if target.against and (lead := target.value(results)) and not target.is_in_doubt(results):
                rows.append(row(*target.cells(case.title, results)[:COLUMNS]))
                program = fastest(results, target.against).program
                bars += [(case.title, lead, rival) for rival in RIVALS if program.startswith(rival)]
    return rows, bars


def draw(bars: list[Bar], path: Path) -> None:
    from matplotlib.figure import Figure

    figure = Figure(figsize=(8, 1.3 + 0.3 * len(bars)), dpi=110, layout="constrained")
    axes = figure.subplots()
    for place, (_, lead, rival) in enumerate(bars):
        axes.barh(place, lead - 1, 0.6, 1, color=RIVALS[rival], label=f"Against {rival}")
        axes.annotate(
            ratio(lead), (1, place), (6, 0), ("axes fraction", "data"), "offset points", va="center"
        )
    axes.axvline(1, color="#777777", linewidth=1)
    axes.set_xscale("log", base=2)
    axes.xaxis.set_major_formatter(lambda value, _: f"{value:g}{TIMES}")
    axes.set_yticks(range(len(bars)), [title.replace("`", "") for title, *_ in bars])
    axes.set(xlabel="wavegen's samples a second, over the rival's", axisbelow=True)
    axes.invert_yaxis()
    axes.grid(axis="x", color="#eeeeee")
    axes.spines[["top", "right", "left"]].set_visible(False)
    axes.tick_params(left=False)
    keys = {label: handle for handle, label in zip(*axes.get_legend_handles_labels(), strict=True)}
    figure.legend(keys.values(), keys, loc="outside upper center", ncols=5, frameon=False, fontsize=8)
    figure.savefig(path)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.page", description=__doc__)
    add = parser.add_argument
    add("figures", nargs="+", type=Path, help="saved runs; a later one's cases replace an earlier one's")
    add("--page", type=Path, default=ROOT / "docs/performance.md", help="the chart goes beside it")
    options = parser.parse_args()
    try:
        runs = [json.loads(path.read_text()) for path in options.figures]
        rows, bars = compared(runs)
        page = options.page.read_text(encoding="utf-8")
    except (OSError, ValueError, TypeError, KeyError) as fault:
        parser.error(f"{fault}; give files that `make bench BENCH='--save FILE'` wrote")
    if any(run["quick"] or run["device"] != runs[0]["device"] for run in runs):
        parser.error("the runs must all be of one device, and without --quick")
    if BEGIN not in page or END not in page:
        parser.error(f"{options.page} lacks the lines {BEGIN} and {END}")
    # How much memory happened to be free is no part of the hardware.
    machines = re.sub(r"[\d.]+ \w?B of (.*?) free", r"\1", "\n".join(run["machine"] for run in runs))
    text = "\n".join([*rows, "", *dict.fromkeys(machines.splitlines())])
    draw(bars, chart := options.page.with_suffix(".png"))
    picture = f"![wavegen's lead over its rival in each case]({chart.name})"
    before, after = page.partition(BEGIN)[0], page.partition(END)[2]
    options.page.write_text(f"{before}{BEGIN}\n\n{picture}\n\n{text}\n\n{END}{after}", encoding="utf-8")
    print(text)


if __name__ == "__main__":
    main()
