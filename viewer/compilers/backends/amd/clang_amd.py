"""OpenCL C and HIP for GCN, CDNA and RDNA, with clang and ROCm's device libraries."""

import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from itertools import pairwise

from viewer.compilers.backend import Backend, Probe, ScratchSplit
from viewer.compilers.backends.amd import frames as amd_frames
from viewer.compilers.backends.amd import listing as amd_listing
from viewer.compilers.backends.amd.hip_headers import has_hip_headers, with_hip_headers
from viewer.compilers.backends.clang import INTERNALIZE, compile_opencl, missing_clang, opencl_attribute, run_clang
from viewer.compilers.commands import project_flags
from viewer.compilers.commands.flags import Flag, macro_lines
from viewer.compilers.compilation import Compilation, CompileError
from viewer.compilers.install import clangs, layout
from viewer.compilers.install.offers import Offer
from viewer.compilers.install.toolchain import Toolchain
from viewer.compilers.listing import Listing
from viewer.compilers.settings import Setting, fast_math
from viewer.languages.base import Language
from viewer.languages.c import hip, opencl
from viewer.model.errors import InputError
from viewer.model.gpus.device import Device
from viewer.model.gpus.families.amd import cap_argument, cap_attribute
from viewer.model.kernels.kernel import Kernel, symbol_of
from viewer.model.kernels.notes import Note
from viewer.processes.pool import in_parallel
from viewer.readers.binaries.assembly import assembly_kernels
from viewer.readers.input_file import no_progress
from viewer.storage.devices import catalog

# Pre-release versions of gfx942 with the same registers, which newer compilers have dropped.
_STAND_INS = {"gfx940": "gfx942", "gfx941": "gfx942"}
_HEADER_SETTING = re.compile(r"_|HIP_|NDEBUG$")
_SEPARATE = "-fgpu-rdc"
LINE_FLAG = "-gline-tables-only"
_WHOLE_PATHS = "-fdebug-compilation-dir=."  # or else clang cuts off what a path shares with its working folder
_HOST_OPTIONS = ("-w", "-O2", "-fno-pic", "-fno-strict-return")
_FRAME_LAYOUT = "-Rpass-analysis=stack-frame-layout"


def _llvm(option: str, slot: str | None = None) -> Setting:
    return Setting(("-mllvm", option), slot, is_internal=True)


_SETTINGS = (
    Setting(("-Os",), "level"),
    Setting(("-O1",), "level"),
    Setting(("-fno-unroll-loops",)),
    _llvm("-amdgpu-sched-strategy=iterative-minreg", "scheduler"),
    _llvm("-amdgpu-sched-strategy=iterative-maxocc", "scheduler"),
    _llvm("-amdgpu-use-amdgpu-trackers"),
    _llvm("-disable-lsr"),
    _llvm("-disable-machine-licm"),
    _llvm("-amdgpu-load-store-vectorizer=false"),
    _llvm("-enable-misched=false", "scheduler"),
    _llvm("-amdgpu-scalar-ir-passes=false"),
)


