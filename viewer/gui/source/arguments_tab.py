"""The example arguments that a Triton kernel is built for: where each came from, and a field to change it."""

from functools import partial

from PySide6.QtCore import Qt
from PySide6.QtGui import QResizeEvent
from PySide6.QtWidgets import QComboBox, QGridLayout, QLineEdit, QWidget

from viewer.compilers.arguments import call_of, examples_for, missing_arguments
from viewer.compilers.request import Build, BuildRequest
from viewer.gui.state.sources.source_document import SourceDocument
from viewer.gui.widgets.basics import STRETCH, Label, button, clear, column, line_edit, row, scrolled, tip
from viewer.languages.base import Argument, Call, Origin
from viewer.model.errors import InputError
from viewer.model.kernels.configurations import parse_argument
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.names import bare_name

_HOW = "A number, True, False or None; a pointer such as *fp16; or a type such as i32 or tl.float16."
_FIELD_DIGITS, _ORIGIN_DIGITS = 9, 7


class ArgumentsTab(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.fields: dict[str, QLineEdit] = {}
        self._origins: dict[str, Label] = {}
        self._names: dict[str, Label] = {}
        self._document: SourceDocument | None = None
        self._builds: list[Build] = []  # one for each kernel
        self._followed: str | None = None
        self._call = Call()
        self._columns = 0
        self.kernel_box = QComboBox()
        self.kernel_box.setAccessibleName("Kernel whose arguments are shown")
        self.kernel_box.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToContents)
        self.kernel_box.setMinimumWidth(60)
        self.message = Label(tone="muted", wrap=True)
        self.take = button("Use the examples", self._take_examples, "primary", "Build with the grey values for now.")
        self.save = button(
            "Save to occupancy.toml", self._save, "link", "Keep these values for your team and the command line."
        )
        self._grid = QGridLayout()
        self._grid.setHorizontalSpacing(6)
        self._grid.setVerticalSpacing(3)
        top = row(self.kernel_box, self.take, self.save, STRETCH)
        self._area = scrolled(column(top, self._grid, self.message, STRETCH, margin=8, spacing=6))
        self.setLayout(column(self._area))
        self.kernel_box.activated.connect(self._show_call)

    def show_document(self, document: SourceDocument, kernel: Kernel | None) -> None:
        """It follows the kernel that the page shows, and leaves the user's own choice alone until that changes."""
        self._document, chosen = document, self.kernel_box.currentText()
        parts = ((each, each.request.unit.part) for each in (document.last.builds if document.last else ()))
        builds = {
            (each.request.path, part.kernel): each for each, part in parts if part and part.kernel and each.source
        }
        self._builds = list(builds.values())
        if [name for _, name in builds] != list(map(self.kernel_box.itemText, range(self.kernel_box.count()))):
            self.kernel_box.clear()
            self.kernel_box.addItems([name for _, name in builds])
        self.kernel_box.setVisible(len(builds) > 1)
        if (name := bare_name(kernel.name) if kernel else None) != self._followed:
            self._followed, chosen = name, name or chosen
        self.choose(chosen)

    def choose(self, kernel: str) -> None:
        self.kernel_box.setCurrentIndex(max(0, self.kernel_box.findText(kernel)))
        self._show_call()

    def ask_for(self, kernel: str) -> None:
        self.choose(kernel)
        for each in missing_arguments(self._call)[:1]:
            self.fields[each.name].setFocus()
            self._area.ensureWidgetVisible(self.fields[each.name])

    def _subject(self) -> tuple[BuildRequest, str]:
        """With the arguments as they are now, which a build may not have caught up with."""
        assert self._document
        made = self._builds[self.kernel_box.currentIndex()]
        return made.request.with_options(arguments=self._document.options.build.arguments), made.source

    def _show_call(self) -> None:
        if not (self._document and self._builds):
            return
        self._call = call = call_of(*self._subject())
        if [each.name for each in call.arguments] != list(self.fields):
            self._make_fields()
        for each in call.arguments:
            self._show_argument(each)
        missing = missing_arguments(call)
        self.take.setVisible(bool(missing))
        self.save.setVisible(bool(self._document.options.build.arguments) and not missing)
        text = "The build depends on each type, and on whether a size is 1 or a multiple of 16."
        self._say(f"The grey values are only examples. {text}" if missing else text)

    def _say(self, text: str, tone: str = "muted") -> None:
        self.message.say(text, tone)
        if tone != "muted":
            self._area.ensureWidgetVisible(self.message)

    def _show_argument(self, argument: Argument) -> None:
        field, origin = self.fields[argument.name], self._origins[argument.name]
        field.setPlaceholderText(argument.example)
        if not (field.hasFocus() and field.isModified()):
            field.setText(argument.value or "")
            field.setCursorPosition(0)
        word, tone, explanation = {
            Origin.GIVEN: (
                "given",
                "accent",
                "This value is yours, or from occupancy.toml. Empty the field to drop yours.",
            ),
            Origin.LAUNCH: (f"line {self._call.line}", "muted", "From the file's own launch."),
            Origin.DEFAULT: ("default", "muted", "The kernel's default."),
        }[argument.origin]
        if argument.value is None:
            word, tone, explanation = "needed", "limiting", "No launch in the file states it."
        origin.say(word, tone)
        origin.setToolTip(tip(explanation))

    def _make_fields(self) -> None:
        clear(self._grid)
        self.fields, self._origins, self._names, self._columns = {}, {}, {}, 0
        for each in self._call.arguments:
            self.fields[each.name] = field = line_edit(each.name, explanation=_HOW)
            field.setFixedWidth(self.fontMetrics().horizontalAdvance("0") * _FIELD_DIGITS)
            field.editingFinished.connect(partial(self._edited, each.name))
            self._names[each.name], self._origins[each.name] = Label(each.name), Label(scale=0.9)
            self._origins[each.name].setMinimumWidth(self.fontMetrics().horizontalAdvance("0") * _ORIGIN_DIGITS)
        self._lay_out()

    def _lay_out(self) -> None:
        """In as many columns as there is room for."""
        metrics = self.fontMetrics()
        longest = max(map(metrics.horizontalAdvance, self.fields), default=0)
        width = longest + metrics.horizontalAdvance("0") * (_FIELD_DIGITS + _ORIGIN_DIGITS) + 18
        if (columns := max(1, (self.width() - 36) // width)) == self._columns:
            return
        for each in range(self._grid.columnCount()):
            self._grid.setColumnStretch(each, 0)
        self._columns = columns
        for index, name in enumerate(self.fields):
            line, place = divmod(index, columns)
            for offset, widget in enumerate((self._names[name], self.fields[name], self._origins[name])):
                self._grid.removeWidget(widget)
                side = Qt.AlignmentFlag.AlignLeft if offset else Qt.AlignmentFlag.AlignRight
                self._grid.addWidget(widget, line, 3 * place + offset, side)
        self._grid.setColumnStretch(3 * columns, 1)

    def resizeEvent(self, event: QResizeEvent) -> None:
        super().resizeEvent(event)
        self._lay_out()

    def _edited(self, name: str) -> None:
        if (field := self.fields.get(name)) and field.isModified():
            field.setModified(False)
            self._give({name: field.text().strip()})

    def _take_examples(self) -> None:
        self._give(examples_for(*self._subject()))

    def _give(self, values: dict[str, str]) -> None:
        """An empty value takes the user's back. Among several kernels, a value is for this one alone."""
        assert self._document
        kernel = self.kernel_box.currentText()
        scope = f"{kernel}." if len(self._builds) > 1 else ""
        old = self._document.options.build.arguments
        replaced = {f"{each}{name}" for name in values for each in (f"{kernel}.", scope)}
        try:
            new = [parse_argument(f"{scope}{name}={value}") for name, value in values.items() if value]
        except InputError as error:
            self._say(str(error), "bad")
            return
        self._document.set_build_options(arguments=(*(e for e in old if e.partition("=")[0] not in replaced), *new))
        self._show_call()

    def _save(self) -> None:
        assert self._document
        try:
            self._say(f"Saved to {self._document.save_project_file()}.", "")
        except InputError as error:
            self._say(str(error), "bad")
