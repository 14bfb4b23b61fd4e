"""A session's kernels as the table shows them, worked out once and on any thread."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from viewer.gui.jobs import Control
from viewer.model.bottlenecks.bottleneck import Finding, judge
from viewer.model.comparing.gaps import GapFiller
from viewer.model.comparing.pairing import renamed
from viewer.model.kernels.distinct_names import briefer_labels, distinct_names
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.names import split_label
from viewer.model.kernels.session import Session
from viewer.model.occupancy.result import Occupancy, occupancy
from viewer.model.occupancy.verdict import limiter_cell
from viewer.sessions.options import OpenOptions
from viewer.sessions.pipeline import arranged

RowKey = tuple[str, int]  # a name, and which kernel of that name: the same across devices and rebuilds


class Row(NamedTuple):
    key: RowKey
    kernel: Kernel
    result: Occupancy | None
    label: str
    limiter: str
    share: float | None  # of the session's time
    search_text: str  # starts with the label, so it sorts by name too
    finding: Finding
    brief_label: str  # for a column too narrow for the label


def _first_names(earlier: Sequence[Row], kernels: Sequence[Kernel]) -> dict[str, str]:
    names = {row.kernel.name: row.key[0] for row in earlier}
    changed = renamed([row.kernel for row in earlier], kernels) if earlier else {}
    found = {each.name: names[old] for each in kernels if (old := changed.get(each.name, each.name)) in names}
    # A kernel that comes back takes its own name again.
    returned = {each.name for each in kernels} - found.keys()
    return {name: first for name, first in found.items() if first not in returned}


def make_rows(
    session: Session, options: OpenOptions, builds: GapFiller, control: Control | None, earlier: Sequence[Row] = ()
) -> dict[RowKey, Row]:
    """A kernel of an `earlier` row keeps its key, even under other template arguments."""
    kernels = arranged(session.kernels, options, builds)
    # --kernel is given for all the files at once, and one without a match is still worth seeing.
    kernels = kernels or arranged(session.kernels, replace(options, kernel=None), builds)
    total = sum(kernel.time_ns or 0 for kernel in kernels)
    labels = distinct_names(kernel.name for kernel in kernels)
    briefer = briefer_labels(labels.values())
    seen: Counter[str] = Counter()
    first_names = _first_names(earlier, kernels)
    rows = {}
    for index, kernel in enumerate(kernels):
        if control and index % 500 == 0:
            control.progress(index / len(kernels))
        # Without its label, a configuration stays selected while it is edited.
        name = first_names.get(kernel.name) or split_label(kernel.name)[0]
        key, result = (name, seen[name]), occupancy(kernel)
        seen[name] += 1
        limiter = limiter_cell(kernel, result)
        share = kernel.time_ns / total if total and kernel.time_ns is not None else None
        label = labels[kernel.name]
        search_text = f"{label}\n{kernel.name}\n{limiter}\n{kernel.device_label}".lower()
        rows[key] = Row(
            key, kernel, result, label, limiter, share, search_text, judge(kernel), briefer.get(label, label)
        )
    # In the table's usual order, so that the window's thread need not sort.
    return dict(sorted(rows.items(), key=lambda item: -(item[1].share or 0)))
