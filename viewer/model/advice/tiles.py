"""Advice for Triton, whose compiler lays out threads and LDS. All that the user can change is the configuration."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

from viewer.model.advice.change import Change
from viewer.model.advice.fusion import noted_fusion_advice
from viewer.model.advice.gains import is_grid_far_too_small, larger_grid_advice, spill_risk
from viewer.model.advice.items import Advice, Subject
from viewer.model.advice.measured import leave_alone_advice
from viewer.model.advice.scratch import is_spilling
from viewer.model.advice.searching import search_advice
from viewer.model.gpus import rules
from viewer.model.kernels.configurations import is_labelled, number_in, parse_settings, settings_of, settings_text
from viewer.model.kernels.notes import CONFIGURATION_FITS, find_note
from viewer.model.occupancy.guesses import sure_steps
from viewer.model.occupancy.padding import WAVES_PER_EU
from viewer.model.occupancy.steps import Step
from viewer.model.wording import capitalised

_CAPS = ("maxnreg", "waves_per_eu")


def _tile_advice(subject: Subject, seeks_waves: bool) -> Iterator[Advice]:
    kernel = subject.kernel
    if fitting := _fitting(subject):
        yield fitting
        return
    spills = bool(subject.waves and (is_spilling(subject) or (kernel.scratch and kernel.spills is None)))
    if spills:
        yield _spills(subject)
    if not seeks_waves or (kernel.runs_alone and subject.waves):
        return
    steps = sure_steps(kernel)
    if steps and is_grid_far_too_small(subject):
        yield larger_grid_advice(subject)
        return
    for step in [each for each in steps if "group_size" not in each.changes][:1]:
        if not (spills and {"registers", "agprs"} & step.changes.keys()):  # a tighter cap only adds to the spills
            yield from _using_less(subject, step)
    for step in (each for each in steps if each.changes.keys() == {"group_size"}):
        yield _resized(subject, step)


def _warps(subject: Subject) -> int:
    return number_in(subject.kernel, "num_warps") or rules.waves_per_group(subject.device, subject.kernel.group_size)


def _trial(subject: Subject, settings: dict[str, str], step: Step) -> Change:
    kernel, language = subject.kernel, subject.language
    is_listed = is_labelled(kernel) and kernel.source_path  # a cache does not name the tile's sizes
    snippet = language.configuration_snippet(settings_of(kernel) | settings) if is_listed else settings_text(settings)
    return Change(
        amounts=step.changes,
        waves_per_cu=step.waves_per_cu,
        snippet=snippet,
        arguments=tuple(map("=".join, settings.items())),
    )


def _fitting(subject: Subject) -> Advice | None:
    note = find_note(subject.kernel.notes, CONFIGURATION_FITS)
    if note is None or rules.room(subject.device, subject.demand).lds:
        return None
    now, then = settings_of(subject.kernel), parse_settings(str(note.arguments.get("configuration")))
    changed = {name: value for name, value in then.items() if now.get(name) != value}
    trial = _trial(subject, changed, Step({}, 0))
    return Advice(str(note), trial, reason=f"Use {trial.snippet}.")


def _spills(subject: Subject) -> Advice:
    kernel, words, warps = subject.kernel, subject.words, _warps(subject)
    held = f"{subject.registers} {words.registers}"
    fact = f"This kernel spills {kernel.spills or 0:,} bytes at {held}."
    if not kernel.spills:
        fact = f"The {kernel.scratch or 0:,} bytes of {words.scratch} are probably spills at {held}."
    advice = partial(Advice, reason=fact, gain="less would spill")
    cap = next((name for name in _CAPS if (number_in(kernel, name) or 0) > 1), None)
    if cap and subject.registers + 8 < subject.budget(kernel.group_size):
        return advice(f"Loosen or remove {cap}={number_in(kernel, cap)}.", cost=f"fewer {words.wave}s may fit")
    doubled = 2 * kernel.group_size
    if doubled > subject.device.max_group_size or subject.budget(doubled) < subject.registers * 0.75:
        return advice(f"Halve a tile size, so that each {words.thread} holds less.", cost="less data is reused")
    return advice(
        f"Raise num_warps from {warps} to {2 * warps} or halve a tile size, so that each {words.thread} holds less.",
        _trial(subject, {"num_warps": str(2 * warps)}, Step({}, subject.waves)),
        cost=f"each {words.thread} reuses less data",
    )


def _using_less(subject: Subject, step: Step) -> Iterator[Advice]:
    changes, words = step.changes, subject.words
    means = [_less_lds(subject, changes["lds"])] if "lds" in changes else []
    cap = subject.cap_for(changes) if "registers" in changes or "agprs" in changes else None
    if cap is not None:
        setting = subject.language.cap_snippet(subject.kernel, cap)
        kinds = "VGPRs and AGPRs" if subject.demand.agprs else words.registers
        means.append((f"cap {kinds} at {cap} with {setting}", spill_risk(subject, cap), parse_settings(setting)))
    elif WAVES_PER_EU in changes:
        waves = str(changes[WAVES_PER_EU])
        cost = f"more {words.wave}s share the caches"
        means.append((f"raise waves_per_eu to {waves}, since it pads the VGPRs", cost, {"waves_per_eu": waves}))
    if not means or changes.keys() - {"lds", "registers", "agprs", WAVES_PER_EU}:
        return
    settings = {name: value for _, _, own in means for name, value in own.items()}
    trial = Change(amounts=changes, waves_per_cu=step.waves_per_cu, needs_edit=True)
    if all(own for _, _, own in means):
        trial = replace(_trial(subject, settings, step), max_registers=cap)
    yield Advice(
        f"{capitalised(', and '.join(how for how, _, _ in means))}.",
        trial,
        gain=subject.outcome(step.waves_per_cu),
        cost="; ".join(cost for _, cost, _ in means),
    )


def _less_lds(subject: Subject, lds: int) -> tuple[str, str, dict[str, str]]:
    """Only a build can tell what a stage takes, since a kernel may have no loop to spread over stages."""
    stages, now = number_in(subject.kernel, "num_stages"), subject.demand.lds
    goal = f"bring {subject.words.lds} from {now:,} to {lds:,} bytes"
    if stages == 1:
        return f"{goal} by halving a tile size", "less data is reused", {}
    cost = "fewer loads are in flight, or less data is reused"
    if stages is None:
        return f"{goal} by lowering num_stages or halving a tile size", cost, {}
    fewer = max(1, min(stages - 1, stages * lds // max(1, now)))
    how = f"{goal} by lowering num_stages from {stages} to {fewer} or, where that is not enough, by halving a tile size"
    return how, cost, {"num_stages": str(fewer)}


def _resized(subject: Subject, step: Step) -> Advice:
    words, warps = subject.words, _warps(subject)
    wanted = rules.waves_per_group(subject.device, step.changes["group_size"])
    share = "a smaller" if wanted > warps else "a larger"
    return Advice(
        f"Change num_warps from {warps} to {wanted}.",
        _trial(subject, {"num_warps": str(wanted)}, step),
        reason=f"Each {words.thread} then holds {share} part of the tile, so build it to be sure.",
        gain=f"{subject.outcome(step.waves_per_cu)}, if its {words.registers} stay the same",
    )


def configuration_advice(subject: Subject) -> tuple[Advice, ...]:
    """All the advice for a kernel whose compiler lays out its threads and LDS."""
    kernel = subject.kernel
    alone = tuple(leave_alone_advice(kernel)) if subject.waves else ()
    search = search_advice(subject) if kernel.source_path and not alone else ()  # one from a cache has no source
    return (*_tile_advice(subject, seeks_waves=not alone), *noted_fusion_advice(kernel, subject), *alone, *search)
