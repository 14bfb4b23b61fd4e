"""The main window: sessions on the left, and the start page, an overview or one kernel on the right."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, cast

from PySide6.QtCore import QByteArray, QMimeData, Qt, QTimer
from PySide6.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent, QGuiApplication, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QSplitter, QStackedWidget

from viewer.gui.commands.menus import Commands
from viewer.gui.compare.windows import Comparisons, as_session
from viewer.gui.jobs import cancel_jobs_of
from viewer.gui.pages.kernel_list import KernelList
from viewer.gui.pages.kernel_model import Place
from viewer.gui.pages.kernel_page import KernelPage
from viewer.gui.settings import remember, remembered_bytes
from viewer.gui.source.zoom import zoom
from viewer.gui.state.document import Document
from viewer.gui.state.library import Library
from viewer.gui.state.notice import Notice
from viewer.gui.widgets.banner import Banner, CornerBanner
from viewer.gui.widgets.basics import STRETCH, button, card, column, holder, line_edit, row
from viewer.gui.widgets.device_box import DeviceBox
from viewer.gui.widgets.tab_order import OrderedWindow, first_size
from viewer.gui.workspaces.keeper import Keeper
from viewer.sessions.inputs import is_workspace
from viewer.sessions.options import OpenOptions

if TYPE_CHECKING:
    from viewer.gui.pages.overview_page import OverviewPage
    from viewer.gui.pages.start_page import StartPage
    from viewer.gui.state.sources.source_document import SourceDocument

_MOST_ERRORS = 4
_NOTICE_MS = 8000
_MARGIN = 10


class MainWindow(OrderedWindow):
    def __init__(self) -> None:
        super().__init__()
        self.library = Library(self)
        self.comparisons = Comparisons(self.library)
        self.banner, self.kernel_list, self.kernel_page = Banner(), KernelList(self.library), KernelPage()
        self.recovery_banner = Banner()
        # Where the menus are outside the window, it stands below all else.
        self.progress_banner = Banner() if self.menuBar().isNativeMenuBar() else CornerBanner(self)
        self.keeper = Keeper(
            self.library, self.comparisons, lambda: (self.kernel_list.place, self.kernel_page.tab_title)
        )
        self.start_page: StartPage | None = None
        self.overview_page: OverviewPage | None = None
        self._errors: list[str] = []
        self._sidebar_was_needed = True
        self._wide_sidebar: QByteArray | None = None  # as the user had it
        self._dropped_pair: list[Document] = []
        self.filter = line_edit("Filter kernels", "Filter by name, limiter or GPU")
        self._expiry = QTimer(self, singleShot=True, interval=_NOTICE_MS)
        self._expiry.timeout.connect(self._dismiss)
        self.commands = Commands(
            self, self.library, self.comparisons, self.keeper, self.kernel_list, self.kernel_page, self.filter
        )
        self.commands.notified.connect(self.notify)
        self.commands.paths_chosen.connect(self.open_paths)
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
        self.kernel_page.grid_wanted.connect(lambda: self.commands.across.trigger())
        self.commands.show_list.toggled.connect(self.sidebar.setVisible)
        self.commands.show_list.toggled.connect(self._narrow_sidebar)
        self.commands.gpu_wanted.connect(lambda: self.device_box.take_focus())
        self.library.changed.connect(self._show_place)
        self.library.changed.connect(self._offer_comparison)
        self.library.edited.connect(self._show_progress)
        self.library.failed.connect(self._show_error)
        self.keeper.notified.connect(self.notify)
        self.keeper.offered.connect(self.recovery_banner.show_notice)
        self.keeper.restored.connect(self._show_restored)
        self.kernel_page.headline.facts.source_wanted.connect(self.commands.open_source.trigger)
        self.library.wanted.connect(self._focus_on)
        self.setAcceptDrops(True)

    def _show_restored(self, place: Place, tab: str) -> None:
        self.kernel_list.select(place)
        self.kernel_page.prefer_tab(tab)

    def _focus_on(self, document: Document) -> None:
        """Not in the filter, where a text field would swallow the shortcuts."""
        page = self.kernel_page
        if document.needs_device and not document.rows:
            page.headline.device_box.setFocus()
        else:
            (page.workbench.editor if page.workbench and self.sidebar.isHidden() else self.kernel_list).setFocus()

    def _lay_out(self) -> None:
        shortcuts = row(
            button(
                "Compare",
                self.commands.compare.trigger,
                explanation="Show the selected kernels or sessions side by side (Ctrl+D)",
            ),
            button(
                "Keep as baseline",
                self.commands.keep.trigger,
                explanation="Keep these numbers, to compare later changes with them (Ctrl+B)",
            ),
            STRETCH,
            button("Open…", self.commands.choose_files),
            spacing=6,
        )
        table = card(column(self.kernel_list, margin=3))
        self._details = QStackedWidget()
        self._details.addWidget(self.kernel_page)
        self.splitter = QSplitter()
        self.splitter.setHandleWidth(12)
        self.sidebar = holder(column(self.filter, table, shortcuts, spacing=6, grow=table))
        self.splitter.addWidget(self.sidebar)
        self.splitter.addWidget(self._details)
        self.splitter.setStretchFactor(1, 1)
        self.splitter.setCollapsible(1, False)
        self._pages = QStackedWidget()
        self._pages.addWidget(self.splitter)
        self.setCentralWidget(
            holder(
                column(
                    self.recovery_banner,
                    self.banner,
                    self._pages,
                    *([] if self.progress_banner.parent() else [self.progress_banner]),
                    margin=_MARGIN,
                    grow=self._pages,
                )
            )
        )
        self.resize(first_size(self, 1600, 900))
        self.splitter.setSizes([self.fontMetrics().horizontalAdvance("0") * 62, 900])
        self.restoreGeometry(remembered_bytes("layout/window"))
        self.splitter.restoreState(remembered_bytes("layout/list"))
        self.kernel_page.splitter.restoreState(remembered_bytes("layout/panels"))

    def _fit_sidebar(self) -> None:
        """One source has its kernels in a box, and needs the width for its code. The user's choice comes first."""
        documents = self.library.documents
        live = [each for each in documents if not each.is_frozen]
        place = self.kernel_list.place
        is_needed = not (len(live) == 1 and live[0].has_source and place and place.document is live[0])
        if is_needed != self._sidebar_was_needed:
            self._sidebar_was_needed = is_needed
            self.commands.show_list.setChecked(is_needed)
        self._narrow_sidebar()

    def _narrow_sidebar(self) -> None:
        """It gives way to an editor."""
        if self.sidebar.isHidden() or not self.isVisible():
            return
        self.splitter.refresh()
        bench, sizes = self.kernel_page.workbench, self.splitter.sizes()
        if bench and bench.document:
            room = self.width() - 2 * _MARGIN - self.splitter.handleWidth()
            if sizes[0] > (most := max(1, room - bench.panes.least_width())):
                self._wide_sidebar = self._wide_sidebar or self.splitter.saveState()
                self.splitter.setSizes([max(most, self.sidebar.minimumSizeHint().width()), room - most])
        elif self._wide_sidebar:
            self.splitter.restoreState(self._wide_sidebar)
            self._wide_sidebar = None

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._narrow_sidebar()

    def _add_source_tools(self) -> None:
        workbench, tools = self.kernel_page.workbench, self.kernel_page.headline.tools.layout()
        assert workbench and tools
        zoom().changed.connect(self._narrow_sidebar)
        for text, action, explanation in (
            ("All kernels", self.commands.overview.trigger, "Show the table of this session's kernels (Ctrl+0)."),
            ("Peak", workbench.show_peak, "Go to the line with the most live registers (Ctrl+P)."),
            ("Options", workbench.panes.toggle_options, "Defines, flags, cap and compiler."),
            (
                "Keep as baseline",
                self.commands.keep.trigger,
                "Keep these numbers, to compare later changes with them (Ctrl+B).",
            ),
            ("Compare", self.commands.compare.trigger, "Compare this kernel with its baselines (Ctrl+D)."),
        ):
            tools.addWidget(made := button(text, action, "link", explanation))
            if action in (
                self.commands.overview.trigger,
                self.commands.keep.trigger,
                self.commands.compare.trigger,
            ):  # the list has these too
                made.setHidden(self.commands.show_list.isChecked())
                self.commands.show_list.toggled.connect(made.setHidden)

    def showEvent(self, event: QShowEvent) -> None:
        if not self.library.documents:
            self._show_place()
        super().showEvent(event)

    def _show_place(self) -> None:
        place = self.kernel_list.place
        document = place.document if place else None
        on_heading = place and place.key is None and not self.kernel_list.is_awaiting
        overview = document if on_heading and document and document.rows else None
        if (kernel_place := None if overview else place) != self.kernel_page.place:
            self.kernel_page.show_place(kernel_place)
        self._show_overview(overview)
        self._fit_sidebar()
        self._show_progress()
        if self.library.documents:
            self._pages.setCurrentWidget(self.splitter)
        else:
            self._show_start_page()
        self.setWindowTitle(f"{document.title} – Occupancy Viewer" if document else "Occupancy Viewer")
        self.commands.update()

    def _show_progress(self) -> None:
        place = self.kernel_list.place
        documents = (*([place.document] if place else ()), *self.library.documents)
        self.progress_banner.show_notice(next(filter(None, (each.progress for each in documents)), None))
        if self.overview_page:
            self.overview_page.banner.show_notice(place.document.notice if place else None)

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

            self.start_page = StartPage(self.library, self.commands.choose_files, lambda path: self.open_paths([path]))
            self._pages.addWidget(self.start_page)
        self.start_page.show_recent()
        self._pages.setCurrentWidget(self.start_page)

    def notify(self, notice: Notice | None) -> None:
        self._errors = []
        self._expiry.stop()
        if notice and notice.level == "info" and not notice.actions and notice.progress is None:
            self._expiry.start()
        self.banner.show_notice(notice and notice._replace(actions=(*notice.actions, ("Dismiss", self._dismiss))))

    def _dismiss(self) -> None:
        self.notify(None)

    def _show_error(self, message: str) -> None:
        errors = list(dict.fromkeys((*self._errors, message)))
        more = [f"… and {len(errors) - _MOST_ERRORS} more."] if len(errors) > _MOST_ERRORS else []
        self.notify(Notice("\n".join((*errors[:_MOST_ERRORS], *more)), "error"))
        self._errors = errors

    def open_paths(self, paths: Sequence[Path], options: OpenOptions | None = None) -> None:
        if self._errors:
            self.notify(None)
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
                self.notify(Notice(f"Opened {pair[0].title} and {pair[1].title}.", actions=(action,)))

    def _compare_pair(self, before: Document, after: Document) -> None:
        self.notify(None)
        self.comparisons.of_sessions(as_session(before), as_session(after))

    def open_mime_data(self, data: QMimeData | None, title: str) -> None:
        if data and (paths := [Path(url.toLocalFile()) for url in data.urls() if url.isLocalFile()]):
            self.open_paths(paths)
        elif data and data.text().strip() and not data.hasUrls():
            self.library.open_text(title, data.text().encode(errors="replace"))
        else:
            self._show_error(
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
        if not document.unsaved:
            return True
        from viewer.gui.source.saving import settle_edits

        return all(settle_edits(self, each) for each in cast("SourceDocument", document).buffers.unsaved)

    def close_document(self, document: Document | None) -> None:
        if document and self._may_close(document):
            self.library.close(document)

    def closeEvent(self, event: QCloseEvent) -> None:
        if not all(map(self._may_close, list(self.library.documents))):
            event.ignore()
            return
        remember("layout/window", self.saveGeometry())
        if not self.sidebar.isHidden():
            remember("layout/list", self._wide_sidebar or self.splitter.saveState())
        remember("layout/panels", self.kernel_page.splitter_state)
        if self.kernel_page.workbench:
            self.kernel_page.workbench.panes.remember()
        self.keeper.keep_and_stop()
        self.comparisons.close_all()
        cancel_jobs_of(self)
        super().closeEvent(event)
