"""The files of a project that are open in the editor."""

from collections.abc import Iterator
from pathlib import Path

from PySide6.QtCore import QObject, Signal

from viewer.compilers.paths import real_path
from viewer.gui.state.rows import RowKey
from viewer.gui.state.sources.buffer import Buffer
from viewer.readers.source_file import SourceFile, read_source


class Buffers(QObject):
    edited = Signal()
    status_changed = Signal()
    opened = Signal(object)  # a Buffer

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.shown: Buffer | None = None
        self.shown_for: RowKey | None = None  # the kernel whose code the editor last went to
        self._by_path: dict[Path, Buffer] = {}

    def __iter__(self) -> Iterator[Buffer]:
        return iter(list(self._by_path.values()))

    def get(self, path: Path) -> Buffer | None:
        return self._by_path.get(real_path(path))

    def open(self, path: Path, file: SourceFile | None = None) -> Buffer:
        """Raises InputError if the file cannot be read."""
        if known := self.get(path):
            return known
        self._by_path[real_path(path)] = buffer = Buffer(path, file or read_source(path), self)
        buffer.edited.connect(self.edited)
        buffer.status_changed.connect(self.status_changed)
        self.opened.emit(buffer)
        return buffer

    def close(self, buffer: Buffer) -> None:
        self._by_path = {path: each for path, each in self._by_path.items() if each is not buffer}
        buffer.deleteLater()
        self.status_changed.emit()

    @property
    def unsaved(self) -> list[Buffer]:
        return [each for each in self if each.unsaved]

    @property
    def texts(self) -> dict[Path, str]:
        """Those that the compiler must get in place of files."""
        return {path: each.text for path, each in self._by_path.items() if each.stands_in}
