"""A session: the kernels of one profile, build or table, with repeated launches merged."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import TypeVar

from viewer.model.kernels.activity import merged_activity, time_weights, weighted_mean
from viewer.model.kernels.kernel import MEASURED, Dispatch, Kernel, LaunchSource

SOURCE_KIND = "Source"
_Sentence = TypeVar("_Sentence", bound=str)
_NOT_STATED = MEASURED | {"notes", "launch_sites", "for_device", "build_id", "wave_size", "mode"}
_stated = attrgetter(*(each.name for each in fields(Kernel) if each.init and each.name not in _NOT_STATED))


def _identity(kernel: Kernel) -> object:
    """A wave size or mode that is left out is the device's usual one."""
    return _stated(kernel), kernel.wave_size or (kernel.device and kernel.device.wave_size), kernel.mode == "cu"


@dataclass(frozen=True, slots=True, kw_only=True)
class Session:
    kernels: tuple[Kernel, ...]
    title: str = ""
    kind: str = ""  # the tool or format, as shown to the user
    paths: tuple[Path, ...] = ()  # every file that was read
    warnings: tuple[str, ...] = ()  # about the files as a whole
    failures: tuple[str, ...] = ()  # why sources that belong to it have no kernels here, or were built otherwise
    # For a source: why a kernel of this name may be missing although its code is still there.
    why_missing: Callable[[Kernel], str | None] | None = field(default=None, compare=False, repr=False)
    # In a comparison: those that --kernel left out and that may be new. None for a report stored without them.
    filtered_out: tuple[Kernel, ...] | None = ()


def unique(sentences: Iterable[_Sentence]) -> tuple[_Sentence, ...]:
    return tuple(dict.fromkeys(sentences))


def listed_launches(dispatches: Sequence[Dispatch]) -> LaunchSource:
    """A launch source for dispatches that are already in memory."""
    return partial(_first, tuple(dispatches))


def _first(dispatches: Sequence[Dispatch], limit: int) -> Sequence[Dispatch]:
    return dispatches[:limit]


def _chained(sources: Sequence[LaunchSource], limit: int) -> Sequence[Dispatch]:
    found: list[Dispatch] = []
    for source in sources:
        if len(found) < limit:
            found += source(limit - len(found))
    return found


def merge_kernels(kernels: Iterable[Kernel]) -> tuple[Kernel, ...]:
    """One kernel per distinct name, device, group size and resource use, in order of first appearance."""
    kernels = tuple(kernels)
    if len({(kernel.name, kernel.device and kernel.device.target) for kernel in kernels}) == len(kernels):
        return kernels
    alike: dict[object, list[Kernel]] = {}
    for kernel in kernels:
        alike.setdefault(_identity(kernel), []).append(kernel)
    return tuple(same[0] if len(same) == 1 else _merged(same) for same in alike.values())


def _merged(same: Sequence[Kernel]) -> Kernel:
    def known(name: str) -> list[int]:
        return [value for kernel in same if (value := getattr(kernel, name)) is not None]

    dispatches, times = known("dispatches"), known("time_ns")
    weights = time_weights([kernel.time_ns for kernel in same], [kernel.dispatches or 1 for kernel in same])
    sources = [kernel.launches for kernel in same if kernel.launches]
    return replace(
        same[0],
        dispatches=sum(dispatches) if dispatches else None,
        time_ns=sum(times) if times else None,
        grid_groups=max(known("grid_groups"), default=None),
        smallest_grid_groups=min(known("smallest_grid_groups") + known("grid_groups"), default=None),
        achieved_occupancy=weighted_mean([kernel.achieved_occupancy for kernel in same], weights),
        activity=merged_activity([kernel.activity for kernel in same], weights),
        notes=unique(note for kernel in same for note in kernel.notes),
        launches=partial(_chained, sources) if sources else None,
    )


def merge_sessions(sessions: Sequence[Session]) -> Session:
    if len(sessions) == 1:
        return sessions[0]
    return Session(
        kernels=merge_kernels(kernel for session in sessions for kernel in session.kernels),
        title=sessions[0].title,
        kind=", ".join(unique(session.kind for session in sessions if session.kind)),
        paths=tuple(dict.fromkeys(path for session in sessions for path in session.paths)),
        warnings=unique(warning for session in sessions for warning in session.warnings),
        failures=unique(failure for session in sessions for failure in session.failures),
        why_missing=next(filter(None, (session.why_missing for session in sessions)), None),
    )
