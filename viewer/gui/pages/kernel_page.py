"""One kernel: the verdict, the panels that show why, and tabs with the detail."""

from collections.abc import Callable
from typing import TYPE_CHECKING

from PySide6.QtCore import QByteArray, Qt, Signal
from PySide6.QtWidgets import QSplitter, QWidget

from viewer.gui.pages.detail_tabs import DetailTabs
from viewer.gui.pages.headline import Headline
from viewer.gui.pages.kernel_model import Place
from viewer.gui.plots.figure import Figure, figure_bytes, kernel_figure
from viewer.gui.plots.panel import PanelRow
from viewer.gui.state.document import Document, Shown
from viewer.gui.theme import colors, theme
from viewer.gui.widgets.banner import Banner
from viewer.gui.widgets.basics import column
from viewer.gui.widgets.saving import IMAGE_TYPES, save_as
from viewer.model.gpus.device import Device

if TYPE_CHECKING:
    from viewer.gui.source.workbench import Workbench
    from viewer.gui.state.sources.source_document import SourceDocument


def _status_of(document: Document) -> object:
    """What the headline shows of a document besides its rows. It stays the same while the user types."""
    return document.stale, bool(document.progress), document.needs_device, document.takes_arguments, document.options


class KernelPage(QWidget):
    shown_changed = Signal()
    workbench_made = Signal()
    place_wanted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.place: Place | None = None
        self.view: Shown | None = None
        self.workbench: Workbench | None = None
        self.headline, self.banner, self._panel_row, self.tabs = Headline(), Banner(), PanelRow(), DetailTabs()
        self.panels = self._panel_row.panels
        self._status: object = None
        self._splitter_state = QByteArray()
        self.splitter = QSplitter(Qt.Orientation.Vertical)
        self.splitter.setChildrenCollapsible(False)
        self.splitter.addWidget(self._panel_row)
        self.splitter.addWidget(self.tabs)
        self.splitter.setSizes([1060, 1000])
        self._body = column(self.splitter)
        self._layout = column(self.headline, self.banner, self._body, spacing=6, grow=self._body)
        self.setLayout(self._layout)
        self._panel_row.moved.connect(self._change)
        self._panel_row.export_wanted.connect(self.export_image)
        self.tabs.place_wanted.connect(self.place_wanted)
        self.headline.device_box.chosen.connect(self._set_device)
        self.headline.device_box.local_chosen.connect(self._set_local_device)
        self.headline.more.changed.connect(self._change)
        self.headline.kernel_box.activated.connect(self._choose_kernel)
        self.headline.facts.line_wanted.connect(self._show_line)
        self.headline.facts.arguments_wanted.connect(lambda: self.show_tab("Arguments"))
        self.headline.profile.place_wanted.connect(self.place_wanted)
        theme().changed.connect(self.refresh)

    def show_place(self, place: Place | None) -> None:
        old, new = (each.document if each else None for each in (self.place, place))
        self.place = place
        if old is not new:
            for document, method in ((old, "disconnect"), (new, "connect")):
                for signal, slot in self._links(document) if document else ():
                    getattr(signal, method)(slot)
            self.tabs.turn_to(new)
            self._arrange_for(new.source if new else None)
        self.refresh()
        if new and old is not new and new.has_source:
            self.headline.device_box.offer_local_devices()

    def _make_workbench(self) -> None:
        from viewer.gui.source.workbench import Workbench

        self.workbench = bench = Workbench()
        bench.problems_found.connect(self.tabs.show_problems)
        bench.arguments_wanted.connect(self.tabs.ask_for_arguments)
        self.tabs.diagnostic_chosen.connect(bench.show_diagnostic)
        self.tabs.room_wanted.connect(bench.panes.set_room_below)
        self._body.addWidget(bench)
        self.workbench_made.emit()

    def _arrange_for(self, source: "SourceDocument | None") -> None:
        """For a source the code leads, and the panels and tabs move into its panes."""
        if source and self.workbench is None:
            self._make_workbench()
        if self.workbench is None:
            return
        if source and self.splitter.count():
            self._splitter_state = self.splitter.saveState()
            self.workbench.panels_place.addWidget(self._panel_row)
            self.workbench.details_place.addWidget(self.tabs)
            self.tabs.setCornerWidget(self.workbench.panes.details.controls)
            self.tabs.prefer("Advice")
        elif not source and not self.splitter.count():
            self.splitter.addWidget(self._panel_row)
            self.splitter.addWidget(self.tabs)
            self.splitter.restoreState(self._splitter_state)
            self.tabs.prefer("Resources")
        self.workbench.panes.details.controls.setVisible(bool(source))
        self.headline.set_compact(bool(source))
        self.splitter.setVisible(not source)
        self.workbench.setVisible(bool(source))
        self.workbench.show_document(source)

    @property
    def splitter_state(self) -> QByteArray:
        return self.splitter.saveState() if self.splitter.count() else self._splitter_state

    def _links(self, document: Document) -> list[tuple[object, Callable[[], None]]]:
        return [
            (document.changed, self._follow_change),
            (document.what_if_changed, self._follow_what_if),
            (document.status_changed, self._show_status),
        ]

    def _follow_change(self) -> None:
        self.refresh(tab_later=self.view is not None and self.view.document.has_source)

    def refresh(self, tab_later: bool = False) -> None:
        self._show_answer()
        if self.place:
            self.banner.show_notice(self.place.document.notice)
        self.tabs.show_kernel(self.view, later=tab_later or not self.isVisible())
        if self.workbench and self.workbench.document:
            self.workbench.show_kernel(self.view.real if self.view else None)
        self.shown_changed.emit()

    def _show_status(self) -> None:
        if self.place and self.view:
            self.banner.show_notice(self.place.document.notice)
            if self.view.key in self.place.document.rows and self._status != _status_of(self.place.document):
                self._status = _status_of(self.place.document)
                self.headline.show_kernel(self.view)
        else:
            self.refresh()

    def _follow_what_if(self) -> None:
        self._show_answer()
        self.tabs.follow_what_if(self.view)

    def _show_answer(self) -> None:
        document, key = self.place or (None, None)
        self.view = view = document.view(key) if document and key in document.rows else None
        self._panel_row.setVisible(view is not None)
        # Above the editor, the notice of each failed build would move the text under the user's hands.
        position = 2 if view and view.document.has_source else 1
        if self._layout.indexOf(self.banner) != position:
            self._layout.removeWidget(self.banner)
            self._layout.insertWidget(position, self.banner)
        if view is None:
            self.headline.show_nothing(*(document.title, document.empty_message) if document else ("", ""))
            if document:
                self.headline.device_box.show_device(next(iter(document.options.devices), None))
            return
        self._status, view.document.on_screen = _status_of(view.document), view.key
        self.headline.show_kernel(view)
        self._panel_row.show_kernel(view.kernel, view.real, view.ghost)

    def show_tab(self, title: str) -> QWidget:
        return self.tabs.show_tab(title)

    def _change(self, name: str, value: int) -> None:
        if self.view:
            self.view.document.change(self.view.key, {name: value})

    def _set_device(self, device: Device) -> None:
        if self.place:
            self.place.document.set_device(device)

    def _set_local_device(self, device: Device | None, compiler: str) -> None:
        if self.place:
            self.place.document.use_driver(device, compiler)

    def _choose_kernel(self, index: int) -> None:
        if self.place:
            self.place_wanted.emit(Place(self.place.document, list(self.place.document.rows)[index]))

    def _show_line(self, path: str | None, line: int | None) -> None:
        if self.workbench and self.workbench.document and (file := self.workbench.document.file_at(path)):
            self.workbench.code.show_place(file, line)

    def reset(self) -> None:
        if self.view:
            self.view.document.reset(self.view.key)

    def figure(self, only: str | None = None) -> Figure | None:
        view = self.view
        if view is None or view.kernel.device is None or view.kernel.registers is None:
            return None
        return kernel_figure(view.kernel, colors(), view.real if view.is_what_if else None, only, view.caveat)

    def export_image(self, only: str | None = None) -> None:
        if self.view and (figure := self.figure(only)):
            name = self.view.document.rows[self.view.key].label
            save_as(self, name, IMAGE_TYPES, lambda suffix: figure_bytes(figure, suffix, colors()))
