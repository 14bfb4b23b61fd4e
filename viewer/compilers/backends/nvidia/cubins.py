"""What the back ends that end in a cubin share: PTX on the way, ptxas's log, and nvdisasm."""

import hashlib
import re
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import islice
from pathlib import Path

from viewer.compilers.backend import USE_THE_CALCULATOR, Backend, Probe, ScratchSplit
from viewer.compilers.backends.nvidia import sass
from viewer.compilers.backends.nvidia.ptx_listing import ptx_lines
from viewer.compilers.commands import project_flags
from viewer.compilers.compilation import Compilation, CompileError
from viewer.compilers.install import cudas, layout
from viewer.compilers.install.offers import Offer, offers
from viewer.compilers.install.toolchain import Toolchain
from viewer.compilers.listing import Line, Listing, plain_listing
from viewer.compilers.settings import Setting, fast_math
from viewer.languages.ptx import with_directives
from viewer.model.errors import InputError
from viewer.model.gpus.device import Device
from viewer.model.gpus.families.nvidia import is_before_sm
from viewer.model.kernels.kernel import Kernel, noted, symbol_of
from viewer.model.kernels.notes import SHARED_SPILLS, find_note
from viewer.processes.pool import in_parallel
from viewer.readers.binaries.cubin import cubin_kernels
from viewer.readers.binaries.elf import Elf
from viewer.readers.logs.ptxas import ptxas_kernels
from viewer.readers.symbols import name_and_symbol
from viewer.storage.programs import find_program

CUBIN, PTX = "output.cubin", "output.ptx"
PTX_HEADING = "// This is PTX, whose registers are not yet allocated. No nvdisasm here reads the machine code."
UNRESOLVED = "Unresolved extern function"  # with -rdc, the file's other kernels still get their figures
TOO_NEW = "Unsupported .version"
_OLDEST_TARGET = 50
_ELF = b"\x7fELF"
_RESERVED_REGISTERS = 2  # from Volta on, for the thread's own program counter
_TARGET_FLAGS = ("-arch", "--gpu-architecture", "-gencode", "--generate-code", "--gpu-name")
_PLACEHOLDER = re.compile(r"void cub::.*\bEmptyKernel<void>")
_BOUND = re.compile(r"\.maxntid[\s\d,]*")
_CAP = re.compile(r"\.maxnreg\s+\d+")
_ALL_REGISTERS = re.compile(rb"(\x04\x2f\x08\x00.{4})\xff\0\0\0", re.DOTALL)  # the attribute with a kernel's count
_FRAME = re.compile(r"\.local\s+\.align\s+\d+\s+\.b8\s+__local_depot\d+\[(\d+)\]")

PTXAS_SETTINGS = (
    Setting(("-regUsageLevel=0",), "usage"),
    Setting(("-O1",), "level"),
    Setting(("-regUsageLevel=2",), "usage"),
    Setting(("-O2",), "level"),
    Setting(("--allow-expensive-optimizations=false",)),
)
CUDA_SETTINGS = (
    *(each._replace(flags=(f"-Xptxas={each.flags[0]}",)) for each in PTXAS_SETTINGS),
    Setting(
        (),
        caveat="It still spills, into shared memory. This needs CUDA 13.",
        moves_spills=r'asm volatile(".pragma \"enable_smem_spilling\";");',
    ),
    fast_math("--use_fast_math"),
)


