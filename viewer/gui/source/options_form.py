"""A source's compile options and launch."""

import os
import shlex
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from PySide6.QtCore import QSignalBlocker
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QSpinBox

from viewer.compilers.commands.command_lines import typed_flags
from viewer.compilers.install.toolchain import Toolchain
from viewer.compilers.selection import toolchains_for
from viewer.gui.jobs import Job
from viewer.gui.source.define_rows import DefineRows
from viewer.gui.state.sources.python_choice import choose_python, chosen_python
from viewer.gui.state.sources.source_document import SourceDocument
from viewer.gui.widgets.basics import Label, line_edit, row, tip
from viewer.languages import languages
from viewer.languages.recognition import PYTHON_SUFFIXES
from viewer.model.errors import InputError
from viewer.model.kernels.kernel import Kernel
from viewer.readers.numbers import parse_group_size

_WAVES = (
    ("wave32, WGP mode", None, None),
    ("wave64, WGP mode", 64, None),
    ("wave32, CU mode", None, "cu"),
    ("wave64, CU mode", 64, "cu"),
)


def _spin(name: str, most: int, at_zero: str, suffix: str, explanation: str) -> QSpinBox:
    """Its least value stands for "not given"."""
    box = QSpinBox()
    box.setAccessibleName(name)
    box.setRange(0, most)
    box.setMinimumWidth(70)
    box.setSpecialValueText(at_zero)
    box.setSuffix(suffix)
    box.setKeyboardTracking(False)
    box.setToolTip(tip(explanation))
    return box


