"""rocprofv3's database. Only the views without a run's suffix are queried, and never the process's environment."""

import json
import sqlite3
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from viewer.model.errors import InputError
from viewer.model.kernels.activity import MOST_CREDIBLE
from viewer.model.kernels.kernel import Dispatch
from viewer.model.wording import counted
from viewer.readers.database import open_database, table_names
from viewer.readers.input_file import InputFile, Progress
from viewer.readers.rocm.activity import PERCENT_COUNTERS, USED_COUNTERS, used_name
from viewer.readers.rocm.cells import SAMPLE_LINES
from viewer.readers.rocm.dispatch_file import LARGEST_GROUP, LIMITS, DispatchFile, Opening, Preview, Shape
from viewer.readers.rocm.gpus import MOST_CUS, Gpu, credible_clock
from viewer.readers.rocm.layout import AXES, ROCPROF_V3

_NEEDED = ("rocpd_kernel_dispatch", "rocpd_info_kernel_symbol", "rocpd_info_agent")
_COUNTER_VIEWS = {"rocpd_pmc_event", "rocpd_info_pmc"}

_GROUP, _GRID = (" * ".join(f"K.{size}_size_{axis}" for axis in AXES) for size in ("workgroup", "grid"))
_GROUPS = " * ".join(f"((K.grid_size_{a} + K.workgroup_size_{a} - 1) / K.workgroup_size_{a})" for a in AXES)
_TIME = 'CASE WHEN K.start > 0 AND K."end" > K.start THEN K."end" - K.start END'
_KEY = f"K.kernel_id, K.agent_id, {_GROUP}, K.group_segment_size, K.private_segment_size, K.guid"
_KEY_LENGTH = 6

_Key = tuple[Any, ...]


def read_database(file: InputFile, progress: Progress) -> DispatchFile:
    keys: dict[Shape, list[_Key]] = {}
    dispatch_file = DispatchFile(file=file, tool=ROCPROF_V3, launches=_Launches(file.path, file.data, keys))
    with open_database(file, progress) as connection:
        if missing := [name for name in _NEEDED if name not in table_names(connection)]:
            raise file.error(f"the database is incomplete: it has no {missing[0]} view")
        symbols, agents = _symbols(file, connection), _agents(connection)
        dispatch_file.loaded_counts = {(symbol.vgprs, symbol.accum) for symbol in symbols.values()}
        shapes: dict[_Key, Shape] = {}
        nameless = 0
        for row in connection.execute(
            f"""SELECT {_KEY}, COUNT(*), COUNT({_TIME}), SUM({_TIME}), MIN(NULLIF({_GROUPS}, 0)), MAX({_GROUPS})
            FROM rocpd_kernel_dispatch K GROUP BY {_KEY} ORDER BY MIN(K.id)"""
        ):
            key, (count, timed, time, fewest, most) = row[:_KEY_LENGTH], row[_KEY_LENGTH:]
            kernel, agent, group, lds, scratch, guid = key
            if (kernel, guid) not in symbols:
                nameless += count
                continue
            label, gpu = agents.get((agent, guid), (None, None))
            shapes[key] = shape = symbols[kernel, guid]._replace(
                agent=label,
                gpu=gpu,
                group=_checked(file, "workgroup_size", group or 0, LARGEST_GROUP, least=1) or 0,
                lds=_checked(file, "group_segment_size", lds, LIMITS["lds"]),
                scratch=_checked(file, "private_segment_size", scratch, LIMITS["scratch"]),
            )
            grids = (_checked(file, "grid_size", groups, 1 << 62) for groups in (fewest, most))
            dispatch_file.totals(shape).add(count, timed, _checked(file, "end", time, 1 << 63), *grids)
            keys.setdefault(shape, []).append(key)
        if _counter_names(connection):
            dispatch_file.counter_columns = 1
            _add_counters(connection, dispatch_file, shapes)
    if nameless:
        dispatch_file.warnings.append(
            f"{file.path.name} is incomplete: {counted(nameless, 'row')} of dispatches with no kernel symbol left out."
        )
    return dispatch_file


def _checked(file: InputFile, column: str, value: object, most: int, least: int = 0) -> int | None:
    if value is None or (isinstance(value, int) and least <= value <= most):
        return value
    raise file.error(f"column {column}: {value!r:.60} is not a whole number between {least} and {most:,}")


def _symbols(file: InputFile, connection: sqlite3.Connection) -> dict[_Key, Shape]:
    symbols = {}
    for number, guid, mangled, shown, vgprs, accum, sgprs, lds in connection.execute(
        """SELECT id, guid, kernel_name, display_name, arch_vgpr_count, accum_vgpr_count, sgpr_count,
        group_segment_size FROM rocpd_info_kernel_symbol"""
    ):
        if isinstance(name := mangled or shown, str):
            symbols[number, guid] = Shape(
                name=name,
                agent=None,
                group=0,
                lds=None,
                scratch=None,
                vgprs=_checked(file, "arch_vgpr_count", vgprs, LIMITS["vgprs"]),
                accum=_checked(file, "accum_vgpr_count", accum, LIMITS["accum"]),
                sgprs=_checked(file, "sgpr_count", sgprs, LIMITS["sgprs"]),
                wave=None,
                static_lds=_checked(file, "group_segment_size", lds, LIMITS["lds"]),
            )
    return symbols


