"""The columns in which a list of kernels is shown to people, in any format."""

from collections.abc import Sequence
from typing import NamedTuple

from viewer.model.bottlenecks.bottleneck_words import help_cell, waits_cell
from viewer.model.bottlenecks.prospects import Listed
from viewer.model.gpus.device import common_terms, terms
from viewer.model.kernels.distinct_names import files_of_twins
from viewer.model.kernels.kernel import Kernel, by_resources
from viewer.model.kernels.libraries import library_of
from viewer.model.occupancy.guesses import built_for, occupancy_words
from viewer.model.occupancy.result import occupancy
from viewer.model.occupancy.verdict import limiter_cell
from viewer.model.wording import capitalised, duration, number, percent


class _Cells(NamedTuple):
    device: str
    gpu: str
    registers: str
    agprs: str
    sgprs: str
    lds: str
    scratch: str
    spills: str
    group_size: str
    cluster_size: str
    tensor_columns: str
    waves: str
    occupancy: str
    recorded: str
    limiter: str
    built_for: str
    launch_place: str
    build_place: str
    compiler: str


def kernel_columns(listing: Sequence[Listed]) -> tuple[list[str], list[list[str]]]:
    """Titles and rows of text. A question mark is an unknown value; a column that says nothing is left out."""
    if not listing:
        return [], []
    kernels = [kernel for _, kernel, _ in listing]
    words = common_terms(kernel.device for kernel in kernels)
    findings = [finding for _, _, finding in listing] if any(kernel.activity for kernel in kernels) else []
    files = files_of_twins(kernels)
    own = dict(zip(_Cells._fields, zip(*map(_resource_cells, kernels), strict=True), strict=True))

    def if_any(column: Sequence[str]) -> Sequence[str]:
        return column if set(column) - {"–", "0"} else ()

    columns = {
        "Kernel": [label for label, _, _ in listing],
        "Device": own["device"],
        "GPU": own["gpu"],
        capitalised(words.registers): own["registers"],
        "AGPRs": if_any(own["agprs"]),
        "SGPRs": if_any(own["sgprs"]),
        capitalised(words.lds): own["lds"],
        capitalised(words.scratch): if_any(own["scratch"]),
        "Spills": if_any(own["spills"]),
        capitalised(words.group): own["group_size"],
        "Cluster": if_any(own["cluster_size"]),
        "Tensor columns": if_any(own["tensor_columns"]),
        f"{capitalised(words.wave)}s/{words.cu}": own["waves"],
        "Occupancy": own["occupancy"],
        "Recorded": own["recorded"],
        "Achieved": [_percent(kernel.achieved_occupancy) for kernel in kernels],
        "Limited by": own["limiter"],
        "Built for": own["built_for"],
        "File": [files.get((kernel.name, kernel.source_path), "") for kernel in kernels],
        "Launch read at": own["launch_place"],
        "Flags from": own["build_place"],
        "Built with": _differing_flags(kernels),
        "Waits on": [waits_cell(each) for each in findings],
        f"Gain from {words.wave}s": [help_cell(each) for each in findings],
        "Library": [library_of(kernel) or "" for kernel in kernels],
        "Launches": if_any([_amount(kernel.dispatches, "–") for kernel in kernels]),
        "Time": ["" if kernel.time_ns is None else duration(kernel.time_ns) for kernel in kernels],
        "Compiler": own["compiler"],
    }
    shown = {title: cells for title, cells in columns.items() if any(cells)}
    return list(shown), list(map(list, zip(*shown.values(), strict=True)))


def _differing_flags(kernels: Sequence[Kernel]) -> list[str]:
    """They tell apart the kernels of one text that a recorded program built in several ways."""

    def flags(kernel: Kernel) -> list[str]:
        return (kernel.compiler_flags or "").split() if kernel.build_basis == "recording" else []

    shared: dict[object, set[str]] = {}
    for kernel in filter(flags, kernels):
        shared.setdefault((kernel.source_path, kernel.target), set(flags(kernel))).intersection_update(flags(kernel))
    return [
        " ".join(flag for flag in flags(each) if flag not in shared[each.source_path, each.target]) for each in kernels
    ]


@by_resources
def _resource_cells(kernel: Kernel) -> _Cells:
    result = occupancy(kernel)
    return _Cells(
        device=f"{kernel.device_label} what-if" if kernel.what_if_from else kernel.device_label,
        gpu=kernel.gpu or "",
        registers=_amount(kernel.registers, "?"),
        agprs=_amount(kernel.agprs, "–"),
        sgprs=_amount(kernel.sgprs, "–"),
        lds=_amount(kernel.lds, "?"),
        scratch=_amount(kernel.scratch, "–"),
        spills=_amount(kernel.spills, "–"),
        group_size=number(kernel.group_size),
        cluster_size=_amount(kernel.cluster_size, "?" if kernel.cluster_size_is_open else "–"),
        tensor_columns=_amount(kernel.tensor_columns, "?" if kernel.tensor_columns_are_open else "–"),
        waves=number(result.waves_per_cu) if result else "?",
        occupancy=occupancy_words(kernel, result) if result else "?",
        recorded=_percent(kernel.recorded_occupancy),
        limiter=limiter_cell(kernel, result) or "nothing",
        built_for=built_for(kernel),
        launch_place=kernel.launch_place or "",
        build_place=kernel.build_place or "",
        compiler=kernel.compiler or "",
    )


def _amount(value: int | None, unknown: str) -> str:
    return unknown if value is None else number(value)


def _percent(value: float | None) -> str:
    return "" if value is None else percent(value)


def amounts_line(kernel: Kernel) -> str:
    """What the kernel is known to use, such as "100 VGPRs · 8,192 bytes of LDS · groups of 256"."""
    words = terms(kernel.device)
    names = ("registers", "agprs", "sgprs", "tensor_columns")
    parts = [f"{count:,} {words.of(name)}" for name in names if (count := getattr(kernel, name))]
    sizes = ((kernel.lds, words.lds), (kernel.scratch, words.scratch), (kernel.spills, "spills"))
    parts += [f"{size:,} bytes of {word}" for size, word in sizes if size]
    assumed = " (assumed)" if kernel.size_is_guessed else ""
    parts.append(f"{words.group}s of {kernel.group_size:,}{assumed}")
    return " · ".join((*parts, f"clusters of {kernel.cluster_size}") if kernel.cluster_size else parts)
