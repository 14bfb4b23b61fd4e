"""Labels that keep a user's text as text, buttons, and brief ways to lay them out."""

import html
from collections.abc import Callable
from typing import TypeVar

from PySide6.QtCore import QSize, Qt
from PySide6.QtGui import QFont, QFontMetrics, QPainter, QPaintEvent
from PySide6.QtWidgets import (
    QBoxLayout,
    QFrame,
    QHBoxLayout,
    QLabel,
    QLayout,
    QLineEdit,
    QPushButton,
    QScrollArea,
    QSizePolicy,
    QVBoxLayout,
    QWidget,
)

STRETCH = None
_Layout = TypeVar("_Layout", bound=QBoxLayout)
_LONGEST_TIP = 1500


def tip(text: str) -> str:
    """Plain text as a tooltip, which Qt would otherwise take for HTML when it looks like it."""
    shown = html.escape(text if len(text) <= _LONGEST_TIP else f"{text[:_LONGEST_TIP]}…")
    return f"<qt>{shown.replace(chr(10), '<br>')}</qt>" if text else ""


def restyle(widget: QWidget, name: str, value: object) -> None:
    """Set a property that the style sheet selects on."""
    if widget.property(name) != value:
        widget.setProperty(name, value)
        widget.style().unpolish(widget)
        widget.style().polish(widget)
        widget.update()


class Label(QLabel):
    def __init__(
        self, text: str = "", tone: str = "", scale: float = 1, bold: bool = False, wrap: bool = False
    ) -> None:
        super().__init__()
        self.setTextFormat(Qt.TextFormat.PlainText)
        self.setProperty("tone", tone)
        self.setWordWrap(wrap)
        if wrap:
            self.setMinimumWidth(1)
            self.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        if scale != 1 or bold:
            font = self.font()
            font.setPointSizeF(font.pointSizeF() * scale)
            font.setWeight(font.Weight.DemiBold if bold else font.Weight.Normal)
            self.setFont(font)
        self.setText(text)

    def set_scale(self, scale: float) -> None:
        font = self.font()
        font.setPointSizeF(QFont().pointSizeF() * scale)
        self.setFont(font)

    def say(self, text: str, tone: str = "muted") -> None:
        self.setText(text)
        restyle(self, "tone", tone)

    def show_text(self, text: str, explanation: str = "") -> None:
        """Hidden while there is nothing to say."""
        self.setText(text)
        self.setToolTip(tip(explanation))
        self.setHidden(not text)


class LineLabel(Label):
    """One line that never widens its window: large type shrinks to fit, and the tooltip has the whole text."""

    drops_parts = False  # those after a " · " may go without a sign

    def __init__(self, text: str = "", tone: str = "", scale: float = 1, bold: bool = False) -> None:
        super().__init__(text, tone, scale, bold)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)

    def set_line(self, text: str, explanation: str = "") -> None:
        if text != self.text():
            self.setText(text)
        self.setToolTip(tip(explanation or text))

    def minimumSizeHint(self) -> QSize:
        return QSize(20, self.fontMetrics().height())

    def sizeHint(self) -> QSize:
        return self.minimumSizeHint()

    def fitted(self) -> tuple[QFont, str]:
        """What is drawn. Where even plain type is too wide, whole sentences go before any is cut."""
        font, text, least = self.font(), self.text(), QFont().pointSizeF()
        while QFontMetrics(font).horizontalAdvance(text) > self.width() and font.pointSizeF() > least:
            font.setPointSizeF(max(least, font.pointSizeF() - 0.5))
        metrics, kept = QFontMetrics(font), text
        while metrics.horizontalAdvance(text) > self.width() and ". " in kept:
            kept = kept.rpartition(". ")[0]
            text = f"{kept}. …"
        while metrics.horizontalAdvance(text) > self.width() and " · " in kept and self.drops_parts:
            text = kept = kept.rpartition(" · ")[0]
        return font, metrics.elidedText(text, Qt.TextElideMode.ElideRight, self.width() + 1)

    def paintEvent(self, event: QPaintEvent) -> None:
        font, text = self.fitted()
        with QPainter(self) as painter:
            painter.setFont(font)
            painter.drawText(self.rect(), self.alignment() | Qt.TextFlag.TextSingleLine, text)


def empty_label(text: str = "") -> Label:
    """Stands where there is nothing to show, and says why."""
    made = Label(text, "muted", wrap=True)
    made.setAlignment(Qt.AlignmentFlag.AlignCenter)
    return made


def button(text: str, action: Callable[[], object], look: str = "", explanation: str = "") -> QPushButton:
    """`look` is "primary", "link" or plain."""
    made = QPushButton(text.replace("&", "&&"))
    made.setToolTip(tip(explanation))
    made.setAutoDefault(False)
    if look:
        made.setProperty(look, True)
    made.clicked.connect(lambda: action())
    return made


def line_edit(name: str, placeholder: str = "", explanation: str = "") -> QLineEdit:
    made = QLineEdit()
    made.setProperty("field", True)
    made.setAccessibleName(name)
    made.setPlaceholderText(placeholder)
    made.setToolTip(tip(explanation))
    return made


def _filled(
    layout: _Layout, items: tuple[QWidget | QLayout | None, ...], margin: int, spacing: int, grow: object
) -> _Layout:
    layout.setContentsMargins(margin, margin, margin, margin)
    layout.setSpacing(spacing)
    for item in items:
        if item is STRETCH:
            layout.addStretch(1)
        elif isinstance(item, QLayout):
            layout.addLayout(item, int(item is grow))
        else:
            layout.addWidget(item, int(item is grow))
    return layout


def row(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = 8, grow: object = None) -> QHBoxLayout:
    return _filled(QHBoxLayout(), items, margin, spacing, grow)


def column(*items: QWidget | QLayout | None, margin: int = 0, spacing: int = 8, grow: object = None) -> QVBoxLayout:
    return _filled(QVBoxLayout(), items, margin, spacing, grow)


def holder(layout: QLayout) -> QWidget:
    made = QWidget()
    made.setLayout(layout)
    return made


def card(layout: QLayout) -> QFrame:
    made = QFrame()
    made.setProperty("card", True)
    made.setLayout(layout)
    return made


def scrolled(layout: QLayout) -> QScrollArea:
    area, content = QScrollArea(), holder(layout)
    content.setObjectName("scrolled")
    area.setWidget(content)
    area.setWidgetResizable(True)
    area.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
    return area


def clear(layout: QLayout) -> None:
    while item := layout.takeAt(0):
        if widget := item.widget():
            widget.hide()
            widget.deleteLater()