class ClangAmd(Backend):
    languages = (opencl.LANGUAGE, hip.LANGUAGE)
    isa = "amdgcn"
    unfit_signs = ("Unknown command line argument '-forceattrs",)

    def installed(self) -> Iterable[Toolchain]:
        return clangs.clangs()

    def toolchains(self, language: Language, device: Device | None) -> Iterable[Toolchain]:
        assert device
        able = (each for each in clangs.clangs() if {device.target, _STAND_INS.get(device.target)} & each.targets)
        return filter(has_hip_headers, able) if language is hip.LANGUAGE else able

    def lack(self, device: Device) -> Offer | None:
        return missing_clang()

    def takes_flag(self, flag: str, device: Device | None) -> Sequence[str] | None:
        return project_flags.for_clang(flag)

    def settings(self, language: Language) -> Sequence[Setting]:
        return (*_SETTINGS, fast_math("-ffast-math" if language is hip.LANGUAGE else "-cl-fast-relaxed-math"))

    def target(self, work: Compilation) -> str:
        return _target_id(work).partition(":")[0]

    def reads_host_code(self, language: Language) -> bool:
        return language is hip.LANGUAGE

    def host_object(self, work: Compilation) -> bytes:
        """HIP's own function for <<<…>>> is moved aside, to make room for ours."""
        work.add_flags(Flag("-D", "__hipPushCallConfiguration=__ov_unused"))
        output = ["--offload-host-only", "-nogpulib", "-fno-gpu-rdc", f"-cuid={work.unit_tag}"]
        output += [*_HOST_OPTIONS, "-c", "-emit-llvm"]
        output += ["-Xclang", "-disable-llvm-passes"]  # what is constant is decided once the units are together
        return _compile_hip(work, [f"--offload-arch={_target_id(work)}"], [], output)

    def host_assembly(self, work: Compilation, objects: Sequence[bytes]) -> bytes:
        assert work.toolchain.program
        first, *others = (work.stage.write(f"host{n}.bc", each) for n, each in enumerate(objects))
        joined = [word for each in others for word in ("-Xclang", "-mlink-bitcode-file", "-Xclang", each)]
        options = (*_HOST_OPTIONS, "--target=x86_64-unknown-linux-gnu", "-mllvm", "-trap-unreachable")
        work.run([work.toolchain.program, *options, *joined, "-S", first, "-o", "host.s"])
        return work.read_text("host.s")

    def links(self, work: Compilation) -> bool:
        return work.flags.has(_SEPARATE)

    def relocatable(self, work: Compilation) -> bytes:
        return self.compile(work, as_bitcode=True)

    def link(self, work: Compilation, objects: Sequence[bytes]) -> bytes:
        """The steps that lld takes, which not every clang comes with."""

        def run(name: str, *words: str) -> None:
            if (program := clangs.llvm_tool(work.toolchain, name)) is None:
                raise CompileError(f"{work.toolchain.label} has no {name}")
            work.run([program, *words])

        levels = [each[2] for each in (_default_level(work), *work.flags.others) if re.fullmatch("-O[0-3]", each)]
        others = work.flags.others
        own = [f"-mcpu={self.target(work)}", *(word for before, word in pairwise(others) if before == "-mllvm")]
        run("llvm-link", *(work.stage.write(f"unit{n}.bc", each) for n, each in enumerate(objects)), "-o", "linked.bc")
        run("opt", *own, INTERNALIZE[1], f"-passes=lto<O{levels[-1]}>", "linked.bc", "-o", "optimised.bc")
        run("llc", *own, f"-O{levels[-1]}", "-filetype=obj", "optimised.bc", "-o", "linked.o")
        return work.read("linked.o")

    def compile(self, work: Compilation, as_text: bool = False, as_bitcode: bool = False) -> bytes:
        target, options = _target_id(work), work.request.options
        if target in _STAND_INS.values() and work.device.target in _STAND_INS:
            text = "This compiler no longer supports {asked}, so the code was built for {built}."
            work.notes.append(Note("stand-in-target", text, asked=work.device.target, built=target))
        flags = [f"-mcode-object-version={6 if '-generic' in target else 5}"]
        if len(work.device.wave_sizes) > 1:
            flags += ["-mwavefrontsize64"] if options.wave_size == 64 else []
            flags += ["-mcumode"] if options.mode == "cu" else []
        unshown = [f"--rocm-device-lib-path={work.toolchain.device_libraries}", *_single_kernel_flags(work)]
        if work.request.language is hip.LANGUAGE:
            # Without -fgpu-rdc, a unit gives a binary of its own, which shows what kernels it has.
            output = ["-c", "-emit-llvm", f"-cuid={work.unit_tag}"] if as_bitcode else ["-S", "-fno-gpu-rdc"]
            output += [] if as_bitcode or as_text else ["-Xclang", "-emit-obj"]  # -c would also want a linker
            return _compile_hip(work, [f"--offload-arch={target}", *flags], unshown, output)
        return _compile_opencl(work, ["-target", "amdgcn-amd-amdhsa", f"-mcpu={target}", *flags], unshown, as_text)

    def listing(self, probe: Probe, kernel: Kernel) -> Listing:
        """Only -g names variables, but it can change the code. So the names come from a second build."""

        def assembly(work: Compilation) -> bytes:
            text = amd_listing.without_debug_tables(self.compile(work, as_text=True).decode(errors="replace"))
            return work.stage.real_text(text, work.request.path).encode(errors="replace")

        def text_with(flag: str, _stop: object) -> str:
            try:
                return probe.run("assembly", assembly, flag, _WHOLE_PATHS).output.decode()
            except InputError:
                if flag == LINE_FLAG:
                    raise
                return ""

        path, symbol = probe.build.request.path, symbol_of(kernel)
        text, described = in_parallel(text_with, (LINE_FLAG, "-g"))
        lines, notes = amd_listing.kernel_lines(text, symbol, path)
        own = next((each for each in assembly_kernels(text, no_progress) if each.name == kernel.name), None)
        with suppress(InputError):
            amd_listing.name_variables(lines, described, symbol, path)
        return Listing(lines, own, has_live=True, notes=notes)

    def instruction_counts(self, probe: Probe) -> dict[str, int]:
        def count(work: Compilation) -> bytes:
            name = work.stage.write("kernel.o", probe.build.binary)
            program = clangs.llvm_tool(work.toolchain, "llvm-objdump")
            disassembly = work.output_of([program, "-d", name]) if program else None
            return json.dumps(amd_listing.counted_in(disassembly or "", sizes)).encode()

        sizes = {symbol_of(each): each.code_size or 0 for each in probe.build.kernels}
        return dict(json.loads(probe.run("instructions", count).output))

    def preprocess(self, work: Compilation) -> bytes:
        work.add_flags(Flag("-E"))
        return self.compile(work, as_text=True)

    def scratch_split(self, probe: Probe, kernel: Kernel) -> ScratchSplit | None:
        frames = partial(probe.run, "binary", self.compile)
        return amd_frames.scratch_split(kernel, lambda *flags: frames(*flags, _FRAME_LAYOUT).log)


