"""The sessions-and-kernels table."""

from itertools import islice

from PySide6.QtCore import QItemSelectionModel, QRect, QRectF, Qt, QTimer, Signal
from PySide6.QtGui import QColor, QFont, QMouseEvent, QPainter, QResizeEvent
from PySide6.QtWidgets import QHeaderView, QStyle, QStyledItemDelegate, QStyleOptionViewItem

from viewer.exports.columns import kernel_columns
from viewer.gui.pages.kernel_model import LIMITER, NAME, OCCUPANCY, TIME, KernelModel, Place, cell_text
from viewer.gui.state.document import Document
from viewer.gui.state.library import Library
from viewer.gui.state.rows import Row, RowKey
from viewer.gui.theme import colors
from viewer.gui.widgets.names import fitted_name
from viewer.gui.widgets.occupancy_cells import paint_occupancy
from viewer.gui.widgets.tables import Index, PlainTable
from viewer.model.bottlenecks.prospects import listing_of

_HANDLE = 22  # the width of a heading's fold arrow and of its close cross
_OCCUPANCY_LETTERS, _BAR_LETTERS, _BAR_MARGINS = 12, 5, 14
_LETTERS_FOR_ALL = 48
_MANY_ROWS, _TABLE_FIRST_MS = 1000, 60
_LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
_RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


def _write(
    painter: QPainter,
    area: QRect,
    text: str,
    color: str,
    alignment: Qt.AlignmentFlag = _LEFT,
    cut: Qt.TextElideMode = Qt.TextElideMode.ElideRight,
) -> int:
    """Returns the width that the text took."""
    metrics = painter.fontMetrics()
    text = metrics.elidedText(text, cut, area.width())
    painter.setPen(QColor(color))
    painter.drawText(area, alignment | Qt.TextFlag.TextSingleLine, text)
    return metrics.horizontalAdvance(text)


class _Delegate(QStyledItemDelegate):
    def __init__(self, model: KernelModel) -> None:
        super().__init__(model)
        self._model = model

    def paint(self, painter: QPainter, option: QStyleOptionViewItem, index: Index) -> None:
        document, row = self._model.at(index.row())
        scheme, area = colors(), option.rect
        selected = option.state & QStyle.StateFlag.State_Selected
        if selected or row is None:
            painter.fillRect(area, QColor(scheme.selection if selected else scheme.window))
        if option.state & QStyle.StateFlag.State_HasFocus:
            painter.fillRect(QRect(0, area.top(), 2, area.height()), QColor(scheme.accent))
        painter.save()
        if row is None:
            self._paint_heading(painter, area, document)
        elif index.column() == OCCUPANCY:
            self._paint_bar(painter, area.adjusted(6, 0, -4, 0), row)
        elif index.column() == NAME:
            self._paint_name(painter, area.adjusted(_HANDLE, 0, -2, 0), document, row)
        else:
            color = scheme.bad if row.result and not row.result.percent else scheme.muted
            alignment = _RIGHT if index.column() == TIME else _LEFT
            _write(painter, area.adjusted(6, 0, -6, 0), cell_text(row, index.column()), color, alignment)
        painter.restore()

    def _paint_heading(self, painter: QPainter, area: QRect, document: Document) -> None:
        scheme, middle = colors(), Qt.AlignmentFlag.AlignCenter
        handle = QRect(area.left(), area.top(), _HANDLE, area.height())
        _write(painter, handle, "▸" if document in self._model.collapsed else "▾", scheme.muted, middle)
        _write(painter, handle.translated(area.width() - _HANDLE, 0), "×", scheme.muted, middle)
        plain, bold = painter.font(), painter.font()
        bold.setWeight(QFont.Weight.DemiBold)
        painter.setFont(bold)
        inner = area.adjusted(_HANDLE, 0, -_HANDLE, 0)
        taken = _write(painter, inner, f"{document.title} •" if document.unsaved else document.title, scheme.text)
        painter.setFont(plain)
        _write(painter, inner.adjusted(taken + 8, 0, 0, 0), self._model.heading_note(document), scheme.muted)

    def _paint_name(self, painter: QPainter, area: QRect, document: Document, row: Row) -> None:
        scheme, kernel = colors(), row.kernel
        is_old = document.is_old(kernel)
        color = scheme.muted if document.stale or is_old else scheme.what_if if kernel.what_if_from else scheme.text
        metrics = painter.fontMetrics()
        if is_old:
            area = area.adjusted(_write(painter, area, "old", scheme.muted) + 8, 0, 0, 0)
        label = row.label if metrics.horizontalAdvance(row.label) <= area.width() else row.brief_label
        taken = _write(painter, area, fitted_name(metrics, label, area.width()), color)
        if twin := document.rows.get((row.key[0], int(row.key[1] == 0))):
            # Say how kernels of one name differ.
            own, other = (
                (
                    each.gpu,
                    each.device and each.device.target,
                    each.source_path,
                    f"×{each.group_size}",
                    f"{each.lds} B",
                    f"{each.registers} regs",
                )
                for each in (kernel, twin.kernel)
            )
            difference = next(
                (str(mine) for mine, theirs in zip(own, other, strict=True) if mine and mine != theirs), ""
            )
            _write(painter, area.adjusted(taken + 6, 0, 0, 0), difference, scheme.muted)

    def _paint_bar(self, painter: QPainter, area: QRect, row: Row) -> None:
        scheme = colors()
        taken = _write(painter, area, cell_text(row, OCCUPANCY), scheme.text, _RIGHT)
        width = _BAR_LETTERS * painter.fontMetrics().horizontalAdvance("0")
        if row.result and width + taken <= area.width():
            paint_occupancy(painter, QRectF(area.left(), area.center().y() - 2, width, 6), row.result.percent)


