from tests.gui.driving import written
from tests.recording.programs import c_host, only_linux
from tests.toolchains import require
from viewer.gui.commands.record_dialog import RecordDialog

pytestmark = only_linux

SOURCE = "kernel void k(global float *x) { x[get_global_id(0)] *= FACTOR; }"


def test_a_source_that_lacks_its_hosts_macros_is_recorded_stopped_and_opened(user, qtbot, tmp_path, saves_to):
    require("amd")
    (build := tmp_path / "build").mkdir()
    body = f'char o[20]; sprintf(o, "-D%s=%d", words[1], count); launch(kernel(built("{SOURCE}", o), "k"), 96, 96, 4);'
    c_host(build, body + 'puts("<b>ready"); fflush(stdout); pause();').with_suffix(".c").unlink()
    user.open_source(written(tmp_path / "k.cl", SOURCE))
    user.press("Record its host…")
    dialog = user.window.findChild(RecordDialog)
    qtbot.keyClicks(dialog.command, "build/host FACTOR")
    dialog.keep_data.setChecked(True)
    saves_to(tmp_path / "run.occupancy-recording")
    user.press("Record…", dialog)
    user.until(lambda: "<b>ready" in dialog.output.toPlainText())
    user.press("Stop and open", dialog)
    user.until(lambda: len(user.window.library.documents) == 2)
    user.settle()
    kernel = user.window.kernel_page.view.kernel
    assert (kernel.group_size, kernel.dispatches, kernel.device.target) == (96, 4, "gfx942")
    assert user.bench.editor.toPlainText() == SOURCE
    search = user.page.show_tab("Tune").search
    user.press("Search")
    user.settle()
    assert (search.time.isEnabled(), search.command.text()) == (True, "")


def test_the_dialog_says_why_nothing_was_recorded(user, qtbot, tmp_path, saves_to):
    user.menu("Record a Program…")
    dialog = user.window.findChild(RecordDialog)
    qtbot.keyClicks(dialog.command, "false")
    qtbot.keyClicks(dialog.device_box.lineEdit(), "MI300X")
    saves_to(tmp_path / "run.occupancy-recording")
    user.press("Record…", dialog)
    user.until(dialog.start.isEnabled)
    assert "false: ended with status 1, and made no OpenCL call" in dialog.banner.label.text()
