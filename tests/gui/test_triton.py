"""Triton files in the window: consent, arguments, configurations and the grid."""

import tomllib

import pytest
from PySide6.QtGui import QGuiApplication

from tests.compilers.tiled.sources import (
    ADD,
    ADD_LAUNCH,
    IMPORTS,
    LARGE,
    SMALL,
    config,
    tuned_add,
    tuned_matmul,
    written,
)
from tests.toolchains import pinned_id
from viewer.compilers.backends import python_jobs
from viewer.gui.settings import remember
from viewer.model.build_options import BuildOptions
from viewer.model.consent import Consent
from viewer.sessions.options import OpenOptions
from viewer.storage.devices import find_device


@pytest.fixture
def opened(user):
    def open_file(path, device="sm_86", run_python=True):
        build = BuildOptions(compiler=pinned_id("triton"))
        document = user.window.library.open(
            path, OpenOptions(devices=(find_device(device),), consent=Consent(any_python=run_python), build=build)
        )
        user.settle()
        return document

    return open_file


def test_python_runs_only_with_consent_which_a_change_from_outside_ends(user, launch, opened, tmp_path, saves_to):
    ran = tmp_path / "ran"
    text = f"{IMPORTS}from marks import mark\n@triton.heuristics(mark())\n{ADD}{ADD_LAUNCH}"
    path = written(tmp_path / "k.py", text)
    marks = written(tmp_path / "marks.py", f"def mark():\n    open({str(ran)!r}, 'w')\n    return {{}}\n")
    document = opened(path, run_python=False)
    assert "k.py holds the Triton kernel add" in user.notice
    assert not ran.exists()
    user.press("Run and compile")
    user.settle()
    assert ran.exists()
    assert user.page.headline.facts.built_for.text() == "Built for *fp32, n=4096"

    document.buffer.replace_text(text.replace("BLOCK=512", "BLOCK=512, num_warps=2"))
    document.buffer.save()
    document.load()
    user.settle()
    assert (user.notice, user.page.view.real.group_size) == ("", 64)

    workspace = saves_to(tmp_path / "w.occupancy-workspace")
    user.menu("Save Workspace As…")
    user.until(workspace.exists)
    ran.unlink()
    written(marks, f"{marks.read_text()}# changed\n")
    user.until(lambda: "Another program changed marks.py" in user.notice)
    assert document.stale

    other = launch()
    other.drop(workspace)
    other.until(lambda: "Go on only if you trust" in other.notice)
    assert not ran.exists()


def test_the_form_asks_for_arguments_and_saves_them(user, opened, tmp_path):
    opened(written(tmp_path / "k.py", IMPORTS + ADD), "gfx942")
    user.press("Give arguments")
    form = user.page.show_tab("Arguments")
    assert {name: field.text() for name, field in form.fields.items()} == dict.fromkeys(("x", "y", "n", "BLOCK"), "")
    user.enter(form.fields["x"], "*bf16")
    user.press("Use the examples")
    user.settle()
    assert user.page.view.real.arguments == "x=*bf16, y=*bf16, n=4096"
    user.press("Save to occupancy.toml")
    user.settle()
    saved = tomllib.loads((tmp_path / "occupancy.toml").read_text())["files"]["k.py"]["arguments"]
    assert saved == {"x": "*bf16", "y": "*bf16", "n": "4096", "BLOCK": "64"}
    assert (user.notice, form.fields["x"].text()) == ("", "*bf16")


def test_the_grid_shows_what_cannot_launch_where_and_lists_the_rest(user, opened, tmp_path):
    remember("matrix/triton", ["sm_80"])
    opened(written(tmp_path / "k.py", tuned_matmul(SMALL, LARGE)))
    table = user.page.show_tab("Configurations").table
    assert [row[4] for row in table.text_rows()] == ["Shared memory", "16,384", "131,072"]
    table.selectRow(1)
    assert user.verdict.startswith("Cannot launch")
    assert "Lower num_stages from 5 to 4" in user.page.headline.step.text()
    user.press("Against GPUs…")
    user.settle()
    (grid,) = user.side_windows
    stuck = [["cannot launch" in cell for cell in row[1:]] for row in grid.table.text_rows()[1:]]
    assert stuck == [[False, False], [True, False]]
    user.press("Copy the list", grid)
    assert QGuiApplication.clipboard().text() == f"configs = [\n    {config(*SMALL)},\n]"


def test_a_tuned_configuration_is_applied_to_the_code(user, opened, tmp_path):
    document = opened(written(tmp_path / "k.py", tuned_add(1)), "sm_80")
    search = user.page.show_tab("Tune").search
    user.press("Search")
    user.settle()
    search.table.selectRow(1)
    user.press("Apply")
    user.settle()
    assert document.text == tuned_add(2)
    assert user.verdict.startswith("64 of 64 warps")


@pytest.mark.parametrize(
    "way", ["from cfg import mark", "import importlib\nmark = importlib.import_module('cfg').mark"]
)
def test_consent_covers_only_what_python_would_have_imported(user, opened, tmp_path, monkeypatch, way):
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(python_jobs, "child_command", lambda own: [str(own.program), "-B", str(python_jobs.CHILD)])
    ran, path = tmp_path / "ran", tmp_path / "k.py"
    written(path, f"{IMPORTS}{way}\n@triton.heuristics(mark())\n{ADD}{ADD_LAUNCH}")
    old = written(tmp_path / "cfg.py", "def mark():\n    return {}\n")
    document = opened(path)
    assert user.page.view
    written(tmp_path / "cfg" / "__init__.py", f"def mark():\n    open({str(ran)!r}, 'w')\n    return {{}}\n")
    old.unlink()
    document.load()
    user.until(lambda: "Another program changed __init__.py" in user.notice)
    assert not ran.exists()
    user.press("Run and compile")
    user.settle()
    assert (ran.exists(), user.notice) == (True, "")