class KernelList(PlainTable):
    place_changed = Signal()
    close_requested = Signal(object)  # a Document

    def __init__(self, library: Library) -> None:
        super().__init__("Sessions and kernels")
        self.kernels = KernelModel(library, self)
        self.place: Place | None = None
        self._library = library
        self._selection: list[Place] = []
        self._awaited: Place | None = None  # to select once its session has kernels
        self._restoring = False
        self._occupancy_width = 0
        self.setModel(self.kernels)
        self.setItemDelegate(_Delegate(self.kernels))
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        header, letter = self.horizontalHeader(), self.fontMetrics().horizontalAdvance("0")
        header.setDefaultAlignment(_LEFT)
        header.setSectionResizeMode(NAME, QHeaderView.ResizeMode.Stretch)
        for column, letters in ((TIME, 8), (OCCUPANCY, _OCCUPANCY_LETTERS), (LIMITER, 15)):
            header.resizeSection(column, letters * letter)
        self.setSortingEnabled(True)
        self.sortByColumn(TIME, Qt.SortOrder.DescendingOrder)
        self.kernels.modelReset.connect(self._after_reset)
        self.selectionModel().selectionChanged.connect(self._selection_changed)
        self.selectionModel().currentRowChanged.connect(self._selection_changed)
        library.wanted.connect(self.reveal)

    def reveal(self, document: Document, key: RowKey | None = None) -> None:
        """Select a kernel, or else a project's table or the session's first kernel, now or as soon as that is there."""
        self.kernels.collapsed.discard(document)
        rows, wants_table = document.rows, key is None and document.is_project
        is_coming = (
            document.has_source and document.busy and (len(rows) < 2 if wants_table else key and key not in rows)
        )
        if is_coming or not rows:
            self._awaited = Place(document, key)
            self._show(Place(document))
        elif wants_table and len(rows) > 1:
            self.select(Place(document))
        else:
            keys = [key] if key in rows else [row.key for row in self.kernels.visible(document)[:1]]
            self.select(Place(document, next(iter(keys or rows))))

    @property
    def document(self) -> Document | None:
        return self.place.document if self.place else None

    @property
    def is_awaiting(self) -> bool:
        return self._awaited is not None

    def _reveal_awaited(self) -> None:
        if self._awaited:
            self.reveal(*self._awaited)

    def select(self, place: Place | None) -> None:
        was_awaiting, self._awaited = self._awaited and place == self.place, None
        self._show(place)
        if was_awaiting:
            self.place_changed.emit()

    def _show(self, place: Place | None) -> None:
        self._selection = [place] if place else []
        self._go_to(place)
        self._show_selection()
        if self.currentIndex().isValid():
            self.scrollTo(self.currentIndex())

    def selected_places(self) -> list[Place]:
        """In the order of the table."""
        return [place for place in self._selection if place.key is None or place.key in place.document.rows]

    def _go_to(self, place: Place | None) -> None:
        if place != self.place:
            self.place = place
            self.place_changed.emit()

    def _selection_changed(self) -> None:
        if not self._restoring:
            spans = sorted((each.top(), each.bottom()) for each in self.selectionModel().selection().toList())
            positions = dict.fromkeys(n for top, bottom in spans for n in range(top, bottom + 1))
            self._selection = [self.kernels.place_at(position) for position in positions]
            if self.currentIndex().isValid():
                self._awaited = None
                self._go_to(self.kernels.place_at(self.currentIndex().row()))

    def _after_reset(self) -> None:
        self.clearSpans()
        for start in self.kernels.starts[:-1]:
            self.setSpan(start, NAME, 1, self.kernels.columnCount())
        documents, place = self._library.documents, self.place
        timed = any(row.share for each in documents for row in islice(each.rows.values(), 100))
        self.setColumnHidden(TIME, not timed)
        self._fit_occupancy()
        self._selection = [each for each in self._selection[:100] if each.document in documents]
        if place is None or place.document not in documents:
            self.select(None)
            if documents:
                self.reveal(documents[-1])
        elif self._awaited and len(self._awaited.document.rows) > _MANY_ROWS:
            QTimer.singleShot(_TABLE_FIRST_MS, self, self._reveal_awaited)  # two short repaints, not one long one
        elif self._awaited and self._awaited.document.rows:
            self._reveal_awaited()
        elif place.key and place.key not in place.document.rows:
            self.reveal(*place)
        else:
            self._show_selection()

    def _fit_occupancy(self) -> None:
        """A figure that rests on a guess is longer, and needs room beside its bar."""
        rows = (row for each in self._library.documents for row in islice(each.rows.values(), 100))
        advance = self.fontMetrics().horizontalAdvance
        widest = max(map(advance, {"88.8 %", *(cell_text(row, OCCUPANCY) for row in rows)}))
        needed = widest + _BAR_LETTERS * advance("0") + _BAR_MARGINS
        if needed != self._occupancy_width:  # or a width that the user dragged would not last
            self._occupancy_width = needed
            self.setColumnWidth(OCCUPANCY, max(needed, _OCCUPANCY_LETTERS * advance("0")))

    def _show_selection(self) -> None:
        flags, selection = QItemSelectionModel.SelectionFlag, self.selectionModel()
        self._restoring = True
        self.setAutoScroll(False)
        selection.clear()
        for place in self._selection:
            if (position := self.kernels.position_of(place)) is not None:
                selection.select(self.kernels.index(position, NAME), flags.Select | flags.Rows)
                if place == self.place:
                    selection.setCurrentIndex(self.kernels.index(position, NAME), flags.NoUpdate)
        self.setAutoScroll(True)
        self._restoring = False

    def resizeEvent(self, event: QResizeEvent) -> None:
        """In a narrow list, the names come before the limiters."""
        super().resizeEvent(event)
        self.setColumnHidden(LIMITER, self.width() < _LETTERS_FOR_ALL * self.fontMetrics().horizontalAdvance("0"))

    def mousePressEvent(self, event: QMouseEvent) -> None:
        position, x = self.rowAt(int(event.position().y())), event.position().x()
        place = self.kernels.place_at(position) if position >= 0 else None
        on_heading = place and place.key is None and event.button() == Qt.MouseButton.LeftButton
        if place and on_heading and x < _HANDLE:
            self.kernels.toggle(place.document)
        elif place and on_heading and x > self.viewport().width() - _HANDLE:
            self.close_requested.emit(place.document)
        else:
            super().mousePressEvent(event)

    def text_rows(self) -> list[list[str]]:
        kernels = [row.kernel for document in self._library.documents for row in self.kernels.visible(document)]
        titles, rows = kernel_columns(listing_of(kernels))
        return [titles, *([kernel.name, *cells[1:]] for kernel, cells in zip(kernels, rows, strict=True))]
