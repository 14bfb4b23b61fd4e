"""What must stand beside the answer: chips with its caveats and costs, and links to where its inputs came from."""

from typing import NamedTuple

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QPainter, QPaintEvent
from PySide6.QtWidgets import QPushButton

from viewer.gui.glossary import DEFINITIONS
from viewer.gui.state.document import Shown, frozen_caveats
from viewer.gui.widgets.basics import Label, button, restyle, tip
from viewer.gui.widgets.flow import Flow
from viewer.model.bottlenecks.bottleneck_words import is_profiled
from viewer.model.comparing.differences import change_summary
from viewer.model.gpus.device import terms
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.launches import takes_a_size
from viewer.model.kernels.notes import BUILD_UNSETTLED, BUILT_FOR, find_note
from viewer.model.occupancy.cautions import differs_from_recorded, grid_fill
from viewer.model.occupancy.guesses import built_for
from viewer.model.occupancy.result import occupancy
from viewer.model.occupancy.verdict import verdict
from viewer.model.wording import capitalised, percent, signed

_MOST_CHIPS = 11
_LETTERS_OF_NEWS = 50  # what a rebuild usually adds


class _Fact(NamedTuple):
    text: str = ""
    tone: str = "chip"
    explanation: str = ""


class _Chip(Label):
    def __init__(self) -> None:
        super().__init__(tone="chip", scale=0.92)

    def show_fact(self, fact: _Fact) -> None:
        restyle(self, "tone", fact.tone)
        self.show_text(fact.text, f"{fact.text}\n{fact.explanation}".strip())

    def paintEvent(self, event: QPaintEvent) -> None:
        """Where it has been narrowed, the tooltip has the whole text."""
        area = self.contentsRect()
        text = self.fontMetrics().elidedText(self.text(), Qt.TextElideMode.ElideRight, area.width())
        with QPainter(self) as painter:
            painter.drawText(area, Qt.AlignmentFlag.AlignCenter, text)


class Facts(Flow):
    source_wanted = Signal()
    arguments_wanted = Signal()
    line_wanted = Signal(object, object)  # a path from the project's root, and a line of that file

    def __init__(self) -> None:
        super().__init__()
        self._view: Shown | None = None
        self.chips = [_Chip() for _ in range(_MOST_CHIPS)]
        finds = "Find this kernel in your sources, and build it as it ran (Ctrl+J)."
        self.open_source = button("Open source", self.source_wanted.emit, "link", finds)
        self.reset = button("Reset", self._reset, "link", "Back to the real numbers (Esc)")
        keeps = "Launch this kernel with this size from now on."
        self.confirm = button("Keep as the real size", self._confirm_launch, "link", keeps)
        self.built_for = button("", self.arguments_wanted.emit, "link")
        self.build_place = button("", self._go_to_build, "link")
        self.launch_place = button("", self._go_to_launch, "link")
        self.set_launch = button("Set launch…", self._ask_for_launch, "link", "Enter how this kernel is launched.")
        links = (self.built_for, self.build_place, self.launch_place, self.set_launch)
        self.set_parts(self.open_source, self.chips[0], self.reset, self.confirm, *self.chips[1:], *links)

    def show_kernel(self, view: Shown, is_another: bool) -> None:
        self._view, document, real, kernel = view, view.document, view.real, view.kernel
        standing = _standing(view)
        facts = iter((*standing, *_measurements(kernel)))
        for chip in self.chips:
            chip.show_fact(next(facts, _Fact()))
        self.open_source.setVisible(is_profiled(real) and not document.is_frozen)
        self.reset.setVisible(view.is_what_if or bool(kernel.what_if_from and document.options.devices))
        self.confirm.setVisible(real.size_is_guessed and kernel.group_size != real.group_size)
        _show_link(self.built_for, "Built for", built_for(real), find_note(real.notes, BUILT_FOR) or "")
        _show_link(self.build_place, "Flags from", _last_part(real.build_place), real.compiler_flags or "")
        goes = "Show the line that the launch was read from."
        _show_link(self.launch_place, f"{real.group_size:,} threads, from", _last_part(real.launch_place), goes)
        self.built_for.setEnabled(document.takes_arguments)
        self.build_place.setEnabled(document.has_source)
        self.launch_place.setEnabled(document.has_source)
        can_set = takes_a_size(real) or real.dynamic_lds_unknown or document.has_given_launch(real)
        self.set_launch.setVisible(can_set and not document.is_frozen)
        # The editor lies below, and must stay where it is when a rebuild brings a chip.
        self.keeps_height = document.has_source
        expects_news = document.has_source and not standing
        self.spare_width = self.fontMetrics().horizontalAdvance("0") * _LETTERS_OF_NEWS if expects_news else 0
        self.arrange(is_another)

    def show_nothing(self) -> None:
        self._view = None
        for part in self.parts:
            part.hide()

    def _reset(self) -> None:
        if self._view:
            self._view.document.reset(self._view.key)

    def _confirm_launch(self) -> None:
        if self._view:
            self._view.document.set_launch(self._view.real, self._view.kernel.group_size)

    def _ask_for_launch(self) -> None:
        from viewer.gui.pages.launch_dialog import LaunchDialog

        if self._view:
            LaunchDialog(self._view, self.window()).open()

    def _go_to_build(self) -> None:
        if self._view:
            self.line_wanted.emit(self._view.real.build_path, self._view.real.build_line)

    def _go_to_launch(self) -> None:
        if self._view:
            self.line_wanted.emit(self._view.real.launch_path, self._view.real.launch_line)


