"""OpenCL C, with a device's own driver."""

import contextlib
import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import Any

from viewer.compilers.backend import Backend, Probe, ScratchSplit
from viewer.compilers.backends.clang import opencl_attribute
from viewer.compilers.backends.nvidia.cubins import disassemblers
from viewer.compilers.commands import project_flags
from viewer.compilers.commands.flags import FOLDER_OPTIONS, macro_lines
from viewer.compilers.compilation import Compilation, CompileError
from viewer.compilers.install import clangs
from viewer.compilers.install.opencl_devices import DRIVER_ID_PREFIX, OpenclDevice, opencl_devices
from viewer.compilers.install.toolchain import Toolchain
from viewer.compilers.listing import Listing, plain_listing
from viewer.compilers.settings import Setting, fast_math
from viewer.languages.base import Language
from viewer.languages.c import opencl
from viewer.model.errors import InputError
from viewer.model.gpus.device import Device
from viewer.model.kernels.kernel import Kernel, assumed_group_size, symbol_of
from viewer.model.kernels.notes import Note
from viewer.readers.input_file import InputFile
from viewer.readers.logs.ptxas import ptxas_kernels
from viewer.readers.registry import read_file

_BINARY = "output"

_LOCAL_ARGUMENT = re.compile(rb"(?:[(,]|#\s*define|typedef)[\w\s]{0,80}?\b(?:__)?local\b")


class OpenclDriver(Backend):
    languages = (opencl.LANGUAGE,)
    isa = None
    caps_single_kernels = False  # a driver takes only source text and flags

    def brings_its_device(self, toolchain_id: str) -> bool:
        return toolchain_id.startswith(DRIVER_ID_PREFIX)

    def installed(self) -> Iterable[Toolchain]:
        return self.toolchains(opencl.LANGUAGE, None)

    def toolchains(self, language: Language, device: Device | None) -> Iterator[Toolchain]:
        for each in opencl_devices():
            if device is None or (each.device and each.device.target == device.target):
                yield Toolchain(each.toolchain_id, each.compiler_label)

    def settings(self, language: Language) -> Sequence[Setting]:
        return (fast_math("-cl-fast-relaxed-math"),)

    def takes_flag(self, flag: str, device: Device | None) -> Sequence[str] | None:
        return project_flags.for_opencl_driver(flag)

    def compile(self, work: Compilation) -> bytes:
        present, stage = _present(work), work.stage
        work.notes += present.disagreements
        work.own_flags = _flags(work, present)
        # Drivers split their options at spaces, and differ on quotes.
        folders = sorted(stage.search_flags(work.flags), key=lambda flag: FOLDER_OPTIONS.index(flag.option))
        links = [".", stage.source.rpartition("/")[0], *(stage.link(flag.value or "") for flag in folders)]
        prelude = _attributes(work, present) + macro_lines(work.flags.macros)
        prelude += stage.include_lines(work.flags.forced_includes)
        job = {
            "device": [present.platform, present.name],
            "source": stage.write("program.cl", f'{prelude}#line 1 "{stage.source}"\n{work.inputs.text}\n'),
            "options": [*work.own_flags, *(part for link in links for part in ("-I", link)), *work.flags.others],
            "binary": _BINARY,
        }
        # A cached program comes without its log, and may not notice a changed header.
        caches = {"CUDA_CACHE_DISABLE": "1", "PYOPENCL_NO_CACHE": "1", "POCL_CACHE_DIR": str(stage.folder / "cache")}
        work.facts["kernels"] = work.call("viewer.compilers.install.opencl_child:build_program", job, caches)["kernels"]
        return work.read(_BINARY)

    def kernels(self, work: Compilation, binary: bytes) -> list[Kernel]:
        present = _present(work)
        measured = {symbol_of(kernel): kernel for kernel in _measured(work, present, binary)}
        return [_kernel(work, present, info, measured.get(info["name"])) for info in work.facts["kernels"]]

    def has_declared_bound(self, kernel: Kernel) -> bool:
        """The driver's largest group follows from its defaults and the registers."""
        return kernel.group_size_basis != "default"

    def listing(self, probe: Probe, kernel: Kernel) -> Listing:
        def step(work: Compilation) -> bytes:
            name = work.stage.write(_BINARY, probe.build.binary)
            for command in _disassemblers(work.toolchain):
                if (text := work.output_of([*command, name])) is not None:
                    return text.encode(errors="replace")
            raise CompileError(f"no tool here can disassemble the binary from {work.toolchain.label}")

        if not probe.build.binary.startswith(b"\x7fELF"):
            return super().listing(probe, kernel)
        return plain_listing(probe.run("listing", step).output.decode())

    def scratch_split(self, probe: Probe, kernel: Kernel) -> ScratchSplit | None:
        total = kernel.scratch or 0
        return ScratchSplit(total, total, 0, 0) if kernel.spills == 0 else None


