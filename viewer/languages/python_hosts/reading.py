"""Following a host to the texts that it builds and the kernels that it launches, with the values that are certain."""

import ast
import re
from collections.abc import MutableMapping
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from typing import Any

from viewer.languages.python.expressions import TooLong
from viewer.languages.python.syntax import last_name, parsed
from viewer.languages.python.values import (
    MISUSE,
    UNKNOWN,
    Arguments,
    Imported,
    Instance,
    Unknown,
    library_result,
    operated,
)
from viewer.languages.python.walker import Walker
from viewer.languages.python_hosts import texts
from viewer.languages.python_hosts.runtimes import Handle, Module, Runtimes
from viewer.languages.python_hosts.texts import Text, plain_text

RUNTIMES = ("pycuda", "cupy", "pyopencl", "numba")
_LONGEST_FILE = 2 << 20
_MOST_ROUNDS, _MOST_UNROLLED = 16, 256
_PARTS_IN_A_STEP = 20
_STARS = {"pycuda": ("SourceModule",), "pyopencl": ("Program", "Kernel", "LocalMemory"), "numba": ("cuda",)}
_SIZED_TYPE = re.compile(r"(?:numpy|cupy)\.(?:u?int|float|complex)(\d+)\.(?:itemsize|nbytes)")
_ANY_ARGUMENTS = Arguments(unread=("*",))


@lru_cache(maxsize=16)
def read_host(text: str) -> Runtimes:
    """Empty for a file that is not Python 3, or is past a limit."""
    if len(text) <= _LONGEST_FILE and any(each in text for each in RUNTIMES):
        with suppress(SyntaxError, RecursionError, MemoryError, TooLong, *MISUSE):
            return _Reader(text).read(parsed(text))
    return Runtimes()


