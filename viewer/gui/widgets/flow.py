"""Small widgets in as many lines as they need."""

from collections.abc import Sequence

from PySide6.QtCore import QEvent
from PySide6.QtWidgets import QWidget

_GAP, _LINE_GAP = 6, 1


class Flow(QWidget):
    """It gives lines back only when its width or its subject changes, so that what lies below does not jump about."""

    def __init__(self) -> None:
        super().__init__()
        self.parts: Sequence[QWidget] = ()
        self.keeps_height = False  # it takes no new line either until then, and narrows its widest parts instead
        self.spare_width = 0  # kept free for parts that are yet to come
        self._width, self._lines = 0, 1

    def set_parts(self, *parts: QWidget) -> None:
        """They start hidden."""
        self.parts = parts
        for each in parts:
            each.setParent(self)
            each.hide()

    def event(self, event: QEvent) -> bool:
        if event.type() in (QEvent.Type.Resize, QEvent.Type.LayoutRequest, QEvent.Type.Show):
            self.arrange()
        return super().event(event)

    def arrange(self, anew: bool = False) -> None:
        shown = [each for each in self.parts if not each.isHidden()]
        widths = [min(each.sizeHint().width(), self.width()) for each in shown]
        if anew or self._width != self.width():
            self._width, self._lines = self.width(), self._lines_for([self.spare_width, *widths])
        elif not self.keeps_height:
            self._lines = max(self._lines, self._lines_for(widths))
        while self._lines_for(widths) > self._lines and max(widths) > _GAP:
            widths[widths.index(max(widths))] -= _GAP
        pitch = max(each.sizeHint().height() for each in self.parts) + _LINE_GAP
        for each, width, (left, line) in zip(shown, widths, self._places(widths), strict=True):
            height = each.sizeHint().height()
            each.setGeometry(left, line * pitch + (pitch - height) // 2, width, height)
        self.setFixedHeight(self._lines * pitch)

    def _places(self, widths: Sequence[int]) -> list[tuple[int, int]]:
        """The left edge and the line of each."""
        places, left, line = [], 0, 0
        for width in widths:
            if left and left + width > self.width():
                left, line = 0, line + 1
            places.append((left, line))
            left += width + _GAP if width else 0
        return places

    def _lines_for(self, widths: Sequence[int]) -> int:
        return 1 + max((line for _, line in self._places(widths)), default=0)
