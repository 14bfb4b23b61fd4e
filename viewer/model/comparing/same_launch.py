"""Judging two versions of a kernel on one launch, where only one side knows it."""

from collections.abc import Callable, Iterator, Sequence

from viewer.model.gpus.device import terms
from viewer.model.kernels.kernel import Kernel, noted
from viewer.model.kernels.launches import CODE, OTHER_SIDE, PROJECT, Launch, launched, stated_launch
from viewer.model.kernels.names import match_key, qualified_name
from viewer.model.kernels.notes import LAUNCH_BORROWED, LAUNCH_OPEN, LAUNCH_OVERRIDDEN, Note, as_note, find_note
from viewer.model.kernels.session import merge_kernels


def on_same_launches(before: Sequence[Kernel], after: Sequence[Kernel]) -> tuple[list[Kernel], list[Kernel]]:
    """What a side states stays, so a changed launch still shows. A launch that the code has lost is not lent to it."""
    after = _as_overridden(after, before)
    return _filled(before, after, lambda kernel, lender: True), _filled(after, before, _may_stand_in)


def _may_stand_in(kernel: Kernel, lender: Kernel) -> bool:
    was_read = lender.launch_origin in (CODE, PROJECT) and not find_note(lender.notes, LAUNCH_OVERRIDDEN)
    return not (was_read and kernel.source_path)


def _as_overridden(kernels: Sequence[Kernel], earlier: Sequence[Kernel]) -> Sequence[Kernel]:
    """Where the user replaced a launch on the earlier side, and the project still states that same one."""
    given: dict[object, list[Kernel]] = {}
    for other in earlier:
        for note in (each for each in other.notes if as_note(each).code == LAUNCH_OVERRIDDEN):
            read = note.arguments.get("size"), note.arguments.get("lds")
            given.setdefault((match_key(other.name), other.target, read), []).append(other)
    if not given:
        return kernels

    def launches(kernel: Kernel) -> list[Kernel]:
        others = given.get((match_key(kernel.name), kernel.target, stated_launch(kernel)), [])
        others = [each for each in others if each.source_path == kernel.source_path] or others
        own = dict.fromkeys(Launch(None if e.size_is_guessed else e.group_size, e.dynamic_lds) for e in others)
        return [launched(kernel, each) for each in own] or [kernel]

    return merge_kernels(each for kernel in kernels for each in launches(kernel))


def _filled(
    kernels: Sequence[Kernel], others: Sequence[Kernel], may_lend: Callable[[Kernel, Kernel], bool]
) -> list[Kernel]:
    lends_sizes = any(not other.size_is_guessed for other in others)
    lends_lds = any(other.dynamic_lds is not None for other in others)

    def may_borrow(kernel: Kernel) -> bool:
        wants_size, wants_lds = kernel.size_is_guessed, kernel.dynamic_lds is None
        return not kernel.dispatches and ((wants_size and lends_sizes) or (wants_lds and lends_lds))

    if not any(map(may_borrow, kernels)):
        return list(kernels)
    own, by_name = {match_key(kernel.name) for kernel in kernels}, dict[object, list[Kernel]]()
    for other in others:
        by_name.setdefault(key := match_key(other.name), []).append(other)
        if key not in own:  # it may have been retuned
            by_name.setdefault(qualified_name(other.name), []).append(other)

    def lenders(kernel: Kernel) -> list[Kernel]:
        found = by_name.get(match_key(kernel.name)) or by_name.get(qualified_name(kernel.name), [])
        found = [each for each in found if may_lend(kernel, each)]
        for part in ("target", "name", "source_path"):
            found = [each for each in found if getattr(each, part) == getattr(kernel, part)] or found
        if len({(each.name, each.source_path) for each in found}) > 1:
            alike = [
                each for each in found if (each.registers, each.static_lds) == (kernel.registers, kernel.static_lds)
            ]
            found = alike or found
        is_clear = len({(each.name, each.source_path) for each in found}) == 1
        return found if is_clear or len({(each.group_size, each.dynamic_lds) for each in found}) == 1 else []

    return [each for kernel in kernels for each in (_like(kernel, lenders(kernel)) if may_borrow(kernel) else [kernel])]


def _like(kernel: Kernel, lenders: Sequence[Kernel]) -> list[Kernel]:
    launches = dict.fromkeys(_launches(kernel, lenders))
    note = Note(
        LAUNCH_BORROWED, "This input does not state the whole launch, so the other input's launch is used for both."
    )
    return [noted(launched(kernel, each), note) for each in launches] or [kernel]


def _launches(kernel: Kernel, lenders: Sequence[Kernel]) -> Iterator[Launch]:
    if not kernel.size_is_guessed:
        lenders = [each for each in lenders if each.group_size == kernel.group_size] or lenders[:1]
    for lender in lenders:
        size = lender.group_size if kernel.size_is_guessed and not lender.size_is_guessed else None
        # A side that may take dynamic LDS, or whose launch was never read, has not stated that it takes none.
        is_open = kernel.dynamic_lds is None and (kernel.dynamic_lds_unknown or kernel.size_is_guessed)
        lds = lender.dynamic_lds if is_open else None
        if size or lds or (lds == 0 and kernel.dynamic_lds_unknown):
            yield Launch(size, lds, OTHER_SIDE)


def lost_launch(before: Kernel, after: Kernel) -> str | None:
    """What the earlier side knew of the launch, and the later source no longer states."""
    if not after.source_path:
        return None
    words = terms(after.device)
    if after.size_is_guessed and not before.size_is_guessed:
        return f"its {words.group_size} is no longer known"
    if after.dynamic_lds_unknown and not before.lds_is_open:
        return f"its dynamic {words.lds} is no longer known"
    is_newly_open = find_note(after.notes, LAUNCH_OPEN) and not find_note(before.notes, LAUNCH_OPEN)
    if is_newly_open and before.launch_origin == CODE:
        return f"one of its launches has an unknown {words.group_size}"
    return None
