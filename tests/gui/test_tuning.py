"""The Advice, Tune and Hold down tabs, with the real compiler."""

import subprocess

import pytest
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication

from tests.cli.running import python
from tests.gui.driving import SOURCE, TABLE, written
from tests.project.projects import project
from tests.reference import shared
from tests.toolchains import require_program
from tests.tuning.search.test_values import TILED
from tests.tuning.sources import EXAMPLES
from viewer.gui.commands.exporting import session_markdown

# On gfx906 this needs more than 84 VGPRs, so a cap is the way up.
WIDE = """__kernel void wide(__global float *data, int steps)
{
    float sums[90];
#pragma unroll
    for (int i = 0; i < 90; i++) sums[i] = data[get_global_id(0) * 90 + i];
    for (int s = 0; s < steps; s++)
#pragma unroll
        for (int i = 0; i < 90; i++) sums[i] = sums[i] * sums[(i + 1) % 90] + data[s];
#pragma unroll
    for (int i = 0; i < 90; i++) data[get_global_id(0) * 90 + i] = sums[i];
}
"""
ARRAY = """__kernel void pick(__global int *data)
{
    int bins[200];
    for (int i = 0; i < data[0]; i++) bins[data[i]] = i;
    data[get_global_id(0)] = bins[data[1]];
}
"""


@pytest.fixture
def wide(user, tmp_path):
    return user.open_source(written(tmp_path / "wide.cl", WIDE), "gfx906")


def choose(user, kind):
    tab = user.page.show_tab("Tune")
    while tab.kind.currentText() != kind:
        user.qtbot.keyClick(tab.kind, Qt.Key.Key_Down)
    return tab


def test_advice_from_a_profile_is_tried_on_paper(user, tmp_path):
    user.drop(written(tmp_path / "today.csv", TABLE))
    tab = user.page.show_tab("Advice")
    user.press("What if?", tab.items[0])
    assert (user.verdict[:8], user.chips[:7]) == ("20 of 32", "What-if")
    user.click_row("copy")
    assert (tab.items, tab.empty.text()[:14]) == ([], "Nothing to try")


def test_try_it_recompiles_and_shows_the_spills_beside_the_gain(user, wide):
    item = user.page.show_tab("Advice").items[1]
    user.press("Try it", item)
    user.settle()
    assert item.outcome.text().startswith("Compiled: 12 of 40 waves")
    assert "bytes of spills" in item.outcome.text()
    assert (user.verdict[:7], wide.unsaved) == ("8 of 40", False)
    user.press("Compare", item)
    assert "from 8 (20 %) to 12 (30 %)" in user.side_windows[0].headline.text()


def test_the_advice_tab_names_the_array_in_scratch(user, tmp_path):
    user.open_source(written(tmp_path / "pick.cl", ARRAY))
    tab = user.page.show_tab("Advice")
    user.settle()
    assert all(part in tab.scratch.text() for part in ("bins", "800 bytes", "line 3"))


def test_the_cap_control_recompiles(user, wide):
    user.enter(user.bench.form.cap, "64")
    assert (user.verdict[:8], "Spills" in user.chips) == ("16 of 40", True)


def test_a_sweep_marks_the_cap_that_gains_without_spills(user, tmp_path):
    user.open_source(written(tmp_path / "hungry.cl", shared("kernels", "hungry.cl").read_text()), "gfx906")
    tab = choose(user, "Sweep register caps").sweep
    user.press("Sweep")
    user.settle()
    rows = tab.table.text_rows()[1:]
    assert [(row[0], row[2], row[3]) for row in rows[:2]] == [("no cap", "4", "0"), ("cap 128 ★", "8", "0")]
    assert "untimed" in tab.message.text()
    tab.table.selectRow(1)
    user.press("Copy attribute")
    assert "amdgpu_num_vgpr(128)" in QGuiApplication.clipboard().text()


def test_results_go_when_a_header_changes_though_the_numbers_stay(user, tmp_path):
    header = "#define STEP {}\n"
    user.open_source(project(tmp_path, {"k.h": header.format(1), "k.cl": f'#include "k.h"\n{SOURCE}'}))
    search = user.page.show_tab("Tune").search
    search.budgets.checkedAction().setData(1)
    user.press("Search")
    user.settle()
    sweep = choose(user, "Sweep values").sweep
    user.enter(sweep.values, "COUNT=1024")
    assert search.builds and sweep.points
    project(tmp_path, {"k.h": header.format(2)})
    user.menu("Reload")
    user.settle()
    assert (search.builds, sweep.points) == ([], {})


