"""The value of an expression, as far as the text alone decides it. A subclass adds its own kinds of value."""

import ast
from abc import ABC, abstractmethod
from collections import ChainMap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from viewer.languages.python.values import (
    LONGEST_LIST,
    MISUSE,
    UNKNOWN,
    Arguments,
    Imported,
    Instance,
    Scope,
    is_plain,
    operated,
    truth,
)

_MOST_STEPS = 300_000


class TooLong(Exception):
    """The reading has used up its steps."""


class Expressions(ABC):
    def __init__(self) -> None:
        self.scope: Scope = ChainMap()
        self._steps = 0

    @abstractmethod
    def call(self, node: ast.Call, given: Arguments) -> Any: ...

    @abstractmethod
    def assign(self, target: ast.expr, value: Any) -> None: ...

    def step(self, count: int = 1) -> None:
        self._steps += count
        if self._steps > _MOST_STEPS:
            raise TooLong

    @contextmanager
    def within(self, scope: Scope) -> Iterator[None]:
        outer, self.scope = self.scope, scope
        try:
            yield
        finally:
            self.scope = outer

    def value(self, node: ast.expr) -> Any:
        self.step()
        try:
            return self.evaluated(node)
        except MISUSE:
            return UNKNOWN

    def evaluated(self, node: ast.expr) -> Any:
        """May raise what Python itself would."""
        match node:
            case ast.Constant():
                return node.value if is_plain(node.value) else UNKNOWN
            case ast.Name(name):
                return self.scope.get(name, Imported(name))
            case ast.Tuple() | ast.List():
                members, unread = self._members(node.elts)
                return UNKNOWN if unread else tuple(members)
            case ast.Dict():
                keys = [self.key(self.value(each)) if each else UNKNOWN for each in node.keys]
                return UNKNOWN if UNKNOWN in keys else dict(zip(keys, map(self.value, node.values), strict=True))
            case ast.Attribute():
                return self.attribute(self.value(node.value), node.attr)
            case ast.Subscript():
                return self.item(self.value(node.value), node.slice)
            case ast.Call():
                return self.call(node, self._arguments(node))
            case ast.BinOp(left, operation, right) | ast.Compare(left, [operation], [right]):
                return self.combined(type(operation), self.value(left), self.value(right))
        return self._rarer(node)

    def _rarer(self, node: ast.expr) -> Any:
        match node:
            case ast.UnaryOp():
                return operated(type(node.op), self.value(node.operand))
            case ast.NamedExpr():
                self.assign(node.target, value := self.value(node.value))
                return value
            case ast.BoolOp():
                for index, each in enumerate(node.values[:-1]):
                    if (holds := truth(value := self.value(each))) is None:
                        return self._unknown(node.values[index + 1 :])
                    if holds == isinstance(node.op, ast.Or):
                        return value
                return self.value(node.values[-1])
            case ast.IfExp():
                holds = truth(self.value(node.test))
                sides = [node.body, node.orelse] if holds is None else [node.body if holds else node.orelse]
                return self.merged([self.value(each) for each in sides])
        return self._unknown(list(ast.iter_child_nodes(node)))

    def _unknown(self, parts: Sequence[ast.AST]) -> Any:
        """A launch may stand in them, as in a lambda or a comprehension, whose own names are unknown."""
        nodes = [each for part in parts for each in ast.walk(part)]
        with self.within(self.scope.new_child()):
            for each in nodes:
                if isinstance(each, ast.arg):
                    self.assign(ast.Name(each.arg), UNKNOWN)
                elif isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store):
                    self.assign(each, UNKNOWN)
            for each in parts:
                if isinstance(each, ast.expr):
                    self.value(each)
        for each in nodes:
            if isinstance(each, ast.NamedExpr):
                self.assign(each.target, UNKNOWN)
        return UNKNOWN

    def _members(self, nodes: Sequence[ast.expr]) -> tuple[list[Any], list[str]]:
        """Up to the first * whose content is unknown, and that one as it is written."""
        found: list[Any] = []
        for node in nodes:
            if not isinstance(node, ast.Starred):
                found.append(self.value(node))
            elif isinstance(many := self.value(node.value), tuple) and len(found) < LONGEST_LIST:
                found += many
            else:
                return found, [ast.unparse(node)]
        return found, []

    def _arguments(self, call: ast.Call) -> Arguments:
        values, unread = self._members(call.args)
        named: dict[str, Any] = {}
        for word in call.keywords:
            value = self.value(word.value)
            if word.arg:
                named[word.arg] = value
            elif isinstance(value, dict):
                named |= value
            else:
                unread.append(ast.unparse(word))
        return Arguments(values, named, unread, call.lineno)

    def key(self, value: Any) -> Any:
        """As a dictionary holds it."""
        return value if is_plain(value) or isinstance(value, Imported) else UNKNOWN

    def attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, Imported):
            return Imported(f"{owner.name}.{name}")
        return owner.attributes.get(name, UNKNOWN) if isinstance(owner, Instance) else UNKNOWN

    def item(self, owner: Any, index: ast.expr) -> Any:
        if not isinstance(owner, tuple | dict):
            return UNKNOWN
        if isinstance(index, ast.Slice):
            ends: list[Any] = [each and self.value(each) for each in (index.lower, index.upper, index.step)]
            return owner[slice(*ends)]
        return owner[self.key(self.value(index))]

    def combined(self, kind: type, left: Any, right: Any) -> Any:
        return operated(kind, left, right)

    def merged(self, values: Sequence[Any]) -> Any:
        """What holds whichever of them it is."""
        first = values[0]
        if all(type(each) is type(first) and each == first for each in values):
            return first
        if all(isinstance(each, tuple) and len(each) == len(first) for each in values):
            return tuple(map(self.merged, zip(*values, strict=True)))
        return UNKNOWN
