"""The closer look at one built kernel, taken off the window's thread once its numbers are on screen."""

from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, QTimer, Signal

from viewer.compilers.request import Build
from viewer.gui.jobs import Control, Job
from viewer.model.kernels.kernel import Kernel

if TYPE_CHECKING:
    from viewer.tuning.registers.pressure import Pressure

_PANELS_FIRST_MS = 40
_TICK_MS = 1000
_FREED_AT_ONCE = 5000


class Inspector(QObject):
    measured = Signal(object)  # a Pressure
    waited = Signal(int)  # seconds so far
    failed = Signal(object)  # an InputError
    branches_found = Signal(object)  # the inactive lines of the file

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self._build: Build | None = None
        self._kernel: Kernel | None = None
        self._file: tuple[Build, Path] | None = None
        self._seconds = 0
        self._measuring, self._preprocessing = Job(self), Job(self)
        self._delay = QTimer(self, singleShot=True, interval=_PANELS_FIRST_MS)
        self._clock = QTimer(self, interval=_TICK_MS)
        self._litter: list[object] = []
        self._sweeper = QTimer(self, interval=_PANELS_FIRST_MS)
        self._sweeper.timeout.connect(self._sweep)
        self._delay.timeout.connect(self._start)
        self._clock.timeout.connect(self._tick)
        self._measuring.done.connect(self.measured)
        self._measuring.failed.connect(self.failed)
        self._preprocessing.done.connect(self.branches_found)
        self._is_due = self._is_file_due = False

    @property
    def busy(self) -> bool:
        return self._delay.isActive() or self._measuring.running

    def look_at(self, build: Build | None, kernel: Kernel | None) -> bool:
        """Whether that is anything new."""
        if build is self._build and kernel == self._kernel:
            return False
        self._build, self._kernel, self._is_due = build, kernel, True
        self._measuring.cancel()
        self._delay.start()
        return True

    def look_at_file(self, build: Build | None, path: Path | None) -> None:
        file = (build, path) if build and path else None
        if file is None or self._file is None or file[0] is not self._file[0] or file[1] != self._file[1]:
            self._file, self._is_file_due = file, True
            self._preprocessing.cancel()
            self._delay.start()

    def stop(self) -> None:
        """The source has changed, and its next build needs the cores."""
        if self.busy:
            self._build = None
        self._file = None
        for each in (self._measuring, self._preprocessing):
            each.cancel()
        self._delay.stop()

    def let_go_of(self, pressure: "Pressure") -> None:
        """A little at a time, since freeing a long listing at once would stall typing."""
        self._litter += (*pressure.listing.lines, *pressure.rows.values())
        self._sweeper.start()

    def _sweep(self) -> None:
        del self._litter[-_FREED_AT_ONCE:]
        if not self._litter:
            self._sweeper.stop()

    def _start(self) -> None:
        build, kernel, file = self._build, self._kernel, self._file
        if self._is_due and build and kernel:
            self._seconds = 0
            self._clock.start()
            self._measuring.start(lambda control: _measure(build, kernel, control))
        if self._is_file_due and file:
            self._preprocessing.start(lambda control: _inactive(*file, control))
        self._is_due = self._is_file_due = False

    def _tick(self) -> None:
        self._seconds += 1
        if self._measuring.running:
            self.waited.emit(self._seconds)
        else:
            self._clock.stop()


def _measure(build: Build, kernel: Kernel, control: Control) -> "Pressure":
    from viewer.tuning.registers.child_pressure import pressure_without_stalling

    return pressure_without_stalling(build, kernel, control.cancel)


def _inactive(build: Build, path: Path, control: Control) -> set[int]:
    from viewer.compilers.inspection.probes import inactive_lines

    return inactive_lines(build, path, control.cancel)
