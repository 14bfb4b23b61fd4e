"""Walking a file's statements along every way that they can take. Where two ways differ, a name is unknown."""

import ast
from abc import abstractmethod
from collections.abc import Iterable, MutableMapping, Sequence
from typing import Any, NamedTuple

from viewer.languages.python.expressions import Expressions
from viewer.languages.python.syntax import imported_names
from viewer.languages.python.values import (
    UNKNOWN,
    Arguments,
    Function,
    Imported,
    Instance,
    library_result,
    operated,
    truth,
)

_DEEPEST = 12
_MUTATORS = (
    "append",
    "extend",
    "insert",
    "update",
    "setdefault",
    "remove",
    "pop",
    "popitem",
    "clear",
    "sort",
    "reverse",
)


class Frame(NamedTuple):
    function: ast.AST | None  # None for the file's own code
    returned: list[Any]


class Walker(Expressions):
    def __init__(self) -> None:
        super().__init__()
        self.frames = [Frame(None, [])]
        self.uncalled: dict[ast.FunctionDef, Function] = {}

    @abstractmethod
    def defined(self, node: ast.FunctionDef | ast.ClassDef) -> Any:
        """What its name stands for."""

    @abstractmethod
    def loop(self, node: ast.For | ast.While) -> None: ...

    @abstractmethod
    def bind(self, name: str, value: Any) -> None:
        """Gives a variable or a parameter of the present function its value."""

    def function(self, node: ast.FunctionDef, owner: Instance | None = None) -> Function:
        self.uncalled[node] = Function(node, self.scope, owner)
        return self.uncalled[node]

    def block(self, statements: Iterable[ast.stmt]) -> bool:
        """Whether the code after it may be reached."""
        return all(map(self.statement, statements))

    def statement(self, node: ast.stmt) -> bool:
        self.step()
        match node:
            case ast.If():
                holds = truth(self.value(node.test))
                if holds is None:
                    return self.either(node.body, node.orelse)
                return self.block(node.body if holds else node.orelse)
            case ast.For() | ast.While():
                self.loop(node)
            case ast.With():
                for item in node.items:
                    self.value(item.context_expr)
                    self.forget(item)
                return self.block(node.body)
            case ast.Try():
                goes_on = self.either([*node.body, *node.orelse], *(each.body for each in node.handlers))
                return self.block(node.finalbody) and goes_on
            case ast.Match():
                self.forget(node)
                return self.either([], *(each.body for each in node.cases))
            case ast.Return():
                self.frames[-1].returned.append(node.value and self.value(node.value))
                return False
            case ast.Raise() | ast.Break() | ast.Continue():
                return False
            case _:
                self._simple_statement(node)
        return True

    def _simple_statement(self, node: ast.stmt) -> None:
        match node:
            case ast.Import() | ast.ImportFrom():
                self.scope.update((name, Imported(whole)) for name, whole in imported_names(node))
            case ast.FunctionDef() | ast.ClassDef():
                self.scope[node.name] = self.defined(node)
            case ast.Assign(value=source) | ast.AnnAssign(value=ast.expr() as source):
                value = self.value(source)
                for target in node.targets if isinstance(node, ast.Assign) else [node.target]:
                    self.assign(target, value)
            case ast.AugAssign():
                self.assign(node.target, self.value(ast.BinOp(node.target, node.op, node.value)))
            case ast.Expr():
                self.value(node.value)
            case _:
                self.forget(node)

    def either(self, *ways: Sequence[ast.stmt]) -> bool:
        own = self.scope.maps[0]
        before, ends = dict(own), []
        for way in ways:
            if self.block(way):
                ends.append(dict(own))
            own.clear()
            own.update(before)
        for name in {name for end in ends for name in end}:
            own[name] = self.merged([end[name] for end in ends if name in end])
        return bool(ends)

    def forget(self, node: ast.AST) -> None:
        """All that it may change."""
        for each in ast.walk(node):
            match each:
                case ast.Name() | ast.Subscript() | ast.Attribute() if not isinstance(each.ctx, ast.Load):
                    self.assign(each, UNKNOWN)
                case ast.Attribute(place, name) if name in _MUTATORS and isinstance(self.value(place), tuple | dict):
                    self._change(place, UNKNOWN)

    def assign(self, target: ast.expr, value: Any) -> None:
        match target:
            case ast.Name(name):
                self.bind(name, value)
            case ast.Tuple(members) | ast.List(members):
                fits = isinstance(value, tuple) and len(value) == len(members)
                for each, member in zip(members, value if fits else [UNKNOWN] * len(members), strict=True):
                    self.assign(each, member)
            case ast.Starred():
                self.assign(target.value, UNKNOWN)
            case ast.Attribute() if isinstance(owner := self.value(target.value), Instance):
                self.keep_weakly(owner.attributes, target.attr, value)
            case ast.Subscript() if isinstance(owner := self.value(target.value), dict | tuple):
                key = self.key(self.value(target.slice))
                is_known = isinstance(owner, dict) and key is not UNKNOWN
                self._change(target.value, dict(owner) | {key: value} if is_known else UNKNOWN)

    def keep_weakly(self, names: MutableMapping[str, Any], name: str, value: Any) -> None:
        """For what outlasts a way or a call, so that two values leave it unknown."""
        names[name] = self.merged([names.get(name, value), value])

    def _change(self, place: ast.expr, value: Any) -> None:
        """For a list or a dictionary, which may have other names."""
        old = self.value(place)
        for names in self.scope.maps:
            names.update({name: UNKNOWN for name, each in names.items() if each is old and each != ()})
        self.assign(place, value)

    def call(self, node: ast.Call, given: Arguments) -> Any:
        if isinstance(node.func, ast.Attribute):
            return self.method(node.func, self.value(node.func.value), given)
        return self.applied(self.value(node.func), given)

    def method(self, node: ast.Attribute, owner: Any, given: Arguments) -> Any:
        if isinstance(owner, tuple | dict) and node.attr in _MUTATORS:
            first = given.get(0, "", UNKNOWN)
            added = {"append": (first,), "extend": first}.get(node.attr)
            self._change(node.value, operated(ast.Add, owner, added))
        return self.applied(self.attribute(owner, node.attr), given)

    def applied(self, function: Any, given: Arguments) -> Any:
        if isinstance(function, Function):
            return self.entered(function, given)
        return library_result(function.name, given) if isinstance(function, Imported) else UNKNOWN

    def entered(self, function: Function, given: Arguments) -> Any:
        node = function.node
        if len(self.frames) > _DEEPEST or any(each.function is node for each in self.frames):
            return UNKNOWN
        passed = self._passed(function, given)
        self.frames.append(frame := Frame(node, []))
        try:
            with self.within(function.scope.new_child()):
                for name, value in passed.items():
                    self.bind(name, value)
                if isinstance(node, ast.Lambda):
                    return self.value(node.body)
                self.uncalled.pop(node, None)
                ends = [None] if self.block(node.body) else []
                return self.merged([*frame.returned, *ends] or [UNKNOWN])
        finally:
            self.frames.pop()

    def _passed(self, function: Function, given: Arguments) -> dict[str, Any]:
        """A value for each of its parameters."""
        own = function.node.args
        placed = [each.arg for each in (*own.posonlyargs, *own.args)]
        defaults = (
            *zip(reversed(placed), reversed(own.defaults), strict=False),
            *zip((each.arg for each in own.kwonlyargs), own.kw_defaults, strict=True),
        )
        with self.within(function.scope):
            known = {name: self.value(each) for name, each in defaults if each and not given.unread}
        known.update(zip(placed, [function.owner, *given.values] if function.owner else given.values, strict=False))
        known.update(given.named)
        others = (each.arg for each in (*own.kwonlyargs, own.vararg, own.kwarg) if each)
        return {name: known.get(name, UNKNOWN) for name in (*placed, *others)}
