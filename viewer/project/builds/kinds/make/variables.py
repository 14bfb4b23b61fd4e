"""Make's variables and functions, with nothing in the environment."""

import os
import platform
import re
from collections import ChainMap
from collections.abc import Callable, Iterator
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple

from viewer.project.builds.reading import Reading, absolute, is_unknown, unknown

_SIGN = re.compile(r"[(){}]")
_CALL = re.compile(r"([a-z-]+)[ \t]+(.*)", re.DOTALL)
_FIND = re.compile(r"find +([^-|]+?)((?: +-(?:type f|o|or|name +\S+))*)")
_BUILT_IN = {"CC": "cc", "CXX": "g++", "MAKE": "make", "RM": "rm -f", "AR": "ar"}


class Variable(NamedTuple):
    value: str
    is_simple: bool = False  # expanded already
    origin: str = "file"


def stem_of(pattern: str, word: str) -> str | None:
    start, percent, end = pattern.partition("%")
    if not percent:
        return "" if word == pattern else None
    fits = word.startswith(start) and word.endswith(end) and len(word) >= len(start) + len(end)
    return word[len(start) : len(word) - len(end)] if fits else None


def _patsubst(pattern: str, new: str, text: str) -> str:
    stems = ((word, stem_of(pattern.strip(), word)) for word in text.split())
    return " ".join(word if stem is None else new.strip().replace("%", stem, 1) for word, stem in stems)


def _filtered(patterns: str, text: str, keeps: bool) -> str:
    plain, wild = set(patterns.split()), [each for each in patterns.split() if "%" in each]
    return " ".join(w for w in text.split() if (w in plain or any(stem_of(p, w) is not None for p in wild)) == keeps)


def _each(change: Callable[[str], str]) -> Callable[[str], str]:
    return lambda text: " ".join(filter(None, map(change, text.split())))


def _number(text: str) -> int:
    return int(text) if text.strip().isdecimal() and len(text) < 12 else 1


_FUNCTIONS: dict[str, Callable[..., str]] = {
    "subst": lambda old, new, text: text.replace(old, new) if old else text,
    "patsubst": _patsubst,
    "strip": _each(str),
    "findstring": lambda part, text: part if part in text else "",
    "filter": lambda patterns, text: _filtered(patterns, text, True),
    "filter-out": lambda patterns, text: _filtered(patterns, text, False),
    "sort": lambda text: " ".join(sorted(set(text.split()))),
    "word": lambda number, text: "".join(text.split()[_number(number) - 1 :][:1]),
    "wordlist": lambda first, last, text: " ".join(text.split()[_number(first) - 1 : _number(last)]),
    "words": lambda text: str(len(text.split())),
    "firstword": lambda text: "".join(text.split()[:1]),
    "lastword": lambda text: "".join(text.split()[-1:]),
    "dir": _each(lambda word: word[: word.rfind("/") + 1] or "./"),
    "notdir": _each(lambda word: word.rpartition("/")[2]),
    "suffix": _each(lambda word: os.path.splitext(word)[1]),  # noqa: PTH122
    "basename": _each(lambda word: os.path.splitext(word)[0]),  # noqa: PTH122
    "addprefix": lambda start, text: " ".join(start.strip() + each for each in text.split()),
    "addsuffix": lambda end, text: " ".join(each + end.strip() for each in text.split()),
}


def outside_references(text: str) -> Iterator[tuple[int, str]]:
    """The characters that no brackets enclose."""
    depth = 0
    for at, sign in enumerate(text):
        depth += (sign in "({") - (sign in ")}")
        if depth <= 0:
            yield at, sign


def split_arguments(text: str, count: int | None = None) -> list[str]:
    commas = [at for at, sign in outside_references(text) if sign == ","][: None if count is None else count - 1]
    return [text[start + 1 : end] for start, end in zip((-1, *commas), (*commas, len(text)), strict=True)]


