"""Syntax colours from Pygments' lexers, for the lines in view only, so that a long file costs no more."""

import re
from bisect import bisect_right
from collections.abc import Collection, Iterable
from functools import cache

from pygments.lexers import get_lexer_by_name
from pygments.token import Comment, Keyword, Name, Number, String, _TokenType, is_token_subtype
from PySide6.QtGui import QColor, QTextBlock, QTextDocument, QTextLayout

from viewer.gui.theme import colors, faded
from viewer.languages.c.lexing import block_comments

_TONES = (
    (Comment.Preproc, "what_if"),
    (Comment, "muted"),
    (Keyword, "accent"),
    (Name.Builtin, "accent"),
    (String, "good"),
    (Number, "good"),
)
_OPENCL_WORD = re.compile(
    r"(?:__)?(?:kernel|global|local|constant|private|attribute__)|u?(?:char|short|int|long|half|float|double)\d*"
)
_LONGEST_LINE = 400
_LONGEST_SCAN = 1 << 20


def _tone(kind: _TokenType, text: str) -> str | None:
    return "accent" if _OPENCL_WORD.fullmatch(text) and is_token_subtype(kind, Name) else _tone_of_kind(kind)


@cache
def _tone_of_kind(kind: _TokenType) -> str | None:
    return next((tone for family, tone in _TONES if is_token_subtype(kind, family)), None)


def _coloured(start: int, length: int, color: QColor) -> QTextLayout.FormatRange:
    part = QTextLayout.FormatRange()
    part.start, part.length = start, length
    part.format.setForeground(color)
    return part


class Highlighter:
    def __init__(self, lexer: str) -> None:
        self._lexer = get_lexer_by_name(lexer)
        self._scanned: object = None
        self._edges: list[int] = []  # the lines after which a comment is open, and closed, in turn

    def is_comment(self, line: str) -> bool:
        kind, _ = next(self._lexer.get_tokens(line))
        return is_token_subtype(kind, Comment)

    def colour(self, document: QTextDocument, blocks: Iterable[QTextBlock], inactive: Collection[int]) -> None:
        if self._scanned != (state := (document.revision(), document.characterCount())):
            self._scanned, text = state, document.toPlainText()[:_LONGEST_SCAN]
            self._edges = [edge for first, last in block_comments(text) for edge in (first + 1, last + 1)]
        for block in blocks:
            line = block.blockNumber() + 1
            look = block.text()[:_LONGEST_LINE], bisect_right(self._edges, line) % 2 == 1, line in inactive
            if block.userState() != (stamp := hash((look, colors().text, block.revision())) & 0x3FFFFFFF):
                block.setUserState(stamp)
                block.layout().setFormats(self._formats(*look))

    def _formats(self, text: str, in_comment: bool, is_inactive: bool) -> list[QTextLayout.FormatRange]:
        scheme, opener = colors(), "/*" if in_comment else ""
        if is_inactive:
            return [_coloured(0, len(text), faded(scheme.muted, 0.55))]
        return [
            _coloured(
                max(0, start - len(opener)), len(token) + min(0, start - len(opener)), QColor(getattr(scheme, tone))
            )
            for start, kind, token in self._lexer.get_tokens_unprocessed(f"{opener}{text}\n")
            if (tone := _tone(kind, token))
        ]
