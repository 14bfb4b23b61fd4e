import re
import subprocess

import pytest

from tests.cli.running import command, entries
from tests.project.projects import on, project
from tests.reference import shared
from tests.toolchains import amd_program, require, require_libclc, require_nvcc, require_program
from tests.tuning.registers.llvm_liveness import ours_and_llvms
from tests.tuning.sources import EXAMPLES, TWO_KERNELS, kernel_of, request_for, two_kernels
from viewer.compilers.backends.amd.operands import effect_of, registers_in
from viewer.compilers.build import built
from viewer.compilers.inspection.probes import inactive_lines
from viewer.compilers.listing import Kind, Line, find_live
from viewer.tuning.changes.change import with_cap
from viewer.tuning.registers.live_values import Role
from viewer.tuning.registers.pressure import explanations, peak_sentence, register_pressure

DEVICES = ["gfx906", "gfx942", "gfx1100", "sm_86", "sm_90"]
BRANCHY = """kernel void branchy(global float *p, global int *q, int n) {
  float a = p[get_global_id(0)], b = p[1000], c = 0;
  for (int i = 0; i < n; i++) {
    if (q[i + get_global_id(0)] > 3) { c += a * p[i]; if (c > b) break; } else { a = a * a + b; q[i] = 1; }
    if (a > 7) atomic_add(q, 1); else b += atomic_inc(q + 1);
  }
  p[get_global_id(0)] = a + b + c;
}
"""


def pressure_of(request, name=""):
    return register_pressure(built(request), kernel_of(request, name) if name else kernel_of(request))


def libclc_request(path, device):
    require_libclc()
    require("amd")
    return request_for(path, device)


@pytest.mark.parametrize(
    ("instruction", "reads", "writes"),
    [
        ("v_add_f32_e32 v1, v1, v2", "v1 v2", "v1"),
        ("v_fmac_f32_e32 v5, v10, v23", "v5 v10 v23", "v5"),
        ("v_addc_co_u32_e32 v3, vcc, v4, v9, vcc", "v4 v9", "v3"),
        ("v_cmpx_lt_u32_e32 v1, v2", "v1 v2", ""),
        ("v_readlane_b32 s4, v7, 3", "v7", ""),
        ("v_writelane_b32 v7, s4, 3", "v7", "v7"),
        ("global_load_dwordx2 v[0:1], v[0:1], off", "v0 v1", "v0 v1"),
        ("global_load_short_d16_hi v4, v[0:1], off", "v0 v1 v4", "v4"),
        ("global_store_b32 v[0:1], v4, off offset:4", "v0 v1 v4", ""),
        ("global_atomic_add v[0:1], v4, off", "v0 v1 v4", ""),
        ("global_atomic_add v2, v[0:1], v4, off sc0", "v0 v1 v4", "v2"),
        ("buffer_store_dword v3, off, s[0:3], 0 offset:8", "v3", ""),
        ("ds_add_u32 v1, v2", "v1 v2", ""),
        ("ds_add_rtn_u32 v0, v1, v2", "v1 v2", "v0"),
        ("v_mfma_f32_4x4x1_16b_f32 a[0:3], v0, v1, a[0:3]", "v0 v1 a[0:3]", "a[0:3]"),
        ("v_dual_fmac_f32 v0, v1, v2 :: v_dual_mov_b32 v3, v4", "v0 v1 v2 v4", "v0 v3"),
        ("v_mov_b32_dpp v1, v2 row_shr:1 row_mask:0xf bank_mask:0xf", "v1 v2", "v1"),
        ("s_add_u32 s0, s0, v2@rel32@lo+4", "", ""),
    ],
)
def test_what_an_amd_instruction_reads_and_writes(instruction, reads, writes):
    effect = effect_of(instruction)
    assert (effect.reads, effect.writes) == (registers_in(reads), registers_in(writes))


def test_a_value_is_live_round_a_loop_and_into_an_instruction_that_overwrites_it():
    lines = [
        Line("", writes=0b01),
        Line("", writes=0b10),
        Line("", reads=0b11, writes=0b01),
        Line("", jumps=(2,)),
        Line(""),
    ]
    find_live(lines, 0)
    assert [each.live for each in lines] == [0b01, 0b11, 0b11, 0b11, 0]


@pytest.mark.parametrize("device", DEVICES[:3])
def test_amds_live_registers_are_llvms_own(tmp_path, device):
    (tmp_path / "k.cl").write_text(BRANCHY)
    requests = [request_for(each, device) for each in (tmp_path / "k.cl", EXAMPLES / "fusion.cl")]
    blocks = [pair for made in map(built, requests) for each in made.kernels for pair in ours_and_llvms(made, each)]
    assert len(blocks) > 20 and max(theirs.bit_count() for _, theirs in blocks) > 30
    # The text does not show that an instruction ignores one half of a 64-bit operand.
    assert [theirs & ~ours for ours, theirs in blocks] == [0] * len(blocks)
    assert max((ours & ~theirs).bit_count() for ours, theirs in blocks) <= 1


