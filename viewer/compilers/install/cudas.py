"""Finding CUDA toolkits on this machine: the user's own, and the pinned ones in the cache."""

import re
from functools import lru_cache
from pathlib import Path

from viewer.compilers.install import layout, pythons
from viewer.compilers.install.offers import Offer, offers
from viewer.compilers.install.toolchain import Homes, Toolchain, distinct, homes, homes_on_path, named_homes, output_of

CUDA_HOMES: Homes = (
    ("/usr/local", "cuda*"),
    ("/opt", "cuda*"),
    ("C:/Program Files/NVIDIA GPU Computing Toolkit/CUDA", "v*"),
)
_PACKAGED_PTXAS = ("triton/backends/nvidia/bin/ptxas*", "nvidia/*/bin/ptxas*")
_VERSION = re.compile(r", V(\d+\.\d+\.\d+)")


def cudas() -> list[Toolchain]:
    """Each toolkit's nvcc, the user's own first."""
    own = _own_cudas((*named_homes("CUDA_HOME", "CUDA_PATH"), *homes_on_path("nvcc")), CUDA_HOMES)
    return distinct((*own, *filter(None, map(_pinned_cuda, offers("nvidia")))))


def newer_assemblers() -> list[Toolchain]:
    """Newest first: each ptxas of Triton's or NVIDIA's Python packages that is newer than every toolkit's."""
    pinned = (each.prefix.parent for each in pythons.pinned_pythons(pythons.TRITON) if each.prefix)
    sites = (*pythons.site_packages(), *pinned)
    programs = (each for site in sites for pattern in _PACKAGED_PTXAS for each in sorted(site.glob(pattern)))
    newest = max((each.release for each in cudas()), default=())
    newer = distinct(each for each in map(_assembler, programs) if each and each.release > newest)
    return sorted(newer, key=lambda each: each.release, reverse=True)


@lru_cache(maxsize=16)
def _assembler(ptxas: Path) -> Toolchain | None:
    if not (version := _VERSION.search(output_of(ptxas, "--version"))):
        return None
    targets, label = frozenset(re.findall(r"'(sm_\d+)'", output_of(ptxas, "--help"))), f"ptxas {version[1]} ({ptxas})"
    return Toolchain(f"ptxas-{version[1]}", label, version[1], ptxas, ptxas.parents[1], False, targets)


def _pinned_cuda(offer: Offer) -> Toolchain | None:
    nvcc, targets = layout.program_in(offer.prefix, "nvcc"), frozenset(offer.targets)
    if nvcc is None:
        return None
    return Toolchain(offer.id, f"nvcc {offer.version}", offer.version, nvcc, offer.prefix, True, targets)


@lru_cache(maxsize=4)
def _own_cudas(named: tuple[str, ...], usual: Homes) -> list[Toolchain]:
    found: list[Toolchain] = []
    real_homes = {each: _behind_wrapper(each) for each in homes(named, usual)}
    for home in dict.fromkeys(real_homes.values()):
        nvcc = layout.program_in(home, "nvcc")
        if nvcc and layout.program_in(home, "ptxas"):
            version = _VERSION.search(output_of(nvcc, "--version"))
            targets = frozenset(re.findall(r"^sm_\d+$", output_of(nvcc, "--list-gpu-code"), re.MULTILINE))
            if version and targets:
                label = f"nvcc {version[1]} ({home})"
                ids = tuple(f"cuda:{each}" for each, real in real_homes.items() if real == home != each)
                found.append(Toolchain(f"cuda:{home}", label, version[1], nvcc, home, False, targets, other_ids=ids))
    return found


def _behind_wrapper(home: Path) -> Path:
    """The nvcc on the path may be a script that starts the real one."""
    nvcc = layout.program_in(home, "nvcc")
    if nvcc is None or (layout.program_in(home, "ptxas") and not _is_script(nvcc)):
        return home
    here = re.search(r"^#\$ _HERE_=(.+)$", output_of(nvcc, "--dryrun", "-cubin", "kernel.ptx"), re.MULTILINE)
    real = Path(here[1]).resolve().parent if here else home
    return real if layout.program_in(real, "ptxas") else home  # Debian keeps ptxas only beside the script


def _is_script(program: Path) -> bool:
    try:
        with program.open("rb") as file:
            return file.read(2) == b"#!"
    except OSError:
        return False
