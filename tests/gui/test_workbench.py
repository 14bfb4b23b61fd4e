"""A source beside its assembly, with real compilers and real keys and clicks."""

from pathlib import Path

import pytest
from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtWidgets import QApplication

from tests.gui.driving import CONTROL, LEFT, NO_KEYS, SOURCE, TABLE, written
from tests.project.projects import project
from tests.toolchains import amd_program
from tests.tuning.sources import TWO_KERNELS
from viewer.gui.source.editor import CodeEditor
from viewer.gui.source.problems_tab import ProblemsTab
from viewer.gui.state.sources.buffer import plain_document
from viewer.gui.theme import LIGHT
from viewer.languages.recognition import lexer_for

Key = Qt.Key


@pytest.fixture
def bench(user, tmp_path):
    user.open_source(written(tmp_path / "mirror.cl", SOURCE))
    user.bench.editor.setFocus()
    return user.bench


def in_a_header(user, tmp_path, device="gfx942", name="main.hip"):
    project(tmp_path, {"k.cuh": "\n" * 200 + TWO_KERNELS, name: '#include "k.cuh"\n'})
    user.open_source(tmp_path / name, device)
    choose(user, "powers")
    return user.bench


def choose(user, name):
    user.qtbot.keyClicks(user.page.headline.kernel_box, name)
    user.settle()


def key(user, code, modifier=NO_KEYS):
    user.qtbot.keyClick(QApplication.focusWidget(), code, modifier)


def test_the_code_leads_and_a_profile_keeps_its_layout(user, bench, tmp_path):
    user.window.resize(1600, 900)
    user.qtbot.wait(20)
    editor = bench.editor
    assert len(editor.lines_in_view) >= 35 and editor.viewport().width() >= 90 * editor.fontMetrics().horizontalAdvance(
        "0"
    )
    assert all(
        each.isVisible() for each in (bench.assembly, *map(user.page.panels.get, ("registers", "lds", "group_size")))
    )
    assert any(line.text == "s_barrier" for line in bench.assembly.lines)
    smallest = user.window.minimumSizeHint()
    assert smallest.width() <= 1264 and smallest.height() <= 672
    user.drop(written(tmp_path / "today.csv", TABLE))
    assert (bench.isVisible(), user.table.isVisible()) == (False, True)
    assert user.page.panels["lds"].y() == user.page.panels["registers"].y()


@pytest.mark.parametrize(("device", "name"), [("gfx942", "main.hip"), ("sm_86", "main.cu")])
def test_a_line_an_instruction_and_the_curve_show_each_other(user, tmp_path, device, name):
    bench = in_a_header(user, tmp_path, device, name)
    editor, assembly, registers = bench.editor, bench.assembly, bench.registers
    peak = bench.pressure.peak_places[0]
    assert f"at k.cuh:{peak.line}" in registers.summary.text() and peak.line in editor.lines_in_view
    assert (editor.line, editor.heat[peak.line].sign) == (204, "▲")

    editor.setFocus()
    for _ in range(11):
        key(user, Key.Key_Down)
    row = assembly.currentIndex().row()
    assert (assembly.lines[row].places[0].line, int(registers.marker.value())) == (215, row)

    row = next(n for n, line in enumerate(assembly.lines) if line.places and line.places[0].line == 208)
    assembly.scrollTo(index := assembly.model().index(row, 0))
    user.qtbot.mouseClick(assembly.viewport(), LEFT, NO_KEYS, assembly.visualRect(index).center())
    assert (editor.line, int(registers.marker.value())) == (208, row)

    end = len(assembly.lines) - 20
    point = registers.view.mapFromScene(registers.view.centralWidget.vb.mapViewToScene(QPointF(end, 10)))
    user.qtbot.mouseClick(registers.view.viewport(), LEFT, NO_KEYS, point)
    assert (editor.line, abs(assembly.currentIndex().row() - end) < 8) == (215, True)


