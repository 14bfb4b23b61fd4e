"""What to tell the user about a project's builds, and the actions that may cure them."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from viewer.compilers.arguments import call_of, missing_arguments
from viewer.compilers.install.offers import Offer
from viewer.compilers.request import Build
from viewer.gui.state.notice import Notice
from viewer.gui.state.sources.consent_questions import build_question, python_question
from viewer.model.gpus.device import Device
from viewer.model.wording import listed, some_of
from viewer.project.builds.asking import BuildRun
from viewer.sessions.compiled import Compiled

_MOST_CHOICES = 4
_LONGEST_ASIDE = 300  # letters about one file, above the kernels of all the others


class Cures(NamedTuple):
    add_flags: Callable[[Sequence[str]], object]
    install: Callable[[Offer], object]
    ask_for_instance: Callable[[str], object]
    run_python: Callable[[Sequence[Path]], object]
    ask_for_arguments: Callable[[str], object]
    run_builds: Callable[[Sequence[BuildRun]], object]
    record: Callable[[Path, Device | None], object]


def units_word(compiled: Compiled) -> str:
    parts = [each.request.unit.part for each in compiled.builds]
    if not any(parts):
        return "files"
    return "configurations" if all(each and each.settings for each in parts) else "kernels"


def lacks_arguments(made: Build) -> bool:
    part = made.request.unit.part
    is_asked = part and part.failure is None and made.error and made.source
    return bool(is_asked and missing_arguments(call_of(made.request, made.source)))


def kernels_lacking_arguments(compiled: Compiled) -> list[str]:
    parts = (each.request.unit.part for each in compiled.builds if lacks_arguments(each))
    return list(dict.fromkeys(part.kernel for part in parts if part))


def build_notice(compiled: Compiled, cures: Cures, changed: Sequence[Path]) -> Notice | None:
    """`changed` are the files whose change ended the user's consent."""
    if waiting := [each for each in compiled.builds if each.request.lacks_consent]:
        return python_question(waiting, changed, partial(cures.run_python, [each.request.path for each in waiting]))
    if lacking := kernels_lacking_arguments(compiled):
        text = f"No launch in the file states every argument of {some_of(lacking, 5)}. Give examples of the rest."
        return Notice(text, "info", (("Give arguments", partial(cures.ask_for_arguments, lacking[0])),))
    failure = _failure_notice(compiled, cures)
    if compiled.offered:
        return build_question(compiled.offered[0], failure, partial(cures.run_builds, compiled.offered[:1]))
    return failure


def _failure_notice(compiled: Compiled, cures: Cures) -> Notice | None:
    failed, templates = compiled.failed, list(compiled.uninstantiated)
    choices = list(dict.fromkeys(choice for each in failed[:1] for choice in each.choices))[:_MOST_CHOICES]
    actions: list[tuple[str, Callable[[], object]]] = [
        (choice.label, partial(cures.add_flags, choice.flags)) for choice in choices
    ]
    for request in [each.build.request for each in failed if each.can_be_recorded][:1]:
        actions.append(("Record its host…", partial(cures.record, compiled.project.root, request.device)))
    if offer := next(filter(None, (each.offer for each in compiled.units)), None):
        actions.append((f"Install headers ({offer.download_bytes // 10**6} MB)", partial(cures.install, offer)))
    if templates and all(each.build.holds_no_kernel for each in failed):
        text = (
            f"Nothing instantiates the template {listed(templates[:5], 'or')}. Give its arguments to see its numbers."
        )
        return Notice(text, "info", (("Give arguments", partial(cures.ask_for_instance, templates[0])), *actions))
    if failed:
        error = (failed[0].build.error or "").replace(f"{compiled.project.root}{os.sep}", "")
        if not compiled.is_usable:
            return Notice(error, "error", tuple(actions))
        if len(error) > _LONGEST_ASIDE and not choices:
            error = f"{error.partition('. ')[0]}. The overview's warnings say more."
        return Notice(
            f"{len(failed)} of {compiled.expected} {units_word(compiled)} did not build. {error}",
            "warning",
            tuple(actions),
        )
    if compiled.left_out:
        return Notice(" ".join(compiled.left_out), "warning", tuple(actions))
    if offer:
        return Notice(f"Some kernels may be missing without {offer.label}.", "warning", tuple(actions))
    return None
