"""Host code never blocks a kernel's numbers, and device code is never altered."""

import pytest

from tests.compilers.building import busy_kernels
from tests.project.projects import CUDA, TEMPLATE, codes, kernels, project, refusal, sizes
from tests.toolchains import pinned_id, require_nvcc
from viewer.compilers.backends.amd import hip_headers
from viewer.compilers.install.offers import Offer
from viewer.project.repair import library_headers

DEVICES = ["gfx90a", "sm_86"]
FIGURES = ("name", "registers", "sgprs", "lds", "scratch", "spills")
PROGRAM = (
    busy_kernels(".cu")
    + TEMPLATE
    + """template <class T> __global__ void deduced(T *p) { *p += 1; }
template <int N> void launcher(float *p /*PARAMETER*/) { staged<N><<<1, 32>>>(p); }
/*GLOBAL*/
void go(int n /*PARAMETER*/) {
  constexpr int wide = 64;
  double *d = nullptr /*VALUE*/;
  /*STATEMENT*/
  if (n /*CONDITION*/) staged<wide><<<1, 64>>>(nullptr /*ARGUMENT*/);
  deduced<<<1, 1>>>(d);
  launcher<8>(nullptr /*ARGUMENT*/);
}
"""
)
BREAKS = {
    "/*PARAMETER*/": ", absent::Tensor t",
    "/*GLOBAL*/": "Communicator world;\nstruct Plan { Communicator c; void run() {} };",
    "/*VALUE*/": "+ absent_size()",
    "/*STATEMENT*/": "auto timer = Timer(); timer.stop();",
    "/*CONDITION*/": "&& absent_ready()",
    "/*ARGUMENT*/": "+ absent_offset",
}


@pytest.mark.parametrize("device", DEVICES)
def test_counts_equal_those_of_the_unaltered_build(tmp_path, device):
    broken = "#include <absent/library.h>\n" + PROGRAM
    for mark, text in BREAKS.items():
        broken = broken.replace(mark, text)
    project(tmp_path, {"whole.cu": PROGRAM, "broken.cu": broken})
    whole, mended = (kernels(tmp_path / name, device) for name in ("whole.cu", "broken.cu"))
    assert len(whole) == 5
    assert sorted(str([each[name] for name in FIGURES]) for each in mended) == sorted(
        str([each[name] for name in FIGURES]) for each in whole
    )
    assert {"headers-empty", "host-code-left-out"} <= set(codes(mended[0]))
    assert "built without" not in mended[0]["verdict"]
    assert (tmp_path / "broken.cu").read_text() == broken


@pytest.mark.parametrize("device", DEVICES)
def test_host_code_in_a_header(tmp_path, device):
    files = {"timer.h": "#pragma once\ninline void tick() { absent(); }", "k.cu": '#include "timer.h"\n' + CUDA}
    (entry,) = kernels(project(tmp_path, files) / "k.cu", device, "-D", "SIZE=4")
    assert "Host code that does not compile was left out, at timer.h:2." in entry["notes"]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "text",
    [
        "__global__ void k(int *p) { *p = 1; absent(p); }",
        "#define BOTH __host__ __device__\nBOTH int f() { absent(); return 1; }\n"
        "__global__ void k(int *p) { *p = f(); }",
        "struct P { int a;\nAbsent b; };\n__global__ void k(P *p) { p[threadIdx.x].a = 1; }",
        "struct In { Absent b; };\nstruct P { int a; In in; };\n__global__ void k(P *p) { p[threadIdx.x].a = 1; }",
        "const int n = absent;\n__global__ void k(int *p) { *p = n; }",
        "#define J(a, b) a##b\nJ(__dev, ice__) void f(int *p) {\n absent(p);\n}\n__global__ void k(int *p) { f(p); }",
    ],
)
def test_what_device_code_uses_stays_an_error(tmp_path, device, text):
    error = refusal(project(tmp_path, {"k.cu": '#include "gone.h"\n' + text}) / "k.cu", device)
    assert "bsent" in error and "Not found: gone.h" in error


def test_a_statement_in_a_lambda_that_a_kernel_runs_is_not_left_out(tmp_path):
    text = """template <class F> __global__ void run(F f) { f(); }
void go(int *p) { run<<<1, 1>>>([=] {
  *p = 1;
  absent(p);
}); }"""
    assert "absent" in refusal(project(tmp_path, {"k.hip": text}) / "k.hip")


@pytest.mark.parametrize("device", DEVICES)
def test_a_missing_header_that_may_set_a_macro_is_in_the_verdict(tmp_path, device):
    text = '#include "tuning.h"\n#ifndef SIZE\n#define SIZE 4\n#endif\n' + CUDA
    (entry,) = kernels(project(tmp_path, {"k.cu": text}) / "k.cu", device)
    assert "built without tuning.h" in entry["verdict"]


def test_an_instance_that_cannot_be_kept_is_named(tmp_path):
    text = "template <class T> __global__ void fill(T *p) { *p = 1; }\n"
    text += "void a(int *p) { fill<<<1, 1>>>(p); }\nvoid b() { fill<<<1, 1>>>(absent()); }"
    (entry,) = kernels(project(tmp_path, {"k.hip": text}) / "k.hip")
    assert {"code": "instances-lost", "arguments": {"templates": "fill", "offer": ""}} in entry["note_codes"]


def test_the_cuda_libraries_headers_are_the_real_ones(tmp_path):
    text = "#include <cublas_v2.h>\n#include <curand_kernel.h>\n__global__ void k(curandState *s) { curand(s); }"
    (entry,) = kernels(project(tmp_path, {"k.cu": text}) / "k.cu", "sm_86")
    assert entry["notes"] == []


