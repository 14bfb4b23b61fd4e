"""Working out a condition on whole numbers, as C or Python writes it. Nothing is run."""

import ast
import operator
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Any

from viewer.languages.python.syntax import expression

_LONGEST, _LARGEST = 2000, 1 << 64
_AS_PYTHON = {"&&": " and ", "||": " or ", "!": " not ", "/": "//", "true": "1", "false": "0"}
_IN_C = re.compile(r"&&|\|\||!(?!=)|(?<!/)/(?!/)|\b(?:true|false)\b|(?<=\d)[uUlL]+\b")
_OPERATIONS: dict[type, Callable[..., Any]] = {
    ast.Add: operator.add, ast.Sub: operator.sub, ast.Mult: operator.mul, ast.FloorDiv: operator.floordiv,
    ast.Mod: operator.mod, ast.BitAnd: operator.and_, ast.BitOr: operator.or_, ast.BitXor: operator.xor,
    ast.Eq: operator.eq, ast.NotEq: operator.ne, ast.Lt: operator.lt, ast.LtE: operator.le,
    ast.Gt: operator.gt, ast.GtE: operator.ge, ast.Not: operator.not_, ast.USub: operator.neg,
    ast.LShift: lambda a, b: a << min(b, 64), ast.RShift: operator.rshift,
}  # fmt: skip
LookUp = Callable[[str], int]


class Unknown(Exception):
    """It has a name without a value, or is no arithmetic."""


def evaluated(text: str, look_up: LookUp) -> int:
    """A truth is 1 or 0, and so is a division by zero. Raises Unknown."""
    try:
        return _value(_parsed(text), look_up)
    except ZeroDivisionError:
        return 0
    except (RecursionError, ValueError):
        raise Unknown(text) from None


@lru_cache(maxsize=1024)
def _parsed(text: str) -> ast.expr | None:
    try:
        python = _IN_C.sub(lambda found: _AS_PYTHON.get(found[0], ""), text).strip()
        return expression(python) if len(text) <= _LONGEST else None
    except SyntaxError:
        return None


def _value(node: ast.expr | None, look_up: LookUp) -> int:
    match node:
        case ast.Constant(value=int(number)):
            return number
        case ast.Name(id=name):
            return look_up(name)
        case ast.UnaryOp() if type(node.op) in _OPERATIONS:
            return int(_OPERATIONS[type(node.op)](_value(node.operand, look_up)))
        case ast.BinOp() if type(node.op) in _OPERATIONS:
            return min(
                _LARGEST, int(_OPERATIONS[type(node.op)](_value(node.left, look_up), _value(node.right, look_up)))
            )
        case ast.BoolOp():
            return int((all if isinstance(node.op, ast.And) else any)(_value(each, look_up) for each in node.values))
        case ast.Compare() if all(type(each) in _OPERATIONS for each in node.ops):
            values = [_value(each, look_up) for each in (node.left, *node.comparators)]
            return int(all(_OPERATIONS[type(op)](a, b) for op, a, b in zip(node.ops, values, values[1:], strict=False)))
    raise Unknown(ast.unparse(node) if node else "")
