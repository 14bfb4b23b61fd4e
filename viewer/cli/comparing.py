"""The compare command and its regression gate."""

import sys
from collections.abc import Sequence
from enum import StrEnum
from pathlib import Path
from typing import Annotated

from typer import Argument, Exit, Option

from viewer.cli.inputs import compile_here, takes_open_options
from viewer.cli.printing import warn, warn_about
from viewer.cli.windows import prepare_for_window
from viewer.exports.comparison import (
    PAIR_TITLES,
    assumption_lines,
    has_news,
    pair_cells,
    pair_labels,
    pairs_json,
    pairs_summary,
    unjudged_costs,
)
from viewer.exports.documents import csv_text
from viewer.exports.markdown import escaped, markdown_table
from viewer.exports.text import aligned, printable
from viewer.model.comparing.gate import doubts
from viewer.model.comparing.pairing import Pair, nothing_compared, pair_kernels
from viewer.model.errors import InputError
from viewer.sessions.options import OpenOptions
from viewer.sessions.sides import open_sides

_MOST_DOUBTS = 20
_DOUBTED = "The following could hide a regression."
_ASSUMED = "These results rest on the following assumptions."


class ComparisonFormat(StrEnum):
    TABLE = "table"
    JSON = "json"
    CSV = "csv"
    MARKDOWN = "markdown"
    HTML = "html"


@takes_open_options
def compare(
    before: Annotated[Path, Argument(help="Any input, including a stored JSON report.")],
    after: Annotated[Path, Argument(help="Any input.")],
    options: OpenOptions,
    fail_on_regression: Annotated[
        bool,
        Option(
            "--fail-on-regression",
            help="Exit 1 if a kernel loses occupancy, gains scratch or spills, or cannot launch; 2 if in doubt.",
        ),
    ] = False,
    window: Annotated[bool, Option("--window", help="Open the two side by side in a window.")] = False,
    output: Annotated[
        ComparisonFormat, Option("--format", case_sensitive=False, help="How to print the result.")
    ] = ComparisonFormat.TABLE,
) -> None:
    """Print what changed between two inputs."""
    if window and fail_on_regression:
        raise InputError(
            "--window and --fail-on-regression cannot be used together: a window gives no exit status for a regression"
        )
    try:
        old, new = open_sides(before, after, options, compile_here)
    except InputError as error:
        if output is ComparisonFormat.MARKDOWN:  # the comment is all that a reviewer sees
            sys.stdout.write(
                _markdown(f"{before.name} → {after.name}", "Nothing compared", "", [(_DOUBTED, [str(error)])])
            )
        raise
    if window:
        prepare_for_window()
        from viewer.gui.application import run_comparison

        run_comparison(old, new)
    pairs = pair_kernels(old.kernels, new.kernels)
    open_points = doubts(pairs, new)
    sys.stdout.write(_formatted(f"{old.title} → {new.title}", pairs, open_points, output))
    sys.stdout.flush()
    sides = [(pair.before, pair.after) for pair in pairs if pair.status in ("regressed", "unknown") or pair.is_what_if]
    warn_about([kernel for side in sides for kernel in side if kernel], old.warnings + new.warnings)
    warn(filter(None, map(unjudged_costs, pairs)))
    if fail_on_regression and any(pair.regressions for pair in pairs):
        raise Exit(1)
    if fail_on_regression and open_points:
        raise InputError("\n".join((f"{before} and {after}: a regression could go unseen.", *_first(open_points))))
    if obstacle := nothing_compared(pairs):
        warn([f"Nothing could be compared: {obstacle}."])


def _first(points: Sequence[str]) -> list[str]:
    rest = len(points[_MOST_DOUBTS:])
    return [*points[:_MOST_DOUBTS], *([f"There are {rest:,} more, which --format json lists."] if rest else [])]


def _formatted(title: str, pairs: Sequence[Pair], open_points: Sequence[str], output: ComparisonFormat) -> str:
    if output is ComparisonFormat.JSON:
        return pairs_json(pairs, open_points)
    labels = pair_labels(pairs)
    if output is ComparisonFormat.CSV:
        return csv_text([PAIR_TITLES, *(pair_cells(pair, labels) for pair in pairs)])
    summary = pairs_summary(pairs, bool(open_points))
    rows = [pair_cells(pair, labels) for pair in pairs if has_news(pair)]
    lists = [each for each in ((_DOUBTED, _first(open_points)), (_ASSUMED, assumption_lines(pairs))) if each[1]]
    if output is ComparisonFormat.HTML:
        from viewer.exports.html import html_page

        return html_page(title, [summary, *(line for head, own in lists for line in (head, *own))], PAIR_TITLES, rows)
    if output is ComparisonFormat.MARKDOWN:
        return _markdown(title, summary, f"\n{markdown_table(PAIR_TITLES, rows)}" if rows else "", lists)
    table = f"{aligned(PAIR_TITLES, rows)}\n" if rows else ""
    lines = (line for head, own in lists for line in (head, *(f"  {printable(each)}" for each in own)))
    return table + "".join(f"{line}\n" for line in (summary, *lines))


def _markdown(title: str, summary: str, table: str, lists: Sequence[tuple[str, Sequence[str]]]) -> str:
    caveats = "".join(f"\n{head}\n\n" + "".join(f"- {escaped(line)}\n" for line in own) for head, own in lists)
    return f"### Occupancy: {escaped(title)}\n\n**{summary}**\n{table}{caveats}"
