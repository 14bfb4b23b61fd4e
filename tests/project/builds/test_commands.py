"""A command means what its compiler takes it to mean: each is really run, and our figures must be its figures."""

import json
import shlex
import subprocess

import pytest

from tests.cli.running import entries
from tests.project.projects import kernels, on, project
from tests.toolchains import amd_clang, amd_hip_flags, amd_program, nvidia_program, pinned_id, require_nvcc

SOURCE = """#ifndef ROWS
#define ROWS 2
#endif
#if __CUDA_ARCH__ >= 800 || defined(FAST)
#define STAGES 3
#else
#define STAGES 1
#endif
__device__ __attribute__((noinline)) float far(float x) { return x / (x + 3); }
__global__ void stage(float **from, float *p, char *c) {
  __shared__ float rows[STAGES * ROWS * 64];
  float r[24];
  for (int i = 0; i < 24; i++) r[i] = sinf(*from[threadIdx.x * 24 + i]) / p[i] + (c[i] < 0);
  rows[threadIdx.x] = far(p[0]);
  __syncthreads();
  for (int i = 0; i < 24; i++) p[i] = r[23 - i] * r[(i + 5) % 24] + rows[(int)p[1]];
}
"""
FIGURES = ("registers", "sgprs", "lds", "scratch", "code_size")


def figures(listed):
    return [[each[name] for name in FIGURES] for each in listed]


def ours(folder, command, name, device):
    project(
        folder,
        {name: SOURCE, "compile_commands.json": json.dumps([{"directory": ".", "file": name, "command": command}])},
    )
    found = kernels(folder / name, device)
    assert [each["code"] for entry in found for each in entry["note_codes"] if each["code"] == "flags-dropped"] == []
    return figures(found)


@pytest.mark.parametrize(
    "flags",
    [
        "-arch=sm_86 -DA=1,ROWS=8",
        "-gencode arch=compute_75,code=sm_86",
        "--gpu-architecture compute_75 --gpu-code sm_86",
        "-arch=sm_86 --use_fast_math --maxrregcount 32 -Xcompiler -fPIC,-DROWS=4",
        "-arch=sm_86 -G -dopt on",
        "-arch=sm_86 -Xptxas --opt-level,1 -g -t 2",
        "-arch=sm_86 -Xcicc -O1",
        "-arch=sm_86 --prec-div false --ftz=true -fmad=false -Xcompiler=-funsigned-char",
    ],
)
def test_nvcc(tmp_path, flags):
    require_nvcc()
    found = ours(tmp_path, f"nvcc {flags} -c k.cu", "k.cu", "sm_86")
    subprocess.run([nvidia_program("nvcc"), *shlex.split(flags), "-cubin", "k.cu"], cwd=tmp_path, check=True)
    assert found == figures(entries("report", tmp_path / "k.cubin"))


@pytest.mark.parametrize(
    ("compiler", "flags", "device"),
    [
        ("clang++ -x hip", "--offload-arch=gfx90a", "gfx90a"),
        ("hipcc", "--offload-arch=gfx90a:xnack-", "gfx90a"),
        ("hipcc", "--offload-arch=gfx11-generic -mcode-object-version=6", "gfx1100"),
        ("hipcc", "--offload-arch=gfx90a -O2 -ffast-math -mllvm --lsr-drop-solution=1", "gfx90a"),
        ("hipcc", "--offload-arch=gfx1100 -mwavefrontsize64 -fno-unroll-loops -DFAST", "gfx1100"),
    ],
)
def test_clang(tmp_path, compiler, flags, device):
    found = ours(tmp_path, f"{compiler} {flags} -c k.hip", "k.hip", device)
    start = [*amd_clang(), *(each for each in amd_hip_flags() if not each.startswith("-O")), "-mcode-object-version=5"]
    level = ["-O3"] if compiler == "hipcc" else []
    subprocess.run(
        [*start, *level, *shlex.split(flags), "-S", "-Xclang", "-emit-obj", "k.hip", "-o", "k.o"],
        cwd=tmp_path,
        check=True,
    )
    assert found == figures(entries("report", tmp_path / "k.o"))


