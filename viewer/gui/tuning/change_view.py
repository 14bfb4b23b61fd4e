"""The change behind one build: its flags, what to know about it, and its patch."""

import html

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QTextBrowser

from viewer.gui.theme import colors, fixed_font, theme
from viewer.tuning.changes.attempts import Attempt
from viewer.tuning.search.outcome import TuneResult
from viewer.tuning.search.outcome_reports import recipe


class ChangeView(QTextBrowser):
    def __init__(self) -> None:
        super().__init__()
        self.setAccessibleName("The selected change")
        self.setFrameShape(self.Shape.NoFrame)
        self.setStyleSheet("background: transparent")
        self.setVerticalScrollBarPolicy(Qt.ScrollBarPolicy.ScrollBarAlwaysOff)
        self.document().setDocumentMargin(0)
        self.document().documentLayout().documentSizeChanged.connect(
            lambda size: self.setFixedHeight(round(size.height()) + 2)
        )
        self._shown: tuple[list[str], str] = [], ""
        theme().changed.connect(self._draw)

    def show_change(self, outcome: TuneResult, done: Attempt) -> None:
        steps = () if done.configuration and done.patch else recipe(done)  # the patch shows the configuration
        sentences = [*steps, *outcome.remarks(done)] if done.moves else ["This is the source as it is."]
        if self._shown != (shown := (sentences, done.patch or "")):
            self._shown = shown
            self._draw()

    def _draw(self) -> None:
        sentences, patch = self._shown
        scheme, family = colors(), fixed_font().family()
        parts = [f"<p style='margin:0 0 4px'>{html.escape(each)}</p>" for each in sentences]
        # A binary patch has its change in comments.
        for line in (each.removeprefix("# ") for each in patch.splitlines()):
            if line.startswith("+++ b/"):
                parts.append(f"<p style='margin:2px 0; color:{scheme.muted}'>{html.escape(line[6:])}</p>")
            elif line.startswith(("+", "-")) and not line.startswith("--- a/"):
                style = f"margin:0; font-family:{family}; color:{scheme.good if line[0] == '+' else scheme.bad}"
                parts.append(f'<p style="{style}">{line[0]} {html.escape(line[1:].strip())}</p>')
        self.setHtml("".join(parts))
