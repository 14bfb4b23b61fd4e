"""Finding Pythons that have Triton or Numba: the one that the user names or has active, and the pinned one."""

import json
import sys
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from viewer.compilers.install import layout
from viewer.compilers.install.offers import Offer, offers
from viewer.compilers.install.toolchain import Toolchain, named_homes, output_of
from viewer.storage.interpreters import named_python, python_in
from viewer.storage.programs import find_program

_SITE_PACKAGES = ("lib/python3*/site-packages", "lib/python3*/dist-packages", "Lib/site-packages")
# Importing Triton would take much longer. The current folder may be the project's, so nothing is imported from there.
_LOOK = (
    "import sys; sys.path[:] = filter(None, sys.path); import importlib.util, json;"
    "print(json.dumps(importlib.util.find_spec(sys.argv[1]).origin))"
)


class Package(NamedTuple):
    name: str  # to import
    title: str
    vendor: str  # of its offers


TRITON = Package("triton", "Triton", "triton")
NUMBA = Package("numba_cuda", "Numba CUDA", "numba")


def own_pythons(named: Path | None, wanted: Package) -> list[Toolchain]:
    """None of them has been tried yet."""
    active = [python_in(Path(each)) for each in named_homes("VIRTUAL_ENV", "CONDA_PREFIX")]
    ours = None if getattr(sys, "frozen", False) else Path(sys.executable)
    named = named_python(named)
    pythons = [named] if named else dict.fromkeys(filter(None, (*active, find_program("python3"), ours)))
    by_package: dict[Path | None, Toolchain] = {}
    for found in filter(None, (_own_python(each, wanted) for each in pythons)):
        by_package.setdefault(found.prefix, found)
    return list(by_package.values())


@lru_cache(maxsize=16)
def _own_python(python: Path, wanted: Package) -> Toolchain | None:
    with suppress(ValueError, TypeError, OSError, IndexError):
        package = Path(json.loads(output_of(python, "-c", _LOOK, wanted.name).splitlines()[-1])).parent
        start = (package / "__init__.py").read_text(encoding="utf-8")
        stated = (package / "VERSION").read_text(encoding="utf-8") if (package / "VERSION").is_file() else ""
        version = (stated or start.partition("__version__ = ")[2]).split()[0].strip("'\"")
        label = f"{wanted.title} {version} ({python.parents[1]})"
        return Toolchain(f"python:{python}", label, version, python, package, device_libraries=package / "__init__.py")
    return None


def pinned_pythons(wanted: Package) -> list[Toolchain]:
    return list(filter(None, (_pinned(each, wanted) for each in offers(wanted.vendor))))


def _pinned(offer: Offer, wanted: Package) -> Toolchain | None:
    python = layout.program_in(offer.prefix, "python")
    package = next(offer.prefix.glob(f"lib/python3.??/site-packages/{wanted.name}"), None)
    return Toolchain(offer.id, offer.label, offer.version, python, package, True) if python and package else None


def site_packages() -> Iterator[Path]:
    """Of the Python environments at hand, none of which is started."""
    on_path = [each.parent for each in filter(None, map(find_program, ("python3", "python")))]
    named = [Path(each) for each in named_homes("VIRTUAL_ENV", "CONDA_PREFIX")]
    prefixes = (*named, *on_path, *(each.parent for each in on_path), Path(sys.prefix), Path.home() / ".local")
    return (folder for prefix in prefixes for pattern in _SITE_PACKAGES for folder in prefix.glob(pattern))
