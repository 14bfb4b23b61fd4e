"""The main window's menus: their entries, their keys, and when each applies."""

from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal
from PySide6.QtGui import QAction, QActionGroup, QKeySequence
from PySide6.QtWidgets import QMainWindow, QMenu, QMessageBox, QWidget

from viewer import __version__
from viewer.gui.commands.file_commands import FileCommands
from viewer.gui.commands.joiner import Joiner
from viewer.gui.commands.kernel_commands import KernelCommands
from viewer.gui.compare.windows import Comparisons
from viewer.gui.glossary import DEFINITIONS
from viewer.gui.pages.kernel_list import KernelList
from viewer.gui.pages.kernel_model import Place
from viewer.gui.pages.kernel_page import KernelPage
from viewer.gui.settings import recent_files, remember
from viewer.gui.source.zoom import zoom
from viewer.gui.state.library import Library
from viewer.gui.theme import CHOICES, theme
from viewer.gui.widgets.menus import add_action
from viewer.gui.widgets.saving import message_box
from viewer.gui.workspaces.keeper import Keeper
from viewer.model.occupancy.usage import usage

if TYPE_CHECKING:
    from viewer.gui.source.workbench import Workbench

_Key = QKeySequence.StandardKey
_TERMS = ("occupancy", "registers", "lds", "group_size", "scratch", "spills")
_ABOUT = (
    f"Occupancy Viewer {__version__}\n\nWhat limits a GPU kernel's occupancy, on AMD and NVIDIA.\n"
    "Uses Qt under the LGPL 3."
)


