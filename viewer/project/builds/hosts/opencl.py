"""The options that a host program passes when it builds an OpenCL source."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path

from viewer.compilers.commands.command import Command, Place
from viewer.compilers.commands.flags import Flag, from_a_project
from viewer.languages.c.lexing import string_literals
from viewer.languages.python.syntax import parsed
from viewer.languages.recognition import PYTHON_SUFFIXES
from viewer.project.builds.hosts.macro_values import passed_values, uncommented
from viewer.project.builds.hosts.python import command_for_files
from viewer.project.files.includers import c_suffixes, files_naming, name_in_a_string
from viewer.project.files.tree import Tree

_RINGS, _MOST_HOSTS = 3, 8
_BUILD_CALL = re.compile(r"\bcl(?:Build|Compile)Program\s*\(|[.>]build(?:_with_source)?\s*\(")
_WITHOUT_OPTIONS = re.compile(
    r'clBuildProgram\s*\((?:[^,()]|\([^()]*\))*,[^,]*,[^,]*,\s*(?:NULL|nullptr|0|"")\s*,|.build\s*\(\s*\)'
)
_OPTION = re.compile(
    r"""(?<=[\s"'])(?:-D(?:\s|["'],\s*f?["'])?(?P<name>[A-Za-z_]\w*)(?P<equals>=?)|-I\s?(?P<folder>[\w./-]+)(?=[\s"'])|(?P<flag>-cl-[\w=.+-]+|-O[0-3]\b))"""
)
_BRANCHES = ("if_statement", "conditional_expression", "case_statement", "preproc_if", "preproc_ifdef")


def host_command(tree: Tree, source: Path) -> Command:
    """From the source itself, or the nearest files that name it. What they do not agree on is left open."""
    hosts = [source] if _BUILD_CALL.search(tree.text(source)) else _hosts(tree, source)
    commands = [_command(tree, each, source) for each in hosts]
    if not commands:
        return _of_any_host(tree, source)
    sure = [flag for flag in commands[0].flags if all(flag in each.flags for each in commands)]
    if not any(_BUILD_CALL.search(tree.text(each)) for each in hosts):  # a helper builds it, and may add options
        helpers = next(tree.matching(hosts[0].parent, c_suffixes(), _BUILD_CALL.search), [])[:_MOST_HOSTS]
        commands += (_command(tree, each, source) for each in helpers if not re.search(r"\bmain\s*\(", tree.text(each)))
    others = tuple(flag for flag in _all_flags(commands) if flag not in sure)
    unknowns = tuple(dict.fromkeys(what for each in commands for what in each.unknowns))
    return Command(tuple(sure), origin=commands[0].origin, basis="host", alternatives=others, unknowns=unknowns)


def _all_flags(commands: list[Command]) -> tuple[Flag, ...]:
    return tuple(dict.fromkeys(flag for each in commands for flag in (*each.flags, *each.alternatives)))


def _of_any_host(tree: Tree, source: Path) -> Command:
    """The nearest that build any program. It may be this one, under a name that a generator gave it."""
    rings = islice(tree.matching(source.parent, (*c_suffixes(), *PYTHON_SUFFIXES), _BUILD_CALL.search), _RINGS)
    hosts = next(filter(None, rings), [])[:_MOST_HOSTS]
    commands = [_command(tree, each, source) for each in hosts]
    if len(hosts) == 1 and re.search(rf"(?<![A-Za-z\d]){re.escape(source.stem)}(?![A-Za-z\d])", tree.text(hosts[0])):
        return replace(commands[0], basis="host")
    flags = _all_flags(commands)
    return Command(origin=commands[0].origin, alternatives=flags) if flags else Command()


def _hosts(tree: Tree, source: Path) -> list[Path]:
    named = name_in_a_string(source)
    for ring in islice(files_naming(tree, source, (*c_suffixes(), *PYTHON_SUFFIXES)), _RINGS):
        others = (each for each in ring if each.suffix != source.suffix)
        if hosts := [each for each in others if named.search(uncommented(each, tree.text(each)))]:
            return hosts[:_MOST_HOSTS]
    return []


def _command(tree: Tree, host: Path, source: Path) -> Command:
    """Python is followed to its build call. Where that leaves the options open, its strings may still show some."""
    followed = command_for_files(tree, host) if host.suffix in PYTHON_SUFFIXES else None
    if followed and not followed.unknowns:
        return followed
    stated = _in_its_strings(tree, host, source)
    return stated if stated.flags or stated.alternatives or not followed else followed


def _in_its_strings(tree: Tree, host: Path, source: Path) -> Command:
    text = uncommented(host, tree.text(host))
    calls = [found.start() for found in _BUILD_CALL.finditer(text)]
    mentions = [found.start() for found in re.finditer(re.escape(source.name), text)]
    start, end = _own_part(text, calls, mentions, source.suffix)
    own_calls = [at for at in calls if start <= at <= end]
    anchors = [_line(text, at) for at in (*own_calls, *mentions)] or [1]
    options = (
        [] if own_calls and all(_WITHOUT_OPTIONS.match(text, at) for at in own_calls) else list(_options(host, text))
    )
    # A branch that also holds the build is no condition on its options.
    branches = [each for each in _branches(host, text) if not any(line in each for line in anchors)] if options else []
    sure, doubtful = list[Flag](), list[Flag]()
    for found in options:
        values = (
            passed_values(tree, host, text, found.start(), found.end(), bool(found["equals"])) if found["name"] else []
        )
        flag = Flag("-I", found["folder"]) if found["folder"] else Flag(found["flag"] or "")
        flags = [Flag("-D", f"{found['name']}={each or ''}") for each in values] or [flag]
        is_open = None in values or values[1:] or any(_line(text, found.start()) in each for each in branches)
        if start <= found.start() <= end:
            (doubtful if is_open else sure).extend(flags)
        elif not any(start <= each.start() <= end for each in options):  # they may be set once for all programs
            doubtful += flags
    doubtful += [a for a in sure for b in (*sure, *doubtful) if a.option == "-D" and a != b and a.macro == b.macro]
    kept = dict.fromkeys(each for each in sure if each not in doubtful)
    line = next((_line(text, each.start()) for each in options if start <= each.start() <= end), anchors[0])
    return Command(from_a_project(kept, host.parent), origin=Place(host, line), alternatives=tuple(doubtful))


def _own_part(text: str, calls: list[int], mentions: list[int], suffix: str) -> tuple[int, int]:
    """Where a host builds several files one after the other: from the build before this one's to the end of its own."""
    files = set(re.findall(rf"""[\w.-]+{re.escape(suffix)}(?=["'])""", text))
    if len(files) < 2 or len(mentions) != 1:
        return 0, len(text)
    at = mentions[0]
    start, end = text.rfind(";", 0, at) + 1, (text + ";").find(";", at)
    if ";" in text and _OPTION.search(text, start, end):  # a helper gets both the name and the options
        return start, end
    if calls[1:] and (own := next((each for each in calls if each > at), None)):
        before = max((each for each in calls if each < at), default=None)
        statement = text[own:].partition(";" if ";" in text else "\n")[0]
        return 0 if before is None else text.find("\n", before), own + len(statement)
    return 0, len(text)


def _options(host: Path, text: str) -> Iterator[re.Match[str]]:
    if host.suffix in PYTHON_SUFFIXES:
        return _OPTION.finditer(text)
    literals = (
        each for each in string_literals(text) if "-" in each[0] and not re.search(r"(?i)usage|\\t|\\n.*\w", each[0])
    )
    return (found for each in literals for found in _OPTION.finditer(text, *each.span()))


def _branches(host: Path, text: str) -> Iterator[range]:
    if host.suffix in PYTHON_SUFFIXES:
        with suppress(SyntaxError, ValueError, RecursionError):
            nodes = (each for each in ast.walk(parsed(text)) if isinstance(each, ast.If | ast.IfExp))
            yield from (range(each.lineno, (each.end_lineno or 0) + 1) for each in nodes)
        return
    from viewer.languages.c.syntax import descendants, parse

    for node in descendants(parse(text).root, *_BRANCHES):
        yield range(node.start_point.row + 1, node.end_point.row + 2)


def _line(text: str, at: int) -> int:
    return text.count("\n", 0, at) + 1
