"""Building a unit as it lies: after each failure, the mildest remedy that applies, and another build."""

import re
import threading
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from viewer.compilers.build import build
from viewer.compilers.install.offers import Offer
from viewer.compilers.paths import real_path
from viewer.compilers.request import Build, BuildRequest
from viewer.languages.c.host_pruning import Omission
from viewer.model.errors import InputError
from viewer.model.kernels.kernel import Kernel
from viewer.model.wording import listed
from viewer.project.files.tree import Tree
from viewer.project.repair.known_failures import known_failure, remember_failure
from viewer.project.repair.left_out_kernels import foreign_headers, without_failing_kernels
from viewer.project.repair.library_headers import offer_of, torch_flag_choices
from viewer.project.repair.omissions import (
    blamed,
    host_code_of,
    reached_the_device,
    with_omission_notes,
    without_host_errors,
)
from viewer.project.repair.questions import Choice, Question, ask_to_record, cures, is_recordable
from viewer.project.repair.remedies import NO_KERNEL, Remedies, missing_headers
from viewer.project.repair.steps import AddedFlags, EmptyHeaders, Repair, with_repairs

MOST_BUILDS = 24
Builder = Callable[[BuildRequest, threading.Event | None], Build]


class Repaired(NamedTuple):
    build: Build
    choices: tuple[Choice, ...] = ()
    offer: Offer | None = None  # headers that may give the kernels which are missing
    launched: tuple[Kernel, ...] = ()  # the build's kernels, once for each launch
    repairs: tuple[Repair, ...] = ()  # that led to the build, in order
    can_be_recorded: bool = False  # it lacks macros, which its host may set as it runs


def repaired_build(
    request: BuildRequest,
    tree: Tree,
    cancel: threading.Event | None = None,
    provide: Callable[[Offer], object] | None = None,
    builder: Builder = build,
) -> Repaired:
    """A failure's error ends in its likely cure. `provide` installs a small set of headers."""
    if not request.language.has_preprocessor:  # the remedies are for C and C++
        return Repaired(builder(request, cancel))
    first = _Repairer(request, Remedies(tree, provide), cancel, builder)
    first.repair(pauses=True)
    offer = first.wanted_headers()
    # They are slow to compile, so they are used only where a kernel needs them.
    tries = []
    for flags in torch_flag_choices(offer, request.unit.command, first.lacks_torch_types) if offer else ():
        tries.append(_Repairer(request, Remedies(tree, provide), cancel, builder, [AddedFlags(flags)]))
        tries[-1].repair()
        if not tries[-1].made.error:
            return tries[-1].result(None)
    first.repair()
    if not tries:
        if not (offer := first.wanted_headers()) or first.made.request.language is not request.unit.language:
            first.leave_failing_kernels_out()
        return first.result(offer)
    return (tries[0] if first.made.error else first).result(None)


