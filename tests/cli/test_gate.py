"""The gate on real projects: it passes only what it has judged whole."""

import random
import shlex
import shutil

import pytest

from tests.cli.running import command
from tests.project.projects import project
from tests.reference import shared, shared_rows
from tests.toolchains import require

KERNEL = """{head}__global__ void {name}(float *data) {{
    {memory};
    cells[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[0] = cells[(int)data[1]];{more}
}}
"""
OTHER = "kernel void clear(global float *data) { data[get_local_id(0)] = 0; }\n"
PLAIN = {
    "name": "sift",
    "file": "sift.hip",
    "space": "",
    "head": "",
    "memory": "__shared__ float cells[CELLS]",
    "more": "",
    "cells": 2048,
    "launches": ["256"],
    "flags": "",
}
WORSE = [
    {"cells": 16000},
    {"flags": "-DCELLS=16000"},
    {"launches": ["64"]},
    {"launches": ["256", "2048"]},
    {"launches": ["extra"]},
    {"launches": ["256", "extra"]},
    {"memory": "extern __shared__ float cells[]", "launches": ["256, extra"]},
    {"memory": "extern __shared__ float cells[]", "launches": ["256, 60000"]},
    {"more": " volatile float own[600]; own[(int)data[2]] = 1; data[3] = own[(int)data[4]];"},
    {"more": " typo;"},
    {"head": "template <int UNUSED> ", "launches": []},
    {"head": '#include "gone.h"\n#ifdef FROM_GONE\n#error\n#endif\n'},
]
HARMLESS = [
    {},
    {"file": "src/sieve.hip"},
    {"space": "filters"},
    {"name": "sieve"},
    {"name": "sieve", "file": "other.hip"},
]


def written(folder, **changes):
    parts = PLAIN | changes
    calls = "".join(f"    {parts['name']}<<<1, {each}>>>(data);\n" for each in parts["launches"])
    text = f"{KERNEL.format(**parts)}void run(float *data, int extra) {{\n{calls}}}\n"
    text = f"namespace {parts['space']} {{\n{text}}}\n" if parts["space"] else text
    files = {
        parts["file"]: f'#include "cells.h"\n{text}',
        "cells.h": f"#ifndef CELLS\n#define CELLS {parts['cells']}\n#endif\n",
        "clear.cl": OTHER,
        "occupancy.toml": f'devices = ["MI300X"]\nflags = "{parts["flags"]}"\n',
    }
    require("amd")
    return project(folder, files)


def stored(folder, *options, at=None):
    outcome = command("report", folder, "--format", "json", *options)
    assert outcome.status == 0, outcome.err
    (path := at or folder.with_name("baseline.json")).write_text(outcome.out)
    return path


def gate(baseline, folder, *more):
    return command("compare", baseline, folder, "--fail-on-regression", *more)


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    """One folder for many tests, so that it is built once."""
    return written(tmp_path_factory.mktemp("plain") / "apart" / "before")


def test_the_reference_cases(tmp_path):
    require("amd")
    found, expected = {}, {}
    for row in shared_rows("cases", "gate", "expected.tsv"):
        case = shutil.copytree(shared("cases", "gate", row["case"]), tmp_path / row["case"])
        baseline = stored(case / "before", *shlex.split(row["baseline_arguments"]))
        found[row["case"]], expected[row["case"]] = gate(baseline, case / "after").status, int(row["status"])
    assert found == expected


@pytest.mark.parametrize("seed", range(len(WORSE)))
def test_a_worse_project_never_passes_whatever_else_moved(tmp_path, plain, seed):
    baseline = stored(plain)
    for index, harmless in enumerate(random.Random(seed).sample(HARMLESS, 2)):
        outcome = gate(baseline, written(tmp_path / f"after{index}", **WORSE[seed], **harmless), "--format", "markdown")
        assert outcome.status in (1, 2), (WORSE[seed], harmless, outcome.out)
        assert "No regression" not in outcome.out


@pytest.mark.parametrize("harmless", HARMLESS)
def test_a_rename_or_a_move_alone_passes(tmp_path, plain, harmless):
    outcome = gate(stored(plain), written(tmp_path / "after", **harmless))
    assert outcome.status == 0, outcome.err


@pytest.mark.parametrize(
    "options",
    [
        "--group-size 1024",
        "--dynamic-lds 512",
        "--lds-per-thread 4",
        "--launch sift=512,64",
        "-DCELLS=512",
        "--kernel clear",
        "--max-registers 32",
        "--device gfx1100 --wave-size 64 --mode cu",
        "--flags '-O1 -mllvm -amdgpu-use-amdgpu-trackers'",
    ],
)
def test_unchanged_code_passes_whatever_its_baseline_was_stored_with(tmp_path, options):
    folder = written(tmp_path / "project", flags="-DCELLS=4096", launches=["64"])
    outcome = gate(stored(folder, *shlex.split(options)), folder, "--format", "json")
    assert (outcome.status, {each["status"] for each in outcome.entries("pairs")}) == (0, {"unchanged"}), outcome.err


