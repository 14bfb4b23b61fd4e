"""One resource's panel: its curve, its slider and its spin box."""

from PySide6.QtCore import QSignalBlocker, QSize, Qt, Signal
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QFrame, QGridLayout, QLayout, QSizePolicy, QSlider, QSpinBox, QStackedWidget, QWidget

from viewer.gui.glossary import DEFINITIONS
from viewer.gui.plots.figure import kernel_traces
from viewer.gui.plots.step_plot import frame_for, panel_title, read_out
from viewer.gui.plots.view import StepView
from viewer.gui.theme import colors
from viewer.gui.widgets.basics import Label, LineLabel, column, empty_label, restyle, row, tip
from viewer.gui.widgets.menus import add_action
from viewer.model.gpus.device import terms
from viewer.model.gpus.rules import LEAST_TENSOR_COLUMNS, LIMITER_OF
from viewer.model.kernels.kernel import CPU, Kernel
from viewer.model.occupancy.curves import axes
from viewer.model.occupancy.padding import padded_registers
from viewer.model.occupancy.result import occupancy
from viewer.model.occupancy.usage import usage
from viewer.model.occupancy.what_if import with_changes
from viewer.model.wording import counted, number

# Far enough past any device's limit to ask what goes wrong there.
_TYPED_LIMITS = {
    "registers": 512,
    "sgprs": 256,
    "lds": 999_999,
    "group_size": 4096,
    "cluster_size": 32,
    "tensor_columns": 1024,
}
_MOST_IN_ANY_ROW, _LEAST_WIDTH, _LEAST_HEIGHT = 4, 190, 115


