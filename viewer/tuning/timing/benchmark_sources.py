"""A build's sources as a copy that the user's benchmark can compile. The user's files stay as they are."""

import os
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import starmap
from pathlib import Path

from viewer.compilers.commands.flags import FILE_OPTIONS, FOLDER_OPTIONS, MACRO_OPTIONS, Flag, arguments, macro_lines
from viewer.compilers.compilation import Inputs
from viewer.compilers.inputs.source_text import encoded
from viewer.compilers.inputs.staging import copy_link
from viewer.compilers.paths import real_path
from viewer.compilers.request import BuildRequest
from viewer.compilers.selection import candidates
from viewer.model.kernels.names import split_label
from viewer.tuning.changes.attempts import Attempt

_PLAIN = re.compile(r"[\w@%+=:./-]*")
_QUOTE = re.compile("[\"']")


def portable_flags(request: BuildRequest) -> list[Flag]:
    """All that the compiler got from the user and the project. Not every compiler has more than one kind of folder."""
    compiler = next(candidates(request))
    work = compiler.compilation(request, Inputs.of(request), None)
    others = (each for each in work.flags.ordered if each.option not in FOLDER_OPTIONS)
    chosen = map(Flag, compiler.backend.option_flags(request))
    return [*(Flag("-I", str(each)) for each in work.flags.folders()), *chosen, *others]


def _flags_text(flags: Sequence[Flag], folder: Path, takes_forced_headers: bool) -> str:
    """A shell splits $OCCUPANCY_FLAGS at spaces and removes no quotes, so the flags are put so that none needs any."""
    odd = {each.macro for each in flags if each.option == "-D" and not _PLAIN.fullmatch(each.value or "")}
    forced = [each for each in flags if each.option in FILE_OPTIONS]
    if takes_forced_headers and (odd or not all(_PLAIN.fullmatch(each.value or "") for each in forced)):
        macros = [each for each in flags if each.option in MACRO_OPTIONS and each.macro in odd]
        header = folder / "occupancy_flags.h"
        header.write_bytes(encoded(macro_lines(macros) + "".join(f'#include "{each.value}"\n' for each in forced)))
        flags = [*(each for each in flags if each not in (*macros, *forced)), Flag("-include", str(header))]

    def plain(index: int, flag: Flag) -> Flag:
        if flag.option == "-D" and not _QUOTE.search(flag.value or ""):
            return flag._replace(value=re.sub(r"\s+", "/**/", (flag.value or "").strip()))
        if flag.is_a_path and sys.platform == "win32":  # without backslashes, shlex reads it as Windows does
            return flag._replace(value=Path(flag.value or "").as_posix())
        if flag.is_a_path and not _PLAIN.fullmatch(flag.value or ""):
            with suppress(OSError):
                (folder / f"link{index}").symlink_to(flag.value or "", flag.option in FOLDER_OPTIONS)
                return flag._replace(value=str(folder / f"link{index}"))
        return flag

    words = arguments(starmap(plain, enumerate(flags)))
    if sys.platform == "win32":  # where a program splits its own command line, and knows only double quotes
        return subprocess.list2cmdline(words)
    return " ".join(shlex.quote(each) if re.search(r"""[\s"'\\]""", each) else each for each in words)


def environment_of(done: Attempt, folder: Path) -> dict[str, str]:
    """Writes the copy into the folder. Its headers lie as they did, so that includes find the changed ones."""
    request, source = done.made.request, real_path(done.made.request.path)
    paths = {source, *done.texts, *(real_path(each) for each in done.made.dependencies if each.is_file())}
    links = Inputs.of(request).includes.links
    top = Path(os.path.commonpath([each.parent for each in (*paths, *links) if each.anchor == source.anchor]))

    def copy_of(path: Path) -> Path | None:
        return folder / "sources" / path.relative_to(top) if path.is_relative_to(top) else None

    for path in paths:
        if copy := copy_of(path):
            text = done.texts.get(path, request.buffers.get(path))
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(path.read_bytes() if text is None else encoded(text))
    for link, target in links.items():
        if (copy := copy_of(link)) and (copied_target := copy_of(target)):
            copy_link(copy, copied_target)

    def redirected(flag: Flag) -> Iterator[Flag]:
        is_a_path = flag.value and flag.option in (*FOLDER_OPTIONS, *FILE_OPTIONS)
        copy = copy_of(Path(flag.value or "")) if is_a_path else None
        if copy and copy.exists():
            yield flag._replace(value=str(copy))
        if not (copy and copy.is_file()):
            yield flag

    flags = portable_flags(done.made.exact_request)
    if len(paths) > 1:  # for a host that passes the text alone, and for headers that only the host includes
        flags.insert(0, Flag("-I", str(source.parent)))
    flags = [each for flag in flags for each in redirected(flag)]
    return {
        "OCCUPANCY_SOURCE": str(copy_of(source)),
        "OCCUPANCY_FLAGS": _flags_text(flags, folder, request.language.host_only_call is not None),
        "OCCUPANCY_KERNEL": done.instance or split_label(done.kernel.name)[0],
        "OCCUPANCY_CONFIGURATION": done.kernel.configuration or "",
        "OCCUPANCY_EXTRA_LDS": str(done.extra_lds),
    }
