"""CUDA, with nvcc and the host's C++ compiler."""

import os
import re
import subprocess
from collections.abc import Iterable, Sequence
from pathlib import Path

from viewer.compilers.backends.nvidia import cubins, host_side
from viewer.compilers.backends.nvidia.cubins import CUBIN, PTX, CubinBackend
from viewer.compilers.cache.dependencies import write_dependencies
from viewer.compilers.cache.steps import result_of
from viewer.compilers.commands.flags import arguments
from viewer.compilers.compilation import DEPENDENCY_FILE, Compilation, CompileError
from viewer.compilers.install import toolchain
from viewer.compilers.install.offers import MissingCompilerError, offers
from viewer.compilers.settings import Setting
from viewer.languages.base import Language
from viewer.languages.c import cuda
from viewer.model.gpus.device import Device

# nvcc pastes its flags into shell commands. Defines and paths go by another way, and can hold anything.
_SAFE_IN_A_SHELL = re.compile(r"[\w @+=:,./\\()-]*" if os.name == "nt" else r"[\w @%+=:,./-]*")
_PREPROCESSED, _FATBIN = "output.ii", "output.fatbin"
_FOR_PTXAS = re.compile("-Xptxas=")
_FOR_THE_LINK = re.compile("--?maxrregcount|-Xptxas")
_LTO = "-dlto"
_ASKED_FOR = {
    "extended-lambda": "--extended-lambda",
    "expt-relaxed-constexpr": "--expt-relaxed-constexpr",
    "requires separate compilation mode": "-rdc=true",
    cubins.UNRESOLVED: "-rdc=true",
}


class Nvcc(CubinBackend):
    languages = (cuda.LANGUAGE,)

    def installed(self) -> Iterable[toolchain.Toolchain]:
        return cubins.toolkits_for(None)

    def toolchains(self, language: Language, device: Device | None) -> Iterable[toolchain.Toolchain]:
        return cubins.toolkits_for(device) if toolchain.host_compiler() else ()

    def settings(self, language: Language) -> Sequence[Setting]:
        return cubins.CUDA_SETTINGS

    def suggested_flags(self, log: str) -> list[str]:
        return [flag for sign, flag in _ASKED_FOR.items() if sign in log]

    def preprocess(self, work: Compilation) -> bytes:
        _compile_source(work, _nvcc(work, work.device.target), "-E", "-o", _PREPROCESSED)
        return work.read_text(_PREPROCESSED)

    def reads_host_code(self, language: Language) -> bool:
        return os.name != "nt"  # cl does not say what it knows to be constant

    def host_object(self, work: Compilation) -> bytes:
        _compile_source(work, _nvcc(work, work.device.target), *host_side.NVCC_OUTPUT)
        return host_side.host_object(work)

    def host_assembly(self, work: Compilation, objects: Sequence[bytes]) -> bytes:
        return host_side.host_assembly(work, objects)

    def links(self, work: Compilation) -> bool:
        return work.flags.has(_LTO) or cubins.is_separate(work)

    def binary_is_relocatable(self, work: Compilation) -> bool:
        return not work.flags.has(_LTO)

    def relocatable(self, work: Compilation) -> bytes:
        if self.binary_is_relocatable(work):
            return self.compile(work)
        number = cubins.real_target(work).removeprefix("sm_")
        nvcc = [each for each in _nvcc(work, work.device.target) if not str(each).startswith(("-arch", "-gencode"))]
        _compile_source(work, nvcc, f"-gencode=arch=compute_{number},code=lto_{number}", "-fatbin", "-o", _FATBIN)
        return work.read(_FATBIN)

    def link(self, work: Compilation, objects: Sequence[bytes]) -> bytes:
        if not work.flags.has(_LTO):
            return cubins.link(work, objects)
        passed = (each.replace("--max", "-max") for each in work.flags.others if _FOR_THE_LINK.match(each))
        cap = [f"-maxrregcount={work.file_cap}"] if work.file_cap else []
        return cubins.link(work, objects, [_LTO, f"-nvvmpath={_optimiser(work)}", *passed, *cap])

    def compile_for(self, work: Compilation, target: str, as_ptx: bool) -> bytes:
        nvcc = _nvcc(work, target)
        to_cubin = ("-cubin", "-Xptxas", "-v", "-o", CUBIN)
        is_a_variant = cubins.edits_ptx(work) or any(map(_FOR_PTXAS.match, work.request.options.extra_flags))
        if not (as_ptx or is_a_variant):
            _compile_source(work, nvcc, *to_cubin)
            return work.read(CUBIN)
        if as_ptx or not _has_shared_ptx(work, target):
            _compile_source(work, nvcc, "-ptx", "-o", PTX)
        if as_ptx:
            return work.read_text(PTX)
        work.run([*nvcc, *to_cubin, cubins.write_edited_ptx(work, PTX)])
        return work.read(CUBIN)