def test_flags_that_the_source_needs_are_added(tmp_path):
    require_nvcc()
    text = "template <class F> __global__ void run(F f) { f(); }\n"
    text += "void go(int *p) { run<<<1, 1>>>([=] __device__ { *p = 1; }); }"
    assert "--extended-lambda" in kernels(project(tmp_path, {"k.cu": text}) / "k.cu", "sm_86")[0]["compiler_flags"]
    text = "consteval int size() { return 8; }\n" + CUDA.replace("SIZE", "size()")
    assert sizes(project(tmp_path, {"k.hip": text}) / "k.hip") == [8]


def test_torchs_headers_are_offered_where_a_kernel_needs_them_and_used_where_the_machine_has_them(
    tmp_path, monkeypatch
):
    text = "#include <torch/extension.h>\n" + CUDA.replace("SIZE", "sizeof(at::Half)")
    path = project(tmp_path / "app", {"k.cu": text}) / "k.cu"
    real_prefix = Offer.prefix
    monkeypatch.setattr(
        Offer, "prefix", property(lambda o: tmp_path / "none" if o.vendor == "pytorch" else real_prefix.fget(o))
    )
    monkeypatch.setattr(library_headers, "site_packages", lambda: [tmp_path / "site"])
    assert "doctor --install torch-headers" in refusal(path, "sm_86")
    project(
        tmp_path,
        {
            "site/torch/include/ATen/x.h": "",
            "site/torch/include/torch/types.h": "#pragma once\nnamespace at { using Half = short; }",
        },
    )
    assert sizes(path, "sm_86") == [2]
    for condition in ("ifdef", "ifndef"):  # as PyTorch builds an extension, and as a project that undoes that
        path.write_text(f"{text}#{condition} __CUDA_NO_HALF_OPERATORS__\n__device__ Absent a;\n#endif")
        assert sizes(path, "sm_86") == [2]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    ("member", "kernel"),
    [
        ("Request *pending;", "template <class T> __global__ void any(T *p) {}"),
        ("Request pending;", "template <unsigned int N, bool B = false> __global__ void sized() {}"),
    ],
)
def test_a_member_of_a_hosts_struct_has_an_unknown_type(tmp_path, device, member, kernel):
    text = f"#include <absent.h>\nstruct Matrix {{ float *values;\n{member}\n}};\n{kernel}\n{TEMPLATE}"
    text += "void go(Matrix &m) { staged<8><<<1, 32>>>(m.values); }"
    assert sizes(project(tmp_path, {"k.cu": text}) / "k.cu", device) == [8]


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("method", ["", "__device__ float get() { return a; }"])
def test_a_member_stays_where_a_kernel_may_deduce_its_struct(tmp_path, device, method):
    text = f"struct Pack {{ float a;\nAbsent b;\n{method} }};\n"
    text += "template <class T> __global__ void copy(T *p) { p[0] = p[1]; }\nvoid go(Pack *p) { copy<<<1, 1>>>(p); }"
    assert "Absent" in refusal(project(tmp_path, {"k.cu": text}) / "k.cu", device)


def test_the_machines_hip_headers_are_used_unless_they_are_too_old(tmp_path, monkeypatch):
    runtime = "#define SIZE 16\n#define __global__ __attribute__((global))\n#define __shared__ __attribute__((shared))"
    text = "#include <vector>\n#ifndef SIZE\n#define SIZE 8\n#endif\n"
    text += "__global__ void k(int *p) { __shared__ volatile int t[SIZE]; t[p[0]] = 1; p[1] = t[p[2]]; }"
    path = project(tmp_path / "app", {"k.hip": text}) / "k.hip"
    monkeypatch.setattr(hip_headers, "SYSTEM_HOMES", ())
    for major, size in ((5, 8), (6, 16)):
        version = f"#define HIP_VERSION_MAJOR {major}\n#define HIP_VERSION_MINOR 2\n"
        files = {"include/hip/hip_runtime.h": runtime, "include/hip/hip_version.h": version}
        monkeypatch.setenv("HIP_PATH", str(project(tmp_path / f"hip{major}", files)))
        assert sizes(path) == [size]
    path.write_text("#include <hip/hip_fp8.h>\n" + text)
    assert sizes(path) == [8]


@pytest.mark.parametrize("device", DEVICES)
def test_host_code_in_a_header_that_is_reached_from_beside_an_include_folder(tmp_path, device):
    files = {
        "app/deep/k.cu": '#include "../common/timer.h"\n' + CUDA,
        "lib/include/other.h": "",
        "lib/common/timer.h": "#pragma once\ninline void tick() { absent(); }",
    }
    path = project(tmp_path, files) / "app/deep/k.cu"
    assert sizes(path, device, "-D", "SIZE=4", "-I", tmp_path / "lib/include") == [4]


@pytest.mark.parametrize("nvrtc", [False, True])
def test_a_call_into_another_file_leaves_the_other_kernels_their_figures(tmp_path, nvrtc):
    text = "extern __device__ float far(float);\n__global__ void calling(float *p) { *p = far(*p); }\n" + CUDA
    options = ("-D", "SIZE=4", "--compiler", pinned_id("nvidia", nvrtc=nvrtc))
    found = kernels(project(tmp_path, {"k.cu": text}) / "k.cu", "sm_86", *options)
    by_name = {each["name"].partition("(")[0]: each for each in found}
    assert by_name["staged"]["lds"] == 16 and by_name["staged"]["registers"]
    assert by_name["calling"]["registers"] is None and "unresolved-call" in codes(by_name["calling"])


def test_a_texture_reference_is_explained(tmp_path):
    text = "texture<float, 1> image;\n__global__ void k(float *p) { *p = tex1Dfetch(image, 0); }"
    assert "CUDA 12 removed texture references" in refusal(project(tmp_path, {"k.cu": text}) / "k.cu", "sm_86")
