"""The main window's exports."""

import shlex

from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QWidget

from viewer.exports.columns import kernel_columns
from viewer.exports.documents import json_text, kernel_table_text
from viewer.exports.html import html_page, kernel_section, without_shared_column
from viewer.exports.markdown import changes_markdown, markdown_table, verdict_markdown
from viewer.gui.plots.figure import figure_bytes, kernel_figure
from viewer.gui.state.document import Document, Shown
from viewer.gui.theme import LIGHT
from viewer.gui.widgets.saving import save_as
from viewer.model.bottlenecks.prospects import outlook
from viewer.model.comparing.gaps import GapFiller
from viewer.model.comparing.pairing import pair_kernels
from viewer.sessions.pipeline import arranged
from viewer.storage.entries import to_entry

_MOST_DETAILED = 12
_STALE = "These are the numbers of the last good build. The source has changed since."


def session_html(document: Document) -> str:
    rows = sorted(document.rows.values(), key=lambda row: -(row.share or 0))
    sections = [
        kernel_section(
            row.label,
            row.kernel,
            figure_bytes(kernel_figure(row.kernel, LIGHT)._replace(captions=()), ".png", LIGHT) if row.result else b"",
        )
        for row in rows[:_MOST_DETAILED]
    ]
    cut = f"Curves are shown for the first {_MOST_DETAILED} kernels." if len(rows) > _MOST_DETAILED else ""
    stale = _STALE if document.stale else ""
    listing = [(row.label, row.kernel, row.finding) for row in rows]
    # A page has little width to spare.
    device, titles, cells = without_shared_column("Device", *kernel_columns(listing))
    origin = " · ".join(filter(None, (document.subtitle, device)))
    sentences = list(filter(None, (origin, stale, *document.session.warnings, cut)))
    return html_page(document.title, sentences, titles, cells, sections, outlook(listing))


def _changes(document: Document) -> str:
    """Since the project was opened. Empty if there are none."""
    source = document.source
    if source is None or source.first is None:
        return ""
    first, now = source.first, source.options.build
    added = [
        *(f"-D{each}" for each in now.defines if each not in first.options.defines),
        *now.extra_flags[len(first.options.extra_flags) :],
    ]
    if first.texts == source.texts and first.options == now:
        return ""
    old, new = (arranged(each, source.options, GapFiller(())) for each in (first.kernels, source.session.kernels))
    return changes_markdown(pair_kernels(old, new), first.texts, source.texts, shlex.join(added))


def session_markdown(document: Document) -> str:
    stale = f"{_STALE}\n\n" if document.stale else ""
    listing = [(row.label, row.kernel, row.finding) for row in document.rows.values()]
    return stale + (_changes(document) or markdown_table(*kernel_columns(listing)))


def export_session(parent: QWidget, document: Document) -> None:
    def content(suffix: str) -> str:
        if suffix == ".html":
            return session_html(document)
        if suffix == ".md":
            return session_markdown(document)
        entries = [to_entry(row.kernel) for row in document.rows.values()]
        return json_text(kernels=entries) if suffix == ".json" else "\ufeff" + kernel_table_text(entries)

    save_as(
        parent,
        f"{document.title}-report",
        {".html": "Web page", ".md": "Markdown", ".csv": "Kernel table", ".json": "JSON report"},
        content,
    )


def copy_verdict(view: Shown) -> None:
    QGuiApplication.clipboard().setText(
        "\n".join(filter(None, (verdict_markdown(view.kernel, view.caveat), _changes(view.document))))
    )
