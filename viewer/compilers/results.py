"""Turning what a compiler left into a Build, and naming the cause when there is no figure."""

import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from viewer.compilers.backend import Backend
from viewer.compilers.cache.dependencies import users_headers
from viewer.compilers.cache.steps import StepResult
from viewer.compilers.commands.flags import arguments
from viewer.compilers.compilation import Compilation, CompileError
from viewer.compilers.given_options import given_options
from viewer.compilers.locating import Definitions
from viewer.compilers.paths import real_path
from viewer.compilers.request import Build, BuildRequest
from viewer.languages import language_by_suffix
from viewer.model.gpus import rules
from viewer.model.kernels.kernel import Kernel, noted
from viewer.model.kernels.names import bare_name
from viewer.model.kernels.notes import BUILD_UNSETTLED, FLAGS_DROPPED, REAL_CALLS, UNRESOLVED_CALL, Note, find_note
from viewer.model.kernels.session import unique
from viewer.model.wording import some_of
from viewer.readers.symbols import name_and_symbol

_MOST_NAMED = 5
_UNRESOLVED_IN_LOG = re.compile(r"(?:Unresolved extern function '|unsupported call to function )([\w$.]+)")
_UNRESOLVED = (
    "Unresolved call to {}, so there is no register count. No source nearby defines it: "
    "open the linked program, or define it in this file"
)


def build_from(
    backend: Backend, work: Compilation, result: StepResult, linked: Sequence[Kernel] | None = None
) -> Build:
    """`linked` are the kernels that a link gave, if the flags asked for one."""
    headers = users_headers(work, list(map(Path, result.read)))
    try:
        if result.failure is not None:
            raise CompileError(result.failure)
        return _succeeded(backend, work, result.output, headers, linked)
    except CompileError as error:
        cause = f"{work.request.path}: {error}" if str(error) else _cause_in_log(backend, work)
        return replace(
            failed(work, cause, headers),
            missing_headers=tuple(result.missing),
            suggested_flags=tuple(backend.suggested_flags(work.log)),
        )


def _succeeded(
    backend: Backend, work: Compilation, binary: bytes, headers: tuple[Path, ...], linked: Sequence[Kernel] | None
) -> Build:
    """Raises CompileError if no kernel has a figure."""
    emptied = dict(work.request.unit.left_out)
    kernels = [each for each in backend.kernels(work, binary) if bare_name(each.name) not in emptied]
    if linked is not None:
        by_name = {each.name: each for each in linked}
        kernels = [by_name.get(each.name) or _unlinked(backend, work, each) for each in kernels]
    definitions = Definitions(work, headers, kernels)
    unbuilt = {name: each for name, each in definitions.never_instantiated().items() if name not in emptied}
    templates = list(unbuilt.values())
    if not kernels:
        none = f"holds no kernel: no {work.request.language.kernel_word} function is defined"
        others = f". The same goes for {some_of(list(unbuilt)[1:], _MOST_NAMED)}" if templates[1:] else ""
        cause = f"{work.request.path}: {templates[0].message if templates else none}{others}"
        return replace(failed(work, cause, headers), holds_no_kernel=True, uninstantiated=unbuilt)
    unresolved = find_note((note for kernel in kernels for note in kernel.notes), UNRESOLVED_CALL)
    if unresolved and all(kernel.registers is None for kernel in kernels):
        raise CompileError(_UNRESOLVED.format(unresolved.arguments["callees"]))
    located = [definitions.located(each) for each in _labelled(backend, work, kernels)]
    return Build(
        work.request,
        kernels=_with_known_lds(work, headers, located),
        log=work.log,
        diagnostics=(*work.diagnostics(), *templates),
        dependencies=headers,
        consulted=_consulted(work, headers),
        uninstantiated=unbuilt,
        binary=binary,
        toolchain=work.toolchain.id,
        source=work.inputs.text,
    )


def _unlinked(backend: Backend, work: Compilation, kernel: Kernel) -> Kernel:
    if kernel.registers is None or (backend.binary_is_relocatable(work) and not find_note(kernel.notes, REAL_CALLS)):
        return kernel
    text = "Its device code could not be linked, and a link may change these numbers. Open the linked program."
    return noted(kernel, Note(BUILD_UNSETTLED, text, brief="the link"))


def _with_known_lds(work: Compilation, headers: Sequence[Path], kernels: Sequence[Kernel]) -> tuple[Kernel, ...]:
    """One kernel with dynamic LDS can make all of a binary's look as if they took some."""
    if not any(kernel.dynamic_lds_unknown for kernel in kernels):
        return tuple(kernels)
    texts = [work.inputs.text, *(work.header(path).decode(errors="replace") for path in headers)]
    names = work.request.language.dynamic_lds_names(texts)
    return tuple(
        replace(each, dynamic_lds_unknown=False)
        if names is not None and each.source_line and names.isdisjoint(re.findall(r"\w+", each.name))
        else each
        for each in kernels
    )