def _agents(connection: sqlite3.Connection) -> dict[_Key, tuple[str, Gpu | None]]:
    query = "SELECT id, guid, logical_index, name, product_name, extdata FROM rocpd_info_agent WHERE type = 'GPU'"
    return {
        (number, guid): (
            f"Agent {number if index is None else index}",
            _gpu(str(name), str(product or ""), data) if name else None,
        )
        for number, guid, index, name, product, data in connection.execute(query)
    }


def _gpu(target: str, product: str, extdata: Any) -> Gpu:
    clock = credible_clock(_figure(extdata, "max_engine_clk_fcompute"))
    return Gpu(target, product, _figure(extdata, "cu_count"), _figure(extdata, "num_xcc"), clock)


def _figure(extdata: Any, name: str) -> int | None:
    with suppress(ValueError, TypeError, KeyError, RecursionError):
        value = json.loads(extdata)[name]
        if type(value) is int and 0 < value <= MOST_CUS:
            return value
    return None


def _counter_names(connection: sqlite3.Connection) -> frozenset[str]:
    if not table_names(connection) >= _COUNTER_VIEWS:
        return frozenset()
    query = "SELECT name FROM rocpd_info_pmc WHERE id IN (SELECT pmc_id FROM rocpd_pmc_event LIMIT 10000)"
    return frozenset(name for (name,) in connection.execute(query))


def _with_counters(readings: str, dispatches: str) -> str:
    return f"""{readings} E JOIN rocpd_info_pmc P ON P.id = E.pmc_id AND P.guid = E.guid
        JOIN {dispatches} K ON K.event_id = E.event_id AND K.guid = E.guid"""


def _add_counters(connection: sqlite3.Connection, dispatch_file: DispatchFile, shapes: dict[_Key, Shape]) -> None:
    """A counter has a row for each hardware block that counts it."""
    spellings = (*USED_COUNTERS, "FETCHSIZE", "WRITESIZE")
    wanted = f"UPPER(name) IN ({', '.join(map(repr, spellings))})"
    readings = f"""(SELECT event_id, pmc_id, guid, TOTAL(value) AS value FROM rocpd_pmc_event
        WHERE pmc_id IN (SELECT id FROM rocpd_info_pmc WHERE {wanted}) GROUP BY event_id, pmc_id, guid)"""
    is_percent = f"UPPER(P.name) IN ({', '.join(map(repr, sorted(PERCENT_COUNTERS)))})"
    weight = f"CASE WHEN {is_percent} THEN COALESCE({_TIME}, 1) ELSE 1 END"
    possible = f"(NOT {is_percent} OR E.value BETWEEN 0 AND {MOST_CREDIBLE})"
    sums = f"TOTAL({possible} * {weight} * E.value), TOTAL({possible} * {weight}), TOTAL((NOT {possible}) * {weight})"
    for row in connection.execute(
        f"""SELECT {_KEY}, UPPER(P.name), {sums}
        FROM {_with_counters(readings, "rocpd_kernel_dispatch")} WHERE {wanted} GROUP BY {_KEY}, P.name"""
    ):
        if shape := shapes.get(row[:_KEY_LENGTH]):
            dispatch_file.totals(shape).add_counter(used_name(row[-4]) or row[-4], *(total or 0 for total in row[-3:]))


def preview(file: InputFile) -> Preview:
    with open_database(file) as connection:
        rows = connection.execute(
            f"""SELECT K.dispatch_id, K.start, {_GRID}, {_GROUP}, S.arch_vgpr_count, S.display_name
            FROM (SELECT * FROM rocpd_kernel_dispatch LIMIT {SAMPLE_LINES}) K
            JOIN rocpd_info_kernel_symbol S ON S.id = K.kernel_id AND S.guid = K.guid"""
        )
        openings = tuple(Opening(row[0], row[1], row[2:5], row[5]) for row in rows)
        return Preview(openings, _counter_names(connection))


@dataclass(frozen=True)
class _Launches:
    path: Path
    data: bytes | None
    keys: dict[Shape, list[_Key]]

    def __call__(self, shape: Shape, limit: int) -> list[Dispatch]:
        found: list[Dispatch] = []
        try:
            with open_database(InputFile(self.path, self.data)) as connection:
                for key in self.keys[shape]:
                    found += _dispatches(connection, key, limit - len(found))
        except OSError as error:
            raise InputError(f"{self.path}: {error.strerror or error}") from error
        return found


def _dispatches(connection: sqlite3.Connection, key: _Key, limit: int) -> Sequence[Dispatch]:
    chosen = f"SELECT * FROM rocpd_kernel_dispatch K WHERE ({_KEY}) IS ({', '.join('?' * _KEY_LENGTH)}) LIMIT ?"
    counters: dict[int, dict[str, float]] = {}
    if _counter_names(connection):
        source = _with_counters("rocpd_pmc_event", f"({chosen})")
        query = f"SELECT K.id, P.name, TOTAL(E.value) FROM {source} GROUP BY K.id, P.name"
        for number, name, value in connection.execute(query, (*key, limit)):
            counters.setdefault(number, {})[name] = value
    rows = connection.execute(f"SELECT K.id, K.dispatch_id, {_TIME}, {_GRID} FROM ({chosen}) K", (*key, limit))
    return [Dispatch(order, time, grid or None, counters.get(number, {})) for number, order, time, grid in rows]
