"""HIP on a machine with no ROCm."""

import pytest

from tests.compilers.building import STAGED, assembly, built, figures, request_for
from tests.reference import make_link
from tests.toolchains import require
from viewer.compilers.backends.amd import hip_headers
from viewer.compilers.build import build
from viewer.compilers.install import toolchain
from viewer.compilers.install.offers import MissingCompilerError

CURRENT = """
#include <hip/hip_bf16.h>
#include <hip/hip_cooperative_groups.h>
#include <hip/hip_ext.h>
#include <vector>
__global__ void k(const __hip_bfloat16 *in, float *out) {
    auto tile = cooperative_groups::tiled_partition<16>(cooperative_groups::this_thread_block());
    const float own = std::max(__bfloat162float(in[threadIdx.x]), 0.f);
    __syncwarp();
    out[threadIdx.x] = tile.shfl_down(own, 1) + tile.ballot(own > 1);
}
void go(const __hip_bfloat16 *in, std::vector<float> &out, hipEvent_t event) {
    hipExtLaunchKernelGGL(k, dim3(8), dim3(384), 0, 0, event, event, 0, in, out.data());
}
"""


@pytest.fixture(autouse=True)
def no_hip_of_the_machines(monkeypatch):
    monkeypatch.setattr(hip_headers, "machines_hip_headers", lambda: None)


def codes(made):
    return [each.code for each in made.kernels[0].notes]


def test_current_hip_builds_alike_with_and_without_a_host_compiler(tmp_path, monkeypatch):
    hosted = built(tmp_path / "hosted.hip", "gfx942", CURRENT)
    monkeypatch.setattr(toolchain, "host_compiler", lambda: None)
    bare = built(tmp_path / "bare.hip", "gfx942", CURRENT)
    assert (figures(bare.kernels[0]), codes(bare)) == (figures(hosted.kernels[0]), [])
    assert not [each for each in bare.dependencies if each.is_relative_to("/usr")]


def test_waves_of_64_threads_on_rdna(tmp_path):
    text = CURRENT + "static_assert(warpSize == 64);"
    assert built(tmp_path / "k.hip", "gfx1100", text, wave_size=64).kernels[0].wave_size == 64


def test_a_project_may_define_what_later_releases_add(tmp_path):
    own = (
        "#include <vector>\n__device__ void __syncwarp() { __shared__ volatile int mark[4]; mark[threadIdx.x] = 1; }\n"
    )
    assert built(tmp_path / "k.hip", "gfx942", own + "__global__ void k() { __syncwarp(); }").kernels[0].lds == 16


@pytest.mark.parametrize(
    ("device", "name", "in_hardware", "notes"),
    [
        ("gfx942", "e4m3_fnuz", True, []),
        ("gfx950", "e4m3", True, ["fp8-stand-in"]),
        ("gfx1201", "e4m3", True, ["fp8-stand-in"]),
        ("gfx90a", "e4m3", False, ["fp8-stand-in"]),
    ],
)
def test_8_bit_floats(tmp_path, device, name, in_hardware, notes):
    text = f"#include <hip/hip_fp8.h>\n__global__ void k(float *in, __hip_fp8_{name} *out) {{ *out = *in; }}"
    made = built(tmp_path / "k.hip", device, text)
    assert ("v_cvt_pk_fp8_f32" in assembly(made), codes(made)) == (in_hardware, notes)


def test_a_source_that_tests_the_version_is_told_which_it_got(tmp_path):
    made = built(tmp_path / "k.hip", "gfx942", "#define SIZE HIP_VERSION_MAJOR\n" + STAGED[".hip"])
    assert (made.kernels[0].lds, codes(made)) == (4 * 6, ["hip-version"])


def test_cuda_gets_hips_interface_under_its_own_names(tmp_path):
    text = """#include <cuda_bf16.h>
    __global__ void cudaWiden(const __nv_bfloat16 *in, half *out) { *out = __float2half(__bfloat162float(*in)); }
    void go(__nv_bfloat16 *in, half *out, cudaGraph_t *graph, cudaDeviceProp *gpu) {
        cudaGraphCreate(graph, 0);
        cudaHostAlloc(&in, gpu->warpSize, cudaHostAllocDefault);
        cudaFuncSetAttribute(cudaWiden, cudaFuncAttributeMaxDynamicSharedMemorySize, 1024);
        cudaWiden<<<1, 64>>>(in, out);
    }"""
    assert built(tmp_path / "k.cu", "gfx942", text).kernels[0].name.startswith("cudaWiden(")


def test_the_headers_are_offered_only_when_device_code_needs_more_than_clang_has(tmp_path, monkeypatch):
    clang, headers, source = require("amd").prefix, require("hip").prefix, tmp_path / "k.hip"
    alone = request_for(source, "gfx942", "#include <hip/hip_fp16.h>\n" + STAGED[".hip"], defines=("SIZE=4",))
    with_library = request_for(source, "gfx942", "__global__ void k(int *p) { *p = std::max(p[1], p[2]); }")
    (tmp_path / "cache" / "compilers").mkdir(parents=True)
    make_link(tmp_path / "cache" / "compilers" / clang.name, clang)
    monkeypatch.setenv("OCCUPANCY_VIEWER_CACHE", str(tmp_path / "cache"))
    assert build(alone).kernels[0].lds == 16
    with pytest.raises(MissingCompilerError, match="needs the headers of HIP"):
        build(with_library)
    make_link(tmp_path / "cache" / "compilers" / headers.name, headers)
    assert build(with_library).kernels
