"""The comparison windows that are open. Their modules load when the first one opens."""

import time
from collections.abc import Sequence
from dataclasses import replace
from typing import TYPE_CHECKING, TypeVar

from PySide6.QtCore import QObject, Signal

from viewer.compilers.paths import real_path
from viewer.gui.compare.members import Member
from viewer.gui.state.document import Document
from viewer.gui.state.library import Library
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.session import Session

if TYPE_CHECKING:
    from viewer.gui.compare.base import SideWindow
    from viewer.gui.compare.kernels_window import KernelsWindow
    from viewer.gui.compare.sessions_window import SessionsWindow
    from viewer.gui.state.sources.source_document import SourceDocument

_Window = TypeVar("_Window", bound="SideWindow")


def as_session(document: Document) -> Session:
    """A document's kernels as its table shows them."""
    return replace(document.session, title=document.title, kernels=tuple(row.kernel for row in document.rows.values()))


class Comparisons(QObject):
    edited = Signal()

    def __init__(self, library: Library) -> None:
        super().__init__(library)
        self.windows: list[SideWindow] = []
        self._library = library
        library.added.connect(lambda document: document.comparison_wanted.connect(self.of_kernels))

    def show(self, window: _Window) -> _Window:
        self.windows.append(window)
        window.closed.connect(self._forget)
        window.edited.connect(self.edited)
        window.comparison_wanted.connect(self.of_kernels)
        window.show()
        self.edited.emit()
        return window

    def _forget(self) -> None:
        self.windows = [window for window in self.windows if window is not self.sender()]
        self.edited.emit()

    def of_kernels(self, members: Sequence[Member]) -> "KernelsWindow":
        from viewer.gui.compare.kernels_window import KernelsWindow

        return self.show(KernelsWindow(members, self._library))

    def of_sessions(self, before: Session, after: Session) -> "SessionsWindow":
        from viewer.gui.compare.sessions_window import SessionsWindow

        return self.show(SessionsWindow(before, after))

    def across_gpus(self, document: "SourceDocument", kernel: Kernel) -> None:
        """The file that was opened or, in a project, the unit that holds the kernel."""
        from viewer.gui.compare.matrix_window import MatrixWindow
        from viewer.tuning.sweeps.matrix import Source

        if request := document.request(kernel):
            path = document.source_path if document.buffer else request.path
            # The texts are frozen, so that GPUs added later are not built from another version of them.
            texts = document.consent.texts | {
                real_path(each.path): each.text
                for each in document.buffers
                if each.stands_in or each is document.buffer
            }
            options = replace(document.options, devices=tuple(filter(None, [request.device])), consent=request.consent)
            title = f"{path.name} across GPUs, as it was at {time.strftime('%H:%M')}"
            self.show(MatrixWindow(title, Source(path, request.unit.language, options, texts)))

    def close_all(self) -> None:
        for window in list(self.windows):
            window.close()
