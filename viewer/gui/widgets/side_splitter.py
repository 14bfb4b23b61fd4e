"""A list beside a page. The list gives way where the page needs the width, and takes it back afterwards."""

from collections.abc import Callable

from PySide6.QtCore import QByteArray
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QSplitter, QWidget


class SideSplitter(QSplitter):
    def __init__(self, side: QWidget, page: QWidget, needed_width: Callable[[], int | None]) -> None:
        super().__init__()
        self._side, self._needed_width = side, needed_width
        self._before: QByteArray | None = None  # as the user had it, while the list gives way
        self.setHandleWidth(12)
        self.addWidget(side)
        self.addWidget(page)
        self.setStretchFactor(1, 1)
        self.setCollapsible(1, False)

    @property
    def users_state(self) -> QByteArray:
        return self._before or self.saveState()

    def share_out(self) -> None:
        if self._side.isHidden() or not self.isVisible():
            return
        self.refresh()
        if needed := self._needed_width():
            room = self.width() - self.handleWidth()
            if self.sizes()[0] > (most := max(1, room - needed)):
                self._before = self.users_state
                self.setSizes([max(most, self._side.minimumSizeHint().width()), room - most])
        elif self._before:
            self.restoreState(self._before)
            self._before = None

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.share_out()
