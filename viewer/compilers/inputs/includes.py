"""Following #include lines without a compiler, whatever #if surrounds them.

The compiler says which headers a build really read. This is for what must be known before it runs, and for the
compilers that do not say.
"""

import os
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from viewer.compilers.commands.flags import Flags, macro_lines
from viewer.compilers.inputs.source_text import encoded, header_bytes
from viewer.compilers.paths import real_path
from viewer.languages.c.directives import directives, probed_headers, spelled_header
from viewer.languages.c.expansion import Expander, Macro, TooMuch, definition_in
from viewer.languages.c.lexing import without_comments
from viewer.model.errors import InputError
from viewer.storage.folders import cache_folder

MOST_HEADERS = 20_000
_MOST_EXPANDED = 1 << 20  # characters
_PACKAGES = frozenset({"site-packages", "dist-packages"})


@dataclass(slots=True)
class Includes:
    contents: dict[Path, bytes] = field(default_factory=dict)  # of the user's headers, by real path
    sought: set[Path] = field(default_factory=set)  # quoted, and not found: where each was first sought
    missed: set[Path] = field(default_factory=set)  # every place of the user's where one was sought in vain
    links: dict[Path, Path] = field(default_factory=dict)  # linked folders that led to one, each with its target
    probed: set[str] = field(default_factory=set)  # the names that __has_include tests
    knows_probes: bool = True  # False if a macro names one of those
    foreign: set[str] = field(default_factory=set)  # every name that is left for the compiler to find
    complete: bool = True  # False if the compiler may read other headers than those that were followed here


def installed_folders(path: Path, flags: Flags, texts: Mapping[Path, str]) -> list[Path]:
    """Those of libraries that we or pip installed. The compiler keeps track of their thousands of headers."""
    ours, edited = cache_folder().resolve() / "compilers", (real_path(path), *texts)
    found = (each for each in flags.folders() if each.is_relative_to(ours) or not _PACKAGES.isdisjoint(each.parts))
    return [each for each in found if not any(own.is_relative_to(each) for own in edited)]


def follow_includes(path: Path, text: str, flags: Flags, texts: Mapping[Path, str]) -> Includes:
    return _Follower(path, flags, texts).follow(text)


class _Inclusion(NamedTuple):
    includer: Path
    name: str  # with its quotes or brackets, or as the macros that make it
    is_next: bool = False


class _Follower:
    def __init__(self, path: Path, flags: Flags, texts: Mapping[Path, str]) -> None:
        self._path, self._source, self._flags, self._texts = path, real_path(path), flags, texts
        self._quoted, self._angled = flags.folders(), flags.folders(quoted=False)
        self._installed = tuple(f"{each}{os.sep}" for each in installed_folders(path, flags, texts))
        self._found = Includes()
        self._defines: list[str] = []  # what follows each #define
        self._pending: list[_Inclusion] = []
        self._through_macros: list[_Inclusion] = []

    def follow(self, text: str) -> Includes:
        """A name that a macro makes waits for the other headers, which may define that macro."""
        self._pending += (_Inclusion(self._source, f'"{each}"') for each in self._flags.forced_includes)
        self._scan(self._source, encoded(macro_lines(self._flags.macros) + text))
        while self._pending or self._through_macros:
            for inclusion in self._pending:  # which grows meanwhile
                self._seek(inclusion)
            self._pending, self._through_macros = list(self._spelled_out(self._through_macros)), []
        return self._found

    def _scan(self, path: Path, content: bytes) -> None:
        text = content.decode(errors="replace")
        for probed in probed_headers(without_comments(text)) if "__has_" in text else ():
            self._found.knows_probes &= probed is not None
            if probed:
                self._found.probed.add(probed[1:-1])
                self._pending.append(_Inclusion(path, probed))
        for word, rest in dict.fromkeys((each.word, each.rest) for each in directives(text)):
            if word == "define":
                self._defines.append(rest)
            elif word in ("include", "include_next"):
                is_next = word == "include_next"
                self._found.complete &= not is_next
                if name := spelled_header(rest):
                    self._pending.append(_Inclusion(path, name, is_next))
                else:
                    self._through_macros.append(_Inclusion(path, without_comments(rest).strip(), is_next))

    def _spelled_out(self, inclusions: list[_Inclusion]) -> Iterator[_Inclusion]:
        """With every name that a plain macro is defined as. What other macros make is a guess."""
        if not inclusions:
            return
        meanings: dict[str, list[Macro]] = {}
        for word, macro in filter(None, map(definition_in, map(without_comments, self._defines))):
            meanings.setdefault(word, []).append(macro)
        # Where an #if chooses between definitions, the first and the last are tried.
        expanders = [Expander({word: own[n] for word, own in meanings.items()}, _MOST_EXPANDED) for n in (0, -1)]
        for each in inclusions:
            texts = [macro.body for macro in meanings.get(each.name, ())]
            if not (texts and all(map(spelled_header, texts))):
                self._found.complete = False
                with suppress(TooMuch, RecursionError):
                    texts += ["".join(expander.expanded(each.name).split()) for expander in expanders]
            yield from (each._replace(name=name) for name in map(spelled_header, texts) if name)

    def _seek(self, inclusion: _Inclusion) -> None:
        """Where #include_next goes on depends on how its file was found, so it leads to every header of its name."""
        found, name, is_quoted = self._found, inclusion.name[1:-1], inclusion.name[0] == '"'
        folders = (inclusion.includer.parent, self._source.parent, *self._quoted) if is_quoted else self._angled
        headers = []
        for place in (each / name for each in folders):
            if not os.path.isfile(place):  # noqa: PTH113 - pathlib's raises for a name that is too long
                found.missed.add(place)
            elif not inclusion.is_next:
                headers.append(place)
                break
            elif real_path(place) != inclusion.includer:
                headers.append(place)
        if not headers:
            found.foreign.add(name)
            if is_quoted:
                found.sought.add(inclusion.includer.parent / name)
        for header in headers:
            if str(header).startswith(self._installed):
                found.foreign.add(name)
                continue
            path = real_path(header)
            if path != header:
                found.links |= {real_path(each): each.resolve() for each in header.parents if each.is_symlink()}
            if path not in found.contents:
                self._read(path)

    def _read(self, header: Path) -> None:
        if len(self._found.contents) >= MOST_HEADERS:
            raise InputError(f"{self._path}: includes more than {MOST_HEADERS:,} headers")
        content = encoded(self._texts[header]) if header in self._texts else header_bytes(header)
        self._found.contents[header] = content
        self._scan(header, content)
