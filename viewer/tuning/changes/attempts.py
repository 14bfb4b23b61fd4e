"""One build of a search: what it gives, whether that is a gain, and which builds are worth keeping."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from viewer.compilers.build import build, built_successor
from viewer.compilers.inspection.probes import listing, with_instruction_counts
from viewer.compilers.loops import CodeLoop
from viewer.compilers.narrowing import alone
from viewer.compilers.request import Build, BuildRequest
from viewer.model.advice.change import Change, chosen_instance, label_of
from viewer.model.comparing.pairing import successor_of
from viewer.model.errors import InputError
from viewer.model.gpus.device import terms
from viewer.model.kernels.configurations import parse_settings, settings_text
from viewer.model.kernels.kernel import Kernel, symbol_of
from viewer.model.kernels.launches import CODE
from viewer.model.kernels.names import bare_name, match_key, short_name, split_label
from viewer.model.occupancy.result import occupancy
from viewer.model.wording import number
from viewer.project.launches.reading import with_read_launches
from viewer.tuning.changes.change import (
    changed_request,
    defining_file,
    flags_in,
    moved_line,
    own_text,
    own_texts,
    ready_to_build,
)
from viewer.tuning.changes.patches import patch_of
from viewer.tuning.changes.rebuilding import counterparts, launched_like


@dataclass(frozen=True, eq=False)
class Attempt:
    moves: tuple[Change, ...]
    made: Build
    kernel: Kernel
    texts: dict[Path, str]  # the user's files that it changes
    originals: dict[Path, str] = field(default_factory=dict)  # the same as they were
    patch: str | None = None
    why_no_patch: str | None = None  # a clause, where there are `texts` and no patch can make them
    extra_lds: int = 0  # that the launch must add
    loops: Sequence[CodeLoop] | None = None  # once its code has been listed

    @property
    def label(self) -> str:
        return label_of(self.moves) or "unchanged"

    @property
    def flags(self) -> list[str]:
        return flags_in(self.moves)

    @property
    def instance(self) -> str | None:
        return chosen_instance(self.moves)

    @property
    def arguments(self) -> list[str]:
        return [argument for each in self.moves for argument in each.arguments]

    @property
    def configuration(self) -> str | None:
        """To paste in place of the unchanged one or, where the file lists none, into the launch."""
        if not self.arguments:
            return None
        changed = parse_settings(", ".join(self.arguments))
        listed = parse_settings(split_label(self.kernel.name)[1])
        return self.made.request.language.configuration_snippet(listed | changed) if listed else settings_text(changed)

    @property
    def caveats(self) -> list[str]:
        return list(filter(None, (each.caveat for each in self.moves)))

    @property
    def moves_spills(self) -> bool:
        return any(each.moves_spills for each in self.moves)

    @property
    def waves(self) -> float:
        return waves_of(self.kernel)

    @property
    def spills(self) -> int:
        return spills_of(self.kernel)

    @property
    def size(self) -> int:
        return sum(each.size for each in self.moves)


def waves_of(kernel: Kernel) -> float:
    result = occupancy(kernel)
    return result.waves_per_cu if result else 0


def spills_of(kernel: Kernel) -> int:
    """Where the compiler does not tell them apart, all scratch counts."""
    return (kernel.scratch or 0) if kernel.spills is None else kernel.spills


def attempt(
    base: Attempt, moves: Sequence[Change], cancel: threading.Event | None, whole: bool = True
) -> Attempt | str:
    """Or why there is none. Unless it must be whole, the unit's other kernels may be left out."""
    request = base.made.exact_request
    changed = changed_request(request, moves)
    texts = own_texts(request, changed) if changed else None
    if changed is None or texts is None:
        return "the source has no place for this change"
    changed, name = ready_to_build(changed, moves, texts), chosen_instance(moves) or base.kernel.name
    is_alone = not whole and alone(base.made, [name]) is not base.made
    made = (is_alone and built_successor(changed, name, base.made.kernels, cancel)) or build(changed, cancel)
    if made.error:
        return made.error
    if (kernel := _same_kernel(base, made, moves, cancel)) is None:
        return f"the build does not show which kernel takes the place of {short_name(base.kernel.name)}"
    originals = {path: own_text(request, path) for path in texts}
    done = Attempt(tuple(moves), made, kernel, texts, originals)
    try:
        return replace(done, patch=patch_of(request, texts))
    except InputError as error:
        return replace(done, why_no_patch=str(error))


def can_be_made(request: BuildRequest, move: Change) -> bool:
    changed = changed_request(request, [move])
    texts = own_texts(request, changed) if changed else None
    return texts is not None and bool(texts or move.flags or move.instance or move.arguments)


