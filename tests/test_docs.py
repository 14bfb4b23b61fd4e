"""The manual against the product."""

import doctest
import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.benchmarks.measuring import ROOT
from tests.cli.running import command
from tests.toolchains import amd_program, nvidia_nvcc, pinned_id, require_pocl
from viewer import api
from viewer.cli.app import COMMANDS
from viewer.model.gpus.device import FIGURES
from viewer.storage.folders import resource

COMMAND_LINE = ROOT / "docs" / "command-line.md"
COMPILERS = {".cl ": "amd", ".cu ": "nvidia", ".py --run-python": "triton"}
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def test_the_api_example_runs():
    outcome = doctest.testfile(str(COMMAND_LINE), module_relative=False, encoding="utf-8")
    assert (outcome.failed, outcome.attempted > 5) == (0, True)


def test_every_public_name_is_documented():
    text = COMMAND_LINE.read_text(encoding="utf-8")
    keys = api.to_entry(api.make_kernel("gfx942", registers=8, group_size=64))
    assert [name for name in (*keys, *api.__all__, *COMMANDS.keys() - {"open"}) if f"`{name}" not in text] == []
    devices = (ROOT / "docs" / "devices.md").read_text(encoding="utf-8")
    assert [figure for figure in FIGURES if f"`{figure}`" not in devices] == []


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_page_and_a_heading(page):
    for name, anchor in re.findall(r"\w[^\n&]?\]\((?!http)([^)#]*)#?([^)]*)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text(encoding="utf-8")) if anchor else []
        assert not anchor or anchor in [re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings]


@pytest.mark.parametrize(
    "page", [each for each in PAGES if "```console" in each.read_text("utf-8")], ids=lambda page: page.name
)
def test_each_command_prints_what_the_manual_shows(page, tmp_path, monkeypatch):
    if "--run " in page.read_text("utf-8"):
        require_pocl()
    if "Instructions" in page.read_text("utf-8"):
        amd_program("llvm-objdump")
    monkeypatch.chdir(shutil.copytree(resource("examples"), tmp_path / "examples") / "kernels")
    monkeypatch.setenv("PATH", os.pathsep.join((str(Path(sys.executable).parent), os.environ["PATH"])))
    for line, shown in re.findall(r"(?ms)^\$ occupancy-viewer (.*?)\n(.*?)(?=^\$ |^```)", page.read_text("utf-8")):
        words, _, file = line.partition(" > ")
        pinned = [pinned_id(vendor) for suffix, vendor in COMPILERS.items() if suffix in words]
        outcome = command(*shlex.split(words), *(f"--compiler={each}" for each in pinned))
        printed = " ".join((outcome.out + outcome.err).split())
        assert (outcome.status, "Rejected" in printed) == (0, False), printed
        assert [each for each in shown.splitlines() if " ".join(each.split()) not in printed] == [], printed
        if file:
            Path(file).write_text(outcome.out, encoding="utf-8")


def test_the_timing_lines_compile(tmp_path):
    (code,) = re.findall(r"(?s)```cpp\n(.*?)```", (ROOT / "docs" / "timing.md").read_text(encoding="utf-8"))
    use = "__global__ void k() {}\nint main() { time_kernel([&](int extra) { k<<<1, 32, extra>>>(); }); }"
    (tmp_path / "k.cu").write_text(code + use)
    subprocess.run([*nvidia_nvcc(), "-c", "k.cu"], cwd=tmp_path, check=True)


@pytest.mark.parametrize("suffix", ["json", "csv"])
def test_reports_of_the_first_release_give_the_results_they_hold(suffix):
    stored = json.loads((ROOT / "tests" / "version-1.json").read_text(encoding="utf-8"))["kernels"]
    kernels = api.open_session(ROOT / "tests" / f"version-1.{suffix}").kernels
    for entry, kernel in zip(stored, kernels, strict=True):
        now = api.to_entry(kernel)
        assert set(entry) <= set(now)
        kept = [key for key in entry if key not in ("verdict", "advice", "warnings")]
        assert {key: now[key] for key in kept} == {key: entry[key] for key in kept}
