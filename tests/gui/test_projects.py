"""Projects in the window."""

import os
import threading
import tomllib
import weakref

import pytest
from PySide6.QtCore import QPoint, Qt

from tests.cli.running import entries
from tests.gui.driving import TABLE
from tests.project.projects import CUDA, OPENCL, TEMPLATE, project
from tests.project.test_quick_builds import MANY
from viewer.compilers.build import build
from viewer.sessions import side_work


def lds(user):
    return user.page.view.kernel.lds


def test_a_dropped_folder_shows_its_kernels_and_what_failed(user, tmp_path):
    files = {
        "a.cl": OPENCL.replace("SIZE", "4"),
        "b/b.cl": "\nkernel void second() {}",
        "c.cl": "kernel void k() { typo; }",
    }
    user.open_source(project(tmp_path, files))
    assert user.names() == [tmp_path.name, "staged", "second"]
    assert user.notice.startswith("▲  1 of 3 files did not build. c.cl:1:")
    user.click_row("second")
    tab = user.bench.code
    assert (tab.buffer.path, tab.editor.textCursor().blockNumber()) == (tmp_path / "b" / "b.cl", 1)


def test_an_edited_header_is_rebuilt_unsaved_and_a_workspace_keeps_it(user, launch, tmp_path, saves_to):
    files = {"k.cuh": CUDA.replace("SIZE", "4"), "main.hip": '#include "k.cuh"'}
    user.open_source(project(tmp_path, files) / "main.hip")
    user.bench.code.buffer.replace_text(CUDA.replace("SIZE", "8"))
    user.settle()
    assert (lds(user), (tmp_path / "k.cuh").read_text()) == (32, files["k.cuh"])
    workspace = saves_to(tmp_path / "work.occupancy-workspace")
    user.menu("Save Workspace")
    later = launch()
    later.drop(workspace)
    assert (lds(later), [each.path.name for each in later.documents[0].buffers.unsaved]) == (32, ["k.cuh"])


def test_several_values_are_offered_and_the_choice_can_go_to_the_team(user, tmp_path):
    files = {"k.cl": OPENCL, "host.c": 'char *a = "-DSIZE=4", *b = "-DSIZE=8";', "occupancy.toml": "# Ours.\n"}
    user.open_source(project(tmp_path, files) / "k.cl")
    user.press("-DSIZE=8")
    user.settle()
    user.menu("Save Options to occupancy.toml")
    user.settle()
    text = (tmp_path / "occupancy.toml").read_text()
    assert (lds(user), text[:7], tomllib.loads(text)["files"]) == (32, "# Ours.", {"k.cl": {"flags": ["-DSIZE=8"]}})
    assert [(each["device"], each["lds"]) for each in entries("report", tmp_path)] == [("gfx942", 32)]


def test_a_template_asks_for_its_arguments(user, tmp_path):
    user.open_source(project(tmp_path, {"k.cuh": TEMPLATE}) / "k.cuh")
    user.press("Give arguments")
    field = user.window.focusWidget()
    user.qtbot.keyClicks(field, "16")
    user.qtbot.keyClick(field, Qt.Key.Key_Return)
    user.settle()
    assert (lds(user), user.notice) == (64, "")


def test_a_folder_of_profiles_offers_its_sources_for_the_same_gpu(user, tmp_path):
    user.drop(project(tmp_path, {"today.csv": TABLE, "k.cl": OPENCL.replace("SIZE", "4")}))
    user.press("Add its sources")
    user.settle()
    assert (len(user.documents), lds(user), user.page.view.kernel.device.target) == (2, 16, "gfx942")


@pytest.mark.parametrize(("comment", "page"), [("veľkosť", "cp1250"), ("ソート表", "shift_jis")])
def test_saving_keeps_the_bytes_of_a_comment_in_any_code_page(user, tmp_path, comment, page):
    data = f"// {comment}\n{OPENCL}".encode(page).replace(b"SIZE", b"4")
    document = user.open_source(project(tmp_path, {"k.cl": data}) / "k.cl")
    document.buffer.replace_text(document.text.replace("t[4]", "t[8]"))
    user.settle()
    user.menu("Save Source")
    assert (lds(user), (tmp_path / "k.cl").read_bytes()) == (32, data.replace(b"t[4]", b"t[8]"))


def test_closing_a_source_frees_what_was_read_of_its_project(user, tmp_path):
    user.open_source(project(tmp_path, {"a.cl": OPENCL.replace("SIZE", "4")}) / "a.cl")
    (document,) = user.documents  # which may outlive its closing, since a large one is never collected
    tree = weakref.ref(document.good.project.tree)
    user.menu("Close Session")
    user.until(lambda: tree() is None)
    assert user.documents == []


@pytest.mark.skipif(os.name == "nt", reason="the Makefile calls a POSIX shell")
def test_the_window_shows_follows_and_asks_the_build(user, tmp_path):
    source, rule = f"#ifndef SIZE\n#define SIZE 4\n#endif\n{CUDA}", "\nk: k.hip\n\thipcc $(F) $<\n"
    user.open_source(project(tmp_path, {"k.hip": source, "Makefile": "F = -DSIZE=8" + rule}) / "k.hip")
    user.press("Flags from Makefile:3")
    code = user.bench.code
    assert (lds(user), code.buffer.path.name, code.editor.textCursor().blockNumber()) == (32, "Makefile", 2)
    for size in (16, 32):
        project(tmp_path, {"Makefile": f"F = -DSIZE=$(shell echo {size})" + rule})
        user.until(lambda: "make -n -B -k -w" in user.notice)
        user.settle()
        assert (lds(user), "your build may differ in -DSIZE" in user.verdict) == (16, True)
        user.press("Run make")
        user.settle()
        assert (lds(user), user.notice) == (4 * size, "")


def test_the_kernel_on_screen_comes_first_and_a_long_build_can_be_cancelled(user, tmp_path, monkeypatch):
    document = user.open_source(project(tmp_path, {"k.hip": MANY}) / "k.hip")
    user.click_row(next(each for each in user.names() if "24>" in each))
    user.settle()
    whole, top = threading.Event(), user.bench.editor.mapToGlobal(QPoint()).y()

    def slow(request, cancel):
        while not (whole.wait(0.01) or cancel.is_set()):
            pass
        return build(request, cancel)

    monkeypatch.setattr(side_work, "build", slow)
    document.buffer.replace_text(MANY.replace("s[N]", "s[2 * N]"))
    user.until(lambda: lds(user) == 192 and user.window.progress_banner.isVisible())
    assert "Compiling k.hip" in user.window.progress_banner.label.text()
    assert [each.kernel.lds for each in document.rows.values() if not document.is_old(each.kernel)] == [192]
    assert user.bench.editor.mapToGlobal(QPoint()).y() == top
    user.press("Cancel")
    assert ("Stale" in user.chips, user.window.progress_banner.isVisible()) == (True, False)
    whole.set()
    user.press("Go on")
    user.settle()
    assert (lds(user), user.page.view.ghost.lds, "Stale" in user.chips) == (192, 96, False)
    assert max(each.kernel.lds for each in document.rows.values()) == 576
