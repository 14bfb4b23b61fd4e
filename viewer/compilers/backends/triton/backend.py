"""Triton, for both vendors. Each build is of one kernel in one configuration."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from viewer.compilers.arguments import ask_for_arguments, built_for_note, call_of, examples_for, part_name
from viewer.compilers.backend import Backend, Probe, reading_output
from viewer.compilers.backends.nvidia.ptx_listing import ptx_lines
from viewer.compilers.backends.python_jobs import fingerprint, run_job
from viewer.compilers.backends.triton.targets import TARGETS
from viewer.compilers.backends.triton.trial import BUILDER, trial_failure
from viewer.compilers.cache.dependencies import write_dependencies
from viewer.compilers.cache.steps import result_of
from viewer.compilers.compilation import Compilation, CompileError
from viewer.compilers.install.offers import Offer, offers, unavailable_offers
from viewer.compilers.install.pythons import TRITON, own_pythons, pinned_pythons
from viewer.compilers.install.toolchain import Toolchain
from viewer.compilers.listing import Line, Listing
from viewer.compilers.request import BuildRequest, Part
from viewer.languages.base import Call, Language, Origin
from viewer.languages.triton import language as triton
from viewer.languages.triton.arguments import OPTIONS
from viewer.languages.triton.kernels import kernels_in, stepping_constants
from viewer.model.consent import Consent
from viewer.model.gpus.device import Device
from viewer.model.kernels.configurations import settings_text
from viewer.model.kernels.kernel import Kernel, noted, symbol_of
from viewer.model.kernels.notes import HAS_PRE_HOOK, Note
from viewer.model.wording import listed, some_of
from viewer.readers.binaries.triton import read_entry
from viewer.readers.input_file import InputFile, no_progress
from viewer.readers.logs.ptxas import ptxas_kernels
from viewer.storage.interpreters import named_python

_MOST_CONFIGURATIONS = 256


class _Output(msgspec.Struct):
    """The files that Triton's cache would hold."""

    binary: bytes
    launch: bytes
    text: str  # PTX, or AMD's assembly


class Triton(Backend):
    languages = (triton.LANGUAGE,)
    isa = None

    def __init__(self, python: Path | None = None) -> None:
        self._python = python

    def under(self, consent: Consent) -> Backend:
        return Triton(consent.interpreter)

    def takes(self, language: Language, device: Device | None) -> bool:
        return language in self.languages and device is not None and device.family.isa in TARGETS

    def installed(self) -> Iterable[Toolchain]:
        return (*own_pythons(self._python, TRITON), *pinned_pythons(TRITON))

    def toolchains(self, language: Language, device: Device | None) -> Iterator[Toolchain]:
        assert device
        yield from (each for each in own_pythons(self._python, TRITON) if trial_failure(each, device) is None)
        yield from pinned_pythons(TRITON)

    def option_flags(self, request: BuildRequest) -> list[str]:
        return []  # they are in its configuration

    def lack(self, device: Device) -> Offer | str | None:
        if offer := next(iter(offers("triton")), None):
            return offer
        return (
            f"{unavailable_offers()['triton']}. Name a Python that has a Triton of its own with --python, "
            "or open a folder of Triton's cache from another machine"
        )

    def parts(self, work: Compilation) -> list[Part]:
        try:
            names = [each.name for each in kernels_in(work.inputs.text)]
        except SyntaxError as error:
            return [
                Part("", failure=f"{work.request.path}:{error.lineno or 1}:{error.offset or 1}: error: {error.msg}")
            ]

        def step(work: Compilation) -> bytes:
            return json.dumps(run_job(work, BUILDER, {"kernels": names})["kernels"]).encode()

        outcome = result_of(work, f"configurations {fingerprint()}", step, keeps_failures=False)
        imports = tuple(map(Path, outcome.read))
        if outcome.failure is not None:
            return [Part("", imports=imports, failure=f"error: {outcome.failure}" if outcome.failure else work.log)]
        listed_parts = (
            part for name, found in json.loads(outcome.output).items() for part in _parts(name, found, imports)
        )
        return [replace(each, consulted=tuple(work.consulted)) if each.failure else each for each in listed_parts]

    def compile(self, work: Compilation) -> bytes:
        part = work.request.unit.part
        if part is None:
            raise CompileError(f"holds no kernel: no {triton.LANGUAGE.kernel_word} function is defined")
        if part.failure is not None:
            write_dependencies(work, part.imports)
            work.log, work.consulted, work.is_repeatable = part.failure, list(part.consulted), False
            raise CompileError
        call = call_of(work.request, work.inputs.text)
        if examples := examples_for(work.request, work.inputs.text):
            write_dependencies(work, part.imports)
            raise CompileError(ask_for_arguments(part.kernel, examples))
        given = {each.name: each.value for each in call.arguments if each.origin is not Origin.DEFAULT}
        job = {"kernels": [part.kernel], "index": part.index, "arguments": given, "options": _options(work)}
        result = run_job(work, BUILDER, job)
        work.facts = result["kernels"][part.kernel]
        if failure := work.facts.get("failure"):
            work.log = f"{failure}\n{work.log}" if "error:" not in work.log else f"{work.log}\n{failure}"
            raise CompileError
        work.notes += _notes(call, work.facts, result["guessed"])
        target = TARGETS[work.device.family.isa]
        binary, launch, text = (
            work.read(f"output{each}") for each in (target.binary_suffix, ".json", target.text_suffix)
        )
        return msgspec.json.encode(_Output(binary, launch, text.decode(errors="replace")))

    def kernels(self, work: Compilation, binary: bytes) -> list[Kernel]:
        output, path = msgspec.json.decode(binary, type=_Output), work.request.path
        with reading_output(path):
            entry = read_entry(InputFile(path, output.launch), [InputFile(path, output.binary)], no_progress)
        (kernel,) = entry.kernels
        # On NVIDIA only the log has the spills.
        spills = next((each.spills for each in ptxas_kernels(work.log)), kernel.spills)
        call, name = call_of(work.request, work.inputs.text), part_name(work.request, work.inputs.text)
        settings, examples = _settings_and_examples(work, call, json.loads(output.launch))
        kernel = replace(
            kernel,
            name=name,
            symbol=None if name == symbol_of(kernel) else symbol_of(kernel),
            device=work.device,
            unknown_device=None,
            spills=spills,
            configuration=settings_text(settings),
            arguments=settings_text(examples),
        )
        return [noted(kernel, built_for_note(call, examples), *_unused_python(work))]

    def failure_hint(self, work: Compilation) -> str | None:
        part = work.request.unit.part
        if part is None or part.failure is not None:
            return None
        return f"in {part_name(work.request, work.inputs.text)}, for {work.device.label} with {work.toolchain.label}"

    def has_declared_bound(self, kernel: Kernel) -> bool:
        return False

    def listing(self, probe: Probe, kernel: Kernel) -> Listing:
        """Every build has line numbers already."""
        assert kernel.device
        output = msgspec.json.decode(probe.build.binary, type=_Output)
        found = TARGETS[kernel.device.family.isa].listing(probe, kernel, output.binary, output.text)
        return found._replace(kernel=None)

    def earlier_code(self, probe: Probe, kernel: Kernel) -> list[Line]:
        text = msgspec.json.decode(probe.build.binary, type=_Output).text
        return ptx_lines(text, symbol_of(kernel), probe.build.request.path)

    def instruction_counts(self, probe: Probe) -> dict[str, int]:
        return {symbol_of(each): self.listing(probe, each).instruction_count for each in probe.build.kernels}


