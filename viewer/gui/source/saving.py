"""Saving and closing sources without losing anybody's edits."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtWidgets import QFileDialog, QMessageBox, QWidget

from viewer.gui.widgets.saving import message_box, tell
from viewer.model.errors import InputError
from viewer.storage.atomic import is_read_only

if TYPE_CHECKING:
    from viewer.gui.state.sources.buffer import Buffer

_Button = QMessageBox.StandardButton


def _ask(parent: QWidget, text: str, buttons: QMessageBox.StandardButton) -> int:
    box = message_box(parent, text)
    box.setStandardButtons(buttons)
    box.setDefaultButton(_Button.Cancel)
    answer = box.exec()
    box.deleteLater()
    return answer


def save_source(parent: QWidget, buffer: "Buffer") -> bool:
    question = f"Another program has changed {buffer.path.name}. Saving replaces those changes with the text here."
    if buffer.would_overwrite() and _ask(parent, question, _Button.Save | _Button.Cancel) != _Button.Save:
        return False
    question = f"{buffer.path.name} is read-only. Save it all the same? File > Save Source As writes another file."
    if is_read_only(buffer.path) and _ask(parent, question, _Button.Save | _Button.Cancel) != _Button.Save:
        return False
    try:
        buffer.save(even_if_read_only=True)
    except InputError as error:
        tell(parent, str(error))
        return False
    return True


def save_source_as(parent: QWidget, buffer: "Buffer") -> Path | None:
    """The other file, if one was written."""
    chosen, _ = QFileDialog.getSaveFileName(parent, "Save Source As", str(buffer.path))
    if not chosen:
        return None
    if Path(chosen).resolve() == buffer.path.resolve():
        save_source(parent, buffer)
        return None
    try:
        buffer.save_copy(Path(chosen))
    except InputError as error:
        tell(parent, str(error))
        return None
    return Path(chosen)


def settle_edits(parent: QWidget, buffer: "Buffer") -> bool:
    """Whether the source may now be closed."""
    answer = _ask(parent, f"{buffer.path.name} has unsaved edits.", _Button.Save | _Button.Discard | _Button.Cancel)
    if answer == _Button.Discard:
        buffer.discard_edits()
    return answer == _Button.Discard or (answer == _Button.Save and save_source(parent, buffer))
