"""OpenCL drivers: PoCL for real, and AMD's and NVIDIA's through a stand-in, since tests cannot count on a GPU."""

import json
from pathlib import Path

import pytest

from tests.compilers.building import STAGED, assembly, built, busy_kernels, figures, notes, refused
from tests.languages import OPENCL
from tests.toolchains import amd_clang, nvidia_program, require_libclc, require_pocl
from viewer.compilers.install.opencl_devices import opencl_devices, opencl_problem
from viewer.compilers.selection import toolchains_for
from viewer.model.occupancy.result import occupancy

pytestmark = pytest.mark.usefixtures("fresh_drivers")


@pytest.fixture
def stand_in(monkeypatch):
    libclc = require_libclc()
    tools = {
        "clang": amd_clang(),
        "ptxas": nvidia_program("ptxas"),
        "libclc": str(libclc.folder / "nvptx64--nvidiacl.bc"),
    }
    monkeypatch.setenv("STAND_IN", json.dumps(tools))
    monkeypatch.setenv("PYTHONPATH", str(Path(__file__).with_name("stand_in")))


def test_no_platform_gives_no_device(tmp_path, monkeypatch):
    monkeypatch.setenv("OCL_ICD_VENDORS", str(tmp_path))
    assert (opencl_devices(), opencl_problem()) == ((), None)


def test_a_driver_that_crashes_gives_no_device_and_a_message(stand_in, monkeypatch):
    monkeypatch.setenv("STAND_IN", '{"crash": true}')
    assert opencl_devices() == ()
    assert "crashed" in opencl_problem()


def test_a_cpu_shows_what_it_tells_and_no_more(tmp_path):
    pocl = require_pocl()
    folder = tmp_path / "-ä $(b)"
    folder.mkdir()
    (folder / "size.h").write_text("#define SIZE (HALF * 2)")
    text = '#include "size.h"' + STAGED[".cl"].replace("void", "__attribute__((reqd_work_group_size(8, 4, 1))) void")
    options = {"compiler": pocl.toolchain_id, "defines": ("HALF=8 + 8",)}
    (kernel,) = built(folder / "k.cl", None, text, **options).kernels
    assert (pocl.device, kernel.device, kernel.unknown_device) == (None, None, pocl.name)
    assert (figures(kernel), kernel.group_size, occupancy(kernel)) == ((None, None, None, 96, None, None), 32, None)

    (folder / "size.h").write_text("#define SIZE 4\nunknown_type value;")
    errors = refused(folder / "k.cl", None, text + "void later() { missing = 1; }", **options).diagnostics
    assert {(each.path.name, each.line) for each in errors if each.line} == {("size.h", 2), ("k.cl", 8)}
    assert {each.path.parent for each in errors} == {folder}
    assert "holds no kernel" in refused(folder / "k.cl", None, "int plain() { return 0; }", **options).error


def test_gpus_are_matched_with_the_table_and_checked_against_it(stand_in):
    amd, nvidia = opencl_devices()
    assert (amd.device.target, amd.device.cus, nvidia.device.target, nvidia.device.cus) == ("gfx90a", 104, "sm_86", 82)
    assert "3090" in nvidia.device.product
    assert nvidia.disagreements == ()
    (disagreement,) = amd.disagreements
    assert "32,768" in disagreement and "65,536" in disagreement
    assert toolchains_for(OPENCL, nvidia.device)[0].id == nvidia.toolchain_id


@pytest.mark.parametrize(("index", "instruction"), [(0, "s_endpgm"), (1, ".entry")], ids=["binary", "log"])
def test_registers_come_from_amds_binary_and_nvidias_log(tmp_path, stand_in, index, instruction):
    present, path, text = opencl_devices()[index], tmp_path / "k.cl", busy_kernels(".cl")
    result = built(path, None, text, compiler=present.toolchain_id, max_registers=64, capped_kernel="second")
    first, second = result.kernels
    direct = min(built(path, present.device.target, text).kernels, key=lambda each: each.name)
    assert (figures(first), first.device, first.max_registers) == (figures(direct), present.device, None)
    assert 56 < second.registers <= 64 and second.spills > 0
    assert "estimate" not in notes(first) and "driver 1.0" in first.compiler
    assert instruction in assembly(result)
