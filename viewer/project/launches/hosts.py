"""The host code that may launch a unit's kernels, and the launches that it states."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from functools import partial
from itertools import islice
from pathlib import Path

from viewer.compilers.commands.command import Command
from viewer.compilers.commands.flags import Flags, macro_lines
from viewer.compilers.inputs.source_text import file_text, header_bytes
from viewer.compilers.paths import real_path
from viewer.compilers.request import Build, BuildRequest, flags_of, users_flags
from viewer.languages.base import LaunchSite
from viewer.languages.c.expansion import TooMuch
from viewer.languages.c.lexing import code_only, without_comments
from viewer.languages.host.macros import Preprocessor
from viewer.languages.host.reading import Exposed, decided, launch_sites
from viewer.model.errors import InputError
from viewer.project.builds.descriptions import Builds
from viewer.project.files.includers import c_suffixes, is_header, nearest_headers
from viewer.project.files.tree import Tree
from viewer.storage.folders import cache_folder
from viewer.storage.stamps import stamp_of

RINGS = 3  # the source's folder, and two above it
_MOST_HOSTS = 8
_MAIN = re.compile(r"\bint\s+main\s*\(")
_EXTERN = re.compile(r"\bextern\b[^;(){}]*;")
_RUNTIMES_OWN = re.compile(r"(?:^|/)(?:CL|OpenCL|hip)/|^(?:cuda|cuda_runtime\w*|std\w+|math|string|time)\.h$")


def sites_in(host: Path, request: BuildRequest, tree: Tree) -> tuple[LaunchSite, ...] | None:
    """None for code past a limit.

    The unit's own file is read with its flags. Any other has its own, and finds its headers in the project.
    """
    flags, source, language = flags_of(request), real_path(request.path), request.language
    is_unit = host == source and language.host_only_call is not None
    command = request.unit.command if is_unit else command_of(host, request, tree)
    own = Flags(command.flags) if command.basis and not is_unit else flags
    folders = [Path(flag.value or "") for flag in own.of("-iquote", "-I", "-idirafter")]
    folders += [
        each for flag in own.of("-isystem") if (each := Path(flag.value or "")).is_relative_to(request.unit.root)
    ]
    folders = [each for each in folders if not each.is_relative_to(cache_folder())]

    def find_header(includer: Path, spelled: str) -> tuple[Path, str] | None:
        name, is_quoted = spelled.strip()[1:-1], spelled.startswith('"')
        beside = (includer.parent, source.parent) if is_quoted else ()
        places = (each / name for each in (*beside, *folders))
        with suppress(OSError, ValueError):
            found = next(filter(Path.is_file, places), None)
            if found is None and not is_unit and not _RUNTIMES_OWN.search(name):
                nearest = nearest_headers(tree, includer, name) if is_quoted or Path(name).suffix else []
                found = nearest[0] if len(nearest) == 1 else None
                unit.may_lack_macros |= is_quoted and found is None
            if found and not _RUNTIMES_OWN.search(name):
                path = real_path(found)
                tree.stamps.setdefault(path, stamp_of(path))
                return path, request.buffers.get(path) or header_bytes(path).decode(errors="replace")
        return None

    # A host passes its own macro on to a kernel that it builds at run time, so a define that differs stands for both.
    passed = {} if is_unit else {flag.macro: (flag.value or "").partition("=")[2] for flag in flags.of("-D")}
    unit = Preprocessor(find_header, decided, {name: value for name, value in passed.items() if value})
    unit.may_lack_macros = bool(request.unit.empty_headers)
    with suppress(TooMuch, RecursionError, InputError):
        predefined = "".join(f"#define {name} 1\n" for name in language.host_macros)
        forced = "".join(f'#include "{each}"\n' for each in flags.forced_includes if is_unit)
        unit.read(host, predefined + macro_lines(own.macros) + forced)
        unit.leave_undecided(unsettled_macros(command, request))
        unit.read(host, request.buffers.get(host) or file_text(host))
        is_silent = language.launch_sign is None or not language.launch_sign.search(unit.text)
        return () if is_silent else launch_sites(unit, partial(_used_outside, host, tree))
    return None


def unsettled_macros(command: Command, request: BuildRequest) -> set[str]:
    given = {flag.macro for flag in (*users_flags(request.options), *request.unit.own_flags)}
    return {flag.macro for flag in command.alternatives if flag.option == "-D"} - given


def command_of(host: Path, request: BuildRequest, tree: Tree) -> Command:
    """A damaged database is reported where the project is opened."""
    with suppress(InputError):
        return Builds(request.unit.descriptions, tree).commands_for(host)[0]
    return Command()


def _used_outside(host: Path, tree: Tree, exposed: Exposed) -> Iterator[str]:
    """By words alone. Every includer of a header has its own copy of that header's functions."""
    functions = {name for name, path in exposed.functions if not is_header(path)} - {"main"}
    if not functions and not exposed.variables:
        return
    named = re.compile(rf"\b(?:{'|'.join(map(re.escape, (*functions, *exposed.variables)))})\b")
    rings = islice(tree.matching(host.parent, c_suffixes(), named.search), 1 if exposed.has_main else RINGS)
    for path in (each for ring in rings for each in ring if each != host):
        code = code_only(tree.text(path))
        if exposed.has_main and _MAIN.search(code):  # another program
            continue
        yield from exposed.variables.intersection(named.findall(" ".join(_EXTERN.findall(code))))
        if not is_header(path) and path.name not in tree.text(host):
            for name in functions.intersection(named.findall(code)):
                if not re.search(rf"\b{name}\s*\([^;{{}}]*\)\s*\{{", code):
                    yield name