class CubinBackend(Backend):
    isa = "nvptx"
    line_flag = "-lineinfo"
    spills_to_lds = re.compile(r'\.pragma\s*\\?"enable_smem_spilling\\?"\s*;')
    unfit_signs = (TOO_NEW, "unsupported GNU version", "unsupported Microsoft Visual Studio version")

    @abstractmethod
    def compile_for(self, work: Compilation, target: str, as_ptx: bool) -> bytes:
        """A cubin, or the PTX that it is made from."""

    def compile(self, work: Compilation, as_ptx: bool = False) -> bytes:
        target = work.device.target
        try:
            return self.compile_for(work, target, as_ptx)
        except CompileError:
            # Instructions such as wgmma and setmaxnreg exist only on the target with the suffix.
            if is_before_sm(target, 90) or f"not supported on .target '{target}'" not in work.log:
                raise
        work.log = ""
        return self.compile_for(work, f"{target}a", as_ptx)

    def takes_flag(self, flag: str, device: Device | None) -> Sequence[str] | None:
        return project_flags.for_nvcc(flag, device)

    def lack(self, device: Device) -> Offer | str | None:
        if is_before_sm(device.target, _OLDEST_TARGET):
            return (
                f"no CUDA that we can install compiles for {device.label}: their targets start at "
                f"sm_{_OLDEST_TARGET}; build the kernel with your own old toolkit and {USE_THE_CALCULATOR}"
            )
        fitting = [each for each in offers("nvidia") if device.target in each.targets]
        return next((each for each in fitting[:1] if not each.installed), None)

    def failure_hint(self, work: Compilation) -> str | None:
        if re.search(r'identifier "__(?:any|all|ballot|shfl\w*)" is undefined|without \'\.sync\'', work.log):
            return "from sm_70 on, warp functions need their _sync forms; use those, or build for sm_61"
        if "specified by .target is higher" in work.log:
            return "this PTX was made for a newer GPU; give --device the one that its .target line names"
        if "texture is not a template" in work.log:
            return "CUDA 12 removed texture references; use texture objects, or open a binary that CUDA 11 built"
        return None

    def kernels(self, work: Compilation, binary: bytes) -> list[Kernel]:
        """Only the log has the spills. The toolkit's own headers add a kernel that does nothing."""
        spills = {symbol_of(each): each.spills for each in ptxas_kernels(work.log)}
        kernels = [each for each in super().kernels(work, binary) if not _PLACEHOLDER.match(each.name)]
        return [replace(each, spills=spills.get(symbol_of(each), each.spills)) for each in kernels]

    def listing(self, probe: Probe, kernel: Kernel) -> Listing:
        result = probe.run("binary", self.compile, self.line_flag)
        spills = {each.name: each.spills for each in ptxas_kernels(result.log)}
        own = next((each for each in cubin_kernels(Elf(result.output)) if each.name == kernel.name), None)
        if own and (shared := find_note(kernel.notes, SHARED_SPILLS)):
            own = noted(replace(own, spills=(spills.get(own.name) or 0) + int(shared.arguments["bytes"])), shared)
        elif own:
            own = replace(own, spills=spills.get(own.name))
        found = machine_code(probe, result.output, own) if own else None
        return found or plain_listing(f"{PTX_HEADING}\n{self._ptx(probe)}")

    def earlier_code(self, probe: Probe, kernel: Kernel) -> list[Line]:
        return ptx_lines(self._ptx(probe, self.line_flag), symbol_of(kernel), probe.build.request.path)

    def scratch_split(self, probe: Probe, kernel: Kernel) -> ScratchSplit:
        """PTX comes before register allocation, so its frame holds the arrays and no spills."""
        total = arrays = kernel.scratch or 0
        if kernel.spills != 0:
            functions = re.split(r"\.(?:entry|func)\s+", self._ptx(probe))
            body = next((each for each in functions if re.match(rf"{re.escape(symbol_of(kernel))}\s*[({{]", each)), "")
            arrays = min(total, sum(map(int, _FRAME.findall(body))))
        return ScratchSplit(total, arrays, total - arrays, 0)

    def _ptx(self, probe: Probe, *flags: str) -> str:
        def step(work: Compilation) -> bytes:
            text = self.compile(work, as_ptx=True).decode(errors="replace")
            return work.stage.real_text(text, work.request.path).encode(errors="replace")

        return probe.run("ptx with the user's paths", step, *flags).output.decode(errors="replace")


def toolkits_for(device: Device | None) -> list[Toolchain]:
    return [each for each in cudas.cudas() if device is None or device.target in each.targets]


def assemblers_for(device: Device | None) -> Iterable[Toolchain]:
    return (replace(each, label=each.label.replace("nvcc", "ptxas", 1)) for each in toolkits_for(device))


def target_flags(work: Compilation, target: str) -> list[str]:
    flags = [] if work.flags.has(*_TARGET_FLAGS) else [f"-arch={target}"]
    return [*flags, f"-maxrregcount={min(work.file_cap, work.device.max_registers)}"] if work.file_cap else flags


def real_target(work: Compilation) -> str:
    """With its suffix, if the flags name one."""
    named = (found[0] for each in work.flags.others if (found := re.search(r"sm_\d+[af]$", each)))
    return next(named, work.device.target)


def is_separate(work: Compilation) -> bool:
    given = [each for each in work.flags.others if each.startswith(("-rdc=", "--relocatable-device-code="))]
    return bool(given) and given[-1].endswith("true")


