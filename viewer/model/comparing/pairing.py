"""Two sessions side by side: which kernel is which, and which got worse."""

import re
from collections import deque
from collections.abc import Callable, Hashable, Sequence
from operator import eq
from typing import NamedTuple

from viewer.model.comparing.differences import changed_amounts
from viewer.model.comparing.same_launch import lost_launch, on_same_launches
from viewer.model.comparing.same_limits import with_later_limits
from viewer.model.kernels.configurations import is_labelled
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.names import bare_name, match_key, qualified_name, split_label, template_arguments
from viewer.model.occupancy.result import occupancy

_VALUE = re.compile(r"(?:\([\w: ]+\))?-?\d+[ul]*|true|false")
STATUSES = ("regressed", "changed", "added", "removed", "unknown", "unchanged")
_Key = Callable[[Kernel], Hashable]  # kernels with the same one are a match


class Pair(NamedTuple):
    before: Kernel | None
    after: Kernel | None
    status: str  # one of STATUSES; "unknown" where a side has no occupancy to compare
    regressions: tuple[str, ...] = ()
    loss: float = 0  # the share of its waves that the kernel lost
    is_unclear: bool = False  # one of several that changed at once, which were paired by their occupancy

    @property
    def kernel(self) -> Kernel:
        kernel = self.after or self.before
        assert kernel
        return kernel

    @property
    def is_what_if(self) -> bool:
        return any(kernel and kernel.what_if_from for kernel in (self.before, self.after))


def _amounts(kernel: Kernel) -> tuple[object, ...]:
    own = kernel.registers, kernel.agprs, kernel.sgprs, kernel.lds, kernel.scratch, kernel.spills, kernel.wave_size
    return *own, kernel.demand.cluster_size, kernel.demand.tensor_columns


def _name(kernel: Kernel) -> str:
    return split_label(kernel.name)[0]


# From the surest match to the loosest. Each sees only the kernels that those before it left over.
_MATCHES: tuple[_Key, ...] = (
    lambda k: (_name(k), k.target, k.group_size, k.gpu, _amounts(k)),
    lambda k: (_name(k), k.target, k.group_size, k.lds),
    lambda k: (_name(k), k.target, k.group_size),
    lambda k: (match_key(k.name), k.target, k.group_size),
    lambda k: (_name(k), k.target),
    lambda k: (match_key(k.name), k.target),
)


def _in_its_file(key: _Key) -> _Key:
    return lambda k: (k.source_path, key(k)) if k.source_path else id(k)


def _by_configuration(key: _Key, names: set[str]) -> _Key:
    return lambda k: (key(k), k.name if _name(k) in names else None)


def _is_instance(kernel: Kernel) -> bool:
    """Of a template, or one of a kernel's configurations."""
    return is_labelled(kernel) or ("<" in kernel.name and template_arguments(kernel.name) is not None)


def _template(kernel: Kernel) -> Hashable:
    return qualified_name(kernel.name), kernel.target


def _template_and_types(kernel: Kernel) -> Hashable:
    return _template(kernel), *(each for each in template_arguments(kernel.name) or () if not _VALUE.fullmatch(each))


def _unqualified(kernel: Kernel) -> Hashable:
    return bare_name(kernel.name), kernel.target


def _code(kernel: Kernel) -> Hashable:
    """The same for a built kernel that was only renamed."""
    if not (kernel.source_language and kernel.code_size):
        return id(kernel)
    return kernel.target, kernel.code_size, kernel.demand, kernel.scratch, kernel.name.partition("(")[2]


def pair_kernels(before: Sequence[Kernel], after: Sequence[Kernel]) -> list[Pair]:
    """Every kernel of both sessions in one pair each, the worst regression first."""
    sides = on_same_launches(before, after)
    pairing = _Pairing(*sides)
    keys = list(_MATCHES)
    # Twins are told apart by their files. A kernel whose file has moved is paired after that.
    if all(any(kernel.source_path for kernel in side) for side in sides):
        keys = [*map(_in_its_file, keys), *keys]
    # Where both sides list a kernel's configurations, one of them is not another.
    listed = set.intersection(*({_name(each) for each in side if is_labelled(each)} for side in sides))
    for key in keys:
        pairing.match(_by_configuration(key, listed) if listed else key)
    pairing.match_retuned(_template_and_types)
    pairing.match_retuned(_template)
    pairing.match_in_order()
    pairing.match_by_rank(_template)
    pairing.match_by_rank(_unqualified)
    pairing.match_unknown_gpus()
    pairing.match(_code)
    pairing.match_moved_launches()
    pairs = [*pairing.pairs, *map(_added, pairing.after), *(Pair(each, None, "removed") for each in pairing.before)]
    return sorted(pairs, key=lambda pair: (STATUSES.index(pair.status), -pair.loss, -(pair.kernel.time_ns or 0)))


