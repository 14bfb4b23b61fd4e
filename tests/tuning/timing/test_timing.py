"""Timing by the user's command, and the generated benchmark on PoCL."""

import os
import random

import pytest

from tests.cli.running import command, entries, python
from tests.project.projects import CUDA, OPENCL, on, project
from tests.reference import make_link
from tests.toolchains import nvidia_program, require_pocl
from viewer.tuning.timing.runs import Timing, nanoseconds_in, ratio

# On an MI300X, groups of 256 get 8, 16 and 32 waves at these sizes.
SIZES = ("-DSIZE=8192", "--over", "SIZE=4096,2048,1024", "--group-size", 256)
START = """import os, re, sys, json
flags, source = os.environ["OCCUPANCY_FLAGS"], open(os.environ["OCCUPANCY_SOURCE"]).read()
size = int((re.findall(r"SIZE=(\\d+)", flags) or [0])[-1])
"""


def timed(folder, script, *more, name="k.cl", device="gfx942"):
    project(folder, {"k.cl": OPENCL, "k.cu": CUDA, "bench.py": START + script})
    return entries("tune", folder / name, *on(device), "--run", python(folder / "bench.py"), "--runs", 4, *more)


@pytest.mark.parametrize(
    ("output", "expected"),
    [
        ("time: 9 s\ntime: 1.23 ms\ndone", 1_230_000),
        ("Time : 1,5µs\r\n", 1500),
        ("time: 1,234.5 ns", 1234.5),
        ("time: 1.234,5 US", 1_234_500),
        ("time: 2e-3 s", 2_000_000),
        ("time: 1,234 ms", "comma"),
        ("time: 0 ms", "above zero"),
        ("time: 1.2.3 ms", "above zero"),
        ("compile time: 3 s\ntime: 12", "no line"),
    ],
)
def test_the_time_is_the_last_line_that_gives_one(output, expected):
    found = nanoseconds_in(output)
    assert expected in found if isinstance(expected, str) else found == pytest.approx(expected)


def test_noise_is_seldom_called_a_difference_and_a_clear_one_always_is():
    seeded = random.Random(1)

    def runs(middle):
        return Timing(tuple(seeded.gauss(middle, 5) for _ in range(5)))

    assert sum(ratio(runs(100), runs(100)) != 1 for _ in range(1000)) < 50
    assert all(ratio(runs(100), runs(70)) < 1 for _ in range(200))


def test_runs_are_interleaved_and_give_the_median(tmp_path):
    log = tmp_path / "log"
    script = f"""open({str(log)!r}, "a").write(f"{{size}} ")
nth = open({str(log)!r}).read().split().count(str(size))
print("device: AMD Instinct MI300X"); print("time:", (size if size < 4096 else 5000) + [0, 1, 2, 3, 90][nth], "ns")"""
    found = timed(tmp_path, script, *SIZES)
    assert log.read_text().split() == ["8192", "4096", "2048", "2048", "4096", "8192"] * 2
    assert [(each["measured_ns"], each["spread_ns"]) for each in found] == [(5002.5, 89), (5002.5, 89), (2050.5, 89)]
    assert [each["time_ratio"] for each in found] == [None, 1, pytest.approx(2050.5 / 5002.5)]
    assert (found[2]["measured_on"], "say nothing about" in found[0]["conclusion"]) == ("AMD Instinct MI300X", False)


def test_a_rejected_build_gives_way_to_the_next_and_a_silent_one_is_untimed(tmp_path):
    script = 'size == 2048 and sys.exit("wrong sum"); size == 4096 or print("time: 1 ms")'
    found = timed(tmp_path, script, *SIZES)
    assert [(each["build"], each["measured_ns"]) for each in found] == [
        ("unchanged", 1e6),
        ("SIZE=4096", None),
        ("SIZE=1024", 1e6),
    ]
    assert "Rejected (SIZE=2048): the command ended with status 1: wrong sum." in found[0]["conclusion"]
    assert any("untimed: the command printed no line" in each for each in found[1]["warnings"])


def test_a_command_that_hangs_is_stopped(tmp_path):
    (entry,) = timed(tmp_path, "import time; time.sleep(60)", "-DSIZE=64", "--time-limit", 1)
    assert (entry["measured_ns"], "did not finish within 1 seconds" in entry["conclusion"]) == (None, True)


def test_the_copy_has_the_changed_header_where_an_include_finds_it(tmp_path):
    files = {"src/k.cl": f'#include "size.h"\n{OPENCL}', "in c/size.h": "#define SIZE 8192\n"}
    script = """import os, shlex, pathlib
folders = [pathlib.Path(each[2:], "size.h") for each in shlex.split(os.environ["OCCUPANCY_FLAGS"])]
print("time:", next(filter(os.path.exists, folders)).read_text().split()[-1], "ns")"""
    project(tmp_path, files | {"bench.py": script})
    options = ("--over", "SIZE=2048", "--runs", 4, "--run", python(tmp_path / "bench.py"))
    found = entries("tune", tmp_path / "src/k.cl", *on("gfx942"), *options)
    assert [each["measured_ns"] for each in found] == [8192, 2048]
    assert (tmp_path / "in c/size.h").read_text() == files["in c/size.h"]


PADDING = 'padding = int((re.findall(r"hold_down\\[(\\d+)\\];", source) or [0])[0])\n'


@pytest.mark.parametrize(
    ("time", "conclusion"),
    [("1000", "no measurable difference, so more waves are unlikely to help"), ("1000 + padding", "may help")],
)
def test_the_curve_says_whether_half_the_waves_cost_time(tmp_path, time, conclusion):
    found = timed(tmp_path, f"{PADDING}print('time:', {time}, 'ns')", "--curve", "-DSIZE=4096", "--group-size", 256)
    assert [each["waves_per_cu"] for each in found] == [16, 12, 8, 4]
    assert ("from 16 to 8 waves" in found[0]["conclusion"], conclusion in found[0]["conclusion"]) == (True, True)