def _same_kernel(base: Attempt, made: Build, moves: Sequence[Change], cancel: threading.Event | None) -> Kernel | None:
    kernel = base.kernel
    if instance := chosen_instance(moves):
        found = [each for each in made.kernels if match_key(each.name) == match_key(instance)]
    elif kernel.launch_origin == CODE and any(each.may_change_the_launch for each in moves):
        return _launched_at_the_same_place(base, made, cancel)
    else:
        found = counterparts(made.kernels, kernel)
    if len(found) > 1:
        found = [each for each in found if symbol_of(each) not in map(symbol_of, base.made.kernels)]
    return launched_like(found[0], kernel) if len(found) == 1 else None


def _launched_at_the_same_place(base: Attempt, made: Build, cancel: threading.Event | None) -> Kernel | None:
    kernel, request = base.kernel, base.made.exact_request
    line = moved_line(request, made.request, defining_file(request, kernel.launch_path), kernel.launch_line or 0)
    named = [each for each in with_read_launches(made, cancel=cancel) if bare_name(each.name) == bare_name(kernel.name)]
    there = [each for each in named if (each.launch_path, each.launch_line) == (kernel.launch_path, line)]
    found = counterparts(there or named, kernel)
    if len(found) > 1:  # one place launches several instances
        successor = successor_of(kernel.name, base.made.kernels, (*made.kernels, *made.left_out))
        found = [each for each in found if each.name == successor]
    if len(found) != 1:
        return None
    if found[0].dynamic_lds_unknown and kernel.dynamic_lds is not None:  # which the user gave
        return launched_like(found[0], replace(kernel, group_size_basis="default"))
    return found[0]


def with_instructions(done: Attempt, cancel: threading.Event | None) -> Attempt:
    """Counting them takes another program on some targets."""
    built = counterparts(with_instruction_counts(done.made, cancel).kernels, done.kernel)
    return replace(done, kernel=replace(done.kernel, instructions=built[0].instructions))


def with_loops(done: Attempt, cancel: threading.Event | None) -> Attempt:
    with suppress(InputError):
        return replace(done, loops=listing(done.made, done.kernel, cancel).loops)
    return done


def is_clean(base: Attempt, other: Attempt) -> bool:
    """No new spills, and no array newly in scratch."""
    return other.spills <= base.spills and (other.kernel.scratch or 0) <= (base.kernel.scratch or 0)


def is_gain(base: Attempt, other: Attempt) -> bool:
    # An array that moves to scratch also lowers the spills, and gains nothing.
    spills_less = other.spills < base.spills and (other.kernel.scratch or 0) < (base.kernel.scratch or 0)
    is_better = other.waves > base.waves or (other.waves == base.waves > 0 and spills_less)
    return is_better and is_clean(base, other)


def worth_keeping(base: Attempt, attempts: Iterable[Attempt]) -> list[Attempt]:
    """The smallest change for each gain, the smallest gain first."""
    kept: list[Attempt] = []
    for each in sorted((each for each in attempts if is_gain(base, each)), key=_preference):
        if not any(_outdoes(other, each) for other in kept):
            kept.append(each)
    return sorted(kept, key=lambda each: (each.waves, -each.spills))


def _preference(done: Attempt) -> tuple[Any, ...]:
    return done.size, -done.waves, done.spills, sum(each.reach for each in done.moves), done.kernel.code_size or 0


def _outdoes(one: Attempt, other: Attempt) -> bool:
    """More waves can be slower, so an equal change that gains less stays."""
    return one.spills <= other.spills and (
        one.waves == other.waves or (one.waves > other.waves and one.size < other.size)
    )


def side_effects(base: Attempt, other: Attempt, neighbours: Iterable[Kernel]) -> Iterator[str]:
    """On the file's other kernels, each launched as it is."""
    for kernel in neighbours:
        if symbol_of(kernel) == symbol_of(base.kernel):
            continue
        same = [each for each in other.made.kernels if symbol_of(each) == symbol_of(kernel)]
        if not same:
            continue
        after, words, changes = launched_like(same[0], kernel), terms(kernel.device), []
        if waves_of(after) != waves_of(kernel):
            changes.append(f"from {number(waves_of(kernel))} to {words.waves(waves_of(after))}")
        if spills_of(after) != spills_of(kernel):
            changes.append(f"from {spills_of(kernel):,} to {spills_of(after):,} bytes of spills")
        elif (after.scratch or 0) != (kernel.scratch or 0):
            changes.append(f"from {kernel.scratch or 0:,} to {after.scratch or 0:,} bytes of {words.scratch}")
        if changes:
            yield f"{short_name(kernel.name)} goes {' and '.join(changes)}"
