"""Register pressure in the final code: where it peaks, what is live there, and how that explains the kernel's count."""

import threading
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from functools import reduce
from itertools import groupby
from operator import itemgetter, or_
from pathlib import Path
from typing import NamedTuple

from viewer.compilers.inputs.source_text import source_text
from viewer.compilers.inspection.probes import listing
from viewer.compilers.listing import Kind, Line, Listing, Place
from viewer.compilers.request import Build
from viewer.model.gpus import rules
from viewer.model.gpus.device import terms
from viewer.model.kernels.kernel import Kernel
from viewer.model.wording import counted
from viewer.tuning.registers.code_diff import opcode
from viewer.tuning.registers.live_values import Held, Role, held_at
from viewer.tuning.registers.loop_words import loop_sentences, spill_sentence
from viewer.tuning.sweeps.sweep import useful_caps

_UNROLLED_FROM = 4  # copies of one line's instruction
_MOST_NAMES = 4
_ROLE_WORDS = {
    Role.LOADS: "the loads of {}",
    Role.ADDRESSES: "the addresses for {}",
    Role.RESULTS: "the results of {}",
    Role.CONSTANTS: "constants or indexes for {}",
    Role.RELOADS: "values reloaded after a spill, for {}",
}


class Pressure(NamedTuple):
    kernel: Kernel
    listing: Listing
    live: Sequence[int]  # for each row of the listing
    rows: Mapping[Place, Sequence[int]]  # of each line's instructions, and those of what it calls
    by_line: Mapping[Place, int]  # the most that are live on each line, or in what it calls
    spill_lines: Mapping[Place, frozenset[Kind]]
    peak_row: int
    peak_places: tuple[Place, ...]  # the innermost first
    held: Sequence[tuple[Held, str]]  # at the peak, each with its sentence
    registers: int  # the kernel's
    next_step: int | None  # the count that gains waves, if any does
    # These take a pass over the whole listing, which the window's thread has no time for.
    live_by_file: Mapping[Path, Mapping[int, int]]  # `by_line`, by file and line
    spill_rows: Sequence[int]
    named: int  # how many registers the code uses anywhere
    instructions: int
    longest_text: int

    @property
    def peak(self) -> int:
        return self.live[self.peak_row] if self.live else 0

    @property
    def aim(self) -> int | None:
        """The peak that would give the next step, if the difference from the count stays as it is."""
        return self.next_step and max(1, self.peak - (self.registers - self.next_step))


def register_pressure(made: Build, kernel: Kernel, cancel: threading.Event | None = None) -> Pressure:
    """Where the toolchain cannot tell what is live, the listing alone says so. Raises InputError."""
    code = listing(made, kernel, cancel)
    counts: list[int] = []
    rows: dict[Place, list[int]] = {}
    by_line: dict[Place, int] = {}
    spill_lines: dict[Place, frozenset[Kind]] = {}
    nearest: tuple[Place, ...] = ()
    best, peak_row, peak_places = (-1, False), 0, nearest
    for row, line in enumerate(code.lines):
        if line.kind is Kind.LABEL:
            counts.append(counts[-1] if counts else 0)
            continue
        live, nearest = line.live.bit_count(), line.places or nearest
        counts.append(live)
        for place in line.places:
            rows.setdefault(place, []).append(row)
        for place in nearest if code.has_live else ():
            by_line[place] = max(by_line.get(place, 0), live)
        if line.kind in (Kind.SPILL, Kind.RELOAD) and nearest:
            spill_lines[nearest[0]] = spill_lines.get(nearest[0], frozenset()) | {line.kind}
        if (live, bool(line.places)) > best:
            best, peak_row, peak_places = (live, bool(line.places)), row, nearest
    count = rules.combined_registers(kernel.unit, kernel.demand) if kernel.unit else 0
    held = (
        [(each, _held_sentence(made, kernel, code.lines, each, peak_places)) for each in held_at(code.lines, peak_row)]
        if code.has_live
        else []
    )
    by_line = dict(sorted(by_line.items()))
    step = next((cap for cap in useful_caps(kernel) if cap < count), None)
    return Pressure(
        kernel,
        code,
        counts,
        rows,
        by_line,
        spill_lines,
        peak_row,
        peak_places,
        held,
        count,
        step,
        live_by_file={
            path: {place.line: by_line[place] for place in own} for path, own in groupby(by_line, itemgetter(0))
        },
        spill_rows=[row for row, line in enumerate(code.lines) if line.kind is Kind.SPILL],
        named=reduce(or_, [line.live for line in code.lines], 0).bit_count(),
        instructions=code.instruction_count,
        longest_text=max((len(line.text) for line in code.lines), default=0),
    )


