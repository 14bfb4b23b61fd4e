"""Changed texts as a patch that `git apply` takes in the project's root, whatever bytes the files hold."""

import base64
import difflib
import hashlib
import string
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from viewer.compilers.locating import relative_to
from viewer.compilers.request import BuildRequest
from viewer.exports.diffs import unified_diff
from viewer.model.errors import InputError
from viewer.readers.source_file import SourceFile, read_source
from viewer.tuning.changes.change import differences, own_text

_BINARY = "GIT binary patch"
_LENGTHS = string.ascii_uppercase + string.ascii_lowercase  # each line starts with its count of bytes
_BYTES_IN_A_LINE = len(_LENGTHS)


def patch_of(request: BuildRequest, texts: Mapping[Path, str]) -> str | None:
    """Raises InputError with the cause, as a clause, where git would refuse the patch or apply it wrongly."""
    root = request.unit.root.resolve()
    return "".join(_file_patch(root, path, own_text(request, path), texts[path]) for path in sorted(texts)) or None


def _file_patch(root: Path, path: Path, old: str, new: str) -> str:
    path, file = path.resolve(), SourceFile("")  # git follows no link, so the patch is for the file that one leads to
    if not path.is_relative_to(root):
        raise InputError(f"{path} lies outside the project's root, {root}")
    with suppress(InputError):
        file = read_source(path)
    name = relative_to(root, path)
    before, after = file.encoded(old), file.saved_as(old).encoded(new)
    if patch := _as_text(name, before, after):
        return patch
    if obstacle := _obstacle_to_binary(root, path, before):
        raise InputError(f"{name} is not in UTF-8, and git's binary form is not safe {obstacle}")
    return _as_binary(name, before, after, old, new)


def _as_text(name: str, before: bytes, after: bytes) -> str | None:
    """None if even one line of context is not UTF-8, which a report's text must be."""
    old, new = (each.decode(errors="surrogateescape") for each in (before, after))
    for context in (3, 2, 1) if b"\0" not in before else ():
        with suppress(UnicodeEncodeError):
            return unified_diff(name, old, new, context).encode().decode()
    return None


def _obstacle_to_binary(root: Path, path: Path, data: bytes) -> str | None:
    """That form holds the whole file, so it fits only if git takes the bytes as they are."""
    if b"\r\n" in data:
        return "with CRLF line ends, which git may convert"
    if any((folder / ".gitattributes").exists() for folder in path.parents):
        return "under a .gitattributes file, by which git may convert it"
    if not (root / ".git").exists() and any((folder / ".git").exists() for folder in root.parents):
        return "below the top of a repository, where git would skip it"
    return None


def _as_binary(name: str, before: bytes, after: bytes, old: str, new: str) -> str:
    """Git passes over the comment before it, which shows the change to people."""
    shown = difflib.unified_diff(old.split("\n"), new.split("\n"), f"a/{name}", f"b/{name}", n=1, lineterm="")
    ids = (
        hashlib.sha1(b"blob %d\0%s" % (len(each), each), usedforsecurity=False).hexdigest() for each in (before, after)
    )
    head = (f"diff --git a/{name} b/{name}", "index {}..{}".format(*ids), _BINARY, f"literal {len(after)}")
    return "".join(
        f"{each}\n" for each in (*(f"# {line}" for line in shown), *head, *_base85(zlib.compress(after)), "")
    )


def _base85(data: bytes) -> Iterator[str]:
    for start in range(0, len(data), _BYTES_IN_A_LINE):
        piece = data[start : start + _BYTES_IN_A_LINE]
        yield _LENGTHS[len(piece) - 1] + base64.b85encode(piece, pad=True).decode()


def steps_by_hand(path: Path, old: str, new: str) -> Iterator[str]:
    """In place of a patch. The last comes first, so that each leaves the line numbers of the next as they are."""
    for start, end, fresh in reversed(list(differences(old.split("\n"), new.split("\n")))):
        lines = f"line {end}" if end == start + 1 else f"lines {start + 1} to {end}"
        if not fresh:
            yield f"In {path.name}, delete {lines}."
        else:
            yield f"In {path.name}, add after line {start}:" if start == end else f"In {path.name}, change {lines} to:"
            yield from (f"  {line}" for line in fresh)