def test_spills_are_marked_on_their_lines(user, tmp_path):
    bench = in_a_header(user, tmp_path, "gfx906")
    user.enter(bench.form.cap, "32")
    assert {each.sign for each in bench.editor.heat.values()} & set("↓↑↕")


def test_a_diagnostic_opens_its_header_and_the_tab_shows_the_edit(user, tmp_path):
    bench = in_a_header(user, tmp_path)
    header = bench.code.buffer
    header.replace_text(header.text.replace("power *= sample", "power *= typo"))
    bench.code.tabs.setCurrentIndex(0)
    user.settle()
    problems = user.page.tabs.currentWidget().findChild(ProblemsTab)
    user.qtbot.mouseClick(problems.viewport(), LEFT, NO_KEYS, problems.visualItemRect(problems.item(0)).center())
    assert (bench.code.buffer, bench.editor.line, bench.code.tabs.tabText(1)) == (header, 211, "k.cuh ●")


def test_find_replace_and_go_to_line(user, bench):
    editor, bar = bench.editor, bench.code.find_bar
    editor.go_to(1)
    key(user, Key.Key_F, CONTROL)
    user.qtbot.keyClicks(QApplication.focusWidget(), "tile")
    assert (editor.line, bar.count.text(), user.window.filter.text()) == (6, "3 found", "")
    key(user, Key.Key_Return)
    key(user, Key.Key_F3)
    key(user, Key.Key_F3)
    assert editor.line == 6
    key(user, Key.Key_H, CONTROL)
    user.qtbot.keyClicks(bar.replacement, "tiles")
    user.press("All")
    assert editor.toPlainText() == SOURCE.replace("tile", "tiles")
    user.qtbot.keyClick(bar.text, Key.Key_Escape)
    key(user, Key.Key_Z, CONTROL)
    assert (editor.toPlainText(), bar.isVisible()) == (SOURCE, False)
    key(user, Key.Key_G, CONTROL)
    user.qtbot.keyClicks(QApplication.focusWidget(), "8")
    key(user, Key.Key_Return)
    assert (editor.line, editor.hasFocus()) == (8, True)


def test_lines_are_indented_and_commented_together(user, bench):
    key(user, Key.Key_A, CONTROL)
    key(user, Key.Key_Tab)
    assert bench.editor.toPlainText().startswith("    #ifndef COUNT\n    #define")
    key(user, Key.Key_Backtab)
    key(user, Key.Key_Slash, CONTROL)
    assert bench.editor.toPlainText().startswith("// #ifndef COUNT\n// #define")
    key(user, Key.Key_Slash, CONTROL)
    assert bench.editor.toPlainText() == SOURCE


def test_python_is_commented_out_in_its_own_way(user):
    editor = CodeEditor("Source")
    editor.show_document(plain_document(editor), lexer_for(Path("k.py")))
    editor.setPlainText("x = 1")
    user.qtbot.keyClick(editor, Key.Key_Slash, CONTROL)
    assert editor.toPlainText() == "# x = 1"


def colour_of(editor, line):
    first, *_ = editor.document().findBlockByNumber(line - 1).layout().formats()
    return first.format.foreground().color()


def test_an_inactive_branch_is_dimmed_and_a_comment_is_coloured_to_its_end(user, bench):
    assert colour_of(bench.editor, 2).alpha() == 255
    user.press("Options")
    user.enter(bench.form.defines.rows[0][0], "COUNT=512")
    assert (set(bench.editor.inactive), colour_of(bench.editor, 2).alpha() < 255) == ({2}, True)
    assert not bench.code.buffer.unsaved
    bench.editor.go_to(6)
    user.qtbot.keyClicks(bench.editor, "/*")
    user.until(lambda: colour_of(bench.editor, 9).name() == LIGHT.muted)


