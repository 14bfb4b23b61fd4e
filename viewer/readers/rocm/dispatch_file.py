"""What one file says about its dispatches, before any correction."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from viewer.model.kernels.activity import MOST_CREDIBLE
from viewer.model.kernels.kernel import Dispatch
from viewer.readers.input_file import InputFile
from viewer.readers.rocm.activity import PERCENT_COUNTERS, used_name
from viewer.readers.rocm.gpus import Gpu

# The largest value of each field that any GPU could give.
LIMITS = {"vgprs": 4096, "accum": 4096, "sgprs": 4096, "wave": 128, "lds": 1 << 24, "scratch": 1 << 32}
LARGEST_GROUP = 1 << 16


class Shape(NamedTuple):
    """What tells one kernel's dispatches from another's."""

    name: str
    agent: str | None
    group: int
    lds: int | None
    scratch: int | None
    vgprs: int | None
    accum: int | None
    sgprs: int | None
    wave: int | None
    static_lds: int | None = None
    gpu: Gpu | None = None


@dataclass(slots=True)
class Totals:
    dispatches: int = 0
    timed: int = 0
    time_ns: int = 0
    fewest_groups: int | None = None
    most_groups: int | None = None
    counters: dict[str, tuple[float, float]] = field(default_factory=dict)  # a weighted sum, and its weights' sum
    faulty: dict[str, float] = field(default_factory=dict)

    def add(self, dispatches: int, timed: int, time_ns: int | None, fewest: float | None, most: float | None) -> None:
        self.dispatches += dispatches
        self.timed += timed
        self.time_ns += time_ns or 0
        if fewest and most:
            self.fewest_groups = min(int(fewest), self.fewest_groups or int(fewest))
            self.most_groups = max(int(most), self.most_groups or 0)

    def add_counter(self, name: str, total: float, weight: float, faulty_weight: float = 0) -> None:
        """`weight` is that of the readings in `total`, and `faulty_weight` that of the impossible ones left out."""
        earlier_total, earlier_weight = self.counters.get(name, (0, 0))
        self.counters[name] = (earlier_total + total, earlier_weight + weight)
        if faulty_weight:
            self.faulty[name] = self.faulty.get(name, 0) + faulty_weight

    def add_reading(self, title: str, value: float, time_ns: int | None) -> None:
        """One dispatch's value of any counter."""
        name, time = used_name(title), time_ns or 1
        if name is None:
            return
        if name not in PERCENT_COUNTERS:
            self.add_counter(name, value, 1)
        elif 0 <= value <= MOST_CREDIBLE:
            self.add_counter(name, value * time, time)
        else:
            self.add_counter(name, 0, 0, time)

    def counter_means(self) -> dict[str, float]:
        return {name: total / weight for name, (total, weight) in self.counters.items() if weight}

    def faulty_percent(self) -> float:
        """Of the counter that was most often impossible."""
        return max((100 * bad / (bad + self.counters[name][1]) for name, bad in self.faulty.items()), default=0)


@dataclass(kw_only=True)
class DispatchFile:
    file: InputFile
    tool: str
    launches: Callable[[Shape, int], Sequence[Dispatch]]  # must pickle
    has_times: bool = True
    counter_columns: int = 0
    lds_is_static: bool = False
    lds_is_rounded: bool = False
    counts_are_old: bool = False  # rocprof's columns before ROCm 5.3
    shapes: dict[Shape, Totals] = field(default_factory=dict)
    # The (VGPRs, accum) of kernels that were loaded, whether or not they ran.
    loaded_counts: set[tuple[int | None, int | None]] = field(default_factory=set)
    warnings: list[str] = field(default_factory=list)

    def totals(self, shape: Shape) -> Totals:
        if (found := self.shapes.get(shape)) is None:
            self.file.require_kernels_within_limit(len(self.shapes) + 1)
            found = self.shapes[shape] = Totals()
        return found


class Opening(NamedTuple):
    """One of a file's first dispatches, by which files of the same run know each other."""

    dispatch: int | None
    start: int | None
    launch: tuple[int | None, ...]  # grid, group size and VGPRs
    name: str


class Preview(NamedTuple):
    openings: tuple[Opening, ...] = ()
    counters: frozenset[str] = frozenset()
