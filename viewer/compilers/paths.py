"""How the files of a build are named."""

import os
import re
from pathlib import Path

QUOTED = r'"((?:[^"\\]|\\.)*)"'  # as an assembler writes a path
_ESCAPE = re.compile(rb'\\(?:([0-3][0-7]{2})|(["\\]))')


def real_path(path: Path) -> Path:
    """How a source or header is known everywhere. A link keeps its name, since a compiler looks beside the link."""
    return Path(os.path.realpath(path.parent), path.name)


def unescaped(quoted: str) -> str:
    """A path from between an assembler's quotes, where backslashes are doubled and bytes outside ASCII are in octal."""
    data = _ESCAPE.sub(lambda found: found[2] or bytes([int(found[1], 8)]), quoted.encode(errors="replace"))
    return data.decode(errors="replace")


def in_quotes(path: str) -> str:
    return '"{}"'.format(re.sub(r'["\\]', r"\\\g<0>", path))
