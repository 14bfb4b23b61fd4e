"""A code editor with line numbers, marks for diagnostics, and a strip of live registers."""

from collections.abc import Collection, Iterator, Mapping
from os.path import commonprefix
from typing import NamedTuple

from PySide6.QtCore import QRect, Qt, QTimer
from PySide6.QtGui import (
    QColor,
    QKeyEvent,
    QPainter,
    QPaintEvent,
    QResizeEvent,
    QTextBlock,
    QTextCursor,
    QTextDocument,
    QTextFormat,
)
from PySide6.QtWidgets import QPlainTextEdit, QTextEdit, QWidget

from viewer.gui.source.highlighter import Highlighter
from viewer.gui.source.zoom import code_font, zoom
from viewer.gui.theme import colors, faded, theme

_INDENT = "    "
_LEAST_COLUMNS, _FRAME = 60, 44
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


class Heat(NamedTuple):
    live: int
    peak: int  # the kernel's
    sign: str = ""


def paint_heat(painter: QPainter, cell: QRect, heat: Heat) -> None:
    scheme = colors()
    painter.fillRect(cell, faded(scheme.limiting, 0.04 + 0.34 * (heat.live / (heat.peak or 1)) ** 3))
    painter.setPen(QColor(scheme.text))
    painter.drawText(cell.adjusted(0, 0, -3, 0), _RIGHT, str(heat.live))
    painter.setPen(QColor(scheme.text if heat.sign == "▲" else scheme.bad))
    painter.drawText(cell.adjusted(2, 0, 0, 0), Qt.AlignmentFlag.AlignVCenter, heat.sign)


class _Gutter(QWidget):
    def __init__(self, editor: "CodeEditor") -> None:
        super().__init__(editor)
        self._editor = editor

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            self._editor.paint_gutter(painter)


