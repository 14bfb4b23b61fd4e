"""Starting Qt: for the window, for a comparison, or to draw a file with no display."""

import gc
import os
import signal
import sys
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

from PySide6.QtCore import QEvent, QObject, QTimer
from PySide6.QtGui import QFileOpenEvent, QIcon
from PySide6.QtWidgets import QApplication

from viewer.gui.jobs import stop_all_jobs, wait_for_jobs
from viewer.gui.settings import remembered_text
from viewer.gui.state.sources.python_choice import use_python_for_now
from viewer.gui.theme import DARK, LIGHT, theme
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.session import Session
from viewer.sessions.inputs import STANDARD_INPUT, standard_input
from viewer.sessions.options import OpenOptions
from viewer.storage.atomic import write_atomically
from viewer.storage.folders import resource

if TYPE_CHECKING:
    from viewer.gui.main_window import MainWindow

_COLLECT_MS = 250
_COLLECT_THRESHOLDS = (700, 10, 10)
_BULK_OBJECTS = 10_000
_FIRST_LOAD_SECONDS = 0.2
# The window's thread needs the interpreter's lock many times for one repaint, and waits this long for it each time.
_SWITCH_SECONDS = 0.0002


@cache
def application() -> QApplication:
    existing = QApplication.instance()
    made = existing if isinstance(existing, QApplication) else QApplication(["occupancy-viewer"])
    made.setApplicationName("Occupancy Viewer")
    made.setDesktopFileName("occupancy-viewer")
    made.setStyle("Fusion")
    theme().choose(remembered_text("theme", "system"))
    sys.setswitchinterval(_SWITCH_SECONDS)
    # Qt objects must not be freed on a job's thread, where automatic collection could strike.
    gc.disable()
    collector = QTimer(made, interval=_COLLECT_MS)
    collector.timeout.connect(_collect_garbage)
    collector.start()
    return made


def _collect_garbage() -> None:
    due = [count > threshold for count, threshold in zip(gc.get_count(), _COLLECT_THRESHOLDS, strict=True)]
    if gc.get_count()[0] > _BULK_OBJECTS:
        gc.freeze()  # a large session, which would stall the window at every collection. Closing it empties it
    elif due[0]:
        gc.collect(2 if due[2] else 1 if due[1] else 0)


class _FinderOpens(QObject):
    """macOS hands over double-clicked files as events."""

    def __init__(self, window: "MainWindow") -> None:
        super().__init__(window)
        self._window = window

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        if isinstance(event, QFileOpenEvent):
            self._window.open_paths([Path(event.file())])
        return False


def main_window() -> "MainWindow":
    app = application()
    from viewer.gui.main_window import MainWindow

    app.setWindowIcon(QIcon(str(resource("icons", "occupancy-viewer.svg"))))
    window = MainWindow()
    if sys.platform == "darwin":
        app.installEventFilter(_FinderOpens(window))

    def on_failure(_kind: object, error: BaseException, _traceback: object) -> None:
        from viewer.gui.failures import show_failure

        show_failure(window, error, window.keeper.keep_now)

    sys.excepthook = on_failure
    return window


def run(paths: Sequence[Path], options: OpenOptions, example: bool = False) -> NoReturn:
    window = main_window()
    use_python_for_now(options.consent.interpreter)
    if STANDARD_INPUT in paths:
        window.library.open_text("Standard input", standard_input(), options)
    window.open_paths([path for path in paths if path != STANDARD_INPUT], options)
    if example:
        window.library.open_example()
    window.keeper.offer_last_state()
    # A small file is there in a moment, and the window need not flash its loading state first.
    wait_for_jobs(_FIRST_LOAD_SECONDS)
    application().processEvents()
    window.show()
    _run_until_closed(window)


def run_comparison(before: Session, after: Session) -> NoReturn:
    window = main_window()
    for session in (before, after):
        window.library.open_session(session)
    window.show()
    window.comparisons.of_sessions(before, after)
    _run_until_closed(window)


def _run_until_closed(window: "MainWindow") -> NoReturn:
    def leave(*_: object) -> None:
        window.keeper.keep_and_stop()
        application().exit(0)

    for interruption in (signal.SIGINT, signal.SIGTERM):
        signal.signal(interruption, leave)
    status = application().exec()
    stop_all_jobs()
    for stream in (sys.stdout, sys.stderr):
        if stream:
            stream.flush()
    # Everything is saved and every child has ended. Tearing Qt and a large session down would only take time.
    os._exit(status)


def plot_to_file(kernel: Kernel, path: Path, dark: bool) -> None:
    if sys.platform == "linux":  # elsewhere the native platform needs no display, and has the fonts
        os.environ["QT_QPA_PLATFORM"] = "offscreen"
    application()
    from viewer.gui.plots.figure import figure_bytes, kernel_figure

    scheme = DARK if dark else LIGHT
    write_atomically(path, figure_bytes(kernel_figure(kernel, scheme), path.suffix.lower(), scheme))
