"""Two versions of a file as a unified diff."""

import difflib
import re

_LINE = re.compile(r".*\n|.+")  # `splitlines` would also break at a form feed, where git does not


def unified_diff(name: str, old: str, new: str, context: int = 3) -> str:
    """As `git apply` and `patch -p1` take it. `name` is the file's path from the folder that they run in."""
    end = "\t" if " " in name else ""
    lines = difflib.unified_diff(_LINE.findall(old), _LINE.findall(new), f"a/{name}{end}", f"b/{name}{end}", n=context)
    return "".join(each if each.endswith("\n") else f"{each}\n\\ No newline at end of file\n" for each in lines)
