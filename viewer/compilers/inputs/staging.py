"""A build's private folder, with copies of the user's files in a tree of the same shape."""

import io
import os
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cached_property, lru_cache
from pathlib import Path

from viewer.compilers.commands.flags import FOLDER_OPTIONS, Flag, Flags
from viewer.compilers.paths import QUOTED, in_quotes, unescaped
from viewer.processes.process import FOLDER_PREFIX

_TREE = "staged_sources"
_EMPTY = "empty_headers" + "/_" * 6  # deep enough for names that start with ../
_CLIMBING_INCLUDE = re.compile(rb'include[ \t]*["<]\.\.[/\\]')
_NOT_PLAIN = re.compile(r"[^A-Za-z0-9_.+-]")
_NAMES_A_FILE = re.compile(r"\s*(?:\.file|//## File)\s")
_LONGEST_FOLDERS = 100  # the private folder and the file's name must fit beside them in Windows' 260 characters


def staged_name(path: Path, source: Path) -> str:
    """The source's own path is made plain, since tools pass it to shells. Includes may need the other names."""
    shared = len(os.path.commonprefix((path.parts, source.parts))) or 1
    plain = _plain_parts(source)[:shared] if path.anchor == source.anchor else [_plain(path.anchor)]
    return "/".join((_TREE, *plain, *path.parts[shared:]))


def _plain(name: str) -> str:
    return _NOT_PLAIN.sub(lambda found: f"_{ord(found[0]):x}", name)[:_LONGEST_FOLDERS]


@lru_cache(maxsize=64)
def _plain_parts(source: Path) -> list[str]:
    """In a long path the outer folders lose their names, which an include is least likely to spell."""
    parts = list(map(_plain, source.parts))
    for index in range(len(parts) - 1):
        if sum(map(len, parts[:-1])) + len(parts) > _LONGEST_FOLDERS:
            parts[index] = "_"
    return parts


def copy_link(link: Path, folder: Path) -> None:
    """Within a tree of copies. Where it fails, the build reads the user's own header, and is refused for that."""
    with suppress(OSError):  # Windows lets few users make links
        for each in (link.parent, folder):
            each.mkdir(parents=True, exist_ok=True)
        link.symlink_to(folder.absolute(), target_is_directory=True)


class Stage:
    """Paths that it gives are relative to its folder, where the compilers run."""

    def __init__(self, folder: Path, source: Path, contents: Mapping[Path, bytes]) -> None:
        self.folder, self._source, self._contents = folder, source, contents
        self._real: dict[str, str] = {}  # for each staged folder, the user's
        for path, data in contents.items():
            self.write(self.staged(path), data)
            self._real |= {self.staged(each): str(each).rstrip(os.sep) for each in path.parents}
        self.source = self.staged(source)

    def staged(self, path: Path) -> str:
        return staged_name(path, self._source)

    def write(self, name: str, data: str | bytes) -> str:
        (self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        (self.folder / name).write_bytes(data.encode(errors="replace") if isinstance(data, str) else data)
        return name

    def copy_links(self, links: Mapping[Path, Path]) -> None:
        """So that an include through a linked folder finds the staged header."""
        for link, target in links.items():
            copy_link(self.folder / self.staged(link), self.folder / self.staged(target))
            self._real |= {self.staged(each): str(each).rstrip(os.sep) for each in link.parents}

    def write_empty(self, headers: Iterable[str]) -> None:
        for name in headers:
            if os.path.normpath(f"{_EMPTY}/{name}").startswith(_EMPTY.partition("/")[0]):
                (self.folder / _EMPTY).mkdir(parents=True, exist_ok=True)
                self.write(os.path.normpath(f"{_EMPTY}/{name}"), "")

    def search_flags(self, flags: Flags) -> Iterator[Flag]:
        """The user's include folders in their order, each after its copy where a header was staged."""
        yield Flag("-iquote", str(self._source.parent))
        wrappers = [path for path, data in self._contents.items() if path != self._source and b"include_next" in data]
        for flag in flags.of(*FOLDER_OPTIONS):
            folder = Path(flag.value or "")
            copy = self.staged(folder)
            if len(self._contents) > 1 and (copy in self._real or self._climbs):
                (self.folder / copy).mkdir(parents=True, exist_ok=True)
                yield flag._replace(value=copy)
            # From a copy, #include_next would reach its original, and end at that one's guard.
            has_a_wrapper = any(each.is_relative_to(folder) for each in wrappers)
            yield flag._replace(option="-idirafter") if has_a_wrapper else flag
        if (self.folder / _EMPTY).exists():
            yield Flag("-idirafter", _EMPTY)

    @cached_property
    def _climbs(self) -> bool:
        """A name that starts with ../ reaches a staged header through a folder that holds none."""
        return any(_CLIMBING_INCLUDE.search(data) for data in self._contents.values())

    def include_lines(self, paths: Iterable[Path]) -> str:
        """For a file of our own at the top of the folder."""
        names = (self.staged(path) if path in self._contents else str(path) for path in paths)
        return "".join(f"#include <{name}>\n" if '"' in name else f'#include "{name}"\n' for name in names)

    def link(self, folder: str) -> str:
        """A plain name for a folder, for tools that split their options at spaces."""
        name = f"{_TREE}_link{len(self._real)}"
        try:
            (self.folder / name).symlink_to(folder, target_is_directory=True)
        except OSError:  # Windows lets few users make links
            return f'"{folder}"' if " " in folder else folder
        self._real[name] = self._real.get(folder, folder)
        return name

    def real_text(self, text: str, shown_source: Path) -> str:
        """A tool's output with the user's paths in place of the staged ones."""
        # A binary's line table names the folder of the build that made it, which was another.
        homes = "|".join(_with_any_slash(each.parent.as_posix()) for each in (self.folder.resolve(), self.folder))
        home = re.compile(rf"(?:{homes})[/\\]{FOLDER_PREFIX}\w+[/\\]", re.IGNORECASE)
        real = {f"{name}/": folder + os.sep for name, folder in self._real.items()} | {self.source: str(shown_source)}
        names = "|".join(map(_with_any_slash, sorted(real, key=len, reverse=True)))
        staged = re.compile(rf"(?:\.[/\\])*({names})")

        def with_real_paths(words: str) -> str:
            return staged.sub(lambda found: real.get(found[1].replace("\\", "/"), found[0]), home.sub("", words))

        def real_row(row: str) -> str:
            if _TREE not in row and FOLDER_PREFIX not in row:
                return row
            if _NAMES_A_FILE.match(row):
                return re.sub(QUOTED, lambda found: in_quotes(with_real_paths(unescaped(found[1]))), row)
            return with_real_paths(row)

        # One search through a listing of megabytes would hold up the window's thread.
        return "".join([real_row(row) for row in io.StringIO(text)])

    def is_copy(self, printed: str) -> bool:
        return f"{_TREE}/" in printed.replace("\\", "/")


def _with_any_slash(path: str) -> str:
    """A pattern. Tools on Windows mix the two."""
    return re.escape(path).replace("/", r"[/\\]")
