"""Holding a kernel down at a chosen number of waves."""

from collections.abc import Iterator
from itertools import islice

from PySide6.QtWidgets import QComboBox, QWidget

from viewer.gui.jobs import Job
from viewer.gui.state.document import Shown
from viewer.gui.tuning.common import buildable, snippet_row
from viewer.gui.widgets.basics import STRETCH, Label, button, clear, column, row, scrolled
from viewer.languages import language_of
from viewer.model.advice.pin import Pin, pin, reachable_waves
from viewer.model.errors import InputError
from viewer.model.gpus.device import terms
from viewer.model.kernels.kernel import Kernel
from viewer.model.occupancy.result import occupancy
from viewer.model.occupancy.what_if import with_changes
from viewer.model.wording import number
from viewer.tuning.changes.trials import confirm_pin
from viewer.tuning.sweeps.pins import confirmation, pin_sentence, pin_ways

_MOST_MATCHES = 200


class PinTab(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.pin: Pin | None = None
        self._view: Shown | None = None
        self._supposed_lds = -1
        self._changes_before: dict[str, int] = {}
        self.waves, self.match = QComboBox(), QComboBox()
        self.waves.setAccessibleName("Waves to hold the kernel at")
        self.waves.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.match.setAccessibleName("Kernel to match")
        self.match.setPlaceholderText("or match that kernel…")
        self.match.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.match.setMinimumContentsLength(24)
        self.suppose = button("Show in the panels", self._suppose)
        self.confirm = button("Recompile to confirm", self._confirm)
        self.answer, self.outcome = Label(wrap=True, bold=True), Label(tone="accent", wrap=True)
        self._ways = column(spacing=3)
        controls = row(Label("Hold at"), self.waves, self.match, STRETCH, self.suppose, self.confirm)
        self.setLayout(column(scrolled(column(controls, self.answer, self.outcome, self._ways, STRETCH, margin=12))))
        self._job = Job(self)
        self._job.done.connect(self._show_confirmation)
        self._job.failed.connect(lambda error: self.outcome.show_text(str(error)))
        self.waves.activated.connect(lambda: self._hold(self.waves.currentData()))
        self.match.activated.connect(lambda: self._hold(self.match.currentData()))

    def show_kernel(self, view: Shown) -> None:
        """About the kernel as shown, but for the padding that this tab itself put into the panels."""
        changes = dict(view.document.what_ifs.get(view.key, {}))
        if self.pin and changes.get("lds") == self._supposed_lds:
            changes = self._changes_before
        kernel = with_changes(view.real, changes)
        same = self._view is not None and self._view.kernel == kernel
        self._view, self._changes_before = view._replace(kernel=kernel), changes
        self.match.clear()
        for label, count in _others(view):
            self.match.addItem(f"{label}: {number(count)}", count)
        self.match.setEnabled(self.match.count() > 0)
        if same:
            return
        words = terms(kernel.device)
        counts = list(reachable_waves(kernel)) if occupancy(kernel) else []
        self.waves.clear()
        for count in counts:
            self.waves.addItem(f"{words.waves(count)} per {words.cu}", count)
        self.waves.setEnabled(bool(counts))
        self._hold(counts[min(1, len(counts) - 1)] if counts else 1)

    def _hold(self, waves: float) -> None:
        assert self._view
        self._job.cancel()
        self.outcome.show_text("")
        clear(self._ways)
        self.waves.setCurrentIndex(self.waves.findData(waves))
        try:
            self.pin = held = pin(self._view.kernel, waves, language_of(self._view.kernel))
        except InputError as error:
            self.pin = None
            self.answer.setText(str(error))
        else:
            self.answer.setText(pin_sentence(held))
            for title, code in pin_ways(held):
                self._ways.addWidget(Label(title, "muted", wrap=True))
                self._ways.addWidget(snippet_row(code))
            for note in held.notes:
                self._ways.addWidget(Label(f"▲  {note}", "muted", wrap=True))
        self.suppose.setEnabled(bool(self.pin and self.pin.extra_lds))
        self.confirm.setVisible(self._view.document.has_source)
        self.confirm.setEnabled(bool(self.pin and self.pin.snippet))

    def _suppose(self) -> None:
        if self._view and self.pin:
            self._supposed_lds = self.pin.kernel.lds or 0
            self._view.document.change(self._view.key, {"lds": self._supposed_lds})

    def _confirm(self) -> None:
        view, held = self._view, self.pin
        if view and held and (request := buildable(view)):
            self.outcome.show_text("Compiling…")
            self._job.start(lambda control: confirm_pin(request, view.real, held, control.cancel))
        else:
            self.outcome.show_text("Confirming needs a source that builds. Reset any what-if first.")

    def _show_confirmation(self, built: Kernel) -> None:
        if self.pin and (result := occupancy(built)):
            self.outcome.show_text(confirmation(self.pin, result.waves_per_cu))


def _others(view: Shown) -> Iterator[tuple[str, float]]:
    """Other open kernels on the same kind of GPU, with their waves."""
    target = view.real.device and view.real.device.target
    for document in view.document.neighbours():
        for other in islice(document.rows.values(), _MOST_MATCHES):
            same_gpu = other.kernel.device and other.kernel.device.target == target
            if same_gpu and other.result and other.result.waves_per_cu and other.kernel is not view.real:
                yield document.label(other.key), other.result.waves_per_cu
