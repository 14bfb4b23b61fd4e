"""From a profile's kernel to its source, and back."""

import pytest
from PySide6.QtCore import QEvent, QTimer
from PySide6.QtWidgets import QApplication, QFileDialog

from tests.gui.driving import LEFT, NO_KEYS, SOURCE, written
from tests.project.projects import project
from tests.toolchains import require

HEAD = "name,device,registers,lds,group_size,dispatches,time_ns,grid_groups,activity\n"
PROFILE = f"""{HEAD}mirror,MI300X,100,16384,128,4,6000,9000,profiler=nsight-compute compute=11 memory=93 issue=10
other,MI300X,,0,64,1,2000,9000,
"""
OTHER = "kernel void first() {}\nkernel void other(global int *a) { *a = 1; }"


@pytest.fixture
def asked(monkeypatch, tmp_path):
    """The folder dialogs so far. Each is answered with `code`."""
    require("amd")
    titles = []
    monkeypatch.setattr(
        QFileDialog, "getExistingDirectory", lambda _, title, __: titles.append(title) or str(tmp_path / "code")
    )
    return titles


def open_source(user):
    user.press("Open source")
    user.settle()
    user.settle()
    return user.page.headline.profile


def test_a_kernel_opens_as_it_ran_and_the_folder_is_asked_for_once(user, launch, asked, tmp_path, saves_to):
    project(tmp_path, {"code/a/m.cl": SOURCE, "code/o.cl": OTHER, "code/host.c": "int mirror;"})
    user.drop(written(tmp_path / "run.csv", PROFILE))
    line = open_source(user)
    built = user.page.view.real
    assert (user.bench.code.path.name, built.target, built.group_size) == ("m.cl", "gfx942", 128)
    assert line.measured.text().startswith("In run.csv: 1.50 µs per launch, 75 % of the GPU time. Waits on memory")
    assert f"uses {built.registers} VGPRs, but the profile has 100" in line.doubts.text()
    user.press("Back to the profile")
    assert (user.page.view.document.title, user.page.view.real.name, line.isVisible()) == ("run.csv", "mirror", False)

    user.click_row("other")
    open_source(user)
    assert (len(asked), user.bench.editor.line, user.page.view.real.group_size) == (1, 2, 64)
    assert "no count of VGPRs" in line.doubts.text()  # though its row now has this build's
    workspace = saves_to(tmp_path / "w.occupancy-workspace")
    user.menu("Save Workspace")
    (later := launch()).drop(workspace)
    later.press("Back to the profile")
    assert (later.page.view.document.title, later.page.view.real.name) == ("run.csv", "other")


def test_a_missing_kernel_is_said_and_twins_are_offered(user, asked, tmp_path):
    project(tmp_path, {"code/o.cl": OTHER})
    user.drop(written(tmp_path / "run.csv", PROFILE))
    open_source(user)
    assert "defines mirror" in user.message
    project(tmp_path, {"code/new/m.cl": SOURCE, "code/old/m.cl": SOURCE})
    user.press("Choose another folder…")
    user.until(QApplication.activePopupWidget)
    menu = QApplication.activePopupWidget()
    user.qtbot.mouseClick(menu, LEFT, NO_KEYS, menu.actionGeometry(menu.actions()[2]).center())
    user.settle()
    assert (user.bench.code.path.parent.name, user.message) == ("old", "")


def test_the_profiles_instance_is_built_and_another_is_named(user, asked, tmp_path):
    template = "template <int N> __global__ void fill(int *a) { *a = N; }\n"
    project(
        tmp_path,
        {
            "code/k.hip": template,
            "code/l.hip": "template <int N> __global__ void put(int *a) {}\ntemplate __global__ void put<2>(int *);",
        },
    )
    rows = "void fill<4>(int*),MI300X,2,0,64,1,2000,9,\nvoid put<8>(int*),MI300X,2,0,512,1,1000,9,"
    user.drop(written(tmp_path / "run.csv", HEAD + rows))
    line = open_source(user)
    user.until(line.isVisible)
    assert (user.page.view.real.name, line.doubts.text()) == ("void fill<4>(int*)", "")
    user.click_row("put<8>")
    open_source(user)
    assert (user.page.view.real.group_size, "The profile ran put<8>." in line.doubts.text()) == (512, True)


def test_a_project_that_is_open_serves(user, asked, tmp_path):
    project(tmp_path, {"a.cl": SOURCE, "code/m.cl": SOURCE})
    user.open_source(tmp_path)
    user.drop(written(tmp_path / "run.csv", PROFILE))
    assert (open_source(user).isVisible(), user.page.view.real.source_path) == (True, "code/m.cl")
    assert len(user.documents) == 2


def test_a_launch_of_the_assumed_size_is_taken_with_its_lds(user, asked, tmp_path):
    project(tmp_path, {"code/k.cl": "kernel void k(local int *a, global int *b) { *a = 1; b[0] = a[b[1]]; }"})
    user.drop(written(tmp_path / "run.csv", f"{HEAD}k,MI300X,2,32768,256,1,2000,9000,"))
    open_source(user)
    assert user.verdict == "8 of 32 waves per CU (25 %) · limited by LDS"


def test_a_source_can_be_closed_before_it_has_built(user, asked, tmp_path):
    project(tmp_path, {"code/m.cl": SOURCE})
    user.drop(written(tmp_path / "run.csv", PROFILE))
    library = user.window.library
    library.wanted.connect(lambda each: each.has_source and QTimer.singleShot(0, lambda: library.close(each)))
    open_source(user)
    QApplication.sendPostedEvents(None, QEvent.Type.DeferredDelete)
    user.menu("New Calculator")
    user.settle()
    assert [each.title for each in user.documents] == ["run.csv", "Calculator"]
