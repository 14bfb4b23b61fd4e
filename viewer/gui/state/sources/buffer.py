"""One file's text in the editor, and keeping it in step with the file without losing edits on either side."""

from contextlib import suppress
from os.path import commonprefix
from pathlib import Path

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QTextCursor, QTextDocument
from PySide6.QtWidgets import QPlainTextDocumentLayout

from viewer.gui.state.notice import Notice
from viewer.model.errors import InputError
from viewer.readers.source_file import SourceFile, read_source
from viewer.storage.atomic import write_atomically


class Buffer(QObject):
    edited = Signal()
    status_changed = Signal()  # whether it is saved, or its notice

    def __init__(self, path: Path, file: SourceFile, parent: QObject) -> None:
        super().__init__(parent)
        self.path, self.file = path, file
        self.notice: Notice | None = None
        self.view = 0, 0  # its cursor and its first line in view
        self.document = plain_document(self)
        self.document.setPlainText(file.text)
        self.document.setModified(False)
        self._seen_text = self.text
        self.document.contentsChanged.connect(self._contents_changed)
        self.document.modificationChanged.connect(self.status_changed)

    @property
    def text(self) -> str:
        return self.document.toRawText().replace("\u2029", "\n")

    @property
    def unsaved(self) -> bool:
        return self.document.isModified()

    @property
    def stands_in(self) -> bool:
        """Whether the compiler must get this text, since the file does not have it."""
        return self.unsaved or not self.path.is_file()

    def _contents_changed(self) -> None:
        if (text := self.text) != self._seen_text:  # highlighting counts as a change too
            self._seen_text = text
            self.edited.emit()

    def follow_file(self) -> None:
        """Takes what another program saved, or asks where there are edits here too."""
        try:
            file = read_source(self.path)
        except InputError as error:
            self._set_notice(Notice(f"{error}. Its text is kept here; saving writes it back.", "warning"))
            return
        if file.text == self.file.text:
            self.file = file
            self._set_notice(None)
        elif not self.unsaved or file.text == self.text:
            self._take(file)
        else:
            self._forget_saved_state()
            choices = (("Keep my edits", lambda: self._keep_edits(file)), ("Load the file", lambda: self._take(file)))
            text = f"Another program changed {self.path.name}, which has unsaved edits here."
            self._set_notice(Notice(text, "warning", choices))

    def _set_notice(self, notice: Notice | None) -> None:
        if notice != self.notice:
            self.notice = notice
            self.status_changed.emit()

    def _take(self, file: SourceFile) -> None:
        self.file = file
        self.replace_text(file.text)
        self.document.setModified(False)
        self._set_notice(None)

    def discard_edits(self) -> None:
        with suppress(InputError):
            self.file = read_source(self.path)
        self._take(self.file)

    def _keep_edits(self, file: SourceFile) -> None:
        self.file = file
        self._forget_saved_state()
        self._set_notice(None)

    def _forget_saved_state(self) -> None:
        """No undo leads to the file's text any more. Qt forgets that step only when the flag changes."""
        self.document.setModified(False)
        self.document.setModified(True)

    def replace_text(self, text: str) -> None:
        """As one step that can be undone, touching only what differs so that the cursor and the view stay put."""
        old = self.text
        start = len(commonprefix((old, text)))
        kept = len(commonprefix((old[start:][::-1], text[start:][::-1])))
        cursor = QTextCursor(self.document)
        cursor.setPosition(_utf16_length(old[:start]))
        cursor.setPosition(_utf16_length(old[: len(old) - kept]), QTextCursor.MoveMode.KeepAnchor)
        cursor.beginEditBlock()  # or else it would join the user's last typing
        cursor.insertText(text[start : len(text) - kept])
        cursor.endEditBlock()

    def would_overwrite(self) -> bool:
        """Whether the file holds changes from elsewhere that the user has not yet decided on."""
        with suppress(InputError):
            return read_source(self.path).text not in (self.file.text, self.text)
        return False

    def save_copy(self, path: Path) -> None:
        write_atomically(path, self.file.encoded(self.text))

    def save(self, even_if_read_only: bool = False) -> None:
        write_atomically(self.path, self.file.encoded(self.text), even_if_read_only)
        self.file = self.file.saved_as(self.text)
        self.document.setModified(False)
        self._set_notice(None)


def plain_document(parent: QObject) -> QTextDocument:
    """With the layout that an editor needs."""
    document = QTextDocument(parent)
    document.setDocumentLayout(QPlainTextDocumentLayout(document))
    return document


def _utf16_length(text: str) -> int:
    return len(text.encode("utf-16-le", "surrogatepass")) // 2