def test_a_sweep_over_a_define_takes_times_from_an_open_profile_and_opens_in_a_comparison(user, tmp_path):
    source = user.open_source(written(tmp_path / "mirror.cl", SOURCE))
    (built,) = source.session.kernels
    profile = f"{TABLE.splitlines()[0]}\nmirror,MI300X,{built.allocated_registers},,16384,256,2,5000\n"
    user.drop(written(tmp_path / "timed.csv", profile))
    user.click_row(1)
    tab = choose(user, "Sweep values").sweep
    user.enter(tab.values, "COUNT=4096,8192,nonsense")
    rows = tab.table.text_rows()[1:]
    assert [(row[2], row[5]) for row in rows] == [("16", "2.50 µs"), ("8", "untimed"), ("", "")]
    assert "nonsense" in rows[2][6]
    tab.table.selectRow(1)
    user.press("Compare", tab.controls)
    assert "LDS from 16,384 to 32,768" in user.side_windows[0].headline.text()


def test_holding_down_to_match_another_kernel_is_confirmed_by_a_build(user, tmp_path):
    user.drop(written(tmp_path / "today.csv", TABLE))
    user.open_source(written(tmp_path / "mirror.cl", SOURCE))
    tab = user.page.show_tab("Hold down")
    user.qtbot.keyClicks(tab.match, "scan")
    assert (tab.pin.waves_per_cu, tab.pin.most_lds) == (8, 32768 - 16384)
    user.press("Recompile to confirm")
    user.settle()
    assert tab.outcome.text().startswith("Confirmed")
    user.press("Show in the panels")
    assert user.verdict.startswith("8 of 32")


def test_holding_down_follows_the_what_if(user, tmp_path):
    user.drop(written(tmp_path / "today.csv", TABLE))
    user.click_row("copy")
    user.enter(user.page.panels["group_size"].spin, "64")
    tab = user.page.show_tab("Hold down")
    promised = tab.pin.waves_per_cu
    user.press("Show in the panels")
    user.qtbot.wait(100)
    assert (user.verdict.split()[0], tab.pin.waves_per_cu) == (str(promised), promised)


def test_closing_a_session_stops_its_sweep(user, wide):
    user.press("Sweep", choose(user, "Sweep register caps"))
    user.menu("Close Session")
    user.settle()
    user.menu("Dark Colours")
    assert user.window.start_page.isVisible()


@pytest.fixture
def searched(user, tmp_path):
    """Reached from the advice."""
    path = written(tmp_path / "stars.cl", (EXAMPLES / "unrolled.cl").read_text())
    document = user.open_source(path, "gfx1100")
    document.set_launch(None, 256)
    user.page.show_tab("Advice")
    user.press("Tune")
    user.settle()
    return user.page.show_tab("Tune").search


def test_apply_edits_the_buffer_and_undo_brings_the_results_back(user, searched, tmp_path):
    document, original = user.documents[0], (tmp_path / "stars.cl").read_text()
    rows = searched.table.text_rows()[1:]
    assert [(row[1], row[4]) for row in rows[:2]] == [("24", "untimed"), ("32", "untimed")]
    assert "#pragma unroll 16" in searched.change.toPlainText()
    user.press("Apply")
    user.settle()
    assert (user.verdict[:8], document.unsaved, (tmp_path / "stars.cl").read_text()) == ("32 of 32", True, original)
    assert not searched.table.isVisible()
    user.press("Undo")
    user.settle()
    assert (user.verdict[:8], document.unsaved, document.text) == ("24 of 32", False, original)
    assert searched.table.text_rows()[1:] == rows


def test_applying_a_flag_changes_the_options(user, tmp_path):
    document = user.open_source(written(tmp_path / "mirror.cl", SOURCE))
    user.enter(user.page.show_tab("Tune").search.values, "COUNT = 2048, 8192")
    user.press("Apply")
    user.settle()
    assert (user.verdict[:8], document.options.build.extra_flags) == ("32 of 32", ("-DCOUNT=2048",))
    user.press("Undo")
    user.settle()
    assert (user.verdict[:8], document.options.build.extra_flags) == ("16 of 32", ())


