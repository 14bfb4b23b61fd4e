"""The compiler's errors and warnings."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtGui import QColor, QGuiApplication
from PySide6.QtWidgets import QListWidget, QListWidgetItem

from viewer.compilers.request import Diagnostic
from viewer.gui.state.sources.source_document import SourceDocument
from viewer.gui.theme import colors
from viewer.gui.widgets.basics import tip
from viewer.gui.widgets.menus import add_action

TONES = {"error": "bad", "warning": "limiting", "note": "muted"}


class ProblemsTab(QListWidget):
    chosen = Signal(object)  # a Diagnostic

    def __init__(self) -> None:
        super().__init__()
        self._diagnostics: list[Diagnostic] = []
        self._log = ""
        self.setAccessibleName("Problems")
        self.setWordWrap(True)
        self.setHorizontalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.ActionsContextMenu)
        add_action(self, "Copy the Compiler's Log", lambda: QGuiApplication.clipboard().setText(self._log))
        for signal in (self.itemClicked, self.itemActivated):
            signal.connect(self._choose)

    def show_document(self, document: SourceDocument) -> None:
        self._diagnostics = document.diagnostics
        self._log = "".join(each.log for each in document.last.builds) if document.last else ""
        self.clear()
        for each in self._diagnostics:
            place = ":".join(str(part) for part in (each.path.name, each.line, each.column) if part)
            item = QListWidgetItem(f"{place}: {each.severity}: {each.message}", self)
            item.setForeground(QColor(getattr(colors(), TONES[each.severity])))
            item.setToolTip(tip(each.place))
        if not self._diagnostics:
            has_run = document.last and (document.last.session.kernels or document.has_problems)
            text = (
                "There are no errors, and no warnings on your device code."
                if has_run
                else "Nothing has been built yet."
            )
            QListWidgetItem(text, self).setFlags(Qt.ItemFlag.NoItemFlags)

    def _choose(self, item: QListWidgetItem) -> None:
        if self._diagnostics:
            self.chosen.emit(self._diagnostics[self.row(item)])
