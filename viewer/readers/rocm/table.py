"""Adding up a dispatch table, and fetching one kernel's dispatches from it."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import reduce
from operator import mul
from pathlib import Path
from typing import Any

import polars as pl

from viewer.model.errors import InputError
from viewer.model.kernels.kernel import Dispatch
from viewer.model.wording import counted
from viewer.readers.input_file import InputFile, Progress, no_progress
from viewer.readers.numbers import counter_number
from viewer.readers.rocm import cells
from viewer.readers.rocm.activity import used_name
from viewer.readers.rocm.batches import Batch, Batches, lines_in
from viewer.readers.rocm.counter_sums import CounterSums
from viewer.readers.rocm.dispatch_file import LARGEST_GROUP, DispatchFile, Shape, Totals
from viewer.readers.rocm.gpus import agent_label
from viewer.readers.rocm.layout import ROCPROF_V3, Layout
from viewer.readers.rocm.parts import unpacked

_SHAPE = ("name", "agent", "group", "lds", "scratch", "vgprs", "accum", "sgprs", "wave")
_MILLISECOND = 1_000_000
_LARGEST_GRID = float(1 << 62)


def read_table(file: InputFile, layout: Layout, progress: Progress) -> DispatchFile:
    dispatch_file = DispatchFile(
        file=file,
        tool=layout.tool,
        launches=_Launches(file.path, file.data, layout),
        has_times="duration" in layout.fields or {"start", "end"} <= layout.fields.keys(),
        counter_columns=1 if layout.is_long else len(layout.counter_columns()),
        lds_is_static=layout.lds_is_static,
        lds_is_rounded=not layout.header.has("Group_Segment_Size") and not layout.header.has("Guid"),
        counts_are_old=layout.counts_are_old,
    )
    batches, seen = _batches(file, layout, with_ids=layout.is_long), _SeenDispatches()
    by_hash: dict[int, Totals] = {}
    counters = CounterSums()
    for frame, _ in _dispatches(batches, file, layout, progress):
        # Grouping by one hash takes half the time of nine columns.
        frame = frame.with_columns(frame.select(_SHAPE).hash_rows().alias("shape"))
        frame = frame.with_columns(_identity()) if layout.is_long else frame
        launches = seen.unseen(frame) if layout.is_long else frame
        totals = _totals(launches)
        if new := [first for key, first, *_ in totals if key not in by_hash]:
            for key, *shape in launches["shape", *_SHAPE][new].rows():
                by_hash[key] = dispatch_file.totals(_shape(shape, layout))
        for key, _, *amounts in totals:
            by_hash[key].add(*amounts)
        (counters.add_long if layout.is_long else counters.add_wide)(frame)
    for key, name, sums in counters:
        if key in by_hash:  # unless a later pass gives a known dispatch other resources
            by_hash[key].add_counter(name, *sums)
    if batches.rows_left_out:
        dispatch_file.warnings.append(
            f"{file.path.name} is cut off or damaged: {counted(batches.rows_left_out, 'incomplete row')} left out, "
            f"starting at line {batches.first_left_out}."
        )
    return dispatch_file


def _totals(frame: pl.DataFrame) -> list[tuple[Any, ...]]:
    """Each shape's hash and first row, with the arguments of Totals.add."""
    time, groups = pl.col("time"), pl.col("groups")
    by_shape = frame.with_row_index("first").group_by("shape", maintain_order=True)
    sums = (time.count().alias("timed"), time.cast(pl.Int128).sum(), groups.min().alias("fewest"), groups.max())
    return by_shape.agg(pl.col("first").first(), pl.len(), *sums).rows()


def _batches(file: InputFile, layout: Layout, with_ids: bool) -> Batches:
    fields = [*_SHAPE, *layout.sizes("group"), *layout.sizes("grid"), *cells.TIME_FIELDS, "counter"]
    if with_ids:
        # rocprof-compute numbers dispatches alike in all passes, each of which is a process of its own.
        fields += ["dispatch", "process"] if layout.tool == ROCPROF_V3 else ["dispatch"]
    if layout.is_long:
        counters = {"value": layout.fields["value"]} if "value" in layout.fields else {}
    else:
        counters = {name: i for title, i in layout.counter_columns().items() if (name := used_name(title))}
    return Batches(unpacked(file), layout, list(dict.fromkeys(fields)), counters)


def _dispatches(batches: Batches, file: InputFile, layout: Layout, progress: Progress) -> Iterator[Batch]:
    """Frames with every field of a shape, and each row's `time`, `threads` and `groups`."""
    if layout.is_long and not {"dispatch", "start"} & layout.fields.keys():
        raise file.error("has a row per counter but no Dispatch_Id column to tell the dispatches apart")
    group, grid = ([pl.col(f).cast(pl.Float64) for f in layout.sizes(size)] for size in ("group", "grid"))
    if len(grid) == len(group):
        groups = reduce(mul, ((threads / size).ceil() for threads, size in zip(grid, group, strict=True)))
    else:
        groups = (reduce(mul, grid or [pl.lit(0)]) / reduce(mul, group)).ceil()
    for frame, data in batches.read(progress):
        absent = {*_SHAPE, *cells.TIME_FIELDS, "dispatch", "process", "value"} - set(frame.columns)
        frame = frame.with_columns(pl.lit(None, pl.Int64).alias(name) for name in absent).with_columns(
            group=reduce(mul, group).clip(upper_bound=LARGEST_GROUP + 1).cast(pl.Int64),
            threads=reduce(mul, grid or [pl.lit(0)]),
            groups=pl.when(groups > 0).then(groups.clip(upper_bound=_LARGEST_GRID)),
            time=_time(),
        )
        if (frame["group"] > LARGEST_GROUP).any():
            raise file.error(f"a work-group size is above {LARGEST_GROUP:,}")
        yield Batch(frame, data)


