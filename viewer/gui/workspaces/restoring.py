"""From a workspace to open sessions and windows."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from PySide6.QtCore import QByteArray

from viewer.gui.compare.matrix_window import MatrixWindow
from viewer.gui.compare.members import Member
from viewer.gui.compare.windows import Comparisons
from viewer.gui.pages.kernel_model import Place
from viewer.gui.state.document import Document
from viewer.gui.state.library import Library
from viewer.gui.state.numbers import Baseline, Calculator
from viewer.gui.state.profile import Profile
from viewer.gui.state.sources.source_document import SourceDocument
from viewer.model.consent import Consent
from viewer.model.errors import InputError
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.session import Session
from viewer.readers.pending import stored_kernel
from viewer.readers.source_file import SourceFile, read_source
from viewer.sessions.options import OpenOptions
from viewer.sessions.workspaces import read_workspace, restored_options, restored_session
from viewer.storage.entries import inputs
from viewer.storage.workspace import (
    StoredSession,
    Workspace,
)


class Loaded:
    """A workspace file with all its kernels checked, so that restoring cannot stop halfway. Made on any thread."""

    def __init__(self, path: Path, read: Callable[[Path], Workspace] = read_workspace) -> None:
        self.path, self.workspace = path, read(path)
        stored = self.workspace
        try:
            self.sessions = [restored_session(each) for each in stored.sessions]
            self.members = [[stored_kernel(member.kernel) for member in each.members] for each in stored.comparisons]
            self.pairs = [
                (restored_session(each.before), restored_session(each.after)) for each in stored.session_comparisons
            ]
            self.columns = [
                [
                    (stored_kernel(column.gpu).device, [*map(stored_kernel, column.kernels)], column.error)
                    for column in each.columns
                ]
                for each in stored.matrices
            ]
        except InputError as error:
            raise InputError(f"{path}: a stored kernel is damaged: {error}") from error


def restore(loaded: Loaded, library: Library, comparisons: Comparisons) -> tuple[Place | None, list[str]]:
    """Adds to what is open. Returns the place to show, and the files that were not found."""
    workspace, documents, missing = loaded.workspace, [], []
    for stored, session in zip(workspace.sessions, loaded.sessions, strict=True):
        found = stored.path.found(loaded.path.parent) if stored.path else None
        if stored.path and not found:
            missing.append(stored.path.absolute)
        documents.append(_restored(stored, session, found, library, loaded.path.parent))
    for stored, document in zip(workspace.sessions, documents, strict=True):
        if stored.origin and stored.origin[0] < len(documents):
            document.origin = documents[stored.origin[0]], stored.origin[1]
        document.profiled = {own: (documents[n], theirs) for own, n, theirs in stored.profiled if n < len(documents)}
    _restore_windows(loaded, documents, comparisons)
    edited = next((n for n, each in enumerate(documents) if each.unsaved), len(documents))
    index, key = workspace.selected or (edited, None)
    return Place(documents[index], key) if index < len(documents) else None, missing


def _restored(stored: StoredSession, session: Session, found: Path | None, library: Library, folder: Path) -> Document:
    options = restored_options(stored.options)
    path = found or (Path(stored.path.absolute) if stored.path else None)
    twins = [each for each in library.documents if path and (each.path, each.role) == (path, stored.role)]
    edited = [each for each in twins if each.unsaved]
    texts = [each.text for each in stored.buffers] + ([stored.text] if stored.edited_from is not None else [])
    for twin in edited:
        if twin.source and set(texts) <= {each.text for each in twin.source.buffers}:
            return twin
    for twin in (each for each in twins if each not in edited):
        library.close(twin)
    document = _new_document(stored, path, options, folder)
    if edited:  # both sets of edits stay, and whichever is saved second asks first
        document.title += " (restored)"
    document.snapshot, document.assembly, document.texts = stored.text, stored.assembly, stored.texts
    document.what_ifs = dict(stored.what_ifs)
    library.add(document, show=False).set_session(session)
    if not isinstance(document, Profile):
        document.load()
    elif found:
        document.reattach(lambda fresh: list(map(_numbers, fresh.kernels)) == list(map(_numbers, session.kernels)))
    return document


def _new_document(stored: StoredSession, path: Path | None, options: OpenOptions, folder: Path) -> Document:
    if stored.role == SourceDocument.role and path:
        return _source(stored, path, options, folder)
    kind = next((each for each in (Baseline, Calculator) if each.role == stored.role), None)
    return kind(stored.title, None, options) if kind else Profile(stored.title, path, options, keeps_title=True)


def _numbers(kernel: Kernel) -> dict[str, object]:
    """Another release may word its notes differently."""
    return inputs(replace(kernel, notes=()))


def _source(stored: StoredSession, path: Path, options: OpenOptions, folder: Path) -> SourceDocument:
    document = SourceDocument(path, replace(options, consent=Consent(flags=not options.build.extra_flags)))
    if stored.text is not None:
        _restore_buffer(document, path, stored.text, stored.edited_from)
    edited = {each.path.absolute: each for each in stored.buffers}
    for tab in stored.tabs:
        found = tab.path.found(folder) or Path(tab.path.absolute)
        if edit := edited.pop(tab.path.absolute, None):
            _restore_buffer(document, found, edit.text, edit.edited_from)
        with suppress(InputError):  # the file has gone
            buffer = document.buffers.open(found)
            buffer.view = tab.cursor, tab.top_line
            if tab.is_shown:
                document.buffers.shown, document.buffers.shown_for = buffer, stored.tabs_for
    for each in edited.values():
        _restore_buffer(document, each.path.found(folder) or Path(each.path.absolute), each.text, each.edited_from)
    document.is_restored = bool(stored.kernels)
    return document


def _restore_buffer(document: SourceDocument, path: Path, text: str, edited_from: str | None) -> None:
    try:
        file = read_source(path)
    except InputError:
        file = SourceFile(text)
    if edited_from is None:
        document.buffers.open(path, file)
    else:
        # Starting from the old text lets the buffer notice, and ask, if the file has moved on since.
        document.buffers.open(path, file._replace(text=edited_from)).replace_text(text)


def _restore_windows(loaded: Loaded, documents: list[Document], comparisons: Comparisons) -> None:
    workspace = loaded.workspace
    for stored, kernels in zip(workspace.comparisons, loaded.members, strict=True):
        members = [
            Member(
                m.label,
                kernel,
                m.text,
                documents[m.session] if m.session is not None and m.session < len(documents) else None,
                m.key,
            )
            for m, kernel in zip(stored.members, kernels, strict=True)
        ]
        window = comparisons.of_kernels(members)
        window.baseline_box.setCurrentIndex(min(stored.baseline, len(window.members) - 1))
        window.layout_box.setCurrentIndex(stored.overlaid)
        window.scale_box.setCurrentIndex(stored.in_percent)
        window.restoreGeometry(QByteArray(stored.geometry))
    for pair, (before, after) in zip(workspace.session_comparisons, loaded.pairs, strict=True):
        comparisons.of_sessions(before, after).restoreGeometry(QByteArray(pair.geometry))
    for matrix, columns in zip(workspace.matrices, loaded.columns, strict=True):
        table = comparisons.show(MatrixWindow(matrix.title))
        table.restoreGeometry(QByteArray(matrix.geometry))
        for device, built, error in columns:
            if device:
                table.show_outcome(device, InputError(error) if error else built)