class CodeEditor(QPlainTextEdit):
    def __init__(self, name: str, read_only: bool = False) -> None:
        super().__init__()
        self.heat: Mapping[int, Heat] = {}  # by line
        self.inactive: Collection[int] = ()
        self._marks: Mapping[int, str] = {}  # a field of Colors by line
        self._matches: list[QTextCursor] = []
        self._highlighter: Highlighter | None = None
        self._gutter = _Gutter(self)
        self._colouring = QTimer(self, singleShot=True, interval=0)
        self.setAccessibleName(name)
        self.setReadOnly(read_only)
        self.setTabChangesFocus(read_only)
        self.setFont(code_font())
        self.setLineWrapMode(QPlainTextEdit.LineWrapMode.NoWrap)
        self.setAcceptDrops(False)  # a dropped file is for the window to open
        self.viewport().setAcceptDrops(False)
        self.blockCountChanged.connect(self.fit_gutter)
        self.updateRequest.connect(self._repaint_gutter)
        self.cursorPositionChanged.connect(self._show_marks)
        self.textChanged.connect(self._colouring.start)
        self.verticalScrollBar().valueChanged.connect(self._colour)
        self._colouring.timeout.connect(self._colour)
        theme().changed.connect(self._show_marks)
        theme().changed.connect(self._colour)
        zoom().changed.connect(self._take_font)
        self.viewport().installEventFilter(zoom())

    def _take_font(self) -> None:
        self.setFont(code_font())
        self.fit_gutter()
        self._colouring.start()

    def least_width(self) -> int:
        """With the widest margin that is usual, so that panes do not move from one file to the next."""
        return self.fontMetrics().horizontalAdvance("0" * _LEAST_COLUMNS + "  0000▲ 000") + _FRAME

    def show_document(self, document: QTextDocument, lexer: str | None) -> None:
        document.setDefaultFont(code_font())
        self._highlighter, self._matches, self.heat, self.inactive = (lexer and Highlighter(lexer)) or None, [], {}, ()
        self.setDocument(document)
        self.fit_gutter()
        self._colour()

    def _visible_blocks(self) -> Iterator[tuple[QTextBlock, QRect]]:
        block, offset = self.firstVisibleBlock(), self.contentOffset()
        while block.isValid() and (box := self.blockBoundingGeometry(block).translated(offset)).top() < self.height():
            yield block, box.toRect()
            block = block.next()

    def _colour(self) -> None:
        if self._highlighter:
            self._highlighter.colour(self.document(), [block for block, _ in self._visible_blocks()], self.inactive)
            self.viewport().update()

    def _repaint_gutter(self) -> None:
        self._gutter.update()

    def _heat_width(self) -> int:
        """Always there in a source, so that the text does not jump when a build arrives."""
        return self.fontMetrics().horizontalAdvance("▲ 000") + 2 if self._highlighter else 0

    def fit_gutter(self) -> None:
        digit = self.fontMetrics().horizontalAdvance("0")
        width = digit * (len(str(self.blockCount())) + 2) + self._heat_width()
        self.setTabStopDistance(digit * len(_INDENT))
        self.setViewportMargins(width, 0, 0, 0)
        self._gutter.setGeometry(QRect(0, 0, width, self.viewport().height()))
        self._gutter.update()

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self.fit_gutter()
        self._colouring.start()

    def show_heat(self, heat: Mapping[int, Heat]) -> None:
        self.heat = heat
        self._gutter.update()

    def dim(self, lines: Collection[int]) -> None:
        self.inactive = lines
        self._colour()

    def paint_gutter(self, painter: QPainter) -> None:
        scheme, strip = colors(), self._heat_width()
        painter.setFont(self.font())
        for block, box in self._visible_blocks():
            line, area = block.blockNumber() + 1, QRect(0, box.top(), self._gutter.width(), box.height())
            painter.setPen(QColor(getattr(scheme, self._marks.get(line, "muted"))))
            painter.drawText(area.adjusted(0, 0, -strip - 6, 0), _RIGHT, str(line))
            if heat := self.heat.get(line):
                paint_heat(painter, area.adjusted(area.width() - strip, 0, 0, 0), heat)

    def mark_lines(self, marks: Mapping[int, str]) -> None:
        self._marks = marks
        self._show_marks()

    def mark_matches(self, matches: list[QTextCursor]) -> None:
        self._matches = matches
        self._show_marks()

    def _show_marks(self) -> None:
        scheme = colors()
        lines = [] if self.isReadOnly() else [(self.textCursor().block(), faded(scheme.accent, 0.1))]
        lines += [
            (self.document().findBlockByNumber(line - 1), faded(getattr(scheme, tone), 0.15))
            for line, tone in self._marks.items()
        ]
        selections = [_selection(QTextCursor(block), color, True) for block, color in lines if block.isValid()]
        self.setExtraSelections(selections + [_selection(each, faded(scheme.what_if, 0.25)) for each in self._matches])
        self._gutter.update()

    @property
    def line(self) -> int:
        return self.textCursor().blockNumber() + 1

    @property
    def lines_in_view(self) -> range:
        first = self.firstVisibleBlock().blockNumber() + 1
        return range(first, first + self.viewport().height() // self.fontMetrics().lineSpacing())

    def scroll_to(self, line: int) -> None:
        """Only if it is out of sight, and then with what leads up to it."""
        if line not in (shown := self.lines_in_view):
            self.verticalScrollBar().setValue(line - 1 - len(shown) // 3)

    def go_to(self, line: int, column: int = 1) -> None:
        if (block := self.document().findBlockByNumber(min(line, self.blockCount()) - 1)).isValid():
            self.scroll_to(line)
            cursor = QTextCursor(block)
            cursor.setPosition(block.position() + max(0, min(column, block.length()) - 1))
            self.setTextCursor(cursor)

    def keyPressEvent(self, event: QKeyEvent) -> None:
        key, spans_lines = event.key(), "\u2029" in self.textCursor().selectedText()
        if self.isReadOnly():
            super().keyPressEvent(event)
        elif key == Qt.Key.Key_Return and not event.modifiers():
            before = self.textCursor().block().text()[: self.textCursor().positionInBlock()]
            self.insertPlainText("\n" + before[: len(before) - len(before.lstrip())])
            self.ensureCursorVisible()
        elif key in (Qt.Key.Key_Tab, Qt.Key.Key_Backtab) and spans_lines:
            self._change_lines(_INDENT, add=key == Qt.Key.Key_Tab)
        elif key == Qt.Key.Key_Slash and event.modifiers() & Qt.KeyboardModifier.ControlModifier:
            sign = "#" if self._highlighter and not self._highlighter.is_comment("// words") else "//"
            self._change_lines(
                f"{sign} ", add=not all(each.text().startswith(sign) for each in self._selected_blocks())
            )
        elif key == Qt.Key.Key_Backtab:
            self.window().focusPreviousChild()  # Tab indents, so this is the way out
        else:
            super().keyPressEvent(event)

    def _selected_blocks(self) -> list[QTextBlock]:
        cursor, document = self.textCursor(), self.document()
        ends = cursor.selectionStart(), max(cursor.selectionStart(), cursor.selectionEnd() - 1)
        first, last = (document.findBlock(each).blockNumber() for each in ends)
        return list(map(document.findBlockByNumber, range(first, last + 1)))

    def _change_lines(self, prefix: str, add: bool) -> None:
        """As one step that can be undone."""
        cursor = self.textCursor()
        cursor.beginEditBlock()
        for block in self._selected_blocks():
            own, start = QTextCursor(block), "\t" if block.text().startswith("\t") and prefix.isspace() else prefix
            length = 0 if add else len(commonprefix((block.text(), start)))
            own.setPosition(block.position() + length, QTextCursor.MoveMode.KeepAnchor)
            own.insertText(start if add else "")
        cursor.endEditBlock()


def _selection(cursor: QTextCursor, color: QColor, full_width: bool = False) -> QTextEdit.ExtraSelection:
    selection = QTextEdit.ExtraSelection()
    selection.cursor = cursor
    selection.format.setBackground(color)
    selection.format.setProperty(QTextFormat.Property.FullWidthSelection, full_width)
    return selection
