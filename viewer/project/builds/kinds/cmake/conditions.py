"""What CMake's `if` and its generator expressions come to."""

import operator
import re
from collections import ChainMap
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, Protocol

from viewer.project.builds.reading import UNKNOWN, Reading, is_unknown, unknown

_FALSE = re.compile(r"|0|OFF|NO|FALSE|N|IGNORE|(?:.*-)?NOTFOUND", re.IGNORECASE)
_TRUE = re.compile(r"ON|YES|TRUE|Y|-?[1-9]\d*(?:\.\d*)?", re.IGNORECASE)
# Those that came late enough for projects to test for them.
_BUILT_IN = re.compile(
    r"cmake_(?:policy|language|path|parse_arguments|host_system_information)|add_(?:compile|link)_(?:options|definitions)"
    r"|target_(?:(?:compile|link)_(?:options|definitions|features|directories)|sources|include_directories)"
)
_ORDERS = {"EQUAL": operator.eq, "LESS": operator.lt, "GREATER": operator.gt}
_ORDERS |= {"LESS_EQUAL": operator.le, "GREATER_EQUAL": operator.ge}
_BINARY = {*(start + each for each in _ORDERS for start in ("", "STR", "VERSION_")), "MATCHES", "IN_LIST"}
_UNARY = ("DEFINED", "EXISTS", "TARGET", "COMMAND", "POLICY", "IS_DIRECTORY", "IS_ABSOLUTE")
_USUALLY_THERE = re.compile(r"cuda|nvcc|torch|openmp|thread|opencl|python|flag|support", re.IGNORECASE)
_NUMBER = re.compile(r"-?\d+(?:\.\d+)?")
_GENERATOR = re.compile(r"\$<((?:(?!\$<)[^>])*)>")
_LONGEST_PATTERN = 500


class Quoted(str):
    """An argument that `if` never takes for a variable's name or a keyword."""


class Context(Protocol):
    reading: Reading
    scope: ChainMap[str, str | None]
    is_target: Callable[[str], bool]
    functions: dict[str, Any]

    def get(self, name: str) -> str | None: ...


def is_true(value: str, reading: Reading) -> bool:
    if is_unknown(value):
        return reading.guess.decide(value, bool(_USUALLY_THERE.search(value)))
    return not _FALSE.fullmatch(value)


def pattern_of(text: str) -> re.Pattern[str] | None:
    """None for one that is broken, or that repeats a repetition and so could take very long."""
    if len(text) > _LONGEST_PATTERN or re.search(r"[*+]\)[*+]", text) or len(re.findall(r"\.[*+]", text)) > 3:
        return None
    try:
        return re.compile(text.replace("[[", r"[\["))
    except (re.error, FutureWarning):
        return None


def match_variables(found: re.Match[str] | None) -> dict[str, str]:
    return {f"CMAKE_MATCH_{n}": each or "" for n, each in enumerate((found[0], *found.groups()) if found else ())}


def holds(words: list[str], context: Context) -> bool:
    words = list(words)
    while ")" in words and "(" in words[: (end := words.index(")"))]:
        start = max(at for at in range(end) if words[at] == "(")
        words[start : end + 1] = [str(int(holds(words[start + 1 : end], context)))]
    # AND and OR rank alike in CMake, and go from left to right.
    result, joint, start = False, "OR", 0
    for at, word in enumerate((*words, "OR")):
        if word in ("AND", "OR") and not isinstance(word, Quoted):
            if result == (joint == "AND"):
                result = _term(words[start:at], context)
            joint, start = word, at + 1
    return result


def _term(words: list[str], context: Context) -> bool:
    if words[:1] == ["NOT"]:
        return not _term(words[1:], context)
    if len(words) == 3 and words[1] in _BINARY:
        return _compared(words[0], words[1], words[2], context)
    if len(words) == 2 and words[0] in _UNARY:
        return _tested(words[0], words[1], context)
    if len(words) != 1 or _FALSE.fullmatch(words[0]):
        return False
    if is_unknown(words[0]) or _TRUE.fullmatch(words[0]):
        return is_true(words[0], context.reading)
    return not isinstance(words[0], Quoted) and is_true(context.get(words[0]) or "", context.reading)


