"""Two sessions side by side, as they were when the window opened."""

from collections.abc import Sequence

from PySide6.QtWidgets import QCheckBox

from viewer.exports.comparison import PAIR_TITLES, Labels, has_news, pair_cells, pair_labels, pairs_summary
from viewer.gui.compare.base import SideWindow
from viewer.gui.compare.members import Member
from viewer.gui.jobs import Job
from viewer.gui.widgets.basics import Label, LineLabel, button, column, holder, row
from viewer.gui.widgets.tables import TextCell
from viewer.model.comparing.gate import doubts
from viewer.model.comparing.pairing import Pair, nothing_compared, pair_kernels
from viewer.model.kernels.names import short_name
from viewer.model.kernels.session import Session
from viewer.model.wording import capitalised

_STATUS_LOOKS = {
    "regressed": ("▼ ", "bad"),
    "added": ("+ ", ""),
    "removed": ("− ", ""),
    "unknown": ("? ", "limiting"),
    "unchanged": ("", "muted"),
}


def _labelled_pairs(before: Session, after: Session) -> tuple[list[Pair], Labels, Sequence[str]]:
    pairs = pair_kernels(before.kernels, after.kernels)
    return pairs, pair_labels(pairs), doubts(pairs, after)


class SessionsWindow(SideWindow):
    def __init__(self, before: Session, after: Session) -> None:
        super().__init__("Changes", 1150, 620)
        self.before, self.after = before, after
        self.pairs: list[Pair] = []
        self._listed: list[Pair] = []
        self._labels: Labels = {}
        self.sides, self.summary = LineLabel(bold=True, scale=1.1), LineLabel(bold=True, scale=1.5)
        self.hint = Label(tone="muted", wrap=True)
        self.show_unchanged = QCheckBox("Show unchanged")
        self.swap = button("Swap before and after", self._swap)
        self.open_pair = button("Open pair", self._open_pair, "primary")
        controls = row(self.hint, self.show_unchanged, self.swap, self.open_pair, grow=self.hint)
        self.setCentralWidget(
            holder(column(self.sides, self.summary, controls, self.table, margin=12, grow=self.table))
        )
        self._job = Job(self)
        self._job.done.connect(self._show_pairs)
        self.show_unchanged.toggled.connect(self._fill)
        self.table.activated.connect(self._open_pair)
        self._compare()

    def _swap(self) -> None:
        self.before, self.after = self.after, self.before
        self._compare()
        self.edited.emit()

    def _compare(self) -> None:
        before, after = self.before, self.after
        self.setWindowTitle(f"{before.title} → {after.title}")
        self.sides.set_line(f"Before: {before.title}     After: {after.title}")
        self.summary.set_line("Comparing…")
        self._job.start(lambda _: _labelled_pairs(before, after))

    def _show_pairs(self, found: tuple[list[Pair], Labels, Sequence[str]]) -> None:
        pairs, self._labels, open_points = found
        self.pairs = pairs
        obstacle = nothing_compared(pairs)
        self.summary.set_line(pairs_summary(pairs, bool(open_points)))
        self.hint.setText(
            f"{capitalised(obstacle)}."
            if obstacle
            else " ".join(open_points[:2]) or "Worst regressions first. Double-click a pair to see its curves."
        )
        self.show_unchanged.setChecked(not any(map(has_news, pairs)))
        self._fill()

    def _fill(self) -> None:
        self._listed = listed = [pair for pair in self.pairs if self.show_unchanged.isChecked() or has_news(pair)]

        def cells(index: int) -> list[TextCell]:
            status, name, *rest = pair_cells(listed[index], self._labels)
            sign, tone = _STATUS_LOOKS.get(status, ("", ""))
            return [TextCell(sign + status, tone), TextCell(name, "", listed[index].kernel.name), *map(TextCell, rest)]

        self.table.fill(PAIR_TITLES, len(listed), cells, right_aligned=(3, 4))
        self.table.selectRow(0)
        self.open_pair.setEnabled(bool(listed))

    def sentences(self) -> list[str]:
        return [self.summary.text()]

    def _open_pair(self) -> None:
        if rows := self.table.selected_rows():
            pair = self._listed[rows[0]]
            sides = ((pair.before, f"before ({self.before.title})"), (pair.after, f"after ({self.after.title})"))
            self.comparison_wanted.emit(
                [Member(f"{short_name(kernel.name)} · {side}", kernel) for kernel, side in sides if kernel]
            )
