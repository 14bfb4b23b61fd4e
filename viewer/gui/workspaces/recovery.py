"""The files that keep unsaved state for the next start.

Edits go into a small file of their own, so that they never wait for a large session to be written.
"""

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QLockFile, QObject

from viewer.gui.jobs import Job
from viewer.sessions.inputs import WORKSPACE_SUFFIX
from viewer.storage.folders import config_folder

if TYPE_CHECKING:
    from viewer.storage.workspace import Workspace

EDITS_SUFFIX = ".edits"


def new_recovery_path() -> Path:
    return config_folder() / "recovery" / f"{os.urandom(6).hex()}{WORKSPACE_SUFFIX}"


def lock_for(path: Path) -> QLockFile:
    lock = QLockFile(f"{path}.lock")
    lock.setStaleLockTime(0)  # stale only once its process is gone
    return lock


def left_behind(folder: Path) -> Iterator[Path]:
    """The states that no running window owns, newest first."""
    times: dict[Path, float] = {}
    for file in (each for suffix in (WORKSPACE_SUFFIX, EDITS_SUFFIX) for each in folder.glob(f"*{suffix}")):
        with suppress(OSError):  # another window has just removed it
            path = file.with_suffix(WORKSPACE_SUFFIX)
            times[path] = max(times.get(path, 0), file.stat().st_mtime)
    for path in sorted(times, key=times.__getitem__, reverse=True):
        if (lock := lock_for(path)).tryLock(0):
            lock.unlock()
            yield path


def read_recovery(path: Path) -> "Workspace":
    """With the sources as they were last, which may be later than the rest."""
    from viewer.sessions.workspaces import read_workspace

    edits = path.with_suffix(EDITS_SUFFIX)
    if not (path.exists() and edits.exists()):
        return read_workspace(edits if edits.exists() else path)
    workspace, later = read_workspace(path), read_workspace(edits).sessions
    for index, stored in enumerate(workspace.sessions):
        same = (
            each for each in later if (each.role, each.path, each.title) == (stored.role, stored.path, stored.title)
        )
        if newer := next(same, None):
            later.remove(newer)
            newer.kernels, workspace.sessions[index] = stored.kernels, newer
    workspace.sessions += later
    return workspace


def discard(path: Path) -> None:
    for each in (path, path.with_suffix(EDITS_SUFFIX)):
        with suppress(OSError):
            each.unlink()


class Writer(QObject):
    """Keeps one file up to date. A write that has begun is finished, and an older state never replaces a newer."""

    def __init__(self, path: Path, parent: QObject) -> None:
        super().__init__(parent)
        self.job = Job(self)
        self._path, self._lock = path, threading.Lock()
        self._asked = self._written = 0
        self._make: Callable[[], Workspace] | None = None
        self.job.done.connect(self._go_on)

    def write_soon(self, make: Callable[[], "Workspace"]) -> None:
        self._asked, self._make = self._asked + 1, make
        self._go_on()

    def _go_on(self) -> None:
        number, make = self._asked, self._make
        if make and number > self._written and not self.job.running:
            self.job.start(lambda _: self._write(number, make))

    def finish(self) -> None:
        """On this thread. Raises InputError."""
        if self._make and self._asked > self._written:
            self._write(self._asked, self._make)

    def _write(self, number: int, make: Callable[[], "Workspace"]) -> None:
        from viewer.storage.workspace import write_workspace

        workspace = make()
        with self._lock:
            if number > self._written:
                write_workspace(self._path, workspace)
                self._written = number

    def remove(self) -> None:
        with self._lock, suppress(OSError):
            self._written, self._make = self._asked, None
            self._path.unlink()
