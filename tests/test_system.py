"""What differs between systems and shells."""

import os
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.project.projects import CUDA, kernels, project
from viewer.compilers.commands.command_lines import split_words, typed_words
from viewer.model.errors import InputError
from viewer.storage.atomic import write_atomically
from viewer.storage.programs import find_program

CALC = [sys.executable, str(Path(__file__).parents[1] / "main.py"), "calc", "--device", "H100", "--registers", "32"]
CALC += ["--group-size", "64"]


@pytest.mark.parametrize("platform", ["linux", "win32"])
def test_no_program_is_taken_from_the_current_folder(tmp_path, monkeypatch, platform):
    name = "nvcc.bat" if platform == "win32" else "nvcc"
    for folder in (tmp_path / "project", tmp_path / "bin"):
        folder.mkdir()
        (folder / name).touch(0o755)
    monkeypatch.chdir(tmp_path / "project")
    monkeypatch.setenv("PATH", os.pathsep.join((".", "", str(tmp_path / "bin"))))
    with monkeypatch.context() as system:
        system.setattr(sys, "platform", platform)
        found = find_program("nvcc")
    assert found == tmp_path / "bin" / name


def test_a_read_only_file_is_not_replaced_unasked(tmp_path):
    (path := tmp_path / "kept.png").write_bytes(b"old")
    path.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        write_atomically(path, b"new")
    assert (path.read_bytes(), list(tmp_path.glob(".*.tmp"))) == (b"old", [])


@pytest.mark.skipif(os.name == "nt", reason="needs a named pipe")
def test_only_a_regular_file_is_replaced(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    with pytest.raises(InputError, match="not a regular file"):
        write_atomically(pipe, b"new")
    assert pipe.is_fifo()


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX descriptors")
def test_a_closed_output_is_an_error_and_no_regression():
    closed = subprocess.run(CALC, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: os.close(1), check=False)
    assert (closed.returncode, closed.stderr) == (2, "error: standard output: is closed\n")
    reader, writer = os.pipe()
    os.close(reader)
    broken = subprocess.run(CALC, stdout=writer, stderr=subprocess.PIPE, text=True, check=False)
    os.close(writer)
    assert (broken.returncode, broken.stderr) == (141, "")


@pytest.fixture
def open_elsewhere(tmp_path, monkeypatch):
    """The stream of a file that cannot be replaced until it is closed, as on Windows."""
    (path := tmp_path / "k.cu").write_bytes(b"the old text")
    replace = Path.replace

    def replace_unless_open(draft, target):
        if not stream.closed:
            raise PermissionError(13, "Access is denied")
        return replace(draft, target)

    if os.name != "nt":
        monkeypatch.setattr(Path, "replace", replace_unless_open)
    with path.open("rb") as stream:
        yield stream


def test_a_save_waits_for_a_program_that_has_the_file_open(tmp_path, monkeypatch, open_elsewhere):
    monkeypatch.setattr(time, "sleep", lambda seconds: open_elsewhere.close())
    write_atomically(tmp_path / "k.cu", b"new")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"new"]


def test_a_file_that_stays_open_is_left_whole(tmp_path, monkeypatch, open_elsewhere):
    monkeypatch.setattr(time, "sleep", lambda seconds: None)
    with pytest.raises(InputError, match=r"k\.cu: cannot be written: .* another program has it open"):
        write_atomically(tmp_path / "k.cu", b"new")
    assert [each.read_bytes() for each in tmp_path.iterdir()] == [b"the old text"]


@pytest.mark.skipif(os.name == "nt", reason="needs POSIX permissions")
def test_the_draft_of_a_private_file_is_private(tmp_path, monkeypatch):
    (path := tmp_path / "k.cu").touch(0o600)
    modes = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: modes.append(os.fstat(descriptor).st_mode & 0o777))
    write_atomically(path, b"secret")
    assert modes == [0o600]


@pytest.mark.parametrize(
    ("line", "words"),
    [  # The first four are from Microsoft's "Parsing C command-line arguments".
        (r'"a b c" d e', ["a b c", "d", "e"]),
        (r'a\\\b d"e f"g h', [r"a\\\b", "de fg", "h"]),
        (r"a\\\"b c d", [r"a\"b", "c", "d"]),
        (r'a\\\\"b c" d e', [r"a\\b c", "d", "e"]),
        (r"-IC:\Users\O'Brien -I\\server\share", [r"-IC:\Users\O'Brien", r"-I\\server\share"]),
    ],
)
def test_a_windows_command_is_split_as_windows_does(line, words):
    assert split_words(line, windows=True) == words


def test_typed_flags_keep_their_backslashes_on_windows(monkeypatch):
    with monkeypatch.context() as system:
        system.setattr(sys, "platform", "win32")
        words = typed_words(r"""-Isrc\inc '-IC:\a b' "-ID:\c d" -DS=\"x\"  """)
    assert words == [r"-Isrc\inc", r"-IC:\a b", r"-ID:\c d", '-DS="x"']


@pytest.mark.skipif(os.name != "nt", reason="names differ by their case here")
def test_a_visual_studio_project_may_spell_names_in_another_case(tmp_path):
    listed = r'<CudaCompile Include="SRC\Kernel.CU"><Defines>SIZE=UNIT</Defines></CudaCompile>'
    files = {"app.vcxproj": f"<Project><ItemGroup>{listed}</ItemGroup></Project>", "inc/unit.h": "#define UNIT 8"}
    project(tmp_path, files | {"src/kernel.cu": '#include "Unit.H"\n' + CUDA})
    (entry,) = kernels(tmp_path / "src" / "kernel.cu", "sm_86")
    assert (entry["lds"], entry["build_path"]) == (32, "app.vcxproj")
