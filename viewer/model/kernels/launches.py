"""Giving a kernel its launch. What the user gives comes first, then the project's file, a profile, and the code."""

from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

from viewer.model.kernels.kernel import Kernel, noted
from viewer.model.kernels.names import match_key, qualified_name
from viewer.model.kernels.notes import (
    FUSED_KERNEL,
    LAUNCH_DEFAULT,
    LAUNCH_OPEN,
    LAUNCH_OVERRIDDEN,
    SIZE_FIXED,
    Note,
    without_notes,
)

# The values of `launch_origin`, which are stored.
CODE, PROFILE, PROJECT, OTHER_SIDE = "code", "profile", "project", "other side"


class Launch(NamedTuple):
    """None leaves that part as it is."""

    group_size: int | None
    dynamic_lds: int | None = None
    origin: str | None = None  # None for the user
    path: str | None = None
    line: int | None = None


class NamedLaunch(NamedTuple):
    """Workspaces and settings store it."""

    kernel: str
    group_size: int
    dynamic_lds: int | None = None


def takes_a_size(kernel: Kernel) -> bool:
    """Not one that was recorded, typed or required."""
    return kernel.size_is_guessed or (kernel.group_size_basis == "launch" and kernel.launch_origin is not None)


def launched(kernel: Kernel, launch: Launch) -> Kernel:
    """A size that the kernel requires or was recorded with stays, and so does a recorded amount of LDS."""
    sized = _sized(kernel, launch) if launch.group_size else kernel
    if launch.dynamic_lds is not None:
        return _with_dynamic_lds(sized, launch.dynamic_lds, None, was_read=kernel.launch_origin is not None)
    if kernel.launch_origin and kernel.dynamic_lds and sized.group_size != kernel.group_size:
        text = "The {bytes:,} bytes of dynamic LDS were read for {size} threads. Another size may need more or less."
        return noted(sized, Note("dynamic-lds-kept", text, bytes=kernel.dynamic_lds, size=kernel.group_size))
    return sized


def _sized(kernel: Kernel, launch: Launch) -> Kernel:
    size = launch.group_size
    assert size
    if size == kernel.group_size and not kernel.size_is_guessed and launch.origin is None:
        return kernel
    place = {"launch_origin": launch.origin, "launch_path": launch.path, "launch_line": launch.line}
    if not takes_a_size(kernel):
        if size == kernel.group_size:
            return replace(kernel, **place)  # type: ignore[arg-type]
        origin = "was recorded with" if kernel.group_size_basis == "launch" else "requires"
        text = "The group size of {given} was not applied: this kernel {origin} {own}."
        return noted(kernel, Note("group-size-unused", text, given=size, origin=origin, own=kernel.group_size))
    if size != kernel.group_size:
        reason = f"it assumed a group size of {kernel.group_size}" if kernel.recorded_occupancy is not None else None
        kernel = replace(kernel, grid_groups=None, smallest_grid_groups=None, recorded_reason=reason)
    notes = without_notes(
        kernel.notes, LAUNCH_DEFAULT, LAUNCH_OPEN, FUSED_KERNEL, *([SIZE_FIXED] if size != kernel.group_size else [])
    )
    return replace(kernel, group_size=size, group_size_basis="launch", notes=notes, **place)  # type: ignore[arg-type]


def with_launch(
    kernel: Kernel, group_size: int | None = None, dynamic_lds: int | None = None, lds_per_thread: int | None = None
) -> Kernel:
    """The kernel with the launch that the user gave, wherever its input did not record one."""
    if lds_per_thread is None:
        return (
            kernel if group_size is None and dynamic_lds is None else launched(kernel, Launch(group_size, dynamic_lds))
        )
    sized = _sized(kernel, Launch(group_size)) if group_size else kernel
    return _with_dynamic_lds(sized, dynamic_lds or 0, lds_per_thread, was_read=kernel.launch_origin is not None)


def _with_dynamic_lds(kernel: Kernel, fixed: int, per_thread: int | None, was_read: bool) -> Kernel:
    dynamic = fixed + (per_thread or 0) * kernel.group_size
    is_stated = kernel.dispatches or (kernel.dynamic_lds is not None and not was_read and not kernel.size_is_guessed)
    if is_stated and not kernel.lds_is_open:
        text = "The dynamic LDS that you gave was not applied, as the input already states this launch's total."
        return kernel if kernel.dynamic_lds == dynamic else noted(kernel, Note("dynamic-lds-unused", text))
    return replace(
        kernel,
        lds=max(0, kernel.static_lds) + dynamic,
        dynamic_lds=dynamic,
        lds_per_thread=per_thread or None,
        dynamic_lds_unknown=False,
        notes=without_notes(kernel.notes, FUSED_KERNEL),
    )


def launches_naming(kernel: Kernel, launches: Iterable[NamedLaunch]) -> list[NamedLaunch]:
    """Those for this very instance or overload or, failing that, for all of its name."""
    key, names, listed = match_key(kernel.name), qualified_name(kernel.name), list(launches)
    exact = [each for each in listed if each.kernel in (kernel.name, kernel.symbol)]
    instance = [each for each in listed if "<" in each.kernel and f"::{key}".endswith(f"::{match_key(each.kernel)}")]
    plain = [each for each in listed if "::".join(("", *names)).endswith(f"::{each.kernel}")]
    return exact or instance or plain


def stated_launch(kernel: Kernel) -> tuple[int, int]:
    """Its group size and dynamic LDS, each -1 where it is unknown."""
    return -1 if kernel.size_is_guessed else kernel.group_size, -1 if kernel.dynamic_lds is None else kernel.dynamic_lds


def with_override_noted(read: Kernel, given: Kernel) -> Kernel:
    """Keeps what a project stated and the user replaced, so that a later comparison can tell whether that changed."""
    size, lds = stated_launch(read)
    if not read.build_id or (size, lds) in ((-1, -1), stated_launch(given)):
        return given
    return noted(
        given, Note(LAUNCH_OVERRIDDEN, "The launch that was given replaces the project's.", size=size, lds=lds)
    )
