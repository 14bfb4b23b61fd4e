"""Asking the host's compiler for the launches of some units. Nothing is made that could run."""

import hashlib
import os
import threading
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from viewer import __version__
from viewer.compilers.backend import Backend
from viewer.compilers.cache import build_cache
from viewer.compilers.cache.steps import cached_result, result_of
from viewer.compilers.commands.flags import Flag
from viewer.compilers.compilation import Compilation, CompileError, Inputs
from viewer.compilers.inputs.staging import staged_name
from viewer.compilers.inspection.launch_marks import Mark, marks_in
from viewer.compilers.paths import real_path
from viewer.compilers.request import BuildRequest
from viewer.compilers.selection import Compiler, candidates
from viewer.model.errors import InputError
from viewer.processes.pool import in_parallel
from viewer.processes.process import ProcessError
from viewer.storage.folders import resource

_STEP = "host code"
Asking = Callable[[], bool]  # called where the cache has no answer; says whether to wait for the compiler
WAITING: Asking = lambda: True  # noqa: E731


def can_ask(request: BuildRequest) -> bool:
    return next(candidates(request)).backend.reads_host_code(request.language)


def host_marks(
    requests: Sequence[BuildRequest], kernel_macros: Iterable[str], cancel: threading.Event | None, asking: Asking
) -> list[Mark] | None:
    """For the kernels of the first unit, whose compiler is used. None if one does not compile.

    `kernel_macros` are the defines that the host code cannot see, so that their values cost no build.
    """
    try:
        compiler = next(candidates(requests[0]))
        works = [_work(compiler, each, set(kernel_macros), cancel) for each in requests]
        results = [cached_result(each, _STEP) for each in works]
        if None in results:
            if not asking():
                return []
            results = in_parallel(lambda work, _: result_of(work, _STEP, compiler.backend.host_object), works, cancel)
        if any(not each or each.failure is not None for each in results):
            return None
        marks = _marks(compiler.backend, works[0], [each.output for each in results if each])
    except (InputError, ProcessError, CompileError, OSError):
        return None
    real = {
        staged_name(path, source): str(path)
        for work in works
        for source in [real_path(work.request.path)]
        for path in (source, *work.inputs.includes.contents)
    }
    tag = f"@{works[0].unit_tag}"
    return [
        each._replace(
            kernel=each.kernel and each.kernel.removesuffix(tag),
            candidates=tuple(name.removesuffix(tag) for name in each.candidates),
            file=real.get(Path(os.path.normpath(each.file)).as_posix(), each.file),
        )
        for each in marks
    ]


def _work(compiler: Compiler, request: BuildRequest, unseen: set[str], cancel: threading.Event | None) -> Compilation:
    request = request.with_options(max_registers=None, capped_kernel=None, declared_group_size=None)
    work = compiler.compilation(request, Inputs.of(request), cancel)
    work.inputs = work.inputs.with_flags(
        each for each in work.flags.ordered if not (each.option == "-D" and each.macro in unseen)
    )
    # Under another name, several programs' main functions can meet, and none is taken for code that runs only once.
    work.add_flags(Flag("-D", f"main=main_{work.unit_tag}"))
    work.add_flags(Flag("-include", str(resource("compilers", "include", "launch_marks.h"))))
    return work


def _marks(backend: Backend, work: Compilation, objects: Sequence[bytes]) -> list[Mark]:
    key = f"launches {__version__} {work.toolchain.id} {[hashlib.sha256(each).hexdigest() for each in objects]}"
    with suppress(msgspec.DecodeError):
        return msgspec.json.decode(build_cache.fetch(key) or b"", type=list[Mark])
    with work.staged():
        marks = marks_in(backend.host_assembly(work, objects).decode(errors="replace"))
    with suppress(UnicodeError):  # a path that is not text
        build_cache.store({key: msgspec.json.encode(marks)})
    return marks
