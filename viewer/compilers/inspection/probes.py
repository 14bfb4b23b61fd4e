"""A closer look at a successful build: its listing, and whatever else its back end can tell."""

import threading
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cache
from pathlib import Path

from viewer.compilers.build import choose_kernels
from viewer.compilers.cache.steps import Step, StepResult, result_of
from viewer.compilers.compilation import Compilation, Inputs
from viewer.compilers.inputs.source_text import source_text
from viewer.compilers.listing import Line, Listing, Place
from viewer.compilers.loops import find_loops
from viewer.compilers.narrowing import alone, narrowed
from viewer.compilers.request import Build
from viewer.compilers.selection import candidates
from viewer.languages.c.branches import left_out, with_branch_marks
from viewer.model.errors import InputError
from viewer.model.kernels.kernel import Kernel, symbol_of
from viewer.processes.process import ProcessError


class BuildProbe:
    def __init__(self, made: Build, cancel: threading.Event | None = None) -> None:
        if made.error:
            raise InputError(made.error)
        self.build, self._cancel = made, cancel
        self._request = replace(made.exact_request, device=made.kernels[0].device)
        if self._request.only is not None:
            self._request = narrowed(self._request) or replace(self._request, only=None)
        self._compiler = next(candidates(self._request))
        self.backend, self.toolchain = self._compiler

    def _compilation(self, *flags: str) -> Compilation:
        return self._compiler.compilation(self._request, Inputs.of(self._request.with_flags(*flags)), self._cancel)

    def run(self, name: str, step: Step, *flags: str) -> StepResult:
        work = self._compilation()
        failure = f"{self._request.path}: the code could not be listed: {self.toolchain.label}"
        try:
            choose_kernels(self._compiler, work)
            work.inputs = self._compilation(*flags).inputs
            result = result_of(work, name, step, keeps_failures=False)
        except (ProcessError, OSError) as error:
            raise InputError(f"{failure} {error if isinstance(error, ProcessError) else 'failed'}") from error
        if result.failure is not None:
            raise InputError(f"{self._request.path}: {result.failure}" if result.failure else f"{failure} failed")
        return result


def listing(made: Build, kernel: Kernel, cancel: threading.Event | None = None) -> Listing:
    """With places in the user's files only. Raises InputError."""
    found = None
    if (narrow := alone(made, [kernel.name])) is not made:
        with suppress(InputError):
            probe = BuildProbe(narrow, cancel)
            found = probe.backend.listing(probe, kernel)
    if found is None or found.kernel is None or any(_changes(kernel, found.kernel)):
        probe = BuildProbe(made, cancel)
        found = probe.backend.listing(probe, kernel)
    if changes := list(_changes(kernel, found.kernel)):
        note = f"This listing needed a build with line numbers, which changed {', '.join(changes)}."
        found = found._replace(notes=(note, *found.notes))
    _keep_own_places(made, found.lines)
    return found._replace(loops=tuple(find_loops(found.lines))) if found.instruction_count else found


def earlier_code(made: Build, kernel: Kernel, cancel: threading.Event | None = None) -> list[Line]:
    """What its listing was assembled from, with places in the user's files only. Raises InputError."""
    probe = BuildProbe(made, cancel)
    lines = probe.backend.earlier_code(probe, kernel)
    _keep_own_places(made, lines)
    return lines


def _changes(plain: Kernel, probed: Kernel | None) -> Iterator[str]:
    for name in ("registers", "agprs", "scratch", "spills") if probed else ():
        if (before := getattr(plain, name) or 0) != (after := getattr(probed, name) or 0):
            yield f"{name} from {before} to {after}"


def _keep_own_places(made: Build, lines: list[Line]) -> None:
    """Without line 0, which stands for code from several, or a wrapper's line, which would share every peak."""
    theirs = {made.request.path, *made.dependencies}
    outermost = Counter(line.places[-1] for line in lines if line.places[1:])
    wrapper = next((place for place, count in outermost.items() if count > outermost.total() * 0.9), None)

    @cache
    def own(places: tuple[Place, ...]) -> tuple[Place, ...]:
        is_wrapped = made.request.language.wraps_kernels and places[1:][-1:] == (wrapper,)
        kept = places[:-1] if is_wrapped else places
        return tuple(dict.fromkeys(each for each in kept if each.line and each.path in theirs))

    for line in lines:
        line.places = own(line.places)


def with_instruction_counts(made: Build, cancel: threading.Event | None = None) -> Build:
    """On some targets that takes another program, so a plain build leaves it out."""
    if made.error or all(each.instructions for each in made.kernels):
        return made
    with suppress(InputError):
        probe = BuildProbe(made, cancel)
        counts = probe.backend.instruction_counts(probe)
        return replace(
            made, kernels=tuple(replace(each, instructions=counts.get(symbol_of(each))) for each in made.kernels)
        )
    return made


def inactive_lines(made: Build, path: Path, cancel: threading.Event | None = None) -> set[int]:
    """Those of one file that its conditions leave out, as the compiler decides them. Empty if it cannot say."""
    text = source_text(made.exact_request, path)
    marked, branches = with_branch_marks(text)
    with suppress(InputError):
        if branches:
            request = replace(made.exact_request, only=None).with_text(marked, path)
            probe = BuildProbe(replace(made, request=request, source=source_text(request)), cancel)
            return left_out(branches, probe.run("preprocessed", probe.backend.preprocess).output)
    return set()
