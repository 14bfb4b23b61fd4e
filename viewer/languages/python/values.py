"""What a name can stand for, and the arithmetic on plain values. Lists are held as tuples."""

import ast
import math
import operator
from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

Scope = ChainMap[str, Any]
MISUSE = (TypeError, ValueError, LookupError, ArithmeticError, AttributeError)  # an expression is then unknown
LONGEST_LIST = 1024
_MOST_BITS = 80

_ARITHMETIC: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add,
    ast.Sub: operator.sub,
    ast.Mult: operator.mul,
    ast.Div: operator.truediv,
    ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod,
    ast.Pow: operator.pow,
    ast.LShift: operator.lshift,
    ast.RShift: operator.rshift,
    ast.BitAnd: operator.and_,
    ast.BitOr: operator.or_,
    ast.USub: operator.neg,
}
COMPARISONS: dict[type, Callable[..., Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.eq,
    ast.IsNot: operator.ne,
    ast.Lt: operator.lt,
    ast.LtE: operator.le,
    ast.Gt: operator.gt,
    ast.GtE: operator.ge,
    ast.In: lambda one, many: one in many,
    ast.NotIn: lambda one, many: one not in many,
}
_PURE: dict[str, Callable[..., Any]] = {
    **{each.__name__: each for each in (int, float, bool)},
    **{"min": min, "max": max, "abs": abs, "round": round, "sum": sum},
    **{"math.ceil": math.ceil, "math.floor": math.floor, "math.sqrt": math.sqrt, "math.prod": math.prod},
    **{f"numpy.{sign}int{bits}": int for sign in ("", "u") for bits in (32, 64)},
    "triton.cdiv": lambda size, step: -(-size // step),
    "triton.next_power_of_2": lambda size: 1 << (size - 1).bit_length(),
    "triton.language.constexpr": lambda value: value,
}


@dataclass(frozen=True)
class Unknown:
    """Any use of it in Python's operators raises TypeError, which leaves their result unknown too."""

    name: str = ""  # under which to ask for it

    def __bool__(self) -> bool:
        raise TypeError


UNKNOWN = Unknown()


@dataclass(frozen=True)
class Imported:
    """A built-in name, or one from another module in full."""

    name: str


@dataclass(eq=False)
class Instance:
    """An object of which some attributes are known."""

    attributes: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Function:
    node: ast.FunctionDef | ast.Lambda
    scope: Scope
    owner: Instance | None = None  # a method's first argument


class Arguments(NamedTuple):
    values: Sequence[Any] = ()  # up to any * whose content is unknown
    named: Mapping[str, Any] = {}
    unread: Sequence[str] = ()  # each such * or **, as it is written
    line: int = 0

    def get(self, index: int | None, name: str, default: Any = None) -> Any:
        if index is not None and index < len(self.values):
            return self.values[index]
        may_be_unread = any(index is not None or each.startswith("**") for each in self.unread)
        return self.named.get(name, UNKNOWN if may_be_unread else default)


def is_plain(value: object) -> bool:
    """Known well enough to be compared."""
    if isinstance(value, tuple):
        return all(map(is_plain, value))
    return value is None or isinstance(value, int | float | str)


def truth(value: object) -> bool | None:
    return bool(value) if isinstance(value, tuple | dict) or is_plain(value) else None


def operated(kind: type, *values: Any) -> Any:
    """Raises what the operator does."""
    if kind is ast.Not:
        return UNKNOWN if truth(values[0]) is None else not values[0]
    if kind in COMPARISONS:
        return COMPARISONS[kind](*values) if is_plain(values) else UNKNOWN
    if kind is ast.Add and all(isinstance(each, tuple) for each in values):
        return values[0] + values[1] if sum(map(len, values)) <= LONGEST_LIST else UNKNOWN
    if not all(isinstance(each, int | float) for each in values):
        return UNKNOWN
    if kind in (ast.Pow, ast.LShift) and values[1] > _MOST_BITS:
        return UNKNOWN
    result = _ARITHMETIC[kind](*values)
    return result if abs(result) < 1 << _MOST_BITS else UNKNOWN


def library_result(name: str, given: Arguments) -> Any:
    """Of a function that only works out a value. Raises what that does."""
    values = given.values
    if given.unread:
        return UNKNOWN
    if name == "dict" and not values:
        return dict(given.named)
    if name in ("tuple", "list", "len") and isinstance(values[0], tuple):
        return len(values[0]) if name == "len" else (*values[0],)
    if name == "zip" and all(isinstance(each, tuple) for each in values):
        return tuple(zip(*values, strict=False))
    return _PURE[name](*values) if name in _PURE and all(map(is_plain, values)) and not given.named else UNKNOWN