def _held_sentence(made: Build, kernel: Kernel, lines: list[Line], held: Held, peak: Sequence[Place]) -> str:
    word = terms(kernel.device).registers
    subject = f"1 {word.removesuffix('s')} holds" if held.registers == 1 else f"{held.registers} {word} hold"
    if held.role is Role.INPUTS:
        return f"{subject} the thread's index"
    place = _place_words(held.place, peak)
    what = _ROLE_WORDS[held.role].format(f"code near {place}" if held.is_near and held.place else place)
    if held.variables:
        names = ", ".join(held.variables[:_MOST_NAMES])
        is_most = 2 * sum(lines[row].variable is not None for row in held.rows) > len(held.rows)
        what += f" ({names})" if is_most else f" (among them {names})"
    copies = max(Counter(opcode(lines[row].text) for row in held.rows).values(), default=0)
    if held.place and not held.is_near and copies >= _UNROLLED_FROM and _is_in_a_loop(made, held.place):
        what += f", unrolled: {len(held.rows)} at once"
    return f"{subject} {what}"


def _place_words(place: Place | None, peak: Sequence[Place]) -> str:
    """The peak's own file has just been named."""
    if place is None:
        return "no line"
    return f"line {place.line}" if peak and place.path == peak[0].path else str(place)


def _is_in_a_loop(made: Build, place: Place) -> bool:
    loops = made.request.language.loops(source_text(made.exact_request, place.path))
    return any(loop.line <= place.line <= loop.last_line for loop in loops)


def peak_sentence(pressure: Pressure) -> str:
    if not pressure.listing.has_live:
        return f"{pressure.kernel.compiler} does not tell which registers are live on {pressure.kernel.device_label}."
    own, *calls = pressure.peak_places or (None,)
    helper = pressure.listing.lines[pressure.peak_row].helper
    where = f"{f' in the {helper}' if helper else ''} at {own}" if own else ""
    if own and calls:
        names = (_place_words(each, [own]) for each in calls[-2:])
        where += f", called from {', from '.join(names)}"
    return f"The peak is {pressure.peak} live {terms(pressure.kernel.device).registers}{where}."


def explanations(pressure: Pressure) -> Iterator[str]:
    """From the peak to the kernel's count, and to the next step."""
    kernel, code, words = pressure.kernel, pressure.listing, terms(pressure.kernel.device)
    if code.has_live and (rest := pressure.registers - pressure.peak) > 0:
        causes = " ".join(_causes(pressure, rest))
        yield f"The kernel gets {pressure.registers} {words.registers}, {rest} more than the peak. {causes}"
    if kernel.agprs and code.has_live:
        yield "VGPRs and AGPRs are counted together."
    if kernel.spills:
        stores = len(pressure.spill_rows)
        yield f"Spilled values are not counted. The code has {counted(stores, 'spill store')}."
        yield spill_sentence(code.loops or ())
    if pressure.next_step and code.has_live:
        yield f"More {words.wave}s fit at {pressure.next_step}, so aim for a peak of about {pressure.aim}."
    yield from loop_sentences(code.loops or (), kernel)
    yield from code.notes


def _causes(pressure: Pressure, rest: int) -> Iterator[str]:
    reserved = min(rest, pressure.listing.reserved)
    scattered = min(rest - reserved, pressure.named - pressure.peak)
    if reserved:
        yield f"The hardware reserves {reserved} of them."
    if scattered:
        yield f"Gaps take {scattered} of them: a value keeps its register, and a wide one needs neighbouring registers."
    if unnamed := rest - reserved - scattered:
        yield f"The compiler adds {unnamed} that the code never uses, for alignment or for calls."
