"""Finding text in a listing, on the keys that the editor uses."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QKeySequence
from PySide6.QtWidgets import QWidget

from viewer.gui.source.assembly_view import AssemblyView
from viewer.gui.widgets.basics import Label, button, line_edit, row
from viewer.gui.widgets.keys import KeyActions, take_key


class AssemblyFinder(QWidget):
    def __init__(self, views: Sequence[AssemblyView]) -> None:
        super().__init__()
        self._views, self._view = views, views[0]
        self._rows: list[int] = []
        self.text, self.count = line_edit("Find in the assembly"), Label(tone="muted")
        buttons = (
            button("↑", lambda: self.step(-1), "link", "Previous (Shift+F3)"),
            button("↓", self.step, "link", "Next (F3)"),
            button("✕", self.dismiss, "link", "Close (Esc)"),
        )
        self.setLayout(row(self.text, self.count, *buttons, margin=3, spacing=4, grow=self.text))
        self.hide()
        self.text.textChanged.connect(self._search_anew)
        self.text.returnPressed.connect(self.step)
        for widget in (self.text, *views):
            widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """These keys come before the menus'."""
        actions: KeyActions = {
            QKeySequence.StandardKey.Find: self.start,
            "F3": self.step,
            "Shift+F3": lambda: self.step(-1),
            "Shift+Return": lambda: self.step(-1),
            "Esc": self.dismiss if self.isVisible() else None,
        }
        return take_key(event, actions)

    def start(self) -> None:
        """In the listing that has the focus, or else the first."""
        if not self.text.hasFocus():
            self._view = next((each for each in self._views if each.hasFocus()), self._views[0])
        self.text.setPlaceholderText(f"Find in {self._view.accessibleName()}")
        self.show()
        self.text.setFocus()
        self.text.selectAll()
        self.mark()

    def dismiss(self) -> None:
        self._view.setFocus()
        self.hide()
        self.mark()

    def mark(self) -> None:
        text = "" if self.isHidden() else self.text.text()
        sought = re.compile(re.escape(text), re.IGNORECASE) if text else None
        for each in self._views:
            each.sought = sought if each is self._view else None
            each.viewport().update()
        self._rows = [n for n, line in enumerate(self._view.lines) if sought.search(line.text)] if sought else []
        self.count.setText(f"{len(self._rows) or 'None'} found" if sought else "")

    def _search_anew(self) -> None:
        self.mark()
        self._go_to(bisect_left(self._rows, self._view.currentIndex().row()))

    def step(self, direction: int = 1) -> None:
        here = self._view.currentIndex().row()
        self._go_to(bisect_right(self._rows, here) if direction > 0 else bisect_left(self._rows, here) - 1)

    def _go_to(self, match: int) -> None:
        if self._rows:
            match %= len(self._rows)
            self._view.show_rows((), self._rows[match])
            self._view.row_chosen.emit(self._rows[match])
            self.count.setText(f"{match + 1:,} of {len(self._rows):,}")
