"""Real compilers on good sources."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.compilers.building import STAGED, UNFOLLOWED, assembly, built, figures, notes, refused, request_for
from tests.reference import shared, shared_rows
from viewer.compilers.build import build
from viewer.compilers.install import clangs, toolchain


@pytest.mark.parametrize(
    ("file", "device", "compiler"),
    [
        ("matmul.cl", "gfx942", "clang"),
        ("builtins.cl", "gfx600", "clang"),
        ("private_arrays.cl", "gfx1201", "clang"),
        ("matmul.cl", "caicos", "clang"),
        ("builtins.cl", "sm_86", "clang"),
        ("kernels.cu", "gfx1100", "clang"),
        ("kernels.cu", "sm_90", "nvrtc 13"),
        ("kernels.cu", "sm_50", "nvrtc 12"),
        ("with_host.cu", "sm_86", "nvcc"),
    ],
)
def test_reference_kernels_give_the_recorded_numbers(file, device, compiler):
    rows = shared_rows("kernels", "expected.tsv")
    rows = [row for row in rows if (row["file"], row["device"]) == (file, device) and compiler in row["compiler"]]
    kernels = built(shared("kernels", file), device, nvrtc="nvrtc" in compiler).kernels
    columns = ("registers", "sgprs", "lds", "scratch")
    assert {each.symbol or each.name: [getattr(each, name) for name in columns] for each in kernels} == {
        row["kernel"]: [None if row[name] == "-" else int(row[name]) for name in columns] for row in rows
    }


def test_a_result_names_its_product_compiler_and_flags(tmp_path, scratch_folder):
    (kernel,) = built(tmp_path / "k.cl", "MI300X", STAGED[".cl"], defines=("SIZE=256",), extra_flags=("-w",)).kernels
    assert (kernel.device.target, kernel.lds) == ("gfx942", 1024)
    assert "MI300X" in kernel.device.product
    assert kernel.compiler.startswith("clang 22")
    assert {"-mcpu=gfx942", "-O3", "-DSIZE=256", "-w"} <= set(kernel.compiler_flags.split())
    assert "/" not in kernel.compiler_flags


@pytest.mark.parametrize("suffix", [".cl", ".hip"])
def test_wave_size_and_mode(tmp_path, suffix):
    def kernel(**options):
        return built(tmp_path / f"k{suffix}", "gfx1100", STAGED[suffix], defines=("SIZE=64",), **options).kernels[0]

    default, chosen = kernel(), kernel(wave_size=64, mode="cu")
    assert (default.wave_size, default.mode or "wgp", chosen.wave_size, chosen.mode) == (32, "wgp", 64, "cu")


@pytest.mark.parametrize(("device", "note"), [("gfx940", "built for gfx942"), ("devastator", "estimate")])
def test_targets_that_the_compiler_knows_by_another_name(tmp_path, device, note):
    (kernel,) = built(tmp_path / "k.cl", device, STAGED[".cl"], defines=("SIZE=64",)).kernels
    assert (kernel.device.target, kernel.lds) == (device, 256)
    assert note in notes(kernel)


COPYING = """
__kernel void copying(__global float *data) {
    __local float stage[512];
    event_t done = async_work_group_strided_copy(stage, data, 512, 2, 0);
    wait_group_events(1, &done);
    vstore2(tanh(vload2(get_local_id(0), stage)), get_global_id(0), data);
}
"""


@pytest.mark.parametrize("version", ["CL2.0", "CL3.0"])
def test_builtins_on_generic_pointers_are_linked_and_inlined(tmp_path, version):
    (old,) = built(tmp_path / "k.cl", "gfx906", COPYING).kernels
    flags = (f"-cl-std={version}", "-cl-uniform-work-group-size")  # as version 1.2 implies
    (new,) = built(tmp_path / "k.cl", "gfx906", COPYING, extra_flags=flags).kernels
    assert (new.registers, new.scratch, new.notes) == (old.registers, 0, ())


def test_a_source_that_needs_opencl_2_gets_it(tmp_path):
    text = "kernel void total(global int *a) {\n  a[0] = work_group_reduce_add(a[get_local_id(0)]);\n}"
    (kernel,) = built(tmp_path / "k.cl", "gfx906", text).kernels
    assert "-cl-std=CL2.0" in kernel.compiler_flags
    assert "not valid OpenCL C 1.2" in notes(kernel)
    assert "'typo'" in refused(tmp_path / "k.cl", "gfx906", text.replace("}", "typo;}")).error


def test_printf_is_removed_with_a_note(tmp_path):
    text = 'kernel void talk(global int *a) { a[0] = 1;\n%s printf("%%d", a[1]);\n}'
    (talking,), (silent,) = (built(tmp_path / "k.cl", "gfx906", text % each).kernels for each in ("", "//"))
    assert figures(talking) == figures(silent)
    assert ("printf" in notes(talking), "printf" in notes(silent)) == (True, False)


HIP_PROGRAM = """
#include <hip/hip_runtime.h>
#include <cmath>
#include <cstdint>
#include <iostream>
#include <vector>

template <class T> __global__ void __launch_bounds__(128) wave(T *data, uint64_t count) {
    dim3 size = blockDim;
    if (threadIdx.x < count) data[threadIdx.x] = std::sin(data[size.x]) + __shfl_down(data[1], 1);
}

