"""Replacing macros by what they stand for, within a limit on the work."""

import re
from collections.abc import Mapping
from typing import NamedTuple

_COST_OF_A_MACRO = 60  # in characters, for the time that it takes
_DEEPEST = 40
_DEFINITION = re.compile(r"\s*(\w+)(?:\(([^)]*)\))?(.*)", re.DOTALL)
_STRING = r""""(?:\\.|[^"\\\n])*+"|'(?:\\.|[^'\\\n])'"""
WORD_OR_STRING = re.compile(rf"{_STRING}|\w+")
_PARAMETER = re.compile(rf"{_STRING}|(#?#?)\s*(\w+)(?=(\s*##)?)")
_ARGUMENT_SIGN = re.compile(rf"{_STRING}|[(),]")
_OPENING = re.compile(r"\s*\(")
_NAME_OR_PATH = re.compile(r"[\w ./+-]{0,200}")  # other text is of no use as a string, and could mislead a parser


class TooMuch(Exception):
    """The code is past a limit, so nothing is read from it."""


class Macro(NamedTuple):
    parameters: tuple[str, ...] | None
    body: str


def definition_in(text: str) -> tuple[str, Macro] | None:
    """From what follows #define."""
    if (found := _DEFINITION.match(text)) is None:
        return None
    parameters = None if found[2] is None else tuple(re.findall(r"\w+|\.\.\.", found[2]))
    return found[1], Macro(parameters, found[3].strip())


class Expander:
    """Its methods raise TooMuch."""

    def __init__(self, macros: Mapping[str, Macro | None], most_text: int) -> None:
        self._macros, self._left = macros, most_text

    def spend(self, size: int, depth: int = 0) -> None:
        self._left -= size + 1
        if self._left < 0 or depth > _DEEPEST:
            raise TooMuch

    def expanded(self, text: str, hidden: frozenset[str] = frozenset()) -> str:
        """A macro's line ends follow what it stands for."""
        pieces, at = [], 0
        for found in WORD_OR_STRING.finditer(text):
            macro = self._macros.get(found[0])
            if macro is None or found.start() < at or found[0] in hidden:
                continue
            body, end = macro.body, found.end()
            if macro.parameters is not None:
                if (call := _arguments(text, end)) is None:
                    continue
                self.spend(call[1] - end)
                body, end = self._substituted(macro, call[0], hidden), call[1]
            self.spend(len(body) + _COST_OF_A_MACRO, len(hidden))
            new = self.expanded(body, hidden | {found[0]})
            pieces += [text[at : found.start()], f" {new} ", "\n" * text.count("\n", found.start(), end)]
            at = end
        return "".join((*pieces, text[at:]))

    def _substituted(self, macro: Macro, arguments: list[str], hidden: frozenset[str]) -> str:
        names = macro.parameters or ()
        given = dict(zip(names, arguments, strict=False))
        if "..." in names:
            given["__VA_ARGS__"] = ", ".join(arguments[names.index("...") :])

        def argument(found: re.Match[str]) -> str:
            if (value := given.get(found[2])) is None:
                return found[0]
            if found[1] == "#":
                return f'"{value}"' if _NAME_OR_PATH.fullmatch(value) else '""'
            return f"{found[1]} {value if found[1] or found[3] else self.expanded(value, hidden)}"

        return re.sub(r",\s*##\s*(?=\))|\s*##\s*", "", _PARAMETER.sub(argument, macro.body))


def _arguments(text: str, start: int) -> tuple[list[str], int] | None:
    """A macro's, and where they end."""
    if (opening := _OPENING.match(text, start)) is None:
        return None
    arguments, at, depth = [], opening.end(), 0
    for sign in _ARGUMENT_SIGN.finditer(text, at):
        if depth == 0 and sign[0] in ",)":
            arguments.append(" ".join(text[at : sign.start()].split()))
            at = sign.end()
            if sign[0] == ")":
                return arguments, at
        depth += (sign[0] == "(") - (sign[0] == ")")
    raise TooMuch
