"""A profiled kernel and the same kernel as we build it: finding one from the other, and how they differ."""

import threading
from collections.abc import Iterator
from itertools import count, takewhile
from pathlib import Path
from typing import TYPE_CHECKING

from viewer.gui.state.document import Document, Shown
from viewer.gui.state.rows import Row, RowKey
from viewer.model.gpus import rules
from viewer.model.gpus.device import terms
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.launches import takes_a_size
from viewer.model.kernels.names import bare_name, match_key, short_name, split_label, template_arguments
from viewer.model.occupancy.usage import usage
from viewer.model.wording import number

if TYPE_CHECKING:
    from viewer.gui.state.sources.source_document import SourceDocument


def defining_files(folder: Path, kernel: Kernel, cancel: threading.Event) -> list[Path]:
    """Those with a kernel of its name or, failing that, a function, since a macro may make that a kernel."""
    from viewer.languages.recognition import programs_in
    from viewer.project.files.tree import Tree
    from viewer.project.units import source_candidates

    name, tree = bare_name(kernel.name), Tree(folder, cancel)
    found = [
        (path, each.is_kernel)
        for path in map(Path, source_candidates(folder, cancel))
        if name in (text := tree.text(path))
        for program in programs_in(path, text)
        for each in program.language.definitions(program.text or text, [name])
        if each.names[-1] == name
    ]
    return list(dict.fromkeys([path for path, is_kernel in found if is_kernel] or [path for path, _ in found]))


def built_row(source: "SourceDocument", ran: Kernel, path: Path | None) -> Row | None:
    """The likeliest of the function's instances, overloads and launches. `path` is the file that defines it."""

    def likeness(row: Row) -> tuple[bool, ...]:
        built = row.kernel
        is_instance = match_key(built.name) == match_key(ran.name)
        has_symbol = built.name == ran.name or (built.symbol is not None and built.symbol == ran.symbol)
        own = source.file_at(built.source_path)
        return (
            bool(own and path and own.resolve() == path.resolve()),
            is_instance,
            has_symbol,
            built.group_size == ran.group_size,
            built.lds == ran.lds,
            built.registers == ran.registers,
        )

    name = bare_name(ran.name)
    return max((row for row in source.rows.values() if bare_name(row.kernel.name) == name), key=likeness, default=None)


def launch_to_take(built: Kernel, ran: Kernel) -> tuple[int, int | None] | None:
    """The profile's group size and dynamic LDS, unless the source has them already."""
    size = ran.group_size if takes_a_size(built) else built.group_size
    dynamic = ran.dynamic_lds
    if dynamic is None and built.dynamic_lds_unknown and ran.lds is not None and not ran.lds_is_open:
        dynamic = max(0, ran.lds - built.static_lds)  # it states only the total
    has_same_lds = dynamic is None or (dynamic == (built.dynamic_lds or 0) and not built.dynamic_lds_unknown)
    is_same = size == built.group_size and not built.size_is_guessed and has_same_lds
    return None if is_same or ran.group_size_basis != "launch" else (size, dynamic)


def profiled_as(view: Shown) -> tuple[Document, Row] | None:
    """The kernel that the source was opened for, or else one of the very same name that ran on the same target."""
    documents, built = [each for each in view.document.neighbours() if each.rows], view.real
    profile, key = view.document.profiled.get(view.key, (None, None))
    if profile and profile in documents and key in profile.rows:
        return profile, profile.rows[key]
    if len({(each.name, each.source_path) for each in view.document.index.built.get(match_key(built.name), ())}) > 1:
        return None
    found = [
        (profile, row)
        for profile in reversed(documents)
        if not (profile.has_source or profile.is_frozen)
        for row in _rows_named(profile, built.name)
        if row.kernel.target == built.target and not row.kernel.what_if_from
    ]
    return max(found, key=lambda each: each[1].kernel.group_size == built.group_size, default=None)


def _rows_named(profile: Document, name: str) -> Iterator[Row]:
    for own in dict.fromkeys(split_label(each.name)[0] for each in profile.index.recorded.get(match_key(name), ())):
        keys: Iterator[RowKey] = ((own, n) for n in count())
        yield from map(profile.rows.__getitem__, takewhile(profile.rows.__contains__, keys))


def differences(view: Shown, profile: Document, ran: Kernel) -> Iterator[str]:
    """A sentence for each sign that this build is not the one that ran."""
    built, words = view.real, terms(view.real.device)
    if template_arguments(ran.name) is None:
        instances = {
            each.kernel.name
            for each in view.document.rows.values()
            if bare_name(each.kernel.name) == bare_name(built.name)
        }
        if len(instances) > 1 and built.name != ran.name:
            yield f"The profile does not say which of the {len(instances)} kernels of this name ran."
    elif match_key(ran.name) != match_key(built.name):
        yield f"The profile ran {short_name(ran.name)}."
    if ran.what_if_from or ran.target != built.target:
        yield f"The profile ran on {ran.what_if_from or ran.device_label}."
        return
    if ran.group_size_basis == "launch" and ran.group_size != built.group_size:
        yield f"The profile ran {words.group}s of {ran.group_size:,}."
    # Its row may have taken the count from this very build.
    if ran.registers is None or any(
        each.registers is None for each in profile.index.recorded.get(match_key(ran.name), ())
    ):
        yield f"The profile has no count of {words.registers} to check this build against."
    elif built.registers is not None:
        ours, theirs = (_registers(each, ran.counts_are_allocations) for each in (built, ran))
        if ours != theirs:
            noun = f"{words.registers} and AGPRs" if built.agprs or ran.agprs else words.registers
            rounded = f" ({number(ours)} allocated)" if ran.counts_are_allocations else ""
            yield (
                f"This build uses {_registers(built, False)} {noun}{rounded}, but the profile has {number(theirs)}. "
                "The source, flags or compiler differ."
            )


def _registers(kernel: Kernel, as_allocated: bool) -> float:
    """Some profilers know only the rounded amount."""
    if kernel.unit is None:
        return kernel.registers or 0
    return usage(kernel)[0].granted if as_allocated else rules.combined_registers(kernel.unit, kernel.demand)