class _Pairing:
    """The pairs so far, and the kernels of each side that are left. A key of `id(kernel)` matches nothing."""

    def __init__(self, before: list[Kernel], after: list[Kernel]) -> None:
        self.before, self.after = before, after
        self.pairs: list[Pair] = []

    def match(self, key: _Key) -> None:
        waiting: dict[Hashable, deque[Kernel]] = {}
        for kernel in self.before:
            waiting.setdefault(key(kernel), deque()).append(kernel)
        left = []
        for kernel in self.after:
            if candidates := waiting.get(key(kernel)):
                self.pairs.append(_judged(candidates.popleft(), kernel))
            else:
                left.append(kernel)
        # Sorted, so that where several launches of one name remain, like meets like whatever their order in the files.
        self.before = sorted((kernel for queue in waiting.values() for kernel in queue), key=_size)
        self.after = sorted(left, key=_size)

    def match_retuned(self, key: _Key) -> None:
        """Where just one instance of a template went and just one came, it was retuned."""
        clear: set[str] = set()
        for group in self._groups(key, _is_instance).values():
            old, new = ({each.name for each in side} for side in group)
            if len(old) == len(new) == 1:
                clear |= old | new
        self.match(lambda k: key(k) if k.name in clear else id(k))

    def match_in_order(self) -> None:
        """Where each instance has a launch of its own and as many are there as before, they keep their order."""
        groups = self._groups(lambda k: (_template(k), k.launch_path), lambda k: k.launch_line and _is_instance(k))
        places: dict[int, Hashable] = {}
        for key, (old, new) in groups.items():
            if all(len({each.launch_line for each in side}) == len(old) == len(new) for side in (old, new)):
                for side in (old, new):
                    side.sort(key=lambda k: k.launch_line or 0)
                    places |= {id(each): (key, n) for n, each in enumerate(side)}
        self.match(lambda k: places.get(id(k), id(k)))

    def match_by_rank(self, key: _Key) -> None:
        """Those that cannot be told apart meet by rank: the worst, then the best, then the rest from the worst up."""
        pairs: list[Pair] = []
        for group in filter(all, self._groups(key).values()):
            old, new = (sorted(side, key=rank) for side in group)
            found = [_judged(*each) for each in zip(_from_both_ends(old), _from_both_ends(new), strict=False)]
            if len(found) == 1 and not found[0].regressions and (best := _judged(old[-1], new[-1])).regressions:
                found = [best]
            pairs += (each._replace(is_unclear=len(old) + len(new) > 2) for each in found)
        self._take(pairs)

    def match_unknown_gpus(self) -> None:
        """A kernel whose GPU is unknown is still the same kernel."""
        if names := {match_key(each.name) for each in (*self.before, *self.after) if each.target is None}:
            self.match(lambda k: name if (name := match_key(k.name)) in names else id(k))

    def match_moved_launches(self) -> None:
        """Where one way of launching a kernel lost a place in the code and another gained one, that place changed."""
        losing: dict[Hashable, list[Kernel]] = {}
        gaining: list[Kernel] = []
        for old, new in (
            *((pair.before, pair.after) for pair in self.pairs),
            *((each, None) for each in self.before),
            *((None, each) for each in self.after),
        ):
            counts = [0 if each is None else each.launch_sites for each in (old, new)]
            if counts[0] is None or counts[1] is None:
                continue
            if old and counts[0] > counts[1]:
                losing.setdefault(_unqualified(old), []).append(old)
            elif new and counts[0] < counts[1]:
                gaining.append(new)
        pairs = [_judged(max(lost, key=rank), new) for new in gaining if (lost := losing.get(_unqualified(new)))]
        self._take([each for each in pairs if each.regressions])

    def _groups(
        self, key: _Key, is_wanted: Callable[[Kernel], object] | None = None
    ) -> dict[Hashable, tuple[list[Kernel], list[Kernel]]]:
        groups: dict[Hashable, tuple[list[Kernel], list[Kernel]]] = {}
        for side, kernels in enumerate((self.before, self.after)):
            for kernel in filter(is_wanted, kernels):
                groups.setdefault(key(kernel), ([], []))[side].append(kernel)
        return groups

    def _take(self, pairs: Sequence[Pair]) -> None:
        self.pairs += pairs
        taken = {id(kernel) for each in pairs for kernel in (each.before, each.after)}
        self.before = [each for each in self.before if id(each) not in taken]
        self.after = [each for each in self.after if id(each) not in taken]


