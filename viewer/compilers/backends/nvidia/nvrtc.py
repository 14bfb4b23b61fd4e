"""CUDA, with NVIDIA's compiler library, which needs no host compiler."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from viewer.compilers.backends.nvidia import cubins, nvrtc_headers
from viewer.compilers.backends.nvidia.cubins import CUBIN, PTX, CubinBackend
from viewer.compilers.commands.flags import FOLDER_OPTIONS
from viewer.compilers.compilation import Compilation
from viewer.compilers.install import layout
from viewer.compilers.install.toolchain import Toolchain
from viewer.compilers.settings import Setting
from viewer.languages.base import Language
from viewer.languages.c import cuda
from viewer.model.gpus.device import Device

_LIBRARIES = ("lib*/libnvrtc.so.*", "bin/**/nvrtc64_*_0.dll", "Library/bin/**/nvrtc64_*_0.dll")
_PTXAS_FLAG = re.compile(r"(?:-Xptxas|--ptxas-options)[= ](.*)|(--?fmad=\w+|--?maxrregcount=\d+)")
_LEVEL = re.compile(r"-gencode=arch=(compute_\w+)")
_ONLY_NVCCS = re.compile(
    r"-O\d|-g|--?(?:expt-)?(?:relaxed-constexpr|extended-lambda)|-Xcompiler=.*|--?ftemplate-depth=.*|-dlto|-gencode=.*"
    r"|--?(?:allow-unsupported-compiler|static-global-template-stub=.*|no-host-device-.*)"
)


class Nvrtc(CubinBackend):
    languages = (cuda.LANGUAGE,)

    def installed(self) -> Iterable[Toolchain]:
        return self.toolchains(cuda.LANGUAGE, None)

    def toolchains(self, language: Language, device: Device | None) -> Iterator[Toolchain]:
        for nvcc in cubins.toolkits_for(device):
            assert nvcc.prefix
            if library := next((path for pattern in _LIBRARIES for path in sorted(nvcc.prefix.glob(pattern))), None):
                label = nvcc.label.replace("nvcc", "NVRTC", 1)
                yield replace(nvcc, id=f"{nvcc.id}-nvrtc", label=label, program=library)

    def settings(self, language: Language) -> Sequence[Setting]:
        return cubins.CUDA_SETTINGS

    def suggested_flags(self, log: str) -> list[str]:
        return ["-rdc=true"] if cubins.UNRESOLVED in log else []

    def takes_flag(self, flag: str, device: Device | None) -> Sequence[str] | None:
        taken = super().takes_flag(flag, device)
        return None if taken and flag.startswith("-Xcicc") else taken

    def links(self, work: Compilation) -> bool:
        return cubins.is_separate(work)

    def binary_is_relocatable(self, work: Compilation) -> bool:
        return True

    def link(self, work: Compilation, objects: Sequence[bytes]) -> bytes:
        return cubins.link(work, objects)

    def compile_for(self, work: Compilation, target: str, as_ptx: bool) -> bytes:
        library, prefix, flags = work.toolchain.program, work.toolchain.prefix, work.flags
        assert library and prefix
        before, after = nvrtc_headers.written_folders(work)
        work.own_flags = cubins.target_flags(work, target)
        users = sorted(work.stage.search_flags(flags), key=lambda flag: FOLDER_OPTIONS.index(flag.option))
        folders = (".", *(flag.value for flag in users), before, *layout.cuda_includes_in(prefix), *after)
        last_words = {flag.macro: flag for flag in flags.macros}  # NVRTC applies every -U after every -D
        # NVRTC takes one target. Under -gencode it builds for the virtual one, and ptxas for the real one.
        levels = [f"-arch={found[1]}" for found in map(_LEVEL.match, flags.others) if found][-1:]
        stops_at_ptx = bool(levels) or cubins.edits_ptx(work)
        options = [
            *levels,
            *(*work.own_flags, "-default-device", *(each for each in flags.others if not _ONLY_NVCCS.fullmatch(each))),
            *(flag.arguments[0] for flag in last_words.values()),
            *(f"-I{folder}" for folder in folders),
            *(() if stops_at_ptx else ("--ptxas-options=-v",)),
        ]
        search = "PATH" if os.name == "nt" else "LD_LIBRARY_PATH"  # for the second library, which NVRTC loads by name
        environment = {
            search: os.pathsep.join(filter(None, (str(library.parent), os.environ.get(search)))),
            "CUDA_CACHE_DISABLE": "1",  # a cached result comes without the log
        }
        entry = work.entry(".cu", nvrtc_headers.PRELUDE)
        job = {"library": str(library), "source": entry, "options": options, "cubin": CUBIN, "ptx": PTX}
        work.call("viewer.compilers.backends.nvidia.nvrtc_child:compile_program", job, environment)
        if as_ptx or not stops_at_ptx:
            return work.read_text(PTX) if as_ptx else work.read(CUBIN)
        passed = filter(None, map(_PTXAS_FLAG.fullmatch, flags.others))
        words = [part for match in passed for part in (match[1] or match[2]).split(",")]
        words += [flag for flag in (*work.own_flags, *flags.others) if flag.startswith(("-arch=", "-maxrregcount="))]
        words += [f"-arch={cubins.real_target(work)}"] if levels else []
        words += ["--compile-only"] if cubins.is_separate(work) else []
        return cubins.assemble(work, PTX, list(dict.fromkeys(words)))

    def failure_hint(self, work: Compilation) -> str | None:
        if hint := super().failure_hint(work):
            return hint
        if nvrtc_headers.lacking(work):
            return "NVRTC has only part of the C++ library; nvcc has all of it, and needs g++ or Visual Studio's cl"
        return None


BACKEND = Nvrtc()
