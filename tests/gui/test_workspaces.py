"""Workspaces, the last state after a quit or a crash, and unexpected exceptions."""

import json
import shutil
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path

import pytest
from hypothesis import given
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication
from PySide6.QtWidgets import QMessageBox

from tests.cli.running import entries
from tests.gui.driving import CONTROL, SOURCE, TABLE, written
from tests.strategies import damaged
from tests.toolchains import require
from viewer.api import InputError
from viewer.gui.failures import log_path, show_failure
from viewer.gui.workspaces import capturing
from viewer.gui.workspaces.restoring import Loaded
from viewer.storage.folders import config_folder, resource

FIRST_RELEASE = Path(__file__).with_name("version-1.occupancy-workspace")


@pytest.fixture
def saved(user, tmp_path, saves_to):
    """A profile with a what-if, a source with options, a baseline, and one window of each kind."""
    folder = tmp_path / "project"
    folder.mkdir()
    user.drop(written(folder / "today.csv", TABLE))
    user.enter(user.page.panels["registers"].spin, "64")
    source = user.open_source(written(folder / "mirror.cl", SOURCE))
    user.press("Keep as baseline")
    source.set_build_options(defines=("COUNT=8192",))
    user.settle()
    user.press("Compare")
    user.qtbot.keyClick(user.side_windows[0].layout_box, Qt.Key.Key_Down)
    user.menu("Compile across GPUs")
    user.click_row(0)
    user.click_row("mirror.cl", CONTROL)
    user.press("Compare")
    user.click_row("blur")
    user.settle()
    path = saves_to(folder / "work.occupancy-workspace")
    user.menu("Save Workspace")
    return path


def assert_whole(user):
    assert [each.title for each in user.documents] == ["today.csv", "mirror.cl", "Baseline 1"]
    assert (user.verdict[:8], user.chips[:7]) == ("32 of 32", "What-if")
    kernels, sessions, matrix = user.side_windows
    assert kernels.layout_box.currentText() == "Overlaid"
    assert "LDS from 16,384 to 32,768" in kernels.headline.text()
    assert sessions.summary.text() == "Nothing compared, 1 added, 3 removed"
    assert matrix.kernel_at(0, 1).lds == 32768


def test_a_workspace_opens_whole_after_a_move_and_without_its_files(launch, saved, tmp_path):
    moved = saved.parent.rename(tmp_path / "elsewhere") / saved.name
    colleague = launch()
    colleague.drop(moved)
    assert_whole(colleague)
    assert (colleague.message, colleague.documents[1].path) == ("", moved.with_name("mirror.cl"))
    alone = launch()
    alone.drop(shutil.copy(moved, tmp_path))
    assert_whole(alone)
    assert all(name in alone.message for name in ("Not found", "today.csv", "mirror.cl"))


def test_a_workspace_of_the_first_release_opens_whole(user):
    user.drop(FIRST_RELEASE)
    assert_whole(user)


def test_stored_numbers_stay_when_the_profile_has_changed_and_launches_return_when_not(
    user, launch, tmp_path, saves_to
):
    user.drop(written(tmp_path / "today.csv", TABLE))
    user.drop(resource("examples", "session"))
    path = saves_to(tmp_path / "work.occupancy-workspace")
    user.menu("Save Workspace")
    written(tmp_path / "today.csv", TABLE.replace("100", "200"))
    later = launch()
    later.drop(path)
    assert len(later.page.view.real.launches(100)) == 6
    later.click_row("blur")
    assert (later.verdict[:8], "has changed" in later.notice) == ("16 of 32", True)
    later.press("Load the file")
    later.settle()
    assert later.verdict.startswith("8 of 32")


def edited_copy(folder, edit):
    document = json.loads(FIRST_RELEASE.read_text(encoding="utf-8"))
    edit(document)
    return written(folder / "other.occupancy-workspace", json.dumps(document))


def test_a_newer_workspace_is_refused_untouched(user, tmp_path):
    path = edited_copy(tmp_path, lambda document: document.update(workspace_version=2, sessions="new layout"))
    before = path.read_bytes()
    user.drop(path)
    assert ("newer release" in user.message, user.documents, path.read_bytes()) == (True, [], before)