def _labelled(backend: Backend, work: Compilation, kernels: Sequence[Kernel]) -> Iterator[Kernel]:
    request, notes = work.request, unique((*work.notes, *work.request.unit.notes))
    flags = shlex.join([*work.own_flags, *arguments(work.flags.ordered)])
    given = given_options(request)
    if _is_ported(request, work.inputs.text):
        text = "This {written} source was built as {built}."
        notes = (Note("built-as", text, written=request.unit.language.title, built=request.language.title), *notes)
    if work.flags.dropped:
        text = "These flags of the project were left out: {flags}. Give any that you need with --flag."
        notes = (*notes, Note(FLAGS_DROPPED, text, flags=" ".join(work.flags.dropped)))
    for kernel in kernels:
        cap = request.options.max_registers if work.capped is None or work.capped.name == kernel.name else None
        kernel = replace(
            kernel,
            source_language=request.language.key,
            compiler=work.toolchain.label,
            compiler_flags=flags,
            given_options=given,
            max_registers=cap,
            build_id=request.identity,
        )
        yield noted(kernel, *notes, *_option_notes(backend, work, kernel))


def _is_ported(request: BuildRequest, text: str) -> bool:
    """Code that shows neither of two languages is only taken as the first."""
    written, built = request.unit.language, request.language
    if written is built:
        return False
    shown = [each for each in (written, built) if each.own_signs and each.own_signs.search(text)]
    return built not in shown and (bool(shown) or language_by_suffix(request.path) is written)


def _option_notes(backend: Backend, work: Compilation, kernel: Kernel) -> Iterator[Note]:
    if size := work.request.options.declared_group_size:
        if kernel.name in work.bounded:
            yield Note("bound-declared", "Built as if the source declared groups of at most {size}.", size=size)
        else:
            text = "The kernel requires groups of {required}, so the declared size of {size} was ignored."
            yield Note("bound-not-declared", text, required=kernel.group_size, size=size)
    device, cap = kernel.unit, kernel.max_registers
    if not cap:
        return
    if device is None or kernel.registers is None or not device.family.takes_cap:
        yield Note("cap-ignored", "This compiler has no register cap, so the cap of {cap} was ignored.", cap=cap)
    elif (used := rules.combined_registers(device, kernel.demand)) > cap:
        why = device.family.why_cap_is_exceeded(backend.has_declared_bound(kernel))
        text = "The kernel uses {used} registers. The cap of {cap} was {why}."
        yield Note("cap-exceeded", text, cap=cap, why=why, used=used)


def failed(work: Compilation, error: str, headers: tuple[Path, ...]) -> Build:
    return Build(
        work.request,
        log=work.log,
        diagnostics=work.diagnostics(),
        dependencies=(*headers, *sorted(work.inputs.includes.sought)),
        consulted=_consulted(work, headers),
        error=error,
        toolchain=work.toolchain.id,
        source=work.inputs.text,
    )


def _consulted(work: Compilation, headers: Sequence[Path]) -> tuple[Path, ...]:
    includes, folders = work.inputs.includes, (real_path(work.request.path).parent, *work.flags.folders())
    unfollowed = (each for each in headers if each not in includes.contents)
    rivals = (folder.joinpath(*each.parts[-n:]) for each in unfollowed for folder in folders for n in (1, 2))
    return *includes.missed, *rivals, *map(Path, work.consulted)


def _cause_in_log(backend: Backend, work: Compilation) -> str:
    path = work.request.path
    if call := _UNRESOLVED_IN_LOG.search(work.log):
        name, symbol = name_and_symbol(call[1])
        return f"{path}: {_UNRESOLVED.format(f'{name} [{symbol}]' if symbol else name)}"
    errors = [each for each in work.diagnostics() if each.severity == "error"]
    if not errors:
        last_words = work.log.strip().rpartition("\n")[2][:300]
        return f"{path}: {work.toolchain.label} failed{f' ({last_words})' if last_words else ' without a message'}"
    first, hint = errors[0], backend.failure_hint(work)
    if (cap := work.request.options.max_registers) and re.search(r"(?i)regist.*alloc", first.message):
        hint = f"the cap of {cap} registers is too low"
    place = first.place if first.path == path else f"{path}: in {first.place}"
    return f"{place}: {first.message}{f' ({hint})' if hint else ''}"


def blames_toolchain(backend: Backend, build: Build) -> bool:
    """Whether another toolchain may do better: nothing is wrong in the user's files, or the log says so."""
    places = {each.path for each in build.diagnostics if each.severity == "error"}
    theirs = {build.request.path, *build.dependencies}
    is_unfit = any(sign in build.log for sign in backend.unfit_signs)
    leads_to_theirs = any(each.path in theirs and each.line for each in build.diagnostics if each.severity == "note")
    return bool(build.error) and (is_unfit or bool(places and not places & theirs and not leads_to_theirs))
