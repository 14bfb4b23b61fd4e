"""The headers that a HIP source is built with: the machine's own, or AMD's from a pinned package."""

import platform
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from viewer.compilers.compilation import Compilation, CompileError
from viewer.compilers.install import clangs, layout, toolchain
from viewer.compilers.install.offers import MissingCompilerError, Offer, offers
from viewer.model.kernels.notes import Note
from viewer.storage.folders import resource

SYSTEM_HOMES = ("/usr", "/usr/local")
_LINUX = "--target=x86_64-unknown-linux-gnu"  # the pinned headers are for this host; device code does not depend on it
_VERSION = re.compile(r"#define HIP_VERSION_M(?:AJOR|INOR) (\d{1,9})")
_OLDEST = (5, 7)  # in 5.2, __syncthreads calls a function that the device libraries no longer have
# By the header of CUDA's, the one of HIP's that takes its place.
_FOR_CUDA = {
    **dict.fromkeys(("cuda.h", "cuda_runtime.h", "cuda_runtime_api.h", "device_launch_parameters.h"), "runtime"),
    "cuda_fp16.h": "fp16",
    "cuda_bf16.h": "bf16",
    "cooperative_groups.h": "cooperative_groups",
}
_IN_DEVICE_HEADER = frozenset(
    (
        *(f"hip/hip_{name}.h" for name in ("runtime", "runtime_api", "common", "fp16", "bfloat16", "vector_types")),
        *(f"hip/hip_{name}.h" for name in ("cooperative_groups", "complex", "math_constants")),
        *("hip/math_functions.h", "hip/device_functions.h", *_FOR_CUDA.keys() - {"cuda_bf16.h"}),
    )
)
_BEYOND_DEVICE_HEADER = re.compile(rb"<<<|\bHIP_VERSION|\b(?:hip|cuda)(?:Launch|Malloc|Memcpy)")
_OCP_FLOAT = re.compile(rb"\b(?:__hip_fp8(?:x[24])?_e\dm\d|__HIP_E\dM\d)\b")


def has_hip_headers(clang: toolchain.Toolchain) -> bool:
    return clang.pinned or bool(clang.prefix and (clang.prefix / "include/hip/hip_runtime.h").is_file())


def machines_hip_headers() -> Path | None:
    """The include folder of a HIP that came without a compiler, as a distribution's package does."""
    homes = toolchain.homes((*toolchain.named_homes("ROCM_PATH", "HIP_PATH"), *SYSTEM_HOMES), clangs.ROCM_HOMES)
    return next((home / "include" for home in homes if _is_usable(home / "include" / "hip")), None)


def _is_usable(folder: Path) -> bool:
    version: list[str] = []
    with suppress(OSError):
        version = _VERSION.findall((folder / "hip_version.h").read_text(encoding="ascii", errors="replace"))
    return (folder / "hip_runtime.h").is_file() and (not version or tuple(map(int, version)) >= _OLDEST)


def with_hip_headers(work: Compilation, compile_with: Callable[[list[str]], bytes]) -> bytes:
    """Calls `compile_with` with the flags of the best headers that serve. Raises MissingCompilerError."""
    clang = work.toolchain
    assert clang.prefix and clang.program
    if not clang.pinned:
        return compile_with([f"--rocm-path={clang.prefix}", *_runtime(work, clang.prefix / "include")])
    options = work.request.options
    wave_size = 64 if work.flags.has("-mwavefrontsize64") else options.wave_size or work.device.wave_size
    flags = ["-nogpuinc", f"-D__AMDGCN_WAVEFRONT_SIZE={wave_size}", "-DHIP_ENABLE_WARP_SYNC_BUILTINS"]
    if work.inputs.includes.foreign <= _IN_DEVICE_HEADER and not work.inputs.mention(_BEYOND_DEVICE_HEADER):
        with suppress(CompileError):
            return compile_with([*flags, *_device_header(work, clang.prefix)])
        work.log = ""  # it may need the C++ library, or have host code
    wrappers = clang.program.parents[1] / "lib" / "clang" / str(clang.major) / "include" / "cuda_wrappers"
    flags += ["-D__HIP_PLATFORM_AMD__", "-isystem", str(wrappers), *_standard_library(work)]
    flags += ["-include", "__clang_hip_runtime_wrapper.h"]
    if own := machines_hip_headers():
        try:
            return compile_with([*flags, "-idirafter", str(own), *_runtime(work, own)])
        except CompileError:
            if not _blames_hip(work):
                raise
        work.log = ""
    return compile_with([*flags, *_pinned_hip(work, clang.prefix)])


