"""One open session, with the user's device choice and what-ifs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple

from PySide6.QtCore import QObject, Signal

from viewer.compilers.loops import CodeLoop
from viewer.compilers.request import Build, BuildRequest
from viewer.gui.jobs import Job, cancel_jobs_of
from viewer.gui.state.notice import Notice
from viewer.gui.state.rows import Row, RowKey, make_rows
from viewer.model.comparing.gaps import GapFiller, KernelIndex
from viewer.model.errors import InputError
from viewer.model.gpus.device import Device
from viewer.model.kernels.configurations import is_labelled
from viewer.model.kernels.kernel import BLOCK_LIMITS, Kernel
from viewer.model.kernels.launches import NamedLaunch, launches_naming
from viewer.model.kernels.names import match_key
from viewer.model.kernels.notes import FROZEN_STALE, FROZEN_WHAT_IF, Note, find_note
from viewer.model.kernels.session import Session
from viewer.model.occupancy.what_if import with_changes
from viewer.sessions.options import OpenOptions

if TYPE_CHECKING:
    from viewer.gui.state.sources.buffer import Buffer
    from viewer.gui.state.sources.source_document import SourceDocument

_ROWS_WITHOUT_A_JOB = 300


class Caveat(NamedTuple):
    """What must be said wherever a kernel's numbers go."""

    mark: str
    frozen: Note  # what a baseline keeps of it


WHAT_IF = Caveat("what-if, not compiled", Note(FROZEN_WHAT_IF, "This baseline is a what-if, and was not compiled."))
STALE = Caveat(
    "stale build",
    Note(FROZEN_STALE, "This baseline comes from the last good build, as the edited source did not build."),
)


OLD = Caveat(
    "old build",
    Note(FROZEN_STALE, "This baseline comes from the build before the last edit, as the new one had not ended."),
)


def frozen_caveats(kernel: Kernel) -> list[Caveat]:
    return [each for each in (WHAT_IF, STALE) if find_note(kernel.notes, each.frozen.code)]


class Shown(NamedTuple):
    """A kernel as the page shows it."""

    document: "Document"
    key: RowKey
    real: Kernel
    kernel: Kernel  # with the what-if applied
    ghost: Kernel | None  # the real kernel behind a what-if, or else the previous build

    @property
    def is_what_if(self) -> bool:
        return self.kernel is not self.real

    @property
    def caveats(self) -> list[Caveat]:
        is_old = self.document.is_old(self.real) and not self.document.stale
        states = (WHAT_IF, self.is_what_if), (STALE, self.document.stale), (OLD, is_old)
        live = [each for each, holds in states if holds]
        return list(dict.fromkeys((*live, *frozen_caveats(self.kernel))))

    @property
    def caveat(self) -> str:
        return ", ".join(each.mark for each in self.caveats)


