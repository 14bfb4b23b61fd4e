"""Which files include a header or a fragment."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from viewer.compilers.paths import real_path
from viewer.languages import source_suffixes
from viewer.languages.c.directives import directives, included_names
from viewer.languages.c.lexing import code_only, without_comments
from viewer.languages.recognition import HEADER_SUFFIXES, HOST_SUFFIXES
from viewer.project.files.tree import Tree

_DEEPEST = 6


def c_suffixes() -> tuple[str, ...]:
    return (*HEADER_SUFFIXES, *HOST_SUFFIXES, *source_suffixes())


def is_header(path: Path) -> bool:
    return path.suffix.lower() in HEADER_SUFFIXES


def could_name(includer: Path, name: str, path: Path) -> bool:
    """Whatever the include folders are."""
    parts = PurePosixPath(name.replace("\\", "/")).parts
    if Path(*parts[-1:]) != Path(path.name) or "\0" in name:  # as paths, which ignore case on Windows
        return False
    if (beside := includer.parent / name).is_file():
        return real_path(beside) == path
    tail = tuple(part for part in parts if part != "..")
    return Path(*path.parts[-len(tail) :]) == Path(*tail)


def nearest_headers(tree: Tree, includer: Path, name: str) -> list[Path]:
    """The files that an #include could name, from the nearest part of the project that has any."""
    for ring in tree.named(includer.parent, re.split(r"[/\\]", name)[-1]):
        if found := [path for path in ring if could_name(includer, name, path)]:
            return sorted(found)
    return []


def direct_includers(tree: Tree, path: Path) -> Iterator[Path]:
    """Nearest first."""
    for ring in tree.matching(path.parent, c_suffixes(), lambda text: path.name in text):
        for each in ring:
            names = included_names(without_comments(tree.text(each)))
            if each != path and any(could_name(each, name, path) for name in names):
                yield each


def files_naming(tree: Tree, source: Path, suffixes: tuple[str, ...]) -> Iterator[list[Path]]:
    """For each ring, the files that have its name in a string, and no other file of that name beside them."""
    for ring in tree.matching(source.parent, suffixes, name_in_a_string(source).search):
        yield [each for each in ring if all(other == source for other in each.parent.glob(source.name))]


def name_in_a_string(source: Path) -> re.Pattern[str]:
    return re.compile(rf"""["'/\\]{re.escape(source.name)}["']""")


def including_sources(tree: Tree, header: Path) -> Iterator[Path]:
    """The files that are compiled and include the header, however indirectly. The most direct come first."""
    seen, level = {header}, [header]
    for _ in range(_DEEPEST):
        level = list(dict.fromkeys(each for path in level for each in direct_includers(tree, path) if each not in seen))
        seen.update(level)
        yield from (each for each in level if not is_header(each))
        level = [each for each in level if is_header(each)]


def fragments_before(tree: Tree, fragment: Path) -> tuple[Path | None, list[Path]]:
    """The nearest host file that joins this fragment to others, and those that it puts first."""
    for host in direct_includers(tree, fragment):
        text, end = without_comments(tree.text(host)), 0
        before: list[Path] = []
        code = code_only(text)
        for found in directives(text):
            if not (name := found.included_name):
                continue
            if ";" in code[end : found.start]:
                before = []
            if could_name(host, name, fragment):
                return host, before
            end = found.end
            places = (folder / name for folder in (host.parent, *fragment.parents))
            before += [real_path(each) for each in places if each.suffix == fragment.suffix and each.is_file()][:1]
    return None, []