class OptionsForm(QFormLayout):
    def __init__(self) -> None:
        super().__init__()
        self._document: SourceDocument | None = None
        self._kernel: Kernel | None = None
        self._listed: object = None
        self._shown_defines: tuple[str, ...] = ()
        self.compiler, self.waves = QComboBox(), QComboBox()
        self.compiler.setSizeAdjustPolicy(QComboBox.SizeAdjustPolicy.AdjustToMinimumContentsLengthWithIcon)
        self.waves.addItems([title for title, _, _ in _WAVES])
        self.defines = DefineRows()
        self.includes = line_edit(
            "Include folders", "none", f"Separate folders with {os.pathsep}. They start at the source's folder."
        )
        self.flags = line_edit("Extra flags", "none", "Paste the flags that your host program or build passes.")
        self.instances = line_edit(
            "Instances", "such as bump<float,2>", "The template kernels to build. Separate them with semicolons."
        )
        self.language = QComboBox()
        self.language.addItem("As the content shows", None)
        for each in languages():
            self.language.addItem(each.title, each.key)
        self.python = line_edit("Python", "the active one, or the pinned one", "An interpreter or an environment.")
        self.group_size = line_edit("Group size", "from the source, or assumed", "Threads per group: 256 or 16x16.")
        self.cap = _spin("Register cap", 512, "none", "", "The most registers per thread. The source stays as it is.")
        self.cap_one = QCheckBox("this kernel")
        self.dynamic_lds = _spin(
            "Dynamic LDS per group", 1 << 20, "unknown", " B", "LDS that the launch adds to each group."
        )
        self.dynamic_lds.setMinimum(-1)
        self.lds_per_thread = _spin(
            "Dynamic LDS per thread", 4096, "+ 0 B/thread", " B/thread", "LDS that the launch adds for each thread."
        )
        self.lds_per_thread.setPrefix("+ ")
        self.problem = Label(tone="bad", wrap=True)
        self.problem.hide()
        self.setContentsMargins(8, 2, 6, 2)
        self.setVerticalSpacing(3)
        self.addRow(self.problem)
        self.addRow("Defines", self.defines)
        self.addRow("Group size", self.group_size)
        self._lds_row = row(self.dynamic_lds, self.lds_per_thread, spacing=4)
        self.addRow("Dynamic LDS", self._lds_row)
        self.addRow("Register cap", row(self.cap, self.cap_one, spacing=4))
        for title, widget in (
            ("Instances", self.instances),
            ("Includes", self.includes),
            ("Extra flags", self.flags),
            ("Language", self.language),
            ("Compiler", self.compiler),
            ("Python", self.python),
            ("Waves", self.waves),
        ):
            widget.setAccessibleName(widget.accessibleName() or title)
            self.addRow(title, widget)
        self._listing = Job(self)
        self._listing.done.connect(self._show_compilers)
        self._connect()

    def _connect(self) -> None:
        def on(signal: object, apply: Callable[[SourceDocument], None]) -> None:
            signal.connect(lambda *_: self._apply(apply))  # type: ignore[attr-defined]

        on(self.defines.changed, lambda d: d.set_build_options(defines=self.defines.defines))
        on(self.flags.editingFinished, lambda d: d.set_build_options(extra_flags=typed_flags(self.flags.text())))
        on(self.instances.editingFinished, self._set_instances)
        on(self.language.activated, lambda d: d.set_build_options(language=self.language.currentData()))
        on(self.python.editingFinished, self._set_python)
        on(self.includes.editingFinished, self._set_includes)
        on(self.compiler.activated, lambda d: d.set_build_options(compiler=self.compiler.currentData()))
        on(
            self.waves.activated,
            lambda d: d.set_build_options(
                **dict(zip(("wave_size", "mode"), _WAVES[self.waves.currentIndex()][1:], strict=True))
            ),
        )
        for signal in (self.cap.valueChanged, self.cap_one.clicked):
            on(signal, self._set_cap)
        for signal in (
            self.group_size.editingFinished,
            self.dynamic_lds.valueChanged,
            self.lds_per_thread.valueChanged,
        ):
            on(signal, self._set_launch)

    def _apply(self, apply: Callable[[SourceDocument], None]) -> None:
        try:
            if self._document:
                apply(self._document)
            self.problem.show_text("")
        except InputError as error:
            self.problem.show_text(str(error))

    def _set_includes(self, document: SourceDocument) -> None:
        folder = document.source_path if document.source_path.is_dir() else document.source_path.parent
        folders = (each.strip() for each in self.includes.text().split(os.pathsep))
        document.set_build_options(include_dirs=tuple(str(folder / Path(each)) for each in folders if each))

    def _set_python(self, document: SourceDocument) -> None:
        if self.python.isModified():
            self.python.setModified(False)
            choose_python(self.python.text().strip())
            self._listed = None
            document.rebuild()

    def _show_rows(self, document: SourceDocument) -> None:
        """Those that mean something in its languages."""
        used = [each.request.language for each in document.last.builds] if document.last else []
        is_a_script = document.source_path.suffix.lower() in PYTHON_SUFFIXES
        rows: tuple[Any, ...] = (self.defines, self.group_size, self._lds_row, self.instances, self.flags)
        for name, each in zip(("defines", "group_size", "dynamic_lds", "instances", "flags"), rows, strict=True):
            self.setRowVisible(each, not used or any(language.takes_option(name) for language in used))
        self.setRowVisible(self.python, is_a_script or any(language.takes_option("python") for language in used))
        if not self.python.isModified():
            self.python.setText(str(chosen_python() or ""))

    def _set_instances(self, document: SourceDocument) -> None:
        typed = (each.strip() for each in self.instances.text().split(";"))
        document.set_build_options(instances=tuple(each for each in typed if each and not each.endswith("<>")))

    def ask_for_instance(self, template: str) -> None:
        self.instances.setText("; ".join(filter(None, (self.instances.text(), f"{template}<>"))))
        self.instances.setModified(True)
        self.instances.setFocus()
        self.instances.setCursorPosition(len(self.instances.text()) - 1)

    def _set_cap(self, document: SourceDocument) -> None:
        only = self._kernel.name if self._kernel and self.cap_one.isChecked() else None
        document.set_build_options(max_registers=self.cap.value() or None, capped_kernel=only)

    def _set_launch(self, document: SourceDocument) -> None:
        text, dynamic = self.group_size.text().strip(), self.dynamic_lds.value()
        launch = {
            "dynamic_lds": None if dynamic < 0 else dynamic,
            "lds_per_thread": self.lds_per_thread.value() or None,
        }
        document.set_options(replace(document.options, group_size=parse_group_size(text) if text else None, **launch))  # type: ignore[arg-type]

    def show_document(self, document: SourceDocument | None, kernel: Kernel | None = None) -> None:
        same, self._document, self._kernel = document is self._document, document, kernel
        if document is None:
            return
        options, build = document.options, document.options.build
        texts = (
            "; ".join(build.instances),
            os.pathsep.join(build.include_dirs),
            shlex.join(build.extra_flags),
            str(options.group_size or ""),
        )
        for field, text in zip((self.instances, self.includes, self.flags, self.group_size), texts, strict=True):
            if not (same and field.hasFocus() and field.isModified()):
                field.setText(text)
        if not same or build.defines != self._shown_defines:
            self._shown_defines = build.defines
            self.defines.show_defines(build.defines)
        values = (
            build.max_registers or 0,
            -1 if options.dynamic_lds is None else options.dynamic_lds,
            options.lds_per_thread or 0,
        )
        for box, value in zip((self.cap, self.dynamic_lds, self.lds_per_thread), values, strict=True):
            with QSignalBlocker(box):
                if box.value() != value:
                    box.setValue(value)
        self.cap_one.setChecked(build.capped_kernel is not None)
        self.cap_one.setToolTip(
            tip(f"Capped: {build.capped_kernel}" if build.capped_kernel else "Leave the other kernels alone.")
        )
        self.language.setCurrentIndex(max(0, self.language.findData(build.language)))
        request = next((each.request for each in document.last.builds), None) if document.last else None
        device = request.device if request else next(iter(options.devices), None)
        self.setRowVisible(self.waves, bool(device and len(device.wave_sizes) > 1))
        self._show_rows(document)
        self.waves.setCurrentIndex((build.wave_size == 64) + 2 * (build.mode == "cu"))
        if self._listed != (wanted := (request and request.language, device, build.compiler, document.good is None)):
            self._listed = wanted
            self._show_compilers(())
            if request:
                self._listing.start(lambda _: toolchains_for(request.language, device, request.consent))

    def _show_compilers(self, toolchains: Sequence[Toolchain]) -> None:
        chosen = self._document.options.build.compiler if self._document else None
        self.compiler.clear()
        for identity, label in (
            {None: "Automatic"} | ({chosen: chosen} if chosen else {}) | {each.id: each.label for each in toolchains}
        ).items():
            self.compiler.addItem(label, identity)
        self.compiler.setCurrentIndex(max(0, self.compiler.findData(chosen)))
