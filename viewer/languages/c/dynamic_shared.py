"""Which names of a CUDA or HIP unit can lead to its dynamic shared memory. A binary does not say, kernel by kernel."""

import re
from collections.abc import Iterator, Sequence

from viewer.languages.c.lexing import code_only
from viewer.languages.c.names import declared_names, macros_in, outer_items, words_in
from viewer.languages.c.syntax import parse

_DECLARATION = re.compile(
    r"\bextern\b[^;{\n]{0,200}(?:__shared__|\[\s*\])|__shared__[^;{\n]{0,200}\bextern\b|\bHIP_DYNAMIC_SHARED\b"
)


def names_leading_to_dynamic_shared(texts: Sequence[str]) -> set[str] | None:
    """By words alone, so with some to spare. None where the code is too odd to tell."""
    found: set[str] = set()
    codes = [(text, code_only(text)) for text in texts]
    declaring = [text for text, code in codes if _DECLARATION.search(code)]
    for names, body in (each for text in declaring for each in _meanings(text)):
        if _DECLARATION.search(body):
            if not names:
                return None
            found |= names
    if declaring and not found:
        return None
    new = found
    while new:
        users = (text for text, code in codes if any(name in code for name in new))
        new = {
            name for text in users for names, body in _meanings(text) if words_in(body) & new for name in names
        } - found
        found = found | new
    return found


def _meanings(text: str) -> Iterator[tuple[set[str], str]]:
    syntax = parse(text)
    yield from (({name}, body) for name, body in macros_in(text))
    for function in syntax.functions:
        names = function.definition.names
        yield set(names[-2:] if "operator" in names[-1] else names[-1:]), code_only(syntax.text(function.node))
    for item in outer_items(syntax.root):
        if not item.type.startswith("preproc"):
            yield declared_names(item), code_only(syntax.text(item))
