"""What a kernel's loops hold, and what changed there from one build to another."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from viewer.compilers.locating import relative_to
from viewer.compilers.loops import CodeLoop
from viewer.compilers.paths import real_path
from viewer.model.gpus.device import terms
from viewer.model.kernels.kernel import Kernel
from viewer.model.wording import capitalised, counted, listed

_MOST_LOOPS = 3


def loop_entries(loops: Sequence[CodeLoop], root: Path) -> list[dict[str, Any]]:
    def by_text(counts: dict[str, dict[int, int]]) -> dict[str, dict[str, int]]:
        return {space: {str(width): count for width, count in own.items()} for space, own in counts.items()}

    return [
        each._asdict()
        | {"path": each.path and relative_to(root, real_path(Path(each.path)))}
        | {"loads": by_text(each.loads), "stores": by_text(each.stores)}
        for each in loops
    ]


def _name(loop: CodeLoop) -> str:
    return f"the loop at {Path(loop.path).name}:{loop.line}" if loop.path else "a loop"


def _counts(loop: CodeLoop, kernel: Kernel) -> Counter[str]:
    """By the name of one."""
    counts = Counter({"arithmetic instruction": loop.arithmetic})
    for verb, own in (("load", loop.loads), ("store", loop.stores)):
        for space, widths in own.items():
            word = terms(kernel.device).lds if space == "lds" else space
            counts.update({f"{8 * width}-bit {word} {verb}": count for width, count in widths.items()})
    counts.update({"barrier": loop.barriers, "spill instruction": loop.spills})
    return +counts


def _largest(loops: Sequence[CodeLoop]) -> list[CodeLoop]:
    """One for each place. An unrolled loop leaves a short one for the rest."""
    by_place = {(each.path, each.line): each for each in sorted(loops, key=lambda each: each.instructions)}
    return sorted(by_place.values(), key=lambda each: -each.instructions)


def loop_sentences(loops: Sequence[CodeLoop], kernel: Kernel) -> Iterator[str]:
    for loop in _largest(loops)[:_MOST_LOOPS]:
        parts = listed([counted(count, name) for name, count in _counts(loop, kernel).items()])
        holds = f"{capitalised(_name(loop))} has {counted(loop.instructions, 'instruction')}"
        yield f"{holds}: {parts}." if parts else f"{holds}."


def spill_sentence(loops: Sequence[CodeLoop]) -> str:
    """For a kernel that spills."""
    loop = max(loops, key=lambda each: (bool(each.spills), each.is_innermost, each.depth, each.spills), default=None)
    if loop is None or not loop.spills:
        return "No spill is in a loop."
    where = "an innermost loop" if loop.is_innermost else "no innermost loop"
    return f"The spills are in {where}: {_name(loop)} has {counted(loop.spills, 'spill instruction')}."


def loop_changes(before: Sequence[CodeLoop], after: Sequence[CodeLoop], kernel: Kernel) -> Iterator[str]:
    """Loops are paired by their place or, where lines have moved, by their size."""
    old, new = _largest(before), _largest(after)
    for loop in new[:_MOST_LOOPS]:
        near = (e for e in old if e.path == loop.path and abs((e.line or 0) - (loop.line or 0)) <= 1)
        twin = next(near, old[new.index(loop)] if len(old) == len(new) else None)
        if twin is None:
            yield from (f"New: {each[0].lower()}{each[1:]}" for each in loop_sentences([loop], kernel))
            continue
        was, now = _counts(twin, kernel), _counts(loop, kernel)
        if changes := [f"{name}s from {was[name]:,} to {now[name]:,}" for name in was | now if was[name] != now[name]]:
            yield f"In {_name(loop)}, {listed([changes[0].replace(' from ', ' go from ', 1), *changes[1:]])}."
    if len(new) < len(old):
        yield f"The code has {counted(len(new), 'loop')} in place of {len(old):,}."
