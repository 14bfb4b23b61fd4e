import os
import sys
import time
from contextlib import suppress

import psutil
import pytest

from viewer.processes import process
from viewer.processes.children import call_child, run_child


def test_endless_output_is_stopped():
    with pytest.raises(process.ProcessError, match="printing more than 16 MiB"):
        process.run([sys.executable, "-c", "while True: print('x' * 9999)"], time_limit=60)


def test_a_missing_program_is_a_message(tmp_path):
    with pytest.raises(process.ProcessError, match="could not be started"):
        process.run([tmp_path / "absent"], time_limit=5)


@pytest.mark.parametrize(("original", "expected"), [("/users/own", "/users/own"), (None, "None")])
def test_a_frozen_build_gives_compilers_the_users_library_path(monkeypatch, original, expected):
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setenv("LD_LIBRARY_PATH", "/bundle")
    if original:
        monkeypatch.setenv("LD_LIBRARY_PATH_ORIG", original)
    command = [sys.executable, "-c", "import os; print(os.environ.get('LD_LIBRARY_PATH'))"]
    assert process.run(command, time_limit=30).output.strip() == expected


@pytest.mark.skipif(os.name == "nt", reason="the stand-in for the frozen program is a script")
def test_a_frozen_build_starts_itself_as_the_child(tmp_path, monkeypatch):
    program = tmp_path / "frozen"
    program.write_text(
        f"#!{sys.executable}\nimport sys\nfrom viewer.processes.children import run_child\n"
        "assert sys.argv[1:] == ['--child', 'viewer.compilers.backends.nvidia.nvrtc_child:compile_program']\n"
        "run_child(sys.argv)"
    )
    program.chmod(0o755)
    monkeypatch.setattr(sys, "frozen", True, raising=False)
    monkeypatch.setattr(sys, "executable", str(program))
    with pytest.raises(process.ProcessError, match=r"failed \(.*absent-library"):
        call_child(
            "viewer.compilers.backends.nvidia.nvrtc_child:compile_program",
            {"library": "absent-library"},
            folder=tmp_path,
            time_limit=30,
        )


def test_child_by_hand_is_refused(capsys):
    assert run_child(["viewer", "--child", "anything"]) == 2
    assert "own use" in capsys.readouterr().err


@pytest.mark.skipif("WINEPREFIX" in os.environ, reason="Wine does not tell another process's time on the CPU")
def test_only_a_program_that_is_still_working_outlives_its_time():
    working = "import time\nwhile time.process_time() < 1: pass"
    assert process.run([sys.executable, "-c", working], time_limit=0.2, while_busy=60).status == 0
    with pytest.raises(process.ProcessError, match="did not finish"):
        process.run([sys.executable, "-c", "import time; time.sleep(30)"], time_limit=0.2, while_busy=60)


def test_what_a_program_leaves_running_is_ended():
    sleeper = "[sys.executable, '-c', 'import time; time.sleep(60)'], stdout=DEVNULL, stderr=DEVNULL"
    starter = f"import sys; from subprocess import *; print(Popen({sleeper}).pid, flush=True); import os; os._exit(0)"
    pid, deadline = int(process.run([sys.executable, "-c", starter], time_limit=30).output), time.monotonic() + 10
    with suppress(psutil.NoSuchProcess):
        while psutil.Process(pid).status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline
            time.sleep(0.02)


def test_a_byte_that_is_not_utf_8_spoils_only_itself():
    printer = r"import os; os.write(1, b'3 \xb5s\n4 \xc2\xb5s')"
    assert process.run([sys.executable, "-c", printer], time_limit=30).output == "3 \ufffds\n4 µs"
