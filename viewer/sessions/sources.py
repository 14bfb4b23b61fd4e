"""From a source, a folder or a compile database to a session."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from viewer.compilers.build import built_successor
from viewer.compilers.inspection.probes import with_instruction_counts
from viewer.compilers.inspection.scratch import with_scratch_notes
from viewer.compilers.install.offers import Offer
from viewer.compilers.locating import relative_to
from viewer.compilers.narrowing import may_have_many
from viewer.compilers.paths import real_path
from viewer.compilers.request import Build, BuildRequest
from viewer.compilers.selection import brings_its_device
from viewer.compilers.tiled.fitting import with_fitting_note
from viewer.model.consent import Consent
from viewer.model.errors import InputError, NoDeviceError
from viewer.model.gpus.device import Device
from viewer.model.kernels.kernel import Kernel, noted
from viewer.model.kernels.notes import BUILT_AS_BEFORE, Note
from viewer.model.kernels.session import unique
from viewer.model.wording import counted, listed
from viewer.processes.pool import cores, in_parallel
from viewer.project.builds.asking import build_run
from viewer.project.builds.choosing import for_its_gpu
from viewer.project.certainty import with_build_facts
from viewer.project.launches.reading import ask_ahead
from viewer.project.links import with_links
from viewer.project.recorded import recorded_project
from viewer.project.repair.refused_flags import built_as_far_as_possible
from viewer.project.repair.repairs import Builder, Repaired
from viewer.project.units import Project, find_project
from viewer.sessions.baselines import Inherited, with_inherited_flags
from viewer.sessions.compiled import Compiled, gathered
from viewer.sessions.launches import launched_kernels
from viewer.sessions.options import OpenOptions
from viewer.sessions.python_units import allowed, in_parts, only_named, unused_arguments
from viewer.sessions.side_work import built_for_name, built_with_side_work
from viewer.storage.devices import catalog
from viewer.storage.recording import is_recording


class DeviceWantedError(NoDeviceError):
    def __init__(self, project: Project) -> None:
        super().__init__(
            f"{project.path}: a source needs a GPU to compile for; name one with --device, such as MI300X or sm_86"
        )
        self.languages = {each.language for each in project.requests}


@dataclass
class CompileOptions:
    """How the caller wants it done."""

    texts: Mapping[Path, str] = field(default_factory=dict)  # unsaved buffers, by real path
    cancel: threading.Event | None = None
    explain_scratch: bool = False  # which takes further builds
    counts_instructions: bool = True
    seeks_fit: bool = True  # builds smaller configurations for one that needs too much LDS
    provide: Callable[[Offer], object] | None = None  # installs a small set of headers
    on_progress: Callable[[Compiled], object] | None = None  # after each unit but the last
    on_step: Callable[[str], object] | None = None  # what is being done now; called on any thread
    on_screen: Kernel | None = None  # which is built alone first, if its unit has many
    earlier: Sequence[Kernel] = ()  # the last build's kernels
    # Gets a unit with that kernel alone, or with its launches still open.
    on_early: Callable[[Repaired], object] | None = None
    builds_only_named: bool = False  # leaves out the kernels that `OpenOptions.kernel` does not name, to save time
    root: Path | None = None  # for the kernels' paths, in place of the project's
    most_devices: int | None = None
    offers_builds: bool = False  # lists the runs of CMake or make that could settle a doubt, for the user to allow
    inherited: Inherited = field(default_factory=Inherited)
    fallback_devices: tuple[Device, ...] = ()  # where the user names none


def compile_project(path: Path, options: OpenOptions, how: CompileOptions) -> Compiled:
    """Units build in parallel, and one that fails is among them. Raises NoDeviceError, or any other InputError."""
    project = _project(path, options, how)
    requests = [allowed(each, options.consent, how.inherited.options.arguments) for each in project.requests]
    if all(each.lacks_consent for each in requests):  # its kernels are listed before a GPU is asked for
        return _compile(project, requests, options.devices[:1] or (None,), how)
    devices = _devices(project, options, how)[: how.most_devices]
    compiled = _compile(project, requests, devices, how, options.kernel)
    if how.offers_builds:
        compiled = _with_offered_runs(compiled, options.consent, how.cancel)
    if project.header_alone and not compiled.session.kernels:
        alone = _compile(replace(project, requests=project.header_alone), project.header_alone, devices, how)
        return _with_includers_failure(alone, compiled)
    return compiled


def _project(path: Path, options: OpenOptions, how: CompileOptions) -> Project:
    if is_recording(path):
        return recorded_project(path, options.build, how.texts, how.cancel)
    return find_project(
        path,
        options.build,
        how.texts,
        how.cancel,
        how.root,
        how.inherited.options.instances,
        options.consent,
        how.inherited.reads_no_build,
    )


def _with_offered_runs(compiled: Compiled, consent: Consent, cancel: threading.Event | None) -> Compiled:
    project = compiled.project
    doubtful = {
        each.request.unit.command.description
        for each in compiled.builds
        if each.missing_headers
        or any(kernel.build_is_certain is False for kernel in each.kernels)
        or (each.error and each.request.unit.empty_headers)
    }
    wanted = [each for each in project.runnable if each.path in doubtful and not consent.any_build]
    runs = (build_run(each, project.tree.root, cancel) for each in wanted if project.tree.root)
    return compiled._replace(offered=tuple(each for each in runs if each.digest not in consent.builds))


def _with_includers_failure(alone: Compiled, includers: Compiled) -> Compiled:
    """That failure may be why the header's templates have no instance."""
    causes = [each.build.error for each in includers.failed if not each.build.holds_no_kernel]
    if not causes or not all(each.holds_no_kernel for each in alone.builds):
        return alone
    units = []
    for each in alone.units:
        error = f"{(each.build.error or '').rstrip('.')}. A file that includes it did not build: {causes[0]}"
        units.append(each._replace(build=replace(each.build, error=error)))
    return gathered(alone.project, dict(enumerate(units)), alone.expected)


