"""One kernel's search, curve and timing, off the window's thread. Stopping keeps what has come so far."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from PySide6.QtCore import QObject, Signal

from viewer.compilers.request import Build
from viewer.gui.jobs import Control, Job
from viewer.model.errors import InputError
from viewer.model.kernels.kernel import Kernel
from viewer.tuning.changes.attempts import Attempt
from viewer.tuning.search.outcome import TuneResult
from viewer.tuning.search.rounds import Findings, Wishes, search
from viewer.tuning.timing.holding import held_builds
from viewer.tuning.timing.runs import Benchmark

_MOST_REMEMBERED = 8


class Tuner(QObject):
    changed = Signal()

    def __init__(self, parent: QObject) -> None:
        super().__init__(parent)
        self.progress = self.error = ""
        self._subject: object = None
        self._outcomes: dict[object, TuneResult] = {}
        self._is_searching = False
        self._job = Job(self)
        self._job.done.connect(partial(self._show, progress=""))
        self._job.failed.connect(self._fail)

    @property
    def outcome(self) -> TuneResult | None:
        return self._outcomes.get(self._subject)

    @property
    def running(self) -> bool:
        return self._job.running

    def turn_to(self, subject: object) -> None:
        """Results are shown only for the subject that they came from: a kernel, with its text and options."""
        if subject != self._subject:
            self.stop()
            self._subject, self.error = subject, ""
            self.changed.emit()

    def search(self, made: Build, kernel: Kernel, neighbours: Sequence[Kernel], wishes: Wishes) -> None:
        def work(control: Control) -> TuneResult:
            def report(found: Findings) -> None:
                progress = f"Searching… {found.builds} of at most {found.budget} builds"
                control.deliver(partial(self._show, TuneResult(found), progress))

            return TuneResult(search(made, kernel, neighbours, wishes, report, control.cancel))

        self._outcomes.pop(self._subject, None)
        self._start(work, "Searching…", is_searching=True)

    def time(self, benchmark: Benchmark, also: Sequence[Attempt]) -> None:
        if outcome := self.outcome:
            self._start(lambda control: self._timed(outcome, benchmark, control, also), "Timing…")

    def time_the_curve(self, made: Build, kernel: Kernel, benchmark: Benchmark) -> None:
        def work(control: Control) -> TuneResult:
            base = Attempt((), made, kernel, {})
            outcome = TuneResult(Findings(base, (), budget=1), held_builds(base, control.cancel))
            return self._timed(outcome, benchmark, control)

        self._outcomes.pop(self._subject, None)
        self._start(work, "Building the kernel with extra LDS…")

    def _timed(
        self, outcome: TuneResult, benchmark: Benchmark, control: Control, also: Sequence[Attempt] = ()
    ) -> TuneResult:
        def report(partly: TuneResult, done: float) -> None:
            control.deliver(partial(self._show, partly, f"Timing… {round(100 * done)} %"))

        return outcome.timed(benchmark, report, control.cancel, also)

    def stop(self) -> None:
        if not self.running:
            return
        self._job.cancel()
        if self._is_searching and (outcome := self.outcome):
            self._outcomes[self._subject] = TuneResult(replace(outcome.found, is_stopped=True))
        self.progress = ""
        self.changed.emit()

    def _start(self, work: Callable[[Control], TuneResult], progress: str, is_searching: bool = False) -> None:
        self.progress, self.error, self._is_searching = progress, "", is_searching
        self._job.start(work)
        self.changed.emit()

    def _show(self, outcome: TuneResult, progress: str) -> None:
        self._outcomes[self._subject], self.progress = outcome, progress
        self._outcomes = dict(list(self._outcomes.items())[-_MOST_REMEMBERED:])
        self.changed.emit()

    def _fail(self, error: InputError) -> None:
        self.progress, self.error = "", str(error)
        self.changed.emit()
