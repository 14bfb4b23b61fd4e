"""Kernels side by side."""

from collections.abc import Iterator, Sequence
from itertools import islice

from PySide6.QtCore import QLineF, Qt
from PySide6.QtGui import QColor, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QComboBox, QScrollArea, QSplitter, QTabWidget, QWidget

from viewer.exports.html import Section, kernel_section
from viewer.gui.compare.base import SideWindow
from viewer.gui.compare.diffs import Diffs
from viewer.gui.compare.members import Member
from viewer.gui.compare.plot_grid import PlotGrid, comparison_figure, letter
from viewer.gui.plots.figure import Figure, figure_bytes
from viewer.gui.plots.step_plot import Trace
from viewer.gui.state.document import Document
from viewer.gui.state.library import Library
from viewer.gui.theme import LIGHT, Colors, colors, theme
from viewer.gui.widgets.basics import STRETCH, Label, LineLabel, card, clear, column, holder, row, scrolled
from viewer.gui.widgets.menus import add_action
from viewer.gui.widgets.saving import IMAGE_TYPES, save_as
from viewer.gui.widgets.tables import TextCell
from viewer.languages import language_of
from viewer.model.advice.fusion import fusion_advice
from viewer.model.comparing.differences import difference_rows, explanation
from viewer.model.kernels.names import match_key
from viewer.model.occupancy.cautions import table_warnings
from viewer.model.occupancy.verdict import verdict
from viewer.tuning.registers.loop_words import loop_changes, spill_sentence

MOST_MEMBERS = 12
_MOST_LOOP_LINES = 3
_ASSEMBLY_TAB, _DIFF_LETTERS = 2, 110


class _Key(QWidget):
    """A sample of one kernel's line."""

    def __init__(self, trace: Trace) -> None:
        super().__init__()
        self._trace = trace
        self.setFixedWidth(38)

    def paintEvent(self, event: QPaintEvent) -> None:
        with QPainter(self) as painter:
            painter.setPen(QPen(QColor(self._trace.color), 2.5, self._trace.style, Qt.PenCapStyle.FlatCap))
            painter.drawLine(QLineF(0, self.height() / 2, self.width(), self.height() / 2))


def _choice(name: str, *items: str) -> QComboBox:
    box = QComboBox()
    box.setAccessibleName(name)
    box.addItems(items)
    return box


