"""From what is open to a workspace."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple, cast

import msgspec
from msgspec import structs

from viewer.gui.compare.kernels_window import KernelsWindow
from viewer.gui.compare.matrix_window import MatrixWindow
from viewer.gui.compare.sessions_window import SessionsWindow
from viewer.gui.compare.windows import Comparisons
from viewer.gui.pages.kernel_model import Place
from viewer.gui.state.document import Document
from viewer.gui.state.library import Library
from viewer.gui.state.rows import RowKey
from viewer.gui.state.sources.source_document import SourceDocument
from viewer.model.errors import InputError
from viewer.model.kernels.kernel import Kernel
from viewer.model.kernels.names import split_label
from viewer.sessions.workspaces import stored_options
from viewer.storage.entries import inputs
from viewer.storage.workspace import (
    Role,
    StoredBuffer,
    StoredColumn,
    StoredComparison,
    StoredMatrix,
    StoredMember,
    StoredPath,
    StoredSession,
    StoredSessionComparison,
    StoredTab,
    Workspace,
)


class Captured(NamedTuple):
    whole: Callable[[], Workspace]  # which does the slow part, on any thread
    sources: Workspace  # their texts and options alone, which are quick to write
    rest: object  # equal for two states that differ only in their sources


def capture(library: Library, comparisons: Comparisons, place: Place | None, details: str, folder: Path) -> Captured:
    documents = [each for each in library.documents if each.session.kernels or each.has_source]
    workspace = Workspace(sessions=[_stored(each, documents, folder) for each in documents])
    unfilled = [(stored, each.session) for stored, each in zip(workspace.sessions, documents, strict=True)]
    if place and place.document in documents:
        workspace.selected = documents.index(place.document), place.key and _lasting(place.document, place.key)
        workspace.details = details
    for window in comparisons.windows:
        geometry = bytes(window.saveGeometry().data())
        if isinstance(window, KernelsWindow):
            members = [
                StoredMember(
                    m.label,
                    inputs(m.kernel),
                    m.text,
                    documents.index(m.document) if m.document in documents else None,
                    _lasting(m.document, m.key) if m.document and m.key else m.key,
                )
                for m in window.members
            ]
            overlaid, in_percent = (bool(box.currentIndex()) for box in (window.layout_box, window.scale_box))
            workspace.comparisons.append(
                StoredComparison(members, window.baseline_box.currentIndex(), overlaid, in_percent, geometry)
            )
        elif isinstance(window, SessionsWindow):
            before, after = (StoredSession("profile", each.title, []) for each in (window.before, window.after))
            unfilled += [(before, window.before), (after, window.after)]
            workspace.session_comparisons.append(StoredSessionComparison(before, after, geometry))
        elif isinstance(window, MatrixWindow):
            workspace.matrices.append(StoredMatrix(window.windowTitle(), _columns(window), geometry))

    def finish() -> Workspace:
        for stored, session in unfilled:
            stored.kernels = [inputs(kernel) for kernel in session.kernels]
        return workspace

    sources = [structs.replace(each) for each in workspace.sessions if each.role == SourceDocument.role]
    others = [each.title if each.role == SourceDocument.role else each for each in workspace.sessions]
    layout = msgspec.json.encode([others, structs.replace(workspace, sessions=[], selected=None, details="")])
    sessions = [id(session) for stored, session in unfilled if stored.role != SourceDocument.role]
    return Captured(finish, Workspace(sessions=sources), (layout, sessions))


def _columns(window: MatrixWindow) -> list[StoredColumn]:
    columns = []
    for device, outcome in window.outcomes.items():
        gpu = inputs(Kernel(device=device))
        if outcome is None or isinstance(outcome, InputError):
            columns.append(
                StoredColumn(gpu, [], str(outcome or "It was still compiling when the workspace was saved."))
            )
        else:
            columns.append(StoredColumn(gpu, [inputs(kernel) for kernel in outcome]))
    return columns


def _lasting(document: Document, key: RowKey) -> RowKey:
    """The key that the row gets when the workspace is opened, which follows from the name that its kernel has now."""
    return (split_label(document.rows[key].kernel.name)[0], key[1]) if key in document.rows else key


def _stored(document: Document, documents: list[Document], folder: Path) -> StoredSession:
    origin, key = document.origin or (None, None)
    main, buffers = (document.buffer, document.buffers) if isinstance(document, SourceDocument) else (None, None)
    return StoredSession(
        role=cast(Role, document.role),
        title=document.title,
        kernels=[],
        kind=document.session.kind,
        path=StoredPath.of(document.path, folder) if document.path else None,
        warnings=list(document.session.warnings),
        options=stored_options(document.options),
        what_ifs=[(_lasting(document, row), dict(changes)) for row, changes in document.what_ifs.items()],
        text=document.text,
        edited_from=main.file.text if main and main.unsaved else None,
        buffers=[
            StoredBuffer(StoredPath.of(each.path, folder), each.text, each.file.text)
            for each in buffers or ()
            if each.unsaved and each is not main
        ],
        tabs=[StoredTab(StoredPath.of(each.path, folder), *each.view, each is buffers.shown) for each in buffers]
        if buffers
        else [],
        tabs_for=_lasting(document, buffers.shown_for) if buffers and buffers.shown_for else None,
        profiled=[
            (_lasting(document, own), documents.index(profile), theirs)
            for own, (profile, theirs) in document.profiled.items()
            if profile in documents
        ],
        assembly=list(document.assembly),
        texts=dict(document.texts) if document.is_frozen else {},
        origin=(documents.index(origin), _lasting(origin, key)) if origin and origin in documents and key else None,
    )
