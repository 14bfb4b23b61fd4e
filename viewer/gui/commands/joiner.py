"""From a profile's kernel to its source, built for the GPU and the launch that the profile recorded."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Qt, Signal
from PySide6.QtWidgets import QFileDialog, QMenu, QWidget

from viewer.gui.jobs import Job
from viewer.gui.pages.kernel_list import KernelList
from viewer.gui.pages.kernel_model import Place
from viewer.gui.pages.kernel_page import KernelPage
from viewer.gui.settings import file_key, remember, remembered_text
from viewer.gui.state.document import Document, Shown
from viewer.gui.state.joining import built_row, defining_files, launch_to_take
from viewer.gui.state.library import Library
from viewer.gui.state.notice import UNKNOWN_SHARE, Notice
from viewer.gui.widgets.menus import add_action
from viewer.model.bottlenecks.bottleneck_words import is_profiled
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.libraries import library_of
from viewer.model.kernels.names import bare_name, spelled_name, template_arguments
from viewer.sessions.options import OpenOptions

if TYPE_CHECKING:
    from viewer.gui.state.sources.source_document import SourceDocument

_MOST_FILES = 30


class Joiner(QObject):
    notified = Signal(object)  # a Notice, or None

    def __init__(self, window: QWidget, library: Library, page: KernelPage, kernel_list: KernelList) -> None:
        super().__init__(window)
        self._window, self._library, self._page, self._list = window, library, page, kernel_list
        self._awaited: tuple[SourceDocument, Shown, Path | None] | None = None
        self._job = Job(self)
        self._job.done.connect(lambda found: self._choose_file(*found))
        self._job.failed.connect(lambda error: self.notified.emit(Notice(str(error), "error")))
        library.changed.connect(self._show_kernel, Qt.ConnectionType.QueuedConnection)
        library.closing.connect(self._forget)

    def _forget(self, document: Document) -> None:
        if self._awaited and self._awaited[0] is document:
            self._awaited = None

    def is_possible(self) -> bool:
        view = self._page.view
        return bool(view and is_profiled(view.real) and not view.document.is_frozen)

    def open_source(self) -> None:
        if (view := self._page.view) is None:
            return
        if view.real.device is None:
            self.notified.emit(Notice("First pick the GPU that ran this kernel, in the box at the top right."))
            return
        joined = (
            (each, each.rows[key])
            for each in self._library.sources
            for key, ran in each.profiled.items()
            if ran == (view.document, view.key) and key in each.rows
        )
        if known := next(joined, None):
            source, row = known
            self._join(view, source, source.file_at(row.kernel.source_path))
        elif (folder := remembered_text(_folder_key(view.document))) and Path(folder).is_dir():
            self._search(view, Path(folder))
        else:
            self.choose_folder(view)

    def choose_folder(self, view: Shown | None = None) -> None:
        if view := view or self._page.view:
            title = f"Which folder has the source of {bare_name(view.real.name)[:60]}?"
            if folder := QFileDialog.getExistingDirectory(self._window, title, remembered_text("folder")):
                self._search(view, Path(folder))

    def _search(self, view: Shown, folder: Path) -> None:
        self.notified.emit(Notice(f"Searching {folder}…", progress=UNKNOWN_SHARE))
        self._job.start(lambda control: (view, folder, defining_files(folder, view.real, control.cancel)))

    def _choose_file(self, view: Shown, folder: Path, files: list[Path]) -> None:
        if not files:
            whose = f" It seems to come from {library}." if (library := library_of(view.real)) else ""
            text = f"No file in {folder} defines {bare_name(view.real.name)}.{whose}"
            self.notified.emit(
                Notice(text, "warning", (("Choose another folder…", partial(self.choose_folder, view)),))
            )
            return
        self.notified.emit(None)
        remember(_folder_key(view.document), str(folder))
        if len(files) == 1:
            self._open(view, files[0])
            return
        menu, link = QMenu(self._window), self._page.headline.facts.open_source
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        menu.addAction(f"{len(files)} files define it. Which one ran?").setEnabled(False)
        for path in files[:_MOST_FILES]:
            add_action(menu, str(path.relative_to(folder)).replace("&", "&&"), partial(self._open, view, path))
        add_action(menu, "Choose another folder…", partial(self.choose_folder, view))
        menu.popup(link.mapToGlobal(link.rect().bottomLeft()))

    def _open(self, view: Shown, path: Path) -> None:
        """A project that is open and builds the file serves, since it may have edits."""
        holders = (
            each
            for each in self._library.sources
            if each.path == path or (path.resolve() in each.files and built_row(each, view.real, path))
        )
        options = OpenOptions(devices=(view.real.device,) if view.real.device else ())
        if (document := next(holders, None) or self._library.open(path, options)) and document.source:
            self._join(view, document.source, path)

    def _join(self, view: Shown, source: "SourceDocument", path: Path | None) -> None:
        if view.real.device and source.options.devices != (view.real.device,):
            source.set_device(view.real.device)
        self._library.wanted.emit(source)
        self._awaited = source, view, path
        self._show_kernel()

    def _show_kernel(self) -> None:
        """Once the source has built."""
        if self._awaited is None or self._awaited[0].busy:
            return
        source, view, path = self._awaited
        ran, row = view.real, built_row(source, view.real, path)
        if row and (launch := launch_to_take(row.kernel, ran)):
            source.set_launch(row.kernel, *launch)
            row = built_row(source, ran, path)
        if row:
            self._awaited, source.profiled[row.key] = None, (view.document, view.key)
            if self._list.place and self._list.place.document is source:  # or else the user has gone elsewhere
                self._list.select(Place(source, row.key))
                self._page.refresh()
                if self._page.workbench:
                    self._page.workbench.editor.setFocus()
        elif _lacks_instance(source, ran):
            source.set_build_options(instances=(*source.options.build.instances, spelled_name(ran.name)))
        elif source.rows:
            self._awaited = None
            self.notified.emit(
                Notice(f"{source.title} built without {bare_name(ran.name)}. Check its Options.", "warning")
            )


def _lacks_instance(source: "SourceDocument", ran: Kernel) -> bool:
    is_unbuilt = source.last is not None and bare_name(ran.name) in source.last.uninstantiated
    return (
        is_unbuilt
        and bool(template_arguments(ran.name))
        and spelled_name(ran.name) not in source.options.build.instances
    )


def _folder_key(profile: Document) -> str:
    """A new recording beside the last has the same sources."""
    return f"sources/{file_key(profile.path.parent) if profile.path else 'pasted'}"
