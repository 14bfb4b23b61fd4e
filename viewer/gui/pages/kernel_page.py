"""One kernel: the verdict, the panels that show why, and tabs with the detail."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast

from PySide6.QtCore import QByteArray, QSignalBlocker, Qt, QTimer, Signal
from PySide6.QtWidgets import QSplitter, QTabWidget, QWidget

from viewer.gui.jobs import cancel_jobs_of
from viewer.gui.pages.headline import Headline
from viewer.gui.pages.kernel_model import Place
from viewer.gui.plots.figure import Figure, figure_bytes, kernel_figure
from viewer.gui.plots.panel import Panel, PanelRow
from viewer.gui.state.document import Document, Shown
from viewer.gui.theme import colors, theme
from viewer.gui.widgets.banner import Banner
from viewer.gui.widgets.basics import column, holder
from viewer.gui.widgets.menus import add_action
from viewer.gui.widgets.saving import IMAGE_TYPES, save_as
from viewer.languages import language_of
from viewer.model.gpus.device import Device
from viewer.model.kernels.configurations import is_labelled
from viewer.model.occupancy.cautions import warnings
from viewer.model.occupancy.curves import axes
from viewer.model.wording import counted

if TYPE_CHECKING:
    from PySide6.QtWidgets import QBoxLayout

    from viewer.gui.source.arguments_tab import ArgumentsTab
    from viewer.gui.source.configurations_tab import ConfigurationsTab
    from viewer.gui.source.problems_tab import ProblemsTab
    from viewer.gui.source.workbench import Workbench
    from viewer.gui.state.sources.source_document import SourceDocument
    from viewer.gui.tuning.advice_tab import AdviceTab
    from viewer.gui.tuning.tune_tab import TuneTab

# While a slider moves, the panels come first and the tab catches up.
_TAB_DELAY_MS = 60


class Tab(Protocol):
    def show_kernel(self, view: Shown) -> None: ...


class _TabKind(NamedTuple):
    title: str
    module: str
    name: str
    applies: Callable[[Document, Shown | None], bool]


def _has_advice(view: Shown) -> bool:
    return bool(view.kernel.device or view.real.dispatches)


def _is_one_of_many(view: Shown | None) -> bool:
    return view is not None and is_labelled(view.real) and not view.document.is_frozen


def _can_be_held(view: Shown) -> bool:
    return bool(view.kernel.device) and not language_of(view.kernel).instead_of_padding


_LINES_OF_RESULTS = 25
# Each is imported and built when first shown.
_TABS = (
    _TabKind("Resources", "pages.resources_tab", "ResourcesTab", lambda _, view: view is not None),
    _TabKind("Advice", "tuning.advice_tab", "AdviceTab", lambda _, view: bool(view and _has_advice(view))),
    _TabKind("Configurations", "source.configurations_tab", "ConfigurationsTab", lambda _, view: _is_one_of_many(view)),
    _TabKind("Arguments", "source.arguments_tab", "ArgumentsTab", lambda document, _: document.takes_arguments),
    _TabKind("Tune", "tuning.tune_tab", "TuneTab", lambda document, view: bool(view) and document.has_source),
    _TabKind("Problems", "source.problems_tab", "ProblemsTab", lambda document, _: document.has_source),
    _TabKind("Hold down", "tuning.pin_tab", "PinTab", lambda _, view: bool(view and _can_be_held(view))),
    _TabKind(
        "Dispatches", "pages.dispatches_tab", "DispatchesTab", lambda _, view: bool(view and view.real.dispatches)
    ),
)


def _status_of(document: Document) -> object:
    """What the headline shows of a document besides its rows. It stays the same while the user types."""
    return document.stale, bool(document.progress), document.needs_device, document.takes_arguments, document.options


def _index_of(title: str) -> int:
    return [kind.title for kind in _TABS].index(title)


class KernelPage(QWidget):
    shown_changed = Signal()
    workbench_made = Signal()
    grid_wanted = Signal()  # of configurations against GPUs
    place_wanted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.place: Place | None = None
        self.view: Shown | None = None
        self.headline, self.banner = Headline(), Banner()
        self.panels: dict[str, Panel] = {}
        self.workbench: Workbench | None = None
        self._panel_row = PanelRow()
        self.tabs = QTabWidget()
        self.tabs.tabBar().setAccessibleName("Details")
        self._status: object = None
        self._chosen_tab = 0
        self._has_shown_a_kernel = False  # of this document
        self._splitter_state = QByteArray()
        self._built: dict[str, QWidget] = {}
        for kind in _TABS:
            self.tabs.addTab(holder(column(margin=2)), kind.title)
        self.splitter = QSplitter(Qt.Orientation.Vertical)
        self.splitter.setChildrenCollapsible(False)
        self.splitter.addWidget(self._panel_row)
        self.splitter.addWidget(self.tabs)
        self.splitter.setSizes([1060, 1000])
        self._body = column(self.splitter)
        self._layout = column(self.headline, self.banner, self._body, spacing=6, grow=self._body)
        self.setLayout(self._layout)
        self._tab_timer = QTimer(self, singleShot=True, interval=_TAB_DELAY_MS)
        self._tab_timer.timeout.connect(self._update_tab)
        self.tabs.currentChanged.connect(self._choose_tab)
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
            self._has_shown_a_kernel = False
            self._drop_tabs()
            self._arrange_for(new)
        self.refresh()
        if new and old is not new and new.has_source:
            self.headline.device_box.offer_local_devices()

    def _arrange_for(self, document: Document | None) -> None:
        """For a source the code leads, and the panels and tabs move into its panes."""
        source = cast("SourceDocument", document) if document and document.has_source else None
        if source and self.workbench is None:
            from viewer.gui.source.workbench import Workbench

            self.workbench = Workbench()
            self.workbench.problems_found.connect(self._show_problems)
            self.workbench.arguments_wanted.connect(self._ask_for_arguments)
            self._body.addWidget(self.workbench)
            self.workbench_made.emit()
        if self.workbench is None:
            return
        has_moved = bool(source and self.splitter.count())
        if has_moved:
            self._splitter_state = self.splitter.saveState()
            self.workbench.panels_place.addWidget(self._panel_row)
            self.workbench.details_place.addWidget(self.tabs)
            self.tabs.setCornerWidget(self.workbench.panes.details.controls)
            self._chosen_tab = _index_of("Advice")
        elif not source and not self.splitter.count():
            self.splitter.addWidget(self._panel_row)
            self.splitter.addWidget(self.tabs)
            self.splitter.restoreState(self._splitter_state)
            self._chosen_tab = 0
        self.workbench.panes.details.controls.setVisible(bool(source))
        self.headline.set_compact(bool(source))
        self.splitter.setVisible(not source)
        self.workbench.setVisible(bool(source))
        self.workbench.show_document(source)
        if has_moved:
            self._fit_room()

    def _show_problems(self) -> None:
        """Until the source builds again."""
        with QSignalBlocker(self.tabs):
            self.tabs.setCurrentIndex(_index_of("Problems"))
        self._update_tab()

    @property
    def busy(self) -> bool:
        """Whether the tab has yet to catch up."""
        return self._tab_timer.isActive()

    @property
    def splitter_state(self) -> QByteArray:
        return self.splitter.saveState() if self.splitter.count() else self._splitter_state

    def _drop_tabs(self) -> None:
        """No tab may go on working for, or holding on to, a document that may be closing."""
        for title in [title for title in self._built if title != "Resources"]:
            tab = self._built.pop(title)
            cancel_jobs_of(tab)
            tab.hide()
            tab.deleteLater()

    def _links(self, document: Document) -> list[tuple[object, Callable[[], None]]]:
        return [
            (document.changed, self._follow_change),
            (document.what_if_changed, self._follow_what_if),
            (document.status_changed, self._show_status),
        ]

    def _follow_change(self) -> None:
        self.refresh(tab_later=bool(self.workbench and self.workbench.document and self.view))

    def refresh(self, tab_later: bool = False) -> None:
        self._show_answer()
        if self.place:
            self.banner.show_notice(self.place.document.notice)
            applicable = [kind.applies(self.place.document, self.view) for kind in _TABS]
            with QSignalBlocker(self.tabs):
                for index, applies in enumerate(applicable):
                    self.tabs.setTabVisible(index, applies)
                if (
                    applicable[self._chosen_tab] and not self.place.document.stale
                ):  # back to it, after a spell in which it did not apply
                    self.tabs.setCurrentIndex(self._chosen_tab)
                elif self.view is None and applicable[_index_of("Arguments")]:
                    self.tabs.setCurrentIndex(_index_of("Arguments"))
            self.tabs.setVisible(bool(self.view) or self.place.document.has_source)
            if self.isVisible() and not tab_later:
                self._update_tab()
            else:
                self._tab_timer.start()  # the panels are painted first, and the user's keys come in between
        if self.workbench and self.workbench.document:
            self.workbench.show_kernel(self.view.real if self.view else None)
            if self.view and not self._has_shown_a_kernel:
                self._has_shown_a_kernel = True
                if _is_one_of_many(self.view) and self._chosen_tab == _index_of("Advice"):
                    self.show_tab("Configurations")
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
        self._tab_timer.start()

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
        wanted = list(map(self._panel, axes(view.kernel)))
        for panel in wanted:
            panel.show_kernel(view.kernel, view.real, view.ghost)
        self._panel_row.show_panels(wanted)

    def _panel(self, axis: str) -> Panel:
        if axis not in self.panels:
            self.panels[axis] = panel = Panel(axis, self._panel_row)
            panel.moved.connect(self._change)
            panel.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
            add_action(panel, "Export This Panel…", lambda: self.export_image(axis))
            add_action(panel, "Export All Panels…", self.export_image)
        return self.panels[axis]

    @property
    def tab_title(self) -> str:
        return _TABS[self._chosen_tab].title

    def prefer_tab(self, title: str) -> None:
        """As soon as it applies."""
        if any(kind.title == title for kind in _TABS):
            self._chosen_tab = _index_of(title)
            self._fit_room()
            self.refresh()

    def show_tab(self, title: str) -> QWidget:
        self._choose_tab(_index_of(title))
        return self._built[title]

    def _choose_tab(self, index: int) -> None:
        self._chosen_tab = max(0, index)
        self.tabs.setCurrentIndex(index)
        self._update_tab()
        self._fit_room()

    def _fit_room(self) -> None:
        if self.workbench:
            tune = cast("TuneTab | None", self._built.get("Tune"))
            lines = _LINES_OF_RESULTS if self.tab_title == "Tune" and tune and tune.search.builds else 0
            self.workbench.panes.set_room_below(self.tab_title in ("Tune", "Arguments", "Configurations"), lines)

    def _ask_for_arguments(self, kernel: str) -> None:
        cast("ArgumentsTab", self.show_tab("Arguments")).ask_for(kernel)

    def _search(self) -> None:
        cast("TuneTab", self.show_tab("Tune")).start_search()

    def _update_tab(self) -> None:
        # The notes are in the first tab, and must not go unnoticed from the others.
        notes = len(warnings(self.view.kernel)) + len(self.view.document.session.warnings) if self.view else 0
        self.tabs.setTabText(0, f"{_TABS[0].title} · {counted(notes, 'note')}" if notes else _TABS[0].title)
        if self.workbench and (source := self.workbench.document):
            count = sum(each.severity != "note" for each in source.diagnostics)
            self.tabs.setTabText(_index_of("Problems"), f"Problems · {count}" if count else "Problems")
        kind = _TABS[self.tabs.currentIndex()]
        if self.place is None or not kind.applies(self.place.document, self.view):
            return
        if kind.title not in self._built:
            self._built[kind.title] = getattr(import_module(f"viewer.gui.{kind.module}"), kind.name)()
            cast("QBoxLayout", self.tabs.currentWidget().layout()).addWidget(self._built[kind.title])
            if kind.title == "Problems" and self.workbench:
                cast("ProblemsTab", self._built[kind.title]).chosen.connect(self.workbench.show_diagnostic)
            if kind.title == "Configurations":
                table = cast("ConfigurationsTab", self._built[kind.title])
                table.chosen.connect(self.place_wanted)
                table.grid_wanted.connect(self.grid_wanted)
            if kind.title == "Tune":
                cast("TuneTab", self._built[kind.title]).search.room_changed.connect(self._fit_room)
            if kind.title == "Advice":
                cast("AdviceTab", self._built[kind.title]).search_wanted.connect(self._search)
        tab = self._built[kind.title]
        if kind.title == "Problems":
            cast("ProblemsTab", tab).show_document(cast("SourceDocument", self.place.document))
        elif kind.title == "Arguments":
            real = self.view.real if self.view else None
            cast("ArgumentsTab", tab).show_document(cast("SourceDocument", self.place.document), real)
        elif self.view:
            cast(Tab, tab).show_kernel(self.view)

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