def _present(work: Compilation) -> OpenclDevice:
    return next(each for each in opencl_devices() if each.toolchain_id == work.toolchain.id)


def _disassemblers(own: Toolchain) -> Iterator[list[str]]:
    for clang in clangs.clangs():
        if program := clangs.llvm_tool(clang, "llvm-objdump"):
            yield [str(program), "-d"]
    yield from ([program, "-c"] for program in disassemblers(own))


def _flags(work: Compilation, present: OpenclDevice) -> list[str]:
    options, device = work.request.options, present.device
    if device and len(device.wave_sizes) > 1 and (options.wave_size or options.mode):
        text = "The driver chooses the wave size and mode itself. The ones shown were read from its binary."
        work.notes.append(Note("driver-chooses-waves", text))
    cap = device.family.driver_cap_flag(options.max_registers) if device and options.max_registers else None
    return [*(["-cl-nv-verbose"] if present.logs_registers else ()), *([cap] if cap else ())]


def _attributes(work: Compilation, present: OpenclDevice) -> str:
    options, device, attributes = work.request.options, present.device, []
    if device and options.max_registers and (cap := device.family.cap_attribute(device, options.max_registers)):
        attributes.append(cap)
    if size := options.declared_group_size:
        if "reqd_work_group_size" in work.inputs.text:
            raise CompileError("a driver cannot declare a group size for a source that has reqd_work_group_size")
        bound = device.family.group_bound_attribute(size) if device else None
        attributes.append(bound or f"reqd_work_group_size({size}, 1, 1)")
    return opencl_attribute(", ".join(attributes)) if attributes else ""


def _measured(work: Compilation, present: OpenclDevice, binary: bytes) -> tuple[Kernel, ...]:
    if present.logs_registers:
        return tuple(ptxas_kernels(work.log))
    # AMD's drivers from before ROCm have a binary format of their own.
    with contextlib.suppress(InputError):
        return read_file(InputFile(work.request.path, binary)).kernels if present.is_known_gpu else ()
    return ()


def _kernel(work: Compilation, present: OpenclDevice, info: dict[str, Any], measured: Kernel | None) -> Kernel:
    device = work.request.device or present.device
    if measured and not present.logs_registers:
        return replace(measured, device=device or measured.device)
    group_size, basis = assumed_group_size(math.prod(info["COMPILE_WORK_GROUP_SIZE"] or [0]), None)
    told = measured or Kernel(
        name=info["name"],
        lds=info["LOCAL_MEM_SIZE"],
        # PoCL gives one figure for every kernel.
        scratch=info["PRIVATE_MEM_SIZE"] if present.is_known_gpu else None,
        notes=(Note("no-registers", "This driver does not tell how many registers a kernel uses."),),
    )
    return replace(
        told,
        device=device,
        unknown_device=None if device else present.name.strip(),
        dynamic_lds_unknown=work.inputs.mention(_LOCAL_ARGUMENT),
        group_size=group_size,
        group_size_basis=basis,
        max_group_size=info["WORK_GROUP_SIZE"],
    )


BACKEND = OpenclDriver()
