"""Saving and opening workspaces, and keeping unsaved state for the next start, after a crash too."""

from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from viewer.gui.compare.windows import Comparisons
from viewer.gui.jobs import Job
from viewer.gui.pages.kernel_model import Place
from viewer.gui.settings import add_recent_file
from viewer.gui.state.document import Document
from viewer.gui.state.library import Library
from viewer.gui.state.notice import Notice
from viewer.gui.workspaces.recovery import (
    EDITS_SUFFIX,
    Writer,
    discard,
    left_behind,
    lock_for,
    new_recovery_path,
    read_recovery,
)
from viewer.model.errors import InputError

if TYPE_CHECKING:
    from viewer.gui.workspaces.capturing import Captured
    from viewer.gui.workspaces.restoring import Loaded

_AUTOSAVE_MS = 500


class Keeper(QObject):
    notified = Signal(object)  # a Notice, or None
    offered = Signal(object)  # a Notice that must stay until it is answered, or None
    restored = Signal(object, str)  # the Place to show, and the title of its tab

    def __init__(
        self, library: Library, comparisons: Comparisons, shown: Callable[[], tuple[Place | None, str]]
    ) -> None:
        super().__init__(library)
        self._path: Path | None = None
        self._members: set[Document] = set()  # those that the workspace at that path holds
        self._library, self._comparisons, self._shown = library, comparisons, shown
        self._recovery = new_recovery_path()
        self._lock = lock_for(self._recovery)
        self._saved: set[object] = set()  # the own work that a workspace holds
        self._stopped = False
        self._timer = QTimer(self, singleShot=True, interval=_AUTOSAVE_MS)
        self._edits, self._whole = Writer(self._recovery.with_suffix(EDITS_SUFFIX), self), Writer(self._recovery, self)
        self._kept_rest: object = None
        self._timer.timeout.connect(self._autosave)
        for writer in (self._edits, self._whole):
            writer.job.failed.connect(self._report)
        library.edited.connect(self._touch)
        library.closing.connect(self._forget)
        comparisons.edited.connect(self._touch)

    @property
    def path(self) -> Path | None:
        """The workspace that saving replaces without asking: none once all its sessions have been closed."""
        return self._path if self._members else None

    def _adopt(self, path: Path) -> None:
        self._path, self._members = path, set(self._library.documents)

    def _forget(self, document: Document) -> None:
        self._members.discard(document)

    def _report(self, error: InputError) -> None:
        self.notified.emit(Notice(str(error), "error"))

    def _capture(self, folder: Path) -> "Captured":
        from viewer.gui.workspaces.capturing import capture

        return capture(self._library, self._comparisons, *self._shown(), folder)

    def save(self, path: Path) -> bool:
        from viewer.storage.workspace import write_workspace

        try:
            write_workspace(path, self._capture(path.parent).whole())
        except InputError as error:
            self._report(error)
            return False
        self._adopt(path)
        self._saved = self._own_work()
        add_recent_file(path)
        self._autosave()
        return True

    def open(self, path: Path, is_recovery: bool = False) -> None:
        from viewer.gui.workspaces.restoring import Loaded
        from viewer.sessions.workspaces import read_workspace

        job = Job(self)
        job.done.connect(partial(self._restore, is_recovery))
        job.failed.connect(self._report)
        for signal in (job.done, job.failed):
            signal.connect(job.deleteLater)
        job.start(lambda _: Loaded(path, read_recovery if is_recovery else read_workspace))

    def _restore(self, is_recovery: bool, loaded: "Loaded") -> None:
        from viewer.gui.workspaces.restoring import restore

        before = self._own_work()
        place, missing = restore(loaded, self._library, self._comparisons)
        if place:
            self.restored.emit(place, loaded.workspace.details)
        text = f"Not found: {', '.join(missing)}. The numbers stored in the workspace are shown."
        self.notified.emit(Notice(text, "warning") if missing else None)
        if not is_recovery:
            self._saved |= self._own_work() - before
            self._members = set()
            if len(self._library.documents) == len(loaded.sessions):
                self._adopt(loaded.path)
            add_recent_file(loaded.path)
        elif self.keep_now():
            self._decline(loaded.path)

    def _touch(self) -> None:
        if not self._timer.isActive() and not self._stopped:
            self._timer.start()

    def _own_work(self) -> set[object]:
        """What no file can give back: baselines, comparisons and edits."""
        documents = self._library.documents
        edits = ((buffer.path, buffer.text) for each in documents for buffer in each.unsaved_buffers)
        return {*(each for each in documents if each.is_frozen), *self._comparisons.windows, *edits}

    def _claim(self) -> None:
        with suppress(OSError):
            self._recovery.parent.mkdir(parents=True, exist_ok=True)
        if not self._lock.isLocked():
            self._lock.tryLock(0)

    def _autosave(self) -> None:
        self._timer.stop()
        if self._own_work() - self._saved:
            self._claim()
            whole, sources, rest = self._capture(self._recovery.parent)
            self._edits.write_soon(lambda: sources)
            if rest != self._kept_rest:
                self._kept_rest = rest
                self._whole.write_soon(whole)
        elif self._lock.isLocked():
            self._kept_rest = None
            self._whole.remove()
            self._edits.remove()

    def keep_now(self) -> bool:
        """Whether the state is safe: on disk, or not worth keeping."""
        self._autosave()
        try:
            self._edits.finish()
            self._whole.finish()
        except InputError as error:
            self._report(error)
            return False
        return True

    def keep_and_stop(self) -> None:
        """Closing the windows on the way out must not count as changes."""
        if not self._stopped:
            self.keep_now()
            self._stopped = True
            self._lock.unlock()

    def offer_last_state(self) -> None:
        path = next((each for each in left_behind(self._recovery.parent) if each != self._recovery), None)
        if path is None:
            self.offered.emit(None)
            return
        choices = (
            ("Restore", partial(self._accept, path)),
            ("Discard", partial(self._decline, path)),
            ("Later", partial(self.offered.emit, None)),
        )
        self.offered.emit(Notice("Some baselines, comparisons or edits were not saved last time.", actions=choices))

    def _accept(self, path: Path) -> None:
        self.offered.emit(None)
        self.open(path, is_recovery=True)

    def _decline(self, path: Path) -> None:
        discard(path)
        self.offer_last_state()
