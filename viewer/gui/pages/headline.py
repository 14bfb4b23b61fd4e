"""The answer in a sentence, with what must stand beside it."""

from collections import Counter

from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QComboBox, QWidget

from viewer.gui.glossary import DEFINITIONS
from viewer.gui.pages.facts import Facts
from viewer.gui.pages.more_inputs import MoreInputs
from viewer.gui.pages.profile_line import ProfileLine
from viewer.gui.pages.waits_line import WaitsLine, advised
from viewer.gui.state.document import Shown
from viewer.gui.widgets.basics import STRETCH, Label, LineLabel, column, holder, restyle, row, tip
from viewer.gui.widgets.device_box import DeviceBox
from viewer.languages import language_of
from viewer.model.advice import next_moves
from viewer.model.kernels.distinct_names import file_labels
from viewer.model.kernels.kernel import Kernel
from viewer.model.occupancy.guesses import sure_steps
from viewer.model.occupancy.result import occupancy
from viewer.model.occupancy.verdict import bare_verdict, verdict

_ALL = 1000  # as a stretch
_LARGE, _BESIDE_CODE, _PLAIN = 1.5, 1.25, 1.0  # scales of the verdict


class Headline(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.name = LineLabel(bold=True, scale=1.1)
        self.device_box = DeviceBox()
        self.device_box.setToolTip(tip("Pick another GPU to see this kernel's occupancy there."))
        self.verdict, self.step = Label(scale=_LARGE, bold=True, wrap=True), LineLabel(tone="muted", scale=1.05)
        self.waits, self.profile = WaitsLine(), ProfileLine()
        self.facts, self.more = Facts(), MoreInputs()
        self.tools = holder(row(spacing=0))  # for a source
        self.tools.hide()
        self.kernel_box = QComboBox()
        self._listed: object = None
        self._shown: object = None
        self.kernel_box.setAccessibleName("Kernel")
        self.kernel_box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.kernel_box.setMaximumWidth(self.fontMetrics().horizontalAdvance("0") * 54)
        self.kernel_box.setMinimumWidth(self.fontMetrics().horizontalAdvance("0") * 16)
        self.kernel_box.setMaxVisibleItems(30)
        self.kernel_box.hide()
        self._middle = row(self.name, STRETCH)
        self._middle.setStretch(0, _ALL)
        top = row(self.kernel_box, self._middle, self.more, self.device_box, grow=self._middle, spacing=12)
        step = row(self.step, self.tools, grow=self.step)
        self._lines = column(top, self.verdict, self.waits, self.profile, step, self.facts, spacing=4)
        self.setLayout(self._lines)

    def set_compact(self, is_compact: bool) -> None:
        """Beside code, the answer shares its line with a choice of kernels."""
        if is_compact == self.name.isHidden():
            return
        self.name.setHidden(is_compact)
        self.tools.setVisible(is_compact)
        self._lines.setSpacing(1 if is_compact else 4)
        if not is_compact:
            self.kernel_box.hide()
        self._place_verdict(anew=True)

    def resizeEvent(self, event: QResizeEvent) -> None:
        if event.size().width() != event.oldSize().width():
            self._place_verdict(anew=True)

    def _place_verdict(self, anew: bool) -> None:
        """On a line of its own, unless all of it fits between the boxes.

        It stays there while the user works, in smaller type if need be. It is never cut, since its end may qualify it.
        """
        is_compact, is_between = self.name.isHidden(), self._middle.indexOf(self.verdict) >= 0
        if is_compact and (anew or is_between):
            boxes = (each for each in (self.kernel_box, self.more, self.device_box) if not each.isHidden())
            room = self.width() - sum(min(each.sizeHint().width(), each.maximumWidth()) + 16 for each in boxes)
            for scale in (_BESIDE_CODE,) if anew else (_BESIDE_CODE, _PLAIN):
                self.verdict.set_scale(scale)
                if self.verdict.fontMetrics().horizontalAdvance(self.verdict.text()) < room:
                    if not is_between:
                        self._middle.insertWidget(1, self.verdict, _ALL)
                    return
        self.verdict.set_scale(_BESIDE_CODE if is_compact else _LARGE)
        if is_between:
            self._lines.insertWidget(1, self.verdict)

    def _list_kernels(self, view: Shown) -> None:
        rows = view.document.rows
        if self._listed is not rows:
            self._listed, counts = rows, Counter(each.label for each in rows.values())
            self.kernel_box.clear()
            files = file_labels(each.kernel.launch_path or each.kernel.source_path for each in rows.values())
            for each in rows.values():
                line = f":{each.kernel.launch_line}" if each.kernel.launch_line else ""
                place = files[each.kernel.launch_path or each.kernel.source_path] + line
                self.kernel_box.addItem(f"{each.label} · {place}" if counts[each.label] > 1 else each.label)
            self.kernel_box.view().setMinimumWidth(self.kernel_box.view().sizeHintForColumn(0) + 24)
        self.kernel_box.setCurrentIndex(list(rows).index(view.key))
        self.kernel_box.setToolTip(tip(view.real.name))
        self.kernel_box.show()

    def show_kernel(self, view: Shown) -> None:
        document, kernel = view.document, view.kernel
        result = occupancy(kernel)
        self.name.set_line(document.rows[view.key].label, kernel.name)
        if self.name.isHidden():
            self._list_kernels(view)
        self.device_box.show_device(kernel.device)
        self.more.show_kernel(kernel, document.is_typed)
        self.verdict.show_text(bare_verdict(kernel), f"{verdict(kernel)}\n{DEFINITIONS['occupancy']}")
        is_doubtful = document.stale or document.is_old(view.real) or not result
        restyle(self.verdict, "tone", "muted" if is_doubtful else "" if result and result.percent else "bad")
        self.waits.show_kernel(view)
        self.profile.show_kernel(view)
        steps = next_moves(advised(view), language_of(kernel))
        asks = "Which GPU ran this? Pick it in the box at the top right." if document.needs_device else ""
        ways = len(sure_steps(kernel)) if result and result.percent else 0
        alternatives = [f"Or {step[0].lower()}{step[1:]}" if n < ways else step for n, step in enumerate(steps[1:], 1)]
        self.step.set_line(asks or " ".join(f"{sentence}." for sentence in (*steps[:1], *alternatives)))
        is_another, self._shown = self._shown != (id(document), view.key), (id(document), view.key)
        self._place_verdict(is_another)
        self.facts.show_kernel(view, is_another)

    def show_nothing(self, title: str, message: str) -> None:
        self.name.set_line(title)
        self.verdict.show_text(message)
        restyle(self.verdict, "tone", "muted")
        self.step.set_line("")
        self.more.show_kernel(Kernel(), False)
        self.facts.show_nothing()
        for widget in (self.kernel_box, self.waits, self.profile):
            widget.hide()
        self._shown = self._listed = None
        self._place_verdict(anew=True)
