"""Folders, compile databases and occupancy.toml."""

import json
import shutil
import threading
from contextlib import suppress

import pytest
from hypothesis import given

from tests.cli.running import command, entries
from tests.compilers.building import busy_kernels
from tests.project.projects import CUDA, OPENCL, TEMPLATE, codes, kernels, on, project, refusal, sizes
from tests.strategies import damaged
from tests.toolchains import pinned_id
from viewer.compilers.commands.command_lines import read_command, split_words
from viewer.model.errors import Cancelled, InputError
from viewer.processes import process
from viewer.project.builds.database import read_database
from viewer.project.units import source_candidates
from viewer.storage.project_file import read_project_file


def database(*commands, directory="/elsewhere/app/build"):
    return json.dumps(
        [{"directory": directory, "file": file, "command": f"{line} -c {file}"} for file, line in commands]
    )


def test_a_folder_shows_all_that_builds_and_names_the_rest(tmp_path):
    files = {
        "a.cl": OPENCL.replace("SIZE", "4"),
        "sub/b.hip": '#include "k.cuh"\nvoid go() { staged<8><<<1, 1>>>(0); }',
        "sub/c.hip": '#include "k.cuh"\nvoid again() { staged<8><<<1, 1>>>(0); }',
        "sub/k.cuh": TEMPLATE,
        "broken.cl": "kernel void k() { typo; }",
        "host.cpp": "int main() {}",
        "helpers.cl": "int helper() { return 1; }",
        ".hidden/x.cl": OPENCL.replace("SIZE", "99"),
    }
    outcome = command("report", project(tmp_path, files), *on("gfx906"), "--format", "json")
    assert [(each["source_path"], each["lds"]) for each in outcome.entries()] == [("a.cl", 16), ("sub/k.cuh", 32)]
    assert "broken.cl:1:" in outcome.err and "helpers" not in outcome.err


def test_only_the_units_that_include_an_edited_file_are_built_again(tmp_path, monkeypatch):
    files = {f"{name}.cl": f'#include "{name}.h"\n{OPENCL}' for name in "ab"}
    project(tmp_path, files | {"a.h": "#define SIZE 4", "b.h": "#define SIZE 8"})
    assert sizes(tmp_path) == [4, 8]
    started, run = [], process.run
    monkeypatch.setattr(process, "run", lambda line, **options: started.append(line) or run(line, **options))
    (tmp_path / "a.h").write_text("#define SIZE 2")
    assert (sizes(tmp_path), sum("-mcpu=gfx906" in each for each in started)) == ([2, 8], 1)


def test_a_folder_of_profiles_opens_as_one_and_offers_its_sources(tmp_path):
    project(
        tmp_path, {"k.cl": OPENCL.replace("SIZE", "4"), "t.csv": "name,device,registers,group_size\nrun,gfx906,8,64"}
    )
    outcome = command("report", tmp_path, "--format", "json")
    assert ([each["name"] for each in outcome.entries()], "--sources" in outcome.err) == (["run"], True)
    assert sorted(each["name"] for each in kernels(tmp_path, "gfx906", "--sources")) == ["run", "staged"]


def test_listing_a_tree_can_be_cancelled(tmp_path):
    (cancel := threading.Event()).set()
    with pytest.raises(Cancelled):
        source_candidates(tmp_path, cancel)


@pytest.mark.parametrize(
    ("directory", "file", "flags"),
    [
        ("/elsewhere/app/build", "/elsewhere/app/src/k.cu", "-I/elsewhere/app/inc"),
        ("/elsewhere/app/build", "../src/k.cu", "--options-file more.rsp"),
        ("C:\\work\\app\\build", "C:\\work\\app\\src\\k.cu", "-IC:\\work\\app\\inc"),
    ],
)
def test_a_database_from_another_machine(tmp_path, directory, file, flags):
    files = {
        "build/compile_commands.json": database(
            (file, f"nvcc {flags} -gencode arch=compute_86,code=sm_86"), directory=directory
        ),
        "build/more.rsp": "@last.rsp",
        "build/last.rsp": '-I "../inc"',
        "inc/size.h": "#define SIZE 8",
        "decoy/size.h": "#define SIZE 99",
        "src/k.cu": "#include <size.h>\n" + CUDA,
    }
    project(tmp_path, files)
    for path in ("build/compile_commands.json", "src/k.cu", "."):
        (entry,) = entries("report", tmp_path / path, "--compiler", pinned_id("nvidia"))
        assert (entry["device"], entry["lds"], entry["source_path"], entry["notes"]) == ("sm_86", 32, "src/k.cu", [])


def test_a_copied_project_is_built_from_the_copy(tmp_path):
    first = tmp_path / "first"
    commands = database((f"{first}/src/k.cu", f"hipcc -I{first}/inc"), directory=f"{first}/build")
    project(
        first,
        {
            "build/compile_commands.json": commands,
            "inc/size.h": "#define SIZE 8",
            "src/k.cu": "#include <size.h>\n" + CUDA,
        },
    )
    copy = shutil.copytree(first, tmp_path / "second")
    (copy / "inc" / "size.h").write_text("#define SIZE 16")
    assert sizes(copy / "build" / "compile_commands.json") == [16]


def test_flags_that_change_device_code_are_kept(tmp_path):
    commands = database(("../k.cu", "nvcc -maxrregcount 40 --use_fast_math -Xptxas -O2,-v -Wall"))
    project(tmp_path, {"build/compile_commands.json": commands, "k.cu": busy_kernels(".cu")})
    found = kernels(tmp_path / "k.cu", "sm_86")
    assert [each["registers"] for each in found] == [40, 40]
    assert "--use_fast_math" in found[0]["compiler_flags"] and "flags-dropped" not in codes(found[0])