class Variables:
    def __init__(self, reading: Reading, folder: Path, evaluate: Callable[[str], None]) -> None:
        self.reading, self.folder, self._evaluate, self._depth = reading, folder, evaluate, 0
        self.values = ChainMap({name: Variable(value, True, "default") for name, value in _BUILT_IN.items()})
        self.values.update(dict.fromkeys(("CURDIR", "PWD"), Variable(str(folder), True)))
        self.values.update({name: Variable(unknown(name), True) for name in ("HOME", "MAKE_VERSION")})

    def assign(self, name: str, operator: str, text: str, origin: str = "file") -> None:
        old = self.values.get(name)
        # A target's own assignment holds against an `override` that is for all targets.
        stronger = ("command line", "override") if name in self.values.maps[0] else ("command line",)
        if old and (operator == "?=" or (origin == "file" and old.origin in stronger)):
            return
        is_simple = operator not in ("=", "?=") and (operator != "+=" or bool(old and old.is_simple))
        value = self._shell(self.expand(text)) if operator == "!=" else self.expand(text) if is_simple else text
        if operator == "+=" and old and old.value:
            value = f"{old.value} {value}"
        self.reading.step(size=len(value) // 20)
        self.values[name] = Variable(value, is_simple, origin)

    def value(self, name: str) -> str:
        found = self.values.get(name)
        value = "" if found is None else found.value if found.is_simple else self.expand(found.value)
        if value.strip().lower() in ("", "0", "no", "off", "false") and self.reading.guess.turns_on(name):
            return {"no": "yes", "off": "on", "false": "true"}.get(value.strip().lower(), "1")
        return value

    def expand(self, text: str) -> str:
        if "$" not in text:
            return text
        self._depth += 1
        pieces, at = [], 0
        while (start := text.find("$", at)) >= 0:
            sign = text[start + 1 : start + 2]
            end = _closing(text, start + 1) if sign in ("(", "{") else start + 2
            inner = text[start + 2 : end - 1] if sign in ("(", "{") else sign
            self.reading.step(depth=self._depth)
            pieces += [text[at:start], "$" if sign == "$" else self._reference(inner)]
            self.reading.step(0, size=len(pieces[-1]))
            at = end
        self._depth -= 1
        return "".join((*pieces, text[at:]))

    def _reference(self, inner: str) -> str:
        if call := _CALL.fullmatch(inner):
            return self._called(call[1], call[2])
        name, colon, change = self.expand(inner).partition(":")
        if colon and "=" in change:
            old, _, new = change.partition("=")
            return _patsubst(*((old, new) if "%" in old else (f"%{old}", f"%{new}")), self.value(name))
        if len(name) == 2 and name[0] in "@<^*" and name[1] in "DF":
            return _FUNCTIONS["dir" if name[1] == "D" else "notdir"](self.value(name[0])).rstrip("/")
        return self.value(name)

    def _called(self, name: str, rest: str) -> str:
        if function := _FUNCTIONS.get(name):
            count = function.__code__.co_argcount
            values = [self.expand(each) for each in (*split_arguments(rest, count), "", "")[:count]]
            if name in ("findstring", "filter", "words") and is_unknown(values[-1]) and "%" not in values[0]:
                return unknown(f"{values[-1]} {values[0]}")
            return function(*values)
        match name:
            case "if":
                condition, then, otherwise = (*split_arguments(rest, 3), "", "")[:3]
                value = self.expand(condition).strip()
                holds = self.reading.guess.decide(value, True) if is_unknown(value) else value
                return self.expand(then if holds else otherwise)
            case "or":
                return next(filter(str.strip, map(self.expand, split_arguments(rest))), "")
            case "and":
                values = list(map(self.expand, split_arguments(rest)))
                return values[-1] if all(map(str.strip, values)) else ""
            case "foreach":
                variable, words, body = (*split_arguments(rest, 3), "", "")[:3]
                return " ".join(self.under({variable.strip(): each}, body) for each in self.expand(words).split())
            case "call":
                values = list(map(self.expand, split_arguments(rest)))
                body = self.values.get(values[0].strip(), Variable("")).value
                return self.under({str(n): "".join(values[n : n + 1]) for n in range(max(10, len(values)))}, body)
            case "info" | "warning" | "error":
                return ""
        return self._with_text(name, self.expand(rest))

    def _with_text(self, name: str, text: str) -> str:
        match name:
            case "eval":
                self._evaluate(text)
                return ""
            case "wildcard":
                found = (
                    [each] if is_unknown(each) else self.reading.matching(self.folder, each) for each in text.split()
                )
                return " ".join(each for own in found for each in own)
            case "abspath" | "realpath":
                return " ".join(each if is_unknown(each) else absolute(self.folder, each) for each in text.split())
            case "value":
                return self.values.get(text.strip(), Variable("")).value
            case "origin":
                return self.values.get(text.strip(), Variable("", origin="undefined")).origin
            case "shell":
                return self._shell(text)
        return unknown(name)

    def under(self, values: dict[str, str], text: str) -> str:
        """What the text assigns meanwhile stays."""
        own = self.values.maps[0]
        hidden = {name: own[name] for name in values if name in own}
        own.update({name: Variable(value, True) for name, value in values.items()})
        result = self.expand(text)
        for name in values:
            own.pop(name, None)
        own.update(hidden)
        return result

    def _shell(self, command: str) -> str:
        """Nothing is run. The answers to a few plain commands are known anyway."""
        command = re.sub(r"\s*2>\s*\S+", "", command).strip()
        known = {"pwd": str(self.folder), "uname": platform.system(), "uname -s": platform.system()}
        known["uname -m"] = platform.machine()
        if command in known:
            return known[command]
        if found := re.fullmatch(r"(?:which|command -v) +(\S+)", command):
            return f"{unknown('path')}/{found[1]}"
        if (found := re.fullmatch(r"ls +([^-|;]+)", command)) and not is_unknown(command):
            return self._with_text("wildcard", found[1])
        if (found := _FIND.fullmatch(command)) and not is_unknown(command):
            names = [each.strip("'\"").replace("\\", "") for each in re.findall(r"-name +(\S+)", found[2])] or ["*"]
            files = (each for top in found[1].split() for each in self.reading.matching(self.folder, f"{top}/**/*"))
            return " ".join(each for each in files if any(fnmatchcase(each.rpartition("/")[2], n) for n in names))
        return unknown(command)


def _closing(text: str, start: int) -> int:
    opening, depth = text[start], 0
    for found in _SIGN.finditer(text, start):
        depth += (found[0] == opening) - (found[0] == {"(": ")", "{": "}"}[opening])
        if not depth:
            return found.end()
    return len(text) + 1
