"""Kernels and shorthands that the compiler tests share."""

from pathlib import Path

import psutil

from tests.toolchains import pinned_id, request_of, require, require_libclc
from viewer.compilers.build import build
from viewer.compilers.inspection.probes import listing
from viewer.storage.devices import find_device

# LDS is 4 bytes times SIZE, so a result shows which SIZE the compiler saw.
STAGED = {
    ".cl": """
__kernel void staged(__global float *data) {
    __local float stage[SIZE];
    stage[get_local_id(0)] = data[get_global_id(0)];
    barrier(CLK_LOCAL_MEM_FENCE);
    data[get_global_id(0)] = stage[SIZE - 1 - get_local_id(0)];
}
""",
    ".cu": """
extern "C" __global__ void staged(float *data) {
    __shared__ float stage[SIZE];
    stage[threadIdx.x] = data[threadIdx.x];
    __syncthreads();
    data[threadIdx.x] = stage[SIZE - 1 - threadIdx.x];
}
""",
}
STAGED[".hip"] = STAGED[".cu"]
# Includes 120.h from a folder, which only the compiler can tell.
UNFOLLOWED = "#define Q(x) #x\n#define NAME(x) Q(x)\n#include NAME({}__OPENCL_C_VERSION__.h)\n"

_BUSY = """
    float sums[90];
    _Pragma("unroll") for (int i = 0; i < 90; i++) sums[i] = data[id + 64 * i];
    for (int round = 0; round < rounds; round++) {
        _Pragma("unroll") for (int i = 0; i < 90; i++) sums[i] = sums[i] * sums[(i + 7) % 90] + round;
    }
    _Pragma("unroll") for (int i = 0; i < 90; i++) data[id + 64 * i] = sums[i];
"""


def busy_kernels(suffix, first_attribute=""):
    """`first` and `second`, each with 90 values live through a loop."""
    if suffix == ".cl":
        head = "{} void {}(__global float *data, int rounds) {{ int id = get_global_id(0);"
        starts = (f"__kernel {first_attribute}", "kernel")
    else:
        head = "{} void {}(float *data, int rounds) {{ int id = threadIdx.x;"
        starts = (f"__global__ {first_attribute}", "__global__")
    return "".join(head.format(*each) + _BUSY + "}\n" for each in zip(starts, ("first", "second"), strict=True))


def request_for(path, device, text=None, nvrtc=False, **options):
    """With the pinned compiler, unless the options name another."""
    path, device = Path(path), device and find_device(device)
    if device and path.suffix == ".cl" and device.family.isa != "amdgcn":
        pinned_id("amd")
        require_libclc()
    if "compiler" not in options:
        old = device.target.startswith("sm_") and int(device.target[3:]) < 75
        vendor, is_cuda = device.family.vendor.lower(), path.suffix not in (".ptx", ".cl")
        options["compiler"] = pinned_id(vendor, int(old), nvrtc) if is_cuda else require(vendor, int(old)).id
    return request_of(path, device, text, options)


def built(path, device, text=None, **options):
    result = build(request_for(path, device, text, **options))
    assert result.error is None, result.log
    return result


def refused(path, device, text=None, **options):
    result = build(request_for(path, device, text, **options))
    assert not result.kernels
    assert result.error.startswith(str(path))
    assert "\n" not in result.error
    return result


def figures(kernel):
    return kernel.registers, kernel.agprs, kernel.sgprs, kernel.lds, kernel.scratch, kernel.spills


def notes(kernel):
    return " ".join(kernel.notes)


def working_in(folder):
    """The live processes whose working folder lies in `folder`."""
    return [each for each in psutil.process_iter(["cwd"]) if (each.info["cwd"] or "").startswith(str(folder))]


def assembly(made):
    return "\n".join(line.text for line in listing(made, made.kernels[0]).lines)
