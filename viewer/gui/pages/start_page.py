"""With nothing open: a drop target, the examples and the calculator."""

import shutil
import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from PySide6.QtCore import Qt
from PySide6.QtGui import QIcon
from PySide6.QtWidgets import QFrame, QWidget

from viewer.gui.settings import recent_files
from viewer.gui.state.library import Library
from viewer.gui.widgets.basics import STRETCH, Label, button, clear, column, holder, row
from viewer.model.errors import InputError
from viewer.sessions.options import OpenOptions
from viewer.storage.devices import find_device
from viewer.storage.folders import config_folder, resource

_MOST_RECENT = 6


def example_kernels() -> list[dict[str, Any]]:
    index = tomllib.loads(resource("examples", "kernels", "index.toml").read_text("utf-8"))
    return list(index["example"])


def open_example_kernel(library: Library, example: dict[str, Any]) -> None:
    """Opens the user's own copy, so that saving never changes the installed program."""
    copy = config_folder() / "examples" / example["file"]
    try:
        if not copy.exists():
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(resource("examples", "kernels", example["file"]), copy)
        library.open(copy, OpenOptions(devices=(find_device(example["device"]),), group_size=example.get("group_size")))
    except (OSError, InputError) as error:
        library.failed.emit(f"The example could not be opened: {error}")


class StartPage(QWidget):
    def __init__(self, library: Library, choose_files: Callable[[], None], open_path: Callable[[Path], None]) -> None:
        super().__init__()
        self._open_path = open_path
        logo = Label()
        logo.setPixmap(QIcon(str(resource("icons", "occupancy-viewer.svg"))).pixmap(56, 56))
        heading = Label("Drop a profile, a kernel or a binary here", scale=1.6, bold=True)
        formats = Label(
            "ROCm, Nsight, PyTorch and CodeXL profiles · OpenCL, CUDA, HIP, PTX and Triton sources\n"
            "code objects, cubins and build logs · no GPU needed",
            "muted",
        )
        for label in (logo, heading, formats):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        self.example = button(
            "Open the example session",
            library.open_example,
            explanation="A session with invented numbers, for trying the viewer out.",
        )
        self.calculator = button("Calculator", library.open_calculator, explanation="Type numbers; no file needed.")
        actions = row(STRETCH, button("Open…", choose_files, "primary"), self.example, self.calculator, STRETCH)
        target = QFrame()
        target.setProperty("drop", True)
        target.setLayout(column(logo, heading, formats, actions, margin=32, spacing=14))
        self.questions = [
            button(
                each["question"],
                partial(open_example_kernel, library, each),
                "link",
                f"{each['file']} on {each['device']}",
            )
            for each in example_kernels()
        ]
        self._recent = column(spacing=0)
        titles = [Label(title, "muted", bold=True) for title in ("Example kernels", "Recent")]
        for title in titles:
            title.setIndent(6)
        lists = row(
            column(titles[0], column(*self.questions, spacing=0), STRETCH),
            column(titles[1], self._recent, STRETCH),
            margin=8,
            spacing=32,
        )
        lists.setStretch(0, 1)
        lists.setStretch(1, 1)
        content = holder(column(target, lists, spacing=16))
        content.setFixedWidth(max(720, content.sizeHint().width()))
        self.setLayout(column(STRETCH, row(STRETCH, content, STRETCH), STRETCH))

    def show_recent(self) -> None:
        clear(self._recent)
        paths = recent_files()[:_MOST_RECENT]
        for path in paths:
            name = self.fontMetrics().elidedText(path.name, Qt.TextElideMode.ElideMiddle, 300)
            self._recent.addWidget(button(name, partial(self._open_path, path), "link", str(path)))
        if not paths:
            hint = Label("Files that you open will be listed here.", "muted")
            hint.setContentsMargins(6, 3, 0, 0)
            self._recent.addWidget(hint)
