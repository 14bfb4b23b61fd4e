"""The pinned compilers for tests, installed into the user's cache on first use. Call these inside a test."""

import shutil
from functools import cache
from pathlib import Path

from tests.reference import unavailable
from viewer.compilers.install import clangs, layout
from viewer.compilers.install.download import install
from viewer.compilers.install.offers import offers
from viewer.compilers.install.opencl_devices import opencl_devices
from viewer.compilers.install.toolchain import host_compiler
from viewer.compilers.request import BuildRequest, CompileUnit
from viewer.languages import language_by_suffix
from viewer.model.build_options import BuildOptions
from viewer.model.errors import InputError
from viewer.processes import process
from viewer.project.files.roots import marked_root


@cache
def _install_failure(offer):
    try:
        install(offer, lambda share, text: None)
    except InputError as error:
        return str(error)
    return None


def require(vendor, index=0):
    """Makes sure that a vendor's pinned toolchain is there, and returns its offer. NVIDIA's second is for sm_50 on."""
    if index >= len(offers(vendor)):
        unavailable(f"there is no {vendor} compiler for this system")
    offer = offers(vendor)[index]
    for each in (offer, *(offers("hip") if vendor == "amd" else ())):
        if not each.installed and (failure := _install_failure(each)):
            unavailable(failure)
    return offer


def pinned_id(vendor, index=0, nvrtc=False):
    """The value of BuildOptions.compiler that picks the pinned compiler, whatever else the machine has."""
    own = require(vendor, index).id
    return f"{own}-nvrtc" if vendor == "nvidia" and (nvrtc or not host_compiler()) else own


def require_program(name):
    return shutil.which(name) or unavailable(f"{name} is not installed")


def require_libclc():
    return clangs.libclc() or unavailable("libclc is not installed (Debian: libclc-22)")


def require_pocl():
    found = next((each for each in opencl_devices() if "Portable" in each.platform), None)
    return found or unavailable("PoCL is not installed (Debian: pocl-opencl-icd)")


def require_nvcc():
    if not host_compiler():
        unavailable("nvcc needs a host C++ compiler")


def amd_program(name):
    """An LLVM tool beside the pinned clang, such as llc or llvm-objdump."""
    offer = require("amd")
    program = layout.program_in(offer.prefix, f"{name}-{offer.version.partition('.')[0]}", name)
    return str(program or unavailable(f"the installed clang comes without {name}"))


def amd_clang():
    """clang with its device libraries; add the language, the target and the files."""
    libraries = require("amd").prefix / layout.DEVICE_LIBRARIES
    return [amd_program("clang"), f"--rocm-device-lib-path={libraries}"]


def amd_hip_flags():
    """What `amd_clang()` needs to compile HIP device code; add --offload-arch, -c or -S, and the files."""
    header = require("amd").prefix / layout.HIP_HEADER
    flags = "-x hip --offload-device-only --no-gpu-bundle-output -std=c++17 -nogpuinc -nostdinc -D__HIPCC_RTC__"
    flags += " --target=x86_64-unknown-linux-gnu"  # the header's host
    return [*flags.split(), "-D__AMDGCN_WAVEFRONT_SIZE=64", "-include", str(header)]


def nvidia_program(name, index=0):
    """A CUDA tool, such as ptxas or nvdisasm."""
    return str(layout.program_in(require("nvidia", index).prefix, name))


def nvidia_nvcc(index=0):
    require_nvcc()
    return [nvidia_program("nvcc", index)]


def request_of(path, device, text, options):
    """For a file that need not exist, if there is a text."""
    path = Path(path)
    folder = path.absolute().parent
    unit = CompileUnit(path, language_by_suffix(path), marked_root(folder) or folder)
    request = BuildRequest(unit, device, BuildOptions(**options))
    return request if text is None else request.with_text(text)


def compiler_runs(monkeypatch):
    """A list that gets each command that is run from now on."""
    commands, run = [], process.run
    monkeypatch.setattr(process, "run", lambda line, **options: commands.append(line) or run(line, **options))
    return commands
