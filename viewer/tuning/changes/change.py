"""What several changes make of a build and of the user's files."""

import difflib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from viewer.compilers.commands.flags import Flags, split_flags
from viewer.compilers.inputs.source_text import source_text
from viewer.compilers.paths import real_path
from viewer.compilers.request import BuildRequest
from viewer.model.advice.change import Change
from viewer.tuning.changes.editing import with_cap, with_declared_group_size


def edited_texts(request: BuildRequest, moves: Sequence[Change]) -> dict[Path, str] | None:
    """What the compiler gets, by real path. None if an edit has no place."""
    texts: dict[Path, str] = {}
    if any(each.arguments and not each.edits for each in moves):
        return texts  # half a configuration must not pass for the whole change
    for move in sorted(moves, key=lambda each: each.adds_lines):
        for path, edit in move.edits:
            if (text := edit(texts.get(path) or source_text(request, path))) is None:
                return None
            texts[path] = text
    return texts


def changed_request(request: BuildRequest, plan: Sequence[Change]) -> BuildRequest | None:
    """None if the source has no place for one of the changes."""
    if (texts := edited_texts(request, plan)) is None:
        return None
    flags = flags_in(plan)
    redefined = {each.macro for each in Flags(tuple(split_flags(flags))).of("-D")}
    defines = tuple(each for each in request.options.defines if each.partition("=")[0] not in redefined)
    request = replace(request, texts={**request.texts, **texts}).with_options(defines=defines).with_flags(*flags)
    for each in plan:
        wave_size, compiler = each.wave_size or request.options.wave_size, each.compiler or request.options.compiler
        request = request.with_arguments(*each.arguments).with_options(wave_size=wave_size, compiler=compiler)
        if each.kernel and (each.max_registers or each.lifts_cap):
            request = with_cap(request, each.kernel, each.max_registers)
        if each.kernel and each.declared_group_size:
            if (declared := with_declared_group_size(request, each.kernel, each.declared_group_size)) is None:
                return None
            request = declared
    return request


def flags_in(moves: Iterable[Change]) -> list[str]:
    return [flag for move in moves for flag in move.flags]


def own_text(request: BuildRequest, path: Path) -> str:
    """As the user has it. The compiler's may lack host code, or have been lifted out of strings."""
    return source_text(replace(request, texts=request.buffers), path)


def own_texts(request: BuildRequest, changed: BuildRequest) -> dict[Path, str] | None:
    """The user's files with the same changes. None if their lines cannot take them."""
    found = {}
    for path, after in changed.texts.items():
        if after != (before := source_text(request, path)):
            if (text := _carried_over(before, after, own_text(request, path))) is None:
                return None
            found[path] = text
    return found


def _carried_over(before: str, after: str, own: str) -> str | None:
    if own == before:
        return after
    old, new, lines = before.split("\n"), after.split("\n"), own.split("\n")
    for start, end, fresh in reversed(list(differences(old, new))):
        if lines[start : max(end, start + 1)] == old[start : max(end, start + 1)]:
            lines[start:end] = fresh
        elif len(fresh) == end - start and end <= len(lines):
            for row, line in enumerate(fresh, start):
                if lines[row].count(old[row].strip()) != 1 or line.count('"') != old[row].count('"'):
                    return None
                lines[row] = lines[row].replace(old[row].strip(), line.strip())
        else:
            return None
    return "\n".join(lines)


def differences(old: list[str], new: list[str]) -> Iterator[tuple[int, int, list[str]]]:
    """Each range of the old lines that changed, with the lines that take its place."""
    for kind, start, end, first, last in difflib.SequenceMatcher(None, old, new).get_opcodes():
        if kind != "equal":
            yield start, end, new[first:last]


def moved_line(request: BuildRequest, changed: BuildRequest, path: Path, line: int) -> int:
    old, new = (source_text(each, path).split("\n") for each in (request, changed))
    return line + sum(len(fresh) - (end - start) for start, end, fresh in differences(old, new) if end < line)


def defining_file(request: BuildRequest, source_path: str | None) -> Path:
    return real_path(request.unit.root / source_path if source_path else request.path)
