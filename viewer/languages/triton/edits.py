"""Changing a setting where a Triton file writes it out: in a triton.Config, or in the launch."""

import ast
import re
from collections.abc import Mapping

from viewer.languages.python.syntax import last_name, parsed, with_appended, with_keyword, with_replaced
from viewer.languages.triton.arguments import OPTIONS
from viewer.languages.triton.kernels import kernels_in, launched_name

# triton.Config takes these by name, and all else in its dictionary.
CONFIG_KEYWORDS = ("num_warps", "num_stages", "num_ctas", "maxnreg")
_CONFIG_DEFAULTS = {"num_warps": "4", "num_stages": "3"}


def _places(text: str) -> list[ast.Call]:
    """An edit adds or removes none of them, so a position among these lasts."""
    calls = (each for each in ast.walk(parsed(text)) if isinstance(each, ast.Call))
    found = (each for each in calls if last_name(each) == "Config" or launched_name(each) is not None)
    return sorted(found, key=lambda each: (each.lineno, each.col_offset))


def place_of(text: str, name: str, listed: Mapping[str, str]) -> int | None:
    """Of the configuration with the listed settings or, with none, of the kernel's only launch."""
    kernel, places = next(each for each in kernels_in(text) if each.name == name), _places(text)
    if listed:
        found = [each for each in places if _written(each) == listed]
        decorators = {node for each in kernel.node.decorator_list for node in ast.walk(each)}
        found = [each for each in found if each in decorators] or found
    else:
        found = [each for each in places if launched_name(each) == kernel.entry]
    return places.index(found[0]) if len(found) == 1 else None


def _table(call: ast.Call) -> ast.Dict | None:
    """A configuration's own settings."""
    given = (*call.args[:1], *(each.value for each in call.keywords if each.arg == "kwargs"))
    return next((each for each in given if isinstance(each, ast.Dict)), None) if last_name(call) == "Config" else None


def _entries(table: ast.Dict) -> dict[str, ast.expr]:
    return {str(getattr(key, "value", "")): value for key, value in zip(table.keys, table.values, strict=True)}


def _written(call: ast.Call) -> dict[str, str] | None:
    if (table := _table(call)) is None or call.args[1:]:
        return None
    named = {str(each.arg): each.value for each in call.keywords if each.arg in CONFIG_KEYWORDS}
    written = _CONFIG_DEFAULTS | {key: ast.unparse(each) for key, each in (_entries(table) | named).items()}
    return {
        key: value for key, value in written.items() if (key, value) not in (("num_ctas", "1"), ("maxnreg", "None"))
    }


def with_setting(text: str, place: int, name: str, value: str) -> str | None:
    call = _places(text)[place]
    table = _table(call)
    if table is not None and name not in CONFIG_KEYWORDS:
        if old := _entries(table).get(name):
            return with_replaced(text, old, value)
        if name not in OPTIONS:  # the launch passes it, so a configuration may not
            return None
        if table.values:
            return with_appended(text, table.values[-1], f', "{name}": {value}')
        return with_replaced(text, table, f'{{"{name}": {value}}}')
    old = next((each.value for each in call.keywords if each.arg == name), None)
    # A tile's size may change only where the grid reads it from the launch.
    if name not in OPTIONS and not (isinstance(old, ast.Constant) and re.search(rf"""\[["']{name}["']\]""", text)):
        return None
    if old:
        return with_replaced(text, old, value)
    return None if any(each.arg is None for each in call.keywords) else with_keyword(text, call, name, value)
