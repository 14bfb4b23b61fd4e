"""Which of the compilers' messages the user can act on."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice
from pathlib import Path

from viewer.compilers.inputs.source_text import source_text
from viewer.compilers.paths import real_path
from viewer.compilers.request import Build, Diagnostic
from viewer.model.errors import InputError
from viewer.sessions.compiled import Compiled

_MOST_LISTED, _MOST_EACH = 200, 5


def problems_of(compiled: Compiled) -> list[Diagnostic]:
    """Those of failed builds first. A template that one unit leaves without code, another may instantiate."""
    builds = sorted(compiled.builds, key=lambda each: not each.error)
    # A file's later errors mostly follow from its first, and would crowd out the other files.
    most = _MOST_EACH if sum(bool(each.error) for each in builds) > 1 else None
    found = [each for made in builds if not made.holds_no_kernel for each in islice(_about_its_kernels(made), most)]
    return list(dict.fromkeys((*found, *compiled.uninstantiated.values())))[:_MOST_LISTED]


def _about_its_kernels(made: Build) -> Iterator[Diagnostic]:
    """Every error, and the warnings on the user's own device code. A note goes with the message before it."""
    own = {real_path(made.request.path), *made.dependencies}

    @cache
    def host_lines(path: Path) -> Collection[int]:
        with suppress(InputError):
            return made.request.language.host_lines(source_text(made.exact_request, path))
        return ()

    is_listed = False
    for each in made.diagnostics:
        is_own = real_path(each.path) in own
        if each.severity == "note":
            if is_listed and is_own and each.line:
                yield each
            continue
        is_listed = each.severity == "error" or (is_own and each.line not in host_lines(each.path))
        if is_listed and each not in made.uninstantiated.values():
            yield each