def test_an_option_of_the_baseline_does_not_hide_a_changed_launch(tmp_path, plain):
    baseline = stored(plain, "--group-size", 512)
    assert gate(baseline, written(tmp_path / "after", launches=["64"])).status == 1


@pytest.mark.parametrize("is_marked", [True, False])
def test_reports_and_prose_in_a_project_never_stand_in_for_it(tmp_path, is_marked):
    folder = written(tmp_path / "project")
    baseline, table = stored(folder, at=folder / "baseline.json"), command("report", folder, "--format", "csv").out
    log = "ptxas info    : Compiling entry function 'old' for 'sm_80'\nptxas info    : Used 8 registers\n"
    project(written(folder, cells=16000), {"export.csv": table, "README.md": log, "build.log": log})
    if not is_marked:
        (folder / ".git").rmdir()
        (folder / "occupancy.toml").unlink()
    assert gate(baseline, folder).status == gate(baseline, folder, "--sources").status == 1
    listed = command("report", folder, "--device", "MI300X", "--format", "json").entries()
    assert sorted((each["name"][:4], each["lds"]) for each in listed) == [("clea", 0), ("sift", 64000)]


def test_the_comment_says_what_the_gate_needs(tmp_path, plain):
    baseline = stored(plain)
    outcome = gate(baseline, written(tmp_path / "unknown", launches=["extra"]), "--format", "markdown")
    assert (outcome.status, "cannot be ruled out" in outcome.out, "--launch" in outcome.out) == (2, True, True)
    outcome = gate(baseline, written(tmp_path / "broken", more=" typo;") / "sift.hip", "--format", "markdown")
    assert (outcome.status, "typo" in outcome.out) == (2, True)


def test_a_cap_in_the_projects_file_is_not_taken_for_the_users(tmp_path):
    busy = " float r[90];\n#pragma unroll\nfor (int i = 0; i < 90; i++) r[i] = ((volatile float *)data)[i];\n"
    busy += "#pragma unroll\nfor (int i = 0; i < 90; i++) ((volatile float *)data)[i] = r[89 - i];"
    folder = written(tmp_path / "project", more=busy)
    settings = (folder / "occupancy.toml").read_text()
    baseline = stored(project(folder, {"occupancy.toml": f"{settings}max_registers = 250\n"}))
    assert gate(baseline, project(folder, {"occupancy.toml": f"{settings}max_registers = 32\n"})).status == 1


@pytest.mark.parametrize(
    ("before", "after", "status"),
    [
        (["256", "256"], ["256", "64"], 1),
        (["256", "64"], ["64", "64"], 1),
        (["256", "256", "64"], ["256", "64", "64"], 1),
        (["256"], ["256", "64"], 0),
        (["256", "64"], ["64"], 0),
    ],
)
def test_a_changed_launch_is_told_from_a_new_or_a_deleted_one(tmp_path, before, after, status):
    baseline = stored(written(tmp_path / "before", launches=before))
    assert gate(baseline, written(tmp_path / "after", launches=after)).status == status


def test_a_new_kernel_gets_the_group_size_that_the_baseline_was_given(tmp_path):
    baseline = stored(folder := written(tmp_path / "project"), "--group-size", 512)
    project(folder, {"new.hip": "__global__ void __launch_bounds__(256) fresh(float *p) { *p = 2; }"})
    assert gate(baseline, folder).status == 1


@pytest.mark.parametrize("later", ["source", "report"])
@pytest.mark.parametrize(("name", "cells", "status"), [("sift_b", 2048, 0), ("sieve", 16000, 2)])
def test_a_kernel_that_is_renamed_out_of_the_filter_is_a_doubt(tmp_path, later, name, cells, status):
    def two(folder, name, cells):
        second = KERNEL.format(head="", name=name, memory=f"__shared__ float cells[{cells}]", more="")
        return project(written(folder), {"second.hip": second})

    baseline = stored(two(tmp_path / "project", "sift_b", 2048), "--kernel", "sift")
    after = two(tmp_path / "project", name, cells)
    if later == "report":
        after = stored(after, "--kernel", "sift", at=tmp_path / "later.json")
    outcome = gate(baseline, after)
    assert (outcome.status, "--kernel" in outcome.err) == (status, status == 2), outcome.err


def test_a_filter_doubts_only_kernels_that_may_be_new(tmp_path):
    kernels = {"sift_b": 2048, "wide": 16000}
    texts = {
        f"{name}.hip": KERNEL.format(head="", name=name, memory=f"__shared__ float cells[{cells}]", more="")
        for name, cells in kernels.items()
    }
    baseline = stored(folder := project(written(tmp_path / "project"), texts))
    (folder / "sift_b.hip").unlink()
    assert gate(baseline, folder, "--kernel", "sift").status == 0
    (folder / "wide.hip").write_text(texts["wide.hip"].replace("wide", "broad").replace("16000", "15000"))
    assert gate(baseline, folder, "--kernel", "sift").status == 2