def test_nvrtc_gets_none_of_the_options_that_only_nvcc_has(tmp_path):
    flags = "-O3 --expt-relaxed-constexpr --extended-lambda -Xcompiler /DROWS=4"
    project(tmp_path, {"k.cu": SOURCE, "Makefile": f"k: k.cu\n\tnvcc {flags} $<"})
    (entry,) = entries("report", tmp_path / "k.cu", "--device", "sm_86", "--compiler", pinned_id("nvidia", nvrtc=True))
    assert entry["lds"] == 3 * 4 * 64 * 4


def test_the_users_cap_wins_over_the_projects(tmp_path):
    project(tmp_path, {"k.cu": SOURCE, "Makefile": "k: k.cu\n\tnvcc -maxrregcount=40 $<"})
    assert kernels(tmp_path / "k.cu", "sm_86", "--max-registers", 32)[0]["registers"] <= 32


CALLER = (
    "__device__ float shade(float x);\n__global__ void trace(float *v) { v[threadIdx.x] = shade(v[threadIdx.x]); }\n"
)
CALLED = (
    "extern __device__ int step;\n"
    "__device__ float shade(float x) { __shared__ float p[1000]; p[threadIdx.x] = x; "
    "__syncthreads(); return p[(int)x * step]; }\n"
)
UNITS = {"trace.cu": CALLER, "shade.cu": CALLED, "step.cu": "__device__ int step = 2;\n"}


@pytest.mark.parametrize("flags", ["-rdc=true", "-rdc=true -dlto"])
def test_nvccs_units_are_linked(tmp_path, flags):
    require_nvcc()
    project(tmp_path, UNITS | {"Makefile": f"app: {' '.join(UNITS)}\n\tnvcc {flags} -arch=sm_86 $^"})
    (entry,) = entries("report", tmp_path / "trace.cu", *on("sm_86"))
    assert (entry["lds"], entry["build_is_certain"]) == (4000, True)
    if "-dlto" in flags:  # which inlines the call
        assert entry["registers"] < 24
        return
    nvcc = [nvidia_program("nvcc"), "-arch=sm_86", "-rdc=true", "-cubin"]
    subprocess.run([*nvcc, *UNITS], cwd=tmp_path, check=True)
    cubins = [each.replace(".cu", ".cubin") for each in UNITS]
    subprocess.run([nvidia_program("nvlink"), "-arch=sm_86", *cubins, "-o", "app.cubin"], cwd=tmp_path, check=True)
    assert figures([entry]) == figures(entries("report", tmp_path / "app.cubin"))


def test_nvrtc_links_units_and_builds_for_the_virtual_target(tmp_path):
    host = "#if __CUDA_ARCH__ != 750\n#error\n#endif\nint main() { float *p; cudaMalloc(&p, 4); trace<<<1, 64>>>(p); }"
    rule = f"app: {' '.join(UNITS)}\n\tnvcc -rdc=true -gencode arch=compute_75,code=sm_86 $^"
    project(tmp_path, UNITS | {"trace.cu": CALLER + host, "Makefile": rule})
    (entry,) = kernels(tmp_path / "trace.cu", "sm_86", "--compiler", pinned_id("nvidia", nvrtc=True))
    assert (entry["lds"], entry["build_is_certain"]) == (4000, True)


def test_hips_units_are_linked_as_if_they_were_one(tmp_path):
    amd_program("llvm-link")
    project(tmp_path / "apart", UNITS | {"Makefile": f"app: {' '.join(UNITS)}\n\thipcc -fgpu-rdc $^"})
    project(tmp_path / "one", {"trace.cu": "".join(UNITS.values())})
    (apart,), (one,) = (kernels(tmp_path / each / "trace.cu", "gfx90a") for each in ("apart", "one"))
    assert (apart["lds"], apart["registers"], apart["scratch"]) == (4000, one["registers"], 0)
