"""Markdown in which a user's text stays text."""

import re
from collections.abc import Iterable, Mapping, Sequence

from viewer.exports.columns import amounts_line
from viewer.exports.comparison import PAIR_TITLES, has_news, pair_cells, pair_labels, pairs_summary
from viewer.exports.diffs import unified_diff
from viewer.exports.text import printable
from viewer.languages import language_of
from viewer.model.advice import next_moves
from viewer.model.bottlenecks.bottleneck_words import waits_line
from viewer.model.comparing.pairing import Pair
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.notes import FUSED_KERNEL, find_note
from viewer.model.occupancy.cautions import warnings
from viewer.model.occupancy.verdict import verdict

# An underscore between letters marks nothing up, and kernel names are full of them.
_MARKUP = re.compile(r"[\\`*\[\]|~$#!@]|(?<![^\W_])_|_(?![^\W_])")
_ENTITIES = str.maketrans({"&": "&amp;", "<": "&lt;", ">": "&gt;"})


def escaped(text: str) -> str:
    return _MARKUP.sub(r"\\\g<0>", printable(text)).translate(_ENTITIES)


def markdown_table(titles: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    lines = [map(escaped, titles), ["---"] * len(titles), *(map(escaped, row) for row in rows)]
    return "".join(f"| {' | '.join(line)} |\n" for line in lines)


def verdict_markdown(kernel: Kernel, caveat: str = "") -> str:
    mark = f" ({caveat})" if caveat else ""
    waits = filter(None, [waits_line(kernel)])
    notes = (*filter(None, [find_note(kernel.notes, FUSED_KERNEL)]), *warnings(kernel))
    points = (*waits, amounts_line(kernel), *next_moves(kernel, language_of(kernel)), *notes)
    heading = f"**{escaped(kernel.name)}** on {escaped(kernel.device_label)}{mark}: {escaped(verdict(kernel))}\n\n"
    return heading + "".join(f"- {escaped(point)}\n" for point in points)


def changes_markdown(pairs: Sequence[Pair], before: Mapping[str, str], after: Mapping[str, str], options: str) -> str:
    """For a pull request: every kernel that changed, and the patch. The texts go by their paths."""
    changed = [each for each in pairs if has_news(each) or (each.before and each.before.name != each.kernel.name)]
    labels = pair_labels(pairs)
    parts = [f"**Occupancy:** {escaped(pairs_summary(pairs))}\n"]
    parts += [markdown_table(PAIR_TITLES, (pair_cells(each, labels) for each in changed))] if changed else []
    parts += [f"Built with these options too: {escaped(options)}\n"] if options else []
    names = sorted(name for name in before.keys() & after.keys() if before[name] != after[name])
    if patch := "".join(unified_diff(name, before[name], after[name]) for name in names):
        fence = "`" * max(3, 1 + max(map(len, re.findall("`*", patch))))
        parts.append(f"{fence}diff\n{patch}{fence}\n")
    return "\n".join(parts)
