"""Advice for a fused kernel that needs more registers than its parts."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence

from viewer.model.advice.gains import spill_risk
from viewer.model.advice.items import Advice, Dialect, Subject
from viewer.model.bottlenecks.bottleneck import judge
from viewer.model.kernels.kernel import Kernel, noted
from viewer.model.kernels.libraries import library_of
from viewer.model.kernels.names import short_name
from viewer.model.kernels.notes import FUSED_KERNEL, Argument, Note, find_note
from viewer.model.wording import listed

Words = tuple[str, ...]

_WORD = re.compile(r"[A-Z]?[a-z\d]+|[A-Z\d]+(?![a-z])")
_JOINING_WORDS = frozenset({"fused", "fuse", "and", "then", "kernel"})
_LONGEST_NAME = 80
_BY_ITS_NAME = "Going by its name, this is a fused kernel."


def fusion_advice(parts: Sequence[Kernel], fused: Kernel, language: Dialect) -> Advice | None:
    """None unless the fused kernel's extra registers cost it waves that every part has."""
    whole = Subject.of(fused, language)
    pieces = [piece for part in parts if (piece := Subject.of(part, language))]
    if whole is None or not pieces or len(pieces) < len(parts):
        return None
    if judge(fused).matters is False or library_of(fused):
        return None
    if any(piece.device.target != whole.device.target for piece in pieces):
        return None
    most = max(piece.registers for piece in pieces)
    waves = min(whole.waves_after(whole.with_registers(most)), *(piece.waves for piece in pieces))
    if whole.registers <= most or waves <= whole.waves:
        return None
    words, cap = whole.words, whole.largest_cap(waves)
    counts = listed([f"{short_name(piece.kernel.name)} needs {piece.registers}" for piece in pieces])
    condition = f", if launched with {fused.group_size:,} threads" if fused.size_is_guessed else ""
    apart = Advice(
        "Keep the stages in separate kernels.",
        reason=f"Fused, {short_name(fused.name)} needs {whole.registers} {words.registers}, while {counts}. "
        "Most likely, values of several stages are live at once.",
        gain=f"{whole.outcome(waves)} or more{condition}",
        cost="each stage needs its own launch and a trip through memory",
    )
    if fused.runs_alone or not whole.device.family.takes_cap:
        return apart
    trial = whole.cap_trial(cap)
    return Advice(
        f"Cap {words.registers} at {cap} with {trial.snippet}, or keep the stages in separate kernels.",
        trial,
        reason=apart.reason,
        gain=f"{whole.outcome(trial.waves_per_cu)}{condition}",
        cost=f"with the cap, {spill_risk(whole, cap)}. Kept apart, {apart.cost}",
    )


def with_fusion_notes(kernels: Sequence[Kernel], language_of: Callable[[Kernel], Dialect]) -> tuple[Kernel, ...]:
    """The kernels, with a note on each that is named after two or more of the others and costs waves against them.

    No input records which kernels were fused, so the note says that it goes by the names.
    """
    words = [_words(kernel.name) for kernel in kernels]
    keys = {at: (kernels[at].device_label, own) for at, own in enumerate(words) if own}
    named: dict[tuple[str, Words], Kernel | None] = {}
    for at, key in keys.items():
        named[key] = None if key in named else kernels[at]  # None where the name is ambiguous
    marked = list(kernels)
    for at, key in keys.items():
        kernel, parts = kernels[at], _parts(*key, named)
        is_new = parts and not find_note(kernel.notes, FUSED_KERNEL)
        if is_new and (found := fusion_advice(parts, kernel, language_of(kernel))):
            parts_of_it = {"action": found.action, "reason": found.reason, "gain": found.gain, "cost": found.cost}
            cap = (found.trial and found.trial.max_registers) or 0
            arguments: dict[str, Argument] = {"advice": found.paragraph, **parts_of_it, "cap": cap}
            marked[at] = noted(kernel, Note.worded(FUSED_KERNEL, f"{_BY_ITS_NAME} {found.paragraph}", arguments))
    return tuple(marked)


def noted_fusion_advice(kernel: Kernel, subject: Subject | None) -> Iterator[Advice]:
    """From the kernel's note, since its parts are no longer at hand."""
    note = find_note(kernel.notes, FUSED_KERNEL)
    match note and note.arguments:
        case {"action": str(action), "reason": str(reason), "gain": str(gain), "cost": str(cost), "cap": int(cap)}:
            can_cap = subject and subject.device.family.takes_cap and 0 < cap < subject.registers
            trial = subject.cap_trial(cap) if subject and can_cap else None
            yield Advice(action, trial, f"{_BY_ITS_NAME} {reason}", gain, cost)
        case _ if note:  # the first release stored only its sentences
            yield Advice(str(note))


def _words(name: str) -> Words:
    plain = name.partition("(")[0].removeprefix("void ")
    if len(plain) > _LONGEST_NAME or not plain.isidentifier():
        return ()
    return tuple(word for word in map(str.lower, _WORD.findall(plain)) if word not in _JOINING_WORDS)


def _parts(device: str, words: Words, named: Mapping[tuple[str, Words], Kernel | None]) -> list[Kernel]:
    """The other kernels whose names, end to end, make up all of this one."""
    parts, start = [], 0
    while start < len(words):
        for end in range(len(words) - (start == 0), start, -1):
            if part := named.get((device, words[start:end])):
                parts.append(part)
                start = end
                break
        else:
            return []
    return parts