def test_extra_flags_are_confirmed_before_the_first_build(user, tmp_path):
    require("amd")
    flags = {"extra_flags": ["-DCOUNT=1024"], "defines": []}
    written(tmp_path / "mirror.cl", SOURCE)
    user.drop(edited_copy(tmp_path, lambda document: document["sessions"][1]["options"]["build"].update(flags)))
    source = user.documents[1]
    user.click_row("mirror")
    assert (source.last, source.busy) == (None, False)
    assert "-DCOUNT=1024" in user.notice
    user.press("Use them")
    user.settle()
    assert user.page.view.kernel.lds == 4096


@pytest.mark.skipif(sys.platform == "win32", reason="the stand-in program is a shell script")
def test_a_program_that_a_workspace_names_is_never_run(user, tmp_path):
    program = written(tmp_path / "clang", f"#!/bin/sh\ntouch {tmp_path}/ran\n")
    program.chmod(0o755)
    named = {"compiler": f"clang:{program}"}
    user.drop(edited_copy(tmp_path, lambda document: document["sessions"][1]["options"]["build"].update(named)))
    assert "no compiler" in user.documents[1].last.failed[0].build.error
    assert not (tmp_path / "ran").exists()


@given(data=damaged(FIRST_RELEASE.read_bytes()))
def test_a_damaged_workspace_loads_or_gives_our_own_error(tmp_path_factory, data):
    path = tmp_path_factory.getbasetemp() / "damaged.occupancy-workspace"
    path.write_bytes(data)
    with suppress(InputError):
        assert Loaded(path).workspace.workspace_version <= 1


def test_quitting_with_a_baseline_offers_it_at_the_next_start(user, launch, tmp_path):
    user.drop(written(tmp_path / "today.csv", TABLE))
    user.press("Keep as baseline")
    user.window.keeper.keep_now()
    other = launch()
    other.window.keeper.offer_last_state()
    assert other.message == ""  # the first window still owns it
    user.window.close()
    other.window.keeper.offer_last_state()
    other.press("Restore")
    other.settle()
    assert [each.title for each in other.documents] == ["today.csv", "Baseline 1"]


_CRASH = """
import os, sys
from pathlib import Path
from viewer.gui.application import application, main_window
window = main_window()
source = window.library.open(Path(sys.argv[1]))
source.buffer.replace_text("// typed just before the crash")
while not list(Path(os.environ["OCCUPANCY_VIEWER_CONFIG"]).glob("recovery/*.occupancy-workspace")):
    application().processEvents()
os._exit(9)
"""


def test_edits_survive_a_crash(user, tmp_path):
    path = written(tmp_path / "mirror.cl", SOURCE)
    assert (
        subprocess.run([sys.executable, "-c", _CRASH, path], timeout=60, cwd=Path(__file__).parents[2]).returncode == 9
    )
    user.window.keeper.offer_last_state()
    user.press("Restore")
    user.settle()
    (source,) = user.documents
    assert (source.text, source.unsaved, path.read_text()) == ("// typed just before the crash", True, SOURCE)


def test_an_unexpected_exception_is_logged_and_can_be_copied(user, tmp_path):
    user.drop(written(tmp_path / "today.csv", TABLE))
    for _ in range(2):
        show_failure(user.window, ZeroDivisionError("the cause"), user.window.keeper.keep_now)
    (box,) = user.window.findChildren(QMessageBox)
    user.press("Copy Details", box)
    assert "ZeroDivisionError: the cause" in QGuiApplication.clipboard().text()
    assert "ZeroDivisionError: the cause" in log_path().read_text()
    assert user.verdict.startswith("16 of 32")


def test_the_layout_is_remembered(user, launch, tmp_path):
    table = written(tmp_path / "today.csv", TABLE)
    user.drop(table)
    user.window.splitter.moveSplitter(300, 1)
    user.window.close()
    later = launch()
    later.drop(table)
    assert later.window.splitter.sizes()[0] == user.window.splitter.sizes()[0] < 320


def test_restored_edits_do_not_silently_replace_newer_work(user, launch, tmp_path, saves_to):
    path = written(tmp_path / "mirror.cl", SOURCE)
    user.drop(path)
    user.documents[0].buffer.replace_text("// my edit")
    workspace = saves_to(tmp_path / "work.occupancy-workspace")
    user.menu("Save Workspace")
    written(path, "// newer work")
    later = launch()
    later.drop(workspace)
    assert ("Another program changed" in later.notice, later.documents[0].buffer.would_overwrite()) == (True, True)
    later.drop(workspace)
    assert [each.text for each in later.documents] == ["// my edit"]


