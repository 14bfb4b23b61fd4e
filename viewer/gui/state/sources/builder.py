"""Building a project off the window's thread: after a pause in typing, and whenever one of its files changes."""

from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from PySide6.QtCore import QObject, QTimer, Signal

from viewer.compilers.install.download import install_if_possible
from viewer.compilers.request import Diagnostic
from viewer.gui.jobs import Control, Job
from viewer.gui.state.notice import UNKNOWN_SHARE, Notice
from viewer.gui.state.sources.build_notices import units_word
from viewer.gui.state.sources.problems import problems_of
from viewer.gui.state.sources.watcher import Watcher
from viewer.model.kernels.kernel import Kernel
from viewer.sessions.compiled import Compiled
from viewer.sessions.options import OpenOptions
from viewer.sessions.project_texts import with_texts
from viewer.sessions.sources import CompileOptions, compile_project

TYPING_PAUSE_MS = 400
_TICK_MS = 1000


class Builder(QObject):
    due = Signal()  # typing has paused
    files_changed = Signal()
    progressed = Signal(object)  # a Compiled, with the units that are done
    early = Signal(object)  # a Repaired: the kernel on screen alone, or a unit whose launches are still sought
    progress_changed = Signal()
    built = Signal(object)  # a Compiled
    failed = Signal(object)  # an InputError

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.problems: list[Diagnostic] = []  # of the last build
        self._job, self._watcher = Job(self), Watcher(self)
        self._pause = QTimer(self, singleShot=True, interval=TYPING_PAUSE_MS)
        self._clock = QTimer(self, interval=_TICK_MS)
        self._seconds, self._step, self._count, self._done = 0, "", "", UNKNOWN_SHARE
        self._clock.timeout.connect(self._tick)
        self._job.done.connect(self._stop_clock)
        self._job.failed.connect(self._stop_clock)
        self._pause.timeout.connect(self.due)
        self._job.done.connect(self.built)
        self._job.failed.connect(self.failed)
        self._watcher.changed.connect(self.files_changed)

    @property
    def running(self) -> bool:
        return self._job.running

    @property
    def busy(self) -> bool:
        return self._job.running or self._pause.isActive()

    def postpone(self) -> None:
        self.stop()
        self._pause.start()

    def stop(self) -> None:
        self._job.cancel()
        self._pause.stop()
        self._stop_clock()

    @property
    def progress(self) -> Notice | None:
        """Once a build has taken long enough to be waited for."""
        text = f"{self._step}…  {self._count}{self._seconds} s"
        return Notice(text, progress=self._done) if self._seconds else None

    def _tick(self) -> None:
        self._seconds += 1
        self.progress_changed.emit()

    def _stop_clock(self) -> None:
        self._clock.stop()
        if self._seconds:
            self._seconds = 0
            self.progress_changed.emit()

    def _take_step(self, step: str) -> None:
        self._step = step

    def _take_part(self, partly: Compiled) -> None:
        self._count = f"{len(partly.units)} of {partly.expected} {units_word(partly)} built · "
        self._done = len(partly.units) / partly.expected
        self.progressed.emit(partly)

    def start(
        self,
        path: Path,
        options: OpenOptions,
        texts: Mapping[Path, str],
        on_screen: Kernel | None,
        earlier: Sequence[Kernel],
    ) -> None:
        def work(control: Control) -> Compiled:
            how = CompileOptions(
                texts=texts,
                cancel=control.cancel,
                provide=lambda offer: install_if_possible(offer, control.cancel),
                on_progress=lambda partly: control.deliver(lambda: self._take_part(partly)),
                on_step=lambda step: control.deliver(lambda: self._take_step(step)),
                on_screen=on_screen,
                earlier=earlier,
                on_early=lambda unit: control.deliver(lambda: self.early.emit(unit)),
                most_devices=1,
                offers_builds=True,
                counts_instructions=False,  # the panels must not wait for that; a listing has the count
            )
            compiled = with_texts(compile_project(path, options, how), texts)
            problems = problems_of(compiled)
            control.deliver(lambda: setattr(self, "problems", problems))
            return compiled

        self._step, self._count, self._done = "Reading the project", "", UNKNOWN_SHARE
        self._clock.start()
        self._job.start(work)

    def watch(self, paths: Iterable[Path]) -> None:
        self._watcher.watch(paths)
