"""Panes around the editor, which can be resized, hidden and moved to another screen, and are remembered."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Annotated

import msgspec
from PySide6.QtCore import QByteArray, QEvent, QSize, Qt, QTimer
from PySide6.QtGui import QIcon, QResizeEvent, QShowEvent
from PySide6.QtWidgets import QDockWidget, QMainWindow, QTabWidget, QWidget

from viewer.gui.settings import remember, remembered_bytes, remembered_text
from viewer.gui.widgets.basics import Label, LineLabel, button, holder, row
from viewer.storage.folders import resource

_KEY, _VERSION = "layout/workbench", 2
_SHARES_KEY = "layout/workbench-shares"
# Of the width and the height, in the order of `Panes.all`.
_USUAL_SHARES = ((0.27, 0.54), (0.27, 0.46), (0.18, 1.0), (0.55, 0.24), (0.27, 0.46))
_Share = Annotated[float, msgspec.Meta(ge=0, le=1)]
_ROOMY, _MOST_ROOM, _WIDE_ASSEMBLY = 0.45, 0.65, 0.45
_LEAST_LETTERS, _LETTERS_OF_PANELS, _GAP = 44, 26, 8  # a column of panes, and the panels' own
_Area = Qt.DockWidgetArea
_ACROSS, _DOWN = Qt.Orientation.Horizontal, Qt.Orientation.Vertical


class Pane(QDockWidget):
    def __init__(self, title: str, content: QWidget, has_heading: bool = True, tools: QWidget | None = None) -> None:
        super().__init__(title)
        self.setObjectName(title)
        self.setWidget(content)
        self.title, self.note = Label(f"  {title}", "muted"), LineLabel(tone="muted", scale=0.9)
        self.note.drops_parts = True
        self.floater = button(
            "",
            lambda: self.setFloating(not self.isFloating()),
            "link",
            "Take this pane out of the window, or put it back.",
        )
        self.closer = button("", self.close, "link", "Hide this pane. The View menu shows it again.")
        for each, action in ((self.floater, "float"), (self.closer, "close")):
            each.setIcon(QIcon(str(resource("icons", f"{action}.svg"))))
            each.setIconSize(QSize(11, 11))
            each.setAccessibleName(f"{action.title()} {title}")
            each.setProperty("quiet", True)
            each.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.controls = holder(row(self.floater, self.closer, spacing=0))
        parts = (self.title, self.note, *([tools] if tools else ()), self.controls) if has_heading else ()
        self._heading = holder(row(*parts, spacing=6, grow=self.note))
        self.setTitleBarWidget(self._heading)
        self.topLevelChanged.connect(self._fit_heading)

    def bring_up(self) -> None:
        self.show()
        self.raise_()

    def _fit_heading(self, is_floating: bool) -> None:
        """The system's own title bar moves a window between screens best."""
        self.setTitleBarWidget(None if is_floating else self._heading)  # type: ignore[arg-type]


