"""A project's table, the listings, and a small window."""

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtGui import QWheelEvent
from PySide6.QtWidgets import QApplication, QPushButton

from tests.gui.driving import CONTROL, LEFT, NO_KEYS, SOURCE, TABLE, written
from tests.gui.test_workbench import key
from tests.project.projects import project
from viewer.gui.commands.exporting import session_markdown
from viewer.gui.theme import LIGHT

Key = Qt.Key
FILES = {"a.cl": "kernel void toy() {}", "b.cl": "\n" * 100 + SOURCE + "\n" * 100, "c.h": "\n" * 200}


def click(user, view, row, column=0):
    view.scrollTo(view.model().index(row, column))
    user.qtbot.mouseClick(view.viewport(), LEFT, NO_KEYS, view.visualRect(view.model().index(row, column)).center())
    user.settle()


def columns(editor):
    return editor.viewport().width() // editor.fontMetrics().horizontalAdvance("0")


def test_a_project_opens_on_its_worst_kernel_first(user, tmp_path):
    user.open_source(project(tmp_path, FILES))
    table = user.window.overview_page.table
    titles, *rows = table.text_rows()
    worst = dict(zip(titles, rows[0], strict=True))
    assert [worst[each] for each in ("Kernel", "LDS", "Limited by", "File")] == ["mirror", "16,384 B", "LDS", "b.cl"]
    cell, image = table.visualRect(table.model().index(0, 1)), table.viewport().grab().toImage()
    bar = [image.pixelColor(x, cell.center().y()).name() for x in range(cell.left(), cell.right())]
    assert bar.count(LIGHT.accent) == pytest.approx(bar.count(LIGHT.border), abs=4) != 0  # 50 %
    header = table.horizontalHeader()
    user.qtbot.mouseClick(header.viewport(), LEFT, NO_KEYS, QPoint(header.sectionPosition(1) + 30, 5))
    click(user, table, 0)
    assert (user.page.view.real.name, user.bench.editor.hasFocus()) == ("toy", True)
    user.press("All kernels")
    assert table.isVisible()


def test_a_workspace_reopens_where_it_was_and_counts_as_saved(user, launch, tmp_path, saves_to):
    def where(each):
        code = each.bench.code
        tabs = [(buffer.path.name, buffer.view) for buffer in each.documents[0].buffers]
        return each.page.view.key, each.page.tabs.currentIndex(), tabs, code.path, code.editor.lines_in_view[0]

    user.open_source(project(tmp_path, FILES))
    click(user, user.window.overview_page.table, 0)
    user.press("Keep as baseline")
    user.bench.code.show_place(tmp_path / "c.h", 150)
    user.page.show_tab("Hold down")
    workspace = saves_to(tmp_path / "w.occupancy-workspace")
    user.menu("Save Workspace")
    user.menu("Reload")
    user.settle()
    before = where(user)
    user.window.close()
    (later := launch()).drop(workspace)
    later.settle()
    assert (where(later), later.bench.editor.line) == (before, 150)
    assert later.bench.code.tabs.rect().contains(later.bench.code.tabs.tabRect(1))
    later.window.close()
    (last := launch()).window.keeper.offer_last_state()
    assert last.message == ""


def test_a_new_source_takes_the_last_gpu_that_runs_it(user, tmp_path):
    user.open_source(written(tmp_path / "a.cl", SOURCE), "gfx906")
    user.drop(written(tmp_path / "b.cl", SOURCE))
    assert (user.page.view.document.title, user.page.view.real.target) == ("b.cl", "gfx906")
    user.drop(written(tmp_path / "c.cu", "__global__ void k() {}"))
    assert user.verdict.startswith("Pick a GPU")


def test_finding_in_the_assembly_and_its_loops(user, tmp_path):
    user.open_source(written(tmp_path / "a.cl", SOURCE))
    assembly, finder = user.bench.assembly, user.bench.listings.finder
    click(user, assembly, 0)
    key(user, Key.Key_F, CONTROL)
    user.qtbot.keyClicks(QApplication.focusWidget(), "DS_")
    seen = []
    for _ in range(3):
        seen.append((finder.count.text(), user.bench.editor.line))
        key(user, Key.Key_Return)
    assert seen == [("1 of 2", 7), ("2 of 2", 9), ("1 of 2", 7)]
    key(user, Key.Key_Escape)
    assert (finder.isVisible(), assembly.hasFocus(), user.bench.listings.switch.isVisible()) == (False, True, False)
    plain = assembly.grab().toImage()
    assembly.lines[assembly.currentIndex().row()].loop_depth = 2
    assert assembly.grab().toImage() != plain
    assert "2 loops" in assembly.currentIndex().data(Qt.ItemDataRole.ToolTipRole)


def test_ptx_and_problems_are_about_this_device_code(user, tmp_path):
    text = "__global__ void\nk(float *a) {\n int idle;\n *a = __sinf(*a);\n}\nvoid host() {\n int spare;\n}\n"
    document = user.open_source(written(tmp_path / "k.cu", text + "__global__ void z(int *a) { *a = 77; }"), "sm_86")
    user.qtbot.keyClicks(user.page.headline.kernel_box, "k")
    user.settle()
    assert ([each.line for each in document.diagnostics], "spare" in document.last.builds[0].log) == ([3], True)
    user.press("PTX")
    user.settle()
    ptx, sass = user.bench.listings.earlier, user.bench.assembly
    assert not any("77" in each.text for each in ptx.lines)
    click(user, ptx, next(n for n, each in enumerate(ptx.lines) if each.text.startswith("sin.approx")))
    assert user.bench.editor.line == 4 and any("MUFU.SIN" in sass.lines[row].text for row in sass.linked)


