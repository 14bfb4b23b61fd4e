"""Telling which encoding a text file has."""

_USUAL = ["ascii", "utf_8", "utf_16", "utf_32", "cp1252"]
# Nearly any bytes decode as these, so they are offered only where their zero bytes are there.
_UNMARKED_UTF_16 = ["utf_16_le", "utf_16_be"]
# These have a character for every byte, mostly a letter. Text in any other code page passes as one of them, keeps
# its ASCII readable, and encodes back to the same bytes.
_ANY_CODE_PAGE = ["iso8859_5", "mac_cyrillic"]
# The library's default suits prose. Logs full of symbols score higher, and binaries higher still.
_MOST_NOISE = 2.0


def detect_encoding(sample: bytes) -> str | None:
    """The encoding of text as Linux, Windows and spreadsheets save it; None for bytes that are not text."""
    from charset_normalizer import from_bytes

    candidates = _USUAL + (_UNMARKED_UTF_16 if b"\0" in sample else _ANY_CODE_PAGE)
    match = from_bytes(sample, cp_isolation=candidates, threshold=_MOST_NOISE, preemptive_behaviour=False).best()
    return match.encoding if match else None


def text_of(data: bytes) -> str:
    """With \\n line ends, and without a byte order mark."""
    text = data.decode(detect_encoding(data) or "utf-8", "replace").removeprefix("\ufeff")
    return text.replace("\r\n", "\n").replace("\r", "\n")
