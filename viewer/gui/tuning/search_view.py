"""The search for more waves: its builds as they come, the change behind each, and applying one."""

from collections.abc import Sequence
from functools import partial

from PySide6.QtCore import Signal
from PySide6.QtGui import QActionGroup, QGuiApplication, QResizeEvent
from PySide6.QtWidgets import QMenu, QSizePolicy

from viewer.compilers.inputs.source_text import source_text
from viewer.compilers.locating import relative_to
from viewer.compilers.settings import FAST_MATH, RESTRICT
from viewer.gui.compare.members import Member
from viewer.gui.state.document import Shown
from viewer.gui.state.sources.applying import Applied
from viewer.gui.tuning.builds_plot import BuildsPlot
from viewer.gui.tuning.change_view import ChangeView
from viewer.gui.tuning.outcome_view import OutcomeView
from viewer.gui.widgets.basics import STRETCH, button, column, holder, line_edit, row, scrolled
from viewer.languages import language_of
from viewer.model.errors import InputError
from viewer.tuning.changes.change import defining_file
from viewer.tuning.changes.values import ValueSpace, split_values
from viewer.tuning.search.outcome_reports import recipe
from viewer.tuning.search.rounds import USUAL_BUDGET, Wishes

_ALLOWANCES = {
    FAST_MATH: "Try fast math, which changes results",
    RESTRICT: "Try restrict, which assumes that pointers never overlap",
}
_BUDGETS = (20, USUAL_BUDGET, 100, 400)
_VALUES_TIP = "Defines, constants or template arguments to vary, with a space between two: TILE=8,16 DEPTH=2,4"

_INVITATION = (
    "The search builds this kernel with other {}. It keeps the smallest change for each gain that brings no new "
    "spills. Your files stay as they are."
)


