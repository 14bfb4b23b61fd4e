"""The editor, with a tab for each open file of the project."""

from contextlib import suppress
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Qt, Signal
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QMenu, QTabBar, QWidget

from viewer.compilers.locating import relative_to
from viewer.compilers.paths import real_path
from viewer.gui.source.editor import CodeEditor
from viewer.gui.source.find_bar import FindBar
from viewer.gui.source.saving import save_source, settle_edits
from viewer.gui.state.sources.buffer import Buffer, plain_document
from viewer.gui.state.sources.source_document import SourceDocument
from viewer.gui.widgets.basics import Label, button, card, column, row, tip
from viewer.gui.widgets.menus import add_action
from viewer.languages.recognition import lexer_for
from viewer.model.errors import InputError

_MOST_LISTED = 300


class CodePane(QWidget):
    file_changed = Signal()
    line_chosen = Signal()  # by the user

    def __init__(self) -> None:
        super().__init__()
        self.buffer: Buffer | None = None
        self._document: SourceDocument | None = None
        self._listed: list[Buffer] = []
        self._is_moving, self._line = False, 0
        self._blank = plain_document(self)
        self.editor = CodeEditor("Source")
        self.editor.setPlaceholderText("Choose a kernel, or a file under Files.")
        self.find_bar, self.status = FindBar(self.editor), Label(tone="muted")
        self.tabs = QTabBar(expanding=False, drawBase=False, tabsClosable=True)
        self.tabs.setElideMode(Qt.TextElideMode.ElideNone)
        self.tabs.setAccessibleName("Open files")
        self.files = button("Files", lambda: None, "link", "The sources and headers that the kernels are built from.")
        self.files.setMenu(menu := QMenu(self.files))
        self.save = button("Save", self._save, "link", "Nothing is written to the file until you save (Ctrl+S).")
        top = row(self.tabs, self.status, self.save, self.files, spacing=4, grow=self.tabs)
        body = card(column(self.find_bar, self.editor, margin=3, spacing=0, grow=self.editor))
        self.setLayout(column(top, body, spacing=0, grow=body))
        menu.aboutToShow.connect(lambda: self._list_files(menu))
        self.tabs.currentChanged.connect(lambda index: self._show_buffer(self._listed[index]))
        self.tabs.tabCloseRequested.connect(self._close_tab)
        self.editor.cursorPositionChanged.connect(self._cursor_moved)
        self.editor.verticalScrollBar().valueChanged.connect(self._keep_view)

    def show_document(self, document: SourceDocument | None) -> None:
        self._document = None
        self._show_buffer(None)
        self._document = document
        self._show_buffer(document.buffers.shown or next(iter(document.buffers), None) if document else None)

    @property
    def path(self) -> Path | None:
        return real_path(self.buffer.path) if self.buffer else None

    def _show_buffer(self, buffer: Buffer | None) -> None:
        if buffer is not self.buffer:
            self.buffer, self._is_moving = None, True
            lexer = lexer_for(buffer.path) if buffer else None
            self.editor.show_document(buffer.document if buffer else self._blank, lexer)
            self.editor.setReadOnly(buffer is None)
            if buffer:
                cursor = QTextCursor(buffer.document)
                cursor.setPosition(min(buffer.view[0], buffer.document.characterCount() - 1))
                self.editor.setTextCursor(cursor)
                self.editor.verticalScrollBar().setValue(buffer.view[1])
            self.buffer, self._is_moving = buffer, False
            if self._document:
                self._document.buffers.shown = buffer
            self.file_changed.emit()
        self.show_status()

    def show_place(self, path: Path, line: int | None = None, column: int | None = None) -> None:
        assert self._document
        with suppress(InputError):  # it has gone since the build
            self._show_buffer(self._document.buffers.open(path))
            if line:
                self._is_moving = True
                self.editor.go_to(line, column or 1)
                self._is_moving = False

    def _keep_view(self) -> None:
        if self.buffer:
            self.buffer.view = self.editor.textCursor().position(), self.editor.verticalScrollBar().value()

    def _cursor_moved(self) -> None:
        self._keep_view()
        line, self._line = self._line, self.editor.line
        if line != self._line and not self._is_moving:
            self.line_chosen.emit()

    def show_status(self) -> None:
        document = self._document
        self._list_tabs(list(document.buffers) if document else [])
        self.save.setVisible(bool(self.buffer and self.buffer.stands_in))
        if document:
            state = "Compiling…" if document.busy else "Build failed" if document.stale else ""
            self.status.show_text(state)

    def _list_tabs(self, buffers: list[Buffer]) -> None:
        with QSignalBlocker(self.tabs):
            while self.tabs.count() > len(buffers):
                self.tabs.removeTab(0)
            while self.tabs.count() < len(buffers):
                self.tabs.addTab("")
            self._listed = buffers
            for index, each in enumerate(buffers):
                has_twin = sum(other.path.name == each.path.name for other in buffers) > 1
                name = f"{each.path.parent.name}/{each.path.name}" if has_twin else each.path.name
                title = name.replace("&", "&&") + (" ●" if each.unsaved else "")
                if title != self.tabs.tabText(index):  # even the same one lays the window out again
                    self.tabs.setTabText(index, title)
                    self.tabs.updateGeometry()  # a hidden bar does not, and would keep its old size
                self.tabs.setTabToolTip(
                    index, tip(f"{each.path}\nIt has unsaved edits." if each.unsaved else str(each.path))
                )
                if closer := self.tabs.tabButton(index, QTabBar.ButtonPosition.RightSide):
                    closer.setEnabled(self._can_close(each))
            self.tabs.setCurrentIndex(buffers.index(self.buffer) if self.buffer in buffers else -1)

    def _can_close(self, buffer: Buffer) -> bool:
        return self._document is not None and buffer is not self._document.buffer

    def _close_tab(self, index: int) -> None:
        buffer = self._listed[index]
        if self._document and self._can_close(buffer) and (not buffer.unsaved or settle_edits(self, buffer)):
            others = [each for each in self._listed if each is not buffer]
            self._show_buffer(self.buffer if self.buffer in others else others[max(0, index - 1)] if others else None)
            self._document.buffers.close(buffer)

    def _list_files(self, menu: QMenu) -> None:
        menu.clear()
        last = self._document.last if self._document else None
        if self._document and last:
            for path in filter(Path.is_file, self._document.files[:_MOST_LISTED]):
                add_action(
                    menu, relative_to(last.project.root, path).replace("&", "&&"), partial(self.show_place, path)
                )
        if menu.isEmpty():
            menu.addAction("The files are listed after the first build").setEnabled(False)

    def _save(self) -> None:
        if self.buffer:
            save_source(self, self.buffer)
