"""The Python whose Triton to use, which the user's own settings remember and no project's file can set."""

import os
from contextlib import suppress
from pathlib import Path

from PySide6.QtCore import QCoreApplication

from viewer.gui.settings import remember, remembered_text
from viewer.model.errors import InputError
from viewer.storage.interpreters import PYTHON_VARIABLE, interpreter_at

_KEY = "python"


def choose_python(text: str) -> None:
    """Raises InputError."""
    remember(_KEY, str(interpreter_at(Path(text))) if text else "")
    use_python_for_now(None)


def use_python_for_now(python: Path | None) -> None:
    """One that the command line names comes first, and is not remembered."""
    if application := QCoreApplication.instance():
        application.setProperty(_KEY, str(python or ""))


def chosen_python() -> Path | None:
    """One that is gone is passed over."""
    application = QCoreApplication.instance()
    text = (application and application.property(_KEY)) or os.environ.get(PYTHON_VARIABLE) or remembered_text(_KEY)
    with suppress(InputError):
        return interpreter_at(Path(text)) if text else None
    return None
