"""CMake as a language: its arguments, variables, blocks and functions."""

import re
from collections import ChainMap
from collections.abc import Callable, Iterator, Sequence
from functools import lru_cache, partial
from pathlib import Path
from typing import Any, NamedTuple

from viewer.compilers.commands.command import Place
from viewer.model.errors import InputError
from viewer.project.builds.kinds.cmake.conditions import Quoted, holds
from viewer.project.builds.reading import Reading, is_unknown, unknown

_REFERENCE = re.compile(r"(?<!\\)\$(ENV|CACHE)?\{([^${}]*)\}")
_BLOCKS = ("if", "foreach", "while", "function", "macro", "block")
_MOST_ROUNDS = 10_000


class Statement(NamedTuple):
    name: str
    arguments: tuple[tuple[str, bool], ...]  # each with whether it is quoted
    place: Place
    bodies: list[tuple["Statement", list["Statement"]]]  # of a block: each branch with its head


class Leave(Exception):
    """By return, break or continue."""


@lru_cache(maxsize=1024)
def _parsed(path: Path, text: str) -> list[Statement]:
    from cmake_parser import parse_raw
    from cmake_parser.error import CMakeError

    try:
        commands = list(parse_raw(text + "\n", skip_comments=True))
    except CMakeError as error:
        raise InputError(f"{path}: {' '.join(str(error).split())[:200]}") from error
    top: list[Statement] = []
    open_ones: list[Statement] = []
    for command in commands:
        each = Statement(command.identifier.lower(), _arguments(command.args, text), Place(path, command.line), [])
        is_an_end = each.name.startswith("end") and each.name[3:] in _BLOCKS
        if is_an_end or each.name in ("else", "elseif"):
            if not open_ones or open_ones[-1].name != (each.name[3:] if is_an_end else "if"):
                raise InputError(f"{path}:{command.line}: this {each.name} belongs to no block")
            if is_an_end:
                open_ones.pop()
            else:
                open_ones[-1].bodies.append((each, []))
            continue
        (open_ones[-1].bodies[-1][1] if open_ones else top).append(each)
        if each.name in _BLOCKS:
            each.bodies.append((each, []))
            open_ones.append(each)
    if open_ones:
        raise InputError(f"{path}:{open_ones[-1].place.line}: this {open_ones[-1].name} has no end")
    return top


def _arguments(tokens: Sequence[Any], text: str) -> tuple[tuple[str, bool], ...]:
    """The parser splits -DX="a b" and a;b, which CMake takes as one argument each."""
    found: list[tuple[str, bool]] = []
    end = -1
    for token in (each for each in tokens if each.kind != "COMMENT"):
        is_bracket = token.kind.endswith("PAREN")
        if token.span.start == end and not is_bracket and not found[-1][1]:
            found[-1] = found[-1][0] + text[token.span], False
        else:
            found.append((token.value, token.kind in ("QUOTED", "BRACKETED")))
        end = -1 if is_bracket else token.span.stop
    return tuple(found)


def items(value: str) -> list[str]:
    return [each for each in value.split(";") if each]