@pytest.mark.parametrize("holder", ["compile_commands.json", "occupancy.toml"])
@pytest.mark.parametrize(
    ("device", "flags"),
    [
        ("sm_86", "-ccbin {0} -Xcompiler -fplugin={0} -Xcompiler -wrapper,{0} -Xptxas --options-file={0} --run"),
        (
            "gfx906",
            "-fplugin={0} -Xclang -load -Xclang {0} -fpass-plugin={0} -B{0} -mllvm -load={0} --config={0} @{0}.x",
        ),
    ],
)
def test_no_program_or_plugin_that_a_project_names_is_run(tmp_path, holder, device, flags):
    program = tmp_path / "nvcc"
    line = f"{flags.format(program)} -DSIZE=4"
    text = (
        database(("k.cu", f"{program} {line}"), directory=str(tmp_path))
        if holder.endswith("json")
        else f"flags = '{line}'"
    )
    project(tmp_path, {holder: text, "k.cu": CUDA, "nvcc": f"#!/bin/sh\ntouch {tmp_path}/ran"})
    program.chmod(0o755)
    (entry,) = kernels(tmp_path / "k.cu", device)
    assert (entry["lds"], (tmp_path / "ran").exists(), str(program) in entry["compiler_flags"]) == (16, False, False)
    assert str(program) in entry["notes"][codes(entry).index("flags-dropped")]


def test_a_response_file_that_names_itself_is_refused(tmp_path):
    project(tmp_path, {"compile_commands.json": database(("k.cu", "nvcc @a"), directory="."), "a": "@a", "k.cu": CUDA})
    assert "more than 64 response files" in refusal(tmp_path / "k.cu")


def test_a_command_in_one_spelling():
    line = read_command(
        split_words("ccache /opt/hipcc -x hip --offload-arch=gfx90a:xnack- -D A=1 -MD -MF x.d -O2 -c a.cpp")
    )
    assert [word for flag in line.flags for word in flag.arguments] == ["-arch=gfx90a", "-DA=1", "-O2"]
    assert (line.targets, line.language, line.dialect.title) == (("gfx90a:xnack-",), "hip", "hipcc")


TEAM = """version = 1
devices = ["MI50"]
sources = ["src/**/*.cu", "one.cl"]
flags = ["-Iinc"]
instances = ["staged<2>"]

[files."one.cl"]
flags = "-D SIZE=4"
"""


def test_every_command_reads_the_teams_file(tmp_path):
    files = {
        "src/k.cu": "#include <t.cuh>",
        "inc/t.cuh": TEMPLATE,
        "one.cl": OPENCL,
        "other.cl": "kernel void other() {}",
    }
    project(tmp_path, files | {"occupancy.toml": TEAM})
    pinned = ("--compiler", pinned_id("amd"))
    found = entries("report", tmp_path, *pinned)
    assert [(each["device"], each["lds"], each["notes"][1:]) for each in found] == [
        ("gfx906", 16, []),
        ("gfx906", 8, []),
    ]
    assert entries("sweep", tmp_path / "one.cl", *pinned)[0]["lds"] == 16
    assert entries("pin", tmp_path / "one.cl", "--waves", 8, *pinned)[0]["confirmed_waves_per_cu"] == 8
    assert sizes(tmp_path / "one.cl", "gfx1100", "-D", "SIZE=8") == [8]


@pytest.mark.parametrize(
    ("text", "cause"), [("version = 2", "upgrade"), ("flags = 3", "flags"), ("devices = [", "cannot be read")]
)
def test_a_bad_team_file_is_named(tmp_path, text, cause):
    error = refusal(project(tmp_path, {"occupancy.toml": text, "k.cl": OPENCL}) / "k.cl")
    assert "occupancy.toml" in error and cause in error


@given(team=damaged(TEAM.encode()), commands=damaged(database(("k.cu", "nvcc -I'a b' @r -arch sm_80")).encode()))
def test_damaged_project_files_are_read_or_refused(tmp_path_factory, team, commands):
    folder = project(tmp_path_factory.mktemp("damaged"), {"occupancy.toml": team, "compile_commands.json": commands})
    with suppress(InputError):
        assert read_project_file(folder / "occupancy.toml").version <= 1
    with suppress(InputError):
        found = read_database(folder / "compile_commands.json")
        assert all(found.commands_for(path) for path in found.files)


def test_a_visual_studio_project_opens_the_sources_that_it_lists(tmp_path):
    listed = r'<CudaCompile Include="..\..\src\k.cu"><Defines>SIZE=8</Defines></CudaCompile>'
    files = {"ide/vs/app.vcxproj": f"<Project><ItemGroup>{listed}</ItemGroup></Project>", "ide/vs/cut.vcxproj": "<Pro"}
    project(tmp_path, files | {"src/k.cu": CUDA, "src/unlisted.cu": CUDA})
    found = kernels(tmp_path / "ide/vs/app.vcxproj")
    assert [(each["source_path"], each["lds"]) for each in found] == [("src/k.cu", 32)]
    assert "is not valid XML" in refusal(tmp_path / "ide/vs/cut.vcxproj")


def test_a_visual_studio_project_without_its_files_is_refused(tmp_path):
    project(tmp_path, {"k.vcxproj": '<Project><ItemGroup><CudaCompile Include="gone.cu"/></ItemGroup></Project>'})
    assert "its files are not on this machine" in refusal(tmp_path / "k.vcxproj")
