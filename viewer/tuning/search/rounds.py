"""The search for more waves: every move alone, then combinations of those that help, within a budget of builds."""

import re
import threading
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from viewer.compilers.request import Build
from viewer.model.advice.change import Change, Plan, Size, label_of
from viewer.model.advice.items import Subject
from viewer.model.errors import Cancelled, InputError
from viewer.model.kernels.kernel import Kernel, symbol_of
from viewer.model.kernels.notes import LAUNCH_OPEN, find_note
from viewer.model.occupancy.verdict import verdict
from viewer.processes.pool import in_parallel
from viewer.tuning.changes.attempts import (
    Attempt,
    attempt,
    can_be_made,
    is_clean,
    is_gain,
    with_instructions,
    with_loops,
    worth_keeping,
)
from viewer.tuning.changes.values import Values, ValueSpace
from viewer.tuning.search import moves as kinds

USUAL_BUDGET, MOST_BUILDS = 40, 1000
_LISTING_BUILDS = 2  # with line numbers, and with the names of variables
_ASSERTED = re.compile(r"static.assert|#error")
_ROUND = 4  # fixed, so that the result does not depend on the number of cores
_LEADERS = 3
_FREE_FAILURES = 4  # for each build of the budget: those that an assertion stops, long before any code is made


@dataclass(frozen=True)
class Wishes:
    budget: int = USUAL_BUDGET  # builds, the unchanged one among them
    values: Sequence[str] = ()  # each such as TILE=8,16,32
    allowed: Collection[str] = ()  # moves that change results or assume something
    restrictions: Sequence[str] = ()  # on the values, each such as ROWS * COLUMNS <= 64


@dataclass(frozen=True)
class Findings:
    base: Attempt
    neighbours: Sequence[Kernel]  # all of the file's kernels, as launched
    budget: int
    builds: int = 1
    attempts: tuple[Attempt, ...] = ()
    skipped: tuple[tuple[Change, str], ...] = ()  # each with the cause
    rejected: int = 0  # combinations of values that an assertion or a restriction rules out
    untried: int = 0  # those that the budget left no room for
    offered: Mapping[str, Sequence[str]] = field(default_factory=dict)  # constants that could be varied
    has_room: bool = True  # False if fewer registers could gain nothing
    is_stopped: bool = False

    @property
    def kept(self) -> list[Attempt]:
        return [self.base, *worth_keeping(self.base, self.attempts)]


def search(
    made: Build,
    kernel: Kernel,
    neighbours: Sequence[Kernel],
    wishes: Wishes,
    on_progress: Callable[[Findings], object] = lambda found: None,
    cancel: threading.Event | None = None,
) -> Findings:
    """`cancel` stops it with what it has found. `on_progress` is called after each build, on the caller's thread."""
    if Subject.of(kernel, made.request.language) is None:
        raise InputError(f"{made.request.path}: {kernel.name} cannot be tuned. {verdict(kernel)}.")
    run = _Search(Findings(Attempt((), made, kernel, {}), neighbours, wishes.budget), wishes, on_progress, cancel)
    try:
        run.all_rounds()
        run.confirm()
    except (Cancelled, KeyboardInterrupt):
        return replace(run.found, is_stopped=True)
    return run.found


