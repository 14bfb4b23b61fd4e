"""The values of a build script, and what its operators and methods make of them. Tuples and sets are kept as lists."""

import ast
import operator
import re
from collections.abc import Callable
from pathlib import PurePosixPath
from string import Formatter
from typing import Any, NamedTuple

from viewer.project.builds.reading import is_unknown, unknown

_OPERATORS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.BitOr: operator.or_,
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda part, whole: part in whole,
    ast.NotIn: lambda part, whole: part not in whole,
}
# Those that are safe to call.
METHODS: dict[type, set[str]] = {
    list: {"append", "extend", "insert", "remove", "copy", "pop", "clear", "index", "count", "sort", "reverse"},
    dict: {"get", "update", "items", "keys", "values", "setdefault", "copy", "pop", "clear"},
    str: {"join", "split", "strip", "rstrip", "lstrip", "lower", "upper", "startswith", "endswith", "replace"},
    PurePosixPath: {"joinpath", "with_suffix", "with_name", "relative_to", "as_posix"},
}
_PERCENT_FIELD = re.compile(r"%(?:\((\w+)\))?([-+#.\d]*[a-zA-Z%])")


class Foreign(NamedTuple):
    """Something of another module, or worked out from that."""

    name: str

    def __str__(self) -> str:
        return unknown(self.name)


def is_foreign(value: object) -> bool:
    return isinstance(value, Foreign) or (isinstance(value, str) and is_unknown(value))


def combined(kind: type, left: Any, right: Any) -> Any:
    """Raises what the operator does."""
    if kind is ast.Add and list in (type(left), type(right)):
        return [member for each in (left, right) for member in (each if isinstance(each, list) else [each])]
    if kind is ast.Add and str in (type(left), type(right)):
        return f"{left}{right}"
    if kind is ast.Mod and isinstance(left, str):
        return _with_percent(left, right)
    if is_foreign(left) or is_foreign(right):
        return Foreign(f"{left} {right}()")
    return _OPERATORS[kind](left, right)


def formatted(value: Any, spec: str) -> str:
    """As a field of % or of format gives it. Raises ValueError for a width that could fill the memory."""
    if is_foreign(value) or not spec:
        return str(value)
    if re.search(r"\d{3}", spec):
        raise ValueError(spec)
    return spec % (value,) if spec.startswith("%") else format(value, spec)


def _with_percent(text: str, given: Any) -> str:
    in_order = iter(given if isinstance(given, list) else [given])

    def field(found: re.Match[str]) -> str:
        if found[2] == "%":
            return "%"
        return formatted(given[found[1]] if found[1] else next(in_order, given), f"%{found[2]}")

    return _PERCENT_FIELD.sub(field, text)


class _Formatter(Formatter):
    def get_field(self, field_name: str, args: Any, kwargs: Any) -> Any:
        """An attribute or an item is not followed."""
        if "." in field_name or "[" in field_name:
            return Foreign(field_name), field_name
        return super().get_field(field_name, args, kwargs)

    def convert_field(self, value: Any, conversion: str | None) -> Any:
        return value if is_foreign(value) else super().convert_field(value, conversion)

    def format_field(self, value: Any, format_spec: str) -> str:
        return formatted(value, format_spec)


def with_format(text: str, values: list[Any], named: dict[str, Any]) -> str:
    return _Formatter().vformat(text, values, named)
