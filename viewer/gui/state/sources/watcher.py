"""Noticing that files changed, also when an editor saves by writing a new file and renaming it."""

from collections.abc import Iterable
from pathlib import Path

from PySide6.QtCore import QFileSystemWatcher, QObject, QTimer, Signal

# One save comes as a burst of events.
_SETTLE_MS = 2


def _stamp(path: Path) -> tuple[int, ...] | None:
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return status.st_mtime_ns, status.st_size, status.st_ino


class Watcher(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._stamps: dict[Path, tuple[int, ...] | None] = {}
        self._watcher = QFileSystemWatcher(self)
        self._settle = QTimer(self, singleShot=True, interval=_SETTLE_MS)
        self._settle.timeout.connect(self._check)
        self._watcher.fileChanged.connect(self._wait)
        self._watcher.directoryChanged.connect(self._wait)

    def watch(self, paths: Iterable[Path]) -> None:
        self._stamps = {path: self._stamps[path] if path in self._stamps else _stamp(path) for path in paths}
        # A renamed-over file is a new one to the system, so its folder is watched too and it is added again.
        # For a file that is yet to come, that is the nearest folder that exists.
        parents = {path.parent for path in self._stamps}
        folders = (next(filter(_stamp, (each, *each.parents)), each) for each in parents)
        wanted = set(map(str, (*folders, *(path for path, stamp in self._stamps.items() if stamp))))
        current = {*self._watcher.files(), *self._watcher.directories()}
        if gone := current - wanted:
            self._watcher.removePaths(list(gone))
        if new := wanted - current:
            self._watcher.addPaths(list(new))

    def _wait(self) -> None:
        if not self._settle.isActive():
            self._settle.start()

    def _check(self) -> None:
        before, self._stamps = self._stamps, {}
        self.watch(before)
        if self._stamps != before:
            self.changed.emit()
