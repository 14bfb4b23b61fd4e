"""Writing a user's file safely."""

import os
import shutil
import stat
import time
from contextlib import suppress
from io import FileIO
from pathlib import Path

from viewer.model.errors import InputError

_TRIES, _PAUSE_SECONDS = 20, 0.05
_USUAL_MODE = 0o666


def is_read_only(path: Path) -> bool:
    """By its mode too, which an administrator's rights would hide."""
    with suppress(OSError):
        return not (path.stat().st_mode & 0o222 and os.access(path, os.W_OK))
    return False


def write_atomically(path: Path, data: bytes, even_if_read_only: bool = False) -> None:
    """Replace the file whole or not at all, keeping its permissions, its owner and any link to it."""
    target = Path(os.path.realpath(path))
    if is_read_only(target) and not even_if_read_only:
        raise InputError(f"{path}: cannot be written: it is read-only")
    if os.path.exists(path) and not os.path.isfile(path):  # noqa: PTH110, PTH113 - pathlib's can raise
        raise InputError(f"{path}: cannot be written: it is not a regular file")
    draft = target.with_name(f".{target.name[:100]}.{os.urandom(4).hex()}.tmp")
    try:
        # Nobody may read the draft who may not read the file.
        mode = target.stat().st_mode | stat.S_IWUSR if target.exists() else _USUAL_MODE
        with FileIO(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as stream:
            _fill(stream, data)
        _put_in_place(draft, target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror or error}") from error
    finally:
        with suppress(OSError):
            draft.unlink()


def _put_in_place(draft: Path, target: Path) -> None:
    """Windows neither replaces nor deletes a read-only file, so both stay writable until the end."""
    if not target.exists():
        draft.replace(target)
        return
    status = target.stat()
    mode, can_replace = status.st_mode, status.st_nlink == 1 and _took_over(draft, target)
    draft.chmod(mode | stat.S_IWUSR)
    if not mode & stat.S_IWUSR:
        target.chmod(mode | stat.S_IWUSR)
    try:
        if can_replace:
            _replace(target, draft)
        else:
            _overwrite(target, draft)
    finally:
        if not mode & stat.S_IWUSR:
            target.chmod(mode)


def _took_over(draft: Path, target: Path) -> bool:
    """Whether the draft could be given the owner, the group and the extended attributes."""
    old, new = target.stat(), draft.stat()
    try:
        if (old.st_uid, old.st_gid) != (new.st_uid, new.st_gid):
            shutil.chown(draft, old.st_uid, old.st_gid)
        shutil.copystat(target, draft)
        os.utime(draft)
    except OSError:
        return False
    return True


def _replace(target: Path, draft: Path) -> None:
    """Windows replaces no file that is open. A compiler or a virus scanner soon lets go of it."""
    for _ in range(_TRIES):
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(_PAUSE_SECONDS)
    raise PermissionError("it is protected, or another program has it open. Close it there, and save again")


def _overwrite(target: Path, draft: Path) -> None:
    """A rename would break a hard link or change the owner. The draft outlasts a crash, and a failure is undone."""
    with target.open("r+b", buffering=0) as stream:
        before = stream.read()
        try:
            _fill(stream, draft.read_bytes())
        except BaseException:
            _fill(stream, before)
            raise


def _fill(stream: FileIO, data: bytes) -> None:
    stream.seek(0)
    while (done := stream.tell()) < len(data):
        stream.write(data[done:])
    stream.truncate()
    os.fsync(stream.fileno())
