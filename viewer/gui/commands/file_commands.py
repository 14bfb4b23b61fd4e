"""What the File menu does: choosing what to open, saving and exporting."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtWidgets import QFileDialog, QWidget

from viewer.gui.pages.kernel_list import KernelList
from viewer.gui.pages.kernel_page import KernelPage
from viewer.gui.settings import remember, remembered_text
from viewer.gui.source.saving import save_source, save_source_as
from viewer.gui.state.library import Library
from viewer.gui.state.notice import Notice
from viewer.gui.widgets.saving import ask_save_path
from viewer.gui.workspaces.keeper import Keeper
from viewer.languages import source_suffixes
from viewer.languages.recognition import HEADER_SUFFIXES, HOST_SUFFIXES, PYTHON_SUFFIXES
from viewer.model.errors import InputError
from viewer.model.wording import listed
from viewer.sessions.inputs import WORKSPACE_SUFFIX
from viewer.storage.recording import RECORDING_SUFFIX

if TYPE_CHECKING:
    from viewer.gui.state.sources.buffer import Buffer
    from viewer.gui.state.sources.source_document import SourceDocument
    from viewer.model.gpus.device import Device


class FileCommands(QObject):
    notified = Signal(object)  # a Notice
    paths_chosen = Signal(object)  # a list of them, to open

    def __init__(
        self, window: QWidget, library: Library, keeper: Keeper, kernel_list: KernelList, page: KernelPage
    ) -> None:
        super().__init__(window)
        self._window, self._library, self._keeper, self._list = window, library, keeper, kernel_list
        self._page = page
        library.recording_wanted.connect(self.record)

    @property
    def _source(self) -> "SourceDocument":
        """The menu offers what needs one only while there is one."""
        assert self._list.document and self._list.document.source
        return self._list.document.source

    @property
    def _buffer(self) -> "Buffer | None":
        return self._page.workbench.code.buffer if self._page.workbench else None

    def choose_files(self) -> None:
        sources = " ".join(
            f"*{suffix}" for suffix in (*source_suffixes(), *HOST_SUFFIXES, *HEADER_SUFFIXES, *PYTHON_SUFFIXES)
        )
        types = f"All files (*);;Kernel sources ({sources});;Workspaces (*{WORKSPACE_SUFFIX})"
        types += f";;Recordings (*{RECORDING_SUFFIX})"
        self._open(QFileDialog.getOpenFileNames(self._window, "Open", remembered_text("folder"), types)[0])

    def choose_folder(self) -> None:
        self._open([QFileDialog.getExistingDirectory(self._window, "Open Folder", remembered_text("folder"))])

    def _open(self, names: list[str]) -> None:
        if paths := [Path(name) for name in names if name]:
            remember("folder", str(paths[0].parent))
            self.paths_chosen.emit(paths)

    def record(self, folder: Path | None = None, device: "Device | None" = None) -> None:
        from viewer.gui.commands.record_dialog import RecordDialog

        dialog = RecordDialog(self._window, folder, device)
        dialog.recorded.connect(lambda path: self.paths_chosen.emit([path]))
        dialog.open()

    def reload(self) -> None:
        if self._list.document:
            self._list.document.load()

    def save_source(self) -> None:
        if (buffer := self._buffer) and buffer.stands_in:
            save_source(self._window, buffer)

    def save_all(self) -> None:
        for buffer in self._source.buffers:
            if buffer.stands_in and not save_source(self._window, buffer):
                return

    def save_source_as(self) -> None:
        """The session moves to the new file, if it was opened on the old one."""
        document, buffer = self._source, self._buffer
        if not buffer or not (path := save_source_as(self._window, buffer)):
            return
        if buffer is not document.buffer:
            self.notified.emit(Notice(f"Saved a copy as {path}. The project goes on using {buffer.path.name}."))
        elif self._library.open(path, document.trusted_options):
            buffer.discard_edits()
            if not document.unsaved:
                self._library.close(document)

    def save_project_file(self) -> None:
        from viewer.sessions.team_options import personal_choices

        document = self._source
        try:
            path = document.save_project_file()
        except InputError as error:
            self.notified.emit(Notice(str(error), "error"))
        else:
            kept = personal_choices(document.options)
            rest = f" It has no place for {listed(kept)}, which only this window remembers." if kept else ""
            self.notified.emit(Notice(f"Saved the GPU and the options in {path}, which every command reads.{rest}"))

    def save_workspace(self, as_another: bool = False) -> None:
        path = None if as_another else self._keeper.path
        path = path or ask_save_path(self._window, "workspace", {WORKSPACE_SUFFIX: "Workspace"})
        if path and self._keeper.save(path):
            self.notified.emit(Notice(f"Saved {path}."))

    def export_session(self) -> None:
        from viewer.gui.commands.exporting import export_session

        if self._list.document:
            export_session(self._window, self._list.document)
