"""Keys that a widget takes for itself, before the menus get them."""

from collections.abc import Callable, Mapping

from PySide6.QtCore import QEvent
from PySide6.QtGui import QKeyEvent, QKeySequence

KeyActions = Mapping[str | QKeySequence.StandardKey, Callable[[], object] | None]


def take_key(event: QEvent, actions: KeyActions) -> bool:
    """For an event filter: whether the event is one of these keys. One without an action is left alone."""
    if not isinstance(event, QKeyEvent) or event.type() == QEvent.Type.KeyRelease:
        return False
    pressed = QKeySequence(event.keyCombination())
    for key, action in actions.items():
        if action and (pressed == QKeySequence(key) if isinstance(key, str) else event.matches(key)):
            if event.type() == QEvent.Type.KeyPress:  # and not the question that comes first, whether it is wanted
                action()
            event.accept()
            return True
    return False
