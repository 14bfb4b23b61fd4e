"""Building one source many ways at once."""

import threading
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from itertools import islice, product
from typing import NamedTuple

from viewer.compilers.build import build
from viewer.compilers.compilation import Inputs
from viewer.compilers.request import Build, BuildRequest
from viewer.compilers.selection import toolchains_for
from viewer.languages import language_of
from viewer.model.advice.change import Change, Plan, chosen_group_size, chosen_kernel, label_of
from viewer.model.advice.items import Subject
from viewer.model.errors import InputError
from viewer.model.gpus import rules
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.launches import CODE
from viewer.model.kernels.names import match_key
from viewer.model.occupancy.result import occupancy
from viewer.processes.pool import in_parallel
from viewer.project.launches.reading import with_read_launches
from viewer.tuning.changes.change import changed_request, own_texts, ready_to_build, with_declared_group_size
from viewer.tuning.changes.rebuilding import counterparts, launched_like
from viewer.tuning.changes.values import MOST_VALUES, ValueSpace, constant_move, named_values

UNTIMED = "These builds are untimed, and more waves are not always faster: time one before you keep it."
Launcher = Callable[[Build], Sequence[Kernel]]


class Point(NamedTuple):
    position: int  # among the variants
    label: str
    request: BuildRequest
    snippet: str | None
    kernels: tuple[Kernel, ...]  # none after an error
    error: str | None
    free_gains: tuple[Kernel, ...]  # those of `kernels` that gain waves with no spills and no more scratch
    is_uncapped: bool = False


def useful_caps(kernel: Kernel) -> tuple[int, ...]:
    """The largest cap of each step above the kernel's own, loosest first. A capped kernel gets looser ones too."""
    subject = Subject.of(kernel, language_of(kernel))
    if subject is None or kernel.runs_alone or not subject.device.family.takes_cap:
        return ()
    spilled = min(kernel.spills or 0, kernel.scratch or 0) // 4 if kernel.max_registers else 0
    waves = subject.waves_after(subject.with_registers(min(subject.most_registers, subject.registers + spilled)))
    caps = []
    while cap := subject.largest_cap(waves + rules.per_cu(subject.device, 1)):
        caps.append(cap)
        waves = subject.waves_after(subject.with_registers(cap))
    return tuple(caps)


def cap_variants(request: BuildRequest, kernel: Kernel, caps: Iterable[int] | None = None) -> list[Plan]:
    """The build with no cap, then this kernel under each cap: by default, the useful ones."""
    capped = (
        Change(label=f"cap {cap}", kernel=kernel, max_registers=cap, snippet=request.language.cap_snippet(kernel, cap))
        for cap in sorted(set(useful_caps(kernel) if caps is None else caps), reverse=True)
    )
    return [(each,) for each in (Change(label="no cap", kernel=kernel, lifts_cap=True), *capped)]


def define_variants(request: BuildRequest, values: str) -> list[Plan]:
    """For every kernel of the file: each combination of text such as TILE=8,16 DEPTH=2,4."""
    named, texts = named_values([values]), Inputs.of(request).texts(request.path)
    if not named or not all(named.values()):
        raise InputError(f"'{values[:60]}' is not a name with up to {MOST_VALUES} values, such as TILE=8,16,32")
    return list(
        product(*([constant_move(request, texts, Kernel(), name, each) for each in own] for name, own in named.items()))
    )


def value_variants(made: Build, kernel: Kernel, values: str) -> list[Plan]:
    """The same for one kernel, whose template's arguments count too. Those that its source rejects are left out."""
    space = ValueSpace(made, kernel, [values])
    allowed = list(islice((each for each in space.combinations() if not space.objection(each)), MOST_VALUES + 1))
    if not 0 < len(allowed) <= MOST_VALUES:
        first = next(space.combinations(), None)
        cause = f"that makes over {MOST_VALUES} builds" if allowed else first and space.objection(first)
        raise InputError(f"Nothing was built: {cause or 'give names and values, such as TILE=8,16,32'}.")
    allowed.sort(key=lambda each: [space.choices[name].index(value) for name, value in each.items()])
    return [tuple(replace(move, kernel=kernel) for move in space.plan(each, keeps_same=True)) for each in allowed]


