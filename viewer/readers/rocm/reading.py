"""Reading a run, from whichever of its files was opened."""

from collections.abc import Sequence
from difflib import get_close_matches
from functools import cache
from pathlib import Path

from viewer.model.errors import InputError
from viewer.model.kernels.session import Session, merge_sessions, unique
from viewer.readers.input_file import InputFile, Progress
from viewer.readers.rocm import gpus
from viewer.readers.rocm.dispatch_file import DispatchFile, Shape
from viewer.readers.rocm.joining import joined_kernels
from viewer.readers.rocm.layout import ROCPROF, ROCPROF_COMPUTE, ROCPROF_V2, ROCPROF_V3
from viewer.readers.rocm.parts import RECORD_V3, Role, RunFile, identify, unpacked
from viewer.readers.rocm.rocpd import read_database
from viewer.readers.rocm.runs import Member, Neighbourhood, Run, neighbourhood

_READING_SHARE = 0.9
_FOR_TIMES = {
    ROCPROF: "Record with `rocprof --timestamp on` or `--stats`.",
    ROCPROF_V2: "Record with `rocprofv2 --kernel-trace`.",
    ROCPROF_V3: "Record with `rocprofv3 --kernel-trace` as well.",
    ROCPROF_COMPUTE: "Open the whole workload folder.",
}


def read_run(file: InputFile, progress: Progress) -> Session:
    part = identify(file)
    assert part
    near = neighbourhood(file, part, progress)
    runs = near.runs_of.get(file.path)
    if not runs:
        raise _no_dispatches(file, part, near)
    # A spare list of GPUs can serve several runs, which have nothing else in common.
    process = near.members[file.path].process
    runs = [run for run in runs if any(each.process == process for each in run.members)] or runs
    # Listing the files that hold no dispatches lets a folder pass over them quietly.
    return merge_sessions([_session(run, near.ownerless, progress) for run in runs])


def _no_dispatches(file: InputFile, part: RunFile, near: Neighbourhood) -> InputError:
    profiles = [
        path.name for path, each in near.members.items() if each.has_dispatches and each.folder == file.path.parent
    ]
    if profiles:
        closest = get_close_matches(file.path.name, profiles, n=1, cutoff=0)[0]
        advice = f"Open {closest} or the whole folder instead"
    elif part.role == Role.SYSINFO:
        advice = "Keep it beside the workload's pmc_perf.csv, which `rocprof-compute profile` writes"
    else:
        advice = f"Record kernels with {RECORD_V3} or `rocprof --stats APP`, and open the output folder"
    return file.error(f"gives no occupancy: it holds {part.holds}. {advice}")


def _session(run: Run, ownerless: Sequence[Path], progress: Progress) -> Session:
    dispatch_files, warnings = _dispatch_files(run, progress)
    agents: dict[Path, list[gpus.Agent]] = {}
    for member, gpu_list in run.gpu_lists.items():
        if member.part.role in (Role.TABLE, Role.TIMELINE) and member.path in dispatch_files:
            try:
                agents[member.path] = _agents(gpu_list)
            except (InputError, OSError) as error:
                warnings.append(f"Left out {_described(error, gpu_list)}")
            if gpu_list.process != member.process and gpu_list.part.role != Role.SYSINFO and agents.get(member.path):
                warnings.append(f"The GPU is taken from {gpu_list.path.name}, which lies beside {member.path.name}.")

    @cache
    def listed_gpu(path: Path, agent: str | None) -> gpus.Gpu | None:
        return gpus.gpu_of(agent, agents.get(path) or next(iter(agents.values()), []))

    def find_gpu(dispatch_file: DispatchFile, shape: Shape) -> gpus.Gpu | None:
        return shape.gpu or listed_gpu(dispatch_file.file.path, shape.agent)

    def joining_progress(done: float) -> None:
        progress(_READING_SHARE + (1 - _READING_SHARE) * done)

    kernels = joined_kernels(list(dispatch_files.values()), find_gpu, joining_progress)
    first = next(iter(dispatch_files.values()))
    tool = ROCPROF_COMPUTE if any(each.part.role == Role.SYSINFO for each in run.gpu_lists.values()) else first.tool
    if not kernels:
        warnings.append(f"Record a program that launches kernels, with {RECORD_V3}.")
    elif any(kernel.time_ns is None for kernel in kernels):
        warnings.append(_missing_times(list(dispatch_files.values()), tool))
    if tool == ROCPROF_V3 and any(not kernel.device and not kernel.unknown_device for kernel in kernels):
        warnings.append(f"No agent_info.csv beside {first.file.path.name} names its GPU.")
    paths = (*(member.path for member in run.members), *run.side_files, *ownerless)
    return Session(kernels=kernels, kind=tool, paths=paths, warnings=unique(warnings))


def _dispatch_files(run: Run, progress: Progress) -> tuple[dict[Path, DispatchFile], list[str]]:
    """One damaged file does not spoil a run that has others."""
    dispatch_files: dict[Path, DispatchFile] = {}
    failures = []
    for index, member in enumerate(_worth_reading(run.members)):

        def file_progress(done: float, index: int = index) -> None:
            progress(_READING_SHARE * (index + done) / len(run.members))

        try:
            dispatch_files[member.path] = _dispatch_file(member, file_progress)
        except (InputError, OSError) as error:
            failures.append(_described(error, member))
    if failures and not any(dispatch_file.shapes for dispatch_file in dispatch_files.values()):
        raise InputError(failures[0])
    warnings = [warning for dispatch_file in dispatch_files.values() for warning in dispatch_file.warnings]
    return dispatch_files, warnings + [f"Left out {failure}" for failure in failures]


def _worth_reading(members: Sequence[Member]) -> list[Member]:
    """JSON is slow to read, and adds nothing to rocprof's table or to rocprofv3's database."""
    roles = {member.part.role for member in members}
    spare = {Role.TIMELINE: Role.TABLE, Role.V3_JSON: Role.DATABASE}
    return [member for member in members if spare.get(member.part.role) not in roles]


def _described(error: InputError | OSError, member: Member) -> str:
    return f"{member.path}: {error.strerror or error}" if isinstance(error, OSError) else str(error)


def _dispatch_file(member: Member, progress: Progress) -> DispatchFile:
    if member.part.role == Role.DATABASE:
        return read_database(member.file, progress)
    if member.part.role != Role.TABLE:
        from viewer.readers.rocm.json_traces import read_timeline, read_v3_json

        return (read_timeline if member.part.role == Role.TIMELINE else read_v3_json)(member.file, progress)
    from viewer.readers.rocm.table import read_table

    return read_table(member.file, member.part.layout, progress)


def _agents(member: Member) -> list[gpus.Agent]:
    file, header = unpacked(member.file), member.part.header
    if header is None:
        return gpus.from_rocminfo(file)
    return gpus.from_agent_table(file, header) if member.part.role == Role.AGENTS else gpus.from_sysinfo(file, header)


def _missing_times(dispatch_files: Sequence[DispatchFile], tool: str) -> str:
    if timed := [dispatch_file for dispatch_file in dispatch_files if dispatch_file.has_times]:
        return (
            f"Some times were left out, as their timestamps in {timed[0].file.path.name} are missing, "
            "out of order, or rounded by a spreadsheet (1.23457E+15)."
        )
    return f"{dispatch_files[0].file.path.name} has no timestamps, so times are unknown. {_FOR_TIMES[tool]}"
