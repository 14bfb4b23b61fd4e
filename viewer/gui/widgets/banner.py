"""A message inside a window, with the buttons that answer it. Unlike a dialog, it blocks nothing."""

from collections.abc import Callable
from typing import cast

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtWidgets import QFrame, QLayout, QMainWindow, QProgressBar

from viewer.gui.state.notice import UNKNOWN_SHARE, Notice
from viewer.gui.widgets.basics import Label, button, clear, restyle, row

_LONGEST, _CORNER_LETTERS = 900, 96
_MOST_ERRORS, _NOTICE_MS = 4, 8000
_SIGNS = {"info": "", "warning": "▲  ", "error": "✕  "}


class Banner(QFrame):
    button_kind = ""

    def __init__(self) -> None:
        super().__init__()
        self.label = Label(wrap=True)
        self._bar = QProgressBar()
        self._bar.setAccessibleName("Progress")
        self._bar.setTextVisible(False)
        self._bar.setFixedWidth(160)
        self._buttons = row()
        self._actions: tuple[tuple[str, Callable[[], object]], ...] = ()
        layout = row(self.label, self._bar, self._buttons, grow=self.label)
        layout.setContentsMargins(10, 5, 6, 5)
        self.setLayout(layout)
        self.hide()

    def show_notice(self, notice: Notice | None) -> None:
        self.setHidden(notice is None)
        if notice is None:
            return
        restyle(self, "banner", notice.level)
        text = notice.text if notice.whole or len(notice.text) <= _LONGEST else f"{notice.text[:_LONGEST]}…"
        self.label.setText(_SIGNS[notice.level] + text)
        self._bar.setVisible(notice.progress is not None)
        self._bar.setMaximum(0 if notice.progress == UNKNOWN_SHARE else 100)
        self._bar.setValue(round(100 * (notice.progress or 0)))
        if notice.actions != self._actions:  # a button must survive from press to release
            self._actions = notice.actions
            clear(self._buttons)
            for text, action in notice.actions:
                self._buttons.addWidget(button(text, action, self.button_kind))


class MessageBanner(Banner):
    """Its notices can be dismissed. Plain news goes by itself, and errors in a row are listed together."""

    def __init__(self) -> None:
        super().__init__()
        self._errors: list[str] = []
        self._expiry = QTimer(self, singleShot=True, interval=_NOTICE_MS)
        self._expiry.timeout.connect(self.dismiss)

    def notify(self, notice: Notice | None) -> None:
        self._errors = []
        self._expiry.stop()
        if notice and notice.level == "info" and not notice.actions and notice.progress is None:
            self._expiry.start()
        self.show_notice(notice and notice._replace(actions=(*notice.actions, ("Dismiss", self.dismiss))))

    def dismiss(self) -> None:
        self.notify(None)

    def show_error(self, message: str) -> None:
        errors = list(dict.fromkeys((*self._errors, message)))
        more = [f"… and {len(errors) - _MOST_ERRORS} more."] if len(errors) > _MOST_ERRORS else []
        self.notify(Notice("\n".join((*errors[:_MOST_ERRORS], *more)), "error"))
        self._errors = errors

    def clear_errors(self) -> None:
        if self._errors:
            self.dismiss()


class CornerBanner(Banner):
    """One line in the free end of the menu bar, so that no pane changes its size as it comes and goes."""

    button_kind = "link"

    def __init__(self, window: QMainWindow) -> None:
        super().__init__()
        self._window = window
        self.setParent(window)
        self.label.setWordWrap(False)
        self.label.setMinimumWidth(1)
        cast("QLayout", self.layout()).setContentsMargins(10, 0, 6, 0)
        window.installEventFilter(self)

    def show_notice(self, notice: Notice | None) -> None:
        super().show_notice(notice)
        self._place()
        self.raise_()

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if event.type() == QEvent.Type.Resize:
            self._place()
        return False

    def _place(self) -> None:
        width = min(self._window.width() * 2 // 3, self.fontMetrics().horizontalAdvance("0") * _CORNER_LETTERS)
        self.setGeometry(self._window.width() - width - 10, 2, width, self.fontMetrics().height() + 10)
