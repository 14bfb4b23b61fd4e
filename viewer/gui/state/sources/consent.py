"""What the user has allowed for an open project. For Python, it ends when a file changes outside the editor."""

import time
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from viewer.compilers.paths import real_path
from viewer.gui.state.sources.buffers import Buffers
from viewer.gui.state.sources.python_choice import chosen_python
from viewer.model.consent import Consent
from viewer.model.errors import InputError
from viewer.project.builds.asking import BuildRun
from viewer.readers.source_file import read_source
from viewer.sessions.compiled import Compiled


def _saved_text(path: Path) -> str | None:
    try:
        return read_source(path).text
    except InputError:
        return None


class ConsentKeeper:
    def __init__(self, buffers: Buffers, given: Consent) -> None:
        self.changed: list[Path] = []  # which ended it
        # `any_python` is from the command line, and lasts until a build has shown which files there are.
        self._given = replace(given, since=time.time_ns())
        self._buffers = buffers
        self._seen: dict[Path, str | None] = {}  # the sources and what they import, as they were saved
        self._vouched: set[Path] = set()  # those of them that may be newer than the consent

    @property
    def record(self) -> Consent:
        return replace(self._given, interpreter=chosen_python())

    def allow_flags(self) -> None:
        self._given = replace(self._given, flags=True)

    def allow_builds(self, runs: Iterable[BuildRun]) -> None:
        """As they are now. Any change to what would run has another digest."""
        self._given = replace(
            self._given, any_build=False, builds=self._given.builds.union(each.digest for each in runs)
        )

    def give(self, sources: Iterable[Path]) -> None:
        files = self._given.python_files.union(map(real_path, sources))
        self._given = replace(self._given, python_files=files, since=time.time_ns())
        self._vouched |= {*files, *self.changed}
        self.changed = []
        self._see(self._vouched)

    def note_build(self, compiled: Compiled) -> bool:
        """Whether the consent has lasted."""
        if self._given.any_build:
            self.allow_builds(compiled.project.runs)
        if refused := [path for each in compiled.builds for path in each.unapproved]:
            self._end(list(dict.fromkeys(refused)))
            return False
        ran = [each for each in compiled.builds if each.request.language.what_runs and not each.request.lacks_consent]
        if self._given.any_python:
            files = frozenset(real_path(each.request.path) for each in ran)
            self._given = replace(self._given, any_python=False, python_files=files)
            self._vouched |= files
        self._see((*self._vouched, *(path for each in ran for path in each.dependencies)))
        return True

    def _see(self, paths: Iterable[Path]) -> None:
        self._seen |= {path: _saved_text(path) for path in set(paths) - self._seen.keys()}

    def check(self) -> None:
        """Before the buffers follow their files: until then, only the editor's own save matches its buffer."""
        now = {path: text for path in self._seen if (text := _saved_text(path)) is not None}
        saved_here = {path for path, text in now.items() if (own := self._buffers.get(path)) and own.file.text == text}
        if changed := [path for path, text in now.items() if text != self._seen[path] and path not in saved_here]:
            self._end(changed)
        else:
            self._seen |= now
            since = self._given.since or 0
            self._vouched |= {path for path in now if _changed_after(path, since)}

    def _end(self, changed: list[Path]) -> None:
        self.changed, self._seen, self._vouched = changed, {}, set()
        self._given = Consent(flags=self._given.flags, builds=self._given.builds)

    @property
    def texts(self) -> dict[Path, str]:
        """To build in place of the files, so that what is saved in the middle of a build cannot run."""
        return {path: text for path in self._vouched if (text := self._seen.get(path)) is not None}


def _changed_after(path: Path, since: int) -> bool:
    """Also where only its folder did, since the compiler's Python would take that as a change."""
    with suppress(OSError):
        return any(max(each.st_mtime_ns, each.st_ctime_ns) > since for each in (path.stat(), path.parent.stat()))
    return False