class _Reader(Walker):
    def __init__(self, text: str) -> None:
        super().__init__()
        self._lines, self._found = text.encode().splitlines(keepends=True), Runtimes()
        self._shared: set[str] = set()  # the names that any function declares global or nonlocal

    def read(self, tree: ast.Module) -> Runtimes:
        """A function that nothing here calls gets unknown arguments. Those that may call others come first."""
        nodes = list(ast.walk(tree))
        self._shared = {name for each in nodes if isinstance(each, ast.Global | ast.Nonlocal) for name in each.names}
        called = {last_name(each) for each in nodes if isinstance(each, ast.Call)}
        self.block(tree.body)
        late, found = [], self._found
        self._found = Runtimes()  # a first pass only learns what each may assign, since they run in any order
        while self.uncalled:
            node = min(self.uncalled, key=lambda each: (each.name != "__init__", each.name in called))
            late.append(self.uncalled[node])
            self.entered(late[-1], _ANY_ARGUMENTS)
        self._found = found
        for function in late:
            self.entered(function, _ANY_ARGUMENTS)
        return self._found

    def statement(self, node: ast.stmt) -> bool:
        match node:
            case ast.ImportFrom(str(module), [ast.alias("*")]):
                for name in _STARS.get(module.partition(".")[0], ()):
                    self.scope[name] = Imported(f"{module}.{name}")
                return True
            case ast.Try() if any(isinstance(each, ast.Import | ast.ImportFrom) for each in node.body):
                # What a host imports is taken to be there.
                return super().statement(ast.Try(node.body, [], node.orelse, node.finalbody))
        return super().statement(node)

    def defined(self, node: ast.FunctionDef | ast.ClassDef) -> Any:
        """All the objects of a class are taken as one."""
        if isinstance(node, ast.FunctionDef):
            marks = [self.value(each.func if isinstance(each, ast.Call) else each) for each in node.decorator_list]
            return Handle(node.name, None) if Imported("numba.cuda.jit") in marks else self.function(node)
        instance = Instance()
        for each in node.body:
            if isinstance(each, ast.FunctionDef):
                is_static = "staticmethod" in map(last_name, each.decorator_list)
                instance.attributes[each.name] = self.function(each, None if is_static else instance)
            elif isinstance(each, ast.Assign) and isinstance(each.targets[0], ast.Name):
                instance.attributes[each.targets[0].id] = self.value(each.value)
        return instance

    def loop(self, node: ast.For | ast.While) -> None:
        if isinstance(node, ast.For) and (members := self._rounds(node)) is not None:
            for each in members:
                self.assign(node.target, each)
                if not self.block(node.body):
                    break
        else:
            self.forget(node)
            self.either(node.body, [])
        self.either(node.orelse, [])

    def _rounds(self, loop: ast.For) -> tuple[Any, ...] | None:
        """None unless it is followed round by round. One over a range is where it writes a kernel's unrolled loop."""
        members = self.value(loop.iter)
        if any(isinstance(each, ast.Break | ast.Continue) for each in ast.walk(loop)):
            return None
        if isinstance(members, range) and not members[_MOST_UNROLLED:]:
            added_to = (self.value(each.target) for each in loop.body if isinstance(each, ast.AugAssign))
            return tuple(members) if any(isinstance(each, Text) for each in added_to) else None
        return members if isinstance(members, tuple) and len(members) <= _MOST_ROUNDS else None

    def bind(self, name: str, value: Any) -> None:
        self.scope[name] = Unknown(name) if value is UNKNOWN else value

    def assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Name) and target.id in self._shared:
            maps = self.scope.maps
            self.keep_weakly(next((each for each in reversed(maps) if target.id in each), maps[-1]), target.id, value)
        else:
            super().assign(target, UNKNOWN if isinstance(value, Unknown) else value)  # which gets the target's name

    def keep_weakly(self, names: MutableMapping[str, Any], name: str, value: Any) -> None:
        if names.get(name) is None:  # which only holds the place for a later value
            names[name] = value
        else:
            super().keep_weakly(names, name, value)

    def evaluated(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(str()):
                value = texts.of_literal(node, self._lines)
            case ast.JoinedStr():
                value = texts.of_f_string(node, self._lines, self.value)
            case _:
                value = super().evaluated(node)
        self.step(len(value.parts) // _PARTS_IN_A_STEP if isinstance(value, Text) else 0)
        return value

    def key(self, value: Any) -> Any:
        return plain_text(value) or super().key(value)

    def attribute(self, owner: Any, name: str) -> Any:
        if isinstance(owner, Module):
            return self._found.attribute(owner, name)
        value = super().attribute(owner, name)
        if isinstance(value, Imported) and (sized := _SIZED_TYPE.fullmatch(value.name)):
            return int(sized[1]) // 8
        return Unknown(name) if value is UNKNOWN else value

    def item(self, owner: Any, index: ast.expr) -> Any:
        if not isinstance(owner, Handle):
            return super().item(owner, index)
        brackets = self.value(index)
        return replace(owner, configuration=brackets if isinstance(brackets, tuple) else ())

    def combined(self, kind: type, left: Any, right: Any) -> Any:
        if kind is ast.Mod and isinstance(left, Text):
            return texts.with_percent(left, right)
        if kind is ast.Add and isinstance(left, Text) and isinstance(right, Text):
            return Text(left.parts + right.parts)  # what else is joined to a text may be code, so it is not asked for
        if kind in (ast.Eq, ast.NotEq) and None not in (sides := (plain_text(left), plain_text(right))):
            return operated(kind, *sides)
        return operated(kind, left, right)

    def method(self, node: ast.Attribute, owner: Any, given: Arguments) -> Any:
        if isinstance(owner, Text):
            return texts.method_of(owner, node.attr, given)
        if not isinstance(owner, Module | Handle):
            return super().method(node, owner, given)
        result = self._found.method(owner, node.attr, given)
        if isinstance(result, Module) and isinstance(place := node.value, ast.Name | ast.Attribute):
            # A program is built in place.
            if isinstance(place, ast.Attribute) and isinstance(holder := self.value(place.value), Instance):
                del holder.attributes[place.attr]
            self.assign(place, result)
        return result

    def applied(self, function: Any, given: Arguments) -> Any:
        match function:
            case Handle():
                return self._found.launch(function, given)
            case Instance(attributes) if "__init__" not in attributes and not given.values:  # a record
                return Instance(attributes | dict(given.named))
            case Instance():
                self.applied(function.attributes.get("__init__"), given)
                return function
            case Imported(name):
                return self._imported_call(name, given)
        return super().applied(function, given)

    def _imported_call(self, name: str, given: Arguments) -> Any:
        match name:
            case "locals" | "vars" | "globals":
                return dict(self.scope.maps[-1 if name == "globals" else 0])
            case "string.Template" | "textwrap.dedent" | "numpy.dtype" | "cupy.dtype":
                return given.values[0]
            case "str":
                return Text(texts.inserted(given.values[0], given.line))
            case "range" if not given.unread:
                return range(*given.values)
            case "types.SimpleNamespace":
                return Instance(dict(given.named))
        found = self._found.function(name, given)
        return library_result(name, given) if found is NotImplemented else found