def _devices(project: Project, options: OpenOptions, how: CompileOptions) -> Sequence[Device | None]:
    if options.devices or brings_its_device(options.build.compiler):
        return options.devices or (None,)
    try:
        team = [catalog().find(name) for name in project.settings.device_names]
    except InputError as error:
        raise InputError(f"{project.settings.file}: {error}") from error
    if devices := how.fallback_devices or team or list(filter(None, map(catalog().get, project.targets))):
        return list(dict.fromkeys(devices))
    raise DeviceWantedError(project)


def _compile(
    project: Project,
    requests: Sequence[BuildRequest],
    devices: Sequence[Device | None],
    how: CompileOptions,
    kernel: str | None = None,
) -> Compiled:
    requests = [with_inherited_flags(request, how.inherited) for request in requests]
    wanted = for_its_gpu([replace(request, device=device) for device in devices for request in requests])
    able = [each for each in wanted if each.device is None or each.language.runs_on(each.device)]
    if able and len(able) < len(wanted) and not project.is_one_file:
        left = [each for each in wanted if each not in able]
        titles = listed(unique(each.language.title for each in left))
        warning = f"Left out {counted(len(left), 'build')}, since {titles} cannot be built for that GPU."
        project, wanted = replace(project, warnings=(*project.warnings, warning)), able
    wanted = in_parts(wanted, how.cancel)
    project = replace(project, warnings=(*project.warnings, *unused_arguments(wanted)))
    wanted = only_named(wanted, kernel)
    done: dict[int, Repaired] = {}
    shown = how.on_screen and how.on_screen.build_id
    order = sorted(range(len(wanted)), key=lambda index: wanted[index].identity != shown)

    def take(index: int, unit: Repaired) -> None:
        done[order[index]] = unit
        if how.on_progress and len(done) < len(wanted):
            how.on_progress(gathered(project, done, len(wanted)))

    has_idle_cores = len(wanted) < cores()
    in_parallel(
        partial(_unit, project, how, kernel, has_idle_cores), [wanted[index] for index in order], how.cancel, take
    )
    return gathered(project, done, len(wanted))


def _unit(
    project: Project,
    how: CompileOptions,
    name: str | None,
    has_idle_cores: bool,
    request: BuildRequest,
    stop: threading.Event,
) -> Repaired:
    step, file = how.on_step or (lambda _: None), request.path.name
    is_shown = how.on_screen and how.on_early and how.on_screen.build_id == request.identity
    first = partial(_kernel_on_screen, project, how) if is_shown else None
    builder: Builder = partial(
        built_with_side_work, first=first, then=partial(ask_ahead, project.tree) if has_idle_cores else None
    )
    if how.builds_only_named and name:
        builder = partial(built_for_name, name)
    step(f"Compiling {file}")
    unit = with_links(project, built_as_far_as_possible(request, project.tree, stop, how.provide, builder), stop)
    made = _finished(project, how, unit.build, stop)

    def asking() -> bool:
        if how.on_early and not how.on_screen:
            how.on_early(unit._replace(build=made, launched=launched_kernels(project, made, stop, lambda: False)))
        step(f"Working out the launches in {file}")
        return True

    return unit._replace(build=made, launched=launched_kernels(project, made, stop, asking))


def _kernel_on_screen(project: Project, how: CompileOptions, request: BuildRequest, stop: threading.Event) -> None:
    assert how.on_screen and how.on_early
    if may_have_many(request) and (made := built_successor(request, how.on_screen.name, how.earlier, stop)):
        made = _finished(project, how, made, stop)
        how.on_early(Repaired(made, launched=launched_kernels(project, made, stop, lambda: False)))


def _finished(project: Project, how: CompileOptions, made: Build, stop: threading.Event) -> Build:
    if project.header_alone:
        header = relative_to(project.root, real_path(project.path))
        made = replace(made, kernels=tuple(each for each in made.kernels if each.source_path == header))
    if how.seeks_fit:
        made = with_fitting_note(made, stop)
    if how.counts_instructions:
        made = with_instruction_counts(made, stop)
    if how.explain_scratch:
        made = replace(made, kernels=with_scratch_notes(made, stop))
    made = with_build_facts(made, any(each.path == made.request.unit.command.description for each in project.runnable))
    if how.inherited.reads_no_build and made.request.language.has_preprocessor:
        note = Note(
            BUILT_AS_BEFORE,
            "Built without the flags in the project's build files, as the baseline was. Store it again.",
        )
        made = replace(made, kernels=tuple(noted(each, note) for each in made.kernels))
    return made
