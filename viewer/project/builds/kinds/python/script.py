"""Working out the lists and strings of a build script from its syntax tree. None of its code is run."""

import ast
import re
from collections import ChainMap
from collections.abc import Callable, Iterable, Iterator, MutableMapping
from contextlib import contextmanager
from itertools import islice
from pathlib import PurePosixPath
from typing import Any, NamedTuple

from viewer.project.builds.kinds.python.values import METHODS, Foreign, combined, formatted, is_foreign, with_format
from viewer.project.builds.reading import Reading

Scope = MutableMapping[str, Any]
ForeignCall = Callable[[str, list[Any], dict[str, Any], int], Any]
_FAILURES = (TypeError, ValueError, LookupError, ArithmeticError, AttributeError, re.error)
_USUALLY_FALSE = (ast.Is, ast.Lt, ast.LtE, ast.Eq, ast.In)
_MOST_ROUNDS = 20_000


class _Function(NamedTuple):
    node: ast.FunctionDef
    scope: Scope


class _Return(Exception):
    pass


class _LeaveLoop(Exception):
    pass


class Script(ast.NodeVisitor):
    """`known` has the values of some foreign names. `call` answers for foreign functions, or gives NotImplemented."""

    def __init__(self, reading: Reading, known: dict[str, Any], call: ForeignCall) -> None:
        self._reading, self._known, self._call_foreign, self._depth = reading, known, call, 0
        self._module: Scope = {"__file__": reading.path.as_posix(), "__name__": "__main__"}
        self._scope: Scope = self._module
        self._global_names: set[str] = set()
        self._uncalled: dict[ast.FunctionDef, _Function] = {}

    def read(self, tree: ast.Module, is_wanted: Callable[[ast.FunctionDef], bool]) -> None:
        """Then the wanted functions that nothing called, with unknown arguments."""
        self._block(tree.body)
        for function in [each for each in self._uncalled.values() if is_wanted(each.node)]:
            if function.node in self._uncalled:
                self._called(function, [], {})

    def _block(self, body: list[ast.stmt]) -> None:
        for node in body:
            self._reading.step(depth=self._depth)
            self.visit(node)

    @contextmanager
    def _within(self, scope: Scope) -> Iterator[None]:
        outer = self._scope, self._global_names
        self._scope, self._global_names = scope, set()
        try:
            yield
        finally:
            self._scope, self._global_names = outer

    def generic_visit(self, node: ast.AST) -> Foreign:
        """What is not followed leaves the names that it sets unknown, and the lists that it may change open."""
        if not isinstance(node, ast.Assert | ast.Raise):
            for each in ast.walk(node):
                match each:
                    case ast.Name(ctx=ast.Store() | ast.Del()):
                        self._assign(each, Foreign(each.id))
                    case ast.Attribute(ast.Name() | ast.Subscript()) | ast.Subscript(ctx=ast.Store() | ast.Del()):
                        if isinstance(owner := self._value(each.value), list):
                            owner.append(Foreign(ast.unparse(each.value)))
        return _unknown_result(node)

    # Statements

    def visit_Import(self, node: ast.Import) -> None:
        for each in node.names:
            top = each.name.partition(".")[0]
            self._scope[each.asname or top] = Foreign(each.name if each.asname else top)

    def visit_ImportFrom(self, node: ast.ImportFrom) -> None:
        for each in node.names:
            self._scope[each.asname or each.name] = self._foreign(f"{node.module}.{each.name}")

    def visit_Global(self, node: ast.Global) -> None:
        self._global_names.update(node.names)

    def visit_Assign(self, node: ast.Assign) -> None:
        value = self._value(node.value)
        for target in node.targets:
            self._assign(target, value)

    def visit_AnnAssign(self, node: ast.AnnAssign) -> None:
        if node.value:
            self._assign(node.target, self._value(node.value))

    def visit_AugAssign(self, node: ast.AugAssign) -> None:
        old, value = self._value(node.target), self._value(ast.BinOp(node.target, node.op, node.value))
        if isinstance(old, list) and isinstance(value, list):
            old[:] = value
        else:
            self._assign(node.target, value)

    def visit_Expr(self, node: ast.Expr) -> None:
        self._value(node.value)

    def visit_If(self, node: ast.If) -> None:
        self._block(node.body if self._holds(node.test) else node.orelse)

    def visit_For(self, node: ast.For) -> None:
        for each in self._members(self._value(node.iter)):
            self._assign(node.target, each)
            try:
                self._block(node.body)
            except _LeaveLoop as leave:
                if leave.args[0] == "break":
                    return
        self._block(node.orelse)

    def visit_Break(self, node: ast.Break) -> None:
        raise _LeaveLoop("break")

    def visit_Continue(self, node: ast.Continue) -> None:
        raise _LeaveLoop("continue")

    def visit_With(self, node: ast.With) -> None:
        self._block(node.body)

    def visit_Try(self, node: ast.Try) -> None:
        self._block([*node.body, *node.orelse, *node.finalbody])

    def visit_ClassDef(self, node: ast.ClassDef) -> None:
        with self._within(ChainMap({}, self._scope)):
            self._block(node.body)

    def visit_FunctionDef(self, node: ast.FunctionDef) -> None:
        self._scope[node.name] = self._uncalled[node] = _Function(node, self._scope)

    def visit_Return(self, node: ast.Return) -> None:
        raise _Return(node.value and self._value(node.value))

    def _assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name):
            if isinstance(value, Foreign) and "(" in value.name:
                value = Foreign(f"{target.id} from {value.name}"[:80])
            (self._module if target.id in self._global_names else self._scope)[target.id] = value
        elif isinstance(target, ast.Tuple | ast.List):
            members = [value] * len(target.elts) if is_foreign(value) else self._members(value)
            for each, member in zip(target.elts, members, strict=False):
                self._assign(each, member)
        elif isinstance(target, ast.Subscript) and isinstance(owner := self._value(target.value), dict):
            owner[str(self._value(target.slice))] = value
        elif not isinstance(target, ast.Attribute):
            self.generic_visit(target)

    # Expressions

    def _value(self, node: ast.expr) -> Any:
        self._reading.step()
        try:
            value = self.visit(node)
        except _FAILURES:
            return _unknown_result(node)
        self._reading.step(0, size=len(value) if isinstance(value, str | list) else 0)
        return value

    def _foreign(self, name: str) -> Any:
        return self._known.get(name, Foreign(name))

    def _members(self, value: Any) -> list[Any]:
        if is_foreign(value) or not isinstance(value, Iterable):
            return [value]
        members = list(islice(value, _MOST_ROUNDS))
        self._reading.step(len(members))
        return members

    def _elements(self, nodes: list[ast.expr]) -> list[Any]:
        found = []
        for each in nodes:
            found += self._members(self._value(each.value)) if isinstance(each, ast.Starred) else [self._value(each)]
        return found

    def _holds(self, node: ast.expr) -> bool:
        return self._is_true(self._value(node), node)

    def _is_true(self, value: Any, node: ast.expr) -> bool:
        if not is_foreign(value):
            return bool(value)
        # What is asked of a machine that builds for a GPU is usually so, and versions are usually new.
        is_negative = isinstance(node, ast.Compare) and isinstance(node.ops[0], _USUALLY_FALSE)
        return self._reading.guess.decide(f"{ast.unparse(node)} {value}", not is_negative)

    def visit_Constant(self, node: ast.Constant) -> Any:
        return node.value

    def visit_Name(self, node: ast.Name) -> Any:
        return self._scope.get(node.id, Foreign(node.id))

    def visit_List(self, node: ast.List | ast.Tuple | ast.Set) -> Any:
        return self._elements(node.elts)

    visit_Tuple = visit_Set = visit_List

    def visit_Dict(self, node: ast.Dict) -> Any:
        found: dict[Any, Any] = {}
        for key, each in zip(node.keys, map(self._value, node.values), strict=True):
            found.update({self._value(key): each} if key else each.items())
        return found

    def visit_JoinedStr(self, node: ast.JoinedStr) -> Any:
        return "".join(str(self._value(each)) for each in node.values)

    def visit_FormattedValue(self, node: ast.FormattedValue) -> Any:
        return formatted(self._value(node.value), self._value(node.format_spec) if node.format_spec else "")

    def visit_BinOp(self, node: ast.BinOp) -> Any:
        return combined(type(node.op), self._value(node.left), self._value(node.right))

    def visit_Compare(self, node: ast.Compare) -> Any:
        if node.ops[1:]:
            return _unknown_result(node)
        return combined(type(node.ops[0]), self._value(node.left), self._value(node.comparators[0]))

    def visit_UnaryOp(self, node: ast.UnaryOp) -> Any:
        if isinstance(node.op, ast.Not):
            return not self._holds(node.operand)
        return -self._value(node.operand) if isinstance(node.op, ast.USub) else _unknown_result(node)

    def visit_BoolOp(self, node: ast.BoolOp) -> Any:
        for each in node.values:
            holds = self._is_true(value := self._value(each), each)
            if holds == isinstance(node.op, ast.Or):
                break
        return holds if is_foreign(value) and (isinstance(each, ast.Compare) or not holds) else value

    def visit_IfExp(self, node: ast.IfExp) -> Any:
        return self._value(node.body if self._holds(node.test) else node.orelse)

    def visit_ListComp(self, node: ast.ListComp | ast.GeneratorExp | ast.SetComp) -> Any:
        with self._within(ChainMap({}, self._scope)):
            return [self._value(node.elt) for _ in self._rounds(node.generators)]

    visit_GeneratorExp = visit_SetComp = visit_ListComp

    def visit_DictComp(self, node: ast.DictComp) -> Any:
        with self._within(ChainMap({}, self._scope)):
            return {self._value(node.key): self._value(node.value) for _ in self._rounds(node.generators)}

    def _rounds(self, loops: list[ast.comprehension]) -> Iterator[None]:
        for member in self._members(self._value(loops[0].iter)):
            self._assign(loops[0].target, member)
            if all(map(self._holds, loops[0].ifs)):
                yield from self._rounds(loops[1:]) if loops[1:] else [None]

    def visit_Subscript(self, node: ast.Subscript) -> Any:
        owner = self._value(node.value)
        return _unknown_result(node) if is_foreign(owner) else owner[self._value(node.slice)]

    def visit_Slice(self, node: ast.Slice) -> Any:
        return slice(*(each and self._value(each) for each in (node.lower, node.upper, node.step)))

    def visit_Attribute(self, node: ast.Attribute) -> Any:
        owner = self._value(node.value)
        if isinstance(owner, PurePosixPath) and node.attr in ("parent", "parents", "name", "stem", "suffix"):
            return getattr(owner, node.attr)
        return self._foreign(f"{owner.name}.{node.attr}")

    def visit_Call(self, node: ast.Call) -> Any:
        values, named = self._elements(node.args), dict[str, Any]()
        for each in node.keywords:
            value = self._value(each.value)
            if each.arg or not isinstance(value, dict):
                value = {each.arg or "**": value}
            named |= value
        if isinstance(node.func, ast.Attribute):
            owner, name = self._value(node.func.value), node.func.attr
            if isinstance(owner, list) and name not in METHODS[list]:
                return self.generic_visit(node.func)
            if not isinstance(owner, Foreign):
                return self._method(owner, name, values, named, node.lineno)
            function = Foreign(f"{owner.name}.{name}")
        elif isinstance(function := self._value(node.func), _Function):
            return self._called(function, values, named)
        answer = self._call_foreign(function.name, values, named, node.lineno)
        return Foreign(f"{function.name}()") if answer is NotImplemented else answer

    def _method(self, owner: Any, name: str, values: list[Any], named: dict[str, Any], line: int) -> Any:
        if isinstance(owner, str) and name == "format":
            return with_format(owner, values, named)
        tests_an_end = name in ("startswith", "endswith")
        if name not in METHODS[type(owner)] or (tests_an_end and is_foreign(owner)):
            answer = self._call_foreign(f"{type(owner).__name__}.{name}", [owner, *values], named, line)
            return Foreign(f"{name}()") if answer is NotImplemented else answer
        if name in ("extend", "join"):
            values = [[str(each) if name == "join" else each for each in self._members(values[0])]]
        elif name == "replace":
            self._reading.step(size=len(owner) * max(1, len(values[1])) // max(1, len(values[0])))
        elif tests_an_end and isinstance(values[0], list):
            values[0] = tuple(values[0])
        return getattr(owner, name)(*values, **named)

    def _called(self, function: _Function, values: list[Any], named: dict[str, Any]) -> Any:
        self._uncalled.pop(function.node, None)
        signature = function.node.args
        names = [each.arg for each in (*signature.posonlyargs, *signature.args)]
        own: dict[str, Any] = {name: Foreign(name) for name in names}
        defaults = (
            *zip(names[::-1], signature.defaults[::-1], strict=False),
            *zip((each.arg for each in signature.kwonlyargs), signature.kw_defaults, strict=True),
        )
        with self._within(function.scope):
            own |= {name: self._value(each) for name, each in defaults if each}
        own |= dict(zip(names, values, strict=False)) | named
        own |= {signature.vararg.arg: values[len(names) :]} if signature.vararg else {}
        own |= {signature.kwarg.arg: {k: v for k, v in named.items() if k not in names}} if signature.kwarg else {}
        self._depth += 1
        try:
            with self._within(ChainMap(own, function.scope)):
                self._block(function.node.body)
        except _Return as leave:
            return leave.args[0]
        finally:
            self._depth -= 1
        return None


def _unknown_result(node: ast.AST) -> Foreign:
    return Foreign(f"{ast.unparse(node)[:40]}()")
