"""A source beside its assembly and its live registers. Choosing a place in one shows it in the other two."""

from collections.abc import Callable, Collection
from typing import TYPE_CHECKING

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QWidget

from viewer.compilers.listing import Place
from viewer.compilers.paths import real_path
from viewer.compilers.request import Build, Diagnostic
from viewer.gui.source.assembly_view import SIGNS
from viewer.gui.source.code_pane import CodePane
from viewer.gui.source.editor import Heat
from viewer.gui.source.listings import Listings
from viewer.gui.source.options_form import OptionsForm
from viewer.gui.source.panes import Pane, Panes
from viewer.gui.source.problems_tab import TONES
from viewer.gui.source.registers_pane import RegistersPane
from viewer.gui.source.zoom import zoom
from viewer.gui.state.sources.inspector import Inspector
from viewer.gui.state.sources.source_document import SourceDocument
from viewer.gui.widgets.basics import card, column, empty_label, holder, scrolled
from viewer.model.kernels.kernel import Kernel
from viewer.model.wording import counted

if TYPE_CHECKING:
    from viewer.tuning.registers.live_values import Held
    from viewer.tuning.registers.pressure import Pressure


class Workbench(QWidget):
    problems_found = Signal()
    arguments_wanted = Signal(str)  # the kernel's name

    def __init__(self) -> None:
        super().__init__()
        self.document: SourceDocument | None = None
        self.pressure: Pressure | None = None
        self._kernel: Kernel | None = None
        self._follows_cursor = False  # until the user chooses a line, the peak is what is shown
        self._is_new_kernel = False
        self.code, self.listings, self.registers, self.form = CodePane(), Listings(), RegistersPane(), OptionsForm()
        self.editor, self.assembly, self.inspector = self.code.editor, self.listings.final, Inspector(self)
        self.no_assembly = empty_label("There is no assembly to show yet.")
        self.no_panels = empty_label("The panels appear once the source has built.")
        self.panels_place, self.details_place = column(self.no_panels), column()
        self._options = scrolled(self.form)
        self._options.setMinimumWidth(self.fontMetrics().horizontalAdvance("0") * 44)
        self.panes = Panes(
            self.code,
            self.editor.least_width,
            Pane("Assembly", card(column(self.no_assembly, self.listings, margin=3)), tools=self.listings.tools),
            Pane("Live registers", card(column(self.registers))),
            Pane("Occupancy", holder(self.panels_place)),
            Pane("Details", holder(self.details_place), has_heading=False),
            Pane("Options", card(column(self._options, margin=3))),
        )
        self.setLayout(column(self.panes))
        zoom().changed.connect(self.panes.share_out)
        self.code.file_changed.connect(self._annotate)
        self.code.line_chosen.connect(self._follow_cursor)
        self.editor.blockCountChanged.connect(self._lines_moved)
        self.assembly.row_chosen.connect(self._show_instruction)
        self.listings.place_chosen.connect(self._show_place)
        self.listings.switch.toggled.connect(self.panes.widen_assembly)
        self.registers.row_chosen.connect(self._show_instruction)
        self.registers.held_chosen.connect(self._show_held)
        self.inspector.measured.connect(self._show_pressure)
        self.inspector.waited.connect(lambda seconds: self._say(f"Listing the code… {seconds} s"))
        self.inspector.failed.connect(lambda error: self._show_nothing(str(error)))
        self.inspector.branches_found.connect(self.editor.dim)
        for pane in (self.panes.assembly, self.panes.registers):
            pane.toggleViewAction().triggered.connect(self._inspect)

    @property
    def is_being_edited(self) -> bool:
        return bool(self.code.buffer and self.code.buffer.unsaved)

    def show_document(self, document: SourceDocument | None) -> None:
        if document is self.document:
            return
        for each, method in ((self.document, "disconnect"), (document, "connect")):
            for signal, slot in self._links(each) if each else ():
                getattr(signal, method)(slot)
        self.document, self._kernel = document, None
        self._show_nothing("The code is listed once the source has built.")
        self.code.show_document(document)
        self.panes.set_in_use(document is not None)
        self._show_build()

    def _links(self, document: SourceDocument) -> list[tuple[object, Callable[..., None]]]:
        return [
            (document.status_changed, self.code.show_status),
            (document.build_changed, self._show_build),
            (document.options_changed, self._show_options),
            (document.instance_wanted, self._ask_for_instance),
            (document.arguments_wanted, self._ask_for_arguments),
            (document.buffers.edited, self.inspector.stop),
        ]

    def show_kernel(self, kernel: Kernel | None) -> None:
        old, self._kernel = self._kernel, kernel
        self.no_panels.setVisible(kernel is None)
        is_another = kernel and (old is None or (old.name, old.source_path) != (kernel.name, kernel.source_path))
        if is_another:
            self._show_nothing("Listing the code…")
        elif kernel is None:
            self._show_nothing("The code is listed once the source has built.")
        if kernel and self.document:
            self._go_to_kernel(self.document, kernel)
        self._show_options()
        self._inspect()

    def _go_to_kernel(self, document: SourceDocument, kernel: Kernel) -> None:
        """Only once, so that the user comes back to the lines that they left."""
        if document.on_screen != document.buffers.shown_for and (path := document.file_at(kernel.source_path)):
            document.buffers.shown_for = document.on_screen
            # A kernel that changes its name under the user's typing must not pull the cursor away.
            self._is_new_kernel = not (self.editor.hasFocus() and self.is_being_edited)
            if self._is_new_kernel:
                self._follows_cursor = False
                self.code.show_place(path, kernel.source_line)

    def _build(self) -> Build | None:
        return self.document.build_of(self._kernel) if self.document else None

    def _inspect(self) -> None:
        is_wanted = not (self.panes.assembly.isHidden() and self.panes.registers.isHidden())
        if self.inspector.look_at(self._build() if is_wanted else None, self._kernel) and self.pressure:
            self.panes.assembly.note.set_line("Updating…")

    def _show_options(self) -> None:
        self.form.show_document(self.document, self._kernel)

    def _ask_for_instance(self, template: str) -> None:
        self.panes.show_options()
        self.form.ask_for_instance(template)
        self._options.ensureWidgetVisible(self.form.instances)

    def _ask_for_arguments(self, kernel: str) -> None:
        self.arguments_wanted.emit(kernel)

    def _show_build(self) -> None:
        self._show_options()
        self._inspect()
        self._mark_diagnostics()
        self._find_branches()
        if self.document and self.document.has_problems:
            self.problems_found.emit()

    def _find_branches(self) -> None:
        document, path = self.document, self.code.path
        builds = [self._build(), *document.good.builds] if document and document.good and not document.stale else []
        readers = (
            each
            for each in builds
            if each and each.kernels and path in (real_path(each.request.path), *each.dependencies)
        )
        self.inspector.look_at_file(next(readers, None), path)

    def _mark_diagnostics(self) -> None:
        found = reversed(self.document.diagnostics) if self.document else ()
        own = (each for each in found if real_path(each.path) == self.code.path and each.severity != "note")
        self.editor.mark_lines({each.line: TONES[each.severity] for each in own if each.line})

    def show_diagnostic(self, diagnostic: Diagnostic) -> None:
        self.code.show_place(diagnostic.path, diagnostic.line, diagnostic.column)
        self.editor.setFocus()

    def _say(self, text: str) -> None:
        self.panes.assembly.note.set_line(text)
        if self.pressure is None:
            self.registers.show_message(text)

    def _show_nothing(self, text: str) -> None:
        self.pressure = None
        self.listings.show_pressure(None, None)
        self.no_assembly.show()
        self.editor.show_heat({})
        self.registers.show_message(text)
        self.panes.assembly.note.set_line("")

    def _show_pressure(self, pressure: "Pressure") -> None:
        if self.pressure:
            self.inspector.let_go_of(self.pressure)
        self.pressure, size = pressure, pressure.kernel.code_size
        self.no_assembly.hide()
        self.listings.show_pressure(pressure, self._build())
        self.registers.show_pressure(pressure, later=self.is_being_edited)
        count = pressure.instructions
        facts = (counted(count, "instruction") if count else "", f"{size:,} bytes" if size else "")
        self.panes.assembly.note.set_line(" · ".join(filter(None, facts)))
        self._show_heat()
        if self._follows_cursor:
            self._follow_cursor()
        elif pressure.listing.has_live:
            self._link(
                pressure.rows.get(pressure.peak_places[0], ()) if pressure.peak_places else (), pressure.peak_row
            )
            here = next((each for each in pressure.peak_places if real_path(each.path) == self.code.path), None)
            if here and self._is_new_kernel:
                self.editor.scroll_to(here.line)
        self._is_new_kernel = False

    def _annotate(self) -> None:
        self._mark_diagnostics()
        self._show_heat()
        self._find_branches()

    def _own(self, places: Collection[Place]) -> list[Place]:
        """Those in the file that is shown."""
        paths = {path for path in {each.path for each in places} if real_path(path) == self.code.path}
        return [each for each in places if each.path in paths]

    def _show_heat(self) -> None:
        pressure, heat = self.pressure, dict[int, Heat]()
        if pressure:
            signs = {each.line: "▲" for each in self._own(pressure.peak_places)}
            for place in self._own(pressure.spill_lines):
                kinds = pressure.spill_lines[place]
                signs[place.line] = "↕" if len(kinds) > 1 else "".join(map(SIGNS.__getitem__, kinds))
            peak, files = pressure.peak, pressure.live_by_file
            for path in (each for each in files if real_path(each) == self.code.path):
                heat |= {line: Heat(live, peak, signs.get(line, "")) for line, live in files[path].items()}
        self.editor.show_heat(heat)

    def _lines_moved(self) -> None:
        """What was known by line number is wrong until the next build."""
        self.editor.show_heat({})
        self.editor.dim(())

    def _link(self, rows: Collection[int], current: int | None) -> None:
        self.assembly.show_rows(set(rows), current)
        self.listings.follow(current)
        self.registers.show_row(current)

    def _follow_cursor(self) -> None:
        self._follows_cursor = True
        if pressure := self.pressure:
            line = self.editor.line
            places = self._own([each for each in pressure.rows if each.line == line])
            rows = [row for place in places for row in pressure.rows[place]]
            self._link(rows, max(rows, key=pressure.live.__getitem__, default=None))

    def _show_instruction(self, row: int) -> None:
        assert self.pressure
        lines = self.pressure.listing.lines
        place = next((lines[each].places[0] for each in range(row, -1, -1) if lines[each].places), None)
        self._show(place, self.pressure.rows.get(place, ()) if place else (), row)

    def _show_place(self, place: Place) -> None:
        assert self.pressure
        rows = self.pressure.rows.get(place, ())
        self.code.show_place(place.path, place.line)
        self.assembly.show_rows(set(rows), first := next(iter(rows), None))
        self.registers.show_row(first)

    def _show_held(self, held: "Held") -> None:
        self._show(held.place, held.rows, next(iter(held.rows), None))

    def show_peak(self) -> None:
        if self.pressure and self.pressure.listing.has_live:
            self._show_instruction(self.pressure.peak_row)

    def _show(self, place: Place | None, rows: Collection[int], current: int | None) -> None:
        if place:
            self.code.show_place(place.path, place.line)
        self._link(rows, current)
