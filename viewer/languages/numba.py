"""Numba's CUDA kernels: Python functions that are built for the types of their arguments."""

import ast
import re
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import suppress
from functools import lru_cache, partial

from viewer.languages.base import Argument, Call, Definition, Origin
from viewer.languages.python.python_like import PythonLike
from viewer.languages.python.syntax import (
    decorator_name,
    imported_names,
    parsed,
    with_appended,
    with_keyword,
    with_replaced,
)
from viewer.model.gpus.device import Device
from viewer.model.kernels.configurations import given_value
from viewer.model.kernels.kernel import Kernel

_JIT = "numba.cuda.jit"
SETTINGS = ("max_registers", "launch_bounds")  # of the decorator, which an argument can replace


def _jit_spellings(nodes: Iterable[ast.AST]) -> set[str]:
    spellings = {"cuda.jit", _JIT}
    for node in (each for each in nodes if isinstance(each, ast.Import | ast.ImportFrom)):
        for name, whole in imported_names(node):
            if f"{_JIT}.".startswith(f"{whole}."):
                spellings.add(name + _JIT.removeprefix(whole))
    return spellings


@lru_cache(maxsize=16)
def _kernels(text: str) -> dict[str, tuple[ast.FunctionDef, ast.expr]]:
    """Each with its decorator, and without the functions that only kernels call. Raises SyntaxError."""
    nodes = list(ast.walk(parsed(text)))
    functions, spellings = [each for each in nodes if isinstance(each, ast.FunctionDef)], _jit_spellings(nodes)
    marked = [(each, mark) for each in functions for mark in each.decorator_list if decorator_name(mark) in spellings]
    calls = (each for node, _ in marked for each in ast.walk(node) if isinstance(each, ast.Call))
    inner = {getattr(each.func, "id", "") for each in calls}
    launched = {getattr(each.value, "id", "") for each in nodes if isinstance(each, ast.Subscript)}
    return {
        node.name: (node, mark)
        for node, mark in sorted(marked, key=lambda pair: pair[0].lineno)
        if not re.search(r"\bdevice=True", ast.unparse(mark)) and (node.name in launched or node.name not in inner)
    }


def _bound(nodes: Collection[ast.AST]) -> set[str]:
    assigned = {each.id for each in nodes if isinstance(each, ast.Name) and isinstance(each.ctx, ast.Store)}
    return assigned | {each.arg for each in nodes if isinstance(each, ast.arg)}


def enclosed_names(text: str, kernel: str) -> list[str]:
    """Those that it takes from a function around it, each with that function."""
    node, found = _kernels(text)[kernel][0], list[str]()
    inside = set(ast.walk(node))
    used = {each.id for each in inside if isinstance(each, ast.Name)} - _bound(inside)
    for outer in (each for each in ast.walk(parsed(text)) if isinstance(each, ast.FunctionDef)):
        if node in (nodes := set(ast.walk(outer))):
            found += (f"{name} of {outer.name}" for name in sorted(used & _bound(nodes - inside)))
    return found


def _example(node: ast.FunctionDef, name: str) -> str:
    """An array if the kernel indexes it, with as many dimensions as it uses."""
    uses = [
        e for e in ast.walk(node) if isinstance(e, ast.Subscript | ast.Attribute) and getattr(e.value, "id", "") == name
    ]
    slices = [each.slice for each in uses if isinstance(each, ast.Subscript)]
    rank = max((len(each.elts) if isinstance(each, ast.Tuple) else 1 for each in slices), default=1)
    is_updated = re.search(rf"\b(?:atomic\.\w+|len)\({name}\b", ast.unparse(node))
    return f"float32[{':,' * (rank - 1)}::1]" if uses or is_updated else "int64"


def _with_setting(text: str, kernel: str, name: str, value: str) -> str | None:
    try:
        mark = _kernels(text)[kernel][1]
    except (SyntaxError, KeyError):
        return None
    if not isinstance(mark, ast.Call):
        return with_appended(text, mark, f"({name}={value})")
    if old := next((each.value for each in mark.keywords if each.arg == name), None):
        return with_replaced(text, old, value) if old.lineno == old.end_lineno else None
    return with_keyword(text, mark, name, value)


class Numba(PythonLike):
    key = "numba"
    title = "Numba"
    kernel_word = "@cuda.jit"
    isas = frozenset({"nvptx"})
    usual_gpus = ("T4", "A100", "RTX 4090", "H100")
    options = frozenset({"arguments", "python", "group_size", "dynamic_lds"})
    searched = "caps and launch bounds"
    values_to_vary = "max_registers=32,64"
    is_launched_in_its_file = True
    how_to_set = "Give its decorator"
    can_opt_in = False
    instead_of_padding = "pass more shared bytes as the launch's fourth value"

    def is_in(self, text: str) -> bool:
        if "numba" not in text or "jit" not in text:
            return False
        try:
            return bool(_kernels(text))
        except SyntaxError:  # the build says where
            return self.kernel_word in text

    def definitions(self, text: str, names: Collection[str]) -> list[Definition]:
        with suppress(SyntaxError):
            return [
                Definition((name,), node.lineno, parameters=tuple(each.arg for each in node.args.args))
                for name, (node, _) in _kernels(text).items()
            ]
        return []

    def call_of(self, text: str, name: str, given: Sequence[str], device: Device) -> Call:
        node, mark = _kernels(text)[name]
        is_declared = isinstance(mark, ast.Call) and bool(mark.args)
        found = []
        for each in (*(each.arg for each in node.args.args), *SETTINGS):
            if value := given_value(given, name, each, allows_patterns=each not in SETTINGS):
                found.append(Argument(each, value, Origin.GIVEN, value))
            elif each not in SETTINGS and not is_declared:
                found.append(Argument(each, None, Origin.LAUNCH, _example(node, each)))
        return Call(tuple(found))

    def cap_snippet(self, kernel: Kernel, cap: int) -> str:
        return f"max_registers={cap}"

    def group_size_snippet(self, kernel: Kernel, size: int) -> str:
        return f"launch_bounds={size}"

    def setting_edit(self, text: str, kernel: Kernel, name: str, value: str) -> Callable[[str], str | None] | None:
        edit = partial(_with_setting, kernel=kernel.name, name=name, value=value)
        return edit if name in SETTINGS and edit(text) else None


LANGUAGE = Numba()
