"""The main window's menus, and what each entry does."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QFileDialog, QMainWindow, QMenu, QMessageBox, QWidget

from viewer import __version__
from viewer.gui.commands.joiner import Joiner
from viewer.gui.compare.members import Member
from viewer.gui.compare.windows import Comparisons, as_session
from viewer.gui.glossary import DEFINITIONS
from viewer.gui.pages.kernel_list import KernelList
from viewer.gui.pages.kernel_model import Place
from viewer.gui.pages.kernel_page import KernelPage
from viewer.gui.settings import recent_files, remember, remembered_text
from viewer.gui.source.zoom import zoom
from viewer.gui.state.document import Document
from viewer.gui.state.library import Library
from viewer.gui.state.notice import Notice
from viewer.gui.theme import CHOICES, theme
from viewer.gui.widgets.menus import add_action
from viewer.gui.widgets.saving import ask_save_path, message_box
from viewer.gui.workspaces.keeper import Keeper
from viewer.languages import source_suffixes
from viewer.languages.recognition import HEADER_SUFFIXES, HOST_SUFFIXES, PYTHON_SUFFIXES
from viewer.model.errors import InputError
from viewer.model.occupancy.usage import usage
from viewer.model.wording import listed
from viewer.sessions.inputs import WORKSPACE_SUFFIX
from viewer.storage.recording import RECORDING_SUFFIX

if TYPE_CHECKING:
    from viewer.gui.source.workbench import Workbench
    from viewer.gui.state.sources.source_document import SourceDocument
    from viewer.model.gpus.device import Device

_Key = QKeySequence.StandardKey
_TERMS = ("occupancy", "registers", "lds", "group_size", "scratch", "spills")
_ABOUT = (
    f"Occupancy Viewer {__version__}\n\nWhat limits a GPU kernel's occupancy, on AMD and NVIDIA.\n"
    "Uses Qt under the LGPL 3."
)
_HOW_TO_COMPARE = (
    "To compare, select two or more kernels (Ctrl-click), or two sessions' headings. "
    "A single kernel is compared with its baselines."
)


class Commands(QObject):
    notified = Signal(object)  # a Notice
    paths_chosen = Signal(object)  # a list of them, to open
    paste_wanted = Signal()
    gpu_wanted = Signal()
    close_wanted = Signal(object)  # a Document

    def __init__(
        self,
        window: QMainWindow,
        library: Library,
        comparisons: Comparisons,
        keeper: Keeper,
        kernel_list: KernelList,
        page: KernelPage,
        filter_field: QWidget,
    ) -> None:
        super().__init__(window)
        self._window, self._library, self._comparisons, self._keeper = window, library, comparisons, keeper
        self._list, self._page, self._filter = kernel_list, page, filter_field
        self.joiner = Joiner(window, library, page, kernel_list)
        self.joiner.notified.connect(self.notified)
        self._conditions: dict[QAction, Callable[[], object]] = {}
        library.recording_wanted.connect(self.record)
        self._add_file_menu(window.menuBar().addMenu("&File"))
        self._add_edit_menu(window.menuBar().addMenu("&Edit"))
        self._add_kernel_menu(window.menuBar().addMenu("&Kernel"))
        self._add_view_menu(window.menuBar().addMenu("&View"))
        help_menu = window.menuBar().addMenu("&Help")
        self._add(help_menu, "&Example Session", self._library.open_example)
        self._examples = help_menu.addMenu("Example &Kernels")
        self._examples.aboutToShow.connect(self._list_examples)
        self._add(help_menu, "&Terms", partial(self._inform, "\n\n".join(DEFINITIONS[term] for term in _TERMS)), "F1")
        self._add(help_menu, "&About", partial(self._inform, _ABOUT))

    def _add(
        self,
        menu: QMenu,
        text: str,
        run: Callable[[], object],
        shortcut: str | _Key | None = None,
        when: Callable[[], object] | None = None,
    ) -> QAction:
        action = add_action(menu, text, run, shortcut)
        if when:
            self._conditions[action] = when
        return action

    def update(self) -> None:
        for action, condition in self._conditions.items():
            action.setEnabled(bool(condition()))

    @property
    def _document(self) -> Document | None:
        place = self._list.place
        return place.document if place else None

    def _has_kernel(self) -> bool:
        return self._page.view is not None

    def _has_source(self) -> bool:
        return self._document is not None and self._document.has_source

    def _is_source(self) -> bool:
        return self._page.place is not None and self._page.place.document.has_source

    def record(self, folder: Path | None = None, device: "Device | None" = None) -> None:
        from viewer.gui.commands.record_dialog import RecordDialog

        dialog = RecordDialog(self._window, folder, device)
        dialog.recorded.connect(lambda path: self.paths_chosen.emit([path]))
        dialog.open()

    def _add_file_menu(self, menu: QMenu) -> None:
        window, page = self._window, self._page
        self._add(menu, "&Open…", self.choose_files, _Key.Open)
        self._add(menu, "Open &Folder…", self._choose_folder, "Ctrl+Shift+O")
        self._add(menu, "Open from Clip&board", self.paste_wanted.emit, _Key.Paste)
        self._add(menu, "Record a Progra&m…", self.record)
        self._recent = menu.addMenu("Open &Recent")
        self._recent.aboutToShow.connect(self._list_recent)
        self._add(menu, "New Ca&lculator", self._library.open_calculator, _Key.New)
        self._add(
            menu,
            "Reloa&d",
            self._reload,
            "F5",
            lambda: self._document and self._document.path,
        )
        menu.addSeparator()
        self._add(menu, "&Save Source", self._save_source, _Key.Save, self._is_source)
        self._add(menu, "Save A&ll", self._save_all, "Ctrl+Alt+S", self._has_source)
        self._add(menu, "Save So&urce As…", self._save_source_as, None, self._is_source)
        self._add(menu, "Save Options to occupancy.&toml", self._save_project_file, None, self._is_source)
        self._add(
            menu,
            "Save &Workspace",
            lambda: self._save_workspace(self._keeper.path),
            "Ctrl+Shift+S",
            lambda: self._document,
        )
        self._add(menu, "Save Workspace &As…", lambda: self._save_workspace(None), None, lambda: self._document)
        menu.addSeparator()
        self._add(menu, "Export &Panels…", page.export_image, "Ctrl+E", lambda: page.view and usage(page.view.kernel))
        self._add(
            menu,
            "&Export Session…",
            self._export_session,
            "Ctrl+Shift+E",
            lambda: self._document and self._document.rows,
        )
        menu.addSeparator()
        close = self._add(
            menu, "&Close Session", lambda: self.close_wanted.emit(self._document), "Ctrl+W", lambda: self._document
        )
        self._add(menu, "&Quit", window.close, "Ctrl+Q")
        self._list.addAction(close)

    @property
    def _workbench(self) -> "Workbench":
        assert self._page.workbench
        return self._page.workbench

    def _add_edit_menu(self, menu: QMenu) -> None:
        """The editor takes these keys itself, since they mean other things outside it."""
        self._add(menu, "&Undo\tCtrl+Z", lambda: self._workbench.editor.undo(), None, self._is_source)
        self._add(menu, "&Find…\tCtrl+F", lambda: self._workbench.code.find_bar.start_finding(), None, self._is_source)
        self._add(menu, "Find in the &Assembly…", self._find_in_assembly, "Ctrl+Shift+F", self._is_source)
        self._add(
            menu, "&Replace…\tCtrl+H", lambda: self._workbench.code.find_bar.start_replacing(), None, self._is_source
        )
        self._add(
            menu, "Go to &Line…\tCtrl+L", lambda: self._workbench.code.find_bar.start_going(), None, self._is_source
        )
        self._add(menu, "Go to the &Peak", lambda: self._workbench.show_peak(), "Ctrl+P", self._is_source)

    def _find_in_assembly(self) -> None:
        self._workbench.panes.assembly.bring_up()
        self._workbench.listings.finder.start()

    def _filter_kernels(self) -> None:
        self.show_list.setChecked(True)
        self._filter.setFocus()

    def _list_panes(self) -> None:
        panes = self._workbench.panes
        self._panes.addActions([each.toggleViewAction() for each in panes.all])
        self._panes.addSeparator()
        add_action(self._panes, "&Reset the Layout", panes.reset)

    def _add_kernel_menu(self, menu: QMenu) -> None:
        self.compare = self._add(menu, "&Compare", self._compare, "Ctrl+D", lambda: self._document)
        self.keep = self._add(menu, "Keep as &Baseline", self._keep_baseline, "Ctrl+B", self._has_kernel)
        self.across = self._add(
            menu,
            "Compile across &GPUs",
            self._across_gpus,
            "Ctrl+M",
            lambda: self._is_source() and self._has_kernel(),
        )
        self.open_source = self._add(menu, "Open &Source", self.joiner.open_source, "Ctrl+J", self.joiner.is_possible)
        self._add(menu, "Choose the Source &Folder…", self.joiner.choose_folder, None, self.joiner.is_possible)
        menu.addSeparator()
        self._add(menu, "&Reset What-If", self._page.reset, "Esc", self._has_kernel)
        copy = self._add(menu, "Copy &Verdict as Markdown", self._copy_verdict, "Ctrl+Shift+C", self._has_kernel)
        self._list.insertActions(self._list.actions()[0], [self.compare, self.keep, self.across, copy])

    def _add_view_menu(self, menu: QMenu) -> None:
        self._add(menu, "&Filter Kernels", self._filter_kernels, _Key.Find, lambda: self._document)
        self.show_list = self._add(menu, "&List of Sessions", lambda: None, "F9")
        self.show_list.setCheckable(True)
        self.show_list.setChecked(True)
        self._panes = menu.addMenu("&Panes")
        self._conditions[self._panes.menuAction()] = self._is_source
        self._page.workbench_made.connect(self._list_panes)
        self._add(menu, "Pick a &GPU", self.gpu_wanted.emit, "Ctrl+G", lambda: self._page.place or self._has_source())
        self.overview = self._add(
            menu, "Session &Overview", self._show_overview, "Ctrl+0", lambda: self._document and self._document.rows
        )
        menu.addSeparator()
        larger = self._add(menu, "L&arger Code", lambda: zoom().change(1))
        larger.setShortcuts([QKeySequence(_Key.ZoomIn), QKeySequence("Ctrl+=")])
        self._add(menu, "S&maller Code", lambda: zoom().change(-1), _Key.ZoomOut)
        self._add(menu, "&Usual Size of Code", lambda: zoom().change(-zoom().step))
        menu.addSeparator()
        group = QActionGroup(self)
        for choice in CHOICES:
            action = self._add(menu, f"&{choice.title()} Colours", partial(self._choose_theme, choice))
            action.setCheckable(True)
            action.setChecked(choice == theme().choice)
            group.addAction(action)

    def _choose_theme(self, choice: str) -> None:
        remember("theme", choice)
        theme().choose(choice)

    def _inform(self, text: str) -> None:
        box = message_box(self._window, text, QMessageBox.Icon.NoIcon)
        box.finished.connect(box.deleteLater)
        box.open()

    def _list_recent(self) -> None:
        self._recent.clear()
        for path in recent_files():
            add_action(self._recent, str(path).replace("&", "&&"), partial(self.paths_chosen.emit, [path]))
        if self._recent.isEmpty():
            self._recent.addAction("No recent files").setEnabled(False)

    def _list_examples(self) -> None:
        from viewer.gui.pages.start_page import example_kernels, open_example_kernel

        self._examples.clear()
        for example in example_kernels():
            add_action(self._examples, example["question"], partial(open_example_kernel, self._library, example))

    def choose_files(self) -> None:
        sources = " ".join(
            f"*{suffix}" for suffix in (*source_suffixes(), *HOST_SUFFIXES, *HEADER_SUFFIXES, *PYTHON_SUFFIXES)
        )
        types = f"All files (*);;Kernel sources ({sources});;Workspaces (*{WORKSPACE_SUFFIX})"
        types += f";;Recordings (*{RECORDING_SUFFIX})"
        self._open(QFileDialog.getOpenFileNames(self._window, "Open", remembered_text("folder"), types)[0])

    def _choose_folder(self) -> None:
        self._open([QFileDialog.getExistingDirectory(self._window, "Open Folder", remembered_text("folder"))])

    def _open(self, names: list[str]) -> None:
        if paths := [Path(name) for name in names if name]:
            remember("folder", str(paths[0].parent))
            self.paths_chosen.emit(paths)

    def _reload(self) -> None:
        if self._document:
            self._document.load()

    def _save_source(self) -> None:
        from viewer.gui.source.saving import save_source

        if (buffer := self._workbench.code.buffer) and buffer.stands_in:
            save_source(self._window, buffer)

    def _save_all(self) -> None:
        from viewer.gui.source.saving import save_source

        for buffer in cast("SourceDocument", self._document).buffers:
            if buffer.stands_in and not save_source(self._window, buffer):
                return

    def _save_source_as(self) -> None:
        """The session moves to the new file, if it was opened on the old one."""
        from viewer.gui.source.saving import save_source_as

        document, buffer = cast("SourceDocument", self._document), self._workbench.code.buffer
        if not buffer or not (path := save_source_as(self._window, buffer)):
            return
        if buffer is not document.buffer:
            self.notified.emit(Notice(f"Saved a copy as {path}. The project goes on using {buffer.path.name}."))
        elif self._library.open(path, document.trusted_options):
            buffer.discard_edits()
            if not document.unsaved:
                self._library.close(document)

    def _save_project_file(self) -> None:
        from viewer.sessions.team_options import personal_choices

        document = cast("SourceDocument", self._document)
        try:
            path = document.save_project_file()
        except InputError as error:
            self.notified.emit(Notice(str(error), "error"))
        else:
            kept = personal_choices(document.options)
            rest = f" It has no place for {listed(kept)}, which only this window remembers." if kept else ""
            self.notified.emit(Notice(f"Saved the GPU and the options in {path}, which every command reads.{rest}"))

    def _save_workspace(self, path: Path | None) -> None:
        path = path or ask_save_path(self._window, "workspace", {WORKSPACE_SUFFIX: "Workspace"})
        if path and self._keeper.save(path):
            self.notified.emit(Notice(f"Saved {path}."))

    def _export_session(self) -> None:
        from viewer.gui.commands.exporting import export_session

        if self._document:
            export_session(self._window, self._document)

    def _copy_verdict(self) -> None:
        from viewer.gui.commands.exporting import copy_verdict

        if view := self._page.view:
            copy_verdict(view)

    def _show_overview(self) -> None:
        if self._document:
            self._list.select(Place(self._document))

    def _keep_baseline(self) -> None:
        if view := self._page.view:
            kept = self._library.keep_baseline(view.document, view.key)
            if not self.show_list.isChecked():
                self.notified.emit(Notice(f"Kept {kept.title}. Edit the source, then click Compare."))

    def _across_gpus(self) -> None:
        if view := self._page.view:
            self._comparisons.across_gpus(cast("SourceDocument", view.document), view.real)

    def _compare(self) -> None:
        places = self._list.selected_places()
        kernels = [(document, key) for document, key in places if key]
        if not kernels and len(places) == 2 and all(place.document.rows for place in places):
            self._comparisons.of_sessions(*(as_session(place.document) for place in places))
            return
        if len(kernels) == 1:
            baselines = [each for each in self._library.documents if each.origin == kernels[0]]
            kernels[:0] = [(each, next(iter(each.rows))) for each in baselines]
        if len(kernels) < 2:
            self.notified.emit(Notice(_HOW_TO_COMPARE))
            return
        # Baselines come first, since the first kernel is the one that the others are measured against.
        kernels.sort(key=lambda place: not place[0].is_frozen)
        shown = self._comparisons.of_kernels([Member.following(*place) for place in kernels[:100]])
        if len(shown.members) < len(kernels):
            self.notified.emit(
                Notice(
                    f"A comparison holds {len(shown.members)} kernels at most, so only the first ones are shown.",
                    "warning",
                )
            )