class Panes(QMainWindow):
    def __init__(
        self,
        center: QWidget,
        least_width: Callable[[], int],
        assembly: Pane,
        registers: Pane,
        panels: Pane,
        details: Pane,
        options: Pane,
    ) -> None:
        super().__init__()
        self.setWindowFlags(Qt.WindowType.Widget)
        self.all = (assembly, registers, panels, details, options)
        self.assembly, self.registers, self.panels, self.details, self.options = self.all
        self.setDockOptions(QMainWindow.DockOption.AllowNestedDocks | QMainWindow.DockOption.AllowTabbedDocks)
        self.setCentralWidget(center)
        self.setCorner(Qt.Corner.BottomRightCorner, _Area.RightDockWidgetArea)
        self.setTabPosition(_Area.AllDockWidgetAreas, QTabWidget.TabPosition.North)
        self._least_width = least_width  # of the center
        self._unfolded: QByteArray | None = None  # the layout to go back to, while the panes share one column
        self._is_assembly_wide = False
        self._floating: list[Pane] = []
        self._is_roomy, self._lines_below = False, 0
        self._before_the_drag: dict[Pane, QSize] = {}
        self.reset()
        self.restoreState(remembered_bytes(_KEY), _VERSION)
        self._shares |= _remembered_shares()
        for pane in self.all:
            pane.dockLocationChanged.connect(lambda _, pane=pane: self._keep_shares_after_a_drop(pane))
            pane.visibilityChanged.connect(self._fit_titles)
            pane.toggleViewAction().triggered.connect(self.share_out)

    def reset(self) -> None:
        self._is_arranged, self._unfolded = False, None
        for pane in self.all:
            pane.setFloating(False)
            self.removeDockWidget(pane)
        self.addDockWidget(_Area.RightDockWidgetArea, self.assembly)
        self.splitDockWidget(self.assembly, self.panels, _ACROSS)
        for pane in (self.assembly, self.panels):
            pane.show()
        self.splitDockWidget(self.assembly, self.registers, _DOWN)
        self.addDockWidget(_Area.BottomDockWidgetArea, self.details)
        self.registers.show()
        self.tabifyDockWidget(self.registers, self.options)
        for pane in self.all:
            pane.setVisible(pane is not self.options)
        self._shares = {pane.objectName(): share for pane, share in zip(self.all, _USUAL_SHARES, strict=True)}
        self._is_arranged = True
        self.share_out()

    def _docked(self) -> list[Pane]:
        return [each for each in self.all if not each.isHidden() and not each.isFloating()]

    def _beside(self) -> list[Pane]:
        sides = (_Area.LeftDockWidgetArea, _Area.RightDockWidgetArea)
        return [each for each in self.all if not each.isFloating() and self.dockWidgetArea(each) in sides]

    def _fit_titles(self) -> None:
        """A tab has the title already."""
        for pane in (each for each in self.all if each.title.parent()):
            pane.title.setHidden(any(not each.isHidden() for each in self.tabifiedDockWidgets(pane)))

    def _letters(self, count: int) -> int:
        return self.fontMetrics().horizontalAdvance("0") * count

    def least_width(self) -> int:
        """For the editor and one column."""
        return self._least_width() + _GAP + self._letters(_LEAST_LETTERS)

    def _set_folded(self, is_folded: bool) -> None:
        """Where two columns would squeeze the editor, the panes beside it become the tabs of one."""
        if is_folded == (self._unfolded is not None):
            return
        self._is_arranged, hidden = False, [each.isHidden() for each in self.all]
        if self._unfolded is None:
            self._unfolded, beside = self.saveState(_VERSION), self._beside()
            for pane in beside[1:]:
                self.removeDockWidget(pane)
            for pane in beside[1:]:
                self.tabifyDockWidget(beside[0], pane)
        else:
            self.restoreState(self._unfolded, _VERSION)
            self._unfolded = None
        for pane, is_hidden in zip(self.all, hidden, strict=True):
            pane.setHidden(is_hidden)
        for pane in (self.assembly, self.options):
            pane.raise_()
        self._is_arranged = True

    def share_out(self) -> None:
        if not (self._is_arranged and self.isVisible()):
            return
        wanted = _LETTERS_OF_PANELS + (_LEAST_LETTERS if self._is_assembly_wide else 0)
        self._set_folded(self.width() < self.least_width() + _GAP + self._letters(wanted))
        docked = self._docked()
        widths = {each: round(self._shares[each.objectName()][0] * self.width()) for each in docked}
        heights = {each: self._shares[each.objectName()][1] for each in docked}
        if self._is_roomy and self.details in docked:
            least = min(_MOST_ROOM, self._lines_below * self.fontMetrics().height() / self.height())
            heights[self.details] = max(heights[self.details], _ROOMY, least)
        beside = [each for each in self._beside() if each in docked]
        room = self.width() - self._least_width() - _GAP
        if self._unfolded is None and self.panels in beside:
            beside.remove(self.panels)
            widths[self.panels] = min(widths[self.panels], room - _GAP - self._letters(_LEAST_LETTERS))
            room -= max(widths[self.panels], self.panels.minimumSizeHint().width()) + _GAP
        assembly = round(_WIDE_ASSEMBLY * self.width()) if self._is_assembly_wide else 0
        for pane in beside:
            widths[pane] = room if self._unfolded is not None else min(room, max(assembly, widths[pane]))
        if docked:
            self.resizeDocks(docked, [max(1, each) for each in widths.values()], _ACROSS)
            self.resizeDocks(docked, [round(each * self.height()) for each in heights.values()], _DOWN)

    def _keep_shares(self, before: Mapping[Pane, QSize]) -> None:
        """Only what the user has dragged, so that a spell in a small window changes nothing for good."""
        hidden = [each.objectName() for each in self.all if each.isHidden()]
        for pane in self._docked():
            if self._unfolded is not None and pane is not self.details:
                continue
            name, old = pane.objectName(), before.get(pane, QSize())
            width, height = self._shares[name]
            if pane.height() != old.height():
                height = pane.height() / self.height()
                self._is_roomy &= pane is not self.details
            if pane.width() != old.width():
                own = pane.width() / self.width()
                in_its_column = (each for each in hidden if self._shares[each][0] == width)
                self._shares |= {each: (own, self._shares[each][1]) for each in in_its_column}
                width = own
            self._shares[name] = width, height

    def _keep_shares_after_a_drop(self, pane: Pane) -> None:
        if self.isVisible() and self._is_arranged:
            below = {} if pane is self.details else {self.details: self.details.size()}
            QTimer.singleShot(0, self, partial(self._keep_shares, below))

    def event(self, event: QEvent) -> bool:
        if event.type() == QEvent.Type.MouseButtonPress:
            self._before_the_drag = {each: each.size() for each in self.all}
        is_handled = super().event(event)
        if is_handled and event.type() == QEvent.Type.MouseButtonRelease:  # of a line between panes
            self._keep_shares(self._before_the_drag)
        return is_handled

    def resizeEvent(self, event: QResizeEvent) -> None:
        """Qt gives all of a change in size to the editor. Here the panes keep their shares."""
        super().resizeEvent(event)
        self.share_out()

    def showEvent(self, event: QShowEvent) -> None:
        self.share_out()

    def toggle_options(self) -> None:
        if self.options.visibleRegion().isEmpty():
            self.show_options()
        else:
            self.options.hide()
            self.assembly.raise_()

    def show_options(self) -> None:
        self.options.bring_up()
        self.share_out()

    def widen_assembly(self, is_needed: bool) -> None:
        self._is_assembly_wide = is_needed
        self.share_out()

    def set_room_below(self, is_needed: bool, lines: int) -> None:
        """For a form or a table. The editor gets its height back afterwards."""
        self._is_roomy, self._lines_below = is_needed, lines
        self.share_out()

    def set_in_use(self, in_use: bool) -> None:
        """A floating pane must not linger beside a profile."""
        for pane in self._floating if in_use else ():
            pane.show()
        self._floating = (
            [] if in_use else [*self._floating, *(each for each in self.all if each.isFloating() and each.isVisible())]
        )
        for pane in self._floating:
            pane.hide()

    def remember(self) -> None:
        self.set_in_use(True)
        self._set_folded(False)
        remember(_KEY, self.saveState(_VERSION))
        remember(_SHARES_KEY, msgspec.json.encode(self._shares).decode())
        self.set_in_use(False)


def _remembered_shares() -> dict[str, tuple[float, float]]:
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(remembered_text(_SHARES_KEY), type=dict[str, tuple[_Share, _Share]])
    return {}
