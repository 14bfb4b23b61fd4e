"""A kernel's tile sizes: the constants and template arguments that shape it, and what its source asserts of them."""

import re
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Node

from viewer.languages.c.edits import constants_in, functions_of
from viewer.languages.c.lexing import code_only
from viewer.languages.c.names import macros_in, words_in
from viewer.languages.c.syntax import (
    descendants,
    function_around,
    name_parts,
    node_text,
    parse,
    parts,
)
from viewer.languages.conditions import Unknown, evaluated
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.names import bare_name, template_arguments

_WHOLE = re.compile(r"[({]?\s*(\d+)[uUlL]*\s*[)}]?")
_MOST_DEPTH = 32


class Scope(NamedTuple):
    """Its constants, each with its expression, and the scope that their names are sought in next."""

    own: Mapping[str, str]
    outer: "Scope | None" = None
    passed_from: "Scope | None" = None  # where the expressions are worked out, if they are a template's arguments


class Constants:
    def __init__(self, texts: Mapping[Path, str], kernel: Kernel, defines: Mapping[str, str]) -> None:
        name, self._kernel = bare_name(kernel.name), kernel
        near = [text for text in texts.values() if name in text]
        shared = {key: value for text in texts.values() for key, value in _outer_constants(text)}
        self._global = Scope({**shared, **defines})
        function = next((each for text in near for each in functions_of(kernel, text)), None)
        self._parameters = function.definition.template_names if function else []
        found = next(self._sites(near), None)
        self.site, launcher = found[0] if found else None, found[1] if found else self._global
        self.written, built = node_text(self.site), template_arguments(kernel.name) or []
        written = [*map(_expression, parts(self.site)), *built[len(parts(self.site)) :]]
        self._arguments = Scope(dict(zip(self._parameters, written, strict=False)), self._global, launcher)
        body = function.body if function else None
        self._body = Scope(dict(_constants_in(body)), self._arguments)
        head = " ".join(
            parse(text).text(each) for text in near for own in functions_of(kernel, text) for each in own.decorations
        )
        self._used = words_in(code_only(node_text(body)) + head) | set(self._parameters)
        around = function_around(self.site)
        asserted = [(each, self._body) for each in _assertions(body)]
        asserted += [(each, launcher) for each in _assertions(around)]
        asserted += [(each, self._global) for text in near for each in _assertions(parse(text).root, outside=True)]
        # One that does not hold for the build that exists was misread, or is for another branch.
        self._assertions = [(text, scope) for text, scope in asserted if self._value(text, scope, {}) not in (None, 0)]

    def _sites(self, texts: Sequence[str]) -> Iterator[tuple[Node, Scope]]:
        """The template's arguments where the code names this very instance, the launch's own line first."""
        named = (each for text in texts for each in descendants(parse(text).root, "template_function"))
        lists = [
            found[1]
            for each in named
            if (found := name_parts(each))[0][-1] == bare_name(self._kernel.name) and found[1]
        ]
        built = [_WHOLE.fullmatch(each) for each in template_arguments(self._kernel.name) or ()]
        for arguments in sorted(lists, key=lambda each: abs(each.start_point[0] + 1 - (self._kernel.launch_line or 0))):
            scope = Scope(dict(_constants_in(function_around(arguments), before=arguments)), self._global)
            pairs = zip(parts(arguments), built, strict=False)
            if all(self._value(_expression(each), scope, {}) == int(number[1]) for each, number in pairs if number):
                yield arguments, scope

    def _value(self, text: str, scope: Scope, changed: Mapping[str, int], depth: int = 0) -> int | None:
        def look_up(name: str) -> int:
            home = _home(name, scope)
            if name in changed and (home is None or not home.passed_from or self._is_spelled(name)):
                return changed[name]
            inner = home and depth < _MOST_DEPTH and (home.passed_from or home)
            if not home or not inner or (value := self._value(home.own[name], inner, changed, depth + 1)) is None:
                raise Unknown(name)
            return value

        try:
            return evaluated(text, look_up)
        except Unknown:
            return None

    def _is_spelled(self, parameter: str) -> bool:
        return not self._arguments.own[parameter].isidentifier()

    def real_name(self, name: str) -> str:
        """For a template's parameter, the constant that the code passes for it, so that the launch changes with it."""
        passed = self._arguments.own.get(name, "")
        is_a_constant = passed.isidentifier() and _home(passed, self._arguments.passed_from)
        return passed if is_a_constant else name

    def position(self, name: str) -> int | None:
        """For a template's parameter whose argument is no named constant."""
        is_own = name in self._arguments.own and not (self.real_name(name) != name or self._arguments.own[name] == name)
        return self._parameters.index(name) if is_own else None

    def is_plain(self, parameter: str) -> bool:
        """Whether the code passes a number or a word for it, and no expression of the user's."""
        return self.site is not None and bool(re.fullmatch(r"\w+", self._arguments.own[parameter]))

    def current(self, name: str) -> int | None:
        launcher = self._arguments.passed_from or self._global
        return self._value(name, self._body if _home(name, self._body) else launcher, {})

    def offered(self) -> dict[str, int]:
        """The whole numbers above 1 that the kernel rests on. Those that are worked out from others are left alone."""
        found: dict[str, int] = {}
        pending, seen = [(name, self._body) for name in (*self._parameters, *sorted(self._used))], set[object]()
        while pending:
            name, scope = pending.pop(0)
            if (home := _home(name, scope)) is None or (name, id(home)) in seen:
                continue
            seen.add((name, id(home)))
            if number := _WHOLE.fullmatch(home.own[name]):
                found.setdefault(name, int(number[1]))
            else:
                pending[:0] = ((each, home.passed_from or home) for each in re.findall(r"[A-Za-z_]\w*", home.own[name]))
        return {
            name: value
            for name, value in found.items()
            if value > 1 and not re.search(r"(?i)^_*(?:warp|wave\w*)_?size", name)
        }

    def broken_assertion(self, changed: Mapping[str, int]) -> str | None:
        return next((text for text, scope in self._assertions if self._value(text, scope, changed) == 0), None)


def _home(name: str, scope: Scope | None) -> Scope | None:
    while scope and name not in scope.own:
        scope = scope.outer
    return scope


def _expression(node: Node | None) -> str:
    return " ".join(code_only(node_text(node)).split())


def _constants_in(node: Node | None, before: Node | None = None) -> Iterator[tuple[str, str]]:
    for name, value in constants_in(node) if node else ():
        if not (before and value and value.end_byte > before.end_byte):
            yield name, _expression(value).strip("{}")


def _outer_constants(text: str) -> Iterator[tuple[str, str]]:
    yield from ((name, body.strip()) for name, body in macros_in(text) if body[:1].isspace())
    code = code_only(text)
    yield from re.findall(r"(?m)^(?:\w+[ \t]+)*const(?:expr)?[ \t]+[\w: \t]*?(\w+)\s*=\s*([^;{}]+);", code)


def _assertions(node: Node | None, outside: bool = False) -> Iterator[str]:
    for each in descendants(node, "static_assert_declaration", "call_expression") if node else ():
        if outside and function_around(each):
            continue
        if each.type == "static_assert_declaration":
            yield _expression(each.child_by_field_name("condition"))
        elif node_text(each.child_by_field_name("function")) in ("assert", "_Static_assert"):
            yield _expression(next(iter(parts(each.child_by_field_name("arguments"))), None))