def _tested(test: str, word: str, context: Context) -> bool:
    if test == "DEFINED":
        value = context.get(word)
        return value is not None and (not is_unknown(value) or is_true(value, context.reading))
    if test == "COMMAND":
        return word.lower() in context.functions or _BUILT_IN.fullmatch(word.lower()) is not None
    if is_unknown(word) or (test == "TARGET" and "::" in word and not context.is_target(word)):
        return is_true(unknown(word), context.reading)
    if test in ("EXISTS", "IS_DIRECTORY"):
        return bool(word) and context.reading.exists(Path(word))
    return {"TARGET": context.is_target(word), "IS_ABSOLUTE": word.startswith("/"), "POLICY": True}.get(test, False)


def _compared(left: str, test: str, right: str, context: Context) -> bool:
    def value(word: str) -> str:
        found = None if isinstance(word, Quoted) else context.get(word)
        return word if found is None else found

    left, right = value(left), right if test == "MATCHES" else value(right)
    if is_unknown(left + right):  # an unknown version is usually a new one
        return context.reading.guess.decide(f"{left} {test} {right}", "GREATER" in test and is_unknown(left))
    if test == "IN_LIST":
        return left in right.split(";")
    if test == "MATCHES":
        found = pattern.search(left[:10_000]) if (pattern := pattern_of(right)) else None
        context.scope.update(match_variables(found))
        return bool(found)
    if test.startswith("STR"):
        return bool(_ORDERS[test[3:]](left, right))
    if test.startswith("VERSION_"):
        first, second = ([*map(int, re.findall(r"\d{1,9}", each)), 0, 0, 0][:4] for each in (left, right))
        return bool(_ORDERS[test.removeprefix("VERSION_")](first, second))
    numbers = [float(found[0]) for each in (left, right) if (found := _NUMBER.match(each))]
    return len(numbers) == 2 and bool(_ORDERS[test](*numbers))


def generated(text: str, facts: Mapping[str, str], reading: Reading) -> str:
    """With its generator expressions worked out. `facts` has CONFIG, COMPILE_LANGUAGE and their like."""

    def result(found: re.Match[str]) -> str:
        head, colon, rest = found[1].partition(":")
        own = rest.split(",")
        if is_unknown(head):
            head = str(int(is_true(head, reading)))
        if head in ("0", "1", "BUILD_INTERFACE", "INSTALL_INTERFACE", "LINK_ONLY", "COMPILE_ONLY"):
            return rest if head in ("1", "BUILD_INTERFACE", "COMPILE_ONLY") else ""
        if head == "IF" and len(own) == 3:
            return own[1] if is_true(own[0], reading) else own[2]
        if head in facts:
            return str(int(facts[head].lower() in map(str.lower, own))) if colon else facts[head]
        if head == "COMPILE_LANG_AND_ID":
            return str(int(own[0] == facts["COMPILE_LANGUAGE"] and facts.get(f"{own[0]}_COMPILER_ID") in own[1:]))
        if head in ("AND", "OR", "NOT", "BOOL"):
            truths = [is_true(each, reading) for each in own]
            return str(int({"AND": all(truths), "NOT": not truths[0]}.get(head, any(truths))))
        if head in ("STREQUAL", "EQUAL") and not UNKNOWN.search(rest):
            return str(int(own[0] == own[-1]))
        if head == "JOIN":
            return own[-1].join(filter(None, ",".join(own[:-1]).split(";")))
        return {"SEMICOLON": ";", "COMMA": "\ue002", "ANGLE-R": "\ue003"}.get(head) or unknown(found[1])

    count = text.count("$<")
    while count:
        text, count = _GENERATOR.subn(result, text)
        reading.step(count, size=len(text))
    return text.replace("\ue002", ",").replace("\ue003", ">")
