"""The files that a compiler could find in place of those that it read, or where it only asked whether one exists.

No compiler says where it looked. So every name that could lead to a header is sought in every folder that it searches.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

from viewer.compilers.cache.dependencies import users_headers
from viewer.compilers.compilation import Compilation
from viewer.compilers.paths import real_path
from viewer.languages.c.directives import probed_headers

_FOLDER_VARIABLES = ("CPATH", "C_INCLUDE_PATH", "CPLUS_INCLUDE_PATH", "INCLUDE")
_LOCAL_HEADERS = "/usr/local/include"
_DEEPEST = 8  # folders within one header's name


def searched_folders(work: Compilation, read: Iterable[Path]) -> list[str]:
    own = [real_path(work.request.path).parent, *work.flags.folders()]
    if not work.inputs.includes.complete:  # a name from a macro may start with ../
        own += [above for each in own for above in each.parents[:2]]
    named = (each for variable in _FOLDER_VARIABLES for each in os.environ.get(variable, "").split(os.pathsep))
    return sorted({*map(str, (*own, *{each.parent for each in read})), *filter(None, named), _LOCAL_HEADERS})


def probed_names(work: Compilation, read: list[Path]) -> list[str] | None:
    """Those that __has_include tests, also in the toolchain's headers. None if a macro of the user's names one."""
    names, theirs = set(work.inputs.includes.probed), set(users_headers(work, read))
    for path in (each for each in read if each not in work.inputs.includes.contents):
        with suppress(OSError):
            data = path.read_bytes()
            found = probed_headers(data.decode(errors="replace")) if b"__has_include" in data else []
            if None in found and path in theirs:
                return None
            names.update(each[1:-1] for each in found if each)
    return sorted(names)


def rivals(folders: Sequence[str], read: Sequence[str], probed: Sequence[str]) -> list[str]:
    """Every file in the folders that has a header's name, apart from those that were read."""
    by_start: dict[str, set[str]] = {}
    for parts in (*(tail for each in read for tail in _tails(each)), *(each.split("/") for each in probed)):
        by_start.setdefault(parts[0].lower(), set()).add(os.sep.join(parts))  # noqa: PTH118 - for speed
    found: set[str] = set()
    for folder in folders:
        with suppress(OSError, ValueError):
            starts = by_start.keys() & {".", "..", *map(str.lower, os.listdir(folder))}  # noqa: PTH208 - for speed
            found.update(f"{folder}{os.sep}{name}" for start in starts for name in by_start[start])
    return sorted(filter(os.path.isfile, found.difference(read)))


def _tails(path: str) -> Iterator[list[str]]:
    parts = path.split(os.sep)  # noqa: PTH206
    return (parts[start:] for start in range(max(1, len(parts) - _DEEPEST), len(parts)))
