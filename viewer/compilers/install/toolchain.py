"""A toolchain on this machine, and what the searches for one share."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from viewer.processes import process
from viewer.storage.programs import find_program

_PROBE_SECONDS = 20

# Folders, each with a pattern for the installations in it.
Homes = tuple[tuple[str, str], ...]


@dataclass(frozen=True, slots=True)
class Toolchain:
    id: str
    label: str
    version: str = ""
    program: Path | None = None  # or its library
    prefix: Path | None = None
    pinned: bool = False  # installed by us
    targets: frozenset[str] = frozenset()  # for clang, those that it has device libraries for
    device_libraries: Path | None = None
    llvm_targets: frozenset[str] = frozenset()  # clang's, of r600 and nvptx64
    assembler: "Toolchain | None" = None  # the one that finishes its builds
    other_ids: tuple[str, ...] = ()  # that stored options may use for it

    def answers_to(self, name: str) -> bool:
        return name in (self.id, *self.id.split("+"), *self.other_ids)

    @property
    def major(self) -> int:
        return int(self.version.partition(".")[0])

    @property
    def release(self) -> tuple[int, ...]:
        return tuple(map(int, self.version.split(".")))

    @property
    def files(self) -> list[Path]:
        """Those that change when it is upgraded in place."""
        own = [each for each in (self.program, self.device_libraries) if each]
        return own + self.assembler.files if self.assembler else own


def host_compiler() -> str | Path | None:
    return os.environ.get("NVCC_CCBIN") or find_program("cl" if os.name == "nt" else "g++")


def named_homes(*variables: str) -> tuple[str, ...]:
    return tuple(filter(None, map(os.environ.get, variables)))


def homes_on_path(program: str) -> tuple[str, ...]:
    found = find_program(program)
    return (str(found.resolve().parent.parent),) if found else ()


def homes(named: Iterable[str], usual: Homes) -> list[Path]:
    # Sorted so that the unversioned name, which is the user's choice, comes first.
    found = (*map(Path, named), *(home for folder, pattern in usual for home in sorted(Path(folder).glob(pattern))))
    return list(dict.fromkeys(home.resolve() for home in found))


def distinct(toolchains: Iterable[Toolchain]) -> list[Toolchain]:
    by_program: dict[Path | None, Toolchain] = {}
    for each in toolchains:
        by_program.setdefault(each.program and each.program.resolve(), each)
    return list(by_program.values())


def output_of(*command: str | Path) -> str:
    try:
        return process.run(command, time_limit=_PROBE_SECONDS).output
    except process.ProcessError:
        return ""
