"""Parsing Python, and changing its text at a node."""

import ast
import threading
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

_ONE_PARSE = threading.Lock()  # in Python 3.11, two threads that parse at once can raise SystemError


@lru_cache(maxsize=16)
def parsed(text: str) -> ast.Module:
    """Raises SyntaxError."""
    with _parsing():
        return ast.parse(text)


def checked(text: str, name: str) -> ast.Module:
    """Raises SyntaxError, also for a break or a return in the wrong place, which parsing alone lets pass."""
    with _parsing():
        tree = ast.parse(text, name)
        compile(tree, name, "exec")
    return tree


def expression(text: str) -> ast.expr:
    """Raises SyntaxError."""
    with _parsing():
        return ast.parse(text, mode="eval").body


def literal(text: str) -> Any:
    """Raises SyntaxError."""
    with _parsing():
        return ast.literal_eval(text)


@contextmanager
def _parsing() -> Iterator[None]:
    try:
        with _ONE_PARSE, warnings.catch_warnings(action="ignore"):
            yield
    except (ValueError, RecursionError, MemoryError) as error:
        raise SyntaxError("it is nested too deeply, or is not Python") from error


def last_name(node: ast.AST) -> str:
    """Of a name, an attribute, or what a call calls."""
    node = node.func if isinstance(node, ast.Call) else node
    return node.id if isinstance(node, ast.Name) else node.attr if isinstance(node, ast.Attribute) else ""


def decorator_name(decorator: ast.expr) -> str:
    """With its dots, and without its arguments."""
    return ast.unparse(decorator.func if isinstance(decorator, ast.Call) else decorator)


def imported_names(node: ast.Import | ast.ImportFrom) -> Iterator[tuple[str, str]]:
    """Each name that it binds, with the full name of what that stands for."""
    for each in node.names:
        if isinstance(node, ast.ImportFrom):
            yield each.asname or each.name, f"{node.module}.{each.name}"
        elif each.asname:
            yield each.asname, each.name
        else:
            package = each.name.partition(".")[0]
            yield package, package


def _before(text: str, line: int, column: int) -> str:
    """Python counts columns in bytes."""
    *lines, last = text.split("\n")[:line]
    return "\n".join((*lines, last.encode()[:column].decode()))


def _through(text: str, node: ast.expr | ast.keyword) -> str:
    return _before(text, node.end_lineno or 1, node.end_col_offset or 0)


def with_appended(text: str, node: ast.expr | ast.keyword, new: str) -> str:
    start = _through(text, node)
    return start + new + text[len(start) :]


def with_replaced(text: str, node: ast.expr, new: str) -> str:
    return _before(text, node.lineno, node.col_offset) + new + text[len(_through(text, node)) :]


def with_keyword(text: str, call: ast.Call, name: str, value: str) -> str | None:
    """As its last argument. None where the present one has brackets of its own, which no node covers."""
    whole = _through(text, call)
    arguments: list[ast.expr | ast.keyword] = [*call.args, *call.keywords]
    if not arguments:
        return f"{whole[:-1]}{name}={value}){text[len(whole) :]}"
    last = max(arguments, key=lambda each: (each.lineno, each.col_offset))
    rest = whole[len(_through(text, last)) : -1]
    return None if ")" in rest else with_appended(text, last, f", {name}={value}")
