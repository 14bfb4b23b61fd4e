"""File > Record a Program: the command, its GPU, and its output while it runs."""

import codecs
import os
import shlex
import subprocess
import threading
from functools import partial
from pathlib import Path

from PySide6.QtCore import Qt, QTimer, Signal
from PySide6.QtGui import QTextCursor
from PySide6.QtWidgets import QCheckBox, QDialog, QFileDialog, QFormLayout, QPlainTextEdit, QWidget

from viewer.compilers.install.offers import MissingCompilerError
from viewer.gui.jobs import Control, Job
from viewer.gui.settings import remember, remembered_text
from viewer.gui.state.installer import Installer
from viewer.gui.state.notice import Notice
from viewer.gui.theme import fixed_font
from viewer.gui.widgets.banner import Banner
from viewer.gui.widgets.basics import STRETCH, Label, button, column, line_edit, row
from viewer.gui.widgets.device_box import DeviceBox
from viewer.gui.widgets.saving import ask_save_path
from viewer.model.errors import InputError
from viewer.model.gpus.device import Device
from viewer.recording.recorder import Plan, record, why_not_here
from viewer.storage.devices import find_device
from viewer.storage.recording import DATA_LIMIT, RECORDING_SUFFIX

_INTRODUCTION = (
    "Runs an OpenCL program, and opens the kernels that it builds and launches. "
    "If the GPU is not in this machine, the CPU stands in for it, so give the program a small problem."
)
_MOST_LINES, _MOST_BYTES, _REFRESH_MS = 2000, 1 << 16, 100


class RecordDialog(QDialog):
    recorded = Signal(object)  # the file's path

    def __init__(self, parent: QWidget, folder: Path | None = None, device: Device | None = None) -> None:
        super().__init__(parent)
        self.setWindowTitle("Record a Program")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.command, self.folder = line_edit("Command", "./program --size 64"), line_edit("Folder")
        self.command.setText("" if folder else remembered_text("record/command"))
        self.folder.setText(str(folder or remembered_text("record/folder") or Path.cwd()))
        self.device_box, self.banner = DeviceBox("The GPU in this machine, or type to search"), Banner()
        self.device_box.show_device(device)
        self.keep_data = QCheckBox(f"Keep up to {DATA_LIMIT >> 20} MiB of its buffers, to time changes with")
        self.output = QPlainTextEdit(readOnly=True, maximumBlockCount=_MOST_LINES)
        self.output.setAccessibleName("The program's output")
        self.output.setPlaceholderText("What the program prints appears here.")
        self.output.setFont(fixed_font())
        self._plan: Plan | None = None
        self._stop, self._unshown = threading.Event(), bytearray()
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self.start, self.stop = button("Record…", self._ask), button("Stop and open", lambda: self._stop.set())
        self._job, self._installer = Job(self), Installer(self)
        self._job.done.connect(self._finished)
        self._job.failed.connect(self._failed)
        self._installer.progressed.connect(self.banner.show_notice)
        self._installer.ended.connect(self._installed)
        self._installer.failed.connect(self._failed)
        self._missing: MissingCompilerError | None = None
        self._timer = QTimer(self, interval=_REFRESH_MS)
        self._timer.timeout.connect(self._show_output)
        self._timer.start()
        self._lay_out()
        self._show(Notice(cause, "error") if (cause := why_not_here()) else None)

    def _lay_out(self) -> None:
        form = QFormLayout()
        form.addRow("Command", self.command)
        form.addRow("Start in", row(self.folder, button("Choose…", self._choose_folder), grow=self.folder))
        form.addRow("GPU", self.device_box)
        form.addRow("", self.keep_data)
        buttons = row(STRETCH, button("Close", self.reject), self.stop, self.start)
        introduction = Label(_INTRODUCTION, tone="muted", wrap=True)
        self.setLayout(column(introduction, form, self.banner, self.output, buttons, margin=12, grow=self.output))
        self.start.setDefault(True)
        self.resize(720, 480)

    def _show(self, notice: Notice | None) -> None:
        self.banner.show_notice(notice)
        self.start.setEnabled(not self._job.running and not why_not_here())
        self.stop.setVisible(self._job.running)

    def _choose_folder(self) -> None:
        if chosen := QFileDialog.getExistingDirectory(self, "Start In", self.folder.text()):
            self.folder.setText(chosen)

    def _ask(self) -> None:
        try:
            words, name = shlex.split(self.command.text()), self.device_box.currentText().strip()
            device, folder = find_device(name) if name else None, Path(self.folder.text()).expanduser()
            if not words or not folder.is_dir():
                raise InputError(f"{folder}: is not a folder" if words else "Type the command that runs the program.")
        except (InputError, ValueError, RuntimeError, OSError) as error:
            self._show(Notice(str(error), "error"))
            return
        if path := ask_save_path(self, Path(words[0]).name, {RECORDING_SUFFIX: "Recording"}):
            remember("record/command", self.command.text())
            remember("record/folder", str(folder))
            self._plan = Plan(words, path, device, self.keep_data.isChecked(), folder=folder)
            self._start()

    def _start(self) -> None:
        assert self._plan
        self.output.clear()
        self._stop = threading.Event()
        self._job.start(partial(_record, self._plan, self._stop, self._unshown))
        self._show(Notice("Recording…"))

    def _show_output(self) -> None:
        if data := bytes(self._unshown):
            del self._unshown[: len(data)]
            self.output.moveCursor(QTextCursor.MoveOperation.End)
            self.output.insertPlainText(self._decoder.decode(data))

    def _installed(self) -> None:
        if self._missing and self._missing.offer.installed:
            self._start()
        else:
            self._show(None)

    def _failed(self, error: InputError) -> None:
        self._show_output()
        self._missing = error if isinstance(error, MissingCompilerError) else None
        self._show(self._installer.offer(self._missing, str(error)) if self._missing else Notice(str(error), "error"))

    def _finished(self, path: Path) -> None:
        self.recorded.emit(path)
        self.accept()


def _record(plan: Plan, stop: threading.Event, unshown: bytearray, control: Control) -> Path:
    """Closing the dialog or the window stops the program too, and the file is still written."""
    reading, writing = os.pipe()

    def read() -> None:
        with os.fdopen(reading, "rb", buffering=0) as stream:
            while chunk := stream.read(_MOST_BYTES):
                unshown.extend(chunk)
                del unshown[:-_MOST_BYTES]

    threading.Thread(target=read, daemon=True).start()
    try:
        record(plan, lambda: stop.is_set() or control.cancel.is_set(), writing, subprocess.DEVNULL)
    finally:
        os.close(writing)
    return plan.output