def _parts(kernel: str, found: Mapping[str, Any], imports: tuple[Path, ...]) -> list[Part]:
    if failure := found.get("failure"):
        return [Part(kernel, imports=imports, failure=failure)]
    if (count := len(found["configurations"])) > _MOST_CONFIGURATIONS:
        failure = f"error: {kernel} has {count:,} configurations, and the limit is {_MOST_CONFIGURATIONS}"
        return [Part(kernel, imports=imports, failure=failure)]
    plain = Part(kernel, computed=tuple(found["computed"]), imports=imports)
    configured = enumerate(found["configurations"])
    return [replace(plain, index=index, settings=tuple(each.items())) for index, each in configured] or [plain]


def _options(work: Compilation) -> dict[str, int | str]:
    """The user's choices that hold for any language, in Triton's words."""
    options, device = work.request.options, work.device
    if options.wave_size not in (None, device.wave_size):
        raise CompileError(f"Triton builds only waves of {device.wave_size} for {device.label}")
    if work.flags.others:
        raise CompileError(f"Triton takes no flags such as {work.flags.others[0]}; give its options with --argument")
    chosen: dict[str, int | str] = {"wgp_cu_mode": "cu"} if options.mode == "cu" and device.cus_per_unit > 1 else {}
    if options.max_registers:
        chosen.update([triton.LANGUAGE.cap_setting(device, options.max_registers)])
    return chosen


def _settings_and_examples(
    work: Compilation, call: Call, launch: Mapping[str, Any]
) -> tuple[dict[str, object], dict[str, str]]:
    """What tunes the kernel, and what describes its problem."""
    part = work.request.unit.part
    assert part
    values = {each.name: each.value or "" for each in call.arguments}
    tiles = stepping_constants(next(each for each in kernels_in(work.inputs.text) if each.name == part.kernel))
    settings: dict[str, object] = dict(part.settings)
    settings |= {name: value for name, value in values.items() if name in (*settings, *tiles, *OPTIONS)}
    examples = {name: value for name, value in (values | work.facts["computed"]).items() if name not in settings}
    # With warp specialisation, the built kernel has more warps than were asked for.
    settings.setdefault("num_warps", examples.pop("num_warps", 4))
    settings.setdefault("num_stages", examples.pop("num_stages", launch.get("num_stages")))
    return {name: value for name, value in (settings | _options(work)).items() if value is not None}, examples


def _notes(call: Call, facts: Mapping[str, Any], guessed: Sequence[str]) -> Iterator[Note]:
    if call.unread:
        text = "The launch on line {line} also passes {names}, which was not read. Give options with --argument."
        yield Note("launch-unread", text, line=call.line or 0, names=listed(call.unread))
    if guessed:
        text = (
            "The file's definitions depend on {names}, which this build lacks and took as false. "
            "On a real machine they may choose other configurations or code."
        )
        yield Note("stand-in-answered", text, names=some_of(guessed, 4))
    if facts["is_pruned"]:
        yield Note("pruned", "The file's early_config_prune drops this configuration for these arguments.")
    if facts["has_hook"]:
        yield Note(HAS_PRE_HOOK, "This configuration has a pre_hook, which any copy of it needs too.")


def _unused_python(work: Compilation) -> Iterator[Note]:
    """Where the pinned Triton stood in for the user's."""
    if not work.toolchain.pinned or work.request.options.compiler:
        return
    named = named_python(work.request.consent.interpreter)
    own = own_pythons(named, TRITON)
    if own and (failure := trial_failure(own[0], work.device)):
        text = "{own} was not used, since a trial build with it failed ({failure})."
        yield Note("python-unfit", text, own=own[0].label, failure=failure)
    elif named and not own:
        yield Note("python-unfit", "{own} was not used, since it has no Triton.", own=str(named))


BACKEND = Triton()