def _has_shared_ptx(work: Compilation, target: str) -> bool:
    """Writes PTX, which is the same for all builds that differ only in what ptxas is told."""

    def step(own: Compilation) -> bytes:
        _compile_source(own, _nvcc(own, target), "-ptx", "-o", PTX)
        return own.read(PTX)

    inputs = work.inputs.with_flags(each for each in work.flags.ordered if not _FOR_PTXAS.match(each.option))
    request = work.request.with_options(max_registers=work.file_cap, capped_kernel=None, declared_group_size=None)
    plain = Compilation(request, work.toolchain, inputs, work.cancel)
    result = result_of(plain, f"ptx for {target}", step)
    if result.failure is None:
        work.stage.write(PTX, result.output)
        work.log += result.log
        write_dependencies(work, map(Path, result.read))
        work.named_folders += result.named_folders
    return result.failure is None


def _optimiser(work: Compilation) -> Path:
    """The folder with libnvvm, which our own toolkits leave out until it is needed."""
    assert work.toolchain.prefix
    offer = next(
        (each for each in offers("lto") if work.toolchain.pinned and each.version == work.toolchain.version), None
    )
    if offer and not offer.installed:
        raise MissingCompilerError.of(work.request.path, offer)
    home = offer.prefix if offer else work.toolchain.prefix
    return next(home.glob("Library/nvvm"), home / "nvvm")


def _nvcc(work: Compilation, target: str) -> list[str | Path]:
    assert work.toolchain.program
    for flag in work.flags.others:
        if not _SAFE_IN_A_SHELL.fullmatch(flag):
            raise CompileError(
                f"nvcc would hand the flag {flag!r} to a shell; only defines and paths may hold such text"
            )
    work.own_flags = cubins.target_flags(work, target)
    nvcc: list[str | Path] = [work.toolchain.program, *work.own_flags]
    nvcc += ("-rdc=true" if each == _LTO else each for each in work.flags.others)  # it gives no cubin
    nvcc += ["-Wno-deprecated-gpu-targets", "-Xcudafe", "--error_limit=500"]
    return nvcc


def _compile_source(work: Compilation, nvcc: list[str | Path], *output: str) -> None:
    entry = work.entry(".cu")
    try:
        work.run([*nvcc, *output, *_host_options(work, "-MD"), entry])
    except CompileError:
        if not (work.stage.folder / DEPENDENCY_FILE).exists():  # it stopped at a missing header; this names them all
            work.output_of([*nvcc, "-E", "-o", "unused", *_host_options(work, "-M", "-MG"), entry])
        raise


def _host_options(work: Compilation, *dependency_flags: str) -> tuple[str, str]:
    """They go in a response file for the host's preprocessor, which no shell sees."""
    folders = work.stage.search_flags(work.flags)
    if os.name == "nt":  # cl has one kind of include folder, and writes no dependency file
        words = arguments((*work.flags.macros, *(flag._replace(option="-I") for flag in folders)))
        data = subprocess.list2cmdline(words).encode("utf-16")
    else:
        words = [*arguments((*work.flags.macros, *folders)), *dependency_flags, "-MF", DEPENDENCY_FILE]
        data = os.fsencode("\n".join(re.sub(r"""[\s'"\\]""", r"\\\g<0>", each) for each in words))
    return "-Xcompiler", f"@{work.stage.write('host.options', data)}"


BACKEND = Nvcc()