class _Repairer:
    def __init__(
        self,
        request: BuildRequest,
        remedies: Remedies,
        cancel: threading.Event | None,
        builder: Builder,
        start: Sequence[Repair] = (),
    ) -> None:
        request, self._repairs = with_repairs(request, start), list(start)
        self._remedies, self._cancel, self._builder = remedies, cancel, builder
        # Then its project has said what is built.
        self._has_own_flags = bool(request.unit.command.flags or request.unit.command.basis)
        self._omissions: list[Omission] = []
        self._next: BuildRequest | None = request
        self._harmless, self._builds_left, self._is_recalled = len(start), MOST_BUILDS, False
        self._may_leave_kernels_out = False
        self._with_all_kernels: tuple[Build, int] | None = None
        self.made = self._unaltered = Build(request)

    def repair(self, pauses: bool = False) -> None:
        """With `pauses`, it stops before a build that a large set of headers would make needless."""
        while self._next:
            self._take(self._next)
            self._next = self._repaired() if self.made.error and self.made.toolchain and self._builds_left else None
            if not self._next and self._is_recalled:  # the error that stays must be the compiler's own
                self._next = self.made.request
            may_be_needless = self._next and (self._loses_templates or self._next is self.made.request)
            if pauses and may_be_needless and self.wanted_headers():
                return

    def _take(self, request: BuildRequest) -> None:
        known = None if self._is_recalled and request is self.made.request else known_failure(request, self._cancel)
        self.made, self._is_recalled = known or self._builder(request, self._cancel), known is not None
        self._builds_left = max(0, self._builds_left - 1)
        if not self._omissions:
            self._unaltered, self._harmless = self.made, len(self._repairs)
        elif self.made.toolchain is None or reached_the_device(self.made):
            self.made, self._omissions = self._builder(self._unaltered.request, self._cancel), []
            self._builds_left, self._is_recalled = 0, False
            del self._repairs[self._harmless :]

    def _repaired(self) -> BuildRequest | None:
        try:
            repairs = self._remedied()
            changed = with_repairs(self.made.request, repairs)
        except (InputError, OSError):  # a file that cannot be read leaves the compiler's own message
            return None
        if not self._is_recalled and (repairs or self.wanted_headers()):
            remember_failure(self.made, self._cancel)
        self._repairs += repairs
        return changed if repairs else None

    @property
    def _loses_templates(self) -> bool:
        return any(each.lost_templates for each in self._omissions)

    @property
    def lacks_torch_types(self) -> bool:
        """It uses them without including them, as the sources that PyTorch's `load_inline` takes do."""
        includes = self.made.request.unit.empty_headers
        uses = re.search(r"\b(?:torch|at)::Tensor|\btorch::", self._unaltered.source)
        return bool(uses) and not any(each.startswith("torch/") for each in includes)

    def _remedied(self) -> list[Repair]:
        made, remedies = self.made, self._remedies
        if made.holds_no_kernel:
            return remedies.for_switches(made, may_set=not self._has_own_flags)
        if missing_headers(made):
            return remedies.for_headers(made) or self._with_empty_headers()
        host, errors = host_code_of(made), blamed(made)
        fatal = [
            each
            for each in errors
            if not (host and each.line and host.is_host(real_path(each.path), each.line, each.column))
        ]
        macros = [each for each in errors if each in fatal or (each.undeclared or "").isupper()]
        return (
            remedies.for_error_directives(made, errors)
            or remedies.for_flags(made)
            or self._if_it_cures(remedies.for_standard(made))
            or remedies.for_halves(made, errors)
            or remedies.for_names(made, macros, options_only=True)
            or remedies.for_definitions(made, fatal)
            or remedies.for_names(made, fatal, options_only=False)
            or remedies.for_instances(made, errors)
            or (without_host_errors(made, host, self._omissions) if host else [])
            or (self._without_failing_kernels() if host and self._may_leave_kernels_out else [])
        )

    def _without_failing_kernels(self) -> list[Repair]:
        if repairs := without_failing_kernels(self.made):
            self._with_all_kernels = self._with_all_kernels or (self.made, len(self._repairs))
        return repairs

    def leave_failing_kernels_out(self) -> None:
        """The last resort. If no kernel is left then, the failure stays as it was."""
        if not self.made.error or self.made.holds_no_kernel or not self._builds_left:
            return
        self._may_leave_kernels_out = True
        self._next = self._repaired()
        self.repair()
        if self.made.error and self._with_all_kernels:
            self.made, count = self._with_all_kernels
            del self._repairs[count:]

    def _if_it_cures(self, repairs: list[Repair]) -> list[Repair]:
        if not repairs:
            return []
        tried = self._builder(with_repairs(self.made.request, repairs), self._cancel)
        before, after = ({(each.path, each.line) for each in blamed(made)} for made in (self.made, tried))
        return repairs if before - after or not tried.error else []

    def _with_empty_headers(self) -> list[Repair]:
        """Not where all code is device code, or where the project has the header and the user must pick it."""
        request = self.made.request
        new = [name for name in missing_headers(self.made) if name not in request.unit.empty_headers]
        questions = self._remedies.questions
        if (
            not new
            or not request.language.host_only_call
            or any(name in questions and questions[name].choices for name in new)
        ):
            return []
        return [EmptyHeaders(tuple(new))]

    def wanted_headers(self) -> Offer | None:
        """A large set that was left out, if kernels failed or were lost without it."""
        made = self.made
        if not (made.error or made.uninstantiated or self._loses_templates):
            return None
        names = [*made.request.unit.empty_headers, *(["torch/"] if "torch::" in self._unaltered.source else ())]
        offers = (offer_of(name, made.toolchain) for name in names)
        return next((each for each in offers if each and not each.comes_with), None)

    def result(self, offer: Offer | None) -> Repaired:
        made = self.made
        fetch = f"`occupancy-viewer doctor --install {offer.id}` ({offer.download_bytes // 10**6} MB)" if offer else ""
        if not made.error:
            if made.request.unit.empty_headers or self._omissions:
                made = with_omission_notes(
                    made, self._omissions, f", or fetch their headers with {fetch}" if fetch else ""
                )
            return Repaired(made, offer=offer, repairs=tuple(self._repairs))
        questions = self._remedies.questions
        if made.holds_no_kernel and NO_KERNEL in questions:
            error = f"{made.request.path}: holds no kernel. {questions[NO_KERNEL].sentence}"
            made = replace(made, error=error)
        points = (*missing_headers(made), *(key for each in blamed(made) for key in (each.undeclared, each.place)))
        asked = list(dict.fromkeys(questions[key] for key in points if key in questions))
        choices = tuple(each for question in asked for each in question.choices)
        assert made.error
        advice = _advice(made, asked, fetch)
        if can_be_recorded := any(each.macros for each in asked) and is_recordable(made.request):
            advice.append(ask_to_record(made.request))
        error = " ".join((f"{made.error.rstrip('.')}.", *advice)) if advice else made.error
        return Repaired(replace(made, error=error), choices, offer, (), tuple(self._repairs), can_be_recorded)


def _advice(made: Build, asked: Sequence[Question], fetch: str) -> list[str]:
    """The likely cures of a failure. `fetch` is the command that installs the headers which it may lack."""
    unit = made.request.unit
    # A missing header may define what nothing in the project sets.
    advice = cures(each for each in asked if each.choices or each.host or not unit.empty_headers)
    absent = unit.empty_headers or (() if advice else made.missing_headers)
    if not absent:
        return [f"Fetch PyTorch's headers with {fetch}."] if fetch else advice
    if foreign := foreign_headers(made):
        cure = f"Only {unit.language.vendor} has {foreign[0]}, so this code is not for this GPU."
    elif any(each.rpartition("/")[2] in unit.command.generated for each in absent):
        cure = "The build generates that, so add --run-build."
    elif fetch:
        cure = f"Fetch PyTorch's headers with {fetch}."
    else:
        cure = "Give their folders with -I." if absent[1:] else "Give its folder with -I."
    return [*advice, f"Not found: {listed(absent[:5])}. {cure}"]
