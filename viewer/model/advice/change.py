"""A change to try, as advice, a sweep or a search proposes it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from enum import IntEnum
from pathlib import Path

from viewer.model.kernels.kernel import Kernel

Edit = Callable[[str], str | None]


class Size(IntEnum):
    """How much a change asks of the user. An edit lasts, while a flag bears on the whole file."""

    EDIT = 2
    FLAG = 3
    INTERNAL_FLAG = 4
    VALUE = 5
    ASSUMPTION = 9


@dataclass(frozen=True, kw_only=True)
class Change:
    label: str = ""
    snippet: str | None = None  # the attribute or flag that gives the user this change
    caveat: str | None = None
    kernel: Kernel | None = field(default=None, compare=False)  # the one that it is for, as it is launched

    # What the build gets.
    flags: tuple[str, ...] = ()
    edits: Sequence[tuple[Path, Edit]] = field(default=(), compare=False)
    arguments: tuple[str, ...] = ()  # settings of its configuration, which any edits only write down
    values: tuple[tuple[str, str], ...] = ()  # the constants that it sets, by name
    instance: str | None = None  # of a template, to build in the kernel's place
    max_registers: int | None = None
    lifts_cap: bool = False
    declared_group_size: int | None = None
    wave_size: int | None = None
    compiler: str | None = None
    group_size: int | None = None  # to launch with

    # What advice promises. A build may need fewer registers than it is allowed, and so beat that.
    amounts: Mapping[str, int] = field(default_factory=dict, hash=False)  # for `with_changes`
    waves_per_cu: float = 0
    needs_edit: bool = False  # the compiler's options alone cannot reach these amounts

    # How a search combines and ranks it.
    slot: str = ""  # changes with the same one exclude each other
    size: Size = Size.EDIT
    reach: int = 0  # among equals, less is nearer to the source as it is
    adds_lines: bool = False
    may_change_the_launch: bool = False
    moves_spills: bool = False


Plan = tuple[Change, ...]  # made together, in one build


def label_of(plan: Sequence[Change]) -> str:
    return ", ".join(each.label for each in plan)


def chosen_kernel(plan: Sequence[Change]) -> Kernel | None:
    return next(filter(None, (each.kernel for each in plan)), None)


def chosen_group_size(plan: Sequence[Change]) -> int | None:
    return next(filter(None, (each.group_size for each in plan)), None)


def chosen_instance(plan: Sequence[Change]) -> str | None:
    return next(filter(None, (each.instance for each in plan)), None)
