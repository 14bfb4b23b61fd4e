"""The commands of CMake that only set variables."""

import posixpath
import re
from collections.abc import Callable
from pathlib import Path

from viewer.project.builds.kinds.cmake.conditions import Quoted, holds, match_variables, pattern_of
from viewer.project.builds.kinds.cmake.language import Interpreter, items
from viewer.project.builds.reading import absolute, is_unknown, unknown


def set_variable(cmake: Interpreter, name: str, *values: str) -> None:
    if "CACHE" in values[-4:]:
        at = values.index("CACHE")
        if name not in cmake.cache or "FORCE" in values[at:] or "INTERNAL" in values[at:]:
            is_on = "BOOL" in values[at:] and cmake.reading.guess.turns_on(name)
            cmake.cache[name] = "ON" if is_on else ";".join(values[:at])
    elif values[-1:] == ("PARENT_SCOPE",):
        cmake.set_in_parent(name, ";".join(values[:-1]))
    else:
        cmake.scope[name] = ";".join(values) if values else None


def unset(cmake: Interpreter, name: str, *where: str) -> None:
    if where == ("CACHE",):
        cmake.cache.pop(name, None)
    else:
        set_variable(cmake, name, *where)


def dependent_option(cmake: Interpreter, name: str, text: str, value: str, conditions: str, otherwise: str) -> None:
    if all(holds(_words_of(each), cmake) for each in items(conditions)):
        option(cmake, name, text, value)
    else:
        cmake.scope[name] = otherwise


def _words_of(condition: str) -> list[str]:
    return [bare or Quoted(quoted) for quoted, bare in re.findall(r'"([^"]*)"|([()]|[^\s()"]+)', condition)]


def option(cmake: Interpreter, name: str, _help: str = "", value: str = "OFF", *_: str) -> None:
    cmake.cache.setdefault(name, "ON" if cmake.reading.guess.turns_on(name) else value)


