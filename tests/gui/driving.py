"""Using the window as a person does: by drops, clicks, keys and menus."""

from PySide6 import __version_info__
from PySide6.QtCore import QEvent, QMimeData, QPoint, QPointF, Qt, QTimer, QUrl
from PySide6.QtGui import QAction, QDragEnterEvent, QDropEvent, QMouseEvent
from PySide6.QtWidgets import QApplication, QMessageBox, QPushButton

from tests.toolchains import require
from viewer.gui import jobs

LEFT, NO_KEYS, CONTROL = Qt.MouseButton.LeftButton, Qt.KeyboardModifier.NoModifier, Qt.KeyboardModifier.ControlModifier
PATIENCE_MS = 60_000

TABLE = """name,device,registers,sgprs,lds,group_size,dispatches,time_ns
blur,MI300X,100,32,8192,256,4,6000
scan,MI300X,20,32,32768,256,2,3000
copy,MI300X,8,16,0,256,1,1000
"""
# The array is indexed by another work-item's id, so all of it stays: 4 bytes of LDS for each element.
SOURCE = """#ifndef COUNT
#define COUNT 4096
#endif
__kernel void mirror(__global float *data)
{
    __local float tile[COUNT];
    tile[get_local_id(0)] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = tile[COUNT - 1 - get_local_id(0)];
}
"""


def written(path, text):
    path.write_text(text, encoding="utf-8")
    return path


class Driver:
    def __init__(self, window, qtbot):
        self.window, self.qtbot, self.page = window, qtbot, window.kernel_page
        self.documents, self.table = window.library.documents, window.kernel_list

    def until(self, condition):
        self.qtbot.waitUntil(lambda: bool(condition()), timeout=PATIENCE_MS)

    def settle(self):
        for _ in range(2):  # a finished job may start another
            self.until(lambda: not jobs._running and not any(each.busy for each in self._workers()))
            self.qtbot.wait(1)

    def _workers(self):
        return [*self.documents, self.page.tabs, *([self.bench.inspector, self.bench.registers] if self.bench else [])]

    @property
    def bench(self):
        return self.page.workbench

    def drop(self, *paths, settle=True):
        data = QMimeData()
        data.setUrls([QUrl.fromLocalFile(str(path)) for path in paths])
        actions = Qt.DropAction.CopyAction | Qt.DropAction.MoveAction
        takes_fractions = __version_info__ >= (6, 12)
        place = QPointF(600, 300) if takes_fractions else QPoint(600, 300)
        QApplication.sendEvent(self.window, QDragEnterEvent(place, actions, data, LEFT, NO_KEYS))
        QApplication.sendEvent(self.window, QDropEvent(QPointF(600, 300), actions, data, LEFT, NO_KEYS))
        if settle:
            self.settle()

    def open_source(self, path, device="MI300X"):
        require("nvidia" if path.suffix == ".cu" else "amd")
        self.drop(path)
        self.pick_device(device)
        return self.documents[-1]

    def pick_device(self, name):
        self.enter(self.window.device_box.lineEdit(), name)
        if popup := QApplication.activePopupWidget():
            popup.close()

    def enter(self, field, text):
        field.setFocus()
        field.selectAll()
        self.qtbot.keyClicks(field, text)
        self.qtbot.keyClick(field, Qt.Key.Key_Return)
        self.settle()

    def names(self):
        model = self.table.kernels
        return [model.index(row, 0).data() for row in range(model.rowCount())]

    def click_row(self, row, modifier=NO_KEYS):
        self.window.commands.show_list.setChecked(True)
        position = self.names().index(row) if isinstance(row, str) else row
        point = QPoint(100, self.table.rowViewportPosition(position) + 8)
        self.qtbot.mouseClick(self.table.viewport(), LEFT, modifier, point)

    def press(self, text, within=None):
        self.qtbot.wait(1)  # new buttons appear on the next turn of the event loop
        (found,) = [
            each
            for each in (within or self.window).findChildren(QPushButton)
            if each.text() == text and each.isVisible()
        ]
        self.qtbot.mouseClick(found, LEFT)

    def hover(self, view, value):
        """Over a value of a step plot's axis."""
        point = QPointF(view.mapFromScene(view.plot.item.vb.mapViewToScene(QPointF(value, 10))))
        none = Qt.MouseButton.NoButton
        QApplication.sendEvent(view.viewport(), QMouseEvent(QEvent.Type.MouseMove, point, point, none, none, NO_KEYS))

    def menu(self, text, window=None):
        (action,) = [
            each for each in (window or self.window).findChildren(QAction) if each.text().replace("&", "") == text
        ]
        assert action.isEnabled()
        action.trigger()

    def answer_next_dialog(self, button):
        def answer():
            box = QApplication.activeModalWidget()
            assert isinstance(box, QMessageBox)
            self.qtbot.mouseClick(box.button(button), LEFT)

        QTimer.singleShot(0, answer)

    @property
    def verdict(self):
        return self.page.headline.verdict.text()

    @property
    def chips(self):
        return " | ".join(chip.text() for chip in self.page.headline.facts.chips if chip.isVisible())

    @property
    def limiting(self):
        return [axis for axis, panel in self.page.panels.items() if panel.flag.isVisible()]

    @property
    def message(self):
        return "".join(
            each.label.text() for each in (self.window.recovery_banner, self.window.banner) if each.isVisible()
        )

    @property
    def notice(self):
        pages = filter(None, (self.page, self.window.overview_page))
        return "".join(each.banner.label.text() for each in pages if each.banner.isVisible())

    @property
    def side_windows(self):
        return self.window.comparisons.windows