class Interpreter:
    """`obey` gets every command that is no block and no function of the project's."""

    def __init__(
        self, reading: Reading, obey: Callable[[str, list[str]], None], is_target: Callable[[str], bool]
    ) -> None:
        self.reading, self._obey, self.is_target = reading, obey, is_target
        self.scope: ChainMap[str, str | None] = ChainMap()
        self.cache: dict[str, str] = {}
        self.packages: set[str] = set()  # whose variables only a real run knows, by the start of their names
        self.functions: dict[str, tuple[Statement, list[str]]] = {}
        self.place, self._depth = Place(reading.path), 0

    def get(self, name: str) -> str | None:
        if (value := self.scope.get(name)) is not None:
            return value
        if name in self.cache:
            return self.cache[name]
        if self.reading.guess.turns_on(name):
            return "ON"
        is_foreign = name.upper().partition("_")[0] in self.packages and not re.search(
            "FLAGS|OPTIONS|SEPARABLE|PROPAGATE|USE", name
        )
        return unknown(name) if is_foreign else None

    def value(self, name: str) -> str:
        return self.get(name) or ""

    def expand(self, text: str) -> str:
        def referred(found: re.Match[str]) -> str:
            value = (self.scope.get(f"ENV{{{found[2]}}}") or "") if found[1] == "ENV" else self.value(found[2])
            return value.replace("\\", "\\\\").replace("${", "\\${")

        count = text.count("{")
        while count:
            text, count = _REFERENCE.subn(referred, text)
            self.reading.step(count, size=len(text))
        return (
            re.sub(r"\\(.)", lambda found: {"n": "\n", "t": "\t"}.get(found[1], found[1]), text)
            if "\\" in text
            else text
        )

    def _values(self, statement: Statement) -> list[str]:
        expanded = ((self.expand(text), is_quoted) for text, is_quoted in statement.arguments)
        return [each for text, is_quoted in expanded for each in ([Quoted(text)] if is_quoted else items(text))]

    def read(self, path: Path) -> None:
        earlier = {name: self.get(name) for name in ("CMAKE_CURRENT_LIST_DIR", "CMAKE_CURRENT_LIST_FILE")}
        self.scope.update(CMAKE_CURRENT_LIST_DIR=path.parent.as_posix(), CMAKE_CURRENT_LIST_FILE=path.as_posix())
        self._until("return", _parsed(path, self.reading.text(path)))
        self.scope.update(earlier)

    def _until(self, word: str, body: list[Statement]) -> bool:
        """Whether that word ended it."""
        try:
            self._run(body)
        except Leave as leave:
            if leave.args[0] != word and word != "return":
                raise
            return True
        return False

    def _run(self, body: list[Statement]) -> None:
        self._depth += 1
        try:
            for each in body:
                self.reading.step(depth=self._depth)
                self.place = each.place
                self._statement(each)
        finally:
            self._depth -= 1

    def _statement(self, statement: Statement) -> None:
        name, values = statement.name, self._values(statement)
        if name == "if":
            taken = (body for head, body in statement.bodies if head.name == "else" or holds(self._values(head), self))
            self._run(next(taken, []))
        elif name in ("foreach", "while"):
            self._loop(statement, values)
        elif name in ("function", "macro") and values:
            self.functions[values[0].lower()] = statement, values[1:]
        elif name == "block":
            self._block(statement, values)
        elif name in ("return", "break", "continue"):
            for each in values[1:]:  # after PROPAGATE
                self.set_in_parent(each, self.scope.get(each))
            raise Leave(name)
        elif name in self.functions:
            self._call(*self.functions[name], values)
        else:
            self._obey(name, values)

    def set_in_parent(self, name: str, value: str | None) -> None:
        own = self.scope.get(name)
        self.scope.maps[min(1, len(self.scope.maps) - 1)][name] = value
        self.scope[name] = own

    def _block(self, statement: Statement, values: list[str]) -> None:
        outer = self.scope
        if "VARIABLES" in values or "SCOPE_FOR" not in values:
            self.scope = outer.new_child()
        try:
            self._run(statement.bodies[0][1])
        finally:
            kept = values[values.index("PROPAGATE") + 1 :] if "PROPAGATE" in values else []
            outer.update({name: self.scope.get(name) for name in kept})
            self.scope = outer

    def _loop(self, statement: Statement, values: list[str]) -> None:
        hidden = {name: self.scope.get(name) for name in values[:1] if statement.name == "foreach"}
        try:
            for _ in self._rounds(statement, values):
                self.reading.step()
                self._until("continue", statement.bodies[0][1])
        except Leave as leave:
            if leave.args[0] != "break":
                raise
        self.scope.update(hidden)

    def _rounds(self, statement: Statement, values: list[str]) -> Iterator[None]:
        if statement.name == "while":
            for _ in range(_MOST_ROUNDS):
                now = self._values(statement)
                if any(is_unknown(self.get(each) or each) for each in now) or not holds(now, self):
                    return
                yield
            return
        variable, *rest = values or [""]
        if "ZIP_LISTS" in rest:  # which is not followed
            at = rest.index("ZIP_LISTS")
            others = (*rest[: at - 1], *(f"{variable}_{n}" for n in range(len(rest) - at)))
            self.scope.update({name: unknown(name) for name in others})
            rest = [unknown(variable)]
        elif rest[:1] == ["RANGE"]:
            numbers = [int(each) for each in rest[1:4] if each.isdecimal() and len(each) < 6] or [0]
            start, stop, stride = (0, numbers[0], 1) if len(numbers) == 1 else (*numbers, 1)[:3]
            rest = list(map(str, range(start, stop + 1, stride or 1)))
        elif rest[:1] == ["IN"]:
            at = rest.index("ITEMS") if "ITEMS" in rest else len(rest)
            rest = [*(each for name in rest[2:at] for each in items(self.value(name))), *rest[at + 1 :]]
        for each in rest:
            self.scope[variable] = each
            yield

    def _call(self, definition: Statement, parameters: list[str], values: list[str]) -> None:
        given = {"ARGV": ";".join(values), "ARGN": ";".join(values[len(parameters) :]), "ARGC": str(len(values))}
        given |= {f"ARGV{n}": "".join(values[n : n + 1]) for n in range(max(len(values), 4))}
        given |= dict(zip(parameters, values, strict=False))
        outer, hidden = self.scope, {name: self.scope.get(name) for name in given}
        if definition.name == "function":
            self.scope = outer.new_child()
        self.scope.update(given)
        try:
            (self._run if definition.name == "macro" else partial(self._until, "return"))(definition.bodies[0][1])
        finally:
            self.scope.update(hidden)
            self.scope = outer
