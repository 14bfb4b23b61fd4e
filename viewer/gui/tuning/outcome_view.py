"""What the search and the curve share: a table of builds, and the user's benchmark for timing them."""

import os
import shlex
import subprocess
import sys
from collections.abc import Mapping
from pathlib import Path

from PySide6.QtCore import Qt
from PySide6.QtGui import QShowEvent
from PySide6.QtWidgets import QWidget

from viewer.compilers.request import Build
from viewer.gui.settings import file_key, remember, remembered_text
from viewer.gui.state.document import Shown
from viewer.gui.state.sources.tuner import Tuner
from viewer.gui.tuning.common import buildable
from viewer.gui.widgets.basics import Label, button, holder, line_edit, row
from viewer.gui.widgets.saving import ask_save_path, tell
from viewer.gui.widgets.tables import NamedRows, TextCell
from viewer.model.errors import InputError
from viewer.storage.atomic import write_atomically
from viewer.tuning.changes.attempts import Attempt
from viewer.tuning.search.outcome import AGAINST, TIME, TIMED_ON, TuneResult
from viewer.tuning.timing.replay import replayed_launches
from viewer.tuning.timing.runs import Benchmark

_NEEDS_COMMAND = "A command that prints 'time: 1.23 ms'"
_REPLAYS = "Leave this empty to replay the recorded launch"
_HOW_IT_RUNS = (
    "The shell runs this command in the source's folder, several times for each build. OCCUPANCY_SOURCE names the "
    "changed copy of the source, and OCCUPANCY_FLAGS holds its flags. Print a line such as 'time: 1.23 ms', and exit "
    "with an error to reject the build."
)
_TIME_TIP = "The median of the runs, and half the range from the fastest to the slowest."


