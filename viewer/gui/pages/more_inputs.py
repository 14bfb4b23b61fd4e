"""The inputs that have no panel, beside the choice of GPU."""

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QComboBox, QSpinBox, QWidget

from viewer.gui.glossary import DEFINITIONS
from viewer.gui.state.document import current_inputs
from viewer.gui.widgets.basics import Label, holder, row, tip
from viewer.model.kernels.kernel import Kernel

# The title and the largest value of each input that is typed.
_COUNTS = {
    "agprs": ("AGPRs", 512),
    "barriers": ("Barriers", 16),
    "cluster_size": ("Cluster", 32),
    "tensor_columns": ("Tensor columns", 1024),
    "scratch": ("Scratch", 999_999),
}


class MoreInputs(QWidget):
    """Each is shown only on a GPU where it matters."""

    changed = Signal(str, int)

    def __init__(self) -> None:
        super().__init__()
        self.controls: dict[str, QSpinBox | QComboBox] = {}
        self._holders: dict[str, QWidget] = {}
        self._row = row(spacing=10)
        self.setLayout(self._row)

    def _add(self, name: str) -> None:
        choices = {"wave_size": {32: "wave32", 64: "wave64"}, "cu_mode": {0: "WGP mode", 1: "CU mode"}}.get(name)
        title, most = _COUNTS.get(name, ("", 0))
        control: QSpinBox | QComboBox
        if choices:
            control = box = QComboBox()
            for value, text in choices.items():
                box.addItem(text, value)
            box.activated.connect(lambda: self.changed.emit(name, box.currentData()))
        else:
            control = QSpinBox()
            control.setRange(0, most)
            control.setSuffix(" B" if name == "scratch" else "")
            control.setKeyboardTracking(False)
            control.valueChanged.connect(lambda value: self.changed.emit(name, value))
        control.setAccessibleName(title or name.replace("_", " "))
        control.setToolTip(tip(DEFINITIONS[name]))
        self.controls[name] = control
        labels = [Label(title, "muted")] if title else []
        self._holders[name] = holder(row(*labels, control, spacing=4))
        self._row.addWidget(self._holders[name])

    def show_kernel(self, kernel: Kernel, is_calculator: bool) -> None:
        device, values = kernel.device, current_inputs(kernel)
        wanted = {
            "agprs": device and device.agpr_file != "none",
            "barriers": device and device.barriers,
            "cluster_size": is_calculator and device and (device.max_cluster_size or kernel.cluster_size),
            "tensor_columns": is_calculator and device and (device.tensor_columns or kernel.tensor_columns),
            "wave_size": device and len(device.wave_sizes) > 1,
            "cu_mode": device and device.cus_per_unit > 1,
            "scratch": is_calculator,
        }
        for name, matters in wanted.items():
            if matters and name not in self.controls:
                self._add(name)
            if control := self.controls.get(name):
                self._holders[name].setVisible(bool(matters))
                with QSignalBlocker(control):
                    if isinstance(control, QSpinBox):
                        control.setValue(getattr(kernel, name) or 0)
                    else:
                        control.setCurrentIndex(control.findData(values[name]))