class Document(QObject):
    """The kinds of document say what they are by the flags below, and by what they override."""

    changed = Signal()  # the rows
    status_changed = Signal()  # the title or the notice
    what_if_changed = Signal()
    session_changed = Signal()
    load_failed = Signal(str)
    close_requested = Signal()
    comparison_wanted = Signal(object)  # a list of Members

    role: ClassVar[str]  # as a workspace stores it
    has_source = False
    is_frozen = False
    is_typed = False  # its numbers are the user's own, so all of them can be changed
    fills_gaps = True  # its kernels may complete another document's

    def __init__(self, title: str, path: Path | None = None, options: OpenOptions | None = None) -> None:
        super().__init__()
        self.title, self.path = title, path
        self.options = options or OpenOptions()
        self.session = Session(kernels=())
        self.rows: dict[RowKey, Row] = {}
        self.what_ifs: dict[RowKey, dict[str, int]] = {}
        self.previous: dict[RowKey, Kernel] = {}  # before the latest build
        self.snapshot: str | None = None  # the source text behind the numbers
        self.texts: Mapping[str, str] = {}  # the same for all of a project's files, by their paths from its root
        self.assembly: Sequence[str] = ()  # a baseline's
        self.loops: Sequence[CodeLoop] | None = None  # the same
        self.origin: tuple[Document, RowKey] | None = None  # what a baseline was frozen from
        self.profiled: dict[RowKey, tuple[Document, RowKey]] = {}  # the profile's kernel that a source was opened for
        self.stale = False
        self.on_screen: RowKey | None = None
        self.has_gaps = False  # that the other documents may fill
        self._notice: Notice | None = None
        self.index = KernelIndex((), title)
        self._others: Sequence[KernelIndex] = ()
        self._analysing = Job(self)
        self._analysing.done.connect(self._set_rows)
        self._analysing.progressed.connect(self._show_progress)

    @property
    def source(self) -> "SourceDocument | None":
        """Itself, if it has a source."""
        return None

    @property
    def notice(self) -> Notice | None:
        return self._notice

    @property
    def progress(self) -> Notice | None:
        """That of a long build."""
        return None

    def is_old(self, kernel: Kernel) -> bool:
        """Whether it still waits for the build that is running."""
        return False

    @property
    def busy(self) -> bool:
        return self._analysing.running

    @property
    def unsaved(self) -> bool:
        return bool(self.unsaved_buffers)

    @property
    def unsaved_buffers(self) -> "list[Buffer]":
        return []

    @property
    def is_project(self) -> bool:
        """Whether it is a folder or a list of sources."""
        return False

    @property
    def needs_device(self) -> bool:
        """Whether the user should be asked for the GPU."""
        return False

    @property
    def subtitle(self) -> str:
        first = next(iter(self.rows.values()), None)
        return f"what-if on {first.kernel.device_label}" if first and first.kernel.what_if_from else self.session.kind

    @property
    def empty_message(self) -> str:
        return "Loading…"

    @property
    def text(self) -> str | None:
        """The source, as it is now."""
        return self.snapshot

    @property
    def takes_arguments(self) -> bool:
        """Whether it has kernels that are built for example arguments."""
        return False

    def build_of(self, kernel: Kernel | None) -> Build | None:
        return None

    def source_of(self, kernel: Kernel) -> str | None:
        """The text of the file that defines it, as it was built."""
        return self.snapshot

    def request(self, kernel: Kernel) -> BuildRequest | None:
        """What this kernel was built from, if there is a source."""
        made = self.build_of(kernel)
        return made.request if made else None

    def neighbours(self) -> Sequence["Document"]:
        """Every open document, this one included."""
        library = self.parent()
        return [each for each in library.children() if isinstance(each, Document)] if library else [self]

    def set_notice(self, notice: Notice | None) -> None:
        self._notice = notice
        self.status_changed.emit()

    def load(self) -> None:
        """Read its files again, if it has any."""

    def _show_progress(self, done: float, _stage: str = "") -> None:
        if self._notice and self._notice.progress is None:
            return  # it has something to say that must outlast the wait
        self.set_notice(Notice(f"Reading {self.title}…", actions=(("Cancel", self.cancel),), progress=done))

    def cancel(self) -> None:
        if self.rows:
            self.set_notice(None)
        else:
            self.close_requested.emit()

    def shut_down(self) -> None:
        cancel_jobs_of(self)
        self.deleteLater()
        # Whatever still refers to this document must not keep a large session alive.
        self.session, self.rows = Session(kernels=()), {}
        self.index, self._others = KernelIndex((), self.title), ()

    def set_session(self, session: Session) -> None:
        self.session, self.index = session, KernelIndex(session.kernels, self.title)
        self._refresh()
        self.session_changed.emit()

    def set_others(self, others: Sequence[KernelIndex]) -> None:
        """The kernels of the other sessions, to fill this one's gaps."""
        if others != self._others:
            self._others = others
            self._refresh()

    def set_device(self, device: Device | None) -> None:
        self.set_options(replace(self.options, devices=(device,) if device else ()))

    def use_driver(self, device: Device | None, compiler: str) -> None:
        """An OpenCL device in this machine."""
        if device:
            self.set_device(device)

    def set_launch(self, kernel: Kernel | None, size: int, dynamic_lds: int | None = None) -> None:
        """The real launch of one kernel, or of all."""
        if kernel is None:
            self.set_options(replace(self.options, launches=(), group_size=size, dynamic_lds=dynamic_lds))
        else:
            others = (each for each in self.options.launches if each.kernel != _launch_name(kernel))
            own = NamedLaunch(_launch_name(kernel), size, dynamic_lds)
            self.set_options(replace(self.options, launches=(*others, own)))

    def has_given_launch(self, kernel: Kernel) -> bool:
        return bool(self.options.group_size or launches_naming(kernel, self.options.launches))

    def forget_launch(self, kernel: Kernel) -> None:
        """Its own or, if it has none, the one for all."""
        if own := launches_naming(kernel, self.options.launches):
            self.set_options(
                replace(self.options, launches=tuple(each for each in self.options.launches if each not in own))
            )
        else:
            self.set_options(replace(self.options, group_size=None, dynamic_lds=None, lds_per_thread=None))

    def set_options(self, options: OpenOptions) -> None:
        self.options = options
        self.what_ifs.clear()
        self._refresh()

    def _refresh(self) -> None:
        indexes = (self.index, *self._others) if self.has_gaps else ()
        inputs = self.session, self.options, GapFiller(indexes)
        earlier = list(self.rows.values()) if self.has_source else []
        unread = sum(len(each.kernels) for each in self._others if not each.is_ready)
        if len(self.session.kernels) + unread <= _ROWS_WITHOUT_A_JOB:
            self._analysing.cancel()
            self._set_rows(make_rows(*inputs, None, earlier))
        else:
            self._analysing.start(lambda control: make_rows(*inputs, control, earlier))

    def _set_rows(self, rows: dict[RowKey, Row]) -> None:
        self.rows = rows
        self.what_ifs = {key: changes for key, changes in self.what_ifs.items() if self._can_apply(key, changes)}
        if self._notice and self._notice.progress is not None and not self.busy:
            self._notice = None
        self.changed.emit()
        self.status_changed.emit()

    def _can_apply(self, key: RowKey, changes: Mapping[str, int]) -> bool:
        try:
            return key in self.rows and bool(with_changes(self.rows[key].kernel, changes))
        except InputError:
            return False

    def shown(self, key: RowKey) -> Kernel:
        """The kernel with its what-if applied."""
        return with_changes(self.rows[key].kernel, self.what_ifs.get(key, {}))

    def view(self, key: RowKey) -> Shown:
        real, kernel = self.rows[key].kernel, self.shown(key)
        return Shown(self, key, real, kernel, self._before(key, real) if kernel is real else real)

    def _before(self, key: RowKey, kernel: Kernel) -> Kernel | None:
        """A configuration may have moved in its list."""
        same = (each for each in self.previous.values() if each.name == kernel.name) if is_labelled(kernel) else ()
        return next(iter(same), self.previous.get(key))

    def change(self, key: RowKey, changes: Mapping[str, int]) -> None:
        kernel = self.rows[key].kernel
        own = current_inputs(kernel)
        merged = {
            name: value
            for name, value in (self.what_ifs.pop(key, {}) | dict(changes)).items()
            if value != own.get(name)
        }
        if merged:
            self.what_ifs[key] = merged
        self.what_if_changed.emit()

    def reset(self, key: RowKey) -> None:
        """Undo the what-if on the sliders or, when there is none, the one on the GPU."""
        if self.what_ifs.pop(key, None):
            self.what_if_changed.emit()
        elif not self.has_source and self.rows[key].kernel.what_if_from:
            self.set_device(None)

    def label(self, key: RowKey) -> str:
        marks = ("what-if" if key in self.what_ifs else "", "stale" if self.stale else "")
        return " · ".join(filter(None, (self.rows[key].label, self.title, *marks)))


def _launch_name(kernel: Kernel) -> str:
    """Without its parameters, so that it outlasts an edit of them."""
    return match_key(kernel.name)


def current_inputs(kernel: Kernel) -> dict[str, int | None]:
    """The value of each input that the window can change."""
    inputs = {
        name: getattr(kernel, name)
        for name in ("registers", "sgprs", "lds", "group_size", "agprs", "barriers", "scratch", *BLOCK_LIMITS)
    }
    unit = kernel.unit
    return inputs | {"wave_size": unit.wave_size if unit else None, "cu_mode": int(kernel.mode == "cu")}