class Commands(QObject):
    notified = Signal(object)  # a Notice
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
        self._window, self._library, self._list, self._page = window, library, kernel_list, page
        self._filter = filter_field
        self.files = FileCommands(window, library, keeper, kernel_list, page)
        self._kernels = KernelCommands(library, comparisons, kernel_list, page)
        self.joiner = Joiner(window, library, page, kernel_list)
        for each in (self.files, self._kernels, self.joiner):
            each.notified.connect(self.notified)
        self._conditions: dict[QAction, Callable[[], object]] = {}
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

    def _has_session(self) -> bool:
        return self._list.document is not None

    def _has_file(self) -> bool:
        return bool(self._list.document and self._list.document.path)

    def _has_rows(self) -> bool:
        return bool(self._list.document and self._list.document.rows)

    def _has_source(self) -> bool:
        return bool(self._list.document and self._list.document.has_source)

    def _has_kernel(self) -> bool:
        return self._page.view is not None

    def _shows_code(self) -> bool:
        return self._page.place is not None and self._page.place.document.has_source

    def _add_file_menu(self, menu: QMenu) -> None:
        add, files, page = partial(self._add, menu), self.files, self._page
        add("&Open…", files.choose_files, _Key.Open)
        add("Open &Folder…", files.choose_folder, "Ctrl+Shift+O")
        add("Open from Clip&board", self.paste_wanted.emit, _Key.Paste)
        add("Record a Progra&m…", files.record)
        self._recent = menu.addMenu("Open &Recent")
        self._recent.aboutToShow.connect(self._list_recent)
        add("New Ca&lculator", self._library.open_calculator, _Key.New)
        add("Reloa&d", files.reload, "F5", self._has_file)
        menu.addSeparator()
        add("&Save Source", files.save_source, _Key.Save, self._shows_code)
        add("Save A&ll", files.save_all, "Ctrl+Alt+S", self._has_source)
        add("Save So&urce As…", files.save_source_as, when=self._shows_code)
        add("Save Options to occupancy.&toml", files.save_project_file, when=self._shows_code)
        add("Save &Workspace", files.save_workspace, "Ctrl+Shift+S", self._has_session)
        add("Save Workspace &As…", partial(files.save_workspace, as_another=True), when=self._has_session)
        menu.addSeparator()
        add("Export &Panels…", page.export_image, "Ctrl+E", lambda: page.view and usage(page.view.kernel))
        add("&Export Session…", files.export_session, "Ctrl+Shift+E", self._has_rows)
        menu.addSeparator()
        close = add("&Close Session", lambda: self.close_wanted.emit(self._list.document), "Ctrl+W", self._has_session)
        add("&Quit", self._window.close, "Ctrl+Q")
        self._list.addAction(close)

    @property
    def _workbench(self) -> "Workbench":
        assert self._page.workbench
        return self._page.workbench

    def _add_edit_menu(self, menu: QMenu) -> None:
        """The editor takes these keys itself, since they mean other things outside it."""
        add = partial(self._add, menu, when=self._shows_code)
        add("&Undo\tCtrl+Z", lambda: self._workbench.editor.undo())
        add("&Find…\tCtrl+F", lambda: self._workbench.code.find_bar.start_finding())
        add("Find in the &Assembly…", self._find_in_assembly, "Ctrl+Shift+F")
        add("&Replace…\tCtrl+H", lambda: self._workbench.code.find_bar.start_replacing())
        add("Go to &Line…\tCtrl+L", lambda: self._workbench.code.find_bar.start_going())
        add("Go to the &Peak", lambda: self._workbench.show_peak(), "Ctrl+P")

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
        add, kernels, joiner = partial(self._add, menu), self._kernels, self.joiner
        self.compare = add("&Compare", kernels.compare, "Ctrl+D", self._has_session)
        self.keep = add("Keep as &Baseline", kernels.keep_baseline, "Ctrl+B", self._has_kernel)
        self.across = add(
            "Compile across &GPUs", kernels.across_gpus, "Ctrl+M", lambda: self._shows_code() and self._has_kernel()
        )
        self.open_source = add("Open &Source", joiner.open_source, "Ctrl+J", joiner.is_possible)
        add("Choose the Source &Folder…", joiner.choose_folder, when=joiner.is_possible)
        menu.addSeparator()
        add("&Reset What-If", self._page.reset, "Esc", self._has_kernel)
        copy = add("Copy &Verdict as Markdown", kernels.copy_verdict, "Ctrl+Shift+C", self._has_kernel)
        self._list.insertActions(self._list.actions()[0], [self.compare, self.keep, self.across, copy])

    def _add_view_menu(self, menu: QMenu) -> None:
        add = partial(self._add, menu)
        add("&Filter Kernels", self._filter_kernels, _Key.Find, self._has_session)
        self.show_list = add("&List of Sessions", lambda: None, "F9")
        self.show_list.setCheckable(True)
        self.show_list.setChecked(True)
        self._panes = menu.addMenu("&Panes")
        self._conditions[self._panes.menuAction()] = self._shows_code
        self._page.workbench_made.connect(self._list_panes)
        add("Pick a &GPU", self.gpu_wanted.emit, "Ctrl+G", lambda: self._page.place or self._has_source())
        self.overview = add("Session &Overview", self._show_overview, "Ctrl+0", self._has_rows)
        menu.addSeparator()
        larger = add("L&arger Code", lambda: zoom().change(1))
        larger.setShortcuts([QKeySequence(_Key.ZoomIn), QKeySequence("Ctrl+=")])
        add("S&maller Code", lambda: zoom().change(-1), _Key.ZoomOut)
        add("&Usual Size of Code", lambda: zoom().change(-zoom().step))
        menu.addSeparator()
        group = QActionGroup(self)
        for choice in CHOICES:
            action = add(f"&{choice.title()} Colours", partial(self._choose_theme, choice))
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
            add_action(self._recent, str(path).replace("&", "&&"), partial(self.files.paths_chosen.emit, [path]))
        if self._recent.isEmpty():
            self._recent.addAction("No recent files").setEnabled(False)

    def _list_examples(self) -> None:
        from viewer.gui.pages.start_page import example_kernels, open_example_kernel

        self._examples.clear()
        for example in example_kernels():
            add_action(self._examples, example["question"], partial(open_example_kernel, self._library, example))

    def _show_overview(self) -> None:
        if self._list.document:
            self._list.select(Place(self._list.document))
