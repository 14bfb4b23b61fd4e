"""Find, replace and go to line, on the usual keys."""

from PySide6.QtCore import QEvent, QObject
from PySide6.QtGui import QKeySequence, QTextCursor, QTextDocument
from PySide6.QtWidgets import QCheckBox, QWidget

from viewer.gui.source.editor import CodeEditor
from viewer.gui.widgets.basics import Label, button, holder, line_edit, row
from viewer.gui.widgets.keys import KeyActions, take_key

_MOST_MARKED = 500
_Standard = QKeySequence.StandardKey


class FindBar(QWidget):
    def __init__(self, editor: CodeEditor) -> None:
        super().__init__()
        self._editor = editor
        self.text, self.replacement = line_edit("Find", "Find"), line_edit("Replace with", "Replace with")
        self.line = line_edit("Go to line", "Go to line")
        self.exact, self.words = QCheckBox("Match case"), QCheckBox("Whole words")
        self.count = Label(tone="muted")
        steps = (
            button("↑", lambda: self.step(-1), "link", "Previous (Shift+F3)"),
            button("↓", self.step, "link", "Next (F3)"),
        )
        self._finding = holder(row(self.text, *steps, self.exact, self.words, self.count, spacing=4, grow=self.text))
        changes = button("Replace", self._replace), button("All", self._replace_all, explanation="Replace all")
        self._replacing = holder(row(self.replacement, *changes, spacing=4, grow=self.replacement))
        self.setLayout(
            row(self._finding, self._replacing, self.line, button("✕", self.dismiss, "link", "Close (Esc)"), margin=3)
        )
        self.hide()
        for signal in (self.text.textChanged, self.exact.toggled, self.words.toggled):
            signal.connect(self._search_anew)
        self.text.returnPressed.connect(self.step)
        self.replacement.returnPressed.connect(self._replace)
        self.line.returnPressed.connect(self._go_to_line)
        for widget in (editor, self.text, self.replacement, self.line):
            widget.installEventFilter(self)

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """While the editor has the focus, these keys come before the menus'."""
        actions: KeyActions = {
            _Standard.Find: self.start_finding,
            _Standard.Replace: self.start_replacing,
            "Ctrl+H": self.start_replacing,
            "Ctrl+G": self.start_going,
            "Ctrl+L": self.start_going,
            "F3": self.step,
            "Shift+F3": lambda: self.step(-1),
            "Shift+Return": (lambda: self.step(-1)) if watched is self.text else None,
            "Esc": self.dismiss if self.isVisible() else None,
        }
        return take_key(event, actions)

    def _open(self, field: QWidget, *parts: QWidget) -> None:
        for each in (self._finding, self._replacing, self.line):
            each.setVisible(each in parts)
        self.show()
        field.setFocus()

    def start_finding(self, *more: QWidget) -> None:
        selected = self._editor.textCursor().selectedText()
        self._open(self.text, self._finding, *more)
        if selected and "\u2029" not in selected:
            self.text.setText(selected)
        self.text.selectAll()
        self._mark()

    def start_replacing(self) -> None:
        self.start_finding(self._replacing)

    def start_going(self) -> None:
        self._open(self.line, self.line)
        self.line.clear()
        self.line.setPlaceholderText(f"Go to line, from 1 to {self._editor.blockCount():,}")

    def dismiss(self) -> None:
        self._editor.setFocus()
        self._editor.mark_matches([])
        self.hide()

    def _go_to_line(self) -> None:
        numbers = [each.strip() for each in self.line.text().replace(",", "").split(":")[:2]]
        if all(each.isdecimal() and len(each) < 10 for each in numbers):
            self._editor.go_to(*(max(1, int(each)) for each in numbers))
            self.dismiss()

    def _next(self, start: QTextCursor | int, direction: int = 1) -> QTextCursor:
        flag = QTextDocument.FindFlag
        flags = flag.FindBackward if direction < 0 else flag(0)
        flags |= flag.FindCaseSensitively if self.exact.isChecked() else flag(0)
        flags |= flag.FindWholeWords if self.words.isChecked() else flag(0)
        return self._editor.document().find(self.text.text(), start, flags)

    def _matches(self, most: int | None = None) -> list[QTextCursor]:
        found: list[QTextCursor] = []
        while len(found) != most and not (match := self._next(found[-1] if found else 0)).isNull():
            found.append(match)
        return found

    def _mark(self) -> None:
        found = self._matches(_MOST_MARKED)
        self._editor.mark_matches(found)
        count = f"{len(found)}+" if len(found) == _MOST_MARKED else len(found) or "None"
        self.count.setText(f"{count} found" if self.text.text() else "")

    def _search_anew(self) -> None:
        self._select(self._next(self._editor.textCursor().selectionStart()), 1)
        self._mark()

    def step(self, direction: int = 1) -> None:
        self._select(self._next(self._editor.textCursor(), direction), direction)

    def _select(self, match: QTextCursor, direction: int) -> None:
        if match.isNull():  # round from the other end
            match = self._next(0 if direction > 0 else self._editor.document().characterCount() - 1, direction)
        if not match.isNull():
            self._editor.scroll_to(match.blockNumber() + 1)
            self._editor.setTextCursor(match)

    def _replace(self) -> None:
        cursor = self._editor.textCursor()
        match = self._next(cursor.selectionStart())
        if not match.isNull() and (match.selectionStart(), match.selectionEnd()) == (
            cursor.selectionStart(),
            cursor.selectionEnd(),
        ):
            cursor.insertText(self.replacement.text())
        self.step()
        self._mark()

    def _replace_all(self) -> None:
        """As one step that can be undone."""
        self._editor.mark_matches([])
        whole, count = QTextCursor(self._editor.document()), 0
        whole.beginEditBlock()
        match = self._next(0)
        while not match.isNull():
            match.insertText(self.replacement.text())
            match, count = self._next(match), count + 1
        whole.endEditBlock()
        self.count.setText(f"{count:,} replaced")
