"""Driving the real window from a benchmark."""

import os
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from PySide6.QtCore import QEvent, QEventLoop

from tests.benchmarks.measuring import forget_builds
from viewer.gui import jobs
from viewer.gui.application import application
from viewer.gui.main_window import MainWindow


@contextmanager
def open_window():
    """A window with settings of its own, and a scratch folder."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ["OCCUPANCY_VIEWER_CONFIG"] = str(Path(folder, "config"))
        forget_builds()
        application()
        window = MainWindow()
        window.show()
        yield window, Path(folder)
        window.close()
        jobs.stop_all_jobs()


def run_until(condition, patience=300):
    deadline = time.monotonic() + patience
    while not condition():
        assert time.monotonic() < deadline
        application().processEvents(QEventLoop.ProcessEventsFlag.WaitForMoreEvents)
    application().processEvents()
    application().sendPostedEvents(None, QEvent.Type.DeferredDelete)


def settle(window):
    run_until(lambda: not any(each.busy for each in window.library.documents))
    bench = window.kernel_page.workbench
    while jobs._running or window.kernel_page.tabs.busy or (bench and bench.inspector.busy):
        application().processEvents()
        time.sleep(0.001)
    run_until(lambda: True)
    painted(lambda: None)


def painted(action):
    """Seconds for an action and the repaint that it causes."""
    start = time.perf_counter()
    action()
    for _ in range(3):  # scene updates, then layout, then the paint
        application().processEvents()
    return time.perf_counter() - start
