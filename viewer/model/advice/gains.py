"""How to take a next step that uses less of something, and what that costs."""

from collections.abc import Iterator
from typing import NamedTuple

from viewer.model.advice.change import Change
from viewer.model.advice.items import Advice, Subject
from viewer.model.advice.scratch import is_spilling
from viewer.model.kernels.kernel import BLOCK_LIMITS
from viewer.model.occupancy.guesses import sure_steps
from viewer.model.occupancy.padding import WAVES_PER_EU
from viewer.model.wording import capitalised, counted, number

# An excess up to this share of the LDS can usually go without a change of algorithm.
_JUST_OVER = 1 / 8


class _Means(NamedTuple):
    how: str
    cost: str
    snippet: str | None = None
    remark: str = ""


def gain_advice(subject: Subject) -> Iterator[Advice]:
    kernel = subject.kernel
    if subject.waves == subject.device.wave_slots:
        return
    steps = [step for step in sure_steps(kernel) if "group_size" not in step.changes]
    if kernel.runs_alone:  # its registers and tiles were sized to fill an SM, unless only tensor memory is in the way
        steps = [step for step in steps if step.changes.keys() <= set(BLOCK_LIMITS)]
    if not steps:
        return
    capacity, grid = subject.fits_at_once, kernel.grid_groups or 0
    if capacity and is_grid_far_too_small(subject):
        yield larger_grid_advice(subject)
        return
    # The other steps only share the same cut differently between VGPRs and AGPRs, which the compiler decides.
    changes, waves = steps[0]
    cuts_registers = "registers" in changes or "agprs" in changes
    if cuts_registers and subject.waves and is_spilling(subject):
        return  # a tighter cap only adds to the spills
    cap = subject.cap_for(changes)
    means = [_register_means(subject, cap)] if cuts_registers else []
    means += [_means(subject, name, value) for name, value in changes.items() if name not in ("registers", "agprs")]
    can_cap = cuts_registers and subject.device.family.takes_cap
    remarks = [each.remark for each in means if each.remark]
    if capacity:
        whole_grid = counted(grid, subject.words.group)
        remarks.append(f"The GPU already holds all {whole_grid} at once, so the grid has to grow as well.")
    condition = f", if launched with {kernel.group_size:,} threads" if kernel.size_is_guessed else ""
    yield Advice(
        f"{capitalised(', and '.join(each.how for each in means))}.",
        Change(
            amounts=changes,
            waves_per_cu=waves,
            max_registers=cap if can_cap else None,
            snippet="\n".join(each.snippet for each in means if each.snippet) or None,
            needs_edit=not can_cap or len(means) > 1,
        ),
        reason=" ".join(remarks),
        gain=f"{subject.outcome(waves)}{condition}",
        cost="; ".join(each.cost for each in means),
    )


def is_grid_far_too_small(subject: Subject) -> bool:
    return 2 * (subject.kernel.grid_groups or 0) <= (subject.fits_at_once or -1)


def larger_grid_advice(subject: Subject) -> Advice:
    words, grid, capacity = subject.words, subject.kernel.grid_groups or 0, subject.fits_at_once or 0
    return Advice(
        f"Spread the work over {capacity // grid:,} times as many {words.group}s.",
        reason=f"The largest launch has {counted(grid, words.group)} and the GPU holds {capacity:,} at once, so using "
        "fewer resources gains nothing.",
        gain=f"the grid would fill the GPU, with {words.waves(subject.waves)} per {words.cu}",
        cost=f"the work that each {words.group} does to start up is done {capacity // grid:,} times as often",
    )


def spill_risk(subject: Subject, cap: int) -> str:
    words, dropped = subject.words, subject.registers - cap
    return (
        f"{counted(dropped, words.registers.removesuffix('s'))} may spill, which takes about "
        f"{dropped * subject.register_bytes:,} bytes of {words.scratch} per {words.thread}"
    )


def _register_means(subject: Subject, cap: int) -> _Means:
    words = subject.words
    if not subject.device.family.takes_cap:
        width = subject.register_bytes // 4
        packing = f" Each register holds {width} values." if width > 1 else ""
        return _Means(
            f"keep {width * (subject.registers - cap)} fewer 32-bit values live at once, to go from "
            f"{subject.registers} to {cap} {words.registers}",
            "those values must be computed or loaded again",
            remark=f"This compiler has no register cap.{packing}",
        )
    snippet = subject.language.cap_snippet(subject.kernel, cap)
    kinds = "VGPRs and AGPRs" if subject.demand.agprs else words.registers
    remark = "On this GPU the compiler doubles the attribute's number." if subject.device.agpr_file == "shared" else ""
    return _Means(f"cap {kinds} at {cap} with {snippet}", spill_risk(subject, cap), snippet, remark)


def _means(subject: Subject, name: str, value: int) -> _Means:
    if name == "lds":
        return _lds_means(subject, value)
    if name == "sgprs":
        snippet = f"__attribute__((amdgpu_num_sgpr({value})))"
        spilled = counted(subject.demand.sgprs - value, "SGPR")
        return _Means(f"cap SGPRs at {value} with {snippet}", f"{spilled} may spill into lanes of a VGPR", snippet)
    if name == "carve_out":
        snippet = "cudaFuncSetAttribute(kernel, cudaFuncAttributePreferredSharedMemoryCarveout, 100);"
        cost = f"the L1 cache shrinks by up to {value - subject.demand.carve_out:,} bytes"
        return _Means(f"call {snippet.removesuffix(';')} before the launch", cost, snippet)
    if name == "tensor_columns":
        how = f"shrink the tiles in tensor memory from {subject.demand.tensor_columns} to {value} columns"
        return _Means(how, "smaller accumulators reuse each operand less often")
    if name == "virtual_resources":
        how = "call tcgen05.relinquish_alloc_permit right after the last allocation"
        return _Means(how, "the block can allocate no more tensor memory after that")
    if name == "cluster_size":
        how = f"change the cluster size from {subject.demand.cluster_size} to {value}"
        return _Means(how, "fewer blocks can reach each other's shared memory")
    if name == WAVES_PER_EU:
        return _Means(
            "remove the upper bound of amdgpu_waves_per_eu",
            f"the compiler may then use fewer registers and spill, and more {subject.words.wave}s share the caches",
            remark="The compiler pads the registers to keep to that bound.",
        )
    return _Means(
        f"reuse barrier numbers, to go from {subject.demand.barriers} to {value} barriers per block",
        "warps that share a barrier wait for each other",
    )


def _lds_means(subject: Subject, lds: int) -> _Means:
    words, now = subject.words, subject.demand.lds
    excess = now - lds
    if excess <= now * _JUST_OVER:
        return _Means(
            f"trim {words.lds} from {now:,} to {lds:,} bytes",
            "less padding can cause bank conflicts, and shared space needs one more barrier",
            remark=f"To free those {excess:,} bytes, drop an array's padding or let two arrays share space.",
        )
    if (dynamic := subject.kernel.dynamic_lds or 0) > excess:
        how = f"lower the launch's dynamic {words.lds} from {dynamic:,} to {dynamic - excess:,} bytes"
    else:
        how = f"shrink the tiles in {words.lds} from {now:,} to {lds:,} bytes"
    if not lds:
        return _Means(how, "the data must be read from global memory")
    return _Means(how, f"the same data takes {number(round(now / lds, 1))} times as many passes")