def _last_part(place: str | None) -> str:
    return (place or "").rpartition("/")[2]


def _show_link(link: QPushButton, start: str, subject: str | None, explanation: str) -> None:
    link.setText(f"{start} {subject}".replace("&", "&&"))
    link.setToolTip(tip(explanation))
    link.setVisible(bool(subject))


def _standing(view: Shown) -> list[_Fact]:
    """What the numbers are, if not simply the kernel's: the what-if mark comes first."""
    kernel, document = view.kernel, view.document
    facts = []
    if view.is_what_if:
        text = f"What-if, not compiled: {change_summary(view.real, kernel) or 'typed in'}"
        facts.append(_Fact(text, "what-if-chip", f"The hollow point is the real kernel: {verdict(view.real)}"))
    elif kernel.what_if_from:
        text = f"What-if: numbers from {kernel.what_if_from}"
        facts.append(_Fact(text, "what-if-chip", "Nothing was compiled for this GPU."))
    facts += [_Fact(f"Frozen {each.mark}", "what-if-chip", each.frozen) for each in frozen_caveats(kernel)]
    if document.stale:
        why = "The source has changed, and the new text has not been built."
        facts.append(_Fact("Stale: the last good build", "warning-chip", why))
    elif document.is_old(view.real):
        why = "These numbers are from before the last change."
        facts.append(_Fact("Old: waits for the new build", "warning-chip", why))
    elif not view.is_what_if and view.ghost:
        growth = kernel.code_size - view.ghost.code_size if kernel.code_size and view.ghost.code_size else 0
        otherwise = f"{signed(growth)} bytes of code" if growth else "no change"
        text = f"Since the last build: {change_summary(view.ghost, kernel) or otherwise}"
        facts.append(_Fact(text, "chip", "The hollow point is the previous build."))
    return facts


def _measurements(kernel: Kernel) -> list[_Fact]:
    result, facts = occupancy(kernel), []
    for name, word in (("scratch", terms(kernel.device).scratch), ("spills", "spills")):
        if size := getattr(kernel, name):
            facts.append(_Fact(f"{capitalised(word)} {size:,} B", "warning-chip", DEFINITIONS[name]))
    if kernel.recorded_occupancy is not None:
        differs = differs_from_recorded(kernel, result)
        why = f"It differs from ours: {kernel.recorded_reason or 'the file does not show why'}." if differs else ""
        text = f"Profiler recorded {percent(kernel.recorded_occupancy)}{': see the notes' if differs else ''}"
        facts.append(_Fact(text, "warning-chip" if differs else "chip", f"{DEFINITIONS['recorded']} {why}"))
    if kernel.achieved_occupancy is not None:
        facts.append(_Fact(f"Achieved {percent(round(kernel.achieved_occupancy, 1))}", "chip", DEFINITIONS["achieved"]))
    if result and (fill := grid_fill(kernel, result)):
        facts.append(_Fact(fill.label, "warning-chip", fill.sentence))
    if unsettled := find_note(kernel.notes, BUILD_UNSETTLED):
        facts.append(_Fact(f"Unsettled: {unsettled.arguments.get('brief', 'flags')}", "warning-chip", unsettled))
    if kernel.compiler:
        facts.append(_Fact(kernel.compiler, "chip", kernel.compiler_flags or ""))
    return facts
