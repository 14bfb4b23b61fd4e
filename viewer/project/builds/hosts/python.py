"""The options with which a Python host builds a text: one of its own strings, or a file that it names."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from itertools import islice
from pathlib import Path

from viewer.compilers.commands.command import Command, Place
from viewer.compilers.commands.command_lines import read_command, split_words
from viewer.compilers.commands.flags import Flag, from_a_project
from viewer.languages.python_hosts.reading import RUNTIMES, read_host
from viewer.languages.python_hosts.runtimes import Module, has_gap
from viewer.languages.recognition import PYTHON_SUFFIXES
from viewer.model.errors import InputError
from viewer.project.files.includers import files_naming
from viewer.project.files.tree import Tree

_RINGS, _MOST_HOSTS = 2, 8


def module_command(host: Path, module: Module, macros: Mapping[str, str]) -> Command:
    """`macros` have the values of its placeholders."""
    flags, is_whole = [Flag("-D", f"{name}={value}") for name, value in macros.items()], False
    with suppress(InputError):
        given = read_command(["host", *split_words(" ".join(module.options or ()))]).flags
        known = [each for each in given if not has_gap("".join(each.arguments))]
        # A define with no known value is asked for when the build misses it, but an #ifdef misses nothing.
        is_whole = module.options is not None and all(each in known or each.option == "-I" for each in given)
        flags += known
    unknowns = () if is_whole else (f"the options on line {module.line}",)
    return Command(from_a_project(flags, host.parent), origin=Place(host, module.line), basis="host", unknowns=unknowns)


def python_hosts(tree: Tree, source: Path) -> Iterator[Path]:
    """The nearest that name the file."""
    for own in islice(files_naming(tree, source, PYTHON_SUFFIXES), _RINGS):
        if hosts := [each for each in own if any(name in tree.text(each) for name in RUNTIMES)]:
            yield from hosts[:_MOST_HOSTS]
            return


def file_commands(tree: Tree, source: Path) -> list[Command]:
    """From the nearest host that names the file and builds one."""
    return list(islice(filter(None, (command_for_files(tree, host) for host in python_hosts(tree, source))), 1))


def command_for_files(tree: Tree, host: Path) -> Command | None:
    """Which of a host's builds reads which file is not followed, so they must agree."""
    modules = [each for each in read_host(tree.text(host)).modules if each.code is None]
    if not modules:
        return None
    options = modules[0].options if len({each.options for each in modules}) == 1 else None
    return module_command(host, Module(None, modules[0].runtime, options, line=modules[0].line), {})
