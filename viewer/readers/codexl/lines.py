"""The text layout that both of the old profilers' files share, and its defects."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import chain, islice

from viewer.readers.input_file import InputFile, Progress
from viewer.readers.tables import SEPARATORS, Header, Row, column_key, header_of, lines_of, split_line, table_mark

SIZE_LIMIT = 1 << 30
_SAMPLE_ROWS = 500
_SIZE = re.compile(r"\{[\d\s;,]{1,80}\}")
# These escapes end in a semicolon, so they stand as private-use characters until the row is split.
_ESCAPES = {"&comma;": ("\ue000", ","), "&nbsp;": ("\ue001", " ")}


@dataclass
class Layout:
    """What was found beside the rows."""

    settings: dict[str, str] = field(default_factory=dict)
    skipped: int = 0
    cut_off: bool = False


def decoded(name: str) -> str:
    for stand_in, character in _ESCAPES.values():
        name = name.replace(stand_in, character)
    return name


def dispatch_rows(file: InputFile, first: Header, layout: Layout, progress: Progress) -> Iterator[Row]:
    """Rows under the nearest column line above them, since pasted-together runs each bring their own."""
    file.require_at_most(SIZE_LIMIT)
    found = _cells(file, first, layout, progress)
    sample = list(islice(found, _SAMPLE_ROWS))
    # These profilers never group digits, so a point is a decimal point unless the rows prove otherwise.
    mark = table_mark(first.separator, [cells for _, _, cells in sample])
    for header, line, cells in chain(sample, found):
        yield Row(file, header, line, cells, mark or ("," if any("," in cell for cell in cells[1:]) else "."))


def _cells(
    file: InputFile, header: Header, layout: Layout, progress: Progress
) -> Iterator[tuple[Header, int, list[str]]]:
    first_line, first_key = header.line, column_key(header.titles[0])
    for number, line in enumerate(lines_of(file, progress), 1):
        text = line.strip().removeprefix("\ufeff")
        if text.lstrip('"').startswith("#"):
            key, _, value = text.lstrip('"# ').partition("=")
            layout.settings.setdefault(key.strip(), value.rstrip(',;\t" '))
        elif number > first_line and text.strip(f'{SEPARATORS}" '):
            separator, cells = _split(line.rstrip("\n"), header)
            if first_key and column_key(cells[0][:100]) == first_key:
                header = header_of(number, separator, cells)
            elif not line.endswith("\n") and 1 < len(cells) < len(header.titles) - header.titles.count(""):
                layout.cut_off = True
            else:
                yield header, number, cells


def _split(line: str, header: Header) -> tuple[str, list[str]]:
    """RCP can separate the column line with commas and the rows with semicolons, so each row decides for itself."""
    for escape, (stand_in, _) in _ESCAPES.items():
        line = line.replace(escape, stand_in)
    line = _SIZE.sub(lambda size: size[0].replace(";", " ").replace(",", " "), line)
    separator, cells = header.separator, split_line(line, header.separator)
    if len(cells) >= len(header.titles) and any(cells[1:]):
        return separator, cells
    # A spreadsheet saves such a row back as one cell.
    line = line if any(cells[1:]) else cells[0]
    return max(((each, split_line(line, each) or [""]) for each in SEPARATORS), key=lambda split: len(split[1]))
