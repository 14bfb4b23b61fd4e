"""Trying whether a Python's own Triton works."""

import json
import threading
from functools import cache

from viewer.compilers.backends.python_jobs import CHILD, JOB, RESULT, child_command, fingerprint
from viewer.compilers.cache import build_cache
from viewer.compilers.compilation import time_limit
from viewer.compilers.install.toolchain import Toolchain
from viewer.languages.triton.gpus import gpu_of
from viewer.model.gpus.device import Device
from viewer.processes import process

BUILDER = "triton_builder"
_trial_lock = threading.Lock()


def trial_failure(toolchain: Toolchain, device: Device) -> str | None:
    """Why this Triton cannot build the smallest of kernels for the GPU. Only a success is kept on disk."""
    stamps = [(str(each), each.stat().st_mtime_ns) for each in toolchain.files if each.exists()]
    with _trial_lock:
        return _tried(toolchain, device, f"triton trial {fingerprint()} {device.target} {stamps!a}")


@cache
def _tried(toolchain: Toolchain, device: Device, key: str) -> str | None:
    if build_cache.fetch(key):
        return None
    job = {
        "builder": BUILDER,
        "gpu": gpu_of(device)._asdict(),
        "source": str(CHILD / "trial.py"),
        "texts": {},
        "folders": [],
        "kernels": ["trial"],
        "index": None,
        "arguments": {"x": "*fp32"},
        "options": {},
    }
    with process.private_folder() as folder:
        (folder / JOB).write_text(json.dumps(job), encoding="ascii")
        try:
            finished = process.run(child_command(toolchain), folder=folder, time_limit=time_limit(), limit_memory=True)
        except process.ProcessError as error:
            return f"it {error}"
        if not (folder / RESULT).is_file():
            return finished.output.strip().rpartition("\n")[2][:200] or "it crashed"
        if failure := json.loads((folder / RESULT).read_bytes())["kernels"]["trial"].get("failure"):
            return str(failure).partition("error: ")[2][:200]
    build_cache.store({key: b"works"})
    return None
