"""Finding the files that record the same dispatches, and the list of GPUs that goes with them.

Each file is recognised by content. Names only tell the files of one process from those of the next.
"""

import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from viewer.model.errors import InputError
from viewer.readers.input_file import InputFile, Progress
from viewer.readers.opening import once
from viewer.readers.rocm import cells, rocpd
from viewer.readers.rocm.dispatch_file import Preview
from viewer.readers.rocm.layout import ROCPROF_V3
from viewer.readers.rocm.parts import Role, RunFile, identify, unpacked
from viewer.storage.stamps import Stamp, stamp_of

_ENDING = re.compile(r"(?:_?(?:kernel_trace|counter_collection|agent_info)|_results(?=\.db)|\.sysinfo)?\.\w+(?:\.gz)?$")
_COMPUTE_PASS = re.compile(r"(?:results_)?pmc_perf(?:_\w+)?")
_PASS_FOLDER = re.compile(r"(?:pmc|pass)_\d+")
_CONVERTED_FOLDER = "rocpd-output-data"
_COMPANION_SUFFIXES = {".csv", ".tsv", ".txt", ".db", ".gz", ".json"}
_MOST_NEIGHBOURS = 20_000
_GPU_LISTS = (Role.AGENTS, Role.ROCMINFO, Role.SYSINFO)


@dataclass(frozen=True, eq=False)
class Member:
    path: Path
    part: RunFile
    data: bytes | None = None

    @property
    def file(self) -> InputFile:
        return InputFile(self.path, self.data)

    @property
    def has_dispatches(self) -> bool:
        return self.part.role in (Role.TABLE, Role.DATABASE, Role.TIMELINE, Role.V3_JSON)

    @cached_property
    def folder(self) -> Path:
        return self.path.parent

    @cached_property
    def is_in_pass_folder(self) -> bool:
        return any(_PASS_FOLDER.fullmatch(name) for name in self.folder.resolve().parts[-2:])

    @cached_property
    def is_v3(self) -> bool:
        if self.part.role == Role.TABLE:
            return self.part.layout.tool == ROCPROF_V3
        return self.part.role in (Role.DATABASE, Role.V3_JSON)

    @cached_property
    def process(self) -> tuple[Path, str]:
        """What the files that one process wrote have in common."""
        stem = _ENDING.sub("", self.path.name.lower())
        if self.part.role == Role.V3_JSON:
            stem = stem.removesuffix("_results")
        return self.path.parent, "pmc_perf" if _COMPUTE_PASS.fullmatch(stem) else stem

    @cached_property
    def form(self) -> str:
        if self.part.role != Role.TABLE:
            return self.part.role.name
        layout = self.part.layout
        return ("converted " if layout.header.has("Guid") else "") + ("counters" if layout.is_long else "trace")

    @cached_property
    def preview(self) -> Preview:
        with suppress(InputError, OSError):  # reading the file reports it
            if self.part.role == Role.DATABASE:
                return rocpd.preview(self.file)
            if self.part.role == Role.TABLE:
                return cells.preview(unpacked(self.file), self.part.layout)
        return Preview()


@dataclass
class Run:
    """Files over the same dispatches: one process's forms of output, and the passes that replay it."""

    members: list[Member]
    gpu_lists: dict[Member, Member] = field(default_factory=dict)
    side_files: list[Path] = field(default_factory=list)  # what its processes wrote that holds no dispatches


class Neighbourhood(NamedTuple):
    members: Mapping[Path, Member]
    runs_of: Mapping[Path, Sequence[Run]]  # those that a file records, or lists the GPUs for
    ownerless: tuple[Path, ...]  # files without dispatches that no process is known to have written


def neighbourhood(file: InputFile, part: RunFile, progress: Progress) -> Neighbourhood:
    if file.data is not None:
        return _sorted_into_runs([Member(file.path, part, file.data)])
    folder = file.path.parent
    opened = Member(file.path, part)
    unlisted = () if _may_be_companion(file.path) else (file.path,)
    return once((Neighbourhood, folder, unlisted), lambda: _sorted_into_runs(_members_near(opened, progress)))


def _members_near(opened: Member, progress: Progress) -> list[Member]:
    members = []
    for path in _paths_near(opened.path):
        progress(0)
        with suppress(OSError):
            if member := opened if path == opened.path else _member(path, stamp_of(path)):
                members.append(member)
    return members


def _may_be_companion(path: Path) -> bool:
    return path.suffix.lower() in _COMPANION_SUFFIXES and not path.name.startswith(".")


# The window opens the ranks of a folder one by one, and each asks about the same neighbours.
@lru_cache(maxsize=_MOST_NEIGHBOURS)
def _member(path: Path, _stamp: Stamp) -> Member | None:
    part = identify(InputFile(path))
    return part and Member(path, part)


def _paths_near(path: Path) -> list[Path]:
    found = {path}
    for folder in _folders_near(path.parent):
        with suppress(OSError), os.scandir(folder) as entries:
            found.update(filter(_may_be_companion, (folder / entry.name for entry in entries if entry.is_file())))
    if len(found) > _MOST_NEIGHBOURS:
        raise InputError(
            f"{path}: has more than {_MOST_NEIGHBOURS:,} files beside it; give its run a folder of its own"
        )
    return sorted(found)