def test_a_search_can_be_stopped(user, wide):
    view = user.page.show_tab("Tune").search
    user.press("Search")
    user.until(lambda: view.builds)
    user.press("Stop")
    user.settle()
    assert "was stopped after" in view.message.text()


def test_a_command_runs_only_when_the_user_asks(user, searched, tmp_path):
    script = """import os; open('ran', 'a')
print('time:', 2 + ('unroll 16' in open(os.environ['OCCUPANCY_SOURCE']).read()), 'ms')"""
    user.qtbot.keyClicks(searched.command, python(written(tmp_path / "bench.py", script)))
    user.press("Search")
    user.settle()
    assert not (tmp_path / "ran").exists()
    user.press("Time")
    user.settle()
    assert [row[4:6] for row in searched.table.text_rows()[1:4]] == [
        ["2.00 ms ± 0 %", ""],
        ["3.00 ms ± 0 %", "50 % more time"],
        ["untimed", ""],
    ]
    assert (tmp_path / "ran").exists()


def test_the_curve_is_plotted_and_the_benchmark_is_written(user, tmp_path, saves_to):
    user.open_source(written(tmp_path / "mirror.cl", SOURCE))
    view, script = choose(user, "Time against occupancy").curve, saves_to(tmp_path / "bench.py")
    user.press("Write a benchmark…")
    assert ("'data': random" in script.read_text(), view.command.text()) == (True, python(script))
    script.write_text("print('time: 1 ms')")
    user.press("Time")
    user.settle()
    assert (list(view.plot.items[1].getData()[0]), "unlikely to help" in view.message.text()) == ([16, 12, 8, 4], True)


def test_a_kernel_stays_itself_through_new_tile_sizes(user, tmp_path):
    kernel, _, host = TILED.partition("void go")
    files = {"a.hip": "__global__ void first() {}", "k.h": kernel, "k.hip": f'#include "k.h"\nvoid go{host}'}
    document = user.open_source(project(tmp_path, files))
    user.click_row(next(each for each in user.names() if each.startswith("tiled")))
    user.settle()
    user.menu("Keep as Baseline")
    view = user.page.show_tab("Tune").search
    view.constants.menu().aboutToShow.emit()
    for action in view.constants.menu().actions()[1:3]:
        action.trigger()
    user.enter(view.where, "TALL <= 64")
    assert [row[0] for row in view.table.text_rows()[1:3]] == ["unchanged", "TALL=32, WIDE=8"]
    assert len(view.plot.points.data) == len(view.builds) > 2
    user.qtbot.wait(20)
    user.press("Plot")
    user.qtbot.wait(20)
    assert (user.window.width(), view.plot.viewport().visibleRegion().boundingRect().size()) == (1280, view.plot.size())
    assert view.table.viewport().height() >= 3 * view.table.rowHeight(0)
    view.plot.chosen.emit(1)
    user.press("Apply")
    user.settle()
    assert "tiled<32, 8, 4>" in user.page.view.real.name and "−16,384 bytes of LDS" in user.chips
    user.menu("Compare")
    user.settle()
    assert "@@ k.hip @@" in user.side_windows[0].diffs.source.toPlainText()
    text = session_markdown(document)
    assert "Its earlier name was tiled&lt;64, 4, 4&gt;" in text and "first" not in text
    (tmp_path / "change.patch").write_text(text.partition("```diff\n")[2].removesuffix("```\n"))
    subprocess.run([require_program("git"), "apply", "change.patch"], cwd=tmp_path, check=True)
    assert "TALL = 32, WIDE = 8" in (tmp_path / "k.hip").read_text()


def test_scratch_without_arrays_gets_no_advice_on_arrays(user, tmp_path):
    source = "#include <cassert>\n__global__ void k(int *p) { assert(*p); }"
    user.open_source(written(tmp_path / "k.hip", source), "gfx90a")
    tab = user.page.show_tab("Advice")
    user.settle()
    assert "no private arrays" in tab.scratch.text()
    assert not any("arrays" in each.text.text() for each in tab.items)