def test_padding_past_the_static_limit_counts_only_if_the_command_adds_it(tmp_path):
    arguments = ("--curve", "-DSIZE=12000", "--group-size", 256)
    adds = "print('extra lds:', os.environ['OCCUPANCY_EXTRA_LDS']);"
    ignoring, adding = (
        timed(tmp_path, f"{start} print('time: 1 ms')".strip(), *arguments, name="k.cu", device="sm_80")
        for start in ("", adds)
    )
    assert [each["waves_per_cu"] for each in adding] == [24, 16, 8]
    assert [[each["measured_ns"] for each in found] for found in (ignoring, adding)] == [[1e6, None, None], [1e6] * 3]


# A tile of 1,024 gives the same sums with 16 times the work. One of 4,096 gives other sums.
WORK = """typedef float real;
kernel void work(global const real *in, global real *out, local float *spare, const uint scale, float4 shift) {
  local float tile[SIZE];
  for (int i = get_local_id(0); i < SIZE; i += get_local_size(0)) tile[i] = 0;
  spare[get_local_id(0)] = in[get_global_id(0)];
  barrier(CLK_LOCAL_MEM_FENCE);
  float x = spare[get_local_id(0) ^ 1];
  for (int i = 0; i < (SIZE == 1024 ? 320 : 20); i++) x = x * scale + tile[(i + get_local_id(0)) % SIZE];
  out[get_global_id(0)] = x + shift.w + (SIZE == 4096);
}
"""


def test_the_generated_benchmark_finds_the_slow_build_and_the_wrong_one_on_pocl(tmp_path, monkeypatch):
    pocl = require_pocl()
    monkeypatch.setenv("PYOPENCL_CTX", "portable")
    script = tmp_path / "bench.py"
    options = (
        "tune",
        project(tmp_path, {"k.cl": WORK}) / "k.cl",
        *on("gfx942"),
        "-DSIZE=8192",
        "--launch=work=128,512",
    )
    assert command(*options, "--write-benchmark", script).status == 0
    assert "exists already" in command(*options, "--write-benchmark", script).err
    first, slow = entries(*options, "--over", "SIZE=4096,1024", "--runs", 4, "--run", python(script))
    assert (slow["build"], slow["measured_on"], slow["measured_ns"] > first["measured_ns"]) == (
        "SIZE=1024",
        pocl.name,
        True,
    )
    assert "Rejected (SIZE=4096): the command ended with status 1: out differs" in first["conclusion"]
    assert "may say nothing about" in first["conclusion"]


@pytest.mark.skipif(os.name == "nt", reason="the manual's command is for a POSIX shell")
def test_the_manuals_command_compiles_the_build_that_is_shown(tmp_path):
    text = '#include "scale.h"\n__global__ void waves(float *p) {\n__shared__ CELL t[ROWS]; float r[ROWS * 8];\n'
    text += (
        "for (int i = 0; i < ROWS * 8; i++) r[i] = sinf(p[i]) / p[i + SCALE]; t[threadIdx.x] = p[0]; __syncthreads();\n"
    )
    text += "for (int i = 0; i < ROWS * 8; i++) p[i] = r[ROWS * 8 - 1 - i] * t[(int)p[1]]; }\n"
    settings = "flags = \"--use_fast_math -maxrregcount=40 -std=c++20 -I'my headers' -D'CELL=unsigned int'\""
    folder = project(
        tmp_path / "my project", {"k.cu": text, "my headers/scale.h": "#define SCALE 3", "occupancy.toml": settings}
    )
    log = tmp_path / "log"
    run = (
        f'{nvidia_program("nvcc")} -arch=sm_86 $OCCUPANCY_FLAGS "$OCCUPANCY_SOURCE" -cubin -o {log} && echo time: 1 ms'
    )
    (row,) = entries(
        "tune", folder / "k.cu", *on("sm_86"), "-D", "ROWS=(4*2)", "--budget", 2, "--run", run, "--runs", 4
    )[:1]
    assert (row["measured_ns"], row["error"]) == (1e6, None)
    (timed_build,) = entries("report", log)
    names = ("registers", "lds", "scratch", "code_size")
    assert [timed_build[each] for each in names] == [row[each] for each in names]


@pytest.mark.parametrize(("link", "name"), [("inc", '"inc/size.h"'), ("include/lib", "<lib/size.h>")])
def test_a_header_in_a_linked_folder_is_varied_and_timed(tmp_path, link, name):
    kernel = "kernel void k(global int *p) { volatile local int c[SIZE]; c[p[0]] = 1; p[1] = c[p[2]]; }"
    script = (
        START
        + """import glob
(header,) = glob.glob(os.path.join(os.path.dirname(os.environ["OCCUPANCY_SOURCE"]), sys.argv[1], "size.h"))
print("time:", open(header).read().split()[-1], "ns")"""
    )
    files = {"k.cl": f"#include {name}\n{kernel}\n", "real/size.h": "#define SIZE 16000\n", "bench.py": script}
    (project(tmp_path, files) / "include").mkdir()
    make_link(tmp_path / link, tmp_path / "real")
    options = ("-I", tmp_path / "include", "--group-size", 256, "--over", "SIZE=64", "--budget", 2, "--runs", 4)
    found = entries(
        "tune", tmp_path / "k.cl", *on("gfx942"), *options, "--run", f"{python(tmp_path / 'bench.py')} {link}"
    )
    assert [(each["lds"], each["measured_ns"]) for each in found] == [(64000, 16000), (256, 64)]
    assert "+++ b/real/size.h" in found[1]["patch"]