class _Search:
    def __init__(
        self, found: Findings, wishes: Wishes, report: Callable[[Findings], object], cancel: threading.Event | None
    ) -> None:
        self.found, self._wishes, self._report, self._cancel = found, wishes, report, cancel
        self._request = found.base.made.exact_request
        self._tried: set[frozenset[Change]] = {frozenset()}
        self._space = ValueSpace(found.base.made, found.base.kernel, wishes.values, wishes.restrictions)
        self._loops: list[kinds.HotLoop] = []
        self._settings: list[Change] = []
        # A bound must hold for every launch, so it is declared only for the largest.
        same = (each for each in found.neighbours if symbol_of(each) == symbol_of(found.base.kernel))
        is_largest = all(each.group_size <= found.base.kernel.group_size for each in same)
        self._may_bound = is_largest and not find_note(found.base.kernel.notes, LAUNCH_OPEN)

    def all_rounds(self) -> None:
        base = with_instructions(self.found.base, self._cancel)
        self.found = replace(self.found, base=base, offered=self._space.offered(), has_room=self._has_room(base))
        self._report(self.found)
        self._settings = list(kinds.setting_moves(self._request, base.kernel, self._wishes.allowed))
        self._try_values()
        moves = self._source_moves() if self.found.has_room else ()
        self._build(chain(self._space.usual_plans(), ((each,) for each in moves)))
        if self.found.has_room:
            self._build(self._milder_unrolls(), _ROUND)
            if not any(self._is_the_best(each) and each.size <= Size.EDIT for each in self.found.attempts):
                self._build((each,) for each in self._settings if self.found.base.spills or not each.moves_spills)
        while self._build(chain(self._with_fewer_moves(), self._combinations(), self._milder_unrolls()), _ROUND):
            pass

    def _try_values(self) -> None:
        """Where the budget does not reach all combinations, each round takes those nearest to the best so far."""
        left: list[Values] = []
        skipped, rejected = list[tuple[Change, str]](), 0
        for values in self._space.combinations():
            if not (cause := self._space.objection(values)):
                if not self._space.is_unchanged(values):
                    left.append(values)
            elif len(values) == 1:
                skipped += [(move, cause) for move in self._space.plan(values)]
            else:
                rejected += 1
        self.found = replace(self.found, skipped=tuple(skipped), rejected=rejected)
        budget = self.found.budget if len(left) < self.found.budget else self.found.budget * 3 // 4
        while left and self.found.builds < budget and self.found.rejected - rejected < _FREE_FAILURES * budget:
            clean = (each for each in self.found.attempts if is_clean(self.found.base, each))
            best = _values_in(min((self.found.base, *clean), key=self._rank).moves).items()
            left.sort(key=lambda values: sum(values.get(name) != value for name, value in best))
            count = min(_ROUND, budget - self.found.builds)
            self._build(map(self._space.plan, left[:count]))
            del left[:count]
        self.found = replace(self.found, untried=len(left))

    def confirm(self) -> None:
        """Builds the whole unit for each build that is shown. Its figures win, and it has the other kernels'."""
        while early := [each for each in self.found.kept if each.made.request.only is not None]:
            whole = in_parallel(lambda done, stop: self._attempt(done.moves, stop, whole=True), early, self._cancel)
            replaced = dict(zip(early, whole, strict=True))
            attempts = (replaced.get(each, each) for each in self.found.attempts)
            self.found = replace(self.found, attempts=tuple(each for each in attempts if isinstance(each, Attempt)))
            self._report(self.found)
        shown = self.found.kept
        listed = dict(zip(shown, in_parallel(with_loops, shown, self._cancel), strict=True))
        others = tuple(listed.get(each, each) for each in self.found.attempts)
        self.found = replace(self.found, base=listed.get(self.found.base, self.found.base), attempts=others)

    @property
    def _alone(self) -> list[Attempt]:
        return [each for each in self.found.attempts if len(each.moves) == 1]

    def _subject(self, done: Attempt) -> Subject:
        subject = Subject.of(done.kernel, self._request.language)
        assert subject
        return subject

    def _has_room(self, done: Attempt) -> bool:
        subject = self._subject(done)
        fewest = subject.with_registers(1) | {"sgprs": min(subject.demand.sgprs, 16), "max_group_size": 0}
        fewest |= self._request.language.least_amounts(subject.device)
        return bool(done.spills) or (subject.waves_after(fewest) > done.waves and not done.kernel.runs_alone)

    def _is_the_best(self, done: Attempt) -> bool:
        return is_gain(self.found.base, done) and not self._has_room(done)

    def _source_moves(self) -> Iterator[Change]:
        base = self.found.base
        if self.found.budget > 2 * _LISTING_BUILDS + 1 and self._request.language.takes_option("unroll_factors"):
            self._loops = kinds.hot_loops(base.made, base.kernel, self._cancel)
            self.found = replace(self.found, builds=self.found.builds + _LISTING_BUILDS)
        yield from (kinds.unroll_move(self._request, each, 1) for each in self._loops)
        if self._may_bound:
            yield from kinds.bound_moves(self._request, base.kernel)
        yield from self._caps(base)

    def _caps(self, done: Attempt) -> Iterator[Change]:
        """For the next step. A kernel that spills may rather need all the registers that its waves allow."""
        subject = self._subject(done)
        cap = subject.largest_cap(done.waves) if done.spills and done.waves else kinds.next_cap(subject)
        kernel = done.kernel if self._may_bound else replace(done.kernel, group_size_basis="default")
        own = replace(kernel, name=self.found.base.kernel.name, max_group_size=self.found.base.kernel.max_group_size)
        if cap != subject.registers:
            yield from kinds.cap_moves(self._request, own, cap)

    def _milder_unrolls(self) -> Iterator[Plan]:
        for loop in self._loops:
            rolled = (kinds.unroll_move(self._request, loop, 1),)
            if any(each.moves == rolled and is_gain(self.found.base, each) for each in self.found.attempts):
                yield from ((kinds.unroll_move(self._request, loop, each),) for each in loop.factors)

    def _with_fewer_moves(self) -> Iterator[Plan]:
        for done in self.found.kept:
            if len(done.moves) > 1:
                yield from (tuple(each for each in done.moves if each != left) for left in done.moves)

    def _strain(self, done: Attempt) -> tuple[float, ...]:
        subject = self._subject(done)
        can_shrink = "lds" in self._request.language.least_amounts(subject.device)
        excess = subject.demand.lds if can_shrink and not done.waves else 0
        return -done.waves, excess, done.spills, subject.registers

    def _combinations(self) -> Iterator[Plan]:
        """The best builds so far, each with one more move: first those that help alone, then the rest."""
        base = self.found.base
        clean = sorted((each for each in self.found.attempts if is_clean(base, each)), key=self._rank)
        distinct = {self._strain(each): each for each in reversed(clean) if self._strain(each) < self._strain(base)}
        leaders = sorted(distinct.values(), key=self._rank)[:_LEADERS]
        if any(map(self._is_the_best, leaders)) and not self._wishes.values:
            return
        alone = [each for each in sorted(self._alone, key=self._rank) if is_clean(base, each)]
        helpful = [each.moves[0] for each in alone if self._strain(each) < self._strain(base)]
        others = [each for each in self._settings if each not in helpful and not each.moves_spills]
        for leader in leaders:
            caps = list(self._caps(leader)) if self._has_room(leader) else []
            yield from self._extended(leader, (*helpful[:_ROUND], *caps, *helpful[_ROUND:]))
        # A cap that spills a little may stop spilling with a setting that does nothing alone.
        capped = [each for each in self._alone if each.waves > base.waves and each.spills]
        capped.sort(key=lambda each: each.spills)
        for leader in filter(self._has_room, (*leaders[:1], *capped[:1], *leaders[1:])):
            spilling = [each for each in self._settings if each.moves_spills and leader.spills]
            yield from self._extended(leader, (*spilling, *helpful, *others))

    def _rank(self, done: Attempt) -> tuple[float, ...]:
        return *self._strain(done), done.size

    def _extended(self, leader: Attempt, moves: Iterable[Change]) -> Iterator[Plan]:
        for move in moves:
            yield (*(each for each in leader.moves if each.slot != move.slot), move)

    def _is_new(self, plan: Plan) -> bool:
        if frozenset(plan) in self._tried:
            return False
        self._tried.add(frozenset(plan))
        if (values := _values_in(plan)) and self._space.objection(values):
            return False
        return len(plan) > 1 or can_be_made(self._request, plan[0])

    def _build(self, plans: Iterable[Plan], most: int | None = None) -> bool:
        """Whether there was anything left to build."""
        fresh = filter(self._is_new, plans)
        chosen = list(islice(fresh, most))[: max(0, self.found.budget - self.found.builds)]
        before, results = self.found, {}

        def take(index: int, result: Attempt | str) -> None:
            results[index] = result
            self._take(before, [(chosen[each], results[each]) for each in sorted(results)])

        in_parallel(self._attempt, chosen, self._cancel, take)
        return bool(chosen)

    def _attempt(self, plan: Plan, stop: threading.Event, whole: bool = False) -> Attempt | str:
        done = attempt(self.found.base, plan, stop, whole)
        return with_instructions(done, stop) if isinstance(done, Attempt) else done

    def _take(self, before: Findings, results: Sequence[tuple[Plan, Attempt | str]]) -> None:
        built = [each for _, each in results if isinstance(each, Attempt)]
        failed = [
            (replace(plan[0], label=label_of(plan)), each)
            for plan, each in results
            if isinstance(each, str) and (len(plan) == 1 or _values_in(plan))
        ]
        self._settings = [each for each in self._settings if each not in dict(failed)]
        asserted = [plan for plan, each in results if isinstance(each, str) and _ASSERTED.search(each)]
        self.found = replace(
            before,
            builds=before.builds + len(results) - len(asserted),
            rejected=before.rejected
            + sum(len(_values_in(each)) > 1 or len(self._space.choices) > 1 for each in asserted),
            attempts=(*before.attempts, *built),
            skipped=(*before.skipped, *failed),
        )
        self._report(self.found)


def _values_in(plan: Plan) -> dict[str, str]:
    return dict(pair for each in plan for pair in each.values)
