"""Sweeps as text and as entries of the JSON document."""

from collections.abc import Iterator, Sequence
from typing import Any

from viewer.exports.columns import kernel_columns
from viewer.exports.text import aligned, printable
from viewer.model.bottlenecks.prospects import listing_of
from viewer.model.gpus.device import terms
from viewer.model.kernels.kernel import Kernel, noted
from viewer.model.kernels.names import short_name
from viewer.model.kernels.notes import Note
from viewer.model.occupancy.verdict import verdict
from viewer.model.wording import duration
from viewer.storage.entries import to_entry
from viewer.tuning.sweeps.sweep import UNTIMED, Point, measured_time

_FREE_GAIN = "gains, no spills"


def point_line(point: Point) -> str:
    results = (f"{short_name(kernel.name)}: {verdict(kernel)}" for kernel in point.kernels)
    return printable(f"{point.label}: {'failed' if point.error else '; '.join(results)}")


def sweep_entries(points: Sequence[Point], profiled: Sequence[Kernel] = ()) -> list[dict[str, Any]]:
    """One for each kernel of each build. A failed build has one with its error and no results."""
    entries = []
    for point in points:
        for kernel in point.kernels or ([_unbuilt(point)] if point.error else []):
            time = measured_time(kernel, profiled)
            if (gains := kernel in point.free_gains) and time is None:
                kernel = noted(kernel, Note("untimed", UNTIMED))
            own = {"build": point.label, "snippet": point.snippet, "gains_without_spills": gains}
            entries.append(to_entry(kernel) | own | {"time_per_launch_ns": time, "error": point.error})
    return entries


def _unbuilt(point: Point) -> Kernel:
    request = point.request
    name, cap = request.options.capped_kernel or request.path.name, request.options.max_registers
    return Kernel(
        name=name,
        device=request.device,
        max_registers=cap,
        notes=(Note("build-failed", "{error}", error=point.error or ""),),
    )


def sweep_text(points: Sequence[Point], profiled: Sequence[Kernel] = ()) -> str:
    """A table for each kernel on each GPU."""
    rows: dict[tuple[object, str], list[tuple[Point, Kernel]]] = {}
    for point in points:
        for kernel in point.kernels:
            rows.setdefault((point.request.unit.part or kernel.name, kernel.device_label), []).append((point, kernel))
    return "\n".join(_kernel_sweep_text(each, profiled) for each in rows.values())


def _kernel_sweep_text(rows: Sequence[tuple[Point, Kernel]], profiled: Sequence[Kernel]) -> str:
    first = rows[0][1]
    header, cells = kernel_columns(listing_of([kernel for _, kernel in rows]))
    times = [measured_time(kernel, profiled) for _, kernel in rows]
    columns = {
        "Build": [point.label for point, _ in rows],
        **{title: list(column) for title, *column in zip(header, *cells, strict=True)},
        "Time/launch": ["" if time is None else duration(time) for time in times],
        "Note": [_FREE_GAIN if kernel in point.free_gains else "" for point, kernel in rows],
        "To paste": [point.snippet or "" for point, _ in rows],
    }
    compilers = set(columns.pop("Compiler", ()))
    shown = {title: column for title, column in columns.items() if any(column) and title not in ("Kernel", "Device")}
    title = f"{short_name(first.name)} on {first.device_label}" + (f", {first.compiler}" if len(compilers) == 1 else "")
    lines = list(_conclusions(rows, times))
    table = aligned(list(shown), list(zip(*shown.values(), strict=True)))
    return f"{printable(title)}\n{table}" + "".join(f"{printable(line)}\n" for line in lines)


def _conclusions(rows: Sequence[tuple[Point, Kernel]], times: Sequence[float | None]) -> Iterator[str]:
    point, kernel = rows[0]
    words = terms(kernel.device)
    if len(rows) == 1 and point.is_uncapped:
        if kernel.runs_alone:
            yield "No cap was tried: this kernel is built to run alone on its SM."
        elif kernel.device and not kernel.device.family.takes_cap:
            yield "No cap was tried: the compiler for this chip has no register cap."
        else:
            yield f"No cap gains a {words.wave}: {verdict(kernel)}."
    elif len(rows) > 1 and None in times:
        yield UNTIMED