class KernelsWindow(SideWindow):
    def __init__(self, members: Sequence[Member], library: Library) -> None:
        super().__init__("Differences", 1400, 800)
        self.members = list(members[:MOST_MEMBERS])
        self._drawn: object = None
        self.layout_box = _choice("View", "Columns", "Overlaid")
        self.scale_box = _choice("Vertical axis", "Waves", "Percent")
        self.baseline_box = _choice("Baseline", *map(letter, range(len(self.members))))
        self.scale_box.setCurrentIndex(len({m.kernel.device.wave_slots for m in self.members if m.kernel.device}) > 1)
        self.headline = Label(scale=1.05, wrap=True)
        self.loops = Label(tone="muted", wrap=True)
        self._legend = column(spacing=1)
        self.grid, self.diffs, self.notes = PlotGrid(), Diffs(self), Label(wrap=True)
        plots = QScrollArea()
        plots.setWidgetResizable(True)
        plots.setWidget(self.grid)
        self.tabs = QTabWidget()
        self.tabs.addTab(holder(column(plots, margin=6)), "Curves")
        self.tabs.addTab(holder(column(self.diffs.source, margin=4)), "Source diff")
        self.tabs.addTab(
            holder(column(self.diffs.summary, self.diffs.assembly, margin=6, grow=self.diffs.assembly)), "Assembly diff"
        )
        self.tabs.addTab(scrolled(column(self.notes, STRETCH, margin=12)), "Notes")
        self._splitter = splitter = QSplitter()
        splitter.addWidget(card(column(self.table, margin=4)))
        splitter.addWidget(self.tabs)
        splitter.setStretchFactor(1, 1)
        self._beside_curves: list[int] | None = None
        self.tabs.currentChanged.connect(self._make_room)
        self._fitted = False
        self.diffs.counted.connect(self._show_differences)
        boxes = (self.baseline_box, self.layout_box, self.scale_box)
        controls = row(*(part for box in boxes for part in (Label(box.accessibleName(), "muted"), box)), spacing=6)
        top = row(self._legend, column(controls, STRETCH), grow=self._legend, spacing=16)
        self.setCentralWidget(holder(column(self.headline, self.loops, top, splitter, margin=12, grow=splitter)))
        self.menu.insertAction(self.menu.actions()[0], add_action(self, "Export &Plots…", self.export_image, "Ctrl+E"))
        for box in boxes:
            box.currentIndexChanged.connect(self._chosen)
        library.edited.connect(self.refresh)
        library.closing.connect(self._let_go)
        theme().changed.connect(self.refresh)
        self.refresh()

    def _make_room(self, tab: int) -> None:
        """Two listings side by side need the whole of a small window."""
        if self._beside_curves:
            self._splitter.setSizes(self._beside_curves)
        is_cramped = self.tabs.width() < _DIFF_LETTERS * self.fontMetrics().horizontalAdvance("0")
        self._beside_curves = self._splitter.sizes() if tab == _ASSEMBLY_TAB and is_cramped else None
        if self._beside_curves:
            self._splitter.setSizes([0, self.width()])

    def _chosen(self) -> None:
        self.refresh()
        self.edited.emit()

    def _let_go(self, document: Document) -> None:
        for member in self.members:
            if member.document is document:
                member.let_go()

    def figure(self, scheme: Colors) -> Figure:
        return comparison_figure(
            self.members, bool(self.layout_box.currentIndex()), bool(self.scale_box.currentIndex()), scheme
        )

    def sentences(self) -> list[str]:
        base = self.baseline_box.currentIndex()
        kernels = [member.kernel for member in self.members]
        found = [
            f"{letter(n)} against {letter(base)}: {explanation(kernels[base], k)}"
            for n, k in enumerate(kernels)
            if n != base
        ]
        fused = max(kernels, key=lambda kernel: kernel.registers or 0)
        parts = [kernel for kernel in kernels if kernel is not fused]
        distinct = len({match_key(kernel.name) for kernel in kernels}) == len(kernels) > 2
        on_one_gpu = len({kernel.device_label for kernel in kernels}) == 1
        if distinct and on_one_gpu and (item := fusion_advice(parts, fused, language_of(fused))):
            found.append(f"If {letter(kernels.index(fused))} fuses the others: {item.paragraph}")
        return found

    def refresh(self) -> None:
        for member in self.members:
            member.catch_up()
        choices = [box.currentIndex() for box in (self.baseline_box, self.layout_box, self.scale_box)]
        if self._drawn == (state := ([(m.label, m.kernel, m.text, m.texts) for m in self.members], choices, colors())):
            return
        self._drawn = state
        self.setWindowTitle(" | ".join(member.label for member in self.members)[:200])
        sentences = self.sentences()
        self.headline.show_text("\n".join(sentences[:3]), "\n".join(sentences))
        figure = self.figure(colors())
        self._show_legend(figure)
        self.grid.show_figure(figure)
        self._show_differences()
        self.diffs.compare(self.members, self.baseline_box.currentIndex())
        self.tabs.setTabVisible(1, sum(each.text is not None for each in self.members) > 1)
        self.tabs.setTabVisible(_ASSEMBLY_TAB, sum(bool(each.made or each.assembly) for each in self.members) > 1)
        notes = [
            *sentences[3:],
            *(f"{letter(n)}: {note}" for n, m in enumerate(self.members) for note in table_warnings(m.kernel)),
        ]
        self.notes.setText("\n\n".join(notes) or "Nothing was assumed, repaired or left out.")
        self.tabs.setTabText(3, f"Notes ({len(notes)})" if notes else "Notes")

    def _show_legend(self, figure: Figure) -> None:
        clear(self._legend)
        keys = [caption.key for caption in figure.captions if caption.key]
        for n, (member, trace) in enumerate(zip(self.members, keys, strict=True)):
            line = LineLabel()
            line.set_line(
                f"{member.label}: {verdict(member.kernel)}", f"{member.kernel.name}\n{verdict(member.kernel)}"
            )
            self._legend.addWidget(holder(row(_Key(trace), Label(letter(n), bold=True), line, grow=line)))

    def _show_differences(self) -> None:
        base = self.baseline_box.currentIndex()
        self.loops.show_text("\n".join(islice(self._loop_changes(self.members[base]), _MOST_LOOP_LINES)))
        rows = difference_rows([member.counted for member in self.members], base)
        titles = ["", *(f"{letter(n)} (baseline)" if n == base else letter(n) for n in range(len(self.members)))]

        def cells(index: int) -> list[TextCell]:
            title, values = rows[index]
            tones = {1: "good", -1: "bad", 0: ""}
            return [
                TextCell(title, "muted"),
                *(TextCell(v.text + (f"  ({v.change})" if v.change else ""), tones[v.effect]) for v in values),
            ]

        self.table.exported_titles = ["", *(f"{a}: {m.label}" for a, m in zip(titles[1:], self.members, strict=True))]
        self.table.fill(titles, len(rows), cells)
        wanted = sum(self.table.sizeHintForColumn(each) + 8 for each in range(len(titles))) + 24
        if not self._beside_curves and (not self._fitted or self._splitter.sizes()[0] < min(wanted, self.width() // 2)):
            self._fitted = True
            self._splitter.setSizes([min(wanted, self.width() // 2), self.width() - min(wanted, self.width() // 2)])

    def _loop_changes(self, old: Member) -> Iterator[str]:
        for n, new in enumerate(self.members):
            if new is not old and old.loops is not None and new.loops is not None:
                spills = [spill_sentence(new.loops)] if new.kernel.spills else []
                yield from (
                    f"{letter(n)}: {each}" for each in (*loop_changes(old.loops, new.loops, new.kernel), *spills)
                )

    def sections(self) -> list[Section]:
        curves = Section("Curves", png=figure_bytes(self.figure(LIGHT), ".png", LIGHT))
        return [curves, *(kernel_section(f"{letter(n)}: {m.label}", m.kernel) for n, m in enumerate(self.members))]

    def export_image(self) -> None:
        save_as(self, "comparison", IMAGE_TYPES, lambda suffix: figure_bytes(self.figure(colors()), suffix, colors()))