@pytest.mark.parametrize("device", DEVICES[1:])
def test_the_peak_is_explained(device):
    pressure = pressure_of(two_kernels(device), "powers")
    held, sentence = pressure.held[0]
    assert 90 < pressure.peak <= pressure.registers and pressure.peak == max(pressure.by_line.values())
    assert sum(each.registers for each, _ in pressure.held) == pressure.peak
    assert (held.registers >= 80, held.role, held.place.line) == (True, Role.RESULTS, 11) and "unrolled" in sentence
    gaps = [each for each in explanations(pressure) if each.startswith("The kernel gets")]
    assert sum(map(int, re.findall(r"\d+", "".join(gaps))[2:])) == pressure.registers - pressure.peak
    assert pressure_of(two_kernels(device), "pick").peak < 40


def test_loads_are_named_by_their_variable():
    pressure = pressure_of(request_for(shared("cases", "sources", "unrolled_loads.cl"), "gfx90a"))
    loads = next(each for each, _ in pressure.held if each.role is Role.LOADS)
    assert (loads.place.line, loads.variables, loads.registers > 16) == (10, ("sample",), True)


def test_inlined_code_counts_on_its_own_line_and_on_the_call():
    request = request_for(EXAMPLES / "fusion.cl", "gfx906")
    lines = request.path.read_text().splitlines()
    hot = [
        lines[place.line - 1] for place, live in pressure_of(request, "smooth_envelope").by_line.items() if live > 30
    ]
    assert any("sum += window[i]" in line for line in hot) and any("most_of_last(means, mean" in line for line in hot)


@pytest.mark.parametrize("device", ["gfx906", "sm_86"])
def test_spill_stores_are_marked_and_arrays_are_not(device):
    request = two_kernels(device)
    pressure = pressure_of(with_cap(request, kernel_of(request, "powers"), 64), "powers")
    kinds = [line.kind for line in pressure.listing.lines]
    assert Kind.SPILL in kinds and Kind.RELOAD in kinds and pressure.spill_lines and pressure.peak <= 64
    assert not pressure_of(request, "pick").spill_lines


def test_line_tables_leave_an_opencl_build_for_nvidia_as_it_is():
    pressure = pressure_of(libclc_request(EXAMPLES / "register_limit.cl", "sm_86"))
    assert not pressure.listing.notes and pressure.peak > 64 and pressure.peak_places


def test_a_flag_that_changes_the_counts_is_named(monkeypatch):
    # No line-table flag is known to, so the probe is given a define in its place.
    monkeypatch.setattr("viewer.compilers.backends.amd.clang_amd.LINE_FLAG", "-DTAPS=8")
    pressure = pressure_of(request_for(EXAMPLES / "register_limit.cl", "gfx906"))
    assert f"which changed registers from {pressure.registers} to" in pressure.listing.notes[0]


def test_a_vliw_chip_has_no_pressure_to_show():
    pressure = pressure_of(libclc_request(EXAMPLES / "hold_down.cl", "cayman"))
    assert "does not tell which registers are live on Cayman" in peak_sentence(pressure)


@pytest.mark.parametrize("device", ["gfx942", "sm_86"])
def test_lines_names_the_header(tmp_path, device):
    project(tmp_path, {"in/k.cuh": TWO_KERNELS, "main.cu": '#include "in/k.cuh"'})
    arguments = ("lines", tmp_path / "main.cu", *on(device), "--kernel", "powers")
    (entry,) = entries(*arguments, "--assembly")
    assert {each["path"] for each in entry["lines"]} == {"in/k.cuh"} == {entry["peak"]["path"]}
    assert max(each["live_registers"] for each in entry["lines"]) == entry["peak"]["live_registers"] > 90
    assert "sum[i] += power" in command(*arguments).out
    amd_program("llvm-objdump")  # which counts AMD's instructions
    assert sum(each["live_registers"] is not None for each in entry["assembly"]) == entry["instructions"]


@pytest.mark.parametrize("device", ["gfx942", "sm_86", "sm_61"])
def test_code_size_is_that_of_the_symbol(tmp_path, device):
    request = two_kernels(device)
    made = built(request.with_options(compiler=require("nvidia", 1).id) if device == "sm_61" else request)
    (tmp_path / "k.o").write_bytes(made.binary)
    table = subprocess.check_output([require_program("readelf"), "-sW", tmp_path / "k.o"], text=True)
    assert kernel_of(made.request, "powers").code_size == int(
        re.search(r"(\d+) FUNC .* powers$", table, re.MULTILINE)[1]
    )
    if device.startswith("sm"):
        pressure = pressure_of(made.request, "powers")
        assert pressure.listing.instruction_count == pressure.kernel.instructions


@pytest.mark.parametrize(("device", "dead"), [("gfx942", {2, 3, 4, 5, 7, 12}), ("sm_86", {3, 7, 9, 12})])
def test_inactive_branches_are_the_compilers_own(tmp_path, device, dead):
    if device == "sm_86":
        require_nvcc()
    rows = [
        "#ifdef __CUDA_ARCH__",
        "#if __CUDA_ARCH__ < 700",
        "#define A",
        "#endif",
        "",
        "#elif 0",
        "",
        "#else",
        "",
        "#endif",
    ]
    rows += ["#ifndef GIVEN /* #else */", "#define GIVEN", "#endif", "__global__ void k() {}"]
    (tmp_path / "k.cu").write_text("\n".join(rows))
    made = built(request_for(tmp_path / "k.cu", device).with_flags("-DGIVEN").with_options(compiler=on(device)[-1]))
    assert inactive_lines(made, tmp_path / "k.cu") == dead