def group_size_variants(request: BuildRequest, kernel: Kernel, sizes: Iterable[int] | None = None) -> list[Plan]:
    """The kernel declared for, and launched with, each size: by default, the powers of two in whole waves."""
    device, language = kernel.unit, request.language
    if device is None:
        raise InputError(f"{request.path}: name the GPU to sweep the group size")
    if sizes is None:
        sizes = (device.wave_size << n for n in range((device.max_group_size // device.wave_size).bit_length()))
    variants: list[Plan] = []
    for size in sorted(set(sizes)):
        if with_declared_group_size(request, kernel, size) is None:
            raise InputError(
                f"{request.path}: {kernel.name} requires its group size through a macro; sweep that define"
            )
        label, snippet = f"groups of {size}", language.group_size_snippet(kernel, size)
        variants.append(
            (Change(label=label, kernel=kernel, declared_group_size=size, group_size=size, snippet=snippet),)
        )
    return variants


def wave_size_variants(request: BuildRequest, kernel: Kernel | None = None) -> list[Plan]:
    if request.device is None or len(request.device.wave_sizes) < 2:
        raise InputError(f"{request.path}: only RDNA GPUs have a choice of wave sizes")
    flags = {32: "-mno-wavefrontsize64", 64: "-mwavefrontsize64"}
    return [(Change(label=f"wave{size}", kernel=kernel, wave_size=size, snippet=flags[size]),) for size in flags]


def compiler_variants(request: BuildRequest, kernel: Kernel | None = None) -> list[Plan]:
    """One for each installed compiler that can build the source for its GPU."""
    found = toolchains_for(request.language, request.device, request.consent)
    return [(Change(label=each.label, kernel=kernel, compiler=each.id),) for each in found]


def variant_request(request: BuildRequest, variant: Plan) -> BuildRequest:
    changed = changed_request(request, variant)
    assert changed  # a size that cannot be declared was refused when the variants were made
    own = own_texts(request, changed) if any(each.values for each in variant) else None
    return ready_to_build(changed, variant, own or {})


def sweep(
    request: BuildRequest,
    variants: Sequence[Plan],
    on_point: Callable[[Point], None] = lambda point: None,
    cancel: threading.Event | None = None,
    launch: Launcher = with_read_launches,
) -> tuple[Point, ...]:
    """The points in the variants' order. `on_point` gets each as it comes, on the caller's thread.

    Gains are against `request`, less its cap if the variants differ in theirs. A failed build is a point with an
    error; Cancelled and MissingCompilerError pass through. `launch` picks and launches the kernels of
    variants that name none.
    """
    requests = [variant_request(request, each) for each in variants]
    if any(each.options.max_registers != request.options.max_registers for each in requests):
        request = request.with_options(max_registers=None, capped_kernel=None)
    baseline = build(request, cancel)
    points = []

    def take(position: int, made: Build) -> None:
        points.append(_point(position, variants[position], made, baseline, launch))
        on_point(points[-1])

    in_parallel(build, requests, cancel, take)
    return tuple(sorted(points, key=lambda point: point.position))


def _point(position: int, variant: Plan, made: Build, baseline: Build, launch: Launcher) -> Point:
    kernels, before, error = made.kernels, baseline.kernels, made.error
    if chosen := chosen_kernel(variant):
        kernels = _as_chosen(made, chosen, variant)
        before = tuple(launched_like(each, chosen) for each in counterparts(before, chosen))
        if not kernels and not error:
            error = f"{made.request.path}: this build has no kernel {chosen.name}"
    else:
        kernels, before = tuple(launch(made)), tuple(launch(baseline))
    gains = tuple(each for each in kernels if any(_gains_freely(old, each) for old in _earlier(before, each)[:1]))
    snippet = "; ".join(filter(None, (each.snippet for each in variant)))
    is_uncapped = any(each.lifts_cap for each in variant)
    return Point(position, label_of(variant), made.request, snippet or None, kernels, error, gains, is_uncapped)


def _earlier(kernels: Sequence[Kernel], kernel: Kernel) -> list[Kernel]:
    """The one with the same launch comes first."""
    return sorted(counterparts(kernels, kernel), key=lambda each: each.launch_place != kernel.launch_place)


def _as_chosen(made: Build, chosen: Kernel, variant: Plan) -> tuple[Kernel, ...]:
    """A launch that was read from the code is read again, since a define may change it."""
    group_size = chosen_group_size(variant)
    may_change = any(each.may_change_the_launch or each.wave_size for each in variant)
    if chosen.launch_origin == CODE and may_change and not group_size:
        same = counterparts(with_read_launches(made), chosen)
        again = [each for each in same if each.launch_place == chosen.launch_place]
        if len(again) == 1:
            return tuple(again)
    return tuple(launched_like(each, chosen, group_size) for each in _successors(made, chosen, variant))


def _successors(made: Build, chosen: Kernel, variant: Plan) -> list[Kernel]:
    instances = {match_key(each.instance) for each in variant if each.instance}
    return [each for each in made.kernels if match_key(each.name) in instances] or counterparts(made.kernels, chosen)


def _gains_freely(before: Kernel, after: Kernel) -> bool:
    old, new = occupancy(before), occupancy(after)
    if old is None or new is None or new.waves_per_cu <= old.waves_per_cu:
        return False
    return after.spills == 0 and (after.scratch or 0) <= (before.scratch or 0)


def measured_time(kernel: Kernel, profiled: Iterable[Kernel]) -> float | None:
    """Nanoseconds per launch, from profiled kernels of this same build and group size; None if there are none."""
    key = match_key(kernel.name)
    same = [
        each
        for each in profiled
        if each.time_ns is not None and each.dispatches and match_key(each.name) == key and _is_same_build(kernel, each)
    ]
    return sum(each.time_ns or 0 for each in same) / sum(each.dispatches or 0 for each in same) if same else None


def _is_same_build(kernel: Kernel, profiled: Kernel) -> bool:
    if profiled.what_if_from or (kernel.symbol and profiled.symbol and kernel.symbol != profiled.symbol):
        return False
    if profiled.scratch is not None and kernel.scratch is not None and bool(profiled.scratch) != bool(kernel.scratch):
        return False
    if kernel.dynamic_lds_unknown and (profiled.lds or 0) > (kernel.lds or 0):
        kernel = replace(kernel, lds=profiled.lds)  # the rest is the launch's
    own = _allocation(kernel)
    return own is not None and own == _allocation(profiled)


def _allocation(kernel: Kernel) -> tuple[object, ...] | None:
    device, demand = kernel.unit, kernel.demand
    if device is None or kernel.registers is None:
        return None
    registers = max(rules.combined_registers(device, demand), demand.allocated_registers)
    amounts = device.family.wave_registers(device, registers), rules.group_lds(device, demand.lds)
    return device.target, device.wave_size, kernel.group_size, *amounts
