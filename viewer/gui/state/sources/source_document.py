"""An open project: its units, the buffers of its files, and the kernels that they build to."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from PySide6.QtCore import Signal

from viewer.compilers.install.offers import MissingCompilerError
from viewer.compilers.paths import real_path
from viewer.compilers.request import Build, Diagnostic
from viewer.gui.settings import add_recent_file
from viewer.gui.state.document import Document
from viewer.gui.state.installer import Installer
from viewer.gui.state.notice import Notice
from viewer.gui.state.rows import RowKey
from viewer.gui.state.sources.buffer import Buffer
from viewer.gui.state.sources.buffers import Buffers
from viewer.gui.state.sources.build_notices import (
    BuildNotices,
    kernels_lacking_arguments,
    lacks_arguments,
)
from viewer.gui.state.sources.builder import Builder
from viewer.gui.state.sources.consent import ConsentKeeper
from viewer.gui.state.sources.early_results import EarlyResults
from viewer.gui.state.sources.project_files import files_of, watched_files
from viewer.gui.state.sources.remembered_options import last_gpu_for, remember_options, remembered_options
from viewer.model.build_options import BuildOptions
from viewer.model.consent import NO_CONSENT
from viewer.model.errors import InputError, NoDeviceError
from viewer.model.gpus.device import Device
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.session import Session
from viewer.project.repair.repairs import Repaired
from viewer.project.units import is_project_file
from viewer.readers.source_file import read_source
from viewer.sessions.compiled import Compiled
from viewer.sessions.options import OpenOptions
from viewer.sessions.side_work import with_early_kernels
from viewer.sessions.team_options import save_options
from viewer.storage.recording import is_recording


class FirstBuild(NamedTuple):
    kernels: Sequence[Kernel]
    texts: Mapping[str, str]
    options: BuildOptions


class SourceDocument(Document):
    role = "source"
    has_source = True
    build_changed = Signal()
    recording_wanted = Signal(object, object)
    options_changed = Signal()
    arguments_wanted = Signal(str)  # the kernel's name
    instance_wanted = Signal(str)  # the template's name

    def __init__(self, path: Path, options: OpenOptions) -> None:
        super().__init__(
            path.name or str(path), path, replace(options, devices=options.devices[:1], consent=NO_CONSENT)
        )
        self.source_path, self.has_gaps = path, True
        self.last: Compiled | None = None
        self.good: Compiled | None = None  # the one whose kernels are shown
        self.is_restored = False  # a workspace's numbers stand until a whole build replaces them
        self.buffers = Buffers(self)
        self.consent = ConsentKeeper(self.buffers, options.consent)
        self._lacks_device = not (options.devices or options.build.compiler)
        self._building_text: str | None = None
        self._early = EarlyResults()  # of the build that is running, or that was cut short
        self._before_early: dict[RowKey, Kernel] | None = None
        self.first: FirstBuild | None = None  # for this GPU
        self._builder, self._installer = Builder(self), Installer(self)
        self._notices = BuildNotices(self, self._installer)
        self.buffers.edited.connect(self._edited)
        self.buffers.status_changed.connect(self.status_changed)
        self.buffers.opened.connect(self._watch)
        self._builder.due.connect(self.rebuild)
        self._builder.files_changed.connect(self.load)
        self._builder.progressed.connect(self._partly_built)
        self._builder.early.connect(self._show_early)
        self._builder.progress_changed.connect(self.status_changed)
        self._builder.built.connect(self._built)
        self._builder.failed.connect(self._not_built)
        self._installer.progressed.connect(self.set_notice)
        self._installer.ended.connect(self.rebuild)
        self._installer.failed.connect(self._not_built)

    @classmethod
    def of_path(cls, path: Path, given: OpenOptions | None = None) -> "SourceDocument":
        file = None if path.is_dir() or is_project_file(path) or is_recording(path) else read_source(path)
        document = cls(path, remembered_options(path, given))
        if file:
            document.buffers.open(path, file)
            if document.consent.record.any_python:
                document.consent.give([path])
        add_recent_file(path)
        return document

    @property
    def source(self) -> "SourceDocument":
        return self

    @property
    def buffer(self) -> Buffer | None:
        """That of the file which was opened; a folder has none."""
        return self.buffers.get(self.source_path)

    @property
    def is_project(self) -> bool:
        return self.buffer is None

    @property
    def text(self) -> str | None:
        return self.buffer.text if self.buffer else None

    @property
    def unsaved_buffers(self) -> list[Buffer]:
        return self.buffers.unsaved

    @property
    def busy(self) -> bool:
        return self._builder.busy or self._installer.running or super().busy

    @property
    def notice(self) -> Notice | None:
        return next(filter(None, (each.notice for each in self.buffers)), self._notice)

    @property
    def progress(self) -> Notice | None:
        progress = self._builder.progress
        return progress and progress._replace(actions=(("Cancel", self._stop),))

    def is_old(self, kernel: Kernel) -> bool:
        return bool(self._builder.progress and self._is_whole and not self._early.is_up_to_date(kernel))

    @property
    def _is_whole(self) -> bool:
        return self.good is not None and len(self.good.units) == self.good.expected

    @property
    def needs_device(self) -> bool:
        return self._lacks_device

    @property
    def subtitle(self) -> str:
        requests = [each.request for each in self.last.builds] if self.last else []
        languages = dict.fromkeys(each.unit.language.title for each in requests)
        return " · ".join((*languages, *dict.fromkeys(each.device.target for each in requests if each.device)))

    @property
    def empty_message(self) -> str:
        if self._builder.running:
            return "Compiling…"
        if self.last and any(each.request.lacks_consent for each in self.last.builds):
            return "Nothing has been run or compiled yet"
        if self.last and kernels_lacking_arguments(self.last):
            return "It needs example arguments"
        return "Pick a GPU to compile for, in the box at the top right" if self.needs_device else "No result yet"

    @property
    def trusted_options(self) -> OpenOptions:
        """Without flags that the user has not agreed to."""
        build = self.options.build
        return (
            self.options if self.consent.record.flags else replace(self.options, build=replace(build, extra_flags=()))
        )

    @property
    def takes_arguments(self) -> bool:
        parts = (each.request.unit.part for each in self.last.builds) if self.last else ()
        return any(part and part.kernel for part in parts)

    @property
    def has_problems(self) -> bool:
        """A build that only waits for the user's consent or arguments has none."""
        failed = [each.build for each in self.last.failed] if self.last else []
        return any(not (each.request.lacks_consent or lacks_arguments(each)) for each in failed)

    def build_of(self, kernel: Kernel | None) -> Build | None:
        if kernel is None:
            return None
        return self._early.build_of(kernel) or (self.good.build_of(kernel) if self.good else None)

    def source_of(self, kernel: Kernel) -> str | None:
        made, path = self.build_of(kernel), self.file_at(kernel.source_path)
        if made is None or path is None:
            return self.snapshot
        return (
            made.source if real_path(path) == real_path(made.request.path) else self.texts.get(kernel.source_path or "")
        )

    def file_at(self, path: str | None) -> Path | None:
        """For a kernel's `source_path` or `launch_path`."""
        return self.good.project.root / path if self.good and path else None

    @property
    def diagnostics(self) -> list[Diagnostic]:
        return self._builder.problems

    @property
    def files(self) -> list[Path]:
        return files_of(self.last) if self.last else []

    def load(self) -> None:
        self.consent.check()
        for buffer in self.buffers:
            buffer.follow_file()
        self.rebuild()

    def set_device(self, device: Device | None) -> None:
        self._retarget(device, self.options.build.for_another_device())

    def use_driver(self, device: Device | None, compiler: str) -> None:
        self._retarget(device, replace(self.options.build.for_another_device(), compiler=compiler))

    def _retarget(self, device: Device | None, options: BuildOptions) -> None:
        # Numbers for the old GPU must not stand under the new one's name, even as stale.
        self.good, self.previous, self.stale, self._before_early = None, {}, False, None
        self.session, self.rows, self.first, self.is_restored = Session(kernels=()), {}, None, False
        self.set_options(replace(self.options, devices=(device,) if device else (), build=options))
        self.set_session(self.session)

    def set_options(self, options: OpenOptions) -> None:
        if options == self.options and self.rows:
            return
        recompile = (options.build, options.devices) != (self.options.build, self.options.devices)
        if not options.build.extra_flags:
            self.consent.allow_flags()
        self.options = options
        self.what_ifs.clear()
        self.options_changed.emit()
        if recompile or not self.rows:
            self.rebuild()
        else:
            self._remember()
            self.previous = {}
            self._refresh()

    def set_build_options(self, **changes: Any) -> None:
        self.set_options(replace(self.options, build=replace(self.options.build, **changes)))

    def _remember(self) -> None:
        if self.consent.record.flags:
            remember_options(self.source_path, self.options)

    def _edited(self) -> None:
        self._builder.postpone()
        self.status_changed.emit()

    def rebuild(self) -> None:
        self._builder.stop()
        if self._installer.running:
            return
        if not self.consent.record.flags:
            self.set_notice(self._notices.about_flags())
            return
        self._building_text = self.text
        self.consent.check()
        options = replace(self.options, consent=self.consent.record)
        row = self.rows.get(self.on_screen) if self.on_screen and self._is_whole else None
        self._early = EarlyResults(row.kernel.name if row else None)
        self._builder.start(
            self.source_path, options, self.consent.texts | self.buffers.texts, row and row.kernel, self.session.kernels
        )
        self._remember()
        self.set_notice(self._notice if self._notice and not self._notice.actions and self.stale else None)

    def shut_down(self) -> None:
        self._builder.stop()
        self._builder.watch(())
        super().shut_down()
        self._early = EarlyResults()
        self.last = self.good = None  # a project holds the text of every file that was searched

    def save_project_file(self) -> Path:
        """Moves the options that a team can share into occupancy.toml. Raises InputError."""
        path, left = save_options(self.source_path, self.options)
        self.set_options(left)
        self.rebuild()
        return path

    def _watch(self) -> None:
        self._builder.watch([*(each.path for each in self.buffers), *watched_files(self.source_path, self.last)])

    def _partly_built(self, partly: Compiled) -> None:
        """Kernels appear as they come, but a rebuild replaces them only when it is whole."""
        self._lacks_device = False
        if self.good and self._is_whole:
            self._early.note_unchanged(self.good, partly)
        elif partly.session.kernels and not self.is_restored:
            self.good = partly
            ahead = [each for each in self._early.kernels if not partly.build_of(each)]
            self.set_session(with_early_kernels(partly.session, ahead))

    @property
    def _last_whole_kernels(self) -> dict[RowKey, Kernel]:
        if self._before_early is not None:
            return self._before_early
        return {key: row.kernel for key, row in self.rows.items()} if self._is_whole else {}

    def _show_early(self, unit: Repaired) -> None:
        if (self._is_whole or self.is_restored) and unit.build.request.only is None:
            return  # its launches would go from known to assumed, and back
        self.previous = self._before_early = self._last_whole_kernels
        self._lacks_device, self.stale = False, False
        self._early.units.append(unit)
        self.set_session(with_early_kernels(self.session, unit.launched, self._early.asked_for))

    def _stop(self) -> None:
        self._builder.stop()
        self.stale = self._is_whole
        cause = "these numbers may be old" if self._is_whole else "some kernels are missing"
        self.set_notice(Notice(f"The build was stopped, so {cause}.", "warning", (("Go on", self.rebuild),)))
        self.changed.emit()

    def _built(self, compiled: Compiled) -> None:
        good = self.good
        self.last, self._lacks_device, self._early = compiled, False, EarlyResults()
        self._watch()
        if not self.consent.note_build(compiled):
            self.rebuild()
            return
        notice = self._notices.about_build(compiled)
        # Halfway through an edit, the file's kernels must not drop out from under the user.
        if not compiled.is_usable or (self.unsaved and good and _has_lost_kernels(good, compiled)):
            self._show_failure(notice)
            return
        if good is None or (self.snapshot, good.session.kernels) != (self._building_text, compiled.session.kernels):
            self.previous = self._last_whole_kernels
            self.what_ifs = {} if good else self.what_ifs
        self.good, self.snapshot, self.stale, self._notice = compiled, self._building_text, False, notice
        self._before_early = None
        self.texts = compiled.texts
        self.first = self.first or FirstBuild(compiled.session.kernels, compiled.texts, self.options.build)
        self.set_session(compiled.session)
        self.build_changed.emit()

    def _not_built(self, error: InputError) -> None:
        if device := last_gpu_for(error):
            self._lacks_device = False
            self.set_device(device)
            return
        message = str(error).replace(str(self.source_path), self.title)
        self._lacks_device = isinstance(error, NoDeviceError)
        self._watch()
        if isinstance(error, MissingCompilerError):
            self._show_failure(self._installer.offer(error, message))
        else:
            self._show_failure(None if self._lacks_device else Notice(message, "error", (("Try again", self.rebuild),)))

    def _show_failure(self, notice: Notice | None) -> None:
        self.stale = bool(self.rows)
        self.set_notice(notice)
        self.changed.emit()
        self.build_changed.emit()


def _has_lost_kernels(before: Compiled, now: Compiled) -> bool:
    worked = {each.request.identity for each in before.builds if each.kernels}
    return len(now.left_out) > len(before.left_out) or any(each.build.request.identity in worked for each in now.failed)
