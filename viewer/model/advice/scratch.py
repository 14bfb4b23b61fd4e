"""Advice on scratch memory. Spills need more registers; private arrays need constant indices or LDS."""

from collections.abc import Iterator
from itertools import islice

from viewer.model.advice.change import Change
from viewer.model.advice.items import Advice, Subject
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.notes import REAL_CALLS, SCRATCH_SPLIT, find_note
from viewer.model.wording import capitalised, listed

# A frame holds a few bytes of alignment and bookkeeping besides its spills.
_FRAME_SLACK = 32
# LLVM keeps this much in a frame that holds nothing else, and no array this small is indexed in memory.
_EMPTY_FRAME = 8


def scratch_advice(subject: Subject) -> Iterator[Advice]:
    kernel = subject.kernel
    scratch = kernel.scratch or 0
    if subject.device.family.scratch_counts_registers:
        if scratch:
            yield from _register_budget(subject, scratch) or _arrays(subject, scratch)
        return
    listed_arrays = _listed_array_bytes(kernel)
    # AMD counts a move to an AGPR as a spill too, but without scratch it costs no memory traffic.
    if kernel.spills and kernel.scratch != 0:
        yield from _spills(subject, min(scratch or kernel.spills, kernel.spills))
        arrays = scratch - kernel.spills if scratch - kernel.spills > _FRAME_SLACK else 0
        yield from _arrays(subject, arrays if listed_arrays is None else listed_arrays)
    elif scratch and is_spilling(subject):
        yield from _spills(subject, scratch)
        yield from islice(_arrays(subject, scratch), 1)
    else:
        yield from _arrays(subject, scratch if listed_arrays is None else listed_arrays)


def scratch_explanation(kernel: Kernel) -> Iterator[Advice]:
    """What the scratch holds, where the compiler was asked."""
    if split := find_note(kernel.notes, SCRATCH_SPLIT):
        yield Advice(str(split))


def _listed_array_bytes(kernel: Kernel) -> int | None:
    """The part of the scratch that the compiler lists as private arrays, where it was asked."""
    split = find_note(kernel.notes, SCRATCH_SPLIT)
    size = split.arguments.get("array_bytes") if split else None
    return min(size, kernel.scratch or 0) if isinstance(size, int) else None


def _points_to_arrays(kernel: Kernel, size: int) -> bool:
    """Whether these bytes are known not to be spills, alignment or the frames of calls."""
    if kernel.spills is None:
        return False
    return _listed_array_bytes(kernel) is not None or (size > _FRAME_SLACK and not find_note(kernel.notes, REAL_CALLS))


def is_spilling(subject: Subject) -> bool:
    """Profiles do not tell spills from arrays, but a compiler spills only once it has run out of registers."""
    kernel = subject.kernel
    if kernel.activity and kernel.activity.spill_requests:
        return True
    if kernel.spills is not None or not kernel.scratch:
        return bool(kernel.spills) and kernel.scratch != 0
    budget = subject.budget(_compiled_group_size(subject))
    if subject.device.family.scratch_counts_registers:
        return _needed(subject, kernel.scratch) > budget
    return any(ceiling and _is_near(subject, ceiling) for ceiling in (kernel.max_registers, budget))


def _compiled_group_size(subject: Subject) -> int:
    """The largest group that the compiler left room for."""
    kernel, device = subject.kernel, subject.device
    if kernel.max_group_size or kernel.group_size_basis == "required" or not device.family.builds_for_largest_group:
        return kernel.max_group_size or kernel.group_size
    return device.max_group_size if subject.waves_after({"group_size": device.max_group_size}) else kernel.group_size


def _is_near(subject: Subject, ceiling: int) -> bool:
    # Compilers stop a few registers short of a ceiling, and profilers round up past it.
    return abs(ceiling - subject.registers) < 4


def _spills(subject: Subject, size: int) -> Iterator[Advice]:
    """`size` is the scratch that the spills take."""
    kernel, words = subject.kernel, subject.words
    if kernel.runs_alone:
        return
    held = f"{subject.registers} {words.registers}"
    if kernel.spills:
        fact = f"The kernel already spills {kernel.spills:,} bytes at {held}"
    else:
        fact = f"The kernel's {size:,} bytes of {words.scratch} are probably spills at {held}"
    budget, bound = subject.budget(kernel.group_size), _compiled_group_size(subject)
    if subject.registers >= budget or _is_near(subject, budget):
        yield from _spills_at_the_budget(subject, fact, size)
    elif bound > kernel.group_size and _is_near(subject, subject.budget(bound)):
        reason = f"{fact}. It cannot have more, since it was built for {words.group}s of up to {bound:,}."
        yield _declared(subject, reason, size, kernel.group_size)
    else:
        for index, item in enumerate(_raised_caps(subject, size, budget)):
            yield item if index else item._replace(reason=f"{fact}, so a lower cap is unlikely to pay.")


