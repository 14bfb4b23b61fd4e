"""One list of kernels from the files of a run, each dispatch counted once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from typing import NamedTuple

from viewer.model.kernels.kernel import Dispatch, Kernel, LaunchSource
from viewer.model.kernels.notes import Note
from viewer.model.kernels.session import merge_kernels
from viewer.readers.input_file import Progress
from viewer.readers.rocm.activity import Counts
from viewer.readers.rocm.corrections import Correction, Gfx950Counts, gfx950_counts
from viewer.readers.rocm.dispatch_file import DispatchFile, Shape, Totals
from viewer.readers.rocm.gpus import Gpu
from viewer.readers.rocm.layout import ROCPROF_V3
from viewer.readers.symbols import name_and_symbol

GpuFinder = Callable[[DispatchFile, Shape], Gpu | None]

_NO_REGISTERS = Note(
    "no-registers",
    "The profile has no register counts for this kernel. Record with `rocprofv3 --pmc SQ_WAVES`, "
    "or with `--kernel-trace` in ROCm 7 or later.",
)
_NO_DYNAMIC_LDS = Note(
    "no-dynamic-lds",
    "rocprofv3's CSV leaves out dynamic LDS. Its database (--output-format rocpd) has the whole amount.",
)


class _Source(NamedTuple):
    dispatch_file: DispatchFile
    shape: Shape
    totals: Totals


def _worth(dispatch_file: DispatchFile) -> tuple[int, ...]:
    """Most dispatches first; then the whole LDS, times and registers."""
    totals = dispatch_file.shapes.values()
    return (
        sum(each.dispatches for each in totals),
        not dispatch_file.lds_is_static,
        any(each.timed for each in totals),
        any(shape.vgprs for shape in dispatch_file.shapes),
        # rocprofv3's trace has times that no counting slowed. rocprof-compute's joined table has every counter.
        -dispatch_file.counter_columns if dispatch_file.tool == ROCPROF_V3 else dispatch_file.counter_columns,
    )


def joined_kernels(
    dispatch_files: Sequence[DispatchFile], find_gpu: GpuFinder, progress: Progress
) -> tuple[Kernel, ...]:
    names = cache(name_and_symbol)
    main, *others = sorted(dispatch_files, key=_worth, reverse=True)
    sources = [_Source(main, *item) for item in main.shapes.items()]
    alike: dict[tuple[str, int], list[_Source]] = {}
    listed = {names(shape.name)[0] for shape in main.shapes}
    for dispatch_file in others:
        for shape, totals in dispatch_file.shapes.items():
            alike.setdefault((names(shape.name)[0], shape.group), []).append(_Source(dispatch_file, shape, totals))
        # Each of rocprofv3's passes can have a kernel filter of its own.
        if (
            dispatch_file.tool == ROCPROF_V3
            and dispatch_file.counter_columns
            and dispatch_file.lds_is_static == main.lds_is_static
        ):
            unlisted = [item for item in dispatch_file.shapes.items() if names(item[0].name)[0] not in listed]
            sources += [_Source(dispatch_file, *item) for item in unlisted]
            listed.update(names(shape.name)[0] for shape, _ in unlisted)
    verdict = gfx950_counts(_register_counts(dispatch_files, find_gpu))
    several_gpus = len({source.shape.agent for source in sources}) > 1
    devices = cache(Gpu.device)
    kernels = []
    for index, source in enumerate(sources):
        if index % 1000 == 0:
            progress(index / len(sources))
        name, symbol = names(source.shape.name)
        same = [each for each in alike.get((name, source.shape.group), ()) if _is_same_kernel(source, each)]
        gpu = find_gpu(source.dispatch_file, source.shape)
        kernel = _stated(source, same, name, symbol, source.shape.agent if several_gpus else None)
        correction = _correction(source, same, verdict, gpu)
        if device := gpu and devices(gpu):
            kernels.append(correction(kernel, device))
        else:
            kernels.append(correction.pending(replace(kernel, unknown_device=gpu.target if gpu else None)))
    return merge_kernels(kernels)


def _register_counts(
    dispatch_files: Sequence[DispatchFile], find_gpu: GpuFinder
) -> Iterator[tuple[int | None, int | None]]:
    """Those that can come from a gfx950."""
    for dispatch_file in dispatch_files:
        gpus = {shape: find_gpu(dispatch_file, shape) for shape in dispatch_file.shapes}
        shapes = [shape for shape, gpu in gpus.items() if gpu is None or gpu.target.lower().startswith("gfx950")]
        yield from ((shape.vgprs, shape.accum) for shape in shapes)
        if len(shapes) == len(gpus):
            yield from dispatch_file.loaded_counts


def _is_same_kernel(one: _Source, other: _Source) -> bool:
    fields = ["agent", "vgprs", "accum", "sgprs"]
    forms = [(each.dispatch_file.lds_is_static, each.dispatch_file.lds_is_rounded) for each in (one, other)]
    if forms[0] == forms[1]:
        fields.append("lds")
    pairs = ((getattr(one.shape, name), getattr(other.shape, name)) for name in fields)
    return one.dispatch_file is not other.dispatch_file and all(a is None or b is None or a == b for a, b in pairs)


def _stated(source: _Source, same: Sequence[_Source], name: str, symbol: str | None, gpu: str | None) -> Kernel:
    dispatch_file, shape, totals = source
    notes = []
    counts = {(each.shape.vgprs, each.shape.accum, each.shape.sgprs) for each in same if each.shape.vgprs}
    vgprs, accum, sgprs = shape.vgprs, shape.accum, shape.sgprs
    if not vgprs and len(counts) == 1:
        vgprs, accum, sgprs = counts.pop()
    elif not vgprs:
        notes.append(_NO_REGISTERS)
    if dispatch_file.lds_is_static:
        notes.append(_NO_DYNAMIC_LDS)
    if 0 < totals.timed < totals.dispatches:
        text = "The time covers only {timed:,} of the {dispatches:,} dispatches. The others were not timed."
        notes.append(Note("partly-timed", text, timed=totals.timed, dispatches=totals.dispatches))
    dynamic = None if shape.lds is None or shape.static_lds is None else shape.lds - shape.static_lds
    counting = [partial(each.dispatch_file.launches, each.shape) for each in same if each.dispatch_file.counter_columns]
    return Kernel(
        name=name,
        symbol=symbol,
        gpu=gpu,
        registers=vgprs or None,
        agprs=accum if vgprs else None,
        sgprs=sgprs or None,
        lds=shape.lds,
        dynamic_lds=dynamic if dynamic and dynamic > 0 else None,
        dynamic_lds_unknown=dispatch_file.lds_is_static,
        scratch=shape.scratch,
        group_size=shape.group,
        wave_size=shape.wave if shape.wave in (32, 64) else None,
        counts_are_allocations=bool(vgprs),
        dispatches=totals.dispatches,
        time_ns=totals.time_ns if totals.timed else None,
        grid_groups=totals.most_groups,
        smallest_grid_groups=totals.fewest_groups,
        notes=tuple(notes),
        launches=partial(_launches, partial(dispatch_file.launches, shape), counting),
    )


def _correction(source: _Source, same: Sequence[_Source], verdict: Gfx950Counts, gpu: Gpu | None) -> Correction:
    return Correction(
        counts_are_old=source.dispatch_file.counts_are_old,
        lds_is_rounded=source.dispatch_file.lds_is_rounded,
        gfx950=verdict,
        counts=_counts(source, same, gpu),
    )


def _counts(source: _Source, same: Sequence[_Source], gpu: Gpu | None) -> Counts:
    means: dict[str, float] = {}
    # Counters that one pass read together go best with each other.
    passes = sorted((source, *same), key=lambda each: len(each.totals.counters))
    for each in passes:
        means |= each.totals.counter_means()
    is_v3 = source.dispatch_file.tool == ROCPROF_V3
    # rocprofv3 gave four times the true MfmaUtil until shortly before it gained the accumulation column.
    if is_v3 and all(each.shape.accum is None for each in passes):
        means.pop("MFMAUTIL", None)
    # The trace may hold dispatches that a filter kept from being counted.
    timed = next((each.totals for each in reversed(passes) if each.totals.timed), None)
    return Counts(
        means=means,
        dispatches=source.totals.dispatches,
        time_ns=timed.time_ns / timed.timed if timed else None,
        gpu=gpu,
        faulty=max(each.totals.faulty_percent() for each in passes),
        ignores_dies=not is_v3,
    )


def _launches(main: LaunchSource, counting: Sequence[LaunchSource], limit: int) -> list[Dispatch]:
    """The main file's dispatches, with the counters that the other files have for them."""
    dispatches = list(main(limit))
    for source in counting:
        counters = {dispatch.order: dispatch.counters for dispatch in source(limit)}
        dispatches = [each._replace(counters={**counters.get(each.order, {}), **each.counters}) for each in dispatches]
    return dispatches
