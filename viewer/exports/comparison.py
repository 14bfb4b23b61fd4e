"""Paired kernels as rows for people, and as the JSON document."""

from collections import Counter
from collections.abc import Mapping, Sequence

from viewer.exports.documents import json_text
from viewer.model.bottlenecks.bottleneck_words import bottleneck_change
from viewer.model.comparing.differences import explanation
from viewer.model.comparing.pairing import STATUSES, Pair, nothing_compared
from viewer.model.kernels.configurations import is_labelled
from viewer.model.kernels.distinct_names import distinct_names, files_of_twins
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.names import match_key, short_name
from viewer.model.kernels.notes import BUILT_AS_BEFORE, LAUNCH_BORROWED, LAUNCH_DEFAULT, LIMITS_BORROWED, find_note
from viewer.model.occupancy.guesses import missing_header, occupancy_words
from viewer.model.occupancy.result import occupancy
from viewer.model.occupancy.verdict import launch_obstacles
from viewer.model.wording import capitalised, listed, some_of
from viewer.storage.entries import to_entry

PAIR_TITLES = ("Status", "Kernel", "Device", "Before", "After", "What changed")
_UNCLEAR = "Several {} changed at once, so they were paired by their occupancy."
_MOST_NAMED = 20
Labels = Mapping[tuple[str, str | None], str]  # by a kernel's name and file


def has_news(pair: Pair) -> bool:
    """A bottleneck can move while the resources stay the same. That is shown, and is never a regression."""
    return pair.status != "unchanged" or bottleneck_change(pair.before, pair.after) is not None


def pair_labels(pairs: Sequence[Pair]) -> Labels:
    """Kernels of one name are told apart by their files."""
    kernels = [pair.kernel for pair in pairs]
    names = distinct_names(each.name for each in kernels)
    labels = {(each.name, each.source_path): names[each.name] for each in kernels}
    return labels | {place: f"{labels[place]} in {file}" for place, file in files_of_twins(kernels).items()}


def pair_cells(pair: Pair, labels: Labels) -> list[str]:
    def ceiling(kernel: Kernel | None) -> str:
        result = kernel and occupancy(kernel)
        mark = " (what-if)" if kernel and kernel.what_if_from else ""
        return occupancy_words(kernel, result) + mark if kernel and result else "?" if kernel else "–"

    change = explanation(pair.before, pair.after) if pair.before and pair.after and has_news(pair) else ""
    if pair.before and pair.after and _own_name(pair.before) != _own_name(pair.after):
        change = f"Its earlier name was {short_name(pair.before.name)}. {change}".rstrip()
    if pair.is_unclear:
        kinds = "configurations" if is_labelled(pair.kernel) else "instances or launches of it"
        change = f"{_UNCLEAR.format(kinds)} {change}".rstrip()
    if pair.after and not pair.before and pair.regressions:
        change = f"It is new, and cannot launch: {launch_obstacles(pair.after)}."
    kernel = pair.kernel
    return [
        pair.status,
        labels[kernel.name, kernel.source_path],
        kernel.device_label,
        ceiling(pair.before),
        ceiling(pair.after),
        change,
    ]


def _own_name(kernel: Kernel) -> str:
    return kernel.name if is_labelled(kernel) else match_key(kernel.name)


def unjudged_costs(pair: Pair) -> str | None:
    """A warning for scratch or spills that may be new, since the earlier side does not state any."""
    before, after = pair.before, pair.after
    names = [n for n in ("scratch", "spills") if before and getattr(before, n) is None and getattr(after, n, None)]
    return (
        f"{short_name(pair.kernel.name)}: has {listed(names)}, which may be new: the earlier input does not record any."
        if names
        else None
    )


def assumptions(pair: Pair) -> list[str]:
    """What the judgement of a pair rests on that neither side states."""
    sides = [each for each in (pair.before, pair.after) if each] if pair.after else []
    found = {
        "an assumed group size": any(each.size_is_guessed for each in sides),
        "unknown dynamic LDS, counted as none": any(each.lds_is_open for each in sides),
        "a launch that only one side states": any(find_note(each.notes, LAUNCH_BORROWED) for each in sides),
        "clusters or tensor memory that only the later side shows": any(
            find_note(each.notes, LIMITS_BORROWED) for each in sides
        ),
        "a default launch, which an option can change": any(find_note(each.notes, LAUNCH_DEFAULT) for each in sides),
        "a build that left out a missing header": any(map(missing_header, sides)),
        "no flags from build files, as in the baseline's release; store the baseline again": any(
            find_note(each.notes, BUILT_AS_BEFORE) for each in sides
        ),
        "other example arguments on each side": len({each.arguments for each in sides if each.arguments}) > 1,
        "numbers from another GPU": pair.is_what_if,
    }
    return [words for words, holds in found.items() if holds]


def assumption_lines(pairs: Sequence[Pair]) -> list[str]:
    names: dict[str, dict[str, None]] = {}
    for pair in pairs:
        for words in assumptions(pair):
            names.setdefault(words, {})[short_name(pair.kernel.name)] = None
    return [f"{capitalised(words)}: {some_of(list(own), _MOST_NAMED)}." for words, own in names.items()]


def pairs_summary(pairs: Sequence[Pair], has_doubts: bool = False) -> str:
    counts = Counter(pair.status for pair in pairs)
    words = {"unknown": "not comparable"}
    parts = [f"{counts[status]:,} {words.get(status, status)}" for status in STATUSES if counts[status]]
    if moved := sum(bottleneck_change(pair.before, pair.after) is not None for pair in pairs):
        parts.append(f"{moved:,} with a changed bottleneck")
    if nothing_compared(pairs):
        return ", ".join(["Nothing compared", *parts])
    if counts["regressed"]:
        return ", ".join(parts)
    return ", ".join(["A regression cannot be ruled out" if has_doubts else "No regression", *parts])


def pairs_json(pairs: Sequence[Pair], doubts: Sequence[str]) -> str:
    entries = [
        {
            "before": pair.before and to_entry(pair.before),
            "after": pair.after and to_entry(pair.after),
            "regression": bool(pair.regressions),
            "status": pair.status,
            "regressions": list(pair.regressions),
            "bottleneck_changed": bottleneck_change(pair.before, pair.after) is not None,
            "explanation": pair.before and pair.after and explanation(pair.before, pair.after),
            "assumptions": assumptions(pair),
            "pairing_unclear": pair.is_unclear,
        }
        for pair in pairs
    ]
    return json_text(pairs=entries, doubts=list(doubts))
