"""A search or a curve with its times, in the words that the window and the command line share."""

import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

from viewer.model.gpus.device import terms
from viewer.model.kernels.names import short_name
from viewer.model.occupancy.verdict import verdict
from viewer.model.wording import capitalised, counted, listed, number
from viewer.storage.devices import catalog
from viewer.tuning.changes.attempts import Attempt, is_clean, side_effects, worth_keeping
from viewer.tuning.registers.loop_words import loop_changes, spill_sentence
from viewer.tuning.search.rounds import Findings
from viewer.tuning.sweeps.sweep import UNTIMED
from viewer.tuning.timing.holding import curve_sentences
from viewer.tuning.timing.runs import Benchmark, Timing, Timings, ratio, ratio_words, time_builds

TIME, AGAINST, TIMED_ON = "Time", "Against unchanged", "Timed on"
_MOST_SIDE_EFFECTS, _MOST_SKIPPED = 4, 4


@dataclass(frozen=True)
class TuneResult:
    found: Findings
    held: Sequence[Attempt] = ()  # the points of a curve, in place of a search's builds
    timings: Timings = field(default_factory=dict)

    @property
    def base(self) -> Attempt:
        return self.found.base

    @cached_property
    def builds(self) -> Sequence[Attempt]:
        """The unchanged one first."""
        return self.without({each for each, timing in self.timings.items() if timing.is_rejected})

    @cached_property
    def every_build(self) -> Sequence[Attempt]:
        """Those that are worth keeping, then the rest, the best first."""
        rest = (each for each in self.found.attempts if each not in self.builds)
        return [
            *self.builds,
            *sorted(rest, key=lambda each: (each.spills > self.base.spills, -each.waves, each.spills)),
        ]

    def without(self, rejected: set[Attempt]) -> Sequence[Attempt]:
        """The next smallest change takes a rejected one's place, unless the command fails for the unchanged build."""
        if self.held:
            return self.held
        if self.base in rejected:
            return [self.base, *(each for each in self.found.kept[1:] if each not in rejected)]
        return [self.base, *worth_keeping(self.base, (each for each in self.found.attempts if each not in rejected))]

    def timed(
        self,
        benchmark: Benchmark,
        on_progress: Callable[["TuneResult", float], object] = lambda outcome, done: None,
        cancel: threading.Event | None = None,
        also: Sequence[Attempt] = (),
    ) -> "TuneResult":
        def report(timings: Timings, done: float) -> None:
            on_progress(replace(self, timings=timings), done)

        def chosen(rejected: set[Attempt]) -> Sequence[Attempt]:
            return list(dict.fromkeys((*self.without(rejected), *also)))

        return replace(self, timings=time_builds(chosen, benchmark, report, cancel))

    def timing(self, done: Attempt) -> Timing:
        return self.timings.get(done, Timing())

    def ratio(self, done: Attempt) -> float | None:
        return None if done is self.base else ratio(self.timing(self.base), self.timing(done))

    def side_effects(self, done: Attempt) -> list[str]:
        return list(dict.fromkeys(side_effects(self.base, done, self.found.neighbours)))

    def remarks(self, done: Attempt) -> Iterator[str]:
        """What the user should know before keeping this build."""
        if done.why_no_patch:
            yield f"There is no patch, because {done.why_no_patch}."
        yield from done.caveats
        if done.loops is not None and self.base.loops is not None and done is not self.base:
            yield from loop_changes(self.base.loops, done.loops, done.kernel)
        if done.loops is not None and done.spills:
            yield spill_sentence(done.loops)
        effects = self.side_effects(done)
        if rest := len(effects[_MOST_SIDE_EFFECTS:]):
            effects[_MOST_SIDE_EFFECTS:] = [f"and {counted(rest, 'other kernel')} change too"]
        if effects:
            yield f"In the same file, {'; '.join(effects)}."
        elif done.flags and not done.made.left_out and len({each.name for each in self.found.neighbours}) > 1:
            yield f"The file's other kernels keep their {terms(done.kernel.device).wave}s and spills."
        if done.kernel.group_size != self.base.kernel.group_size and not done.arguments:
            yield f"It is launched with {done.kernel.group_size:,} threads, not {self.base.kernel.group_size:,}."

    def columns(self, builds: Sequence[Attempt]) -> Mapping[str, list[str]]:
        """One that says nothing is left out."""
        words = terms(self.base.kernel.device)

        def amounts(name: str) -> list[str]:
            return ["?" if (value := getattr(each.kernel, name)) is None else number(value) for each in builds]

        def if_any(name: str) -> list[str]:
            return amounts(name) if any(getattr(each.kernel, name) for each in builds) else []

        columns = {
            "Build": [each.label for each in builds],
            f"{capitalised(words.wave)}s/{words.cu}": [number(each.waves) for each in builds],
            capitalised(words.registers): amounts("registers"),
            "AGPRs": if_any("agprs"),
            capitalised(words.lds): amounts("lds") if len(set(amounts("lds"))) > 1 and not self.held else [],
            "Spills": if_any("spills") if self.held else amounts("spills"),
            capitalised(words.scratch): if_any("scratch"),
            TIME: [self.timing(each).words for each in builds],
            AGAINST: [ratio_words(self.ratio(each)) for each in builds],
            TIMED_ON: [self.timing(each).device or "" for each in builds],
            "Instructions": [] if self.held else if_any("instructions"),
            "Code bytes": [] if self.held else if_any("code_size"),
        }
        return {title: cells for title, cells in columns.items() if any(cells)}

    @property
    def heading(self) -> str:
        kernel = self.base.kernel
        return f"{short_name(kernel.name)} on {kernel.device_label}: {verdict(kernel)}"

    def conclusions(self) -> Iterator[str]:
        if self.held:
            yield from curve_sentences(self.held, self.timings)
        else:
            yield self._search_sentence()
            yield from self._other_findings()
        if not self.timings and len(self.builds) > 1:
            yield UNTIMED
        yield from self.problems()

    def _search_sentence(self) -> str:
        found, words = self.found, terms(self.base.kernel.device)
        if not found.has_room and found.builds == 1:
            return f"There is nothing to gain: nothing spills, and fewer {words.registers} add no {words.wave}s."
        effort = f"{found.builds} of at most {counted(found.budget, 'build')}"
        effort = f"The search was stopped after {effort}" if found.is_stopped else f"The search took {effort}"
        best = self.builds[-1]
        if best is self.base and len(found.kept) > 1:
            return f"Your benchmark rejected every build that gains. {effort}."
        if best is self.base:
            aim = (
                f"fewer spills at the same {words.wave}s"
                if self.base.spills
                else f"more {words.wave}s without new spills"
            )
            return f"No build gives {aim}. {effort}."
        gains = []
        if best.waves > self.base.waves:
            gains.append(f"from {number(self.base.waves)} to {words.waves(best.waves)} per {words.cu}")
        if best.spills < self.base.spills:
            gains.append(f"from {self.base.spills:,} to {best.spills:,} bytes of spills")
        return f"The largest gain is {listed(gains)}. {effort}."

    def _other_findings(self) -> Iterator[str]:
        unspilled = (each for each in self.found.attempts if each.waves and not each.spills and not each.moves_spills)
        best = max(unspilled, key=lambda each: (each.waves, -each.size), default=None)
        if best and all(each.spills for each in self.builds) and is_clean(self.base, best):
            words = terms(best.kernel.device)
            fall = f"{words.wave}s per {words.cu} fall from {number(self.base.waves)} to {number(best.waves)}"
            yield f"With {best.label} the kernel does not spill, but {fall}."
        found = self.found
        values = [(move, cause) for move, cause in found.skipped if move.may_change_the_launch]
        yield from (f"{move.label} was skipped: {cause.rstrip('.')}." for move, cause in values[:_MOST_SKIPPED])
        if rest := len(values[_MOST_SKIPPED:]):
            yield f"{counted(rest, 'more build')} failed."
        if found.rejected:
            yield (
                f"Assertions or restrictions ruled out {counted(found.rejected, 'combination')}, at no cost to "
                f"the budget."
            )
        if found.untried:
            yield f"The budget left {counted(found.untried, 'combination')} untried."
        if labels := [move.label for move, _ in self.found.skipped if not move.may_change_the_launch]:
            yield f"The compiler rejected {listed(labels)}."

    def problems(self) -> Iterator[str]:
        """With the timing."""
        by_problem: dict[tuple[str, bool], list[str]] = {}
        for done, timing in self.timings.items():
            if timing.problem:
                by_problem.setdefault((timing.problem, timing.is_rejected), []).append(done.label)
        for (problem, is_rejected), labels in by_problem.items():
            yield f"{'Rejected' if is_rejected else 'Untimed'} ({'; '.join(labels)}): {problem.rstrip('.')}."
        kernel = self.base.kernel
        for name in dict.fromkeys(each.device for each in self.timings.values() if each.device and each.samples):
            known = catalog().get(name)
            if known is None or known.target != kernel.target:
                yield f"The times are from {name}, so they may say nothing about {kernel.device_label}."
