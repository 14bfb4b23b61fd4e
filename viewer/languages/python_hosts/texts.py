"""A host's strings, filled in as `%`, `format`, an f-string or a template would, with each line's place kept."""

import ast
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, NamedTuple

from viewer.languages.embedded import Piece, laid_out, python_pieces
from viewer.languages.python.values import UNKNOWN, Arguments, Unknown, is_plain

_LONGEST, _MOST_PARTS = 4 << 20, 100_000
_SPEC = r"[-+ #0]*\d{0,2}(?:\.\d{1,2})?"
_PERCENT = re.compile(rf"%%|%(?:\((?P<key>\w+)\))?(?P<spec>{_SPEC}[sdifgerxXu])")
_BRACES = re.compile(r"\{\{|\}\}|\{(?P<key>\w*)(?P<path>[.\[][^{}:]*)?(?:![sr])?(?::(?P<spec>[^{}]*))?\}")
_DOLLAR = re.compile(r"\$\$|\$\{(?P<key>\w+)\}|\$(?P<bare>[A-Za-z_]\w*)")
_NAME = re.compile(r"[A-Za-z_]\w*", re.ASCII)
_ONE_VALUE = re.compile(r"-?[\w.]+(?: \w+)*", re.ASCII)


class Part(NamedTuple):
    line: int
    text: str | None  # None for a value that is not known
    name: str = ""  # of the placeholder that it fills


@dataclass(frozen=True)
class Text:
    parts: tuple[Part, ...]

    def __post_init__(self) -> None:
        if len(self.parts) > _MOST_PARTS or sum(len(each.text or "") for each in self.parts) > _LONGEST:
            raise OverflowError

    @classmethod
    def at(cls, line: int, text: str) -> "Text":
        return cls(tuple(Part(n, row) for n, row in enumerate(re.findall(r"[^\n]*\n|[^\n]+", text), line)))

    @property
    def known(self) -> str | None:
        texts = [each.text for each in self.parts]
        return None if None in texts else "".join(filter(None, texts))

    def with_gaps_as(self, mark: str) -> str:
        return "".join(mark if each.text is None else each.text for each in self.parts)

    def source(self) -> tuple[str, dict[str, str]]:
        """With its macros. A value stays a macro where that means the same, so that a define can change it."""
        words = set(_NAME.findall(" ".join(each.text or "" for each in self.parts if not each.name)))
        texts, values = [each.text or "?" for each in self.parts], dict[str, set[str | None]]()
        for before, part, after in zip(["", *texts], self.parts, [*texts[1:], ""], strict=False):
            is_apart = not re.search(r"[\w.\"']", before[-1:] + after[:1]) and not re.search(r"\bvoid\s+$", before)
            values.setdefault(part.name, set()).add(part.text if is_apart else None)
        macros = {
            name: value
            for name, (value, *others) in values.items()
            if _NAME.fullmatch(name) and name not in words and not others and value and _ONE_VALUE.fullmatch(value)
        }

        def text_of(part: Part) -> str:
            if part.text is not None:
                return part.name if part.name in macros else part.text
            name = part.name if _NAME.fullmatch(part.name) else f"VALUE_ON_LINE_{part.line}"
            return f"{name.upper()}_VALUE" if name in words else name

        return laid_out(Piece(each.line, text_of(each)) for each in self.parts), macros


def of_literal(node: ast.Constant, lines: Sequence[bytes]) -> Text:
    """`lines` are those of its file."""
    text, last = str(node.value), node.end_lineno or node.lineno
    if last > node.lineno:  # only its spelling tells which of its lines are the file's
        rows = lines[node.lineno - 1 : last]
        spelled = b"".join((*rows[:-1], rows[-1][: node.end_col_offset]))[node.col_offset :].decode()
        pieces = (Text.at(node.lineno - 1 + each.line, each.text) for each in python_pieces(f"({spelled})"))
        if (found := Text(tuple(part for each in pieces for part in each.parts))).known == text:
            return found
    return Text(_up_to(last, Text.at(node.lineno, text).parts))


def of_f_string(node: ast.JoinedStr, lines: Sequence[bytes], value_of: Callable[[ast.expr], Any]) -> Text:
    parts: list[Part] = []
    last = node.end_lineno or node.lineno
    line = node.lineno + lines[node.lineno - 1].rstrip().endswith((b'"\\', b"'\\"))
    for each in node.values:
        if isinstance(each, ast.Constant):
            parts += Text.at(line, str(each.value)).parts
            line += str(each.value).count("\n")
        elif isinstance(each, ast.FormattedValue):
            spec = plain_text(value_of(each.format_spec)) if each.format_spec else ""
            value = UNKNOWN if spec is None else value_of(each.value)
            name = getattr(each.value, "id", getattr(each.value, "attr", ""))
            parts += inserted(value, line, name, _formatted(spec or ""))
    return Text(_up_to(last, parts))


