"""Paths for programs that know only the system's code page, as many on Windows do."""

import ctypes
import sys
from pathlib import Path


def ascii_path(path: Path) -> Path:
    """On Windows, with the short names of its folders that are not ASCII, if the drive keeps those."""
    if sys.platform == "win32" and not str(path).isascii():
        if path.name.isascii() and path.name:
            return ascii_path(path.parent) / path.name
        short = ctypes.create_unicode_buffer(1 << 15)
        if ctypes.windll.kernel32.GetShortPathNameW(str(path), short, len(short)):
            return Path(short.value)
    return path