def test_saving_other_sessions_asks_for_a_new_name(user, tmp_path, saves_to):
    for name in ("first", "second"):
        user.drop(written(tmp_path / f"{name}.csv", TABLE))
        saves_to(tmp_path / f"{name}.occupancy-workspace")
        user.menu("Save Workspace")
        user.menu("Close Session")
    assert [Loaded(path).sessions[0].title for path in sorted(tmp_path.glob("*-workspace"))] == [
        "first.csv",
        "second.csv",
    ]


def test_report_reads_a_workspaces_stored_numbers():
    found = [(each["name"], each["lds"]) for each in entries("report", FIRST_RELEASE)]
    assert found == [("blur", 8192), ("scan", 32768), ("copy", 0), ("mirror", 32768), ("mirror", 16384)]


def test_a_profile_beside_a_workspace_of_the_first_release_counts_as_unchanged(user, tmp_path):
    written(tmp_path / "today.csv", TABLE)
    user.drop(shutil.copy(FIRST_RELEASE, tmp_path))
    assert (user.documents[0].session.paths, user.documents[0].notice) == ((tmp_path / "today.csv",), None)


def crashed_with_an_edit(tmp_path):
    path = written(tmp_path / "mirror.cl", SOURCE)
    subprocess.run([sys.executable, "-c", _CRASH, path], timeout=60, cwd=Path(__file__).parents[2], check=False)
    return path


def test_restoring_keeps_both_the_recovered_edit_and_a_newer_one(user, tmp_path):
    user.drop(crashed_with_an_edit(tmp_path))
    user.window.keeper.offer_last_state()
    user.documents[0].buffer.replace_text(SOURCE + "x")
    user.press("Restore")
    user.settle()
    assert [(each.title, each.text) for each in user.documents] == [
        ("mirror.cl", SOURCE + "x"),
        ("mirror.cl (restored)", "// typed just before the crash"),
    ]
    assert user.bench.editor.toPlainText() == "// typed just before the crash"


def test_the_offer_to_restore_outlasts_other_messages(user, tmp_path):
    crashed_with_an_edit(tmp_path)
    user.window.keeper.offer_last_state()
    user.drop(written(tmp_path / "a.csv", TABLE), written(tmp_path / "b.csv", TABLE))
    user.drop(tmp_path / "absent.csv")
    user.press("Restore")
    user.settle()
    assert user.documents[-1].text == "// typed just before the crash"


def test_an_edit_does_not_wait_for_a_large_session_to_be_written(user, launch, tmp_path, monkeypatch):
    stuck, real = threading.Event(), capturing.inputs
    monkeypatch.setattr(capturing, "inputs", lambda kernel: stuck.wait(60) and real(kernel))
    user.drop(written(tmp_path / "today.csv", TABLE), written(tmp_path / "mirror.cl", SOURCE))
    folder = config_folder() / "recovery"
    try:
        for text in ("// first", "// second"):
            user.documents[1].buffer.replace_text(text)
            user.until(lambda text=text: any(text in each.read_text() for each in folder.glob("*.edits")))
    finally:
        stuck.set()
    user.window.keeper.keep_and_stop()
    later = launch()
    later.window.keeper.offer_last_state()
    later.press("Restore")
    later.settle()
    assert [(each.title, each.text) for each in later.documents] == [("today.csv", None), ("mirror.cl", "// second")]


@pytest.mark.parametrize("answer", [QMessageBox.StandardButton.Cancel, QMessageBox.StandardButton.Save])
def test_saving_a_read_only_source_asks_first(user, tmp_path, answer):
    (path := written(tmp_path / "mirror.cl", SOURCE)).chmod(0o444)
    user.drop(path)
    user.documents[0].buffer.replace_text("// mine")
    user.answer_next_dialog(answer)
    user.menu("Save Source")
    assert path.read_text() == ("// mine" if answer == QMessageBox.StandardButton.Save else SOURCE)
    assert (path.stat().st_mode & 0o777, list(tmp_path.glob(".*.tmp"))) == (0o444, [])


def test_save_source_as_moves_the_session_to_the_new_file(user, tmp_path, saves_to):
    user.open_source(written(tmp_path / "mirror.cl", SOURCE))
    user.documents[0].buffer.replace_text(SOURCE.replace("4096", "1024"))
    copy = saves_to(tmp_path / "small.cl")
    user.menu("Save Source As…")
    user.settle()
    assert ([each.path for each in user.documents], user.page.view.kernel.lds) == ([copy], 4096)
    assert (tmp_path / "mirror.cl").read_text() == SOURCE