def _up_to(last: int, parts: Sequence[Part]) -> tuple[Part, ...]:
    """An escaped line end starts no line of the file."""
    return tuple(each._replace(line=min(each.line, last)) for each in parts)


def plain_text(value: object) -> str | None:
    return value.known if isinstance(value, Text) else None


def inserted(value: Any, line: int, name: str = "", spell: Callable[[Any], str] = str) -> tuple[Part, ...]:
    if isinstance(value, Text):
        one_line = value.known if value.known and "\n" not in value.known else None
        if one_line:
            return (Part(line, spell(one_line), name),)
        return tuple(each._replace(line=line) for each in value.parts)
    if is_plain(value) and not isinstance(value, tuple):
        return (Part(line, spell(value), name),)
    return (Part(line, None, name or (value.name if isinstance(value, Unknown) else "")),)


def _formatted(spec: str) -> Callable[[Any], str]:
    if re.search(r"\d{3}", spec):
        raise OverflowError
    return lambda value: format(value, spec)


def _filled(text: Text, pattern: re.Pattern[str], fill: Callable[[re.Match[str], int], Sequence[Part]]) -> Text:
    def parts() -> Iterator[Part]:
        for part in text.parts:
            at = 0
            for found in pattern.finditer(part.text or ""):
                yield part._replace(text=found.string[at : found.start()], name="")
                yield from fill(found, part.line)
                at = found.end()
            yield part._replace(text=part.text[at:], name="") if at and part.text else part

    return Text(tuple(each for _, each in zip(range(_MOST_PARTS + 1), parts(), strict=False) if each.text != ""))


def _looked_up(given: Any, key: Any) -> Any:
    return given.get(key, UNKNOWN) if isinstance(given, Mapping) else UNKNOWN


def with_percent(text: Text, given: Any) -> Text:
    in_order = iter(given if isinstance(given, tuple) else (given,))

    def fill(found: re.Match[str], line: int) -> Sequence[Part]:
        if found[0] == "%%":
            return [Part(line, "%")]
        value = _looked_up(given, found["key"]) if found["key"] else next(in_order, UNKNOWN)
        return inserted(value, line, found["key"] or "", f"%{found['spec']}".__mod__)

    return _filled(text, _PERCENT, fill)


def with_format(text: Text, values: Sequence[Any], named: Mapping[str, Any]) -> Text:
    given, order = {**{str(n): each for n, each in enumerate(values)}, **named}, count()

    def fill(found: re.Match[str], line: int) -> Sequence[Part]:
        if found["key"] is None:
            return [Part(line, found[0][0])]
        key = found["key"] or str(next(order))
        value = UNKNOWN if found["path"] else _looked_up(given, key)
        return inserted(value, line, "" if key.isdecimal() else key, _formatted(found["spec"] or ""))

    return _filled(text, _BRACES, fill)


def with_substitutes(text: Text, given: Any) -> Text:
    def fill(found: re.Match[str], line: int) -> Sequence[Part]:
        key = found["key"] or found["bare"]
        return inserted(_looked_up(given, key), line, key) if key else [Part(line, "$")]

    return _filled(text, _DOLLAR, fill)


def method_of(text: Text, name: str, given: Arguments) -> Any:
    values, named = given.values, dict(given.named)
    line = text.parts[0].line if text.parts else 1
    match name, values:
        case "format", _:
            return with_format(text, values, named)
        case "substitute" | "safe_substitute", _:
            return with_substitutes(text, (values[0] if values and isinstance(values[0], dict) else {}) | named)
        case "replace", [Text(known=str(old)), new] if old and "\n" not in old:
            return _filled(text, re.compile(re.escape(old)), lambda _, at: inserted(new, at, old))
        case "join", [tuple(members)] if all(isinstance(each, Text) for each in members):
            return Text(
                tuple(part for n, each in enumerate(members) for part in (*text.parts[: n and None], *each.parts))
            )
        case "split", [] if text.known is not None:
            return tuple(Text.at(line, each) for each in text.known.split())
        case "strip" | "lstrip" | "rstrip", []:
            return text
    return UNKNOWN