class OutcomeView(QWidget):
    invitation: str

    def __init__(self) -> None:
        super().__init__()
        self.view: Shown | None = None
        self.builds: list[Attempt] = []
        self._best: Attempt | None = None
        self.tuner = Tuner(self)
        self.table, self.message = NamedRows("Builds"), Label(tone="muted", wrap=True)
        self.table.setTextElideMode(Qt.TextElideMode.ElideMiddle)
        self.command = line_edit("Benchmark command", _NEEDS_COMMAND, _HOW_IT_RUNS)
        self.time = button("Time", self._time, explanation=_HOW_IT_RUNS)
        self.stop = button("Stop", self.tuner.stop)
        self.write = button("Write a benchmark…", self._write, "link", "A pyopencl script for you to finish and keep.")
        self.timing_row = holder(row(self.command, self.time, self.write, spacing=6, grow=self.command))
        self.command.returnPressed.connect(self.time.click)
        self.command.editingFinished.connect(self._remember_command)
        self.command.textChanged.connect(self.enable_buttons)
        self.tuner.changed.connect(self.draw)

    def show_kernel(self, view: Shown) -> None:
        is_another_project, self.view = self.view is None or self.view.document is not view.document, view
        if is_another_project:
            self._recall_command()
        if made := self.made:
            texts = (made.source, *made.request.buffers.items(), *view.document.texts.items())
            self.tuner.turn_to((view.real, texts, view.document.options))
        self.draw()

    def showEvent(self, event: QShowEvent) -> None:
        self._recall_command()
        super().showEvent(event)

    @property
    def made(self) -> Build | None:
        """The build behind the shown numbers, while it is up to date."""
        return self.view.document.build_of(self.view.real) if self.view and buildable(self.view) else None

    @property
    def _command_key(self) -> str | None:
        """Only this user's settings hold a command. A workspace or a project's file never does."""
        return f"{file_key(self.view.document.path)}-benchmark" if self.view and self.view.document.path else None

    def _recall_command(self) -> None:
        if self._command_key:
            self.command.setText(remembered_text(self._command_key))

    def _remember_command(self) -> None:
        if self._command_key:
            remember(self._command_key, self.command.text())

    def _time(self) -> None:
        if made := self.made:
            self._remember_command()
            self.run_benchmark(made, Benchmark(self.command.text().strip(), folder=made.request.path.absolute().parent))

    def run_benchmark(self, made: Build, benchmark: Benchmark) -> None:
        self.tuner.time(benchmark, list(filter(None, [self.selected()])))

    def _write(self) -> None:
        from viewer.tuning.timing.benchmark_script import benchmark_script

        if not (self.view and (made := self.made)):
            return
        try:
            script = benchmark_script(made, self.view.real)
            if path := ask_save_path(self, f"time_{self.view.real.name}", {".py": "Python script"}):
                write_atomically(path, script.encode())
                self.command.setText(_python_command(path))
                self._remember_command()
                self.message.say(f"Wrote {path.name}. Set its sizes and arguments to real ones, then press Time.")
        except InputError as error:
            tell(self, str(error))

    def draw(self) -> None:
        outcome, chosen = self.tuner.outcome, self.selected()
        self.builds = list(outcome.every_build) if outcome else []
        self.table.setVisible(outcome is not None)
        if outcome:
            columns = outcome.columns(self.builds)
            rows = [_cells(outcome, done, columns, position) for position, done in enumerate(self.builds)]
            numeric = [n for n, title in enumerate(columns) if n and title not in (AGAINST, TIMED_ON)]
            self.table.fill(list(columns), len(rows), rows.__getitem__, right_aligned=numeric)
            # The best so far is selected, until the user picks another.
            picked = (
                n
                for n, each in enumerate(self.builds)
                if chosen and chosen is not self._best and n and each.moves == chosen.moves
            )
            position, self._best = next(picked, len(outcome.builds) - 1), outcome.builds[-1]
            self.table.selectRow(position)
        if self.tuner.error:
            self.message.say(self.tuner.error, "bad")
        elif self.tuner.running:
            self.message.say(self.tuner.progress)
        else:
            self.message.say(
                " ".join(outcome.conclusions()) if outcome else self.invitation, "" if outcome else "muted"
            )
        self.enable_buttons()

    def selected(self) -> Attempt | None:
        return next((self.builds[each] for each in self.table.selected_rows() if each < len(self.builds)), None)

    def enable_buttons(self) -> None:
        made = self.made
        self.stop.setVisible(self.tuner.running)
        has_data = bool(made and self.view and replayed_launches(made, self.view.real))
        self.command.setPlaceholderText(_REPLAYS if has_data else _NEEDS_COMMAND)
        self.time.setEnabled(bool(made and (has_data or self.command.text().strip())) and not self.tuner.running)
        self.write.setVisible(bool(made and made.request.language.benchmark_template))


def _cells(outcome: TuneResult, done: Attempt, columns: Mapping[str, list[str]], position: int) -> list[TextCell]:
    timing, ratio, base = outcome.timing(done), outcome.ratio(done) or 1, outcome.base
    tones = {
        list(columns)[1]: "good" if done.waves > base.waves else "",
        "Spills": "good" if done.spills < base.spills else "",
        TIME: "bad" if timing.is_rejected else "" if timing.samples else "muted",
        AGAINST: "good" if ratio < 1 else "bad" if ratio > 1 else "muted",
    }
    tones["Build"] = "" if done in outcome.builds else "muted"
    tones["Spills"] = "bad" if done.spills > base.spills else tones["Spills"]
    tips = {TIME: timing.problem or _TIME_TIP}
    return [TextCell(cells[position], tones.get(title, ""), tips.get(title, "")) for title, cells in columns.items()]


def _python_command(script: Path) -> str:
    """This program's own Python has pyopencl, unless it is a frozen build."""
    python = "python" if getattr(sys, "frozen", False) else sys.executable
    return subprocess.list2cmdline([python, script]) if os.name == "nt" else shlex.join([python, str(script)])