def list_command(cmake: Interpreter, action: str, name: str, *rest: str) -> None:
    own = items(cmake.value(name))
    cmake.reading.step(len(own) // 50)
    match action:
        case "APPEND" | "PREPEND":
            own = [*own, *rest] if action == "APPEND" else [*rest, *own]
        case "INSERT":
            own[int(rest[0]) : int(rest[0])] = rest[1:]
        case "REVERSE":
            own.reverse()
        case "REMOVE_ITEM":
            own = [each for each in own if each not in rest]
        case "REMOVE_DUPLICATES" | "SORT":
            own = sorted(own) if action == "SORT" else list(dict.fromkeys(own))
        case "FILTER" if pattern := pattern_of(rest[-1]):
            own = [each for each in own if bool(pattern.search(each)) == (rest[0] == "INCLUDE")]
        case "TRANSFORM" if rest[0] in ("PREPEND", "APPEND"):
            own = [rest[1] + each if rest[0] == "PREPEND" else each + rest[1] for each in own]
            name = rest[-1] if "OUTPUT_VARIABLE" in rest else name
        case "LENGTH" | "GET" | "JOIN" | "FIND" | "SUBLIST":
            name, own = rest[-1], [_about_a_list(action, name, own, rest[:-1])]
        case _:  # it is not followed, so the list may differ
            own.append(unknown(name))
    cmake.scope[name] = ";".join(own)


def _about_a_list(action: str, name: str, own: list[str], given: tuple[str, ...]) -> str:
    if action == "JOIN":
        return given[0].join(own)
    if action == "SUBLIST" or any(map(is_unknown, own)):
        return unknown(name)
    if action == "GET":
        return ";".join(own[int(each)] for each in given)
    if action == "FIND":
        return str(own.index(given[0]) if given[0] in own else -1)
    return str(len(own))


def string(cmake: Interpreter, action: str, *rest: str) -> None:
    match action:
        case "APPEND" | "PREPEND" | "CONCAT":
            old, new = "" if action == "CONCAT" else cmake.value(rest[0]), "".join(rest[1:])
            name, value = rest[0], new + old if action == "PREPEND" else old + new
        case "JOIN":
            name, value = rest[1], rest[0].join(rest[2:])
        case "REPLACE":
            name, value = rest[2], "".join(rest[3:]).replace(rest[0], rest[1]) if rest[0] else "".join(rest[3:])
        case "TOUPPER" | "TOLOWER" | "STRIP":
            name, value = rest[1], {"TOUPPER": rest[0].upper(), "TOLOWER": rest[0].lower()}.get(action, rest[0].strip())
        case "REGEX":
            name, value = _by_regex(cmake, *rest)
        case _:
            name, value = rest[-1], unknown(rest[-1])
    cmake.reading.step(size=len(value))
    cmake.scope[name] = value


def _by_regex(cmake: Interpreter, mode: str, expression: str, *rest: str) -> tuple[str, str]:
    """The variable to set, and its value."""
    name, *inputs = rest[1:] if mode == "REPLACE" else rest
    text, pattern = "".join(inputs), pattern_of(expression)
    if pattern and mode == "REPLACE":
        return name, pattern.sub(rest[0].replace("\\0", r"\g<0>"), text)
    if pattern is None or is_unknown(text):
        cmake.scope.update({f"CMAKE_MATCH_{n}": unknown(name) for n in range(10)})
        return name, unknown(name)
    cmake.scope.update(match_variables(pattern.search(text)))
    found = [each[0] for each in pattern.finditer(text)]
    return name, ";".join(found if mode == "MATCHALL" else found[:1])


def file(cmake: Interpreter, action: str, *rest: str) -> None:
    folder = Path(cmake.value("CMAKE_CURRENT_SOURCE_DIR"))
    if action in ("GLOB", "GLOB_RECURSE"):
        start = rest[rest.index("RELATIVE") + 1] if "RELATIVE" in rest else None
        patterns = [each for each in rest[1:] if each != start and not is_unknown(each)]
        if action == "GLOB_RECURSE":
            patterns = [posixpath.join(posixpath.dirname(each), "**", posixpath.basename(each)) for each in patterns]
        found = [absolute(folder, each) for pattern in patterns for each in cmake.reading.matching(folder, pattern)]
        cmake.scope[rest[0]] = ";".join(posixpath.relpath(each, start) if start else each for each in found)
    elif action in ("READ", "STRINGS"):
        cmake.scope[rest[1]] = unknown(rest[1])
    elif action in ("TO_CMAKE_PATH", "TO_NATIVE_PATH", "REAL_PATH"):
        cmake.scope[rest[1]] = rest[0]
    elif action in ("WRITE", "GENERATE", "CONFIGURE"):
        cmake.reading.generated.add(rest[action != "WRITE"])


def get_filename_component(cmake: Interpreter, name: str, path: str, part: str, *_: str) -> None:
    folder, file = posixpath.split(path)
    parts = {"DIRECTORY": folder, "PATH": folder, "NAME": file, "NAME_WE": file.partition(".")[0]}
    parts |= {"EXT": "".join(file.partition(".")[1:]), "NAME_WLE": posixpath.splitext(file)[0]}
    cmake.scope[name] = parts.get(part, absolute(cmake.value("CMAKE_CURRENT_SOURCE_DIR"), path))


def parse_arguments(cmake: Interpreter, *values: str) -> None:
    if values[0] == "PARSE_ARGV":
        values = (*values[2:6], *items(cmake.value("ARGV"))[int(values[1]) :])
    prefix, switches, keys = values[0], items(values[1]), [*items(values[2]), *items(values[3])]
    found: dict[str, list[str]] = {}
    key = "UNPARSED_ARGUMENTS"
    for word in values[4:]:
        if word in keys or word in switches:
            key = word if word in keys else "UNPARSED_ARGUMENTS"
        else:
            found.setdefault(key, []).append(word)
    cmake.scope.update(
        {f"{prefix}_{each}": ";".join(found.get(each, ())) or None for each in (*keys, "UNPARSED_ARGUMENTS")}
    )
    cmake.scope.update({f"{prefix}_{each}": str(each in values[4:]).upper() for each in switches})


def math(cmake: Interpreter, _expr: str, name: str, text: str, *_: str) -> None:
    found = re.fullmatch(r"\s*(-?\d{1,18})\s*([-+*])\s*(\d{1,18})\s*", text)
    left, right = (int(found[1]), int(found[3])) if found else (0, 0)
    cmake.scope[name] = (
        str({"+": left + right, "-": left - right, "*": left * right}[found[2]]) if found else unknown(name)
    )


def separate_arguments(cmake: Interpreter, name: str, *rest: str) -> None:
    cmake.scope[name] = ";".join((rest[-1] if rest[1:] else cmake.value(name)).split())


def aux_source_directory(cmake: Interpreter, folder: str, name: str) -> None:
    found = cmake.reading.matching(Path(cmake.value("CMAKE_CURRENT_SOURCE_DIR")), f"{folder}/*.c*")
    list_command(cmake, "APPEND", name, *found)


COMMANDS: dict[str, Callable[..., None]] = {
    "set": set_variable,
    "list": list_command,
    "cmake_dependent_option": dependent_option,
    "cmake_parse_arguments": parse_arguments,
    "unset": unset,
    "option": option,
    "string": string,
    "file": file,
    "math": math,
    "separate_arguments": separate_arguments,
    "get_filename_component": get_filename_component,
    "aux_source_directory": aux_source_directory,
}
