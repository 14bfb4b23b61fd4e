"""A dispatch table's rows one at a time: numbers in any spelling, and rows that were cut short."""

import csv
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from math import prod

from viewer.model.errors import InputError
from viewer.readers.input_file import InputFile
from viewer.readers.numbers import LARGEST, parse_integer, parse_number
from viewer.readers.rocm.dispatch_file import LARGEST_GROUP, LIMITS, Opening, Preview
from viewer.readers.rocm.layout import AXES, Layout
from viewer.readers.tables import column_key, table_mark

TEXT_FIELDS = ("name", "agent", "process", "counter")
TIME_FIELDS = ("queued", "start", "end", "duration")
GROUP_FIELDS = ("group", *(f"group_{axis}" for axis in AXES))
SAMPLE_LINES = 200

_EXPONENT_FORM = re.compile(r"([\d.,]+)[eE]\+?(\d+)")
# A spreadsheet keeps six digits of a timestamp. A float's shortest spelling keeps at least this many.
_ENOUGH_DIGITS = 13

Value = str | int | float | None


def bounds(field: str) -> tuple[int, int]:
    return (1, LARGEST_GROUP) if field in GROUP_FIELDS else (0, LIMITS.get(field, LARGEST))


def split(line: str, layout: Layout) -> list[str]:
    try:
        return next(csv.reader([line], delimiter=layout.header.separator, skipinitialspace=True), [])
    except csv.Error:
        return [line]


def first_rows(file: InputFile, layout: Layout) -> list[list[str]]:
    start = layout.header.line
    lines = file.head_text.split("\n", start + SAMPLE_LINES)[start : start + SAMPLE_LINES]
    return [split(line, layout) for line in lines]


def mark_of(file: InputFile, layout: Layout) -> str | None:
    return table_mark(layout.header.separator, [cells[:40] + cells[-10:] for cells in first_rows(file, layout)])


def is_filler(cells: Sequence[str], layout: Layout) -> bool:
    """An empty row, or the header again."""
    name = layout.fields["name"]
    return not any(map(str.strip, cells)) or (name < len(cells) and column_key(cells[name][:40]) == "kernelname")


def is_whole(cells: Sequence[str], layout: Layout) -> bool:
    needed = ("name", *layout.sizes("group"))
    return len(cells) >= layout.width and all(cells[layout.fields[field]].strip() for field in needed)


def value_of(field: str, cell: str, mark: str | None) -> Value:
    """Raises ValueError, which says what is wrong with the cell."""
    cell = cell.strip()
    if field in TEXT_FIELDS:
        return cell or None
    return _number(field, cell, mark)


@lru_cache(maxsize=4096)
def _number(field: str, cell: str, mark: str | None) -> int | None:
    if field in TIME_FIELDS:
        return _time(field, cell, mark)
    value = parse_integer(cell, mark)
    least, most = bounds(field)
    if value is not None and not least <= value <= most:
        raise ValueError(f"{value} is not between {least} and {most:,}")
    return value


def _time(field: str, cell: str, mark: str | None) -> int | None:
    if cell.isascii() and cell.isdigit():
        return parse_integer(cell)
    if field == "duration" and cell.startswith("-"):  # rocprof subtracts whatever timestamps it got
        return None
    value = parse_number(cell, mark)
    if value is None:
        return None
    rounded = _EXPONENT_FORM.fullmatch(cell)
    if rounded and field != "duration" and len(rounded[1]) <= min(_ENOUGH_DIGITS, int(rounded[2])):
        return None
    return int(value)


def ends_cut(lines: Sequence[str], layout: Layout, has_line_end: bool) -> bool:
    """Whether the last of a file's last lines stops short, even if only inside its last cell.

    Editors and spreadsheets drop the final line end too, so its absence alone proves nothing.
    """
    *earlier, last = (split(line, layout) for line in lines)
    if is_filler(last, layout):
        return False
    if not is_whole(last, layout) or lines[-1].count('"') % 2:
        return True
    column, name = layout.width - 1, layout.fields["name"]
    cell = last[column].strip()
    earlier = [cells for cells in earlier if is_whole(cells, layout) and not is_filler(cells, layout)]
    above = [cells[column].strip() for cells in earlier]
    if not cell:
        return all(above) and (bool(above) or not has_line_end)
    if has_line_end or lines[-1].rstrip().endswith('"') or any(last[column + 1 :]):
        return False
    if (verdict := _time_is_cut(last, layout)) is not None:
        return verdict
    if len(decimals := {len(each.partition(".")[2]) for each in above}) == 1 and decimals != {0}:
        return len(cell.partition(".")[2]) < decimals.pop()
    alike = {cells[column].strip() for cells in earlier if cells[name] == last[name]}
    return cell not in alike and any(each.startswith(cell) for each in alike)


def _time_is_cut(cells: Sequence[str], layout: Layout) -> bool | None:
    """None unless the last column is a time, which the row's other times vouch for."""
    if not {"start", "end"} <= layout.fields.keys():
        return None
    cell, start, end = (cells[i].strip() for i in (layout.width - 1, layout.fields["start"], layout.fields["end"]))
    if not start.isdecimal() or len(start) > 20:
        return None
    if layout.fields.get("duration") == layout.width - 1:
        return len(cell) < len(str(int(end) - int(start))) if end.isdecimal() and len(end) <= 20 else None
    if column_key(layout.header.titles[layout.width - 1]) in ("endtimestamp", "endns", "completens"):
        return len(cell) < len(start)
    return None


def parsed_row(
    file: InputFile, layout: Layout, fields: Sequence[str], cells: Sequence[str], line: int, mark: str | None
) -> list[Value]:
    if any(map(str.strip, cells[len(layout.header.titles) :])):
        raise file.error(f"line {line}: has more cells than the header; a kernel name may have lost its quotes")
    values = []
    for field in fields:
        try:
            values.append(value_of(field, cells[layout.fields[field]], mark))
        except ValueError as error:
            raise file.error(f"line {line}, column {layout.title(field)}: {error}") from error
    return values


def preview(file: InputFile, layout: Layout) -> Preview:
    mark = mark_of(file, layout)
    fields = [field for field in layout.fields if field != "value"]
    openings, counters = [], set() if layout.is_long else set(layout.counter_columns())
    for cells in first_rows(file, layout):
        if is_whole(cells, layout) and not is_filler(cells, layout):
            with suppress(InputError):  # reading the file reports it
                values = dict(zip(fields, parsed_row(file, layout, fields, cells, 0, mark), strict=True))
                numbers = {field: value for field, value in values.items() if isinstance(value, int)}
                grid, group = (prod(numbers.get(f, 0) for f in layout.sizes(size)) for size in ("grid", "group"))
                launch = (grid, group, numbers.get("vgprs"))
                openings.append(Opening(numbers.get("dispatch"), numbers.get("start"), launch, str(values["name"])))
                counters.update([str(values["counter"])] if layout.is_long else [])
    return Preview(tuple(dict.fromkeys(openings)), frozenset(counters))