def rank(kernel: Kernel) -> tuple[float, int, int]:
    """Less is worse."""
    result = occupancy(kernel)
    return result.percent if result else 0, -(kernel.scratch or 0), -(kernel.spills or 0)


def _from_both_ends(ranked: list[Kernel]) -> list[Kernel]:
    return [ranked[0], *ranked[1:][-1:], *ranked[1:-1]]


def _added(kernel: Kernel) -> Pair:
    result = occupancy(kernel)
    if result and not result.percent and not kernel.dispatches:
        return Pair(None, kernel, "regressed", ("cannot launch",), 1)
    return Pair(None, kernel, "added")


def _size(kernel: Kernel) -> tuple[int, int, int]:
    return kernel.group_size, kernel.lds or 0, kernel.registers or 0


def _judged(before: Kernel, after: Kernel) -> Pair:
    before = with_later_limits(before, after)
    is_lost = lost_launch(before, after) is not None
    known = before.device and after.device and before.registers is not None and after.registers is not None
    known = known and not is_lost
    if known and _amounts(before) == _amounts(after) and before.demand == after.demand and before.unit == after.unit:
        return Pair(before, after, "unchanged")
    changes = changed_amounts(before, after)
    regressions = [f"gains {name}" for name, old, new in changes if name in ("scratch", "spills") and new > old]
    old, new = occupancy(before), occupancy(after)
    if old is None or new is None or (is_lost and after.size_is_guessed):
        return Pair(before, after, "regressed" if regressions else "unknown", tuple(regressions))
    loss = max(0, 1 - new.percent / old.percent) if old.percent else 0
    if loss:
        regressions.insert(0, "can no longer launch" if loss == 1 else "loses occupancy")
    if is_lost and not regressions:
        return Pair(before, after, "unknown")
    status = "regressed" if regressions else "changed" if changes or old.percent != new.percent else "unchanged"
    return Pair(before, after, status, tuple(regressions), loss)


def nothing_compared(pairs: Sequence[Pair]) -> str | None:
    """Why no pair could be judged, if none could."""
    if any(pair.status in ("regressed", "changed", "unchanged") for pair in pairs):
        return None
    if any(pair.before and pair.after and lost_launch(pair.before, pair.after) for pair in pairs):
        return "the later source no longer states the launches that were known"
    if any(pair.status == "unknown" for pair in pairs):
        return "the GPU or the register count is unknown for every kernel that they share. Name the GPU with --device"
    removed, added = ({match_key(p.kernel.name) for p in pairs if p.status == each} for each in ("removed", "added"))
    if removed & added:
        return "the kernels that they share are on different GPUs. Put both sides on one with --device"
    return "they have no kernel in common"


def renamed(before: Sequence[Kernel], after: Sequence[Kernel]) -> dict[str, str]:
    """The earlier name of each kernel that has a new one."""
    old, new = ({each.name for each in side} for side in (before, after))
    if old <= new or new <= old:
        return {}
    pairs = pair_kernels(
        [each for each in before if each.name not in new], [each for each in after if each.name not in old]
    )
    return {pair.after.name: pair.before.name for pair in pairs if pair.before and pair.after}


def successor_of(name: str, before: Sequence[Kernel], after: Sequence[Kernel]) -> str | None:
    """By names alone, for kernels that have no figures yet: of several new instances, the most alike."""
    if any(each.name == name for each in after):
        return name
    old, arguments = {each.name for each in before}, template_arguments(name) or []
    new = [each.name for each in after if each.name not in old and qualified_name(each.name) == qualified_name(name)]
    alike = [sum(map(eq, _words(arguments), _words(template_arguments(each) or []))) for each in new]
    return new[alike.index(max(alike))] if new and alike.count(max(alike)) == 1 else None


def _words(arguments: Sequence[str]) -> list[str]:
    return re.findall(r"\w+", " ".join(arguments))
