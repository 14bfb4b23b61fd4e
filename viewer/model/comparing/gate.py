"""Why a comparison without a regression may still hide one. Each doubt says what would settle it."""

from collections.abc import Iterator, Sequence

from viewer.model.comparing.pairing import Pair, nothing_compared, rank
from viewer.model.comparing.same_launch import lost_launch
from viewer.model.comparing.same_limits import lost_limits
from viewer.model.kernels.kernel import CPU, Kernel
from viewer.model.kernels.names import bare_name, short_name
from viewer.model.kernels.notes import BUILD_UNSETTLED, FLAGS_DROPPED, INSTANCE_FAILED, INSTANCES_LOST, find_note
from viewer.model.kernels.session import Session, unique
from viewer.model.occupancy.guesses import missing_header
from viewer.model.occupancy.result import occupancy

_STORE_AGAIN = "store the baseline again"


def doubts(pairs: Sequence[Pair], later: Session) -> tuple[str, ...]:
    found = [f"A source is not built whole: {each}" for each in later.failures]
    if obstacle := nothing_compared(pairs):
        found.insert(0, f"Nothing could be compared: {obstacle}.")
    for pair in pairs:
        found += (f"{short_name(pair.kernel.name)}: {each}." for each in _about(pair))
    found += _about_the_missing(pairs, later)
    found += _about_renaming(pairs, later)
    found += _about_new_launches(pairs)
    return unique(found)


def _about(pair: Pair) -> Iterator[str]:
    before, after = pair.before, pair.after
    if after is None or after.unknown_device == CPU:
        return
    if before and (lost := lost_launch(before, after)):
        yield f"{lost}. Give the launch with --launch or in occupancy.toml"
    for side in filter(None, (before, after)):
        if occupancy(side) is None:
            cure = "Give its source, binary or build log" if side.device else "Name its GPU with --device"
            yield f"its occupancy is unknown on the {'later' if side is after else 'earlier'} side. {cure}"
    if unsettled := find_note(after.notes, BUILD_UNSETTLED):
        yield str(unsettled).rstrip(".")
    elif condition := missing_header(after):
        yield f"it was {condition}, which may set a macro that it tests. Give the header's folder with -I"
    if failed := find_note(after.notes, INSTANCE_FAILED):
        yield str(failed).rstrip(".")
    if before is None:
        return
    for limit in lost_limits(before, after):
        yield f"{limit} may now limit it, by an amount that the code does not fix. If that is intended, {_STORE_AGAIN}"
    if before.scratch is None and after.scratch:
        yield f"it has scratch, and the earlier side does not record any. If that is not new, {_STORE_AGAIN}"
    dropped, earlier = (find_note(each.notes, FLAGS_DROPPED) for each in (after, before))
    if dropped and dropped != earlier and before.given_options:
        yield f"it was built without {dropped.arguments.get('flags')}. Give those flags with --flags"


def _about_the_missing(pairs: Sequence[Pair], later: Session) -> Iterator[str]:
    """A kernel passes as removed only if it is really gone."""
    targets = {kernel.target for kernel in later.kernels}
    names = {bare_name(kernel.name) for kernel in later.kernels}
    may_lack_instances = any(find_note(kernel.notes, INSTANCES_LOST) for kernel in later.kernels)
    for kernel in (pair.kernel for pair in pairs if pair.status == "removed"):
        name, label = bare_name(kernel.name), short_name(kernel.name)
        if name in names and kernel.target not in targets:
            yield f"{label}: the later side lacks it on {kernel.device_label}. Put both sides on the same GPUs."
        elif (name not in names or may_lack_instances) and (cause := later.why_missing and later.why_missing(kernel)):
            yield f"{label}: it is missing, and {cause}. Make it build, or {_STORE_AGAIN}."


def _about_renaming(pairs: Sequence[Pair], later: Session) -> Iterator[str]:
    """A kernel that came while a better one went may be that one, under another name."""
    kept = {
        (each.name, each.source_path)
        for pair in pairs
        if pair.before and pair.after
        for each in (pair.before, pair.after)
    }
    own = [
        pair
        for pair in pairs
        if pair.kernel.source_language and (pair.kernel.name, pair.kernel.source_path) not in kept
    ]
    gone, new = ([pair.kernel for pair in own if pair.status == status] for status in ("removed", "added"))
    for kernel in new:
        if better := next((each for each in gone if _is_worse(kernel, each)), None):
            yield (
                f"{short_name(kernel.name)}: it is new and may be {short_name(better.name)} under another name, "
                f"which would be a regression. If it is not, {_STORE_AGAIN}."
            )
    for kernel in gone:
        label = short_name(kernel.name)
        if later.filtered_out is None:
            yield f"{label}: the later report lacks it, but was stored with --kernel. Compare with the source instead."
        elif worse := next((each for each in later.filtered_out if _is_worse(each, kernel)), None):
            yield (
                f"{label}: it is missing, and may have become {short_name(worse.name)}, which --kernel leaves out. "
                f"That would be a regression. If it has not, {_STORE_AGAIN}."
            )


def _about_new_launches(pairs: Sequence[Pair]) -> Iterator[str]:
    earlier = {(pair.before.name, pair.before.target): pair.before for pair in pairs if pair.before and pair.after}
    for kernel in (pair.kernel for pair in pairs if pair.status == "added"):
        if (before := earlier.get((kernel.name, kernel.target))) and (lost := lost_launch(before, kernel)):
            yield f"{short_name(kernel.name)}: it has a new launch, and for that {lost}. Give it with --launch."


def _is_worse(kernel: Kernel, other: Kernel) -> bool:
    """On the same GPU. Also where it may be worse, since it lacks a launch that the other had."""
    if kernel.target != other.target:
        return False
    return bool(lost_launch(other, kernel)) or any(a < b for a, b in zip(rank(kernel), rank(other), strict=True))