int main() {
    std::vector<float> host(128);
    float *data;
    if (hipError_t error = hipMalloc(&data, 512)) std::cerr << hipGetErrorString(error);
    hipMemcpy(data, host.data(), 512, hipMemcpyHostToDevice);
    hipLaunchKernelGGL(wave<float>, dim3(1), dim3(128), 0, 0, data, 128);
    wave<double><<<1, 128>>>(nullptr, 0);
}
"""


def test_hip_with_host_code_gives_the_numbers_of_its_device_code(tmp_path):
    hosted = {each.name: each for each in built(tmp_path / "k.hip", "gfx90a", HIP_PROGRAM).kernels}
    device_code = HIP_PROGRAM[HIP_PROGRAM.index("template") : HIP_PROGRAM.index("int main")].replace("std::", "")
    device_code += "template __global__ void wave<float>(float *, uint64_t);"
    (alone,) = built(tmp_path / "k.hip", "gfx90a", device_code).kernels
    assert len(hosted) == 2
    assert figures(hosted["void wave<float>(float*, unsigned long)"]) == figures(alone)
    assert (alone.group_size, alone.group_size_basis) == (128, "bound")


@pytest.mark.parametrize("device", ["sm_86", "gfx906"])
def test_device_code_needs_no_host_compiler(tmp_path, monkeypatch, device):
    request = request_for(tmp_path / "k.cu", device, defines=("SIZE=N", "N=32"))
    monkeypatch.setattr(toolchain, "host_compiler", lambda: None)
    text = "#include <stdint.h>\n#include <cstdio>\n#include <cuda_runtime.h>\nuint8_t helper();" + STAGED[".cu"]
    result = build(request.with_text(text).with_options(compiler=None))
    assert [each.lds for each in result.kernels] == [128], result.error
    assert "nvcc" not in result.kernels[0].compiler


PTX = """.version 8.0
.target sm_75
.address_size 64
// a comment that looks like .entry decoy() {
.visible .entry swap(.param .u64 address) .reqntid 32, 2, 1 {
    .reg .b32 %r<3>; .reg .b64 %p<2>;
    .shared .align 4 .b8 stage[320];
    ld.param.u64 %p1, [address];
    ld.volatile.shared.u32 %r1, [stage];
    st.global.u32 [%p1], %r1;
    ret;
}
"""


def test_ptx(tmp_path):
    (kernel,) = built(tmp_path / "k.ptx", "RTX 3090", PTX).kernels
    assert (kernel.name, kernel.lds, kernel.group_size, kernel.spills) == ("swap", 320, 64, 0)
    assert kernel.compiler.startswith("ptxas 13")
    (error, *_) = refused(tmp_path / "k.ptx", "sm_86", PTX.replace("ret;", "rot;")).diagnostics
    assert (error.path, error.line, error.severity) == (tmp_path / "k.ptx", 11, "error")


def test_instructions_of_one_architecture_get_its_suffix(tmp_path):
    text = '__global__ void fence() { asm volatile("wgmma.fence.sync.aligned;"); }'
    assert "-arch=sm_90a" in built(tmp_path / "k.cu", "H100", text, nvrtc=True).kernels[0].compiler_flags


@pytest.mark.parametrize(
    ("suffix", "device", "instruction"),
    [
        (".cl", "gfx906", "s_barrier"),
        (".hip", "gfx906", "s_barrier"),
        (".cl", "cayman", "GROUP_BARRIER"),
        (".cu", "sm_61", "BAR.SYNC"),
    ],
)
def test_assembly_is_of_the_text_that_was_built(tmp_path, suffix, device, instruction):
    path = tmp_path / f"k{suffix}"
    path.write_text(STAGED[suffix])
    result = built(path, device, defines=("SIZE=256",), nvrtc=device == "sm_61")
    path.write_text("broken since")
    assert instruction in assembly(result)


def test_an_ordinary_build_is_one_process_and_an_earlier_state_is_none(tmp_path, started):
    header, path = tmp_path / "size.h", tmp_path / "k.cl"
    path.write_text('#define HEADER "size.h"\n#include HEADER' + STAGED[".cl"])
    request, sizes, counts = request_for(path, "gfx906"), [], []
    clangs.clangs()
    for size in (64, 32, 64, 32):
        header.write_text(f"#define SIZE {size}")
        started.clear()
        sizes.append(build(request).kernels[0].lds)
        counts.append(len(started))
    assert (sizes, counts) == ([256, 128, 256, 128], [1, 1, 0, 0])
    buffered = request.with_text(path.read_text())
    assert (build(buffered).request, started) == (buffered, [])


def test_a_header_that_cannot_be_followed_is_never_taken_for_unchanged(tmp_path):
    text = UNFOLLOWED.format("") + STAGED[".cl"]
    for size in (64, 32):
        (tmp_path / "120.h").write_text(f"#define SIZE {size}")
        assert built(tmp_path / "k.cl", "gfx906", text).kernels[0].lds == 4 * size


def test_builds_in_parallel_stay_apart(tmp_path):
    sizes = (16, 32, 48, 16)
    requests = [request_for(tmp_path / "k.cl", "gfx906", STAGED[".cl"], defines=(f"SIZE={each}",)) for each in sizes]
    with ThreadPoolExecutor(4) as pool:
        assert [each.kernels[0].lds for each in pool.map(build, requests)] == [64, 128, 192, 64]