def _needed(subject: Subject, size: int) -> int:
    return subject.registers + -(-size // subject.register_bytes)


def _room_words(subject: Subject, cap: int, size: int) -> str:
    room = (cap - subject.registers) * subject.register_bytes
    part = "all the spills" if room >= size else f"{room:,} of the {size:,} spilled bytes"
    return f"{part} would fit in {subject.words.registers}"


def _raised_caps(subject: Subject, size: int, budget: int) -> Iterator[Advice]:
    """The cap that costs no wave, if it is any higher, and the one that ends the spills."""
    free = subject.largest_cap(subject.waves)
    enough = subject.largest_cap(subject.waves_after(subject.with_registers(min(budget, _needed(subject, size)))))
    # A cap above what the build's own bound leaves would be ignored.
    ceiling = subject.budget(subject.kernel.max_group_size or subject.kernel.group_size) or budget
    instead = "" if subject.kernel.max_registers else " Remove any other cap."
    for cap in sorted({min(cap, ceiling) for cap in (free, enough)}):
        if cap > subject.registers and not _is_near(subject, cap):
            trial = subject.cap_trial(cap)
            yield Advice(
                f"Allow {cap} {subject.words.registers} with {trial.snippet}.{instead}",
                trial,
                gain=_room_words(subject, cap, size),
                cost=wave_cost(subject, trial.waves_per_cu),
            )


def wave_cost(subject: Subject, waves: float) -> str:
    return f"none, as {subject.outcome(waves)}" if waves >= subject.waves else subject.outcome(waves)


def _declared(subject: Subject, reason: str, size: int, group_size: int) -> Advice:
    """More registers by declaring a smaller group than the compiler allowed for."""
    words, budget = subject.words, subject.budget(group_size)
    changes = subject.with_registers(min(budget, _needed(subject, size)))
    if group_size != subject.kernel.group_size:
        changes["group_size"] = group_size
    waves, snippet = subject.waves_after(changes), subject.language.group_size_snippet(subject.kernel, group_size)
    return Advice(
        f"Declare {words.group}s of {group_size:,} with {snippet}, which allows {budget} {words.registers}.",
        Change(
            amounts=changes, waves_per_cu=waves, declared_group_size=group_size, group_size=group_size, snippet=snippet
        ),
        reason=reason,
        gain=_room_words(subject, budget, size),
        cost=wave_cost(subject, waves),
    )


def _spills_at_the_budget(subject: Subject, fact: str, size: int) -> Iterator[Advice]:
    words, wave_size, now = subject.words, subject.device.wave_size, subject.kernel.group_size
    wanted = subject.with_registers(min(subject.most_registers, _needed(subject, size)))
    if not _is_near(subject, subject.most_registers):
        for smaller in range((now - 1) // wave_size * wave_size, 0, -wave_size):
            if subject.waves_after(wanted | {"group_size": smaller}):
                yield _declared(subject, f"{fact}. It cannot have more in {words.group}s of {now:,}.", size, smaller)
                return
    yield Advice(
        f"Keep about {-(-size // 4):,} fewer 32-bit values live at once: give each {words.thread} a smaller tile, or "
        "split the kernel.",
        reason=f"{fact}. That is the most that a {words.thread} can have, so no cap helps.",
        gain="the spills would end",
        cost="those values must be computed or loaded again",
    )


def _register_budget(subject: Subject, scratch: int) -> list[Advice]:
    """Where the scratch registers would fit a smaller group than the compiler allowed for."""
    bound, needed, wave_size = _compiled_group_size(subject), _needed(subject, scratch), subject.device.wave_size
    budget = subject.budget(bound)
    if not budget < needed <= subject.most_registers:
        return []
    sizes = range(wave_size, bound, wave_size)
    waves = {size: subject.waves_after({"registers": needed, "group_size": size}) for size in sizes}
    if not any(waves.values()):
        return []
    size = max(sizes, key=waves.__getitem__)
    snippet = subject.language.group_size_snippet(subject.kernel, size)
    changes = {"registers": needed, "group_size": size}
    item = Advice(
        f"Declare groups of {size} with {snippet}. If the kernel indexes its arrays at run time, also unroll their "
        "loops.",
        Change(
            amounts=changes,
            waves_per_cu=waves[size],
            declared_group_size=size,
            group_size=size,
            snippet=snippet,
            needs_edit=True,
        ),
        reason=f"A register here holds {8 * subject.register_bytes} bits, so {scratch:,} bytes of scratch equal "
        f"{needed - subject.registers} registers. With its {subject.registers} {subject.words.registers}, the kernel "
        f"needs {needed}, but groups of {bound} leave a budget of {budget}.",
        gain=f"all {needed} would fit, which ends the scratch traffic",
        cost=wave_cost(subject, waves[size]),
    )
    return [item]


def _arrays(subject: Subject, size: int) -> Iterator[Advice]:
    if size <= _EMPTY_FRAME:
        return
    unrolled, in_lds = _unrolled(subject, size), _in_lds(subject, size)
    if in_lds and not unrolled:
        in_lds = in_lds._replace(reason=f"They are too large for {subject.words.registers}.")
    first = unrolled or in_lds or _shrunk(subject, size)
    yield first._replace(reason=f"{_array_evidence(subject, size)} {first.reason}".strip())
    if in_lds and unrolled:
        yield in_lds._replace(reason="This is for arrays whose indices cannot be made constant.")


def _array_evidence(subject: Subject, size: int) -> str:
    kernel, words = subject.kernel, subject.words
    amount = f"{size:,} bytes of {words.scratch} per {words.thread}"
    if not _points_to_arrays(kernel, size):
        return f"This helps only if the {amount} are arrays that are indexed at run time."
    if _listed_array_bytes(kernel) is not None:
        return ""  # `scratch_explanation` names them
    opening = "Besides its spills, the kernel has" if kernel.spills else "Nothing spills, yet the kernel has"
    return f"{opening} {amount}. That points to arrays that are indexed at run time."


def _unrolled(subject: Subject, size: int) -> Advice | None:
    words, needed = subject.words, _needed(subject, size)
    if needed > subject.most_registers or not (waves := subject.waves_after(subject.with_registers(needed))):
        return None
    return Advice(
        "Unroll the loops over the private arrays with #pragma unroll, so that every index is a constant.",
        Change(amounts=subject.with_registers(needed), waves_per_cu=waves, snippet="#pragma unroll", needs_edit=True),
        gain=f"the arrays would move from {words.scratch} into {words.registers}",
        cost=f"{words.registers} would rise from {subject.registers} to about {needed}, and {subject.outcome(waves)}",
    )


def _most_lds(subject: Subject) -> int:
    most, unasked = subject.device.max_group_lds, subject.device.family.opt_in_above
    return most if unasked is None or subject.language.can_opt_in else min(most, unasked)


def _in_lds(subject: Subject, size: int) -> Advice | None:
    """At the kernel's group size or, failing that, at the largest one whose arrays fit."""
    words, wave_size, now = subject.words, subject.device.wave_size, subject.kernel.group_size
    for group_size in (now, *range((now - 1) // wave_size * wave_size, 0, -wave_size)):
        changes = {"lds": subject.demand.lds + size * group_size}
        needs = []
        if group_size != now:
            changes["group_size"] = group_size
            needs.append(f"shrink {words.group}s from {now:,} to {group_size:,}")
        if changes["lds"] > (subject.device.family.opt_in_above or changes["lds"]):
            needs.append(f"opt in to dynamic {words.lds}")
        if changes["lds"] <= _most_lds(subject) and (waves := subject.waves_after(changes)):
            to_fit = f" To make them fit, {listed(needs)}." if needs else ""
            return Advice(
                f"Move the private arrays to {words.lds}, with a slice for each {words.thread}.{to_fit}",
                Change(amounts=changes, waves_per_cu=waves, group_size=changes.get("group_size"), needs_edit=True),
                gain="their accesses would stay on the chip",
                cost=f"each {words.group} takes {size * group_size:,} more bytes of {words.lds}, and "
                f"{subject.outcome(waves)}",
            )
    return None


def _shrunk(subject: Subject, size: int) -> Advice:
    kernel, words, device = subject.kernel, subject.words, subject.device
    group_size = min(kernel.group_size, device.wave_size)
    in_registers = max(0, subject.budget(kernel.group_size) - subject.registers) * subject.register_bytes
    in_lds = max(0, _most_lds(subject) - subject.demand.lds) // group_size
    full = subject.waves_after(subject.with_registers(subject.budget(kernel.group_size)))
    return Advice(
        f"Shrink the private arrays, or share them among {words.thread}s.",
        reason=f"They take {size:,} bytes for each {words.thread}, which is too much for the chip. There is room for "
        f"{in_registers:,} bytes in {words.registers}, with the loops unrolled. {capitalised(words.lds)} has room "
        f"for {in_lds:,} bytes each, in {words.group}s of {group_size}.",
        gain=f"the arrays could then leave {words.scratch}",
        cost=f"if they fill the {words.registers}, {subject.outcome(full)}",
    )
