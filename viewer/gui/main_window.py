"""The main window: sessions on the left, and the start page, an overview or one kernel on the right."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QMimeData, Qt
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication, QShowEvent
from PySide6.QtWidgets import QStackedWidget

from viewer.gui.commands.menus import Commands
from viewer.gui.compare.windows import Comparisons, as_session
from viewer.gui.jobs import cancel_jobs_of
from viewer.gui.pages.kernel_list import KernelList
from viewer.gui.pages.kernel_model import Place
from viewer.gui.pages.kernel_page import KernelPage
from viewer.gui.settings import remember, remembered_bytes
from viewer.gui.source.saving import settle_edits
from viewer.gui.source.zoom import zoom
from viewer.gui.state.document import Document
from viewer.gui.state.library import Library
from viewer.gui.state.notice import Notice
from viewer.gui.widgets.banner import Banner, CornerBanner, MessageBanner
from viewer.gui.widgets.basics import STRETCH, button, card, column, holder, line_edit, row
from viewer.gui.widgets.device_box import DeviceBox
from viewer.gui.widgets.side_splitter import SideSplitter
from viewer.gui.widgets.tab_order import OrderedWindow, first_size
from viewer.gui.workspaces.keeper import Keeper
from viewer.sessions.inputs import is_workspace
from viewer.sessions.options import OpenOptions

if TYPE_CHECKING:
    from viewer.gui.pages.overview_page import OverviewPage
    from viewer.gui.pages.start_page import StartPage

_KEEPS = "Keep these numbers, to compare later changes with them (Ctrl+B)."


class MainWindow(OrderedWindow):
    def __init__(self) -> None:
        super().__init__()
        self.library = Library(self)
        self.comparisons = Comparisons(self.library)
        self.banner, self.kernel_list, self.kernel_page = MessageBanner(), KernelList(self.library), KernelPage()
        self.recovery_banner = Banner()
        # Where the menus are outside the window, it stands below all else.
        self.progress_banner = Banner() if self.menuBar().isNativeMenuBar() else CornerBanner(self)
        self.keeper = Keeper(
            self.library, self.comparisons, lambda: (self.kernel_list.place, self.kernel_page.tabs.chosen)
        )
        self.start_page: StartPage | None = None
        self.overview_page: OverviewPage | None = None
        self._sidebar_was_needed = True
        self._dropped_pair: list[Document] = []
        self.filter = line_edit("Filter kernels", "Filter by name, limiter or GPU")
        self.commands = Commands(
            self, self.library, self.comparisons, self.keeper, self.kernel_list, self.kernel_page, self.filter
        )
        self.commands.notified.connect(self.banner.notify)
        self.commands.files.paths_chosen.connect(self.open_paths)
        self.commands.paste_wanted.connect(self._paste)
        self.commands.close_wanted.connect(self.close_document)
        self._lay_out()
        self.filter.textChanged.connect(self.kernel_list.kernels.set_filter)
        self.filter.textChanged.connect(lambda: self.filter.setClearButtonEnabled(True))
        self.kernel_list.place_changed.connect(self._show_place)
        self.kernel_list.close_requested.connect(self.close_document)
        self.kernel_page.shown_changed.connect(self.commands.update)
        self.kernel_page.place_wanted.connect(self.kernel_list.select)
        self.kernel_page.workbench_made.connect(self._add_source_tools)
        self.kernel_page.tabs.grid_wanted.connect(lambda: self.commands.across.trigger())
        self.commands.show_list.toggled.connect(self.sidebar.setVisible)
        self.commands.show_list.toggled.connect(self.splitter.share_out)
        self.commands.gpu_wanted.connect(lambda: self.device_box.take_focus())
        self.library.changed.connect(self._show_place)
        self.library.changed.connect(self._offer_comparison)
        self.library.edited.connect(self._show_progress)
        self.library.failed.connect(self.banner.show_error)
        self.keeper.notified.connect(self.banner.notify)
        self.keeper.offered.connect(self.recovery_banner.show_notice)
        self.keeper.restored.connect(self._show_restored)
        self.kernel_page.headline.facts.source_wanted.connect(self.commands.open_source.trigger)
        self.library.wanted.connect(self._focus_on)
        self.setAcceptDrops(True)

    def _show_restored(self, place: Place, tab: str) -> None:
        self.kernel_list.select(place)
        self.kernel_page.tabs.prefer(tab)
        self.kernel_page.refresh()

    def _focus_on(self, document: Document) -> None:
        """Not in the filter, where a text field would swallow the shortcuts."""
        page = self.kernel_page
        if document.needs_device and not document.rows:
            page.headline.device_box.setFocus()
        else:
            (page.workbench.editor if page.workbench and self.sidebar.isHidden() else self.kernel_list).setFocus()

    def _lay_out(self) -> None:
        commands, compares = self.commands, "Show the selected kernels or sessions side by side (Ctrl+D)"
        shortcuts = row(
            button("Compare", commands.compare.trigger, explanation=compares),
            button("Keep as baseline", commands.keep.trigger, explanation=_KEEPS),
            STRETCH,
            button("Open…", commands.files.choose_files),
            spacing=6,
        )
        table = card(column(self.kernel_list, margin=3))
        self.sidebar = holder(column(self.filter, table, shortcuts, spacing=6, grow=table))
        self._details = QStackedWidget()
        self._details.addWidget(self.kernel_page)
        self.splitter = SideSplitter(self.sidebar, self._details, self._width_for_code)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.splitter)
        layout = column(self.recovery_banner, self.banner, self._pages, margin=10, grow=self._pages)
        if self.progress_banner.parent() is None:
            layout.addWidget(self.progress_banner)
        self.setCentralWidget(holder(layout))
        self.resize(first_size(self, 1600, 900))
        self.splitter.setSizes([self.fontMetrics().horizontalAdvance("0") * 62, 900])
        self.restoreGeometry(remembered_bytes("layout/window"))
        self.splitter.restoreState(remembered_bytes("layout/list"))
        self.kernel_page.splitter.restoreState(remembered_bytes("layout/panels"))

    def _fit_sidebar(self) -> None:
        """One source has its kernels in a box, and needs the width for its code. The user's choice comes first."""
        live = [each for each in self.library.documents if not each.is_frozen]
        is_needed = not (live == [self.kernel_list.document] and live[0].has_source)
        if is_needed != self._sidebar_was_needed:
            self._sidebar_was_needed = is_needed
            self.commands.show_list.setChecked(is_needed)
        self.splitter.share_out()

    def _width_for_code(self) -> int | None:
        bench = self.kernel_page.workbench
        return bench.panes.least_width() if bench and bench.document else None

    def _add_source_tools(self) -> None:
        commands, workbench, tools = self.commands, self.kernel_page.workbench, self.kernel_page.headline.tools.layout()
        assert workbench and tools
        zoom().changed.connect(self.splitter.share_out)
        overview = button("All kernels", commands.overview.trigger, "link", "Show this session's kernels (Ctrl+0).")
        peak = button("Peak", workbench.show_peak, "link", "Go to the line with the most live registers (Ctrl+P).")
        options = button("Options", workbench.panes.toggle_options, "link", "Defines, flags, cap and compiler.")
        keep = button("Keep as baseline", commands.keep.trigger, "link", _KEEPS)
        compare = button(
            "Compare", commands.compare.trigger, "link", "Compare this kernel with its baselines (Ctrl+D)."
        )
        for each in (overview, peak, options, keep, compare):
            tools.addWidget(each)
        for each in (overview, keep, compare):  # the list has these too
            each.setHidden(commands.show_list.isChecked())
            commands.show_list.toggled.connect(each.setHidden)

    def showEvent(self, event: QShowEvent) -> None:
        if not self.library.documents:
            self._show_place()
        super().showEvent(event)

    def _show_place(self) -> None:
        place, document = self.kernel_list.place, self.kernel_list.document
        on_heading = place and place.key is None and not self.kernel_list.is_awaiting
        overview = document if on_heading and document and document.rows else None
        if (kernel_place := None if overview else place) != self.kernel_page.place:
            self.kernel_page.show_place(kernel_place)
        self._show_overview(overview)
        self._show_progress()
        if self.library.documents:
            self._pages.setCurrentWidget(self.splitter)
        else:
            self._show_start_page()
        self._fit_sidebar()
        self.setWindowTitle(f"{document.title} – Occupancy Viewer" if document else "Occupancy Viewer")
        self.commands.update()

    def _show_progress(self) -> None:
        shown = self.kernel_list.document
        progresses = (each.progress for each in (shown, *self.library.documents) if each)
        self.progress_banner.show_notice(next(filter(None, progresses), None))
        if self.overview_page:
            self.overview_page.banner.show_notice(shown.notice if shown else None)

    def _show_overview(self, document: Document | None) -> None:
        if document and self.overview_page is None:
            from viewer.gui.pages.overview_page import OverviewPage

            self.overview_page = OverviewPage()
            self.overview_page.chosen.connect(self.kernel_list.select)
            self._details.addWidget(self.overview_page)
        if self.overview_page:
            self.overview_page.show_document(document)
        shown = self.overview_page if document and self.overview_page else self.kernel_page
        if shown is not self._details.currentWidget():
            self._details.setCurrentWidget(shown)
            place, bench = self.kernel_list.place, self.kernel_page.workbench
            if place and place.document.has_source and not self.sidebar.isAncestorOf(self.focusWidget()):
                table = self.overview_page.table if document and self.overview_page else None
                (table or (bench.editor if bench else shown)).setFocus()

    @property
    def device_box(self) -> DeviceBox:
        """That of the page in view."""
        shown = self.overview_page if self._details.currentWidget() is self.overview_page else None
        return (shown or self.kernel_page.headline).device_box

    def _show_start_page(self) -> None:
        if self.start_page is None:
            from viewer.gui.pages.start_page import StartPage

            self.start_page = StartPage(
                self.library, self.commands.files.choose_files, lambda path: self.open_paths([path])
            )
            self._pages.addWidget(self.start_page)
        self.start_page.show_recent()
        self._pages.setCurrentWidget(self.start_page)

    def open_paths(self, paths: Sequence[Path], options: OpenOptions | None = None) -> None:
        self.banner.clear_errors()
        opened = []
        for path in paths:
            if is_workspace(path):
                self.keeper.open(path.absolute())
            elif document := self.library.open(path, options):
                opened.append(document)
        self._dropped_pair = opened if len(set(opened)) == len(opened) == 2 else []

    def _offer_comparison(self) -> None:
        """Once both files of a pair have loaded, unless they turn out to be one run."""
        pair = self._dropped_pair
        if pair and all(each in self.library.documents and each.rows for each in pair):
            self._dropped_pair = []
            if pair[0].session.paths != pair[1].session.paths:
                action = ("Compare them", partial(self._compare_pair, *pair))
                self.banner.notify(Notice(f"Opened {pair[0].title} and {pair[1].title}.", actions=(action,)))

    def _compare_pair(self, before: Document, after: Document) -> None:
        self.banner.dismiss()
        self.comparisons.of_sessions(as_session(before), as_session(after))

    def open_mime_data(self, data: QMimeData | None, title: str) -> None:
        if data and (paths := [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]):
            self.open_paths(paths)
        elif data and data.text().strip() and not data.hasUrls():
            self.library.open_text(title, data.text().encode(errors="replace"))
        else:
            self.banner.show_error(
                f"{title}: holds nothing to open. Use a file on this computer, or text such as a build log."
            )

    def _paste(self) -> None:
        self.open_mime_data(QGuiApplication.clipboard().mimeData(), "Clipboard")

    def dragEnterEvent(self, event: QDragEnterEvent) -> None:
        if event.mimeData().hasUrls() or event.mimeData().hasText():
            # Never a move, which would make a file manager delete the original.
            event.setDropAction(Qt.DropAction.CopyAction)
            event.accept()

    def dropEvent(self, event: QDropEvent) -> None:
        event.setDropAction(Qt.DropAction.CopyAction)
        event.accept()
        self.open_mime_data(event.mimeData(), "Dropped text")

    def _may_close(self, document: Document) -> bool:
        return all(settle_edits(self, each) for each in document.unsaved_buffers)

    def close_document(self, document: Document | None) -> None:
        if document and self._may_close(document):
            self.library.close(document)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not all(map(self._may_close, list(self.library.documents))):
            event.ignore()
            return
        remember("layout/window", self.saveGeometry())
        if not self.sidebar.isHidden():
            remember("layout/list", self.splitter.users_state)
        remember("layout/panels", self.kernel_page.splitter_state)
        if self.kernel_page.workbench:
            self.kernel_page.workbench.panes.remember()
        self.keeper.keep_and_stop()
        self.comparisons.close_all()
        cancel_jobs_of(self)
        super().closeEvent(event)
