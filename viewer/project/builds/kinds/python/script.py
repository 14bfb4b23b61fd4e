"""Working out the lists and strings of a build script from its syntax tree. None of its code is run."""

import ast
import operator
import re
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from itertools import islice
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from viewer.project.builds.reading import Reading, is_unknown, unknown

Scope = MutableMapping[str, Any]
_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    **{ast.Add: operator.add, ast.Sub: operator.sub, ast.Div: operator.truediv, ast.FloorDiv: operator.floordiv},
    **{ast.BitOr: operator.or_, ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le},
    **{ast.Gt: operator.gt, ast.GtE: operator.ge, ast.Is: operator.is_, ast.IsNot: operator.is_not},
    **{ast.In: lambda part, whole: part in whole, ast.NotIn: lambda part, whole: part not in whole},
}
_METHODS: dict[type, set[str]] = {
    list: {"append", "extend", "insert", "remove", "copy", "pop"},
    dict: {"get", "update", "items", "keys", "values", "setdefault", "copy", "pop"},
    str: {"join", "split", "strip", "rstrip", "lstrip", "lower", "upper", "startswith", "endswith", "replace"},
    PurePosixPath: {"joinpath", "with_suffix", "with_name", "relative_to", "as_posix"},
}
_FAILURES = (TypeError, ValueError, LookupError, ArithmeticError, AttributeError, re.error)
_MOST_ROUNDS = 20_000


class Foreign(NamedTuple):
    """Something of another module, or worked out from that."""

    name: str

    def __str__(self) -> str:
        return unknown(self.name)


class _Function(NamedTuple):
    node: ast.FunctionDef
    scope: Scope


class _Return(Exception):
    pass


class _LeaveLoop(Exception):
    pass


def is_foreign(value: object) -> bool:
    return isinstance(value, Foreign) or (isinstance(value, str) and is_unknown(value))