def _blames_hip(work: Compilation) -> bool:
    """Whether the headers are too old or too new for this clang, or too old for the source."""
    first = next((each for each in work.diagnostics() if each.severity == "error"), None)
    if first is None:
        return False
    is_in_hip = "hip" in first.path.parent.parts[-2:] and first.path not in work.inputs.includes.contents
    return is_in_hip or first.message.startswith("'hip/hip_")


def _device_header(work: Compilation, clang: Path) -> list[str]:
    """The one of HIP's run-time compiler comes with clang and is read in half the time, but has no host side."""
    for name in _IN_DEVICE_HEADER & work.inputs.includes.foreign:
        work.stage.write(f"stubs/{name}", "")
    header = clang / layout.HIP_HEADER
    folders = ("-isystem", str(header.parent), "-idirafter", "stubs")
    return [_LINUX, "-nostdinc", "-D__HIPCC_RTC__", *folders, "-include", header.name]


def _pinned(work: Compilation) -> Offer:
    offer = offers("hip")[0]
    if not offer.installed:
        raise MissingCompilerError.of(work.request.path, offer)
    return offer


def _standard_library(work: Compilation) -> list[str]:
    """The machine's own comes with the other libraries that host code includes."""
    if sys.platform == "linux" and toolchain.host_compiler():
        return [f"--target={platform.machine()}-unknown-linux-gnu"]
    prefix = _pinned(work).prefix
    folders = (prefix / "c++" / each for each in (".", "x86_64-conda-linux-gnu", "backward"))
    return [_LINUX, "-nostdlibinc", *_system(*folders), "-idirafter", str(prefix / "c")]


def _pinned_hip(work: Compilation, clang: Path) -> list[str]:
    offer = _pinned(work)
    if work.inputs.mention(re.compile(rb"\bHIP_VERSION")):
        text = "The source tests HIP's version, and was built with the headers of {version}. Set HIP_PATH to use yours."
        work.notes.append(Note("hip-version", text, version=offer.version))
    if work.inputs.mention(_OCP_FLOAT):
        text = "HIP {version} lacks the OCP 8-bit floats, so its fnuz types stood in. Real register counts may differ."
        work.notes.append(Note("fp8-stand-in", text, version=offer.version))
    work.stage.write("groups/hip/amd_detail/amd_hip_cooperative_groups.h", _newer_groups(clang / layout.HIP_HEADER))
    include = offer.prefix / "include"
    return [*_system("groups", resource("compilers", "include", "newer_hip"), include), *_runtime(work, include)]


@lru_cache(maxsize=1)
def _newer_groups(device_header: Path) -> bytes:
    """The device header is of a later HIP, and holds the text of its cooperative groups, with their votes."""
    text, guard = device_header.read_bytes(), b" HIP_INCLUDE_HIP_AMD_DETAIL_HIP_COOPERATIVE_GROUPS"
    return text[text.index(b"#ifndef" + guard) : text.rindex(guard)]


def _runtime(work: Compilation, include: Path) -> list[str]:
    """Reads HIP's main header first, as nvcc does with its own."""
    flags = ["-include", "hip/hip_runtime.h"]
    if work.inputs.mention(re.compile(rb"define HIP_TEMPLATE_KERNEL_LAUNCH")):
        flags.append("-DHIP_TEMPLATE_KERNEL_LAUNCH=")  # the source would define it too late
    if work.request.unit.language is work.request.language:
        return flags
    for name, own in _FOR_CUDA.items():
        work.stage.write(f"cuda/{name}", f"#include <hip/hip_{own}.h>\n")
    work.stage.write("cuda/cuda_names.h", "".join(_cuda_names(include / "hip")))
    differing = resource("compilers", "include", "cuda_as_hip.h")
    return [*flags, *_system("cuda"), "-include", "cuda_names.h", "-include", str(differing)]


def _cuda_names(hip: Path) -> Iterator[str]:
    """Most of CUDA's run-time interface is HIP's with another prefix."""
    headers = (hip / name for name in ("hip_runtime_api.h", "driver_types.h", "texture_types.h", "surface_types.h"))
    text = "".join(each.read_text(encoding="ascii", errors="replace") for each in headers if each.is_file())
    return (f"#define cuda{name} hip{name}\n" for name in sorted(set(re.findall(r"\bhip([A-Z]\w*)", text))))


def _system(*folders: str | Path) -> list[str]:
    return [word for folder in folders for word in ("-isystem", str(folder))]