def test_panes_float_hide_and_are_remembered(user, launch, bench, tmp_path):
    user.qtbot.mouseClick(bench.panes.registers.closer, LEFT)
    user.qtbot.mouseClick(bench.panes.assembly.floater, LEFT)
    assert (bench.panes.assembly.isFloating(), bench.registers.isVisible()) == (True, False)
    user.drop(written(tmp_path / "today.csv", TABLE))
    assert not bench.assembly.isVisible()
    user.window.close()
    later = launch()
    later.drop(tmp_path / "mirror.cl")
    panes = later.bench.panes
    assert (panes.assembly.isFloating(), panes.assembly.isVisible(), panes.registers.isVisible()) == (True, True, False)
    later.menu("Reset the Layout")
    assert (panes.assembly.isFloating(), panes.registers.isVisible()) == (False, True)


def sizes(user):
    user.qtbot.wait(20)
    return [size for pane in user.bench.panes.all[:4] for size in pane.size().toTuple()]


def drag_line(user, start, by):
    panes = user.bench.panes
    user.qtbot.mousePress(panes, LEFT, NO_KEYS, start)
    user.qtbot.mouseMove(panes, start + by)
    user.qtbot.wait(20)
    user.qtbot.mouseRelease(panes, LEFT, NO_KEYS, start + by)


def test_a_drag_keeps_only_what_was_dragged(user, bench):
    first, panes = sizes(user), bench.panes
    user.page.show_tab("Tune")
    user.press("Options")
    panes.registers.close()
    assert sizes(user)[-1] > first[-1]
    drag_line(user, QPoint(panes.assembly.x() - 3, 50), QPoint(-30, 0))
    widths = panes.assembly.width(), panes.panels.width()
    panes.registers.show()
    user.page.show_tab("Advice")
    user.qtbot.mouseClick(panes.options.closer, LEFT)
    assert sizes(user)[1::2] == pytest.approx(first[1::2], abs=3)
    assert sizes(user)[::2] == pytest.approx([widths[0], *widths, first[6] - 30], abs=3)


def test_panes_keep_the_sizes_that_the_user_gave_them(user, launch, bench, tmp_path):
    first = sizes(user)
    drag_line(user, QPoint(100, bench.panes.details.y() - 3), QPoint(0, -60))
    dragged = sizes(user)
    assert dragged[-1] == first[-1] + 60
    for _ in range(2):
        user.window.close_document(user.documents[0])
        user.qtbot.wait(20)
        user.drop(tmp_path / "mirror.cl")
    assert sizes(user) == pytest.approx(dragged, abs=3)
    user.window.close()
    (later := launch()).drop(tmp_path / "mirror.cl")
    assert sizes(later) == pytest.approx(dragged, abs=3)


def test_a_comparison_shows_what_a_change_in_a_header_costs(user, launch, tmp_path, saves_to):
    amd_program("llvm-objdump")  # which counts the instructions
    bench = in_a_header(user, tmp_path)
    user.press("Keep as baseline")
    user.settle()
    bench.code.buffer.replace_text(bench.code.buffer.text.replace("DEGREE 90", "DEGREE 40"))
    user.settle()
    user.press("Compare")
    user.settle()
    workspace = saves_to(tmp_path / "w.occupancy-workspace")
    user.menu("Save Workspace")
    later = launch()
    later.drop(workspace)
    later.settle()
    for window in (user.side_windows[0], later.side_windows[0]):
        assert "-#define DEGREE 90\n+#define DEGREE 40" in window.diffs.source.toPlainText()
        assert "global_store_dword: from 90 to 40 (−50)" in window.diffs.summary.text()
        rows = {row[0]: row[2] for row in window.table.text_rows()}
        assert "(−" in rows["Instructions"] and "(−" in rows["Code size (bytes)"]
        assert window.table.verticalScrollBar().maximum() == 0


def test_no_pane_is_blank_while_the_source_does_not_build(user, tmp_path):
    user.open_source(written(tmp_path / "mirror.cl", f"{SOURCE}typo"))
    bench = user.bench
    assert bench.no_assembly.isVisible() and bench.no_panels.isVisible()
    user.documents[0].buffer.replace_text(SOURCE)
    user.until(bench.assembly.isVisible)
    assert bench.assembly.lines and not bench.no_assembly.isVisible() and not bench.no_panels.isVisible()
