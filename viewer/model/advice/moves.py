"""The next-step line, which must never say the opposite of the advice under it."""

from viewer.model.advice.gains import is_grid_far_too_small
from viewer.model.advice.groups import group_size_advice
from viewer.model.advice.items import Dialect, Subject
from viewer.model.advice.measured import leave_alone_sentence, library_sentence
from viewer.model.advice.scratch import is_spilling
from viewer.model.gpus import rules
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.notes import CONFIGURATION_FITS, find_note
from viewer.model.occupancy.steps import Step, next_steps
from viewer.model.occupancy.verdict import next_step_sentences


def next_moves(kernel: Kernel, language: Dialect) -> tuple[str, ...]:
    """The steps up to more waves, or what to do in their place."""
    instead = _move_instead(kernel, language)
    return (instead,) if instead else next_step_sentences(kernel, _advised_size(kernel, language))


def _advised_size(kernel: Kernel, language: Dialect) -> Step | None:
    """The advice names the best size, and not the nearest that gains."""
    if kernel.configuration or not any(each.changes.keys() == {"group_size"} for each in next_steps(kernel)):
        return None
    subject = Subject.of(kernel, language)
    if subject is None or not subject.waves:
        return None
    trials = [each.trial for each in group_size_advice(subject)]
    best = next((each for each in reversed(trials) if each and each.waves_per_cu > subject.waves), None)
    return Step({"group_size": best.group_size}, best.waves_per_cu) if best and best.group_size else None


def _move_instead(kernel: Kernel, language: Dialect) -> str | None:
    subject = Subject.of(kernel, language)
    if subject and not subject.waves:
        fitting = find_note(kernel.notes, CONFIGURATION_FITS)
        is_for_lds = fitting and not rules.room(subject.device, subject.demand).lds
        return str(fitting).removesuffix(".") if is_for_lds else None  # it must launch first
    if library := library_sentence(kernel):
        return library
    alone = leave_alone_sentence(kernel)
    if subject is None or not kernel.dispatches:
        return alone
    words = subject.words
    if is_spilling(subject):
        is_sure = kernel.spills or (kernel.activity and kernel.activity.spill_requests)
        first = "End the spills first" if is_sure else f"Check its {words.scratch} for spills first"
        return f"{first}. {alone}" if alone else f"{first}: a lower cap on {words.registers} would only spill more"
    if not alone and is_grid_far_too_small(subject) and next_steps(kernel):
        return f"Launch more {words.group}s first: the grid is too small to fill the GPU"
    return alone
