"""Advice that follows from the counters: spills that exist, and what to do where more waves would not help."""

from collections.abc import Iterator

from viewer.model.advice.items import Advice, Subject
from viewer.model.advice.scratch import wave_cost
from viewer.model.bottlenecks.bottleneck import COMPUTE, MEMORY, Case, judge
from viewer.model.bottlenecks.bottleneck_words import cause
from viewer.model.gpus.device import terms
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.libraries import library_of


def leave_alone_sentence(kernel: Kernel) -> str | None:
    """None unless the counters show that more waves would not help."""
    finding = judge(kernel)
    if finding.matters is not False:
        return None
    if finding.case is Case.GRID_FITS and not library_of(kernel):
        return f"Leave occupancy alone and launch more {terms(kernel.device).group}s: {cause(kernel, finding)}"
    return f"Leave occupancy alone: {cause(kernel, finding)}"


def leave_alone_advice(kernel: Kernel) -> Iterator[Advice]:
    if sentence := leave_alone_sentence(kernel):
        yield Advice(f"{sentence}. {_instead(kernel)}")


def _instead(kernel: Kernel) -> str:
    finding, words = judge(kernel), terms(kernel.device)
    if finding.case is Case.GRID_FITS:
        return f"Give each {words.thread} less of the work, or put several launches into one."
    if finding.bottleneck == MEMORY:
        return "To go faster, move less data: coalesce accesses, use smaller types, or reuse what was loaded."
    if finding.bottleneck == COMPUTE or finding.case is Case.FED:
        return "To go faster, run fewer or cheaper instructions."
    if finding.case is Case.UNREACHED:
        return (
            f"Look for {words.group}s that run much longer than others, a last round of {words.group}s that leaves "
            "the GPU half empty, or launches that are too short."
        )
    return f"To go faster, let each {words.wave} wait less: start loads earlier, and use fewer barriers."


def library_sentence(kernel: Kernel) -> str | None:
    library = library_of(kernel)
    return library and f"Going by its name, this kernel comes from {library}, so its source is not yours to tune"


def library_advice(kernel: Kernel) -> Iterator[Advice]:
    if sentence := library_sentence(kernel):
        if judge(kernel).case is Case.GRID_FITS:
            yield Advice(f"{sentence}. Give the library a larger problem, or batch several calls into one.")
        else:
            yield Advice(f"{sentence}. Try other sizes, data types or algorithms in the call, or a newer release.")
        if alone := leave_alone_sentence(kernel):
            yield Advice(f"{alone}.")


def counted_spill_advice(subject: Subject) -> Iterator[Advice]:
    """For spills whose size is unknown. With a size, `scratch_advice` can say more."""
    kernel, words = subject.kernel, subject.words
    requests = kernel.activity and kernel.activity.spill_requests
    if not requests or kernel.spills or kernel.scratch:
        return
    fact = (
        f"The kernel already spills at {subject.registers} {words.registers}: one launch made {requests:,.0f} spill "
        "requests."
    )
    free, gain = subject.largest_cap(subject.waves), "fewer spills"
    if free > subject.registers and subject.device.family.takes_cap and not kernel.runs_alone:
        trial = subject.cap_trial(free)
        action = f"If the kernel has a register cap, raise it from {subject.registers} to {free} with {trial.snippet}."
        yield Advice(action, trial, fact, gain, wave_cost(subject, subject.waves))
    elif subject.registers < subject.most_registers:
        yield Advice(
            f"Keep fewer values live at once. Or allow more {words.registers}, with a higher cap or smaller "
            f"{words.group}s.",
            reason=fact,
            gain=gain,
            cost=f"values must be computed or loaded again, or with more {words.registers} fewer {words.wave}s fit",
        )
    else:
        yield Advice(
            f"Keep fewer values live at once: give each {words.thread} less work, or split the kernel.",
            reason=f"{fact} No {words.thread} can have more {words.registers}.",
            gain=gain,
            cost="those values must be computed or loaded again",
        )
