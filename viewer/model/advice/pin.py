"""Holding a kernel down at exactly so many waves, with LDS that it does not use."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from viewer.model.advice.items import Dialect, Subject
from viewer.model.errors import InputError
from viewer.model.gpus import rules
from viewer.model.gpus.device import Device, round_up
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.names import short_name
from viewer.model.kernels.notes import Note
from viewer.model.occupancy.curves import curve
from viewer.model.occupancy.padding import registers_padded_for
from viewer.model.occupancy.result import occupancy
from viewer.model.occupancy.verdict import verdict
from viewer.model.occupancy.what_if import with_changes
from viewer.model.wording import listed, number


class Pin(NamedTuple):
    """Any extra LDS from `least_lds` to `most_lds` bytes per group gives the waves; `extra_lds` is the one to use."""

    waves_per_cu: float
    extra_lds: int
    least_lds: int
    most_lds: int
    kernel: Kernel  # with `extra_lds` added at launch
    language: str  # of the three texts below, each of which is None where it does not work or nothing is to add
    launch: str | None  # host code that adds it as dynamic LDS
    snippet: str | None  # for the top of the kernel's body
    attribute: str | None  # amdgpu_waves_per_eu, in place of any LDS
    notes: tuple[Note, ...]


def reachable_waves(kernel: Kernel) -> dict[float, tuple[int, int]]:
    """The least and most extra LDS for each count of waves per CU that it can give, from the highest count down."""
    result, steps = occupancy(kernel), curve(kernel, "lds")
    if result is None or steps is None or not result.waves_per_cu:
        return {}
    lds = kernel.demand.lds
    spans = ((waves, *steps.span_at(start)) for start, waves in zip(steps.starts, steps.waves, strict=True))
    return {
        waves: (max(0, first - lds), last - lds)
        for waves, first, last in spans
        if last >= lds and waves and (waves <= result.waves_per_cu or kernel.carve_out)
    }


def pin(kernel: Kernel, waves: float, language: Dialect) -> Pin:
    subject = Subject.of(kernel, language)
    if subject is None or not subject.waves:
        raise InputError(f"{short_name(kernel.name)} cannot be held down. {verdict(kernel)}.")
    if not language.runs_on(subject.device):
        raise InputError(f"{language.title} does not run on {subject.device.label}")
    reachable = reachable_waves(kernel)
    if waves not in reachable:
        raise InputError(_unreachable(subject, waves, list(reachable)))
    device, lds = subject.device, subject.demand.lds
    least, most = reachable[waves]
    # The whole of the least allocation holds even if the granule is finer; less of it may spare LLVM's padding.
    amounts = (rules.group_lds(device, lds + least) - device.lds_reserve - lds, round_up(least, 16))
    extra = least and min(most, max(amounts, key=lambda amount: min(waves, _waves_if_static(subject, amount))))
    dynamic = (kernel.dynamic_lds or 0) + extra
    padded = with_changes(kernel, {"lds": lds + extra})
    fits_statically = not _needs_opt_in(device, lds + extra - (kernel.dynamic_lds or 0))
    return Pin(
        waves_per_cu=waves,
        extra_lds=extra,
        least_lds=least,
        most_lds=most,
        kernel=replace(padded, dynamic_lds=dynamic, time_ns=None) if extra else padded,
        language=language.title,
        launch=language.launch_snippet(extra, dynamic, _needs_opt_in(device, lds + extra)) if extra else None,
        snippet=language.padding_snippet(extra) if extra and fits_statically else None,
        attribute=_waves_per_eu(subject, waves) if extra else None,
        notes=tuple(_notes(subject, extra, waves)),
    )


def _unreachable(subject: Subject, waves: float, reachable: list[float]) -> str:
    words = subject.words
    below, above = [each for each in reachable if each < waves], [each for each in reachable if each > waves]
    nearest = [number(each) for each in below[:1] + above[-1:]]
    if not above:
        cause = f"it reaches only {words.waves(reachable[0])} as it is, and extra {words.lds} can only lower that"
    elif below:
        cause = (
            f"{words.group}s of {subject.kernel.group_size:,} are placed whole, and {words.lds} is allocated in steps"
        )
    else:
        cause = f"even the most {words.lds} that a {words.group} can take leaves {words.waves(above[-1])}"
    attribute = _waves_per_eu(subject, waves)
    return (
        f"{short_name(subject.kernel.name)} on {subject.device.label} cannot be held at {words.waves(waves)} per "
        f"{words.cu}: {cause}. The nearest that can be reached {'are' if len(nearest) > 1 else 'is'} {listed(nearest)}."
        + (f" Without LDS, {attribute} gives {number(waves)}." if attribute else "")
    )


def _needs_opt_in(device: Device, lds: int) -> bool:
    return device.family.opt_in_above is not None and lds > device.family.opt_in_above


def _notes(subject: Subject, extra: int, waves: float) -> Iterator[Note]:
    device, words = subject.device, subject.words
    if extra and (instead := subject.language.instead_of_padding):
        text = "{language} decides a kernel's {lds} itself. To make it take more, {instead}."
        yield Note("pin-by-configuration", text, language=subject.language.title, lds=words.lds, instead=instead)
        return
    if extra and subject.kernel.dynamic_lds_unknown:
        text = "Any dynamic {lds} that the launch already gives counts towards the extra bytes."
        yield Note("pin-counts-dynamic", text, lds=words.lds)
    if extra and (static := _waves_if_static(subject, extra)) < waves:
        text = (
            "If you build with LLVM, add the bytes at launch. "
            "With the snippet, LLVM also pads the registers, which leaves only {waves}."
        )
        yield Note("pin-pads-registers", text, waves=words.waves(static))
    if _needs_opt_in(device, subject.demand.lds + extra):
        text = (
            "A {group} gets more than {size} KiB of {lds} only as dynamic memory, after the kernel opts in."
            if subject.language.can_opt_in
            else "{language} has no opt-in, so the driver may refuse a {group} with more than {size} KiB of {lds}."
        )
        size = (device.family.opt_in_above or 0) >> 10
        yield Note("pin-opt-in", text, group=words.group, size=size, lds=words.lds, language=subject.language.title)
    if device.family.has_carve_out(device) and (extra or subject.kernel.carve_out):
        yield Note(
            "pin-carve-out",
            "This assumes the largest shared-memory carve-out, which leaves less L1 cache. To request it, set "
            "cudaFuncAttributePreferredSharedMemoryCarveout to 100.",
        )


def _compiled_group_waves(subject: Subject) -> int:
    kernel, device = subject.kernel, subject.device
    bound = kernel.max_group_size or subject.language.default_group_bound or device.max_group_size
    return rules.waves_per_group(device, max(bound, kernel.group_size))


def _waves_when_padded(subject: Subject, per_simd: int) -> float:
    """LLVM allocates just enough VGPRs and SGPRs to keep one more wave off a SIMD, as far as a thread can have them."""
    device = subject.device
    if per_simd * device.simds >= device.wave_slots:
        return device.wave_slots
    sgprs = (device.sgpr_file // (per_simd + 1) - device.trap_sgprs) // device.sgpr_granule * device.sgpr_granule + 1
    padded = subject.demand._replace(
        allocated_registers=min(registers_padded_for(device, per_simd), subject.most_registers),
        allocated_sgprs=min(sgprs, device.max_sgprs),
    )
    return rules.per_cu(device, rules.resident_waves(device, padded))


def _waves_if_static(subject: Subject, extra: int) -> float:
    """The most waves that the registers leave once LLVM has seen the extra LDS and padded them to match."""
    device = subject.device
    if not device.family.pads_registers:
        return device.wave_slots
    # LLVM takes one group's limit for a CU's pool, which is too little on gfx6, and does not round.
    static = subject.demand.lds - (subject.kernel.dynamic_lds or 0) + extra
    groups = device.max_group_lds * device.cus_per_unit // max(1, static)
    return _waves_when_padded(subject, max(1, -(-groups * _compiled_group_waves(subject) // device.unit_simds)))


def _waves_per_eu(subject: Subject, waves: float) -> str | None:
    """The attribute, if it gives exactly these waves."""
    device = subject.device
    if not device.family.pads_registers or not 0 < waves < subject.waves or waves % device.simds:
        return None
    per_simd = int(waves) // device.simds
    # LLVM ignores a bound that leaves no room for the largest group that the kernel was compiled for.
    is_kept = _compiled_group_waves(subject) <= per_simd * device.unit_simds
    if not is_kept or _waves_when_padded(subject, per_simd) != waves:
        return None
    return subject.language.waves_attribute(per_simd)
