"""Really recompiling under each register cap, define, group size, wave size or compiler."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from viewer.compilers.request import Build
from viewer.gui.compare.members import Member
from viewer.gui.jobs import Control, Job
from viewer.gui.state.document import Shown
from viewer.gui.theme import theme
from viewer.gui.tuning.common import buildable, results_column
from viewer.gui.tuning.sweep_plot import SweepPlot
from viewer.gui.widgets.basics import STRETCH, Label, button, holder, line_edit, row
from viewer.gui.widgets.tables import TextCell, TextTable
from viewer.model.advice.change import Plan, label_of
from viewer.model.errors import InputError
from viewer.model.gpus.device import terms
from viewer.model.kernels.kernel import Kernel
from viewer.model.occupancy.result import occupancy
from viewer.model.occupancy.verdict import verdict
from viewer.model.wording import capitalised, duration, number
from viewer.tuning.sweeps import sweep as sweeps
from viewer.tuning.sweeps.sweep import UNTIMED, Point, measured_time

_Variants = Callable[[Build, Kernel, str], list[Plan]]
_DEFINE = "Sweep values"
KINDS: dict[str, _Variants] = {
    "Sweep register caps": lambda made, kernel, _: sweeps.cap_variants(made.request, kernel),
    _DEFINE: sweeps.value_variants,
    "Sweep group sizes": lambda made, kernel, _: sweeps.group_size_variants(made.request, kernel),
    "Sweep wave sizes": lambda made, kernel, _: sweeps.wave_size_variants(made.request, kernel),
    "Sweep compilers": lambda made, kernel, _: sweeps.compiler_variants(made.request, kernel),
}
_INVITATION = (
    "A sweep recompiles this kernel several ways, and shows what each build gains and spills. The file stays as it is."
)


class SweepView(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.points: dict[int, Point] = {}
        self._labels: list[str] = []
        self._view: Shown | None = None
        self._snapshot: object = None
        self._kernel: Kernel | None = None
        self._finished: dict[Kernel, tuple[list[str], dict[int, Point], str]] = {}
        self._kind = next(iter(KINDS))
        self.values = line_edit("Names and values", "TILE=8,16,32 DEPTH=2,4")
        self.run = button("Sweep", self._start, "primary")
        self.copy = button(
            "Copy attribute", self._copy, explanation="The attribute or flag that gives the selected build."
        )
        self.compare = button("Compare", self._compare, explanation="Open the selected builds beside this kernel.")
        self.message, self.plot, self.table = Label(tone="muted", wrap=True), SweepPlot(), TextTable("Sweep")
        self._results = holder(row(self.plot, self.table))
        self.plot.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * 38)
        self.controls = holder(row(self.values, self.run, STRETCH, self.copy, self.compare, spacing=6))
        self.setLayout(results_column(self._results, self.message))
        self.values.hide()
        self._job = Job(self)
        self._job.done.connect(self._conclude)
        self._job.failed.connect(self._show_failure)
        self.values.returnPressed.connect(self._start)
        self.table.activated.connect(self._compare)
        self.table.selectionModel().selectionChanged.connect(self._enable_buttons)
        theme().changed.connect(self._draw)

    def set_kind(self, kind: str) -> None:
        self._kind = kind
        self.values.setVisible(kind == _DEFINE)

    def show_kernel(self, view: Shown) -> None:
        self._view = view
        # Results for other text or options would be mistaken for this build's.
        if self._snapshot != (snapshot := (view.document.texts, view.document.options)):
            self._snapshot, self._finished = snapshot, {}
            self._kernel = None
        if self._kernel != view.real:
            self._kernel = view.real
            self._job.cancel()
            self._labels, self.points, message = self._finished.get(view.real, ([], {}, _INVITATION))
            self.message.setText(message)
        self._draw()

    def _start(self) -> None:
        view = self._view
        made = view.document.build_of(view.real) if view and buildable(view) else None
        if view is None or made is None:
            self.message.setText("The source has to build first.")
            return
        variants_of, text = KINDS[self._kind], self.values.text()

        def work(control: Control) -> None:
            variants = variants_of(made, view.real, text)
            control.deliver(partial(self._begin, variants))
            sweeps.sweep(
                made.request, variants, lambda point: control.deliver(partial(self._add, point)), control.cancel
            )

        self.message.setText("Compiling…")
        self._job.start(work)

    def _begin(self, variants: Sequence[Plan]) -> None:
        self._labels, self.points = [label_of(variant) for variant in variants], {}
        self._draw()

    def _add(self, point: Point) -> None:
        self.points[point.position] = point
        self.message.setText(f"Compiling… {len(self.points)} of {len(self._labels)} done")
        self._draw()

    def _show_failure(self, error: InputError) -> None:
        self._begin([])
        self.message.setText(str(error))

    def _conclude(self) -> None:
        assert self._view
        kernel, words = self._view.real, terms(self._view.real.device)
        if [point.is_uncapped for point in self.points.values()] == [True]:
            self.message.setText(f"No cap is worth trying: {verdict(kernel)}.")
        else:
            marked = any(point.free_gains for point in self.points.values())
            self.message.setText(f"★ gains {words.wave}s with no spills. {UNTIMED}" if marked else UNTIMED)
        self._finished[kernel] = self._labels, self.points, self.message.text()

    def _draw(self) -> None:
        for widget in (self.plot, self.table):
            widget.setVisible(bool(self._labels))
        if self._view and self._labels:
            words = terms(self._view.real.device)
            profiled = _profiled(self._view)
            titles = (
                "Build",
                capitalised(words.registers),
                f"{capitalised(words.wave)}s",
                "Spills",
                "Scratch",
                "Time",
                "To paste",
            )
            self.table.fill(titles, len(self._labels), partial(self._cells, profiled), right_aligned=range(1, 6))
            self.plot.draw(self._labels, self.points)
        self._enable_buttons()

    def _cells(self, profiled: Sequence[Kernel], position: int) -> list[TextCell]:
        point, label = self.points.get(position), self._labels[position]
        if point is None or not point.kernels:
            outcome = TextCell(point.error or "", "bad") if point else TextCell("compiling…", "muted")
            return [TextCell(label, "bad" if point else "", outcome.text), *[TextCell("")] * 5, outcome]
        kernel = point.kernels[0]
        result, time = occupancy(kernel), measured_time(kernel, profiled)
        amounts = [kernel.registers, result and result.waves_per_cu, kernel.spills, kernel.scratch]
        tones = ("", "good" if point.free_gains else "", "limiting" if kernel.spills else "", "")
        return [
            TextCell(
                f"{label} ★" if point.free_gains else label, tones[1], "\n".join((verdict(kernel), *kernel.notes))
            ),
            *(
                TextCell("?" if amount is None else number(amount), tone)
                for amount, tone in zip(amounts, tones, strict=True)
            ),
            TextCell("untimed", "muted")
            if time is None
            else TextCell(duration(time), "", "Per launch, from an open profile."),
            TextCell(point.snippet or ""),
        ]

    def _selected(self) -> list[Point]:
        return [point for n in self.table.selected_rows() if (point := self.points.get(n)) and point.kernels]

    def _enable_buttons(self) -> None:
        selected = self._selected()
        self.copy.setEnabled(len(selected) == 1 and bool(selected[0].snippet))
        self.compare.setEnabled(bool(selected))

    def _copy(self) -> None:
        QGuiApplication.clipboard().setText(self._selected()[0].snippet or "")

    def _compare(self) -> None:
        if self._view and (selected := self._selected()):
            document = self._view.document
            profiled = _profiled(self._view)
            builds = [Member(point.label, _timed(point.kernels[0], profiled)) for point in selected]
            document.comparison_wanted.emit([Member.following(document, self._view.key), *builds])


def _profiled(view: Shown) -> list[Kernel]:
    return [
        kernel for each in view.document.neighbours() for line in each.rows.values() if (kernel := line.kernel).time_ns
    ]


def _timed(kernel: Kernel, profiled: Sequence[Kernel]) -> Kernel:
    time = measured_time(kernel, profiled)
    return kernel if time is None else replace(kernel, time_ns=round(time))
