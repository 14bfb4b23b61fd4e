"""The Triton kernels that a text defines."""

import ast
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from viewer.languages.python.syntax import decorator_name, last_name, parsed

JIT_SIGN = re.compile(r"^[ \t]*@(?:\w+\.)*jit\b|\btriton\.jit\(", re.MULTILINE)
_TILE_WORD = re.compile(r"(?i)block|tile|^B[A-Z]$")
_SHAPING = ("arange", "zeros", "full", "make_block_ptr", "make_tensor_descriptor")


class Parameter(NamedTuple):
    name: str
    is_constant: bool
    default: str | None  # as written


class JitKernel(NamedTuple):
    node: ast.FunctionDef
    entry: str  # the name that is launched, which may be that of a wrapper

    @property
    def name(self) -> str:
        return self.node.name

    @property
    def parameters(self) -> list[Parameter]:
        own = self.node.args
        placed = [*own.posonlyargs, *own.args]
        defaults = [*[None] * (len(placed) - len(own.defaults)), *own.defaults, *own.kw_defaults]
        return [
            Parameter(
                each.arg,
                each.annotation is not None and "constexpr" in ast.unparse(each.annotation),
                None if default is None else ast.unparse(default),
            )
            for each, default in zip((*placed, *own.kwonlyargs), defaults, strict=True)
        ]


@lru_cache(maxsize=16)
def kernels_in(text: str) -> tuple[JitKernel, ...]:
    """Without the functions that only other kernels call. Raises SyntaxError."""
    nodes = list(ast.walk(parsed(text)))
    defined = [each for each in nodes if isinstance(each, ast.FunctionDef)]
    wrappers = dict(_wrappers(nodes))
    markers = set(_jit_spellings(nodes))
    functions = {
        each.name: each
        for each in defined
        if any(decorator_name(mark) in markers for mark in each.decorator_list)
        or "jit" in wrappers.get(each.name, ("", ""))[1]
    }
    launched = {launched_name(each) for each in nodes if isinstance(each, ast.Call)}
    called = {last_name(each) for function in functions.values() for part in function.body for each in ast.walk(part)}
    kernels = []
    for name, node in sorted(functions.items(), key=lambda item: item[1].lineno):
        entry = wrappers[name][0] if name in wrappers else name
        entry = name if name in launched and entry not in launched else entry
        is_tuned = any("autotune" in last_name(each) for each in node.decorator_list)
        returns = any(isinstance(each, ast.Return) and each.value for each in ast.walk(node))
        if entry in launched or is_tuned or not (name in called or returns):
            kernels.append(JitKernel(node, entry))
    return tuple(kernels)


def launched_name(call: ast.Call) -> str | None:
    """None for a call that is no launch."""
    match call.func:
        case ast.Subscript(kernel) | ast.Attribute(kernel, "warmup" | "run"):
            return last_name(kernel)
    return None


def _jit_spellings(nodes: list[ast.AST]) -> Iterator[str]:
    """Other libraries have a `jit` too."""
    yield "triton.jit"
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (f"{each.asname}.jit" for each in node.names if each.name == "triton" and each.asname)
        elif isinstance(node, ast.ImportFrom) and (node.module or "").partition(".")[0] == "triton":
            names = ((each.name, each.asname or each.name) for each in node.names)
            yield from (own if name == "jit" else "jit" if name == "*" else f"{own}.jit" for name, own in names)


def _wrappers(nodes: list[ast.AST]) -> Iterator[tuple[str, tuple[str, str]]]:
    """For `tuned = triton.autotune(…)(plain)`: plain, then tuned and the decorators' names."""
    for node in nodes:
        if isinstance(node, ast.Assign) and isinstance(node.targets[0], ast.Name):
            inner, decorators = node.value, []
            while (
                isinstance(inner, ast.Call) and len(inner.args) == 1 and ast.unparse(inner.func).startswith("triton.")
            ):
                decorators.append(last_name(inner.func))
                inner = inner.args[0]
            if isinstance(inner, ast.Name) and {"jit", "autotune", "heuristics"}.intersection(decorators):
                yield inner.id, (node.targets[0].id, " ".join(decorators))


def _names_in(*nodes: ast.AST) -> set[str]:
    return {each.id for node in nodes for each in ast.walk(node) if isinstance(each, ast.Name)}


def shaping_constants(kernel: JitKernel) -> list[str]:
    """Those that give a tensor its size, or are named as such constants are."""
    calls = (each for each in ast.walk(kernel.node) if isinstance(each, ast.Call) and last_name(each) in _SHAPING)
    used = _names_in(*calls)
    constants = (each.name for each in kernel.parameters if each.is_constant)
    return [name for name in constants if name in used or _TILE_WORD.search(name)]


def stepping_constants(kernel: JitKernel) -> list[str]:
    """The tile sizes that a loop or the grid steps by. Any other may have to cover a whole row, so it is not free."""
    nodes = list(ast.walk(kernel.node))
    steps: list[ast.AST] = []
    for call in (each for each in nodes if isinstance(each, ast.Call)):
        steps += call.args[2:3] if last_name(call).endswith("range") else []
        steps += call.args[1:2] if last_name(call) == "cdiv" else []
    indexes: set[str] = set()
    for each in (each for each in nodes if isinstance(each, ast.Assign)):
        if "program_id" in ast.unparse(each.value):
            indexes |= _names_in(*each.targets)
    scaled: set[str] = set()
    for product in (each for each in nodes if isinstance(each, ast.BinOp) and isinstance(each.op, ast.Mult)):
        for one, other in ((product.left, product.right), (product.right, product.left)):
            if last_name(one) in (*indexes, "program_id") and _TILE_WORD.search(last_name(other)):
                scaled.add(last_name(other))
    return [name for name in shaping_constants(kernel) if name in _names_in(*steps) | scaled]
