"""Changing a kernel's inputs on paper: its resources, its launch or its GPU."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from viewer.model.errors import InputError
from viewer.model.gpus.device import Device
from viewer.model.gpus.rules import Demand
from viewer.model.kernels.kernel import BLOCK_LIMITS, CPU, Kernel, noted
from viewer.model.kernels.notes import (
    DRIVER_FITS_FEWER,
    FUSED_KERNEL,
    STATIC_LDS_REFUSED,
    WAVE32_ASSUMED,
    Note,
    without_notes,
)
from viewer.model.occupancy.padding import (
    WAVES_PER_EU,
    expected_waves_per_simd,
    padded_registers,
    padded_sgprs,
    padding_cause,
    unpadded,
)

_DEMANDS = (
    *("registers", "agprs", "sgprs", "lds", "group_size", "barriers", "carve_out", "max_group_size"),
    *(*BLOCK_LIMITS, WAVES_PER_EU),
)
CHANGEABLE = (*_DEMANDS, "scratch", "wave_size", "cu_mode")


def vary(device: Device, demand: Demand, changes: Mapping[str, int]) -> Demand:
    """The demand after some changes, without what held only for the recorded launch or the compiled build."""
    values = {name: value for name, value in changes.items() if name != WAVES_PER_EU}
    if demand.lds_per_thread and "group_size" in values:
        growth = demand.lds_per_thread * (values["group_size"] - demand.group_size)
        values.setdefault("lds", max(0, demand.lds + growth))
    if demand.carve_out:
        values.setdefault("carve_out", 0)  # the driver picks one anew for each launch
    varied = demand._replace(**values)
    if not demand.allocated_registers and not demand.allocated_sgprs:
        return varied
    if WAVES_PER_EU in changes or _cause_changed(device, demand, varied):
        return unpadded(varied)
    return varied._replace(
        allocated_registers=demand.allocated_registers if padded_registers(device, demand) else 0,
        allocated_sgprs=demand.allocated_sgprs if padded_sgprs(device, demand) else 0,
    )


def _cause_changed(device: Device, before: Demand, after: Demand) -> bool:
    # A change too small to move the compiler's expectation would be padded all the same.
    moved = expected_waves_per_simd(device, before) != expected_waves_per_simd(device, after)
    return moved and padding_cause(device, before) != WAVES_PER_EU


def with_changes(kernel: Kernel, changes: Mapping[str, int]) -> Kernel:
    """The kernel as it would be after these changes, such as a next step's. Measurements do not carry over."""
    if unknown := [name for name in changes if name not in CHANGEABLE]:
        raise InputError(f"'{unknown[0]}' cannot be changed; choose from {', '.join(CHANGEABLE)}")
    if not changes:
        return kernel
    kernel = _with_build_choices(kernel, changes)
    changes = {name: value for name, value in changes.items() if name in _DEMANDS}
    device, before = kernel.unit, kernel.demand
    if device is None:
        raise InputError(f"{kernel.name}: a what-if needs a device")
    after = vary(device, before, changes)
    values: dict[str, int | None] = {
        name: new if name in changes or name == "lds" else new or None
        for name, old, new in zip(Demand._fields, before, after, strict=True)
        if new != old or name in changes
    }
    if "group_size" in changes and kernel.lds_per_thread and kernel.dynamic_lds is not None:
        growth = kernel.lds_per_thread * (after.group_size - before.group_size)
        values["dynamic_lds"] = max(0, kernel.dynamic_lds + growth)
    if "lds" in values and (dynamic := values.get("dynamic_lds", kernel.dynamic_lds)):
        values["dynamic_lds"] = min(dynamic, after.lds)
    if after.group_size != before.group_size:
        for name in ("grid_groups", "smallest_grid_groups"):
            groups = getattr(kernel, name)
            values[name] = groups and -(-groups * before.group_size // max(1, after.group_size))
    if kernel.exceeded_static_limit is not None and after.lds <= device.max_group_lds:
        kernel = replace(kernel, notes=without_notes(kernel.notes, STATIC_LDS_REFUSED))
    basis = "launch" if "group_size" in changes else kernel.group_size_basis
    if after.group_size != before.group_size:
        values |= dict.fromkeys(("launch_path", "launch_line"))
    if "lds" in changes:
        kernel = replace(kernel, dynamic_lds_unknown=False)
    return replace(_unmeasured(kernel), group_size_basis=basis, **values)  # type: ignore[arg-type]


def _with_build_choices(kernel: Kernel, changes: Mapping[str, int]) -> Kernel:
    if "scratch" in changes:
        kernel = replace(kernel, scratch=changes["scratch"])
    if "wave_size" in changes:
        kernel = replace(kernel, wave_size=changes["wave_size"], allocated_registers=None)
    if "cu_mode" in changes:
        kernel = replace(kernel, mode="cu" if changes["cu_mode"] else "wgp", allocated_registers=None)
    return kernel


def _unmeasured(kernel: Kernel) -> Kernel:
    """Also without the comparison with its parts, whose figures no longer hold."""
    kernel = replace(kernel, max_clusters=None, notes=without_notes(kernel.notes, FUSED_KERNEL, DRIVER_FITS_FEWER))
    return replace(kernel, recorded_occupancy=None, recorded_reason=None, achieved_occupancy=None, activity=None)


def with_wave_choices(kernel: Kernel, wave_size: int | None, mode: str | None) -> Kernel:
    """The kernel in the wave size and mode that the user gave, wherever its input did not record them."""
    device = kernel.device
    for name, value in (("wave_size", wave_size), ("mode", mode)):
        own = getattr(kernel, name)
        if value is None or value == own or device is None or len(device.wave_sizes) == 1:
            continue
        if own is None:
            notes = without_notes(kernel.notes, FUSED_KERNEL, *(() if name == "mode" else (WAVE32_ASSUMED,)))
            kernel = replace(kernel, notes=notes, **{name: value})  # type: ignore[arg-type]
        else:
            text = "The {choice} of {given} was not applied: the input states {own}."
            kernel = noted(kernel, Note("choice-unused", text, choice=name.replace("_", " "), given=value, own=own))
    return kernel


def on_device(kernel: Kernel, device: Device) -> Kernel:
    """The same numbers on a GPU: its own where the input named no target, otherwise a marked what-if."""
    own = kernel.device
    if kernel.unknown_device == CPU:
        return kernel
    if own is None and kernel.sgprs and not device.family.states_sgprs:
        origin = kernel.target or "an AMD GPU"
        kernel = replace(kernel, what_if_from=origin, for_device=None, pending_correction=None)
    if own is None and kernel.for_device:
        return kernel.for_device(replace(kernel, for_device=None, pending_correction=None), device)
    if own is not None and _is_same_gpu(own, device):
        more_exact = own.cus is None and (device.cus is not None or own.product is None)
        return replace(kernel, device=device) if more_exact else kernel
    registers, agprs = kernel.registers, kernel.agprs
    if agprs and device.agpr_file == "none":
        registers, agprs = (registers or 0) + agprs, None
    keeps_shape = own is None or own.family == device.family
    moved = replace(
        kernel,
        device=device,
        unknown_device=None,
        registers=registers,
        agprs=agprs,
        sgprs=kernel.sgprs if device.family.has_sgprs else None,
        wave_size=kernel.wave_size if keeps_shape and kernel.wave_size in device.wave_sizes else None,
        mode=kernel.mode if device.cus_per_unit > 1 else None,
    )
    if kernel.target is None and kernel.unknown_device:
        text = "The file's {named} is taken as {device}."
        return noted(moved, Note("device-taken-as", text, named=kernel.unknown_device, device=device.label))
    if kernel.target is None:
        return moved
    moved = replace(_unmeasured(moved), what_if_from=kernel.what_if_from or kernel.device_label)
    if kernel.target == device.target:
        return moved
    return replace(
        moved,
        sgprs=None if own and not own.sgpr_file and kernel.counts_are_allocations else moved.sgprs,
        carve_out=None,
        allocated_registers=None,
        allocated_sgprs=None,
        trap_handler=True,
    )


def on_devices(kernels: Sequence[Kernel], devices: Sequence[Device]) -> list[Kernel]:
    """Each kernel on each GPU. Of a kernel's builds, the GPU's own is best, and then a generic one that runs on it."""
    builds = [kernel for kernel in kernels if kernel.device and not kernel.dispatches]
    built = {
        (kernel.name, each) for kernel in builds if kernel.device for each in (kernel.device, kernel.device.target)
    }
    generic = {(kernel.name, target) for kernel in builds if kernel.device for target in kernel.device.runs_on}

    def has_better(kernel: Kernel, device: Device) -> bool:
        if kernel.dispatches or kernel.target is None or kernel.device == device:
            return False
        if kernel.target == device.target:
            return (kernel.name, device) in built
        runs_there = kernel.device is not None and device.target in kernel.device.runs_on
        return (kernel.name, device.target) in built or ((kernel.name, device.target) in generic and not runs_there)

    return [on_device(kernel, device) for kernel in kernels for device in devices if not has_better(kernel, device)]


def _is_same_gpu(own: Device, named: Device) -> bool:
    if own.target != named.target:
        return False
    if named.product is None or named.product == own.product or named.product.lower() == named.target:
        return True
    if own.cus is None and (own.product or own.target).lower() == own.target:
        return True  # a bare target covers all its products
    return own.wave_slots == named.wave_slots and (own.cus is None or named.cus in (None, own.cus))
