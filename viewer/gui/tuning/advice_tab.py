"""What to try for this kernel, and trying it."""

from PySide6.QtCore import Qt, Signal
from PySide6.QtWidgets import QWidget

from viewer.compilers.request import BuildRequest
from viewer.gui.compare.members import Member
from viewer.gui.jobs import Control, Job
from viewer.gui.pages.waits_line import advised
from viewer.gui.state.document import Shown
from viewer.gui.tuning.common import buildable, snippet_row
from viewer.gui.widgets.basics import STRETCH, Label, button, clear, column, holder, row, scrolled
from viewer.languages import language_of
from viewer.model.advice import Advice, advice
from viewer.model.advice.change import Change
from viewer.model.bottlenecks.bottleneck import judge
from viewer.model.bottlenecks.bottleneck_words import counter_command, is_profiled, recording_sentence, waits_details
from viewer.model.comparing.differences import change_summary
from viewer.model.errors import InputError
from viewer.model.gpus.device import terms
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.notes import SCRATCH_SPLIT, find_note
from viewer.model.occupancy.guesses import lacks_its_dynamic_lds
from viewer.model.occupancy.verdict import verdict


class AdviceItem(QWidget):
    def __init__(self, item: Advice, view: Shown, request: BuildRequest | None) -> None:
        super().__init__()
        self._view, self._trial, self._request = view, item.trial, request
        self._built: Kernel | None = None
        self.text, self.outcome = Label(item.text, wrap=True), Label(tone="accent", wrap=True)
        recompiles = bool(request and item.trial and _has_build(request, view.kernel, item.trial))
        how = (
            "Recompile with this change; the file stays as it is."
            if recompiles
            else "Show this change in the panels. Nothing is compiled."
        )
        self.try_it = button(
            "Try it" if recompiles else "What if?", self._recompile if recompiles else self._suppose, explanation=how
        )
        self.compare = button("Compare", self._compare, "link")
        self.search = button(
            "Tune", lambda: None, "primary", "Build many variants to find a better one. Your files stay as they are."
        )
        top = row(self.text, self.try_it, self.search, grow=self.text, spacing=12)
        top.setAlignment(self.search, Qt.AlignmentFlag.AlignTop)
        top.setAlignment(self.try_it, Qt.AlignmentFlag.AlignTop)
        code = [snippet_row(item.trial.snippet)] if item.trial and item.trial.snippet else []
        self._result = holder(row(self.outcome, self.compare, grow=self.outcome))
        self.setLayout(column(top, *code, self._result, spacing=4))
        self.try_it.setVisible(bool(item.trial and (recompiles or item.trial.amounts)))
        self.search.setVisible(item.offers_search and request is not None)
        self._result.hide()
        self._job = Job(self)
        self._job.done.connect(self._show_build)
        self._job.failed.connect(self._show_failure)

    def _suppose(self) -> None:
        assert self._trial
        self._view.document.change(self._view.key, self._trial.amounts)

    def _recompile(self) -> None:
        from viewer.tuning.changes.trials import run_trial

        request, kernel, trial = self._request, self._view.kernel, self._trial
        assert request and trial
        self._say("Compiling…", "muted")
        self._job.start(lambda control: run_trial(request, kernel, trial, control.cancel))

    def _say(self, text: str, tone: str, built: Kernel | None = None) -> None:
        self._built = built
        self.outcome.say(text, tone)
        self.compare.setVisible(built is not None)
        self._result.show()

    def _show_failure(self, error: InputError) -> None:
        self._say(str(error), "bad")

    def _show_build(self, built: Kernel) -> None:
        before = self._view.kernel
        spills = "" if built.spills is None else f"{built.spills:,} bytes of spills" if built.spills else "No spills"
        parts = (
            f"Compiled: {verdict(built)}",
            change_summary(before, built) or "Nothing changed",
            spills,
            "Not timed.",
        )
        self._say(
            ". ".join(filter(None, parts)),
            "limiting" if (built.spills or 0) > (before.spills or 0) else "accent",
            built,
        )

    def _compare(self) -> None:
        assert self._built
        document, key = self._view.document, self._view.key
        document.comparison_wanted.emit([Member.following(document, key), Member("With the advice", self._built)])


def _has_build(request: BuildRequest, kernel: Kernel, trial: Change) -> bool:
    from viewer.tuning.changes.trials import trial_request

    try:
        return trial_request(request, kernel, trial) is not None
    except InputError:
        return False


def _with_scratch_note(request: BuildRequest, kernel: Kernel, control: Control) -> Kernel:
    from viewer.compilers.build import built
    from viewer.compilers.inspection.scratch import with_scratch_note

    return with_scratch_note(built(request, control.cancel), kernel, control.cancel)


class AdviceTab(QWidget):
    search_wanted = Signal()

    def __init__(self) -> None:
        super().__init__()
        self.items: list[AdviceItem] = []
        self._subject: object = None
        self._list = column(spacing=14)
        self.scratch, self.empty = Label(bold=True, wrap=True), Label(tone="muted", wrap=True)
        self.figures, self._command = Label(tone="muted", wrap=True), column()
        parts = (self.scratch, self.empty, self._list, self.figures, self._command)
        self.setLayout(column(scrolled(column(*parts, STRETCH, margin=12, spacing=10))))
        self._splitting = Job(self)
        self._splitting.done.connect(lambda found: self._advise(*found))

    def show_kernel(self, view: Shown) -> None:
        kernel, request = advised(view), buildable(view)
        if self._subject == (subject := (view.document, kernel, request)):
            return
        self._subject, self.items = subject, []
        self._advise(view, request, kernel)
        self._show_figures(view.real)
        self._splitting.cancel()
        if request and kernel.scratch:
            self._splitting.start(lambda control: (view, request, _with_scratch_note(request, kernel, control)))

    def _advise(self, view: Shown, request: BuildRequest | None, kernel: Kernel) -> None:
        split = str(find_note(kernel.notes, SCRATCH_SPLIT) or "")
        self.scratch.show_text(split)
        items = [each for each in advice(kernel, language_of(kernel)) if each.text != split]
        if items and [each.text for each in items] == [each.text.text() for each in self.items]:
            return  # a trial may be running
        clear(self._list)
        self.items = [AdviceItem(item, view, request) for item in items]
        for item in self.items:
            self._list.addWidget(item)
            item.search.clicked.connect(self.search_wanted)
        words = terms(kernel.device)
        nothing = (
            f"Nothing to try: no change to {words.registers}, {words.lds} or {words.group_size} would help this kernel."
        )
        if lacks_its_dynamic_lds(kernel) or kernel.size_is_guessed:
            nothing = 'What to change depends on the launch, which is not known. Give it with "Set launch…" above.'
        is_known = kernel.device and kernel.registers is not None
        self.empty.show_text("" if self.items else nothing if is_known else "Advice needs the register count.")

    def _show_figures(self, kernel: Kernel) -> None:
        """What the counters say, or how to record them."""
        sentences = waits_details(kernel, with_cause=judge(kernel).matters is not False)
        clear(self._command)
        if is_profiled(kernel) and (command := counter_command(kernel)):
            sentences.append("To learn how much occupancy matters here, record the counters:")
            self._command.addWidget(snippet_row(command))
        elif is_profiled(kernel):
            sentences.append(recording_sentence(kernel))
        self.figures.show_text(" ".join(sentences).strip())