class Script:
    """`known` has the values of some foreign names. `call` answers for foreign functions, or gives NotImplemented."""

    def __init__(
        self, reading: Reading, known: dict[str, Any], call: Callable[[str, list[Any], dict[str, Any], int], Any]
    ) -> None:
        self._reading, self._known, self._call_foreign, self._depth = reading, known, call, 0
        self._uncalled: dict[ast.FunctionDef, _Function] = {}

    def read(self, tree: ast.Module, scope: Scope, is_wanted: Callable[[ast.FunctionDef], bool]) -> None:
        """Then the wanted functions that nothing called, with unknown arguments."""
        self._block(tree.body, scope)
        for function in [each for each in self._uncalled.values() if is_wanted(each.node)]:
            if function.node in self._uncalled:
                self._called(function, [], {})

    def _block(self, body: list[ast.stmt], scope: Scope) -> None:
        for node in body:
            self._reading.step(depth=self._depth)
            self._statement(node, scope)

    def _statement(self, node: ast.stmt, scope: Scope) -> None:
        match node:
            case ast.Import():
                scope.update(
                    {
                        e.asname or e.name.partition(".")[0]: Foreign(e.name if e.asname else e.name.partition(".")[0])
                        for e in node.names
                    }
                )
            case ast.ImportFrom():
                scope.update(
                    {each.asname or each.name: self._foreign(f"{node.module}.{each.name}") for each in node.names}
                )
            case ast.Assign() | ast.AnnAssign() if node.value:
                value = self.value(node.value, scope)
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    self._assign(target, value, scope)
            case ast.AugAssign():
                old, value = (
                    self.value(node.target, scope),
                    self.value(ast.BinOp(node.target, node.op, node.value), scope),
                )
                if isinstance(old, list) and isinstance(value, list):
                    old[:] = value
                else:
                    self._assign(node.target, value, scope)
            case _:
                self._control(node, scope)

    def _control(self, node: ast.stmt, scope: Scope) -> None:
        match node:
            case ast.If():
                self._block(node.body if self._holds(node.test, scope) else node.orelse, scope)
            case ast.For():
                self._loop(node, scope)
            case ast.With() | ast.ClassDef():
                self._block(node.body, scope if isinstance(node, ast.With) else ChainMap({}, scope))
            case ast.Try():
                self._block([*node.body, *node.orelse, *node.finalbody], scope)
            case ast.FunctionDef():
                scope[node.name] = self._uncalled[node] = _Function(node, scope)
            case ast.Return() if self._depth:
                raise _Return(node.value and self.value(node.value, scope))
            case ast.Break() | ast.Continue():
                raise _LeaveLoop(isinstance(node, ast.Break))
            case ast.Expr():
                self.value(node.value, scope)

    def _loop(self, node: ast.For, scope: Scope) -> None:
        for each in self._members(self.value(node.iter, scope)):
            self._assign(node.target, each, scope)
            try:
                self._block(node.body, scope)
            except _LeaveLoop as leave:
                if leave.args[0]:
                    return

    def _members(self, value: Any) -> list[Any]:
        if is_foreign(value) or not isinstance(value, Iterable):
            return [value]
        members = list(islice(value, _MOST_ROUNDS))
        self._reading.step(len(members))
        return members

    def _assign(self, target: ast.expr, value: Any, scope: Scope) -> None:
        if isinstance(target, ast.Name):
            scope[target.id] = (
                Foreign(f"{target.id} from {value.name}"[:80])
                if isinstance(value, Foreign) and "(" in value.name
                else value
            )
        elif isinstance(target, ast.Tuple | ast.List):
            members = [value] * len(target.elts) if is_foreign(value) else self._members(value)
            for each, member in zip(target.elts, members, strict=False):
                self._assign(each, member, scope)
        elif isinstance(target, ast.Subscript) and isinstance(owner := self.value(target.value, scope), dict):
            owner[str(self.value(target.slice, scope))] = value

    def _holds(self, node: ast.expr, scope: Scope) -> bool:
        return self._is_true(self.value(node, scope), node)

    def _is_true(self, value: Any, node: ast.expr) -> bool:
        if not is_foreign(value):
            return bool(value)
        # What is asked of a machine that builds for a GPU is usually so, and versions are usually new.
        is_negative = isinstance(node, ast.Compare) and isinstance(
            node.ops[0], ast.Is | ast.Lt | ast.LtE | ast.Eq | ast.In
        )
        return self._reading.guess.decide(f"{ast.unparse(node)} {value}", not is_negative)

    def _foreign(self, name: str) -> Any:
        return self._known.get(name, Foreign(name))

    def value(self, node: ast.expr, scope: Scope) -> Any:
        self._reading.step()
        try:
            value = self._value(node, scope)
        except _FAILURES:
            return Foreign(f"{ast.unparse(node)[:40]}()")
        self._reading.step(0, size=len(value) if isinstance(value, str | list) else 0)
        return value

    def _value(self, node: ast.expr, scope: Scope) -> Any:
        match node:
            case ast.Constant():
                return node.value
            case ast.Name():
                return scope.get(node.id, Foreign(node.id))
            case ast.List() | ast.Tuple() | ast.Set():
                return list(self._elements(node.elts, scope))
            case ast.Dict():
                pairs = ((key, self.value(each, scope)) for key, each in zip(node.keys, node.values, strict=True))
                return {
                    k: v for key, each in pairs for k, v in ([(self.value(key, scope), each)] if key else each.items())
                }
            case ast.JoinedStr():
                return "".join(
                    str(
                        self.value(
                            getattr(each, "value", each) if isinstance(each, ast.FormattedValue) else each, scope
                        )
                    )
                    for each in node.values
                )
        return self._worked_out(node, scope)

    def _worked_out(self, node: ast.expr, scope: Scope) -> Any:
        match node:
            case ast.BinOp():
                return _combined(type(node.op), self.value(node.left, scope), self.value(node.right, scope))
            case ast.Compare() if len(node.ops) == 1:
                return _combined(
                    type(node.ops[0]), self.value(node.left, scope), self.value(node.comparators[0], scope)
                )
            case ast.UnaryOp():
                return (
                    not self._holds(node.operand, scope)
                    if isinstance(node.op, ast.Not)
                    else -self.value(node.operand, scope)
                )
            case ast.BoolOp():
                for each in node.values:
                    holds = self._is_true(value := self.value(each, scope), each)
                    if holds == isinstance(node.op, ast.Or):
                        break
                return holds if is_foreign(value) and (isinstance(each, ast.Compare) or not holds) else value
            case ast.IfExp():
                return self.value(node.body if self._holds(node.test, scope) else node.orelse, scope)
        return self._looked_up(node, scope)

    def _looked_up(self, node: ast.expr, scope: Scope) -> Any:
        match node:
            case ast.ListComp() | ast.GeneratorExp() | ast.SetComp():
                return [self.value(node.elt, each) for each in self._rounds(node.generators, ChainMap({}, scope))]
            case ast.Subscript() if not is_foreign(owner := self.value(node.value, scope)):
                return owner[self.value(node.slice, scope)]
            case ast.Slice():
                return slice(*(each and self.value(each, scope) for each in (node.lower, node.upper, node.step)))
            case ast.Attribute():
                return self._attribute(self.value(node.value, scope), node.attr)
            case ast.Call():
                return self._call(node, scope)
        raise ValueError

    def _elements(self, nodes: list[ast.expr], scope: Scope) -> Iterator[Any]:
        for each in nodes:
            yield from (
                self._members(self.value(each.value, scope))
                if isinstance(each, ast.Starred)
                else [self.value(each, scope)]
            )

    def _rounds(self, loops: list[ast.comprehension], scope: Scope) -> Iterator[Scope]:
        for member in self._members(self.value(loops[0].iter, scope)):
            self._assign(loops[0].target, member, scope)
            if all(self._holds(each, scope) for each in loops[0].ifs):
                yield from self._rounds(loops[1:], scope) if loops[1:] else [scope]

    def _attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, PurePosixPath) and name in ("parent", "parents", "name", "stem", "suffix"):
            return getattr(owner, name)
        return self._foreign(f"{owner.name}.{name}")

    def _call(self, node: ast.Call, scope: Scope) -> Any:
        values, named = list(self._elements(node.args, scope)), dict[str, Any]()
        for each in node.keywords:
            value = self.value(each.value, scope)
            named |= {each.arg: value} if each.arg else value if isinstance(value, dict) else {"**": value}
        if isinstance(node.func, ast.Attribute):
            owner, name = self.value(node.func.value, scope), node.func.attr
            if not isinstance(owner, Foreign):
                return self._method(owner, name, values, named, node.lineno)
            function = Foreign(f"{owner.name}.{name}")
        elif isinstance(function := self.value(node.func, scope), _Function):
            return self._called(function, values, named)
        answer = self._call_foreign(function.name, values, named, node.lineno)
        return Foreign(f"{function.name}()") if answer is NotImplemented else answer

    def _method(self, owner: Any, name: str, values: list[Any], named: dict[str, Any], line: int) -> Any:
        if isinstance(owner, str) and name == "format":
            given: dict[object, Any] = dict((*enumerate(values), *named.items()))
            count = iter(range(len(values)))
            return re.sub(
                r"\{(\w*)[^{}]*\}",
                lambda f: str(given[int(f[1]) if f[1].isdecimal() else f[1] or next(count, -1)]),
                owner,
            )
        if name not in _METHODS[type(owner)] or (is_foreign(owner) and name.endswith("with")):
            answer = self._call_foreign(f"{type(owner).__name__}.{name}", [owner, *values], named, line)
            return Foreign(f"{name}()") if answer is NotImplemented else answer
        if name in ("extend", "join"):
            values = [[str(each) if name == "join" else each for each in self._members(values[0])]]
        if name == "replace":
            self._reading.step(size=len(owner) * max(1, len(values[1])) // max(1, len(values[0])))
        return getattr(owner, name)(
            *(tuple(each) if name.endswith("with") and isinstance(each, list) else each for each in values), **named
        )

    def _called(self, function: _Function, values: list[Any], named: dict[str, Any]) -> Any:
        self._uncalled.pop(function.node, None)
        signature = function.node.args
        names = [each.arg for each in (*signature.posonlyargs, *signature.args)]
        own: dict[str, Any] = {name: Foreign(name) for name in names}
        defaults = (
            *zip(names[::-1], signature.defaults[::-1], strict=False),
            *zip((each.arg for each in signature.kwonlyargs), signature.kw_defaults, strict=True),
        )
        own |= {name: self.value(each, function.scope) for name, each in defaults if each}
        own |= dict(zip(names, values, strict=False)) | named
        own |= {signature.vararg.arg: values[len(names) :]} if signature.vararg else {}
        own |= {signature.kwarg.arg: {k: v for k, v in named.items() if k not in names}} if signature.kwarg else {}
        self._depth += 1
        try:
            self._block(function.node.body, ChainMap(own, function.scope))
        except _Return as leave:
            return leave.args[0]
        finally:
            self._depth -= 1
        return None


def _combined(kind: type, left: Any, right: Any) -> Any:
    if kind is ast.Add and list in (type(left), type(right)):
        return [member for each in (left, right) for member in (each if isinstance(each, list) else [each])]
    if kind is ast.Add and str in (type(left), type(right)):
        return f"{left}{right}"
    if kind is ast.Mod and isinstance(left, str):
        given = iter(right if isinstance(right, list) else [right])
        return re.sub(r"%[sd]", lambda _: str(next(given, "")), left)
    if is_foreign(left) or is_foreign(right):
        return Foreign(f"{left} {right}()")
    return _OPERATORS[kind](left, right)
