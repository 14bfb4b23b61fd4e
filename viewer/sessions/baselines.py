"""Building a source as its baseline was built, wherever nothing newer says otherwise."""

import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from typing import NamedTuple

from viewer.compilers.commands.command_lines import read_command
from viewer.compilers.commands.flags import FOLDER_OPTIONS, arguments, subject_of
from viewer.compilers.given_options import stored_choices, stored_options
from viewer.compilers.request import BuildRequest, users_flags
from viewer.model.build_options import BuildOptions
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.launches import Launch
from viewer.model.kernels.notes import Note

# The first release stored its own flags and the user's as one string.
_FIRST_RELEASES_OWN = re.compile(
    r"(?<!\S)(?:-(?:x|target) \S+|-(?:mcpu|march|-offload-arch|mcode-object-version|arch|(?:cl-nv-)?maxrregcount)=\S+"
    r"|-O3|-std=c\+\+17|-cl-std=CL1\.2|-cl-nv-verbose|-mwavefrontsize64|-mcumode)(?!\S)"
)


class Inherited(NamedTuple):
    """From a baseline."""

    options: BuildOptions = BuildOptions()  # what its maker gave by hand
    kernel: str | None = None  # the filter that it was stored with
    launch: Launch = Launch(None)  # that it gave to all kernels
    all_flags: frozenset[str] = frozenset()  # of its builds, so also those that its project had then
    reads_no_build: bool = False  # it is from a release that took flags from compile databases alone


def inherited_from(kernels: Sequence[Kernel]) -> Inherited:
    """Only if all its built kernels agree. The project's own settings may have changed."""
    built = [kernel for kernel in kernels if kernel.source_language]
    found = set(map(_options_of, built))
    is_old = bool(built) and all(each.build_is_certain is None for each in built)
    if len(found) != 1:
        return Inherited(reads_no_build=is_old)
    words = (word for flags in {each.compiler_flags or "" for each in built} for word in _words(flags))
    return Inherited(found.pop(), *stored_choices(built[0].given_options or ""), frozenset(words), is_old)


def was_filtered(kernels: Sequence[Kernel]) -> bool:
    """Whether they are from a report that was stored with --kernel."""
    return any(stored_choices(text)[0] for text in {each.given_options for each in kernels} if text)


def _words(flags: str) -> list[str]:
    with suppress(ValueError):
        return shlex.split(flags)
    return []


def _options_of(kernel: Kernel) -> BuildOptions:
    if kernel.source_path:
        return stored_options(kernel.given_options or "")
    flags = _words(_FIRST_RELEASES_OWN.sub("", kernel.compiler_flags or ""))
    own = (kernel.compiler_flags or "").split()
    return BuildOptions(
        extra_flags=tuple(flags),
        max_registers=kernel.max_registers,
        wave_size=64 if "-mwavefrontsize64" in own else None,
        mode="cu" if "-mcumode" in own else None,
    )


def under(given: BuildOptions, stored: BuildOptions) -> BuildOptions:
    """The stored flags are not among them, since they must go by the rule for a project's."""
    names = ("max_registers", "wave_size", "mode", "language", "compiler", "targets")
    choices = {name: getattr(given, name) or getattr(stored, name) for name in names}
    return replace(given, **choices)


def with_inherited_flags(request: BuildRequest, inherited: Inherited) -> BuildRequest:
    """As a project's flags, so that none which loads code is passed on.

    They follow the project's, as they did. But the user's own win, and so does one that the project has gained since.
    """
    if not inherited.options.extra_flags:
        return request
    gained = (each for each in request.unit.command.flags if each.arguments[-1] not in inherited.all_flags)
    stated = {subject_of(each) for each in (*gained, *users_flags(request.options)) if not each.is_a_path}
    flags = [
        flag._replace(value=str(request.unit.root / (flag.value or ""))) if flag.is_a_path else flag
        for flag in read_command(inherited.options.extra_flags).flags
        if subject_of(flag) not in stated
    ]
    text = "The baseline's flags were added to this build: {flags}."
    notes = [Note("baselines-flags", text, flags=shlex.join(arguments(flags)))] if flags else []
    # The last of most flags wins, but the first folder does.
    folders = [flag for flag in flags if flag.option in FOLDER_OPTIONS]
    request = request.with_unit_flags((flag for flag in flags if flag not in folders), *notes)
    return request.with_flags(*arguments(folders))
