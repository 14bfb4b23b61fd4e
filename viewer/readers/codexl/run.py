"""One run of the profiler: finding its files and reading them together."""

import re
from collections.abc import Sequence
from functools import cache, reduce
from pathlib import Path
from typing import NamedTuple

from viewer.model.errors import InputError
from viewer.model.kernels.kernel import Dispatch
from viewer.model.kernels.session import Session
from viewer.model.wording import counted
from viewer.readers.codexl.activity import codexl_activity, with_card_sizes
from viewer.readers.codexl.joining import join
from viewer.readers.codexl.kernels import describe
from viewer.readers.codexl.lines import Layout, dispatch_rows
from viewer.readers.codexl.records import Configuration, Record, counter_records, occupancy_records
from viewer.readers.input_file import InputFile, Progress
from viewer.readers.opening import once
from viewer.readers.tables import Header, find_header
from viewer.readers.tally import Tally

COUNTERS, OCCUPANCY = ".csv", ".occupancy"
_PASS = re.compile(r"_pass\d+$")
_NEEDED = ("Device Name", "Number of VGPR used", "Amount of LDS used", "Work-group size")


class _Part(NamedTuple):
    path: Path
    records: list[Record]
    layout: Layout


def _header(file: InputFile) -> tuple[str, Header] | None:
    if header := find_header(file, "Method", "ExecutionOrder") or find_header(file, "Identifier", "ExecutionOrder"):
        return COUNTERS, header
    header = find_header(file, "Thread ID", "Kernel Name", "Max. number of wavefronts per CU")
    return (OCCUPANCY, header) if header else None


def kind_of(file: InputFile) -> str | None:
    found = _header(file)
    return found[0] if found else None


def _read_part(file: InputFile, progress: Progress) -> _Part:
    found = _header(file)
    assert found
    kind, header = found
    if kind == OCCUPANCY and (missing := [title for title in _NEEDED if not header.has(title)]):
        raise file.error(f"line {header.line}: the column '{missing[0]}' is missing")
    layout = Layout()
    rows = dispatch_rows(file, header, layout, progress)
    return _Part(file.path, list((counter_records if kind == COUNTERS else occupancy_records)(rows, layout)), layout)


def _run_name(path: Path) -> str:
    return _PASS.sub("", path.stem).lower()


class _Folder:
    """The files that may belong to a run, by name."""

    def __init__(self, folder: Path) -> None:
        self.paths = sorted(
            path for path in folder.iterdir() if path.suffix.lower() in (COUNTERS, OCCUPANCY) and path.is_file()
        )
        self.occupancy_files = sum(path.suffix.lower() == OCCUPANCY for path in self.paths)
        self.by_start: dict[str, list[Path]] = {}
        for path in self.paths:
            self.by_start.setdefault(_name_start(path), []).append(path)
        self.kind = cache(lambda path: kind_of(InputFile(path)))


def _name_start(path: Path) -> str:
    return _run_name(path).partition(".")[0]


def _companions(file: InputFile) -> tuple[list[Path], bool]:
    """The other files of the run, and whether their names say so or they are just the folder's only pair."""
    if file.data is not None:
        return [], True
    path, kind = file.path, kind_of(file)
    folder = once((_Folder, path.parent), lambda: _Folder(path.parent))
    near = [each for each in folder.by_start.get(_name_start(path), ()) if each != path]
    named = [each for each in near if _run_name(each) == _run_name(path) and folder.kind(each)]
    if any(folder.kind(each) != kind for each in named):
        return named, True
    alike = [each for each in near if each not in named and folder.kind(each)]
    only_pair = not alike and folder.occupancy_files == 1
    others = [each for each in folder.paths if each not in (path, *named) and folder.kind(each)] if only_pair else alike
    if len(set(map(_run_name, others))) == 1 and all(folder.kind(each) != kind for each in others):
        return named + others, not only_pair
    return named, True


def read_run(file: InputFile, progress: Progress) -> Session:
    own = _read_part(file, progress)
    parts, warnings = [own], []
    companions, by_name = _companions(file)
    names = {record.configuration.name for record in own.records}
    for companion in companions:
        try:
            part = _read_part(InputFile(companion), progress)
        except InputError as error:
            warnings.append(f"Left out {error}")
            continue
        if by_name or any(record.configuration.name in names for record in part.records):
            parts.append(part)
    # Counter files come first, so that the result is the same whichever file was opened.
    parts.sort(key=lambda part: (any(record.configuration.limits for record in part.records[:1]), part.path))
    records = reduce(join, (part.records for part in parts))
    if len(records) > max(len(part.records) for part in parts):
        warnings.append(
            f"Some dispatches in {' and '.join(part.path.name for part in parts)} do not match in registers, LDS or "
            "count, so the files may come from different builds. Those are listed from each file separately."
        )
    tally: Tally[Configuration] = Tally(file)
    for record in records:
        dispatch = Dispatch(record.order, record.time_ns, record.grid, record.counters)
        tally.add(record.configuration, dispatch, activity=codexl_activity(record.counters))
    try:
        kernels = tuple(map(with_card_sizes, tally.kernels(describe)))
    except InputError as error:
        raise file.error(str(error)) from error
    return Session(
        kernels=kernels,
        title=file.path.name if len(parts) == 1 else parts[0].path.stem,
        kind=_profiler(parts),
        paths=tuple(part.path for part in parts),
        warnings=(*warnings, *(warning for part in parts for warning in _left_out(part))),
    )


def _left_out(part: _Part) -> list[str]:
    found = []
    if part.layout.skipped:
        found.append(f"{part.path.name}: skipped {counted(part.layout.skipped, 'line')} with no dispatch.")
    if part.layout.cut_off:
        found.append(f"{part.path.name} is cut off: 1 incomplete row was left out.")
    return found


def _profiler(parts: Sequence[_Part]) -> str:
    version = next((found for part in parts if (found := part.layout.settings.get("ProfilerVersion"))), "")
    names = {"2": "APP Profiler", "3": "CodeXL", "4": "CodeXL", "5": "Radeon Compute Profiler"}
    return f"{names.get(version[:1], 'AMD profiler')} {version[:20]}".strip()
