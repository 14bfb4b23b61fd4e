"""From what a reader gave to a command, with the flags and words that reading left open."""

import re
from collections.abc import Iterable
from dataclasses import replace
from itertools import pairwise

from viewer.compilers.commands.command import Command, Place
from viewer.compilers.commands.command_lines import read_command
from viewer.compilers.commands.flags import MACRO_OPTIONS, Flag, from_a_project, split_flags
from viewer.project.builds.reading import UNKNOWN, Entry, Reading, is_unknown

_USUAL_COMPILERS = {".cu": "nvcc", ".hip": "hipcc"}
# An unknown word with such a name holds folders, libraries or targets, and no flag for device code.
_HARMLESS = re.compile(
    r"inc|lib|ld|link|arch|gencode|[-_]config|mpi|openmp|warn|dir|path|root|home|prefix|version|folder|compiler|capab"
    r"|compute|gfx|target|python|abi|thread|jobs|nproc",
    re.IGNORECASE,
)
_TAKES_A_HARMLESS_VALUE = re.compile(r"-(?:[oILlt]|arch|isystem|ccbin|gencode|Xcompiler|-threads)")
_NO_VALUE = re.compile(f"[${{]|{UNKNOWN.pattern}")


def stated_flags(reading: Reading) -> dict[Flag, Place]:
    """A define whose value is unknown ends in its equals sign."""
    found: dict[Flag, Place] = {}
    for word, place in sorted(reading.stated.items(), key=lambda each: bool(_NO_VALUE.search(each[0]))):
        for flag in split_flags([word]):
            if flag.option != "-D" or not _NO_VALUE.search(word):
                found.setdefault(flag, place)
            elif is_unknown(word) or not any(each.macro == flag.macro for each in found):
                found.setdefault(flag._replace(value=f"{flag.macro}="), place)
    return found


def entry_command(entry: Entry, reading: Reading, suffix: str) -> Command:
    command = read_command(_with_a_compiler(entry.words, suffix))
    known = [each for each in command.flags if not is_unknown("".join(each.arguments))]
    alternatives = (
        each._replace(value=f"{each.macro}=") if each.option in MACRO_OPTIONS else Flag(UNKNOWN.sub("0", each.option))
        for each in command.flags
        if each not in known and not each.is_a_path and not is_unknown(each.macro)
    )
    names = [
        found[1]
        for before, word in pairwise(entry.words)
        if (found := UNKNOWN.fullmatch(word)) and not _TAKES_A_HARMLESS_VALUE.fullmatch(before)
    ]
    # Any macro of the code may be the one whose name is unknown.
    names += [name for each in command.flags if each.option in MACRO_OPTIONS for name in UNKNOWN.findall(each.macro)]
    unknowns = (
        *(f"the value of {each}" for each in dict.fromkeys(names) if not _HARMLESS.search(each)),
        *(f"what {UNKNOWN.sub('…', each)} holds" for each in reading.missing),
    )
    return replace(
        command,
        flags=from_a_project(known, entry.folder),
        alternatives=tuple(alternatives),
        unknowns=unknowns,
        generated=frozenset(each.rpartition("/")[2] for each in reading.generated),
    )


def _with_a_compiler(words: tuple[str, ...], suffix: str) -> tuple[str, ...]:
    """The usual one, where the variable that names it is empty or unknown."""
    usual = _USUAL_COMPILERS.get(suffix, "c++")
    if words[0].startswith("-"):
        return usual, *words
    return words if UNKNOWN.sub("", words[0]).rpartition("/")[2] else (usual, *words[1:])


def _isa_of(command: Command) -> str | None:
    return command.dialect and (command.dialect.isa or {"hip": "amdgcn"}.get(command.language or "", "nvptx"))


def with_differences(commands: list[Command], others: Iterable[list[Command]]) -> list[Command]:
    """Each with the flags in which the other answers for its compiler differ. Those for another compiler are added."""
    commands = list(commands)
    for other in others:
        for isa in dict.fromkeys(map(_isa_of, other)):
            ours, theirs = ([each for each in side if _isa_of(each) == isa] for side in (commands, other))
            if not ours:
                commands += theirs if isa else []
                continue
            first, second = ({flag for each in side for flag in each.flags} for side in (ours, theirs))
            differing = sorted(first ^ second | {flag for each in theirs for flag in each.alternatives}, key=str)
            commands = [
                replace(each, alternatives=tuple(dict.fromkeys((*each.alternatives, *differing))))
                if differing and each in ours
                else each
                for each in commands
            ]
    return commands