def link(work: Compilation, objects: Sequence[bytes], flags: Sequence[str] = ()) -> bytes:
    prefix = work.toolchain.prefix
    if not (prefix and (nvlink := layout.program_in(prefix, "nvlink"))):
        raise CompileError(f"{work.toolchain.label} has no nvlink")
    names = [
        work.stage.write(f"unit{n}.{'cubin' if each.startswith(_ELF) else 'fatbin'}", each)
        for n, each in enumerate(objects)
    ]
    runtime = islice(prefix.glob("targets/*/lib/libcudadevrt.a"), 1)
    work.run([nvlink, f"-arch={real_target(work)}", *runtime, *flags, *names, "-o", CUBIN])
    return work.read(CUBIN)


def edits_ptx(work: Compilation) -> bool:
    return bool(work.capped or work.bounded)


def write_edited_ptx(work: Compilation, name: str) -> str:
    """Adds the directives that __launch_bounds__ and __maxnreg__ would give single kernels."""
    options = work.request.options

    def edited(symbol: str, directives: str) -> str:
        kernel, _ = name_and_symbol(symbol)
        if kernel in work.bounded:
            directives = f"{_BOUND.sub('', directives)} .maxntid {options.declared_group_size}, 1, 1 "
        # CUDA lets no kernel have both, and a cap that could not be written in the source would mislead.
        if work.capped and kernel == work.capped.name and options.max_registers and ".maxntid" not in directives:
            cap = min(options.max_registers, work.device.max_registers)
            directives = f"{_CAP.sub('', directives)} .maxnreg {cap} "
        return directives

    if edits_ptx(work):
        work.stage.write(name, with_directives(work.read_text(name).decode(errors="replace"), edited))
    return name


def assemble(work: Compilation, name: str, flags: Sequence[str]) -> bytes:
    cuda = work.toolchain.assembler or work.toolchain
    is_ptxas = cuda.program and cuda.program.name.startswith("ptxas")
    ptxas = cuda.program if is_ptxas else cuda.prefix and layout.program_in(cuda.prefix, "ptxas")
    if not (ptxas := ptxas or find_program("ptxas")):
        raise CompileError(f"{cuda.label} has no ptxas")
    work.run([ptxas, "-v", *flags, write_edited_ptx(work, name), "-o", CUBIN])
    return work.read(CUBIN)


def disassemblers(own: Toolchain, homes: Sequence[Path] = ()) -> Iterator[str]:
    toolkits = (own.assembler or own, *cudas.cudas())
    programs = (layout.program_in(each, "nvdisasm") for each in (*homes, *(t.prefix for t in toolkits)) if each)
    return map(str, dict.fromkeys(filter(None, programs)))


def machine_code(probe: Probe, binary: bytes, kernel: Kernel, homes: Sequence[Path] = ()) -> Listing | None:
    """For a kernel as this binary has it. None where no nvdisasm reads that. `homes` may hold more of them."""
    index = next((n for n, each in enumerate(Elf(binary).symbols) if each.name == symbol_of(kernel)), 0)
    disassembled, own = partial(_disassembled, probe, homes), ("-fun", str(index))
    # nvdisasm 12 refuses life ranges at 255 registers, although the code names fewer.
    lowered = _ALL_REGISTERS.sub(lambda found: found[1] + b"\xfe\0\0\0", binary)
    runs = (partial(disassembled, binary, *own, "-gi"), partial(disassembled, lowered, *own, "-plr", "-lrm", "narrow"))
    code, ranges = in_parallel(lambda run, _stop: run(), runs)
    if code is None:
        return None
    shared = find_note(kernel.notes, SHARED_SPILLS)
    spilled = kernel.spills or 0, int(shared.arguments["bytes"]) if shared else 0
    lines = sass.kernel_lines(code, ranges, probe.build.request.path, *spilled)
    reserved = 0 if is_before_sm(kernel.target or "", 70) else _RESERVED_REGISTERS
    return Listing(lines, kernel, any(line.live for line in lines), reserved, made_from="PTX")


def _disassembled(probe: Probe, homes: Sequence[Path], binary: bytes, *flags: str) -> str | None:
    """By the first nvdisasm that is neither too old nor too new for the binary."""

    def step(work: Compilation) -> bytes:
        name = work.stage.write(CUBIN, binary)
        for program in disassemblers(work.toolchain, homes):
            if (text := work.output_of([program, "-c", *flags, name])) is not None:
                return text.encode(errors="replace")
        raise CompileError

    with suppress(InputError):
        return probe.run(f"nvdisasm {flags} {hashlib.sha256(binary).hexdigest()}", step).output.decode()
    return None