class SearchView(OutcomeView):
    invitation = ""
    room_changed = Signal()

    def __init__(self) -> None:
        super().__init__()
        self._applied: Applied | None = None
        self.run = button("Search", self.start, "primary")
        self.values = line_edit("Values to vary", "Also vary: TILE=8,16", _VALUES_TIP)
        self.where = line_edit(
            "Restriction", "Only where: ROWS * COLUMNS <= 64", "Combinations that fail this are not built."
        )
        self.constants = button(
            "Constants", lambda: None, "link", "Vary this kernel's own constants, with likely values."
        )
        self.constants.setMenu(QMenu(self))
        self.constants.menu().aboutToShow.connect(self._offer_constants)
        self.plot = BuildsPlot()
        self.plot.chosen.connect(self.table.selectRow)
        more, menu = button("More", lambda: None, "link"), QMenu(self)
        more.setMenu(menu)
        self.allowances = {name: menu.addAction(title) for name, title in _ALLOWANCES.items()}
        menu.addSeparator()
        self.budgets = QActionGroup(self)
        for budget in _BUDGETS:
            self.budgets.addAction(menu.addAction(f"At most {budget} builds")).setData(budget)
        for action in (*self.allowances.values(), *self.budgets.actions()):
            action.setCheckable(True)
            action.setChecked(action.data() == USUAL_BUDGET)
        self.apply = button(
            "Apply", self._apply, explanation="Make this change in the editor and the options. No file is saved."
        )
        self.undo = button("Undo", self._undo)
        self.copy = button("Copy", self._copy, "link", "Copy the selected build's flags and patch.")
        self.compare = button("Compare", self._compare, "link", "Open the selected build beside this kernel.")
        actions = (self.copy, self.compare, self.apply, self.undo)
        self.controls = holder(row(self.run, self.stop, self.values, self.constants, more, spacing=8, grow=self.values))
        self.change = ChangeView()
        self.plot.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 30)
        self.show_plot = button("Plot", self._fit_plot, "link", "Show each build's waves against its size of code.")
        self.show_plot.setCheckable(True)
        notes = scrolled(column(self.message, self.change, STRETCH, spacing=4))
        notes.setFrameShape(notes.Shape.NoFrame)
        texts = column(self.table, notes, spacing=6)
        for part, share in ((self.table, 5), (notes, 3)):
            part.setSizePolicy(QSizePolicy.Policy.Preferred, QSizePolicy.Policy.Ignored)
            texts.setStretchFactor(part, share)
        results = row(texts, self.plot, spacing=6, grow=texts)
        buttons = row(self.timing_row, STRETCH, self.show_plot, *actions)
        self.setLayout(column(self.where, results, buttons, spacing=6, grow=results))
        self.where.hide()
        self.values.textChanged.connect(lambda text: self.where.setVisible(len(split_values([text])) > 1))
        self.where.returnPressed.connect(self.run.click)
        self.values.returnPressed.connect(self.run.click)
        self.table.selectionModel().selectionChanged.connect(self.enable_buttons)
        self.table.activated.connect(self._compare)

    def show_kernel(self, view: Shown) -> None:
        language = language_of(view.real)
        self.invitation = _INVITATION.format(language.searched)
        self.values.setPlaceholderText(f"Also vary: {language.values_to_vary}")
        for action in self.allowances.values():
            action.setVisible(language.takes_option("allowances"))
        super().show_kernel(view)

    def _offer_constants(self) -> None:
        menu, made = self.constants.menu(), self.made
        menu.clear()
        offered = ValueSpace(made, self.view.real).offered() if made and self.view else {}
        texts = [f"{name}={','.join(values)}" for name, values in offered.items()]
        menu.addAction(
            "All of these" if texts else "It has none to offer", partial(self._add_values, texts)
        ).setEnabled(bool(texts))
        for text in texts:
            menu.addAction(text.replace("=", " = ").replace(",", ", "), partial(self._add_values, [text]))

    def _add_values(self, texts: Sequence[str]) -> None:
        by_name = {each.partition("=")[0]: each for each in (*split_values([self.values.text()]), *texts)}
        self.values.setText(" ".join(by_name.values()))

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._fit_plot()
        super().resizeEvent(event)

    def _fit_plot(self) -> None:
        """In a narrow pane it would push the table's columns out of view, so there it comes on request."""
        is_wide = self.width() > 3 * self.plot.width()
        self.show_plot.setVisible(bool(self.builds) and not is_wide)
        self.plot.setVisible(bool(self.builds) and (is_wide or self.show_plot.isChecked()))

    def start(self) -> None:
        if not (self.view and (made := self.made)):
            self.message.say("The source has to build first.")
            return
        document, self._applied = self.view.document, None
        neighbours = [each.kernel for each in document.rows.values() if document.build_of(each.kernel) is made]
        where = [self.where.text()] if self.where.isVisible() and self.where.text().strip() else []
        allowed = [name for name, box in self.allowances.items() if box.isChecked()]
        self.tuner.search(
            made,
            self.view.real,
            neighbours,
            Wishes(self.budgets.checkedAction().data(), [self.values.text()], allowed, where),
        )

    def draw(self) -> None:
        had_builds = bool(self.builds)
        super().draw()
        self._fit_plot()
        if had_builds != bool(self.builds):
            self.room_changed.emit()
        self.timing_row.setVisible(bool(self.builds))
        if self._applied and self._applied.can_undo:
            self.message.say(f"Applied: {self._applied.label}. No file has been saved.", "")

    def enable_buttons(self) -> None:
        super().enable_buttons()
        outcome, chosen = self.tuner.outcome, self.selected()
        is_a_change, can_undo = bool(chosen and chosen.moves), bool(self._applied and self._applied.can_undo)
        self.run.setVisible(not self.tuner.running)
        self.undo.setVisible(can_undo)
        for each in (self.apply, self.copy, self.compare):
            each.setVisible(len(self.builds) > 1 and not can_undo)
            each.setEnabled(is_a_change)
        self.apply.setEnabled(is_a_change and self.made is not None)
        self.change.setVisible(len(self.builds) > 1)
        if outcome and chosen:
            self.change.show_change(outcome, chosen)
            self.plot.draw(outcome, self.builds, chosen)

    def _apply(self) -> None:
        if self.view and (source := self.view.document.source) and (chosen := self.selected()):
            self.tuner.stop()
            try:
                self._applied = Applied(source, chosen)
            except InputError as error:
                self.message.say(str(error), "bad")
            else:
                self.draw()

    def _undo(self) -> None:
        applied, self._applied = self._applied, None
        if applied and applied.can_undo:
            applied.undo()
        self.draw()

    def _copy(self) -> None:
        if chosen := self.selected():
            parts = (" ".join(chosen.flags), chosen.instance, chosen.configuration or chosen.patch)
            lines = recipe(chosen) if chosen.why_no_patch else filter(None, parts)
            QGuiApplication.clipboard().setText("\n".join(lines))

    def _compare(self) -> None:
        if self.view and (chosen := self.selected()) and chosen.moves:
            document, request = self.view.document, chosen.made.exact_request
            text = source_text(request, defining_file(request, chosen.kernel.source_path))
            texts = {
                **document.texts,
                **{relative_to(request.unit.root, path): each for path, each in chosen.texts.items()},
            }
            tuned = Member(chosen.label, chosen.kernel, text, made=chosen.made, texts=texts)
            document.comparison_wanted.emit([Member.following(document, self.view.key), tuned])