def callers_of(function: str, texts: Mapping[Path, str], tree: Tree) -> list[Path]:
    """The other files that may call a function which one of these defines."""
    defined, static = re.compile(rf"\b{function}\s*\([^;{{}}]*\)[\s\w]*\{{"), rf"\bstatic\b[^;{{}}]*?\b{function}\s*\("
    homes = [path for path, text in texts.items() if function in text and defined.search(code_only(text))]
    if all(is_header(path) or re.search(static, texts[path]) for path in homes):
        return []
    has_main, named = any(map(_MAIN.search, texts.values())), re.compile(rf"\b{function}\b")
    rings = islice(tree.matching(homes[0].parent, c_suffixes(), named.search), 1 if has_main else RINGS)
    others = ((path, code_only(tree.text(path))) for ring in rings for path in ring if path not in texts)
    return [
        path
        for path, code in others
        if named.search(code) and not (is_header(path) or defined.search(code) or (has_main and _MAIN.search(code)))
    ]


def is_a_program(source: Path, tree: Tree) -> bool:
    return bool(_MAIN.search(tree.text(source)))


def other_hosts(made: Build, names: Collection[str], tree: Tree) -> Iterator[tuple[Path, set[str]]]:
    """The nearest files that launch kernels of these names, each with the names that can mean no other source's."""
    request = made.request
    source, sign = real_path(request.path), request.language.launch_sign
    # A C++ host that includes one of our headers has its own copy of that header's kernels.
    own = () if request.language.host_only_call else made.dependencies
    named = re.compile(rf"\b(?:{'|'.join(map(re.escape, names))})\b")
    near: list[Path] = []

    def has_a_name(text: str) -> bool:
        return any(name in text for name in names) and bool(named.search(text))  # the first test is much faster

    for ring in islice(tree.matching(source.parent, c_suffixes(), has_a_name), RINGS) if sign else ():
        near += [each for each in ring if each not in own]
        hosts = [each for each in ring if sign and sign.search(tree.text(each)) and not is_header(each)]
        for host in hosts[:_MOST_HOSTS]:
            if host != source or not request.language.host_only_call:
                mentioned = set(named.findall(tree.text(host)))
                yield host, {name for name in mentioned if _is_meant(request, host, name, near, tree)}
        if hosts:
            return


def _is_meant(request: BuildRequest, host: Path, name: str, near: list[Path], tree: Tree) -> bool:
    source, language = real_path(request.path), request.language
    rivals = [
        path
        for path in near
        if path != source
        and name in (text := tree.text(path))
        and any(each.is_kernel and each.names[-1] == name for each in language.definitions(text, [name]))
    ]
    if language.host_only_call or host == source:
        return host == source or not rivals
    # It loads its kernels from files, which it names.
    files = set(re.findall(r"[\w.+-]+\.\w+(?=\")", without_comments(tree.text(host))))
    loaded = {each for each in files if each.endswith(language.suffixes)}
    if source.name not in files:
        return not rivals and not loaded and not re.search(rf"kernel\s+void\s+{name}\b", tree.text(host))
    named_too = (each for each in rivals if each.name in files)
    return all(each.name == source.name and _nearness(host, each) < _nearness(host, source) for each in named_too)


def _nearness(host: Path, path: Path) -> tuple[int, int]:
    return sum(path.is_relative_to(each) for each in host.parents), -len(path.parts)
