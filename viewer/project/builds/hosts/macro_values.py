"""The values that a host program gives a macro."""

import re
from collections.abc import Iterator
from pathlib import Path

from viewer.languages.c.directives import included_names
from viewer.languages.c.lexing import without_comments
from viewer.languages.recognition import PYTHON_SUFFIXES
from viewer.project.files.includers import c_suffixes, nearest_headers
from viewer.project.files.tree import Tree

_NEAR_RINGS = 2
_NAME = r"[A-Za-z_]\w*"
_LITERAL = r"-?(?:0[xX][\da-fA-F]+|\d+\.?\d*(?:[eE]-?\d+)?)[fFuUlL]*"
_CONSTANT = re.compile(rf"[\s(]*{_LITERAL}(?:[\s()]*(?:[-+*/]|<<)[\s(]*{_LITERAL})*[\s)]*")
_FORMAT = re.compile(r"%[\d.]*[lzh]*[diusfg]|\{\d*\}")
# After a string that ends in -DNAME=: one word, alone or as a call's argument, that no arithmetic follows.
_PASTED = re.compile(
    rf"""["'][\s)]*(?:<<|\+)\s*(?:[\w:]+\s*\(\s*({_NAME}|{_LITERAL})\s*\)|({_NAME}|{_LITERAL}))"""
    r"""(?=[ \t]*(?:[;,)\n]|\Z|(?:\+|<<)\s*(?:["'](?![-+*/.\d])|(?:std::)?endl)))"""
)
_FROM_THE_USER = re.compile(r"\b(?:argv|optarg|getenv|environ|args)\b")
_NAMED_FIELD = re.compile(rf"\$?[{{(]({_NAME})[}})]|%\(({_NAME})\)")

Values = dict[str | None, Path]  # each with a file that gives it. None stands for a value that is not known here


def macro_values(tree: Tree, source: Path, name: str, options_only: bool = False) -> Values:
    """From the nearest files that have any. Further away, only a file that names the source is its host."""
    # As an option, or as a #define in a string that the host puts before its program.
    option = re.compile(rf"""-D(?<!\w-D)\s?{name}(?!\w)(=?)|(?:"|\\n)[ \t]*#define[ \t]+{name}(?![\w(])([ \t]*)""")
    suffixes = (*c_suffixes(), *PYTHON_SUFFIXES)
    defined: Values = {}
    pasted = re.compile(rf"""(?:[{{$]|[%$]\(|["'][\s)]*(?:\+|<<)\s*(?:[\w:]+\s*\(\s*)?){name}\b""")
    for distance, ring in enumerate(
        tree.matching(source.parent, suffixes, lambda text: name in text or source.name in text)
    ):
        hosts = [path for path in ring if source.name in tree.text(path) or path == source]
        near = [each for each in ring if distance < _NEAR_RINGS or source.is_relative_to(each.parent)]
        if passed := _passed_by(tree, hosts, option) or _passed_by(tree, near, option):
            return passed
        for path in hosts if not (defined or options_only) else ():
            # A host's variable is no macro, unless the program lies in that host's strings, which paste it in.
            defined |= dict.fromkeys(
                _constants(tree, path, name, path == source and bool(pasted.search(tree.text(path)))), path
            )
    return defined


def _passed_by(tree: Tree, paths: list[Path], option: re.Pattern[str]) -> Values:
    passed: Values = {}
    for path in (each for each in paths if option.search(tree.text(each))):
        text = uncommented(path, tree.text(path))
        for found in option.finditer(text):
            passed = (
                dict.fromkeys(passed_values(tree, path, text, *found.span(), bool(found[1]), bool(found[2])), path)
                | passed
            )
    return passed


def uncommented(path: Path, text: str) -> str:
    if path.name.lower().endswith(c_suffixes()):
        return without_comments(text)
    return re.sub(r"^[ \t]*#.*", "", text, flags=re.MULTILINE)


def passed_values(
    tree: Tree, path: Path, text: str, start: int, end: int, has_equals: bool, is_a_directive: bool = False
) -> list[str | None]:
    """For the -DNAME= or #define NAME that stands between these places."""
    rest = text[end : end + 1000]
    if not (has_equals or is_a_directive):
        return ["1"]
    if field := _NAMED_FIELD.match(rest):
        value = field[1] or field[2]
    elif _FORMAT.match(rest):
        value = _format_argument(text[max(0, start - 1000) : start], rest)
    elif pasted := _PASTED.match(rest):
        value = pasted[1] or pasted[2]
    elif is_a_directive:
        value = re.split(r"""\\n|"\s*[^\s+<]""", rest)[0].strip()
        return [value if re.fullmatch(r"[\w ]+", value) or _CONSTANT.fullmatch(value) else None]
    else:
        plain = re.match(r"""[^\s"'\\;%{$]+""", rest)
        return [plain[0].rstrip(")") if plain and "(" not in plain[0] else plain and plain[0]]
    if _CONSTANT.fullmatch(value):
        return [value]
    return [*(_constants(tree, path, value) if re.fullmatch(_NAME, value) else ())] or [None]


def _format_argument(before: str, rest: str) -> str:
    """What printf, or Python's % or format, puts into the field that `rest` starts with."""
    opening = re.search(r"""["'][^"'\n]*(?:["']\s*["'][^"'\n]*)*\Z""", before)
    closing = re.match(
        r"""(?:[^"'\n]*["']\s*["'])*[^"'\n]*["']\s*(?:,|%\s*\(?|\.format\()([^;\n]*(?:,\s*\n[^;\n]*)*)""", rest
    )
    if opening is None or closing is None:
        return ""
    given = re.split(r",(?![^(]*\))", closing[1].rstrip(") \t"))
    index = len(_FORMAT.findall(opening[0]))
    return re.sub(r"^\(\w+\)", "", given[index].strip()) if index < len(given) else ""


def _constants(tree: Tree, host: Path, name: str, variables_too: bool = True, depth: int = 3) -> list[str | None]:
    """All that the host sets the name to or, failing that, its own headers. A default counts as a constant."""
    setting = re.compile(
        rf"^[ \t]*#[ \t]*define[ \t]+{name}[ \t]+(.+)"
        rf"|(?:^[ \t]*|[\w>;{{)](?<!-D)[ \t]+){name}[ \t]*([-+*/]|<<|>>|[:?]?)=(?!=)([^;\n]+)",
        re.MULTILINE,
    )
    values: list[str | None] = []
    for path in (each for each in _with_headers(tree, host) if name in tree.text(each)):
        for found in setting.finditer(uncommented(path, tree.text(path))):
            value = (found[1] or (found[3] if variables_too else "")).partition("#")[0].strip()
            if value and found[2] not in (None, "", ":", "?"):
                values.append(None)
            elif _CONSTANT.fullmatch(value):
                values.append("".join(value.split()))
            elif depth and re.fullmatch(_NAME, value):
                values += _constants(tree, host, value, True, depth - 1)
            elif value and not _FROM_THE_USER.search(value):
                values.append(None)
        if values and path == host:
            break
    return list(dict.fromkeys(values))


def _with_headers(tree: Tree, host: Path) -> Iterator[Path]:
    pending, seen = [host], {host}
    while pending and len(seen) < 100:
        yield (path := pending.pop(0))
        for name in included_names(tree.text(path)):
            nearest = nearest_headers(tree, path, name)
            if len(nearest) == 1 and nearest[0] not in seen:
                seen.add(nearest[0])
                pending.append(nearest[0])
