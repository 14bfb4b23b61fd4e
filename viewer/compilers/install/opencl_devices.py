"""The OpenCL devices in this machine, matched with the device table."""

import threading
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import Any

from viewer.model.gpus.device import Device
from viewer.model.kernels.notes import Note
from viewer.processes.children import call_child
from viewer.processes.process import ProcessError, private_folder
from viewer.storage.devices import catalog

DRIVER_ID_PREFIX = "opencl:"
_GPU_VENDOR_IDS = (0x1002, 0x10DE)  # AMD and NVIDIA
_TIME_LIMIT_SECONDS = 20
_asking = threading.Lock()


@dataclass(frozen=True, slots=True)
class OpenclDevice:
    label: str
    toolchain_id: str  # for BuildOptions.compiler
    device: Device | None  # None for a CPU, or a GPU that the table lacks
    disagreements: tuple[Note, ...]  # where its limits differ from the table's
    is_known_gpu: bool  # of a vendor in the table, whether or not it is there itself
    logs_registers: bool  # with NVIDIA's -cl-nv-verbose; other drivers have them in the binary, if anywhere
    name: str  # this and the platform are exactly as the driver gives them
    platform: str
    compiler_label: str


def opencl_devices() -> tuple[OpenclDevice, ...]:
    """Identical cards are listed once. The drivers are asked once in a run."""
    with _asking:
        reports, _ = _survey()
    return tuple({each.toolchain_id: each for each in map(_described, reports)}.values())


def opencl_problem() -> str | None:
    """Why the drivers could not be asked, as a sentence. Having none is no problem."""
    with _asking:
        return _survey()[1]


@cache
def _survey() -> tuple[list[dict[str, Any]], str | None]:
    try:
        with private_folder() as folder:
            child = "viewer.compilers.install.opencl_child:list_devices"
            return call_child(child, folder=folder, time_limit=_TIME_LIMIT_SECONDS), None
    except (ProcessError, OSError) as error:
        return [], f"The search for OpenCL devices {error}."


def _described(report: dict[str, Any]) -> OpenclDevice:
    is_known_gpu = report["is_gpu"] and report["vendor_id"] in _GPU_VENDOR_IDS
    name, platform = report["name"].strip(), report["platform"].strip()
    device = _matching_device(report) if is_known_gpu else None
    disagreements = tuple(_disagreements(report, device)) if device else ()
    if device and device.cus is None and report["max_compute_units"]:
        device = device.with_figures(cus=report["max_compute_units"] * device.cus_per_unit)
    return OpenclDevice(
        label=f"{report['board_name_amd'] or name} ({platform})",
        toolchain_id=f"{DRIVER_ID_PREFIX}{platform}:{name}",
        device=device,
        disagreements=disagreements,
        is_known_gpu=is_known_gpu,
        logs_registers=bool(report["compute_capability_major_nv"]),
        name=report["name"],
        platform=report["platform"],
        compiler_label=f"{platform} driver {report['driver_version']} for {name}",
    )


def _matching_device(report: dict[str, Any]) -> Device | None:
    """The product where the table has it under the reported target, else the bare target."""
    major, minor = report["compute_capability_major_nv"], report["compute_capability_minor_nv"]
    target = catalog().get(f"sm_{major}{minor}" if major else report["name"])
    product = catalog().get(report["board_name_amd"] or report["name"])
    return product if product and target and product.target == target.target else target


def _disagreements(report: dict[str, Any], device: Device) -> Iterator[Note]:
    # AMD's drivers count WGPs as compute units, and by default offer smaller groups than the hardware takes.
    units = (device.cus, device.cus // device.cus_per_unit) if device.cus else ()
    group = report["max_work_group_size" if report["warp_size_nv"] else "max_work_group_size_amd"]
    lds = (device.max_group_lds, device.family.opt_in_above or device.max_group_lds)  # OpenCL cannot opt in
    comparisons = (
        ("compute units", report["max_compute_units"], units),
        ("threads per wave", report["wavefront_width_amd"] or report["warp_size_nv"], device.wave_sizes),
        ("threads per group", group, (device.max_group_size,)),
        ("bytes of local memory per group", report["local_mem_size"], lds),
        ("registers per group", report["registers_per_block_nv"], (device.max_group_registers,)),
    )
    for what, reported, expected in comparisons:
        if reported and any(expected) and reported not in expected:
            text = "The driver reports {reported:,} {what}, but the table has {own:,} for {device}."
            yield Note("driver-disagrees", text, reported=reported, what=what, own=expected[0], device=device.label)
