"""Numbers and tables as docs/performance.md shows them."""

import statistics
import textwrap
from collections.abc import Sequence

TIMES = "\N{MULTIPLICATION SIGN}"


def number(value: float) -> str:
    return f"{value:,.0f}" if abs(value) >= 99.95 else f"{value:#.3g}"


def spread(values: Sequence[float]) -> str:
    """The median, and half the range as a share of it."""
    if not values:
        return ""
    median = statistics.median(values)
    return number(median) + (f" ±{(max(values) - min(values)) / 2 / median:.0%}" if len(values) > 1 else "")


def ratio(value: float) -> str:
    return number(value) + TIMES


def share(value: float) -> str:
    return f"{value:.0%}"


def row(*cells: object) -> str:
    return "| " + " | ".join(str(cell).replace("|", "\\|") for cell in cells) + " |"


def head(*titles: str) -> str:
    return f"{row(*titles)}\n|{'---|' * len(titles)}"


def verbatim(text: str) -> str:
    """An indented block, in which no program's output can turn into markup."""
    return textwrap.indent(text, "    ", lambda _: True)
