"""Everything that is open."""

import time
from dataclasses import replace
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING

from PySide6.QtCore import QObject, Signal

from viewer.gui.settings import add_recent_file
from viewer.gui.state.document import Document
from viewer.gui.state.numbers import Baseline, Calculator
from viewer.gui.state.profile import Profile
from viewer.gui.state.rows import RowKey
from viewer.model.errors import InputError
from viewer.model.kernels.kernel import noted
from viewer.model.kernels.notes import find_note
from viewer.model.kernels.session import Session
from viewer.sessions.inputs import is_source_by_name
from viewer.sessions.options import OpenOptions
from viewer.sessions.typed_numbers import make_kernel
from viewer.storage.folders import resource

if TYPE_CHECKING:
    from viewer.gui.state.sources.source_document import SourceDocument

EXAMPLE_TITLE = "Example (invented numbers)"


class Library(QObject):
    added = Signal(object)
    closing = Signal(object)
    changed = Signal()  # which documents there are, or their rows
    edited = Signal()  # anything that a workspace holds
    wanted = Signal(object)  # a document that the user asked to see
    failed = Signal(str)
    recording_wanted = Signal(object, object)  # the folder to start in, and the GPU

    def __init__(self, parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.documents: list[Document] = []
        self.changed.connect(self.edited)

    @property
    def sources(self) -> "list[SourceDocument]":
        return [each.source for each in self.documents if each.source]

    def add(self, document: Document, show: bool = True) -> Document:
        document.setParent(self)
        document.changed.connect(self.changed)
        document.what_if_changed.connect(self.edited)
        document.status_changed.connect(self.edited)
        if document.fills_gaps:
            document.session_changed.connect(self._share_builds)
        document.close_requested.connect(lambda: self.close(document))
        document.load_failed.connect(lambda message: self._not_loaded(document, message))
        self.documents.append(document)
        self.added.emit(document)
        self.changed.emit()
        if show:
            self.wanted.emit(document)
        return document

    def close(self, document: Document) -> None:
        if document in self.documents:
            self.closing.emit(document)
            self.documents.remove(document)
            document.shut_down()
            self.changed.emit()
            self._share_builds()

    def open(self, path: Path, options: OpenOptions | None = None, title: str | None = None) -> Document | None:
        """The document for a file or folder, which goes on loading. A failure is signalled, never raised."""
        path = path.absolute()
        if known := next((each for each in self.documents if path == each.path or _has_file(each, path)), None):
            if not known.busy:
                known.load()  # it may have been recorded anew
            self.wanted.emit(known)
            return known
        if is_source_by_name(path):
            return self._open_sources(path, options)
        profile = Profile(title or path.name, path, options, keeps_title=title is not None)
        profile.file_read.connect(lambda: self._file_read(profile, path))
        profile.sources_wanted.connect(lambda only: self._add_sources(profile, path, only))
        self.add(profile).load()
        return profile

    def _open_sources(self, path: Path, options: OpenOptions | None) -> Document | None:
        from viewer.gui.state.sources.source_document import SourceDocument

        try:
            document = SourceDocument.of_path(path, options)
        except InputError as error:
            self.failed.emit(str(error))
            return None
        document.recording_wanted.connect(self.recording_wanted)
        self.add(document).load()
        return document

    def _add_sources(self, profile: Profile, path: Path, in_its_place: bool) -> None:
        """They are compiled for the GPU that the profile ran on."""
        ran_on = tuple(filter(None, (kernel.device for kernel in profile.session.kernels[:1])))
        options = replace(profile.options, devices=profile.options.devices or ran_on)
        if not any(each.path == path for each in self.sources):
            self._open_sources(path, options)
        if in_its_place:
            self.close(profile)

    def open_text(self, title: str, data: bytes, options: OpenOptions | None = None) -> None:
        self.add(profile := Profile(title, None, options))
        profile.load_text(data)

    def open_session(self, session: Session) -> None:
        self.add(Profile(session.title)).set_session(session)

    def open_example(self) -> None:
        self.open(resource("examples", "session", "image-filters.csv"), title=EXAMPLE_TITLE)

    def open_calculator(self) -> Document:
        document = Calculator("Calculator")
        kernel = make_kernel("MI300X", registers=100, sgprs=32, lds=8192, group_size=256)
        document.set_session(Session(kernels=(kernel,), kind="Typed numbers"))
        return self.add(document)

    def keep_baseline(self, origin: Document, key: RowKey) -> Document:
        """Freeze a kernel as it is shown."""
        view = origin.view(key)
        notes = [each.frozen for each in view.caveats if not find_note(view.kernel.notes, each.frozen.code)]
        kernel = noted(view.kernel, *notes)
        if view.is_what_if:
            kernel = replace(kernel, compiler=None, compiler_flags=None)
        taken = {each.title.partition(" (")[0] for each in self.documents}
        title = next(title for number in count(1) if (title := f"Baseline {number}") not in taken)
        document = Baseline(f"{title} ({view.caveat})" if view.caveat else title)
        document.snapshot, document.origin = origin.source_of(view.real), (origin, key)
        document.texts = origin.texts
        document.set_session(Session(kernels=(kernel,), kind=f"{origin.title}, {time.strftime('%d %b %H:%M')}"))
        if not view.is_what_if and (made := origin.build_of(view.real)):
            document.keep_code_of(made)
        return self.add(document, show=False)

    def _not_loaded(self, document: Document, message: str) -> None:
        if not document.rows:
            self.close(document)
        self.failed.emit(message)

    def _file_read(self, profile: Profile, path: Path) -> None:
        paths = set(profile.session.paths)
        twins = [
            each
            for each in self.documents
            if each is not profile and not each.has_source and paths and set(each.session.paths) == paths
        ]
        if twins:  # both files of one run were opened at once
            self.close(profile)
            self.wanted.emit(twins[0])
        else:
            add_recent_file(path)

    def _share_builds(self) -> None:
        """Let each profile fill its gaps from the binaries, logs and sources that are open."""
        fillers = [each for each in self.documents if each.fills_gaps and each.index.kernels]
        for document in self.documents:
            document.set_others(tuple(each.index for each in fillers if each is not document and document.has_gaps))


def _has_file(document: Document, path: Path) -> bool:
    return path in document.session.paths and not (document.path and document.path.is_dir())
