"""Comparison windows, baselines and exports."""

import csv
import html
from contextlib import suppress
from xml.etree import ElementTree

import psutil
import pytest
from pyqtgraph import PlotCurveItem
from PySide6.QtCore import Qt
from PySide6.QtGui import QGuiApplication, QImage

from tests.gui.driving import CONTROL, SOURCE, TABLE, written
from viewer.api import open_session

NAMES = ["<b>k</b>", "gemm<float, 16>", "=1+1"]
HOSTILE = TABLE.replace("blur", NAMES[0]).replace("scan", f'"{NAMES[1]}"').replace("copy", NAMES[2])
FUSION = "name,device,registers,lds,group_size\nfirst,sm_13,14,256,64\nsecond,sm_13,12,256,64\nboth,sm_13,34,256,64\n"


def compare(user, *rows):
    user.click_row(rows[0])
    for row in rows[1:]:
        user.click_row(row, CONTROL)
    user.press("Compare")
    user.settle()
    return user.side_windows[-1]


def figures(window):
    return {title: cells for title, *cells in window.table.text_rows()[1:]}


def test_a_fused_kernel_against_its_parts(user, tmp_path, qtmodeltester):
    user.drop(written(tmp_path / "fusion.csv", FUSION))
    window = compare(user, "first", "second", "both")
    qtmodeltester.check(window.table.table)
    assert "C against A: Changed registers from 14 to 34." in window.headline.text()
    assert "because of the change in registers" in window.headline.text()
    assert "If C fuses the others" in window.headline.text()
    assert figures(window)["Warps per SM"] == ["16", "16", "12  (−4)"]
    user.qtbot.keyClick(window.baseline_box, Qt.Key.Key_End)
    assert figures(window)["Registers"] == ["14  (−20)", "12  (−22)", "34"]


def test_columns_share_axes_and_hover_and_overlaid_curves_differ_in_style(user, tmp_path):
    user.drop(written(tmp_path / "two.csv", "name,device,registers,group_size\na,gfx942,64,256\nb,sm_80,64,256\n"))
    window = compare(user, "a", "b")
    user.qtbot.wait(20)
    left, right = window.grid.cells[0]
    assert window.scale_box.currentText() == "Percent"
    assert left.view.plot.item.vb.viewRange() == right.view.plot.item.vb.viewRange()
    user.hover(left.view, 112)
    assert (left.read_out.text(), right.read_out.text()) == ("97–128: 16 waves (50 %)", "81–128: 16 warps (25 %)")
    user.qtbot.keyClick(window.layout_box, Qt.Key.Key_Down)
    (cells,) = window.grid.cells
    pens = [item.opts["pen"] for item in cells[0].view.scene().items() if isinstance(item, PlotCurveItem)]
    assert len({(pen.style(), pen.color().name()) for pen in pens if pen.width() == 2}) == 2


def test_several_windows_outlive_the_session_they_compare(user, tmp_path):
    user.drop(written(tmp_path / "today.csv", TABLE))
    first, second = compare(user, "blur", "scan"), compare(user, "scan", "copy")
    user.menu("Close Session")
    user.qtbot.wait(10)
    assert figures(first)["Waves per CU"] == ["16", "8  (−8)"]
    assert "(closed)" in second.windowTitle()
    user.menu("Close Window", first)
    assert user.side_windows == [second]


def test_a_what_if_can_be_kept_as_a_baseline(user, tmp_path):
    user.drop(written(tmp_path / "today.csv", TABLE))
    user.enter(user.page.panels["registers"].spin, "64")
    user.press("Keep as baseline")
    user.press("Reset")
    window = compare(user, 1)
    assert figures(window)["VGPRs"] == ["64", "100  (+36)"]
    assert "what-if" in window.windowTitle()


def test_a_live_source_follows_its_file_against_its_baseline(user, tmp_path):
    path = written(tmp_path / "mirror.cl", SOURCE)
    user.open_source(path)
    user.press("Keep as baseline")
    window = compare(user, 1)
    written(path, SOURCE.replace("4096", "8192"))
    user.until(lambda: figures(window)["Waves per CU"] == ["16", "8  (−8)"])
    assert "from 16 (50 %) to 8 (25 %), because of the change in LDS" in window.headline.text()
    user.settle()
    assert "-#define COUNT 4096\n+#define COUNT 8192" in window.diffs.source.toPlainText()


