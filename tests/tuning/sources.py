"""Kernels for the tuning tests, and building them with the pinned compilers."""

from pathlib import Path

from tests.toolchains import pinned_id, request_of, require
from viewer.compilers.build import build
from viewer.model.kernels.launches import with_launch
from viewer.model.occupancy.result import occupancy
from viewer.storage.devices import find_device
from viewer.storage.folders import resource

EXAMPLES = resource("examples", "kernels")

# Valid as CUDA and as HIP. `powers` keeps DEGREE sums live, and `pick` has an array that it indexes at run time.
TWO_KERNELS = """\
#ifndef DEGREE
#define DEGREE 90
#endif
extern "C" __global__ void /*ATTRIBUTE*/ powers(const float *in, float *out, int length)
{
    float sum[DEGREE] = {};
    for (int t = 0; t < length; t++) {
        float power = 1.0f, sample = in[t * 4096 + threadIdx.x];
#pragma unroll
        for (int i = 0; i < DEGREE; i++)
            sum[i] += power *= sample;
    }
#pragma unroll
    for (int i = 0; i < DEGREE; i++)
        out[i * 4096 + threadIdx.x] = sum[i];
}

template <int SIZE> __global__ void pick(const int *in, int *out, int length)
{
    int seen[SIZE] = {};
    for (int t = 0; t < length; t++)
        seen[in[t * 4096 + threadIdx.x] % SIZE] += t;
    out[threadIdx.x] = seen[length % SIZE];
}
template __global__ void pick<100>(const int *, int *, int);
"""


def request_for(path, device, text=None, **options):
    gpu = find_device(device)
    vendor = gpu.family.vendor.lower()
    compiler = pinned_id(vendor, nvrtc=True) if Path(path).suffix == ".cu" else require(vendor).id  # NVRTC is quicker
    return request_of(path, gpu, text, {"compiler": compiler, **options})


def two_kernels(device, attribute="", **options):
    return request_for("two.cu", device, TWO_KERNELS.replace("/*ATTRIBUTE*/", attribute), **options)


def kernel_of(request, name="", group_size=256):
    made = build(request)
    assert made.error is None
    (kernel,) = [each for each in made.kernels if each.name == name] or [
        each for each in made.kernels if name in each.name
    ]
    return with_launch(kernel, group_size)


def waves(kernel):
    return occupancy(kernel).waves_per_cu
