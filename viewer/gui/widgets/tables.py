"""Read-only tables of text, which any menu can export as CSV."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from PySide6.QtCore import QAbstractTableModel, QModelIndex, QPersistentModelIndex, Qt
from PySide6.QtGui import QColor, QFont, QResizeEvent
from PySide6.QtWidgets import QAbstractItemView, QTableView

from viewer.gui.theme import colors
from viewer.gui.widgets.basics import tip
from viewer.gui.widgets.menus import add_action
from viewer.gui.widgets.saving import save_csv

Index = QModelIndex | QPersistentModelIndex
ROOT = QModelIndex()
_WIDEST_COLUMN, _LEAST_NAME = 420, 200


class TextCell(NamedTuple):
    text: str
    tone: str = ""  # a field of Colors
    explanation: str = ""
    occupancy: float | None = None  # in percent, for a table that draws it


class TextTableModel(QAbstractTableModel):
    """Rows are made when they are shown, so a table of any length opens at once."""

    def __init__(self, parent: QTableView) -> None:
        super().__init__(parent)
        self.titles: Sequence[str] = ()
        self.right_aligned: Sequence[int] = ()
        self._count = 0
        self._make: Callable[[int], Sequence[TextCell]] = lambda _: ()
        self._made: dict[int, Sequence[TextCell]] = {}

    def fill(self, titles: Sequence[str], count: int, make: Callable[[int], Sequence[TextCell]]) -> None:
        self.beginResetModel()
        self.titles, self._count, self._make, self._made = titles, count, make, {}
        self.endResetModel()

    def cells(self, row: int) -> Sequence[TextCell]:
        if row not in self._made:
            self._made[row] = self._make(row)
        return self._made[row]

    def rowCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else self._count

    def columnCount(self, parent: Index = ROOT) -> int:
        return 0 if parent.isValid() else len(self.titles)

    def _alignment(self, column: int) -> Qt.AlignmentFlag:
        side = Qt.AlignmentFlag.AlignRight if column in self.right_aligned else Qt.AlignmentFlag.AlignLeft
        return side | Qt.AlignmentFlag.AlignVCenter

    def headerData(self, section: int, orientation: Qt.Orientation, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if orientation != Qt.Orientation.Horizontal or not 0 <= section < len(self.titles):
            return None
        if role == Qt.ItemDataRole.DisplayRole:
            return self.titles[section]
        return self._alignment(section) if role == Qt.ItemDataRole.TextAlignmentRole else None

    def data(self, index: Index, role: int = Qt.ItemDataRole.DisplayRole) -> Any:
        if not index.isValid():
            return None
        cell = self.cells(index.row())[index.column()]
        match role:
            case Qt.ItemDataRole.DisplayRole:
                return cell.text
            case Qt.ItemDataRole.ToolTipRole:
                return tip(cell.explanation or cell.text)
            case Qt.ItemDataRole.TextAlignmentRole:
                return self._alignment(index.column())
            case Qt.ItemDataRole.ForegroundRole if cell.tone:
                return QColor(getattr(colors(), cell.tone))
            case Qt.ItemDataRole.FontRole if cell.tone in ("good", "bad", "limiting"):
                font = QFont()
                font.setWeight(QFont.Weight.DemiBold)
                return font
        return None


class PlainTable(QTableView):
    """The look and the export action that all our tables share."""

    def __init__(self, name: str) -> None:
        super().__init__()
        self.exported_titles: list[str] = []  # where those on screen lean on a legend
        self.setAccessibleName(name)
        self.setShowGrid(False)
        self.setWordWrap(False)
        self.setTabKeyNavigation(False)
        self.setSelectionBehavior(QAbstractItemView.SelectionBehavior.SelectRows)
        self.setHorizontalScrollMode(QAbstractItemView.ScrollMode.ScrollPerPixel)
        self.verticalHeader().hide()
        self.verticalHeader().setDefaultSectionSize(self.fontMetrics().height() + 8)
        self.horizontalHeader().setHighlightSections(False)
        self.horizontalHeader().setResizeContentsPrecision(30)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        add_action(self, "Export Table as CSV…", self.export)

    def export(self) -> None:
        save_csv(self, self.accessibleName(), self.text_rows)

    def text_rows(self) -> list[list[str]]:
        model = self.model()
        columns = range(model.columnCount())
        titles = [model.headerData(column, Qt.Orientation.Horizontal) for column in columns]
        return [
            self.exported_titles or titles,
            *([model.index(row, column).data() for column in columns] for row in range(model.rowCount())),
        ]


class TextTable(PlainTable):
    def __init__(self, name: str) -> None:
        super().__init__(name)
        self.table = TextTableModel(self)
        self.setModel(self.table)

    def fill(
        self,
        titles: Sequence[str],
        count: int,
        make: Callable[[int], Sequence[TextCell]],
        right_aligned: Sequence[int] = (),
    ) -> None:
        self.table.right_aligned = right_aligned
        self.table.fill(titles, count, make)
        self.horizontalHeader().setStretchLastSection(False)
        self._size_columns(len(titles))
        self.horizontalHeader().setStretchLastSection(len(titles) - 1 not in right_aligned)

    def _size_columns(self, count: int) -> None:
        self.resizeColumnsToContents()
        for column in range(count):
            widest = _WIDEST_COLUMN * (1 if column < count - 1 else 3)  # the last may hold a sentence
            self.setColumnWidth(column, min(self.columnWidth(column) + 6, widest))

    def selected_rows(self) -> list[int]:
        return sorted(index.row() for index in self.selectionModel().selectedRows())


class NamedRows(TextTable):
    """Its first column holds long names, which give way so that the numbers stay in view."""

    def __init__(self, name: str) -> None:
        super().__init__(name)
        self._widths: list[int] = []

    def _size_columns(self, count: int) -> None:
        self._widths = [self.wanted_width(column) for column in range(count)]
        self._fit()

    def wanted_width(self, column: int) -> int:
        return max(self.sizeHintForColumn(column), self.horizontalHeader().sectionSizeHint(column)) + 8

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._fit()

    def _fit(self) -> None:
        room = max(_LEAST_NAME, self.viewport().width() - sum(self._widths[1:]))
        for column, width in enumerate(self._widths):
            self.setColumnWidth(column, width if column else min(width, room))
