"""Register pressure as text, and as entries of the JSON document."""

from collections.abc import Iterator
from functools import cache
from typing import Any

from viewer.compilers.inputs.source_text import source_text
from viewer.compilers.listing import Kind, Line, Place
from viewer.compilers.locating import relative_to
from viewer.compilers.paths import real_path
from viewer.compilers.request import Build
from viewer.exports.text import aligned, printable
from viewer.model.kernels.names import short_name
from viewer.model.occupancy.verdict import verdict
from viewer.storage.entries import to_entry
from viewer.tuning.registers.loop_words import loop_entries
from viewer.tuning.registers.pressure import Pressure, explanations, peak_sentence

_MOST_HELD = 8


def pressure_entry(made: Build, pressure: Pressure, with_assembly: bool) -> dict[str, Any]:
    @cache
    def at(place: Place | None) -> dict[str, Any]:
        return {
            "path": place and relative_to(made.request.unit.root, real_path(place.path)),
            "line": place and place.line,
        }

    code = pressure.listing
    entry = to_entry(pressure.kernel)
    entry["lines"] = [at(place) | {"live_registers": live} for place, live in pressure.by_line.items()]
    entry["loops"] = None if code.loops is None else loop_entries(code.loops, made.request.unit.root)
    entry["peak"] = None
    if code.has_live:
        values = [
            at(held.place)
            | {"registers": held.registers, "kind": held.role.value, "variables": held.variables, "text": text}
            for held, text in pressure.held
        ]
        place = at(next(iter(pressure.peak_places), None))
        entry["peak"] = place | {
            "live_registers": pressure.peak,
            "values": values,
            "notes": list(explanations(pressure)),
        }
    if with_assembly:
        entry["assembly"] = [
            at(next(iter(line.places), None))
            | {
                "live_registers": line.live.bit_count() if code.has_live and line.kind is not Kind.LABEL else None,
                "spill": _spill_word(line) or None,
                "loop_depth": line.loop_depth,
                "text": line.text,
            }
            for line in code.lines
            if line.text
        ]
    return entry


def pressure_text(made: Build, pressure: Pressure, with_assembly: bool) -> str:

    kernel = pressure.kernel
    sentences = [
        f"{short_name(kernel.name)} on {kernel.device_label}: {verdict(kernel)}",
        peak_sentence(pressure),
        *(f"  {text}." for _, text in pressure.held[:_MOST_HELD]),
    ]
    if rest := sum(held.registers for held, _ in pressure.held[_MOST_HELD:]):
        sentences.append(f"  Other lines account for {rest}; --format json lists them.")
    heading = "".join(f"{printable(each)}\n" for each in (*sentences, *explanations(pressure)))
    rows = _instruction_rows(pressure) if with_assembly else _source_rows(made, pressure)
    return f"{heading}\n{aligned(('Line', 'Live', '', 'Instruction' if with_assembly else 'Source'), list(rows))}"


def _spill_word(line: Line) -> str:
    return line.kind.name.lower() if line.kind in (Kind.SPILL, Kind.RELOAD) else ""


def _instruction_rows(pressure: Pressure) -> Iterator[tuple[str, ...]]:

    for row, line in enumerate(pressure.listing.lines):
        if line.kind is not Kind.LABEL:
            live = str(line.live.bit_count()) if pressure.listing.has_live else ""
            yield (
                str(next(iter(line.places), "")),
                live,
                "peak" if live and row == pressure.peak_row else _spill_word(line),
                f"{'| ' * line.loop_depth or '  '}{line.text}",
            )
        elif line.text:
            yield "", "", "", line.text


def _source_rows(made: Build, pressure: Pressure) -> Iterator[tuple[str, ...]]:

    rows_of = cache(lambda path: source_text(made.exact_request, path).split("\n"))
    for place, live in pressure.by_line.items():
        marks = ["peak"] if place in pressure.peak_places else []
        marks += sorted((kind.name.lower() for kind in pressure.spill_lines.get(place, ())), reverse=True)
        yield (
            str(place),
            str(live),
            " ".join(marks),
            "".join(rows_of(place.path)[place.line - 1 : place.line]).expandtabs(4)[:120],
        )
