"""OpenCL C for NVIDIA, as an estimate: clang with libclc makes PTX, which ptxas assembles."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from viewer.compilers.backends.clang import QUIET, compile_with_libclc, libclc_lack
from viewer.compilers.backends.nvidia import cubins
from viewer.compilers.backends.nvidia.cubins import PTX
from viewer.compilers.commands import project_flags
from viewer.compilers.compilation import Compilation
from viewer.compilers.install import clangs, layout
from viewer.compilers.install.offers import Offer
from viewer.compilers.install.toolchain import Toolchain
from viewer.compilers.settings import Setting, fast_math
from viewer.languages.base import Language
from viewer.languages.c import opencl
from viewer.model.gpus.device import Device
from viewer.model.gpus.families.nvidia import is_before_sm


class ClangNvptx(cubins.CubinBackend):
    languages = (opencl.LANGUAGE,)
    line_flag = "-gline-directives-only"  # line tables mark PTX as "debug", and ptxas then stops optimising

    def toolchains(self, language: Language, device: Device | None) -> Iterator[Toolchain]:
        for clang in clangs.with_libclc("nvptx64"):
            for cuda in cubins.assemblers_for(device):
                if cuda.prefix and layout.libdevice_in(cuda.prefix):
                    label = f"{clang.label} and {cuda.label}"
                    yield replace(clang, id=f"{clang.id}+{cuda.id}", label=label, assembler=cuda)

    def lack(self, device: Device) -> Offer | str | None:
        lacks = (super().lack(device), libclc_lack("nvptx64", device))
        # No download is offered where it would not be enough.
        return next((each for each in lacks if isinstance(each, str)), lacks[0] or lacks[1])

    def settings(self, language: Language) -> Sequence[Setting]:
        return (fast_math("-cl-fast-relaxed-math"),)

    def takes_flag(self, flag: str, device: Device | None) -> Sequence[str] | None:
        return project_flags.for_opencl_driver(flag) or project_flags.for_clang(flag)

    def compile_for(self, work: Compilation, target: str, as_ptx: bool) -> bytes:
        cuda, clang = work.toolchain.assembler, work.toolchain.program
        assert clang and cuda and cuda.prefix
        libdevice = layout.libdevice_in(cuda.prefix)
        assert libdevice
        # ptxas raises PTX to any later GPU, whereas clang's PTX for the newest may be too new for it.
        flags = ["-target", "nvptx64-nvidia-nvcl", f"-march={target if is_before_sm(target, 75) else 'sm_75'}"]
        flags.append("--cuda-feature=+ptx78")  # else it follows the system's CUDA, and without one is too old for sm_75
        unshown = ["-Wno-linker-warnings", "-S", "-emit-llvm"]
        code = compile_with_libclc(work, flags, unshown, "nvptx64--nvidiacl.bc", libdevice).decode(errors="replace")
        # Otherwise a kernel only calls its body, and the log credits it with none of that function's spills.
        code = re.sub(r"^(attributes .*?)\bnoinline\b", r"\1alwaysinline", code, flags=re.MULTILINE)
        work.run([clang, *flags, "-O3", "-nogpulib", *QUIET, "-S", work.stage.write("output.ll", code), "-o", PTX])
        caps = [each.replace("-cl-nv", "", 1) for each in work.flags.others if each.startswith("-cl-nv-maxrregcount=")]
        assembler_flags = [*caps, *cubins.target_flags(work, target)]
        work.own_flags += assembler_flags
        return work.read_text(PTX) if as_ptx else cubins.assemble(work, PTX, assembler_flags)


BACKEND = ClangNvptx()
