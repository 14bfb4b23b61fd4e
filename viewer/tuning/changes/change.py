"""What several changes make of a build and of the user's texts. The files themselves stay as they are."""

import difflib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path

from viewer.compilers.commands.flags import Flags, split_flags
from viewer.compilers.inputs.source_text import source_text
from viewer.compilers.paths import real_path
from viewer.compilers.request import BuildRequest
from viewer.model.advice.change import Change, Edit
from viewer.model.errors import InputError
from viewer.model.kernels.kernel import Kernel, symbol_of
from viewer.model.kernels.names import bare_name


def _edited_texts(request: BuildRequest, moves: Sequence[Change]) -> dict[Path, str] | None:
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
    if (texts := _edited_texts(request, plan)) is None:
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


def ready_to_build(changed: BuildRequest, plan: Sequence[Change], own: Mapping[Path, str]) -> BuildRequest:
    """With the instances that the plan asks for. Its `own_texts` become the buffers, which launches are read from."""
    if instances := [each.instance for each in plan if each.instance]:
        changed = changed.with_text(changed.language.with_instances(source_text(changed), instances))
    return replace(changed, buffers={**changed.buffers, **own})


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


def with_cap(request: BuildRequest, kernel: Kernel, cap: int | None) -> BuildRequest:
    """This kernel capped, and no other."""
    capped = request.with_options(max_registers=cap, capped_kernel=symbol_of(kernel) if cap else None)
    if cap is None:
        return capped
    return _edited(capped, kernel, lambda text: request.language.with_cap(text, kernel, cap)) or capped


def with_declared_group_size(request: BuildRequest, kernel: Kernel, size: int) -> BuildRequest | None:
    """None if the kernel requires a size in a way that cannot be changed here."""
    if request.language.setting_in(snippet := request.language.group_size_snippet(kernel, size)):
        return request.with_arguments(snippet)
    if kernel.group_size_basis == "required":
        return _edited(request, kernel, lambda text: request.language.with_required_size(text, kernel, size))
    return request.with_options(declared_group_size=size)


def with_first_statements(request: BuildRequest, kernel: Kernel, statements: str) -> BuildRequest:
    edited = _edited(request, kernel, lambda text: request.language.with_first_statements(text, kernel, statements))
    if edited is None:
        raise InputError(
            f"{request.path}: the body of {bare_name(kernel.name)} is not written out; a macro may hold it"
        )
    return edited


def _edited(request: BuildRequest, kernel: Kernel, edit: Edit) -> BuildRequest | None:
    """In the file that defines the kernel, which may be a header."""
    path = defining_file(request, kernel.source_path)
    text = edit(source_text(request, path))
    return None if text is None else request.with_text(text, path)
