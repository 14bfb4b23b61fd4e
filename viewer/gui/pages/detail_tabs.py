"""The tabs with a kernel's detail: which of them apply, and which one is shown."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING, NamedTuple, Protocol, cast

from PySide6.QtCore import QSignalBlocker, QTimer, Signal
from PySide6.QtWidgets import QBoxLayout, QTabWidget, QWidget

from viewer.gui.jobs import cancel_jobs_of
from viewer.gui.state.document import Document, Shown
from viewer.gui.widgets.basics import column, holder
from viewer.languages import language_of
from viewer.model.kernels.configurations import is_labelled
from viewer.model.occupancy.cautions import warnings
from viewer.model.wording import counted

if TYPE_CHECKING:
    from viewer.gui.source.arguments_tab import ArgumentsTab
    from viewer.gui.source.configurations_tab import ConfigurationsTab
    from viewer.gui.source.problems_tab import ProblemsTab
    from viewer.gui.tuning.advice_tab import AdviceTab
    from viewer.gui.tuning.tune_tab import TuneTab

# While a slider moves, the panels come first and the tab catches up.
_TAB_DELAY_MS = 60
_LINES_OF_RESULTS = 25


class _Tab(Protocol):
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


_TITLES = [kind.title for kind in _TABS]


class DetailTabs(QTabWidget):
    room_wanted = Signal(bool, int)  # whether the tab is a form or a table, and the lines that its results need
    place_wanted = Signal(object)
    grid_wanted = Signal()  # of configurations against GPUs
    diagnostic_chosen = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self.chosen = "Resources"  # it comes back after a spell in which it did not apply
        self._document: Document | None = None
        self._view: Shown | None = None
        self._has_shown_a_kernel = False  # of this document
        self._built: dict[str, QWidget] = {}
        self.tabBar().setAccessibleName("Details")
        for title in _TITLES:
            self.addTab(holder(column(margin=2)), title)
        self._timer = QTimer(self, singleShot=True, interval=_TAB_DELAY_MS)
        self._timer.timeout.connect(self._update)
        self.currentChanged.connect(lambda index: self._choose(_TITLES[max(0, index)]))

    @property
    def busy(self) -> bool:
        """Whether the tab has yet to catch up."""
        return self._timer.isActive()

    def turn_to(self, document: Document | None) -> None:
        """No tab may go on working for, or holding on to, a document that may be closing."""
        self._document, self._view, self._has_shown_a_kernel = document, None, False
        for title in [title for title in self._built if title != "Resources"]:
            tab = self._built.pop(title)
            cancel_jobs_of(tab)
            tab.hide()
            tab.deleteLater()

    def show_kernel(self, view: Shown | None, later: bool) -> None:
        """With `later`, the panels are painted first, and the user's keys come in between."""
        self._view, document = view, self._document
        if document is None:
            return
        applicable = [kind.title for kind in _TABS if kind.applies(document, view)]
        with QSignalBlocker(self):
            for index, title in enumerate(_TITLES):
                self.setTabVisible(index, title in applicable)
        if self.chosen in applicable and not document.stale:
            self._turn_up(self.chosen)
        elif view is None and "Arguments" in applicable:
            self._turn_up("Arguments")
        self.setVisible(view is not None or document.has_source)
        if later:
            self._timer.start()
        else:
            self._update()
        if view and not self._has_shown_a_kernel:
            self._has_shown_a_kernel = True
            if document.has_source and _is_one_of_many(view) and self.chosen == "Advice":
                self._choose("Configurations")

    def follow_what_if(self, view: Shown | None) -> None:
        self._view = view
        self._timer.start()

    def prefer(self, title: str) -> None:
        """From the next kernel that it applies to."""
        if title in _TITLES:
            self.chosen = title
            self._ask_for_room()

    def show_tab(self, title: str) -> QWidget:
        self._choose(title)
        return self._built[title]

    def show_problems(self) -> None:
        """Until the source builds again."""
        self._turn_up("Problems")
        self._update()

    def ask_for_arguments(self, kernel: str) -> None:
        cast("ArgumentsTab", self.show_tab("Arguments")).ask_for(kernel)

    def _search(self) -> None:
        cast("TuneTab", self.show_tab("Tune")).start_search()

    def _turn_up(self, title: str) -> None:
        """Without counting as the user's choice."""
        with QSignalBlocker(self):
            self.setCurrentIndex(_TITLES.index(title))

    def _choose(self, title: str) -> None:
        self.chosen = title
        self._turn_up(title)
        self._update()
        self._ask_for_room()

    def _ask_for_room(self) -> None:
        tune = cast("TuneTab | None", self._built.get("Tune"))
        lines = _LINES_OF_RESULTS if self.chosen == "Tune" and tune and tune.search.builds else 0
        self.room_wanted.emit(self.chosen in ("Tune", "Arguments", "Configurations"), lines)

    def _update(self) -> None:
        document, view, kind = self._document, self._view, _TABS[self.currentIndex()]
        if document is None:
            return
        self._show_counts(document, view)
        if not kind.applies(document, view):
            return
        tab = self._built.get(kind.title) or self._build(kind)
        if kind.title == "Problems" and document.source:
            cast("ProblemsTab", tab).show_document(document.source)
        elif kind.title == "Arguments" and document.source:
            cast("ArgumentsTab", tab).show_document(document.source, view.real if view else None)
        elif view:
            cast(_Tab, tab).show_kernel(view)

    def _show_counts(self, document: Document, view: Shown | None) -> None:
        """Notes and problems must not go unnoticed from the other tabs."""
        notes = len(warnings(view.kernel)) + len(document.session.warnings) if view else 0
        self.setTabText(_TITLES.index("Resources"), f"Resources · {counted(notes, 'note')}" if notes else "Resources")
        if document.source:
            count = sum(each.severity != "note" for each in document.source.diagnostics)
            self.setTabText(_TITLES.index("Problems"), f"Problems · {count}" if count else "Problems")

    def _build(self, kind: _TabKind) -> QWidget:
        tab: QWidget = getattr(import_module(f"viewer.gui.{kind.module}"), kind.name)()
        self._built[kind.title] = tab
        cast(QBoxLayout, self.currentWidget().layout()).addWidget(tab)
        match kind.title:
            case "Problems":
                cast("ProblemsTab", tab).chosen.connect(self.diagnostic_chosen)
            case "Configurations":
                cast("ConfigurationsTab", tab).chosen.connect(self.place_wanted)
                cast("ConfigurationsTab", tab).grid_wanted.connect(self.grid_wanted)
            case "Tune":
                cast("TuneTab", tab).search.room_changed.connect(self._ask_for_room)
            case "Advice":
                cast("AdviceTab", tab).search_wanted.connect(self._search)
        return tab
