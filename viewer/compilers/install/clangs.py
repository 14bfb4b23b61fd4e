"""Finding clang and libclc on this machine: the user's own, and the pinned clang in the cache."""

import os
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

from viewer.compilers.install import layout
from viewer.compilers.install.offers import Offer, offers
from viewer.compilers.install.toolchain import Homes, Toolchain, distinct, homes, homes_on_path, named_homes, output_of

LIBCLC_VARIABLE = "OCCUPANCY_VIEWER_LIBCLC"
ROCM_HOMES: Homes = (("/opt", "rocm*"), ("C:/Program Files/AMD/ROCm", "*"))
_LIBCLC_FOLDERS = ("/usr/lib/clc", "/usr/lib64/clc", "/usr/share/clc", "/usr/local/lib/clc", "/usr/local/share/clc")
_DEVICE_LIBRARIES = (
    "amdgcn/bitcode",
    "lib*/amdgcn/bitcode",
    "lib/*/amdgcn/bitcode",
    "lib*/clang/*/amdgcn/bitcode",
    "lib*/clang/*/lib/amdgcn/bitcode",
    "lib/llvm/lib/clang/*/lib/amdgcn/bitcode",
)
_OLDEST_CLANG = 15  # the first with code object version 5


@dataclass(frozen=True, slots=True)
class Libclc:
    folder: Path
    version: str


def clangs() -> list[Toolchain]:
    """Best first: the user's ROCm, which built their real binaries, then ours, then any other clang."""
    rocm_homes = (*named_homes("ROCM_PATH", "HIP_PATH"), *homes_on_path("hipcc"))
    rocm = _own_rocm(rocm_homes, ROCM_HOMES)
    pinned = [found for offer in offers("amd") if (found := _pinned_clang(offer))]
    others = _own_clangs(os.environ.get("PATH", ""), os.environ.get("HIP_DEVICE_LIB_PATH"))
    return distinct((*rocm, *pinned, *others))


def llvm_tool(clang: Toolchain, name: str) -> Path | None:
    """The one beside this clang, or beside what it links to."""
    assert clang.program
    prefixes = (clang.program.parent.parent, clang.program.resolve().parent.parent)
    return next(filter(None, (layout.program_in(each, f"{name}-{clang.major}", name) for each in prefixes)), None)


def libclc() -> Libclc | None:
    return _libclc(named_homes(LIBCLC_VARIABLE) or _LIBCLC_FOLDERS)


def with_libclc(llvm_target: str) -> Iterator[Toolchain]:
    """Only the clang of libclc's own release links it."""
    found = libclc()
    for clang in clangs():
        if found and llvm_target in clang.llvm_targets and found.version.startswith(f"{clang.major}."):
            label = f"clang {clang.version} with libclc {found.version}"
            yield replace(clang, label=label, device_libraries=found.folder)


@lru_cache(maxsize=8)
def _library_targets(libraries: Path) -> frozenset[str]:
    return frozenset("gfx" + path.stem.rpartition("_")[2] for path in libraries.glob("oclc_isa_version_*.bc"))


def _pinned_clang(offer: Offer) -> Toolchain | None:
    program = layout.program_in(offer.prefix, f"clang-{offer.version.partition('.')[0]}")
    if program is None:
        return None
    libraries, llvm_targets = offer.prefix / layout.DEVICE_LIBRARIES, frozenset(("r600", "nvptx64"))
    targets = _library_targets(libraries) - {"gfx940", "gfx941"}  # which LLVM has dropped
    return Toolchain(
        offer.id, offer.label, offer.version, program, offer.prefix, True, targets, libraries, llvm_targets
    )


@lru_cache(maxsize=4)
def _own_rocm(named: tuple[str, ...], usual: Homes) -> list[Toolchain]:
    found = []
    for home in homes(named, usual):
        programs = (layout.program_in(home / folder, "clang") for folder in ("llvm", "lib/llvm", "."))
        if (program := next(filter(None, programs), None)) and (clang := _own_clang(program, home, None)):
            found.append(clang)
    return found


@lru_cache(maxsize=4)
def _own_clangs(search_path: str, libraries: str | None) -> list[Toolchain]:
    programs = {
        path.resolve(): path
        for folder in filter(os.path.isabs, search_path.split(os.pathsep))
        for path in sorted(Path(folder).glob("clang*"))
        if re.fullmatch(r"clang(-\d+)?(\.exe)?", path.name)
    }
    found = (_own_clang(path, path.parent.parent, libraries) for path in programs.values())
    return sorted(filter(None, found), key=lambda each: -each.major)


def _own_clang(program: Path, home: Path, named_libraries: str | None) -> Toolchain | None:
    listing = output_of(program, "--target=amdgcn-amd-amdhsa", "-nogpulib", "--print-supported-cpus")
    version = re.search(r"clang version ((\d+)\.\d+\.\d+)", listing)
    if version is None or int(version[2]) < _OLDEST_CLANG:
        return None
    roots = (home, program.resolve().parent.parent)
    folders = (each for root in roots for pattern in _DEVICE_LIBRARIES for each in root.glob(pattern))
    libraries = Path(named_libraries) if named_libraries else next(folders, None)
    targets = _library_targets(libraries) & set(listing.split()) if libraries else frozenset()
    llvm_targets = frozenset(("r600", "nvptx64")) & set(output_of(program, "-print-targets").split())
    label = f"{'AMD ' if 'AMD clang' in listing else ''}clang {version[1]} ({program})"
    return Toolchain(f"clang:{program}", label, version[1], program, home, False, targets, libraries, llvm_targets)


@lru_cache(maxsize=4)
def _libclc(folders: tuple[str, ...]) -> Libclc | None:
    for folder in map(Path, folders):
        for name in ("cayman-r600--.bc", "nvptx64--nvidiacl.bc"):
            # Bitcode ends in a string table, where the version of the LLVM that wrote it comes before the target.
            if os.access(folder / name, os.R_OK) and (
                version := re.search(rb"(\d\d\.\d\.\d+)(?:git)?(?:r600|nvptx64)-", (folder / name).read_bytes())
            ):
                return Libclc(folder, version[1].decode())
    return None
