"""A project's builds, and the session that they make together."""

from collections.abc import Iterable, Mapping
from functools import partial
from itertools import chain
from typing import NamedTuple

from viewer.compilers.paths import real_path
from viewer.compilers.request import Build, Diagnostic
from viewer.model.errors import InputError
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.names import bare_name
from viewer.model.kernels.session import SOURCE_KIND, Session, unique
from viewer.project.builds.asking import BuildRun
from viewer.project.repair.repairs import Repaired
from viewer.project.units import Project
from viewer.sessions.missing_kernels import why_missing
from viewer.storage.recording import is_recording

_MOST_ERRORS = 10


class Compiled(NamedTuple):
    project: Project
    session: Session
    units: tuple[Repaired, ...]
    expected: int  # units; while more are building, the session is only a start
    offered: tuple[BuildRun, ...] = ()
    texts: Mapping[str, str] = {}  # see `project_texts.py`

    @property
    def builds(self) -> list[Build]:
        return [each.build for each in self.units]

    @property
    def failed(self) -> list[Repaired]:
        """Among several files, one without a kernel is no failure."""
        units = [each for each in self.units if each.build.error]
        real = [each for each in units if not each.build.holds_no_kernel]
        return real if real or self.session.kernels else sorted(units, key=lambda each: not each.build.uninstantiated)

    @property
    def left_out(self) -> tuple[str, ...]:
        """A sentence for each kernel that did not build, in a unit whose others did."""
        causes = (each for made in self.builds if not made.error for each in made.request.unit.left_out)
        return unique(f"{name} was left out, as it {cause.rstrip('.')}." for name, cause in causes)

    @property
    def is_usable(self) -> bool:
        """A file must build for every GPU that was named. Other units or parts stand without one that fails."""
        project, builds = self.project, self.builds
        if project.is_one_file and any(each.request.unit.part for each in builds):
            return {each.request.device for each in builds} == {each.request.device for each in builds if each.kernels}
        paths, programs = {each.request.path for each in builds}, {each.unit.program for each in project.requests}
        if project.is_one_file and len(paths) == len(programs) == 1 and self.failed:
            return False
        return bool(self.session.kernels) or any(each.left_out for each in builds)

    def usable(self) -> "Compiled":
        """Itself. Otherwise it raises the first failure as an InputError, with the compiler's first errors."""
        if self.is_usable:
            return self
        first, *others = (each.build for each in self.failed)
        cause = first.error or ""
        errors = [
            f"{each.place}: {each.message}"
            for each in first.diagnostics
            if each.severity == "error" and each.message not in cause and each.line
        ]
        more = unique(each.error or "" for each in others if each.error != cause)
        raise InputError("\n".join((cause, *errors[:_MOST_ERRORS], *more[:_MOST_ERRORS], *self.project.gaps)))

    @property
    def uninstantiated(self) -> dict[str, Diagnostic]:
        """The template kernels that no unit gave code. For a single file, those in its headers do not count."""
        kernels = chain(self.session.kernels, *(each.left_out for each in self.builds))
        built, own = {bare_name(kernel.name) for kernel in kernels}, real_path(self.project.path)
        everything = not self.project.is_one_file or not self.session.kernels
        found = (item for each in self.builds for item in each.uninstantiated.items())
        return {name: each for name, each in found if name not in built and (everything or real_path(each.path) == own)}

    def build_of(self, kernel: Kernel) -> Build | None:
        """The one that a kernel of the session came from, whatever launch it has been given since."""
        own = (each for each in self.builds if each.kernels and each.kernels[0].build_id == kernel.build_id)
        return None if kernel.what_if_from else next(own, None)


def gathered(project: Project, done: Mapping[int, Repaired], expected: int) -> Compiled:
    units = tuple(done[index] for index in sorted(done))
    arrange = _most_launched_first if is_recording(project.path) else _distinct
    kernels = arrange(kernel for each in units for kernel in each.launched)
    compiled = Compiled(project, Session(kernels=kernels), units, expected)
    asks = [f"{each.place}: {each.message}." for each in compiled.uninstantiated.values()]
    failures = unique(each.build.error or "" for each in compiled.failed)
    gaps = (*compiled.left_out, *project.gaps)
    session = Session(
        kernels=kernels,
        title=project.path.name or project.path.resolve().name,
        kind=SOURCE_KIND,
        paths=(project.path,),
        warnings=unique((*(f"Left out {each}" for each in failures), *project.warnings, *gaps, *asks)),
        failures=(*failures, *gaps),
        why_missing=partial(why_missing, project, units),
    )
    return compiled._replace(session=session)


def _code_of(kernel: Kernel) -> tuple[object, ...]:
    place = kernel.name, kernel.source_path, kernel.source_line
    return *place, kernel.device, kernel.registers, kernel.sgprs, kernel.scratch, kernel.static_lds


def _distinct(kernels: Iterable[Kernel]) -> tuple[Kernel, ...]:
    """A header's kernel is listed once, unless its units build it differently. A library's come last."""
    found: dict[object, dict[object, Kernel]] = {}
    for kernel in kernels:
        launch = kernel.size_is_guessed, kernel.group_size, kernel.lds, kernel.dynamic_lds_unknown, kernel.cluster_size
        found.setdefault(_code_of(kernel), {}).setdefault(launch, kernel)
    # A unit that includes a kernel and does not launch it says nothing against one that does.
    kept = ([each for each in same.values() if not each.size_is_guessed] or same.values() for same in found.values())
    return tuple(sorted(chain.from_iterable(kept), key=lambda kernel: kernel.source_line is None))


def _most_launched_first(kernels: Iterable[Kernel]) -> tuple[Kernel, ...]:
    return tuple(sorted(kernels, key=lambda each: (-(each.time_ns or 0), -(each.dispatches or 0))))
