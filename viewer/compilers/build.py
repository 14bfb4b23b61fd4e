"""Building a compile unit for a GPU: the one entry point for every language and compiler."""

import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import islice

from viewer.compilers import results
from viewer.compilers.cache.steps import result_of
from viewer.compilers.compilation import Compilation, Inputs
from viewer.compilers.install.offers import MissingCompilerError
from viewer.compilers.linking import linked
from viewer.compilers.narrowing import narrowed, widened
from viewer.compilers.request import Build, BuildRequest
from viewer.compilers.selection import Compiler, candidates
from viewer.model.comparing.pairing import successor_of
from viewer.model.errors import Cancelled, InputError
from viewer.model.kernels.kernel import Kernel, noted
from viewer.model.kernels.names import bare_name
from viewer.model.kernels.notes import SHARED_SPILLS, Note
from viewer.model.wording import listed
from viewer.processes.process import CrashError, ProcessError

_MOST_ATTEMPTS = 3


def build(request: BuildRequest, cancel: threading.Event | None = None) -> Build:
    """Every failure is a Build with `error`, but for MissingCompilerError and Cancelled. Thread-safe."""
    if cancel and cancel.is_set():
        raise Cancelled
    if request.only is not None:
        made = built_alone(request, cancel)
        return made if made and made.kernels else build(replace(request, only=None), cancel)
    try:
        _check_options(request)
        inputs, failures = Inputs.of(request), []
        if request.lacks_consent:
            return Build(request, error=_ask_for_consent(request, inputs.text), source=inputs.text)
        for compiler in islice(candidates(request), _MOST_ATTEMPTS):
            made = _built(compiler, compiler.compilation(request, inputs, cancel))
            made = _with_spills_to_lds(made, compiler, inputs, cancel)
            if not results.blames_toolchain(compiler.backend, made):
                return made
            failures.append(made)
        return failures[0]
    except MissingCompilerError:
        raise
    except InputError as error:
        return Build(request, error=str(error))
    except OSError as error:
        return Build(request, error=f"{request.path}: cannot be built: {error}")


def built_alone(request: BuildRequest, cancel: threading.Event | None = None) -> Build | None:
    """Only the kernels that it names. None where that takes the whole unit."""
    with suppress(InputError, OSError):
        narrow = narrowed(request)
        return widened(build(narrow, cancel), request) if narrow else None
    return None


def built_successor(
    request: BuildRequest, name: str, earlier: Sequence[Kernel], cancel: threading.Event | None
) -> Build | None:
    """One kernel alone or, if its template's arguments have changed, the instance that took its place."""
    made = built_alone(replace(request, only=(name,)), cancel)
    if made and not made.kernels and (successor := successor_of(name, earlier, made.left_out)):
        made = built_alone(replace(request, only=(successor,)), cancel)
    return made if made and made.kernels else None


def built(request: BuildRequest, cancel: threading.Event | None = None) -> Build:
    """A failure is an InputError."""
    made = build(request, cancel)
    if made.error:
        raise InputError(made.error)
    return made


def _ask_for_consent(request: BuildRequest, text: str) -> str:
    kernels = [f"{each.names[-1]} (line {each.line})" for each in request.language.definitions(text, ())]
    holds = (
        f"holds the {request.language.title} kernel{'s' if kernels[1:] else ''} {listed(kernels)}" if kernels else ""
    )
    runs = request.language.what_runs
    return f"{request.path}: {holds or 'is Python'}. Compiling runs {runs}. If you trust them, add --run-python"


def _check_options(request: BuildRequest) -> None:
    options, device = request.options, request.device
    largest_group = device.max_group_size if device else 1 << 16
    try:
        Kernel(device=device, wave_size=options.wave_size, mode=options.mode)
        if options.max_registers is not None and not 1 <= options.max_registers <= 1024:
            raise InputError(f"a register cap is from 1 to 1,024, not {options.max_registers}")
        if options.declared_group_size is not None and not 1 <= options.declared_group_size <= largest_group:
            raise InputError(f"a declared group size is from 1 to {largest_group:,}, not {options.declared_group_size}")
    except InputError as error:
        raise InputError(f"{request.path}: {error}") from error


def _built(compiler: Compiler, work: Compilation) -> Build:
    backend, request = compiler.backend, work.request
    if failure := choose_kernels(compiler, work):
        return failure
    try:
        result = result_of(work, "binary", backend.compile)
        is_linked = result.failure is None and backend.links(work) and not request.unit.descriptions.only_databases
        link = linked(compiler, work, result.output) if is_linked else None
        made = results.build_from(backend, work, result, link and link.kernels)
        made = replace(made, undefined=link.undefined) if link else made
    except ProcessError as error:
        hint = backend.crash_hint if isinstance(error, CrashError) else ""
        cause = f"{request.path}: {work.toolchain.label} {error}{hint}"
        return results.failed(work, cause, tuple(work.inputs.includes.contents))
    if made.error or not work.capped or backend.caps_single_kernels:
        return made
    others = {each.name: each for each in _uncapped(compiler, work, request.options.declared_group_size).kernels}
    kernels = (each if each.max_registers else others.get(each.name, each) for each in made.kernels)
    return replace(made, kernels=tuple(kernels))


def _with_spills_to_lds(made: Build, compiler: Compiler, inputs: Inputs, cancel: threading.Event | None) -> Build:
    """They are the LDS that a build without the statement does not take."""
    switch = compiler.backend.spills_to_lds
    texts = inputs.texts(made.request.path) if switch and made.kernels else {}
    changed = {path: switch.sub("", text) for path, text in texts.items() if switch and switch.search(text)}
    if not changed:
        return made
    without = build(replace(made.request, texts={**made.request.texts, **changed}), cancel)
    plain = {each.name: each for each in without.kernels}

    def counted(kernel: Kernel) -> Kernel:
        size = (kernel.static_lds - plain.get(kernel.name, kernel).static_lds) // (kernel.max_group_size or 1024)
        note = Note(SHARED_SPILLS, "{bytes} bytes of its spills go to shared memory, and not to scratch.", bytes=size)
        return noted(replace(kernel, spills=(kernel.spills or 0) + size), note) if size > 0 else kernel

    return replace(made, kernels=tuple(map(counted, made.kernels)))


def choose_kernels(compiler: Compiler, work: Compilation) -> Build | None:
    """Options for single kernels need their symbols, which the build without them has. Returns any failure."""
    request, options = work.request, work.request.options
    capped = options.capped_kernel if options.max_registers else None
    if request.unit.part or (not capped and not options.declared_group_size):
        return None
    plain = _uncapped(compiler, work, declared_group_size=None)
    if plain.error:
        return replace(plain, request=request)
    if options.declared_group_size:
        work.bounded = {each.name: each for each in plain.kernels if each.group_size_basis != "required"}
    if capped:
        named = [each for each in plain.kernels if capped in (each.name, each.symbol)]
        named = named or [each for each in plain.kernels if capped == bare_name(each.name)]
        if len(named) != 1:
            problem = f"{len(named)} kernels are" if named else "no kernel is"
            names = ", ".join(each.name for each in (named or plain.kernels)[:10])
            cause = f"{request.path}: {problem} named '{capped}' for the cap; choose from {names}"
            return results.failed(work, cause, plain.dependencies)
        work.capped = named[0]
    return None


def _uncapped(compiler: Compiler, work: Compilation, declared_group_size: int | None) -> Build:
    request = work.request.with_options(max_registers=None, capped_kernel=None, declared_group_size=declared_group_size)
    return _built(compiler, Compilation(request, work.toolchain, work.inputs, work.cancel))
