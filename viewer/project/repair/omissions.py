"""Building a unit without the headers that are nowhere and the host code that fails, and saying what that may hide."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path

from viewer.compilers.inputs.source_text import source_text, texts_of
from viewer.compilers.paths import real_path
from viewer.compilers.request import Build, BuildRequest, Diagnostic, flags_of
from viewer.languages.c.directives import directives
from viewer.languages.c.host_pruning import HostCode, Omission
from viewer.languages.c.lexing import code_only
from viewer.model.kernels.kernel import noted
from viewer.model.kernels.notes import BUILT_WITHOUT, INSTANCES_LOST, Note
from viewer.model.wording import some_of
from viewer.project.repair.steps import OmittedHostCode, Repair
from viewer.storage.folders import cache_folder, resource

_MOST_NAMED = 12
_TOOLKIT_HEADERS = ("cuda_runtime.h", "hip/hip_runtime.h")
# The compiler's and the system's own.
_NOT_A_SETTING = re.compile(r"_\w*|defined|WIN(?:32|64)|NDEBUG|CUDART_VERSION|CUDA_VERSION|linux|unix|true|false")


def host_code_of(made: Build) -> HostCode | None:
    """None for a language without any."""
    call = made.request.language.host_only_call
    return HostCode(texts_of(made.request, made.dependencies), call) if call else None


def blamed(made: Build) -> list[Diagnostic]:
    """The errors, each in the user's own files where it can be: one in a library goes to what instantiated it."""
    theirs, found = {made.request.path, *made.dependencies}, []
    for each in made.diagnostics:
        if each.severity == "error":
            found.append(each)
        elif each.severity == "note" and found and found[-1].path not in theirs and each.path in theirs and each.line:
            found[-1] = replace(found[-1], path=each.path, line=each.line, column=each.column, word=None)
    return [_with_column(made, each) for each in found]


def _with_column(made: Build, error: Diagnostic) -> Diagnostic:
    if error.column or not (error.line and error.word) or error.path not in (made.request.path, *made.dependencies):
        return error
    rows = source_text(made.request, error.path).split("\n", error.line)[error.line - 1 : error.line]
    found = re.search(rf"\b{error.word}\b".encode(), "".join(rows).encode(errors="replace"))
    return replace(error, column=found.start() + 1) if found else error


def without_host_errors(made: Build, host: HostCode, omissions: list[Omission]) -> list[Repair]:
    places = [(real_path(each.path), each.line, each.column) for each in blamed(made) if each.line]
    # An error without a column usually follows from another on its line, and would take more code with it.
    exact = {(path, line) for path, line, column in places if column}
    texts, gone = host.without(each for each in places if each[2] or each[:2] not in exact)
    omissions += gone
    return [OmittedHostCode(texts)] if texts else []


def reached_the_device(made: Build) -> bool:
    """Whether the compiler found, in code that a GPU may run, the call that stands for a statement left out."""
    call = (made.request.language.host_only_call or "").partition("(")[0]
    return any(call in each for each in (made.error or "", *(each.message for each in made.diagnostics)))


def with_omission_notes(made: Build, omissions: Sequence[Omission], offered: str) -> Build:
    notes = list(_notes(made, omissions, offered))
    unit = replace(made.request.unit, notes=(*made.request.unit.notes, *notes))
    kernels = tuple(noted(kernel, *notes) for kernel in made.kernels)
    return replace(made, request=replace(made.request, unit=unit), kernels=kernels)


def _notes(made: Build, omissions: Sequence[Omission], offered: str) -> Iterator[Note]:
    if empty := made.request.unit.empty_headers:
        headers = _some(empty)
        if tested := tested_macros(made):
            text = (
                "Built without {headers}, which could not be found. The code tests {macros}, which a missing header "
                "may set, so these numbers may be wrong. Give the header's folder with -I."
            )
            yield Note(BUILT_WITHOUT, text, headers=headers, macros=_some(tested))
        else:
            users = (
                "host code and the kernels that were left out need" if made.request.unit.left_out else "host code needs"
            )
            yield Note("headers-empty", f"Built without {{headers}}, which only {users}.", headers=headers)
    if omissions:
        places = _some([f"{each.path.name}:{each.line}" for each in sorted(omissions)])
        yield Note("host-code-left-out", "Host code that does not compile was left out, at {places}.", places=places)
    if lost := sorted({name for each in omissions for name in each.lost_templates}):
        text = "That host code used {templates}, so some instances may be missing. Add them with --instantiate{offer}."
        yield Note(INSTANCES_LOST, text, templates=_some(lost), offer=offered)


def _some(names: Sequence[str]) -> str:
    return some_of(list(dict.fromkeys(names)), _MOST_NAMED)


def _library_folders(request: BuildRequest) -> list[Path]:
    flags, root = flags_of(request), request.unit.root
    system = (Path(each.value or "") for each in flags.of("-isystem"))
    toolkits = (each for each in flags.folders() if any((each / name).is_file() for name in _TOOLKIT_HEADERS))
    found = (
        cache_folder().resolve(),
        resource().resolve(),
        *toolkits,
        *(e for e in system if not e.is_relative_to(root)),
    )
    return [each for each in found if not real_path(request.path).is_relative_to(each)]


def own_headers(made: Build) -> list[Path]:
    libraries = _library_folders(made.request)
    return [path for path in made.dependencies if not any(map(path.is_relative_to, libraries))]


def tested_macros(made: Build) -> list[str]:
    """Those in the user's own conditions outside host functions, apart from guards and those that the code fixes."""
    host, tested, fixed = host_code_of(made), list[str](), {each.macro for each in flags_of(made.request).macros}
    for path, text in texts_of(made.request, own_headers(made)).items():
        code, around = code_only(text), list[list[str]]()
        for found, following in pairwise((*directives(code), None)):
            assert found
            names = re.findall(r"\b[A-Za-z_]\w*", re.sub(r"<[^<>\s]*>", "", found.rest))
            if found.word == "define" and not any(around):
                fixed.update(names[:1])
            elif found.word == "endif":
                del around[-1:]
            elif found.starts_a_branch:
                is_defined_next = following and following.word == "define" and names == [following.rest]
                is_guard = is_defined_next and not code[: found.start].replace("#pragma once", "").strip()
                around += [[] if is_guard else names] if found.opens_branches else []
                if not (is_guard or (host and host.in_host_function(path, code.count("\n", 0, found.start) + 1))):
                    tested += [name for name in names if not _NOT_A_SETTING.fullmatch(name)]
    return [name for name in tested if name not in fixed]
