"""What waits for the user's word: a file's Python, and flags that came in a file, which can run another program."""

from collections.abc import Callable, Sequence
from pathlib import Path

from viewer.compilers.request import Build
from viewer.gui.state.notice import Notice
from viewer.model.wording import some_of
from viewer.project.builds.asking import BuildRun

_MOST_NAMED = 12


def flags_question(flags: Sequence[str], use: Callable[[], None], drop: Callable[[], None]) -> Notice:
    text = (
        "The workspace asks for extra compiler flags, which can run other programs. "
        f"Nothing is built until you choose. Flags: {'  '.join(flags)}"
    )
    return Notice(text, "warning", (("Use them", use), ("Drop them", drop)), whole=True)


def python_question(waiting: Sequence[Build], changed: Sequence[Path], run: Callable[[], object]) -> Notice:
    files = list(dict.fromkeys(each.request.path.name for each in waiting))
    kernels = [found.names[-1] for each in waiting for found in each.request.language.definitions(each.source, ())]
    named = some_of(files, _MOST_NAMED)
    if changed:
        start = f"Another program changed {some_of([each.name for each in changed], _MOST_NAMED)}."
    elif kernels:
        kind = f"{waiting[0].request.language.title} kernel{'s' if kernels[1:] else ''}"
        start = f"{named} {'hold' if files[1:] else 'holds'} the {kind} {some_of(kernels, _MOST_NAMED)}."
    else:
        start = f"{named} {'are' if files[1:] else 'is'} Python."
    text = (
        f"{start} Compiling runs the kernels' definitions and what they import, as Python on this machine. "
        "No launch is run. Go on only if you trust the code."
    )
    return Notice(text, "warning", (("Run and compile", run),), whole=True)


def build_question(run: BuildRun, failure: Notice | None, allow: Callable[[], object]) -> Notice:
    start = failure.text if failure else f"Reading {run.path.name} did not settle every flag."
    text = (
        f"{start} The build can tell: this runs “{run.command}” in a copy of {run.path.parent}. "
        "That runs the project's own code, so go on only if you trust it."
    )
    return Notice(text, "warning", (*(failure.actions if failure else ()), (f"Run {run.basis}", allow)), whole=True)
