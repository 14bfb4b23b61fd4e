"""A build's kernels with their launches: those in the project's file, or else those in its code."""

import threading
from collections.abc import Sequence

from viewer.compilers.inputs.source_text import source_text
from viewer.compilers.inspection.host_code import WAITING, Asking
from viewer.compilers.locating import relative_to
from viewer.compilers.paths import real_path
from viewer.compilers.request import Build
from viewer.model.errors import InputError
from viewer.model.kernels.kernel import Kernel, noted
from viewer.model.kernels.launches import (
    PROJECT,
    Launch,
    NamedLaunch,
    launched,
    launches_naming,
    with_launch,
)
from viewer.model.kernels.notes import SIZE_FIXED, Note
from viewer.project.launches.reading import with_read_launches
from viewer.project.units import Project
from viewer.readers.numbers import parse_group_size
from viewer.sessions.options import parse_launch


def launched_kernels(
    project: Project, made: Build, cancel: threading.Event | None = None, asking: Asking = WAITING
) -> tuple[Kernel, ...]:
    kernels = _with_fixed_sizes(made, with_read_launches(made, project.tree, cancel, asking))
    file = project.settings.file
    if not file:
        return kernels
    path, team = relative_to(project.root, file), _team_launches(project)
    # A header that was opened alone is built in its includers, and still has its own table.
    source = real_path(project.path if project.header_alone else made.request.path)
    size, lds, per_thread = (
        project.settings.value_for(source, key) for key in ("group_size", "dynamic_lds", "lds_per_thread")
    )
    try:
        size = None if size is None else parse_group_size(str(size))
    except InputError as error:
        raise InputError(f"{file}: {error}") from error

    def entries(kernel: Kernel) -> list[Kernel]:
        if own := launches_naming(kernel, team):
            return [launched(kernel, Launch(each.group_size, each.dynamic_lds, PROJECT, path)) for each in own]
        sized = launched(kernel, Launch(size, None, PROJECT, path))
        return [with_launch(sized, None, lds, per_thread)]

    return tuple(each for kernel in kernels for each in entries(kernel))


def _with_fixed_sizes(made: Build, kernels: Sequence[Kernel]) -> tuple[Kernel, ...]:
    request = made.exact_request
    note = Note(SIZE_FIXED, "Its code is written for this group size, so no other is advised.")

    def is_fixed(kernel: Kernel) -> bool:
        if not (kernel.launch_origin and kernel.source_path and kernel.source_line) or kernel.size_is_guessed:
            return False
        return request.language.fixes_group_size(source_text(request, request.unit.root / kernel.source_path), kernel)

    return tuple(noted(each, note) if is_fixed(each) else each for each in kernels)


def _team_launches(project: Project) -> list[NamedLaunch]:
    listed_there = project.settings.team.launches.items()
    try:
        return [
            parse_launch(name, str(each))
            for name, own in listed_there
            for each in (own if isinstance(own, list) else [own])
        ]
    except InputError as error:
        raise InputError(f"{project.settings.file}: {error}") from error
