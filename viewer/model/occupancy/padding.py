"""Register padding: LLVM allocates more registers than a kernel uses, up to the occupancy it expects anyway."""

from viewer.model.gpus import rules
from viewer.model.gpus.device import Device, round_up
from viewer.model.gpus.rules import Demand

WAVES_PER_EU = "waves_per_eu"


def unpadded(demand: Demand) -> Demand:
    if not demand.allocated_registers and not demand.allocated_sgprs:
        return demand
    return demand._replace(allocated_registers=0, allocated_sgprs=0)


def padded_registers(device: Device, demand: Demand) -> bool:
    used = device.family.wave_registers(device, rules.combined_registers(device, demand))
    return device.family.wave_registers(device, demand.allocated_registers) > used


def padded_sgprs(device: Device, demand: Demand) -> bool:
    allocated, used = rules.wave_sgprs(device, demand.allocated_sgprs), rules.wave_sgprs(device, demand.sgprs)
    return bool(device.sgpr_file) and allocated > used


def expected_waves_per_simd(device: Device, demand: Demand) -> int:
    """The waves per SIMD that LDS and the group size allow, which is what the compiler pads to."""
    groups = min(rules.lds_room(device, demand), rules.slot_room(device, demand.group_size))
    return -(-groups * rules.waves_per_group(device, demand.group_size) // device.unit_simds)


def padding_cause(device: Device, demand: Demand) -> str | None:
    """Why the allocation exceeds the use: `lds`, `group_size` or `waves_per_eu`. None where it does not."""
    if not demand.allocated_registers and not demand.allocated_sgprs:
        return None
    registers, sgprs = padded_registers(device, demand), padded_sgprs(device, demand)
    if not registers and not sgprs:
        return None
    expected = expected_waves_per_simd(device, demand)
    if registers and device.register_file // round_up(demand.allocated_registers, device.register_granule) < expected:
        return WAVES_PER_EU
    # SGPRs come in coarse steps, so padding them can cost one wave more than the compiler meant.
    if sgprs and device.sgpr_file // rules.wave_sgprs(device, demand.allocated_sgprs) < expected - 1:
        return WAVES_PER_EU
    return "lds" if rules.lds_room(device, demand) < rules.slot_room(device, demand.group_size) else "group_size"


def registers_padded_for(device: Device, per_simd: int) -> int:
    """Just enough to keep one more wave off a SIMD."""
    granule = device.register_granule
    most, most_for_one_more = (device.register_file // count // granule * granule for count in (per_simd, per_simd + 1))
    return min(most, most_for_one_more + granule)


def could_be_padding(device: Device, demand: Demand) -> bool:
    """Whether a profiler's register count is just what the compiler would pad to at this LDS use."""
    lds_limits = rules.lds_room(device, demand) < rules.slot_room(device, demand.group_size)
    if not (device.family.pads_registers and lds_limits):
        return False
    waves = expected_waves_per_simd(device, demand)
    registers = round_up(rules.combined_registers(device, demand), device.register_granule)
    return waves > 0 and registers == registers_padded_for(device, waves)
