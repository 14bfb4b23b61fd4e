"""Compilers' messages as diagnostics."""

import re
from itertools import pairwise
from pathlib import Path

from viewer.compilers.paths import real_path
from viewer.compilers.request import Diagnostic

MOST_DIAGNOSTICS = 500
_LONGEST_LINE = 4000

_UNDECLARED = re.compile(
    r"(?:undeclared (?:identifier|function)|unknown type name|no template named|implicit declaration of function)"
    r""" '(\w+)'|identifier "(\w+)" is undefined"""
)
# nvcc's way to say where a template was instantiated, which clang gives as a note.
_INSTANTIATION = ("detected during ", "instantiation of ")
_AT_LINE = re.compile(r" at line (\d{1,9})(?: of (.+?))? *$")
_SEVERITY = r"(?P<severity>(?:fatal |catastrophic )?error|fatal|warning|note|remark)"
_PLACE = r"(?P<path>.+?):(?P<line>\d{1,9}):(?:(?P<column>\d{1,9}):?)?"
_PATTERNS = [
    re.compile(pattern + r" *(?P<message>.*)")
    for pattern in (
        rf"{_SEVERITY}: {_PLACE}(?: <Spelling=.*?>:)?",  # PoCL, and LLVM's back ends
        rf"(?=\S){_PLACE} {_SEVERITY}:",  # clang and gcc
        rf"(?=\S)(?P<path>.+?)\((?P<line>\d{{1,9}})\): {_SEVERITY}(?: #?[\w-]+)?:",  # nvcc and NVRTC
        rf"ptxas (?P<path>.+?), line (?P<line>\d{{1,9}}); {_SEVERITY} *:",
        rf"(?:[\w.+<>-]+:? )?{_SEVERITY} *:",  # with no place
    )
]


def parse_diagnostics(log: str, source: Path) -> tuple[Diagnostic, ...]:
    found: dict[Diagnostic, None] = {}
    last = source
    lines = log.splitlines()
    for number, text in enumerate(lines):
        if context := text.lstrip().startswith(_INSTANTIATION) and _AT_LINE.search(text[-_LONGEST_LINE:]):
            text = f"{context[2] or last}({context[1]}): note: {text.strip()[:300]}"
        if "error" in text or (len(found) < MOST_DIAGNOSTICS and any(w in text for w in ("warning", "note", "fatal"))):
            match = next(filter(None, (pattern.fullmatch(text[:_LONGEST_LINE]) for pattern in _PATTERNS)), None)
            if match:
                diagnostic = _diagnostic(match.groupdict(), source, _marked_word(lines[number + 1 : number + 5]))
                found[diagnostic], last = None, diagnostic.path
            if len(found) > 2 * MOST_DIAGNOSTICS:
                break
    return tuple(found)


def _marked_word(following: list[str]) -> str | None:
    """nvcc gives no column. It repeats the line, after preprocessing, with a caret below."""
    for echo, mark in pairwise(following):
        if mark.strip() == "^":
            word = re.match(r"\w+", echo[mark.index("^") :])
            return word[0] if word else None
    return None


def _diagnostic(parts: dict[str, str], source: Path, word: str | None) -> Diagnostic:
    path = printed_path(parts.get("path") or "", source)
    line, column = (int(parts.get(name) or 0) or None if path else None for name in ("line", "column"))
    severity = {"warning": "warning", "note": "note", "remark": "note"}.get(parts["severity"], "error")
    name = _UNDECLARED.search(parts["message"])
    return Diagnostic(
        path or source, line, column, severity, parts["message"].strip(), name and (name[1] or name[2]), word
    )


def printed_path(printed: str, source: Path) -> Path | None:
    """The file that a tool's output names. None for one of our own, whose messages belong to the source as a whole."""
    path = Path(printed)
    if path == source:
        return source
    if not path.is_absolute() or "\0" in printed:
        return None
    return source if (path := real_path(path)) == real_path(source) else path
