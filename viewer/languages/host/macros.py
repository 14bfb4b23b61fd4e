"""A preprocessor for host code that needs no system headers: a condition that only they decide stays undecided."""

import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from viewer.languages.c.directives import directives
from viewer.languages.c.expansion import WORD_OR_STRING, Expander, Macro, definition_in
from viewer.languages.c.lexing import string_literals, without_comments

MOST_TEXT = 8 << 20
_LONGEST_STRING = 200
_SPACED_CHEVRONS = re.compile(r"<< +<|>> +>")  # as some editors format a launch
_DEFINED = re.compile(r"\bdefined\s*(?:\(\s*(\w+)\s*\)|(\w+))")
_NEXT_DEFINE = re.compile(r"\s*#[ \t]*define[ \t]+(\w+)[ \t]*1?[ \t]*\n")
_SYSTEMS = {"linux": "__linux__ __linux __unix__", "win32": "_WIN32 _WIN64 WIN32", "darwin": "__APPLE__"}
_NEVER_ON_THE_HOST = "__CUDA_ARCH__ __HIP_DEVICE_COMPILE__ __CUDACC_RTC__ __HIPCC_RTC__ __OPENCL_VERSION__"
_DECIDED = frozenset(
    " ".join((*_SYSTEMS.values(), _NEVER_ON_THE_HOST, "__CUDACC__ __NVCC__ __HIPCC__ __HIP__")).split()
)
_THE_SYSTEMS = re.compile(r"_\w*|(?:CU|HIP|CL_|ROC)\w*VERSION\w*")
_BUILT_IN = "#define HIP_KERNEL_NAME(...) __VA_ARGS__\n#define __cplusplus 201703\n" + "".join(
    f"#define {name} 1\n" for name in _SYSTEMS.get(sys.platform, "").split()
)

FindHeader = Callable[[Path, str], tuple[Path, str] | None]  # from an includer and a name with its quotes
Decide = Callable[[str], bool | None]


class Row(NamedTuple):
    path: Path
    line: int
    is_certain: bool  # False under a condition that is undecided


@dataclass
class _Branch:
    outer: bool | None
    taken: bool | None = False  # whether an earlier branch was
    now: bool | None = False

    def enter(self, holds: bool | None) -> None:
        own = False if self.taken or holds is False else holds if self.taken is False else None
        self.now = False if self.outer is False or own is False else own and self.outer
        self.taken = self.taken or holds or (None if None in (self.taken, holds) else False)


@dataclass
class Preprocessor:
    find_header: FindHeader
    decide: Decide
    fixed: Mapping[str, str] = field(default_factory=dict)  # macros that the code cannot redefine
    rows: list[Row] = field(default_factory=list)  # for each line of `text`
    may_lack_macros: bool = False  # a header is missing that could define anything

    def __post_init__(self) -> None:
        self._macros: dict[str, Macro | None] = {name: Macro(None, body) for name, body in self.fixed.items()}
        self._expander = Expander(self._macros, MOST_TEXT)
        self._pieces: list[str] = []
        self._once: set[Path] = set()
        self.read(Path(), _BUILT_IN)

    @property
    def text(self) -> str:
        return "".join(self._pieces)

    def read(self, path: Path, text: str, is_live: bool | None = True, depth: int = 0) -> None:
        """Raises TooMuch."""
        self._expander.spend(len(text), depth)
        text, at, line = _plain(text) + "\n", 0, 1
        branches: list[_Branch] = []
        for found in (*directives(text), None):
            live = branches[-1].now if branches else is_live
            code = text[at : found.start if found else None]
            if live is not False and not code.isspace():
                self._pieces.append(self._expander.expanded(code))
                self.rows += [Row(path, line + n, bool(live)) for n in range(code.count("\n"))]
            if found is None:
                return
            at, line = found.end + 1, line + text.count("\n", at, found.end + 1)
            word, rest = found.word, found.rest
            if found.opens_branches:
                branches.append(_Branch(live))
            if found.starts_a_branch and branches:
                guard = _NEXT_DEFINE.match(text, at)
                is_decided = branches[-1].outer is False or branches[-1].taken or word == "else"
                branches[-1].enter(True if is_decided else self._holds(word, rest, guard and guard[1]))
            elif word == "endif":
                del branches[-1:]
            elif live is not False:
                self._obey(path, word, rest, live, depth)

    def leave_undecided(self, names: Iterable[str]) -> None:
        """Macros that may or may not be defined."""
        for name in names:
            self._macros.setdefault(name, None)

    def _obey(self, path: Path, word: str, rest: str, live: bool | None, depth: int) -> None:
        if word == "pragma" and rest == "once":
            self._once.add(path)
        elif word == "pragma" and (restored := re.match(r'pop_macro\s*\(\s*"(\w+)', rest)):
            self._macros[restored[1]] = None
        elif word == "include":
            header = self.find_header(path, rest if rest.startswith(('"', "<")) else self._expander.expanded(rest))
            if header and header[0] not in self._once:
                self.read(*header, live, depth + 1)
        elif word in ("define", "undef") and (found := definition_in(rest)) and found[0] not in self.fixed:
            name, macro = found[0], found[1] if word == "define" else None
            if macro is None and live:
                self._macros.pop(name, None)
            elif live or macro != self._macros.get(name):
                self._macros[name] = macro if live else None  # None: it may or may not be defined

    def _holds(self, word: str, condition: str, guard: str | None) -> bool | None:
        def is_open(name: str) -> bool:
            if name in self._macros:
                return self._macros[name] is None
            is_foreign = self.may_lack_macros or _THE_SYSTEMS.fullmatch(name)
            return bool(is_foreign) and name != guard and name not in _DECIDED

        def defined(found: re.Match[str]) -> str:
            name = found[1] or found[2]
            return "__undecided" if is_open(name) else str(int(name in self._macros))

        def left_over(found: re.Match[str]) -> str:
            return found[0] if not found[0].isidentifier() or found[0] == "true" or is_open(found[0]) else "0"

        if word.endswith("def"):
            condition = f"!defined {condition}" if word.endswith("ndef") else f"defined {condition}"
        return self.decide(WORD_OR_STRING.sub(left_over, self._expander.expanded(_DEFINED.sub(defined, condition))))


def _plain(text: str) -> str:
    """Without comments, and without the long strings that may hold a program with directives of its own."""

    def pieces() -> Iterator[str]:
        at = 0
        for found in string_literals(code):
            if found.lastgroup == "raw" or "\n" in found[0] or len(found[0]) > _LONGEST_STRING:
                yield code[at : found.start()] + '""' + "\n" * found[0].count("\n")
                at = found.end()
        yield code[at:]

    code = without_comments(text.replace("\r\n", "\n"))
    return _SPACED_CHEVRONS.sub(lambda found: found[0][0] * 3, "".join(pieces()))
