"""Nsight Compute's binary reports, which its own `ncu` turns into CSV without needing a GPU."""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from viewer.model.kernels.session import Session
from viewer.processes import process
from viewer.readers.input_file import HEAD_BYTES, WHOLE_FILE_LIMIT, Format, InputFile, Progress
from viewer.readers.nvidia import ncu_csv
from viewer.storage.programs import find_program

TIME_LIMIT_S = 300
_MAGIC = b"NVR\0"
_ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"  # a .ncu-repz is a report in one zstd stream
_OPTIONS = ("--csv", "--page", "raw", "--print-units", "base")
_BY_HAND = f"`ncu --import REPORT {' '.join(_OPTIONS)} > profile.csv`"
_USUAL_FOLDERS = ("/usr/local/cuda/bin", "/opt/cuda/bin")


def find_ncu() -> str | None:
    toolkits = [str(Path(root, "bin")) for name in ("CUDA_HOME", "CUDA_PATH") if (root := os.environ.get(name))]
    found = find_program("ncu", (*os.get_exec_path(), *toolkits, *_USUAL_FOLDERS))
    return str(found) if found else None


def _read(file: InputFile, progress: Progress) -> Session:
    ncu = find_ncu()
    if ncu is None:
        raise file.error(
            "is an Nsight Compute report, and `ncu` is not on the PATH to read it. "
            f"Where it is installed, run {_BY_HAND} and open that file"
        )
    with process.private_folder() as folder:
        # Under a fixed name, since on Windows ncu is a batch file that would run parts of the user's.
        report, export = folder / "report.ncu-rep", folder / "export.csv"
        _copy_unpacked(file, report, progress)
        export.touch()
        command = [ncu, "--import", report.name, *_OPTIONS, "--log-file", export.name]
        try:
            finished = process.run(command, folder=folder, time_limit=TIME_LIMIT_S, on_wait=lambda: progress(0))
        except process.ProcessError as error:
            raise file.error(f"ncu {error}; run {_BY_HAND} and open that file") from error
        if export.stat().st_size > WHOLE_FILE_LIMIT:
            raise file.error(f"its export is over {WHOLE_FILE_LIMIT >> 20} MiB; run {_BY_HAND} and open that file")
        exported = InputFile(file.path, export.read_bytes())
    if finished.status:
        said = f"{exported.head_text} {finished.output}".replace("==ERROR==", "").replace(report.name, file.path.name)
        reason = " ".join(said.split())[:400] or "it gave no reason"
        raise file.error(f"{ncu} could not read it (exit status {finished.status}): {reason}")
    return ncu_csv.read(exported, progress)


def _copy_unpacked(file: InputFile, report: Path, progress: Progress) -> None:
    """Unpacked here, so that releases of ncu from before .ncu-repz can read it."""
    import zstandard

    with file.open() as source, report.open("wb") as copy:
        if file.head.startswith(_MAGIC):
            shutil.copyfileobj(source, copy)
            return
        reader = zstandard.ZstdDecompressor().stream_reader(source, read_across_frames=True, closefd=False)
        try:
            while block := reader.read(HEAD_BYTES):
                file.require_sane_unpacking(copy.tell() + len(block), source.tell())
                progress(0)
                copy.write(block)
        except zstandard.ZstdError as error:
            raise file.error(f"the zstd data is damaged: {error}") from error


def _is_report(file: InputFile) -> bool:
    if not file.head.startswith(_ZSTD_MAGIC):
        return file.head.startswith(_MAGIC)
    import zstandard

    with suppress(zstandard.ZstdError):
        return zstandard.ZstdDecompressor().stream_reader(file.head).read(len(_MAGIC)) == _MAGIC
    return False


FORMAT = Format(_is_report, _read)
