"""What to tell the user about a project's builds, and the actions that may cure them."""

import os
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from viewer.compilers.arguments import call_of, missing_arguments
from viewer.compilers.request import Build
from viewer.gui.state.installer import Installer
from viewer.gui.state.notice import Notice
from viewer.gui.state.sources.consent_questions import build_question, flags_question, python_question
from viewer.model.wording import listed, some_of
from viewer.project.builds.asking import BuildRun
from viewer.sessions.compiled import Compiled

if TYPE_CHECKING:
    from viewer.gui.state.sources.source_document import SourceDocument

_MOST_CHOICES = 4
_LONGEST_ASIDE = 300  # letters about one file, above the kernels of all the others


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


class BuildNotices:
    def __init__(self, document: "SourceDocument", installer: Installer) -> None:
        self._document, self._installer = document, installer

    def about_flags(self) -> Notice:
        return flags_question(self._document.options.build.extra_flags, self._use_flags, self._drop_flags)

    def about_build(self, compiled: Compiled) -> Notice | None:
        if waiting := [each for each in compiled.builds if each.request.lacks_consent]:
            run = partial(self._run_python, [each.request.path for each in waiting])
            return python_question(waiting, self._document.consent.changed, run)
        if lacking := kernels_lacking_arguments(compiled):
            text = f"No launch in the file states every argument of {some_of(lacking, 5)}. Give examples of the rest."
            ask = partial(self._document.arguments_wanted.emit, lacking[0])
            return Notice(text, "info", (("Give arguments", ask),))
        failure = self._about_failures(compiled)
        if compiled.offered:
            return build_question(compiled.offered[0], failure, partial(self._run_build, compiled.offered[0]))
        return failure

    def _about_failures(self, compiled: Compiled) -> Notice | None:
        failed, templates = compiled.failed, list(compiled.uninstantiated)
        choices = list(dict.fromkeys(choice for each in failed[:1] for choice in each.choices))[:_MOST_CHOICES]
        actions: list[tuple[str, Callable[[], object]]] = [
            (choice.label, partial(self._add_flags, choice.flags)) for choice in choices
        ]
        for request in [each.build.request for each in failed if each.can_be_recorded][:1]:
            actions.append(
                (
                    "Record its host…",
                    partial(self._document.recording_wanted.emit, compiled.project.root, request.device),
                )
            )
        if offer := next(filter(None, (each.offer for each in compiled.units)), None):
            actions.append(
                (f"Install headers ({offer.download_bytes // 10**6} MB)", partial(self._installer.install, offer))
            )
        if templates and all(each.build.holds_no_kernel for each in failed):
            names = listed(templates[:5], "or")
            text = f"Nothing instantiates the template {names}. Give its arguments to see its numbers."
            ask = partial(self._document.instance_wanted.emit, templates[0])
            return Notice(text, "info", (("Give arguments", ask), *actions))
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

    def _use_flags(self) -> None:
        self._document.consent.allow_flags()
        self._document.rebuild()

    def _drop_flags(self) -> None:
        self._document.set_build_options(extra_flags=())

    def _add_flags(self, flags: Sequence[str]) -> None:
        self._document.set_build_options(extra_flags=(*self._document.options.build.extra_flags, *flags))

    def _run_python(self, paths: Sequence[Path]) -> None:
        self._document.consent.give(paths)
        self._document.rebuild()

    def _run_build(self, run: BuildRun) -> None:
        self._document.consent.allow_builds([run])
        self._document.rebuild()
