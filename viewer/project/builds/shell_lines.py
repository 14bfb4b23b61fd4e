"""The compilations in lines for a shell, as make, ninja and scripts hold them."""

import re
import shlex
from collections.abc import Iterator
from itertools import pairwise
from pathlib import Path

from viewer.project.builds.reading import absolute, unknown

SOURCE = re.compile(r"[^-].*\.(?:cu|hip|cl|cpp|cc|cxx|c\+\+|c)", re.IGNORECASE)
_SUBSTITUTION = re.compile(r"`([^`]*)`|\$\(([^()]*)\)|\$\{?(\w+)\}?")
_NEEDS_A_LEXER = re.compile(r"""["'\\;&|()<>#]""")
_NOT_COMPILERS = re.compile(
    r"(?:.*/)?(?:echo|printf|rm|cp|mv|ln|cat|sed|awk|perl|python[\d.]*|tar|zip|touch|test|\[|for|mkdir|install|grep"
    r"|git|xxd|ls|wc|diff|[ce]tags|makedepend|clang-(?:format|tidy).*|hipify.*|cmake|indent|cpplint.*)"
)
_KEYWORDS = ("then", "else", "do", "if", "{", "time", "exec")
_ONLY_LISTS = {"-M", "-MM", "-E", "--generate-dependencies", "-fsyntax-only"}


def commands_in(line: str, folder: Path) -> Iterator[tuple[list[str], Path]]:
    """Each simple command, with the folder that it runs in."""
    line = _SUBSTITUTION.sub(lambda found: unknown(found[1] or found[2] or found[3] or ""), line.replace("\\\n", " "))
    words: list[str] = []
    for word in (*_words(line), ";"):
        if word and not word.strip(";&|()"):
            if words[:1] == ["cd"] and words[1:]:
                folder = Path(absolute(folder, words[-1]))
            elif words:
                yield words, folder
            words = []
        elif words or word not in _KEYWORDS:
            words.append(word)


def words_in(flags: str) -> list[str]:
    """As a shell takes them when they are pasted into a command."""
    return [word for words, _ in commands_in(flags, Path()) for word in words]


def _words(line: str) -> list[str]:
    if not _NEEDS_A_LEXER.search(line):
        return line.split()
    lexer = shlex.shlex(line, posix=True, punctuation_chars=";&|()")
    lexer.whitespace_split = True
    try:
        return list(lexer)
    except ValueError:
        return []


def compiled_by(words: list[str]) -> list[str]:
    """The sources of a command that compiles any."""
    if _NOT_COMPILERS.fullmatch(words[0]) or not _ONLY_LISTS.isdisjoint(words):
        return []
    return [word for before, word in pairwise(words) if before not in ("-o", ">") and SOURCE.fullmatch(word)]