def _target_id(work: Compilation) -> str:
    """With the features that the user or the project names. Without XNACK is how a GPU runs unless told otherwise."""
    device, request = work.device, work.request
    named = sorted(request.unit.command.targets, key=lambda each: "xnack+" in each)
    for each in (*request.options.targets, *named):
        if each.partition(":")[0] == device.target and device.target in work.toolchain.targets:
            return each
    for each in named:
        generic = catalog().get(each)
        if generic and device.target in generic.runs_on and generic.target in work.toolchain.targets:
            return each
    return device.target if device.target in work.toolchain.targets else _STAND_INS[device.target]


def _default_level(work: Compilation) -> str:
    dialect = work.request.unit.command.dialect
    return dialect.default_level if dialect else "-O3"


def _single_kernel_flags(work: Compilation) -> list[str]:
    """Has LLVM set, on single kernels, the attributes that clang would set from the source."""
    options = work.request.options
    size, cap = options.declared_group_size, options.max_registers
    attributes = [(each, f"amdgpu-flat-work-group-size=1,{size}") for each in work.bounded.values()]
    if work.capped and cap:
        attributes.append((work.capped, f"amdgpu-num-vgpr={cap_argument(work.device, cap)}"))
    lines = "".join(f"{symbol_of(kernel)},{attribute}\n" for kernel, attribute in attributes)
    return ["-mllvm", f"-forceattrs-csv-path={work.stage.write('attributes.csv', lines)}"] if lines else []


def _compile_opencl(work: Compilation, shown: Sequence[str], unshown: Sequence[str], as_text: bool) -> bytes:
    clang = work.toolchain
    prelude = opencl_attribute(cap_attribute(work.device, work.file_cap)) if work.file_cap else ""
    derived = clang.prefix / layout.GENERIC_LIBRARIES if clang.pinned and clang.prefix else clang.device_libraries
    flags = [*unshown, *INTERNALIZE, "-S" if as_text else "-c"]
    return compile_opencl(work, shown, flags, prelude, generic=[f"--rocm-device-lib-path={derived}"])


def _compile_hip(work: Compilation, shown: Sequence[str], unshown: Sequence[str], output: Sequence[str]) -> bytes:
    # Names as short as N occur in HIP's headers, so only the macros that are meant for those come before them.
    early = [flag for flag in work.flags.macros if _HEADER_SETTING.match(flag.macro)]
    prelude = macro_lines(flag for flag in work.flags.macros if flag not in early)
    if work.file_cap:
        attribute = cap_attribute(work.device, work.file_cap)
        prelude += f"#undef __global__\n#define __global__ __attribute__((global, {attribute}))\n"
    entry = work.entry(".hip", prelude)

    def compile_with(headers: Sequence[str]) -> bytes:
        flags = ["--offload-device-only", "--no-gpu-bundle-output", *unshown, *headers]
        return run_clang(
            work, ["-x", "hip", *shown, _default_level(work), "-std=c++17"], flags, entry, early, last=output
        )

    return with_hip_headers(work, compile_with)


BACKEND = ClangAmd()
