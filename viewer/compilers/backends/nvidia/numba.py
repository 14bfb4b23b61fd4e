"""Numba's CUDA target, in the user's Python or the pinned one. Each build is of one kernel."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from viewer.compilers.arguments import ask_for_arguments, call_of, examples_for
from viewer.compilers.backend import Backend, Probe
from viewer.compilers.backends.nvidia import cubins
from viewer.compilers.backends.python_jobs import run_job
from viewer.compilers.compilation import Compilation, CompileError
from viewer.compilers.install.offers import Offer, offers
from viewer.compilers.install.pythons import NUMBA, own_pythons, pinned_pythons
from viewer.compilers.install.toolchain import Toolchain
from viewer.compilers.listing import Listing, plain_listing
from viewer.compilers.request import BuildRequest, Part
from viewer.languages import numba
from viewer.languages.base import Language
from viewer.languages.python.syntax import parsed
from viewer.model.consent import Consent
from viewer.model.gpus.device import Device
from viewer.model.kernels.configurations import settings_text
from viewer.model.kernels.kernel import Kernel, symbol_of
from viewer.model.kernels.notes import BUILT_FOR, Note
from viewer.readers.binaries.cubin import cubin_kernels
from viewer.readers.binaries.elf import Elf
from viewer.storage.interpreters import named_python


class Numba(cubins.CubinBackend):
    languages = (numba.LANGUAGE,)

    def __init__(self, python: Path | None = None) -> None:
        self._python = python

    def under(self, consent: Consent) -> Backend:
        return Numba(consent.interpreter)

    def installed(self) -> Iterable[Toolchain]:
        return *own_pythons(self._python, NUMBA), *pinned_pythons(NUMBA)

    def toolchains(self, language: Language, device: Device | None) -> Iterable[Toolchain]:
        """No other stands in for a Python that the user names."""
        return own_pythons(self._python, NUMBA) if named_python(self._python) else self.installed()

    def lack(self, device: Device) -> Offer | str | None:
        if named := named_python(self._python):
            return f"{named} does not have the package numba-cuda, which builds Numba's kernels with no GPU"
        return next(iter(offers(NUMBA.vendor)), "name a Python that has the package numba-cuda with --python")

    def takes_flag(self, flag: str, device: Device | None) -> None:
        return None

    def option_flags(self, request: BuildRequest) -> list[str]:
        return []  # they are in its decorator

    def parts(self, work: Compilation) -> list[Part]:
        names = [each.names[-1] for each in numba.LANGUAGE.definitions(work.inputs.text, ())]
        return list(map(Part, names))

    def compile_for(self, work: Compilation, target: str, as_ptx: bool) -> bytes:
        request, text = work.request, work.inputs.text
        if request.unit.part is None:
            raise CompileError(_why_no_kernel(text))
        name = request.unit.part.kernel
        if enclosed := numba.enclosed_names(text, name):
            raise CompileError(f"{name} uses {enclosed[0]}, whose value only a run knows. Define it at the file's top")
        if examples := examples_for(request, text):
            raise CompileError(ask_for_arguments(name, examples, "its decorator does not declare"))
        if others := [each for each in work.flags.others if each != self.line_flag]:
            raise CompileError(f"Numba takes no flags such as {others[0]}")
        given = {each.name: each.value or "" for each in call_of(request, text).arguments}
        options = {each: _count(each, given[each]) for each in numba.SETTINGS if each in given}
        if request.options.max_registers:
            options["max_registers"] = min(request.options.max_registers, work.device.max_registers)
        job = {"kernels": [name], "index": None, "arguments": given, "options": options}
        result = run_job(work, "numba_builder", job | {"with_lines": work.flags.has(self.line_flag)})
        work.facts = result["kernels"][name]
        if failure := work.facts.get("failure"):
            work.log += f"\n{failure}"
            raise CompileError
        types = settings_text(work.facts["types"])
        first = " That is the first of its signatures." if work.facts["signatures"] > 1 else ""
        sentence = f"Built for {types or 'no arguments'}.{first} Other types give another build."
        work.notes.append(
            Note.worded(BUILT_FOR, sentence, {"brief": ", ".join(dict.fromkeys(work.facts["types"].values()))})
        )
        return work.read(cubins.PTX if as_ptx else cubins.CUBIN)

    def kernels(self, work: Compilation, binary: bytes) -> list[Kernel]:
        """A symbol spells out the types in long tags, so the kernel gets its function's name."""
        assert work.request.unit.part
        name, types = work.request.unit.part.kernel, settings_text(work.facts["types"])
        own = (each for each in super().kernels(work, binary) if symbol_of(each) == work.facts["symbol"])
        return [replace(each, name=name, symbol=symbol_of(each), arguments=types) for each in own]

    def failure_hint(self, work: Compilation) -> str | None:
        part = work.request.unit.part
        return f"in {part.kernel}, with {work.toolchain.label}" if part else None

    def listing(self, probe: Probe, kernel: Kernel) -> Listing:
        result = probe.run("binary", self.compile, self.line_flag)
        own = next(each for each in cubin_kernels(Elf(result.output)) if symbol_of(each) == result.facts["symbol"])
        homes = [each.prefix for each in offers(NUMBA.vendor)]
        found = cubins.machine_code(probe, result.output, replace(own, spills=kernel.spills), homes)
        return found or plain_listing(f"{cubins.PTX_HEADING}\n{self._ptx(probe)}")


def _count(name: str, text: str) -> int:
    if not (text.isascii() and text.isdecimal() and 0 < int(text) <= 1024):
        raise CompileError(f"{name} is a number from 1 to 1,024, not '{text}'")
    return int(text)


def _why_no_kernel(text: str) -> str:
    try:
        parsed(text)
    except SyntaxError as error:
        return f"is not valid Python: {error}"
    return f"holds no kernel: no {numba.LANGUAGE.kernel_word} function is defined"


BACKEND = Numba()