def test_dropping_two_files_offers_to_compare_them(user, tmp_path):
    later = TABLE.replace("blur,MI300X,100", "blur,MI300X,200").replace("copy", "fill")
    user.drop(written(tmp_path / "before.csv", TABLE), written(tmp_path / "after.csv", later))
    user.press("Compare them")
    user.settle()
    (window,) = user.side_windows
    assert [row[:2] for row in window.table.text_rows()[1:]] == [
        ["▼ regressed", "blur"],
        ["+ added", "fill"],
        ["− removed", "copy"],
    ]
    user.press("Open pair", window)
    assert figures(user.side_windows[1])["Waves per CU"] == ["16", "8  (−8)"]
    user.press("Swap before and after", window)
    user.settle()
    assert window.summary.text().startswith("No regression")


def test_one_source_across_gpus(user, tmp_path):
    user.open_source(written(tmp_path / "mirror.cl", SOURCE))
    user.menu("Compile across GPUs")
    user.settle()
    (window,) = user.side_windows
    user.enter(window.device_box.lineEdit(), "MI355X")
    titles, cells = window.table.text_rows()
    by_gpu = {title.rpartition("(")[2][:-1]: cell.partition("\n")[0] for title, cell in zip(titles, cells, strict=True)}
    assert [by_gpu[target] for target in ("gfx906", "gfx1100", "gfx950")] == [
        "40 % · 16 waves",
        "100 % · 32 waves",
        "100 % · 32 waves",
    ]
    assert all(window.kernel_at(0, column).what_if_from is None for column in range(1, len(titles)))
    user.press("Compare cells", window)
    assert len(user.side_windows[1].members) == len(titles) - 1


def test_closing_while_compiling_leaves_no_process(user, tmp_path):
    user.open_source(written(tmp_path / "mirror.cl", SOURCE.replace("4096", "3000")))
    user.menu("Compile across GPUs")

    def compilers():
        with suppress(psutil.Error, OSError):  # one of them has just ended
            return [each for each in psutil.Process().children(recursive=True) if "clang" in each.name()]
        return compilers()

    user.until(compilers)
    user.menu("Close Window", user.side_windows[0])
    user.menu("Close Session")
    user.settle()
    assert (compilers(), user.side_windows) == ([], [])


@pytest.fixture
def hostile(user, tmp_path):
    user.drop(written(tmp_path / "names.csv", HOSTILE))
    return compare(user, 1, 2, 3)


def test_names_stay_text_in_svg_and_png_is_drawn(user, hostile, saves_to, tmp_path):
    for window, entry, names in ((user.window, "Export Panels…", NAMES[2:]), (hostile, "Export Plots…", NAMES)):
        svg = saves_to(tmp_path / "out.svg")
        user.menu(entry, window)
        root = ElementTree.parse(svg).getroot()
        assert all(name in "".join(root.itertext()) for name in names)
        assert not root.findall(".//{*}image")
        png = saves_to(tmp_path / "out.png")
        user.menu(entry, window)
        assert QImage(str(png)).width() > 1200


def test_names_stay_text_in_self_contained_html(user, hostile, saves_to, tmp_path):
    path = saves_to(tmp_path / "out.html")
    for window, entry in ((user.window, "Export Session…"), (hostile, "Export as HTML…")):
        user.menu(entry, window)
        page = path.read_text(encoding="utf-8")
        assert all(html.escape(name) in page for name in NAMES)
        assert "<b>k" not in page
        assert page.count("src=") == page.count('src="data:image/png') > 0


def test_names_survive_csv_and_cannot_run(user, hostile, saves_to, tmp_path):
    path = saves_to(tmp_path / "out.csv")
    user.menu("Export Session…")
    assert [kernel.name for kernel in open_session(path).kernels] == NAMES
    user.table.export()
    with path.open(encoding="utf-8-sig", newline="") as stream:
        assert [row[0] for row in csv.reader(stream)] == ["Kernel", *NAMES[:2], "'=1+1"]


def test_names_stay_text_in_markdown(user, hostile):
    user.click_row(1)
    user.menu("Copy Verdict as Markdown")
    assert (
        QGuiApplication.clipboard().text().startswith("**&lt;b&gt;k&lt;/b&gt;** on Instinct MI300X (gfx942): 16 of 32")
    )
    user.menu("Copy as Markdown", hostile)
    assert "gemm&lt;float, 16&gt;" in QGuiApplication.clipboard().text()
