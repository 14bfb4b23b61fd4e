"""What is done beside a long build, on a core that would be idle: the kernel on screen alone, and the launches."""

import threading
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from itertools import chain

from viewer.compilers.build import build, built_alone
from viewer.compilers.narrowing import may_have_many
from viewer.compilers.request import Build, BuildRequest
from viewer.model.errors import Cancelled, InputError
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.session import SOURCE_KIND, Session
from viewer.sessions.options import is_named

_CACHED_SECONDS = 0.15  # a build that has not ended by then is not in the cache
_FRONT_END_SECONDS = 3  # one that fails has mostly done so by then
_CANCEL_CHECK_SECONDS = 0.02
Ahead = Callable[[BuildRequest, threading.Event], object]


def built_with_side_work(
    request: BuildRequest, cancel: threading.Event | None, first: Ahead | None, then: Ahead | None
) -> Build:
    """`first` is of no use once the build has ended. `then` fills the cache for what follows a good build."""
    ended, stop, is_first_over = threading.Event(), threading.Event(), threading.Event()

    def work() -> None:
        with suppress(Cancelled, InputError):
            if ended.wait(_CACHED_SECONDS if first else _FRONT_END_SECONDS):
                return
            if first:
                first(request, stop)
            is_first_over.set()
            if then:
                then(request, stop)

    if not (first or then):
        return build(request, cancel)
    thread = threading.Thread(target=work, daemon=True)
    thread.start()
    try:
        made = build(request, cancel)
        ended.set()
        while not made.error and is_first_over.is_set() and thread.is_alive() and not (cancel and cancel.is_set()):
            thread.join(_CANCEL_CHECK_SECONDS)
        return made
    finally:
        ended.set()
        stop.set()
        thread.join()


def built_for_name(text: str, request: BuildRequest, cancel: threading.Event | None) -> Build:
    """Only the kernels whose names contain the text, where those are few of many."""
    with suppress(InputError):
        if may_have_many(request) and (listed := built_alone(replace(request, only=()), cancel)):
            names = [each.name for each in listed.left_out if is_named(each, text)]
            if not names:
                return listed
            if len(names) * 2 <= len(listed.left_out):
                return build(replace(request, only=tuple(names)), cancel)
    return build(request, cancel)


def with_early_kernels(session: Session, early: Sequence[Kernel], old_name: str | None = None) -> Session:
    """Each in the place of its older self, or else at the end."""
    fresh: dict[object, list[Kernel]] = {}
    for kernel in early:
        fresh.setdefault((old_name or kernel.name, kernel.build_id), []).append(kernel)
    places, kernels = set(fresh), list[Kernel]()
    for kernel in session.kernels:
        key = kernel.name, kernel.build_id
        kernels += fresh.pop(key, ()) if key in places else [kernel]
    return replace(session, kernels=(*kernels, *chain.from_iterable(fresh.values())), kind=SOURCE_KIND)