class PanelRow(QWidget):
    """Side by side, in two rows where that is too narrow or, in a tall and narrow pane, one above the other."""

    moved = Signal(str, int)  # an axis and its new value
    export_wanted = Signal(object)  # an axis, or None for all

    def __init__(self) -> None:
        super().__init__()
        self.panels: dict[str, Panel] = {}  # by axis, each made when first needed
        self._shown: list[Panel] = []
        self._arranged: object = None
        self._grid = QGridLayout(self)
        self._grid.setContentsMargins(0, 0, 0, 0)
        self._grid.setSizeConstraint(QLayout.SizeConstraint.SetNoConstraint)

    def show_kernel(self, shown: Kernel, real: Kernel, ghost: Kernel | None) -> None:
        self._shown = [self.panels.get(axis) or self._add(axis) for axis in axes(shown)]
        for panel in self._shown:
            panel.show_kernel(shown, real, ghost)
        self._arrange()

    def _add(self, axis: str) -> "Panel":
        self.panels[axis] = panel = Panel(axis, self)
        panel.moved.connect(self.moved)
        panel.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        add_action(panel, "Export This Panel…", lambda: self.export_wanted.emit(axis))
        add_action(panel, "Export All Panels…", lambda: self.export_wanted.emit(None))
        return panel

    def minimumSizeHint(self) -> QSize:
        return QSize(200, 190)

    def resizeEvent(self, event: QResizeEvent) -> None:
        self._arrange()

    def _arrange(self) -> None:
        count, columns = len(self._shown), len(self._shown)
        if self.height() > self.width():
            columns = 1
        elif count > _MOST_IN_ANY_ROW and self.width() < count * _LEAST_WIDTH and self.height() >= 2 * _LEAST_HEIGHT:
            columns = -(-count // 2)
        if self._arranged == (self._shown, columns):
            return
        self._arranged = self._shown, columns
        for panel in self.panels.values():
            self._grid.removeWidget(panel)
            panel.setVisible(panel in self._shown)
        for at in range(max(self._grid.columnCount(), columns)):
            self._grid.setColumnStretch(at, int(at < columns))
        self._grid.setSpacing(8 if columns == count else 6)
        for at, panel in enumerate(self._shown):
            self._grid.addWidget(panel, *divmod(at, columns))
            panel.set_compact(columns < count, is_crowded=columns == 1 and count > _MOST_IN_ANY_ROW)


class Panel(QFrame):
    moved = Signal(str, int)  # the axis and its new value

    def __init__(self, axis: str, parent: QWidget) -> None:
        super().__init__(parent)
        self.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)  # all get the same room
        self.axis = axis
        self._kernel: Kernel | None = None
        self._step = 1
        self._hovering: int | None = None
        self.setProperty("card", True)
        self.title, self.flag = LineLabel(bold=True), Label("▲ LIMITING", "limiting", 0.85, bold=True)
        self.flag.setToolTip(tip(DEFINITIONS["limiter"]))
        self.read_out = LineLabel(tone="muted", scale=0.9)
        self.view = StepView(axis, show_y_title=axis == "registers", draggable=True)
        self.empty = empty_label()
        self._body = QStackedWidget()
        self._body.addWidget(self.view)
        self._body.addWidget(self.empty)
        self.slider, self.spin = QSlider(Qt.Orientation.Horizontal), QSpinBox()
        self.spin.setKeyboardTracking(False)
        self.spin.setAlignment(Qt.AlignmentFlag.AlignRight)
        self.spin.setSuffix(" B" if axis == "lds" else "")
        self.spin.setFixedWidth(self.fontMetrics().horizontalAdvance("000000 B" if axis == "lds" else "0000") + 28)
        self.spin.setToolTip(tip(DEFINITIONS[axis]))
        heading, controls = row(self.title, self.flag, grow=self.title), row(self.slider, self.spin, grow=self.slider)
        self.setLayout(column(heading, self.read_out, self._body, controls, margin=9, spacing=2, grow=self._body))
        self.slider.valueChanged.connect(self._snap_to)
        self.view.dragged.connect(self._snap_to)
        self.spin.valueChanged.connect(self._typed)
        self.view.hovered.connect(self._hover)

    def set_compact(self, is_compact: bool, is_crowded: bool) -> None:
        self.view.setMinimumHeight(40 if is_compact else 110)
        self.view.plot.set_compact(is_compact)
        if layout := self.layout():
            edge = 2 if is_crowded else 4
            layout.setContentsMargins(*((8, edge, 8, edge) if is_compact else (9, 9, 9, 9)))
            layout.setSpacing(0 if is_crowded else 2)

    def _snap_to(self, value: int) -> None:
        """The pointer is too coarse for single bytes or threads, so it lands on whole granules and waves."""
        self._typed(max(int(self.axis != "lds") * self._step, round(value / self._step) * self._step))

    def _typed(self, value: int) -> None:
        if value >= int(self.axis != "lds"):
            self.moved.emit(self.axis, value)

    def show_kernel(self, shown: Kernel, real: Kernel, ghost: Kernel | None) -> None:
        self._kernel = shown
        unit, words, scheme = shown.unit, terms(shown.device), colors()
        traces, limiting = kernel_traces(shown, ghost, self.axis, scheme)
        self.title.set_line(panel_title(words, self.axis), DEFINITIONS[self.axis])
        self.flag.setVisible(limiting)
        restyle(self, "limiting", limiting)
        frame = frame_for([real, shown], self.axis)
        if unit and shown.registers is not None:
            self.view.plot.draw(traces, frame, scheme)
            self._body.setCurrentWidget(self.view)
        else:
            self.empty.setText(self._why_empty(shown))
            self._body.setCurrentWidget(self.empty)
        steps = {"lds": max(128, unit.lds_granule), "group_size": unit.wave_size} if unit else {}
        self._step = (steps | {"tensor_columns": LEAST_TENSOR_COLUMNS}).get(self.axis, 1)
        self._show_value(shown, frame.end)
        self._hover(self._hovering)

    def _why_empty(self, kernel: Kernel) -> str:
        if kernel.unknown_device == CPU:
            return "No curve: a CPU has no occupancy."
        if kernel.device is None:
            return "No curve without a GPU. Pick one in the box at the top."
        if self.axis == "registers":
            return "The file has no register count. Type one below, or open the kernel's binary or build log."
        return "No curve without a register count."

    def _show_value(self, shown: Kernel, end: int) -> None:
        value, least = getattr(shown, self.axis), int(self.axis != "lds")
        # In the spin box, one below the least stands for "unknown".
        position = least - 1 if value is None else value
        for control, kind, most in ((self.slider, "slider", end), (self.spin, "value", _TYPED_LIMITS[self.axis])):
            bounds = min(least, position) if control is self.spin else 0, max(end, most)
            with QSignalBlocker(control):
                if bounds != (control.minimum(), control.maximum()):  # even the same ones lay the window out again
                    control.setRange(*bounds)
                control.setSingleStep(self._step)
                control.setValue(position)
                control.setEnabled(shown.device is not None)
                control.setAccessibleName(f"{self.title.text()} {kind}")
        self.slider.setPageStep(8 * self._step)
        if (unknown := "?" if value is None else "") != self.spin.specialValueText():
            self.spin.setSpecialValueText(unknown)

    def _hover(self, value: int | None) -> None:
        self._hovering = value
        self.view.plot.show_hover(value)
        if self._kernel:
            self.read_out.set_line(
                self._resting_text(self._kernel) if value is None else self._hover_text(self._kernel, value)
            )

    def _hover_text(self, kernel: Kernel, value: int) -> str:
        if self.axis == "group_size" and value > (kernel.max_group_size or value):
            return f"Above {kernel.max_group_size} needs a new build · {read_out(kernel, self.axis, value)}"
        moved = occupancy(with_changes(kernel, {self.axis: value})) if self.axis == "cluster_size" else None
        if moved and moved.idle_cus:
            return f"{value}: {terms(kernel.device).waves(moved.waves_per_cu)} · {counted(moved.idle_cus, 'SM')} idle"
        return read_out(kernel, self.axis, value)

    def _resting_text(self, kernel: Kernel) -> str:
        result, words = occupancy(kernel), terms(kernel.device)
        if result is None:
            return ""
        if getattr(kernel, self.axis) is None:
            return "Unknown, assumed not to limit"
        if self.axis == "tensor_columns" and "virtual_resources" in result.limiters:
            return f"Permit kept · Room for {words.waves(result.waves_per_cu)}"
        limit = result.limits.get(LIMITER_OF.get(self.axis, self.axis))
        text = "Not used" if limit is None else f"Room for {words.waves(min(limit, result.wave_slots))}"
        if self.axis == "registers" and kernel.agprs:
            return f"{kernel.registers} + {kernel.agprs} AGPRs · {text.removeprefix('Room for ')}"
        if self.axis == "registers" and kernel.unit and padded_registers(kernel.unit, kernel.demand):
            granted = number(usage(kernel)[0].granted)
            return f"{kernel.registers} used, {granted} allocated · {text.removeprefix('Room for ')}"
        if self.axis == "cluster_size" and result.idle_cus:
            return f"{text} · {counted(result.idle_cus, 'SM')} idle"
        if self.axis == "group_size" and kernel.size_is_guessed:
            return f"Size assumed · {text}"
        if self.axis == "lds" and kernel.dynamic_lds_unknown:
            return "Dynamic part unknown" if limit is None else f"Dynamic part unknown · {text}"
        return text
