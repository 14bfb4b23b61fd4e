"""Kernels and instructions know their file and line."""

import os
import tempfile

import pytest

from tests.cli.running import entries
from tests.compilers.building import STAGED, built
from tests.toolchains import pinned_id
from viewer.compilers.inputs.staging import staged_name
from viewer.compilers.inspection.probes import earlier_code, listing

HEADER = """template <int N> __global__ void
filled(int *p) { *p = N; }
template <> __global__ void filled<2>(int *p) { *p = 0; }
"""
PROGRAM = """#include "sub/filled.h"
__global__ void twin(float *p);
__global__ void twin(float *p) { *p = 1; }
__global__ void __launch_bounds__(64) twin(int *p) { *p = 2; }
namespace inner { __global__ void twin(int *p) { *p = 3; } }
#define MAKE(name) __global__ void name(int *p) { *p = 4; }
MAKE(made)
template __global__ void filled<1>(int *);
"""


@pytest.mark.parametrize("device", ["gfx906", "sm_86"])
def test_overloads_namespaces_and_headers(tmp_path, device):
    (tmp_path / "sub").mkdir()
    (tmp_path / "sub" / "filled.h").write_text(HEADER)
    kernels = built(tmp_path / "k.cu", device, PROGRAM).kernels
    assert {each.name: (each.source_path, each.source_line) for each in kernels} == {
        "twin(float*)": ("k.cu", 3),
        "twin(int*)": ("k.cu", 4),
        "inner::twin(int*)": ("k.cu", 5),
        "made(int*)": ("k.cu", None),
        "void filled<1>(int*)": ("sub/filled.h", 2),
        "void filled<2>(int*)": ("sub/filled.h", 3),
    }


@pytest.mark.parametrize("names", [("a.cl", "b.cl"), ("a/k.cl", "b/k.cl")])
def test_twins_in_two_files_stay_apart(tmp_path, names):
    for name in names:
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text("kernel void init(global int *p) { *p = 0; }")
    found = entries(
        "report", *(tmp_path / name for name in names), "--device", "gfx906", "--compiler", pinned_id("amd")
    )
    assert [(each["source_path"], each["source_line"]) for each in found] == [(name, 1) for name in names]


def test_a_path_starts_at_the_projects_root(tmp_path):
    (tmp_path / ".git").mkdir()
    (kernel,) = built(tmp_path / "src" / "k.cl", "gfx906", STAGED[".cl"], defines=("SIZE=4",)).kernels
    assert (kernel.source_path, kernel.source_line, kernel.source_language) == ("src/k.cl", 2, "opencl")


@pytest.mark.parametrize(
    ("suffix", "device", "instruction"),
    [
        (".cl", "gfx906", "s_barrier"),
        (".hip", "gfx942", "ds_write"),
        (".cu", "sm_86", "BAR.SYNC"),
        (".cl", "sm_86", "STS"),
    ],
)
def test_a_listings_instructions_name_their_header_and_line(tmp_path, suffix, device, instruction):
    folder = "e b" if (os.name, suffix) == ("nt", ".cu") else "é b"  # there, NVRTC reads names in the code page
    header = tmp_path / "Étude проект" / folder / "staged.h"
    header.parent.mkdir(parents=True)
    header.write_text(STAGED[suffix])
    made = built(
        tmp_path / "Étude проект" / f"k{suffix}", device, f'#include "{folder}/staged.h"', defines=("SIZE=256",)
    )
    (found,) = [each for each in listing(made, made.kernels[0]).lines if instruction in each.text]
    assert found.places[0] == (header, 5 if "bar" in instruction.lower() else 4)


@pytest.mark.parametrize("folder", [r"work\2024\new", "/".join(["a long name"] * 12)])
def test_lines_outlast_backslashes_long_paths_and_an_odd_temporary_folder(tmp_path, monkeypatch, folder):
    """NVIDIA's tools double each backslash of a path, and write what is not ASCII in octal."""
    (tmp_path / "José").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "José"))
    path = tmp_path / folder / "k.cu"
    made = built(path, "sm_86", STAGED[".cu"], nvrtc=True, defines=("SIZE=256",))
    for lines in (listing(made, made.kernels[0]).lines, earlier_code(made, made.kernels[0])):
        assert [each.places for each in lines if "bar.sync" in each.text.lower()] == [((path, 5),)]


def test_a_long_path_stays_within_windows_limit_when_it_is_staged(tmp_path):
    source = tmp_path.joinpath(*["проекты"] * 20, "src", "k.cu")
    home = r"C:\Users\a long user name\AppData\Local\Temp\occupancy-viewer-12345678"
    assert len(f"{home}/{staged_name(source, source)}") < 260
    assert staged_name(source.with_name("k.h"), source).endswith("/src/k.h")
