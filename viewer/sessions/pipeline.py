"""From paths and options to a session, in two steps: each input is read or compiled, and then arranged.

`open_paths` does both for several inputs together. The window keeps its inputs apart, and takes the same steps.
"""

import os
import shlex
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING

from viewer.languages import language_of
from viewer.model.advice import with_fusion_notes
from viewer.model.comparing.gaps import GapFiller, KernelIndex
from viewer.model.kernels.configurations import with_labels
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.session import Session, merge_kernels, merge_sessions
from viewer.readers.input_file import Progress, no_progress
from viewer.readers.opening import opening_together
from viewer.sessions.inputs import Input, is_source_by_name, read_input
from viewer.sessions.options import OpenOptions, named, no_such_kernel

if TYPE_CHECKING:
    from viewer.sessions.compiled import Compiled
    from viewer.sessions.sources import CompileOptions


Compile = Callable[[Path, OpenOptions, "CompileOptions"], "Compiled"]


def arranged(kernels: Sequence[Kernel], options: OpenOptions, builds: GapFiller | None = None) -> tuple[Kernel, ...]:
    """With gaps filled and fused kernels marked, those that were asked for on the chosen GPUs with their launch."""
    if builds:
        filled = [builds.filled(kernel) for kernel in kernels]
        # A build that completes a profiled kernel is not listed a second time.
        used = {id(build) for _, sources in filled for build in sources}
        kernels = [each for kernel, _ in filled if id(kernel) not in used for each in builds.launched(kernel)]
    kernels = with_fusion_notes(options.applied_to(with_labels(kernels)), language_of)
    return merge_kernels(named(kernels, options.kernel))


@opening_together()
def open_paths(
    paths: Sequence[Path],
    options: OpenOptions,
    progress: Progress = no_progress,
    compile: Compile | None = None,
    known: Mapping[Path, Input] | None = None,
) -> Session:
    """`known` has those of the paths that were read already."""
    sessions: list[Session] = []
    read: set[str] = set()
    real = cache(os.path.realpath)
    compiled_any = False
    for path in paths:
        if real(path) in read:
            continue  # it came along with its companion
        found = (known or {}).get(path) or read_input(path, options, progress)
        session = found.session
        if session is None:
            session, compiled_any = _compiled(path, paths, options, compile), True
        elif found.is_compiled(options):
            sessions.append(_compiled(path, paths, options, compile))
        elif found.has_sources:
            hint = f"{path} also holds kernel sources. Add --sources to compile them too."
            session = replace(session, warnings=(*session.warnings, hint))
        own = set(map(real, session.paths))
        sessions = [each for each in sessions if not own.issuperset(map(real, each.paths))] + [session]
        read |= own
    session = merge_sessions(sessions)
    builds = GapFiller(KernelIndex(each.kernels, each.title) for each in sessions)
    kernels = arranged([kernel for each in sessions for kernel in each.kernels], options, builds)
    if not kernels:
        raise no_such_kernel(session.title, options.kernel)
    session = replace(session, warnings=(*session.warnings, *options.unused_launches(session.kernels)))
    if options.build.max_registers and not (compiled_any or options.with_sources):
        unused = "--max-registers was not applied: it needs a source to compile."
        session = replace(session, warnings=(*session.warnings, unused))
    choices = {"kernel": options.kernel, "group-size": options.group_size, "dynamic-lds": options.dynamic_lds}
    if words := shlex.join(f"--{name}={value}" for name, value in choices.items() if value):
        kernels = tuple(_with_stored_choices(each, words) for each in kernels)
    return replace(session, kernels=kernels)


def _with_stored_choices(kernel: Kernel, words: str) -> Kernel:
    """So that a comparison with this report takes the same kernels, and gives new ones the same launch."""
    given = " ".join(filter(None, (kernel.given_options, words)))
    return replace(kernel, given_options=given) if kernel.build_id else kernel


def _compiled(path: Path, paths: Sequence[Path], options: OpenOptions, compile: Compile | None) -> Session:
    from viewer.project.files.roots import common_root
    from viewer.sessions.sources import CompileOptions, compile_project

    # Kernels are told apart by their paths from the root, so files of one name must not each have their own.
    others = [each for each in paths if each == path or is_source_by_name(each) or each.is_dir()]
    how = CompileOptions(root=common_root(others) if others[1:] else None)
    return (compile or compile_project)(path, options, how).usable().session