def _time() -> pl.Expr:
    queued, start, end, duration = map(pl.col, cells.TIME_FIELDS)
    # A spreadsheet that saves twice writes 1.23457E+15 out as 1234570000000000.
    rounded = (start > _MILLISECOND**2) & (start % _MILLISECOND == 0) & (end % _MILLISECOND == 0)
    time = pl.coalesce(pl.when((start > 0) & ~rounded).then(end - start), duration)
    # In a counter run rocprof can take a begin from before the dispatch. Joined passes have wholly unrelated times.
    begins_early = ((queued - start > _MILLISECOND) & (end > queued)).fill_null(False)
    return pl.when((time > 0) & ~begins_early).then(time)


def _shape(row: Sequence[object], layout: Layout) -> Shape:
    shape = Shape(*row)  # type: ignore[arg-type]
    label = agent_label(shape.agent, "Agent" if layout.tool == ROCPROF_V3 else "GPU")
    return shape._replace(name=shape.name.strip(), agent=label)


def _identity() -> pl.Expr:
    return pl.struct("process", pl.coalesce("dispatch", "start"), "agent", "name").hash().alias("identity")


@dataclass
class _SeenDispatches:
    """Remembers eight bytes a dispatch. Ids mostly rise, so a batch is compared with few earlier ones."""

    _earlier: list[tuple[int, int, pl.Series]] = field(default_factory=list)

    def unseen(self, frame: pl.DataFrame) -> pl.DataFrame:
        frame = frame.filter(pl.col("identity").is_first_distinct())
        ids = pl.coalesce("dispatch", "start", 0)
        least, most = frame.select(ids.min().fill_null(0).alias("least"), ids.max().fill_null(0)).row(0)
        for low, high, identities in self._earlier:
            if low <= most and least <= high:
                frame = frame.filter(~pl.col("identity").is_in(identities.implode()))
        self._earlier.append((least, most, frame["identity"]))
        return frame


@dataclass(frozen=True)
class _Launches:
    path: Path
    data: bytes | None
    layout: Layout

    def __call__(self, shape: Shape, limit: int) -> list[Dispatch]:
        try:
            return self._read(shape, limit)
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror or error}") from error

    def _read(self, shape: Shape, limit: int) -> list[Dispatch]:
        file, layout = InputFile(self.path, self.data), self.layout
        batches = _batches(file, layout, with_ids=True)
        found: dict[int, Dispatch] = {}
        first_starts: dict[tuple[int, str], int | None] = {}
        columns = layout.counter_columns()
        with closing(_dispatches(batches, file, layout, no_progress)) as frames:  # type: ignore[type-var]
            for frame, data in frames:
                frame = self._rows_of(shape, frame, found, limit)
                lines = lines_in(data) if columns and frame.height else []
                for row in frame.iter_rows(named=True):
                    key = row["identity"] if layout.is_long else len(found)
                    order = len(found) if row["dispatch"] is None else row["dispatch"]
                    counters = found.setdefault(
                        key, Dispatch(order, row["time"], int(row["threads"] or 0) or None, {})
                    ).counters
                    assert isinstance(counters, dict)
                    if not layout.is_long:
                        counters.update(_wide_counters(lines, row["row"], layout, columns, batches.mark))
                    elif row["counter"] and row["value"] is not None:
                        name = row["counter"].strip()
                        if first_starts.setdefault((key, name), row["start"]) == row["start"]:
                            counters[name] = counters.get(name, 0) + row["value"]
                if len(found) >= limit and not layout.is_long:
                    break
        return list(found.values())

    def _rows_of(self, shape: Shape, frame: pl.DataFrame, found: dict[int, Dispatch], limit: int) -> pl.DataFrame:
        numbers = (pl.col(name).eq_missing(getattr(shape, name)) for name in _SHAPE[2:])
        frame = frame.filter(pl.col("name").str.strip_chars() == shape.name, *numbers)
        agents = [cell for cell in frame["agent"].unique() if self._is_agent(shape, cell)]
        frame = frame.filter(pl.any_horizontal(False, *(pl.col("agent").eq_missing(cell) for cell in agents)))
        if not self.layout.is_long:
            return frame.head(limit - len(found))
        frame = frame.with_columns(_identity())
        wanted = list(dict.fromkeys([*found, *frame["identity"].unique(maintain_order=True)]))[:limit]
        return frame.filter(pl.col("identity").is_in(pl.Series(wanted, dtype=pl.UInt64).implode()))

    def _is_agent(self, shape: Shape, cell: str | None) -> bool:
        return _shape(shape._replace(agent=cell), self.layout).agent == shape.agent


def _wide_counters(
    lines: Sequence[str], index: int, layout: Layout, columns: dict[str, int], mark: str | None
) -> dict[str, float]:
    row = cells.split(lines[index], layout) if columns else []
    values = {name: counter_number(row[i], mark) for name, i in columns.items() if i < len(row)}
    return {name: value for name, value in values.items() if value is not None}
