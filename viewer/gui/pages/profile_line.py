"""Beside a source: what a profile measured of this kernel, and the way back there."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from viewer.gui.pages.kernel_model import TIME, Place, cell_text
from viewer.gui.state.document import Shown
from viewer.gui.state.joining import differences, profiled_as
from viewer.gui.widgets.basics import Label, LineLabel, button, column, row, tip
from viewer.model.bottlenecks.bottleneck_words import bottleneck_reason, waits_line
from viewer.model.wording import duration


class ProfileLine(QWidget):
    place_wanted = Signal(object)

    def __init__(self) -> None:
        super().__init__()
        self._place: Place | None = None
        self.back = button("Back to the profile", lambda: self.place_wanted.emit(self._place), "link")
        self.measured = Label(wrap=True)
        self.doubts = LineLabel(tone="limiting")  # always one line, since they come and go as the user edits
        texts = column(self.measured, self.doubts, spacing=1)
        layout = row(texts, self.back, grow=texts)
        layout.setAlignment(self.back, Qt.AlignmentFlag.AlignTop)
        self.setLayout(layout)
        self.hide()

    def show_kernel(self, view: Shown) -> None:
        found = profiled_as(view) if view.document.has_source else None
        self._place = found and Place(found[0], found[1].key)
        self.setVisible(found is not None)
        if found is None:
            return
        profile, own = found
        ran, time = own.kernel, "not timed"
        if ran.time_per_launch is not None:
            share = f", {cell_text(own, TIME)} of the GPU time" if own.share is not None else ""
            time = f"{duration(ran.time_per_launch)} per launch{share}"
        waits = waits_line(ran)
        self.measured.show_text(f"In {profile.title}: {time}. {waits}", bottleneck_reason(ran) if waits else "")
        doubts = " ".join(differences(view, profile, ran))
        self.doubts.set_line(doubts and f"▲  {doubts}")
        self.back.setToolTip(tip(f"Show {own.label} in {profile.title}."))