def _folders_near(folder: Path) -> list[Path]:
    """rocprofv3 writes each counter pass to pmc_N or pmc_N/HOST, and `rocpd convert` to a folder of its own."""
    whole = folder.resolve()

    def above(levels: int) -> Path:
        named = folder.parts[-levels:] == whole.parts[-levels:]
        return folder.parents[levels - 1] if named else whole.parents[levels - 1]

    for levels, candidate in enumerate((whole, whole.parent), 1):
        if _PASS_FOLDER.fullmatch(candidate.name):
            passes = (each for each in above(levels).glob("p*_*") if _PASS_FOLDER.fullmatch(each.name))
            others = (each.joinpath(*whole.parts[len(candidate.parts) :]) for each in passes)
            return [folder, *(other for other in others if other.resolve() != whole)]
    return [folder, above(1) if whole.name == _CONVERTED_FOLDER else folder / _CONVERTED_FOLDER]


def _sorted_into_runs(members: Sequence[Member]) -> Neighbourhood:
    processes: dict[object, list[Member]] = {}
    for member in members:
        if member.has_dispatches:
            processes.setdefault(member.process, []).append(member)
    workloads = {member.path.parent for member in members if member.part.role == Role.SYSINFO}
    runs = _runs(list(processes.values()), workloads)
    lists = [member for member in members if member.part.role in _GPU_LISTS]
    own = {(each.process, each.part.role == Role.AGENTS): each for each in lists}
    # A list that goes with another profile may come from another machine.
    spare = [each for each in lists if each.process not in processes]
    runs_of: dict[Path, list[Run]] = {}
    for run in runs:
        for member in run.members:
            if found := own.get((member.process, member.is_v3)) or _spare_list(member, spare):
                run.gpu_lists[member] = found
        for member in {*run.members, *run.gpu_lists.values()}:
            runs_of.setdefault(member.path, []).append(run)
    ownerless = _hand_out_side_files([member for member in members if not member.has_dispatches], runs)
    return Neighbourhood({member.path: member for member in members}, runs_of, ownerless)


def _hand_out_side_files(side_files: Sequence[Member], runs: Sequence[Run]) -> tuple[Path, ...]:
    """Each goes to the process that its name starts with. Returns the rest."""
    run_of = {member.process: run for run in runs for member in run.members}
    ownerless: list[Path] = []
    for member in side_files:
        folder, stem = member.process
        while stem and (folder, stem) not in run_of:
            stem = stem.rpartition("_")[0]
        (run_of[folder, stem].side_files if stem else ownerless).append(member.path)
    return tuple(ownerless)


def _runs(processes: Sequence[list[Member]], workloads: set[Path]) -> list[Run]:
    runs = [Run(process) for process in processes[:1]]
    folders: set[Path] = set()
    starts: set[int] = set()
    counters: set[frozenset[str]] = set()
    for earlier, process in pairwise(processes):
        folders.add(earlier[0].folder)
        starts |= _starts(earlier)
        counters |= _counters(earlier)
        # Ranks have nothing in common by which they could join a run, so they are not compared with each.
        may_belong = (
            process[0].folder in workloads
            or (process[0].is_in_pass_folder and folders != {process[0].folder})
            or not starts.isdisjoint(_starts(process))
            or any(counters - {own} for own in _counters(process))
        )
        if may_belong and (run := next((run for run in runs if _belongs(process, run.members, workloads)), None)):
            run.members = [*run.members, *process]
        else:
            runs.append(Run(process))
    return runs


def _spare_list(member: Member, spare: Sequence[Member]) -> Member | None:
    beside = [each for each in spare if each.path.parent == member.path.parent]
    for role in (Role.AGENTS, Role.SYSINFO) if member.is_v3 else (Role.SYSINFO, Role.ROCMINFO):
        if len(found := [each for each in beside if each.part.role == role]) == 1:
            return found[0]
    return None


def _belongs(process: Sequence[Member], run: Sequence[Member], workloads: set[Path]) -> bool:
    new, first = process[0], run[0]
    if new.folder in workloads and new.folder == first.folder:
        return _begin_alike(new.preview, first.preview)
    if new.is_in_pass_folder and all(each.folder != new.folder for each in run):
        return True
    if {each.form for each in process}.isdisjoint(each.form for each in run):
        return not _starts(process).isdisjoint(_starts(run))
    # Ranks count the same counters, and passes do not.
    counting = [each for each in run if each.preview.counters]
    return bool(counting) and any(
        each.preview.counters
        and all(each.preview.counters != other.preview.counters for other in counting)
        and _replays(each.preview, counting[0].preview)
        for each in process
    )


def _counters(members: Sequence[Member]) -> set[frozenset[str]]:
    return {member.preview.counters for member in members if member.preview.counters}


def _starts(members: Sequence[Member]) -> set[int]:
    return {opening.start for member in members for opening in member.preview.openings if opening.start}


def _begin_alike(one: Preview, other: Preview) -> bool:
    return not one.openings or not other.openings or one.openings[0].launch in {each.launch for each in other.openings}


def _replays(one: Preview, other: Preview) -> bool:
    these, those = ({each.dispatch: (each.name, each.launch) for each in side.openings} for side in (one, other))
    shared = these.keys() & those.keys()
    return bool(shared) and all(these[dispatch] == those[dispatch] for dispatch in shared)