def test_zoom_is_shared_and_remembered(user, launch, tmp_path):
    user.open_source(path := written(tmp_path / "a.cl", SOURCE))
    editor, usual = user.bench.editor, user.bench.editor.font().pointSizeF()
    editor.setFocus()
    key(user, Key.Key_Equal, CONTROL)
    at, phase = QPointF(9, 9), Qt.ScrollPhase.NoScrollPhase
    wheel = QWheelEvent(at, at, QPoint(), QPoint(0, 240), Qt.MouseButton.NoButton, CONTROL, phase, False)
    QApplication.sendEvent(editor.viewport(), wheel)
    user.qtbot.wait(20)
    assert editor.document().defaultFont().pointSizeF() == user.bench.assembly.font().pointSizeF() == usual + 3
    assert columns(editor) >= 60
    (later := launch()).drop(path)
    assert later.bench.editor.font().pointSizeF() == usual + 3


def test_a_small_window_cuts_nothing_and_the_panes_come_back(user, tmp_path):
    user.open_source(written(tmp_path / "a.cl", SOURCE.replace("mirror", "mirror_" * 9)))
    bench, headline, widths = user.bench, user.page.headline, [each.width() for each in user.bench.panes.all[:3]]
    user.enter(user.page.panels["registers"].spin, "200")
    tune = user.page.show_tab("Tune")
    key(user, Key.Key_F9)
    user.press("Options")
    user.qtbot.wait(50)
    assert (user.window.width(), columns(bench.editor) >= 60) == (1280, True)
    verdict = headline.verdict
    assert verdict.height() >= verdict.heightForWidth(verdict.width())
    parts = [
        each for each in (*headline.facts.parts, headline.tools, *tune.findChildren(QPushButton)) if each.isVisible()
    ]
    assert [each for each in parts if each.visibleRegion().boundingRect().width() < each.sizeHint().width()] == []
    user.press("Options")
    key(user, Key.Key_F9)
    user.qtbot.wait(50)
    assert [each.width() for each in bench.panes.all[:3]] == pytest.approx(widths, abs=3)
    assert not bench.panes.tabifiedDockWidgets(bench.panes.assembly)


def test_both_counts_of_registers_are_labelled(user, tmp_path):
    user.drop(written(tmp_path / "a.csv", TABLE.replace("sgprs", "agprs").replace("100,32", "44,44")))
    assert user.page.panels["registers"].read_out.text().startswith("44 + 44 AGPRs")
    assert user.page.show_tab("Resources").bars.lines[0][:2] == ("VGPRs + AGPRs", "44 + 44, 88 allocated")


def test_the_table_of_gpus_keeps_its_names_in_view(user, tmp_path):
    user.open_source(written(tmp_path / "a.cl", SOURCE))
    user.menu("Compile across GPUs")
    user.settle()
    (window := user.side_windows[0]).resize(640, 400)
    user.qtbot.wait(20)
    window.table.horizontalScrollBar().setValue(300)
    assert window.table.childAt(20, window.table.horizontalHeader().height() + 9) is window.names.viewport()
    click(user, window.names, 0)
    assert [index.data() for index in window.table.selectedIndexes()] == ["mirror"]


def test_files_of_one_name_are_told_apart(user, tmp_path):
    user.open_source(project(tmp_path, {"old/k.cl": SOURCE, "new/k.cl": SOURCE, "new/toy.cl": FILES["a.cl"]}))
    assert sorted(row[-1] for row in user.window.overview_page.table.text_rows()[1:]) == [
        "new/k.cl",
        "old/k.cl",
        "toy.cl",
    ]
    path, text = user.documents[0].path, SOURCE.replace("4096", "8192")
    click(user, user.window.overview_page.table, 0)
    user.menu("Keep as Baseline")
    project(path, {"old/k.cl": text, "new/k.cl": text})
    user.menu("Reload")
    user.settle()
    assert "| mirror in old/k.cl |" in session_markdown(user.documents[0])


def test_launches_rank_a_session_without_times(user, tmp_path):
    rows = "name,device,registers,sgprs,lds,group_size,dispatches\nrare,MI300X,200,16,0,256,1\nhot,MI300X,8,16,0,256,9"
    user.drop(written(tmp_path / "run.csv", rows))
    user.menu("Session Overview")
    page = user.window.overview_page
    assert [row[0] for row in page.table.text_rows()[1:]] == ["hot", "rare"]
    assert page.verdict.text() == "90 % of the launches are at full occupancy"


def test_no_result_of_a_rebuild_moves_the_editor(user, tmp_path):
    document = user.open_source(written(tmp_path / "a.cl", SOURCE))
    facts, editor = user.page.headline.facts, user.bench.editor
    with_scratch = SOURCE.replace("4096", "8192").replace("barrier", "float own[99]; own[(int)*data] = 1; barrier")
    with_scratch = with_scratch.replace("= tile[", "= own[(int)data[1]] + tile[")
    # As with a wide font: what is there already nearly fills the line, and leaves too little for the news.
    facts.setFixedWidth(
        facts.spare_width + max(each.geometry().right() for each in facts.parts if each.isVisible()) + 20
    )
    user.qtbot.wait(20)
    top = editor.mapToGlobal(QPoint()).y()
    for text, chip in ((with_scratch, "Scratch"), (with_scratch + "broken", "Stale")):
        document.buffer.replace_text(text)
        user.settle()
        user.qtbot.wait(20)
        assert (editor.mapToGlobal(QPoint()).y(), chip in user.chips) == (top, True)
        assert (facts.chips[0].width() < facts.chips[0].sizeHint().width()) == (chip == "Scratch")
        assert all(facts.rect().contains(each.geometry()) for each in facts.parts if each.isVisible())
    assert "broken" in user.notice
