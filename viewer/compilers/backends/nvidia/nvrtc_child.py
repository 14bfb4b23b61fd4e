"""The child process that calls NVRTC, NVIDIA's compiler library, which needs no host compiler."""

import ctypes
import os
import sys
from pathlib import Path
from typing import Any

from viewer.processes.short_names import ascii_path


def compile_program(job: dict[str, Any]) -> dict[str, Any]:
    nvrtc, program = ctypes.CDLL(job["library"]), ctypes.c_void_p()
    nvrtc.nvrtcGetErrorString.restype = ctypes.c_char_p

    def result(kind: str) -> bytes:
        size = ctypes.c_size_t()
        getattr(nvrtc, f"nvrtcGet{kind}Size")(program, ctypes.byref(size))
        buffer = ctypes.create_string_buffer(size.value)
        if size.value:
            getattr(nvrtc, f"nvrtcGet{kind}")(program, buffer)
        return buffer.raw

    source = _as_file_names_are(Path(job["source"]).read_text("utf-8"))  # which only includes files
    options = (ctypes.c_char_p * len(job["options"]))(*map(_as_file_names_are, job["options"]))
    status = nvrtc.nvrtcCreateProgram(ctypes.byref(program), source, job["source"].encode(), 0, None, None)
    status = status or nvrtc.nvrtcCompileProgram(program, len(options), options)
    log = result("ProgramLog").rstrip(b"\0").decode(errors="replace")
    if status:
        return {"built": False, "log": log or f"error: {nvrtc.nvrtcGetErrorString(status).decode()}"}
    Path(job["cubin"]).write_bytes(result("CUBIN"))
    Path(job["ptx"]).write_bytes(result("PTX").rstrip(b"\0"))
    return {"built": True, "log": log}


def _as_file_names_are(text: str) -> bytes:
    """On Windows, NVRTC opens files by their names in the system's code page."""
    if sys.platform != "win32":
        return os.fsencode(text)
    if text.startswith("-I"):  # it garbles the current folder's name, unless that is ASCII
        text = f"-I{ascii_path(Path(text[2:]).absolute())}"
    return text.encode("mbcs", "replace")
