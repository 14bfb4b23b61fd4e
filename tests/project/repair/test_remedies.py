"""What a source lacks is found in its project, where there is no doubt about it."""

from pathlib import Path

import pytest

from tests.project.projects import CUDA, OPENCL, codes, kernels, project, refusal, sizes
from tests.toolchains import require_libclc
from viewer.project.files.roots import search_root

INCLUDING = '#include "size.h"\n' + OPENCL


def test_one_header_is_used_and_named(tmp_path):
    (entry,) = kernels(project(tmp_path, {"a/k.cl": INCLUDING, "b/size.h": "#define SIZE 8"}) / "a" / "k.cl")
    assert (entry["lds"], entry["notes"]) == (32, ["size.h was found as b/size.h."])


def test_the_nearest_header_wins_and_equally_near_ones_are_offered(tmp_path):
    project(tmp_path, {"app/cl/k.cl": INCLUDING, "one/size.h": "#define SIZE 8", "two/size.h": "#define SIZE 16"})
    assert "Give -I one or -I two." in refusal(tmp_path / "app/cl/k.cl")
    project(tmp_path, {"app/size.h": "#define SIZE 4"})
    assert sizes(tmp_path / "app/cl/k.cl") == [4]


def test_several_headers_are_never_taken_for_none(tmp_path):
    files = {"k.cu": '#include "size.h"\n#ifndef SIZE\n#define SIZE 1\n#endif\n' + CUDA}
    project(tmp_path, files | {"one/size.h": "#define SIZE 8", "two/size.h": "#define SIZE 16"})
    assert "several files named size.h" in refusal(tmp_path / "k.cu")


@pytest.mark.parametrize(
    ("name", "host"),
    [
        ("host.c", 'const char *o = "-cl-mad-enable -DSIZE=16";'),
        ("host.c", '#ifdef X\n#define N X\n#else\n#define N 16\n#endif\nsprintf(o, "-DA=%d -D SIZE=%d", 3, N);'),
        ("host.cpp", 'const int n = 16; // "-DSIZE=4"\nauto o = "-DSIZE=" + std::to_string(n);'),
        ("host.cpp", 'constexpr int n = 4 * 4;\nvoid f() { o << "-DSIZE=" << n << " "; }'),
        ("host.cpp", '#define SIZE 16\nauto o = "-D A=1 -D SIZE=" + toString(SIZE);'),
        ("host.py", 'n = 16\nprogram.build(f"-DSIZE={n}")'),
        ("host.cpp", 'const uint n = 16u;\nauto head = "\\n #define SIZE " + to_string(n) + "u";'),
        ("host.c", 'const char *head = "#define A 1\\n#define SIZE (1 << 4)\\n";'),
        ("host.c", 'int n = 16;\nif (argc > 1) n = atoi(argv[1]);\nsprintf(o, "-DSIZE=%d", n);'),
        ("Makefile", "# -DSIZE=4\nN ?= 16\nFLAGS = -DSIZE=$(N)"),
        ("host.c", '#define SIZE 16\nconst char *file = "k.cl";'),
    ],
)
def test_a_macro_comes_from_the_host(tmp_path, name, host):
    (entry,) = kernels(project(tmp_path, {"k.cl": OPENCL, name: host}) / "k.cl")
    assert (entry["lds"], codes(entry)) == (64, ["macro-found"])


@pytest.mark.parametrize(
    ("host", "cure"),
    [
        ('auto a = "-DSIZE=16", b = "-DSIZE=32";', "-DSIZE=32 or -DSIZE=16"),
        ('sprintf(o, "-DSIZE=%d", atoi(argv[1]));', "-D SIZE=VALUE"),
        ('auto a = "-DSIZE=16"; sprintf(o, "-DSIZE=%d", size());', "not to one fixed value"),
        ('int n = 16; auto o = "-DSIZE=" + std::to_string(n * 2);', "-D SIZE=VALUE"),
        ('int n = 16; void f() { o << "-DSIZE=" << n - 1; }', "-D SIZE=VALUE"),
        ('int n = 16; auto o = "#define SIZE " + to_string(n) + "*2";', "-D SIZE=VALUE"),
        ('int n = 16; void f() { n *= 2; sprintf(o, "-DSIZE=%d", n); }', "not to one fixed value"),
        ('void g() { int n = 0; }\nvoid f() { int n = size(); sprintf(o, "-DSIZE=%d", n); }', "not to one fixed value"),
        ('int SIZE = 16; auto file = "k.cl";', "give it with -D SIZE=VALUE"),
    ],
)
def test_a_macro_in_doubt_is_asked_for(tmp_path, host, cure):
    error = refusal(project(tmp_path, {"k.cl": OPENCL, "host.cpp": host}) / "k.cl")
    assert "k.cl:2:" in error and cure in error


def test_another_programs_option_is_not_this_kernels(tmp_path):
    project(tmp_path, {"all/one/cl/k.cl": OPENCL, "all/two/host.c": 'char *o = "-DSIZE=16";'})
    assert "-D SIZE=VALUE" in refusal(tmp_path / "all/one/cl/k.cl")


def test_an_error_directive_offers_the_macros_that_it_tests(tmp_path):
    text = "#if defined(SMALL)\n#define SIZE 4\n#elif LARGE\n#define SIZE 64\n#else\n#error pick\n#endif\n" + OPENCL
    assert "Give -DSMALL or -DLARGE." in refusal(project(tmp_path, {"k.cl": text}) / "k.cl")
    assert sizes(project(tmp_path, {"build.sh": "cc -DLARGE"}) / "k.cl") == [64]


def test_a_hosts_option_string_is_taken_as_it_is(tmp_path):
    options = "-cl-nv-verbose -D 'SIZE=(4 * 2)' -cl-mad-enable"
    assert sizes(project(tmp_path, {"k.cl": OPENCL}) / "k.cl", "gfx906", "--flags", options) == [8]
    line = "nvcc -O3 -arch=sm_70 -Xcompiler -fPIC,-DSIZE=4 -Xptxas -v,-O2 -c k.cu -o k.o"
    (entry,) = kernels(project(tmp_path, {"k.cu": CUDA}) / "k.cu", "sm_86", "--flags", line)
    assert (entry["lds"], "-Xptxas=-O2" in entry["compiler_flags"]) == (16, True)


def test_the_root_is_two_folders_up_at_most_and_never_a_home(tmp_path, monkeypatch):
    monkeypatch.setattr(Path, "home", lambda: tmp_path / "me")
    (tmp_path / "me" / ".git").mkdir(parents=True)
    roots = {
        name: search_root(tmp_path / "me" / name) for name in ("a/b/c/d", "a/b", ".", "Downloads", "Downloads/x/y")
    }
    wanted = {"a/b/c/d": "a/b", "a/b": "a", ".": None, "Downloads": None, "Downloads/x/y": "Downloads/x"}
    assert roots == {name: root and tmp_path / "me" / root for name, root in wanted.items()}


@pytest.mark.parametrize("switch", ["#if WITH_GPU", "#ifdef WITH_GPU // on", "#if 0\n#elif defined(WITH_GPU)"])
def test_a_switch_around_every_kernel_is_set(tmp_path, switch):
    text = f"#ifndef GUARD\n{switch}\n#if 1\n#define SIZE 8\n#endif\n{CUDA}#endif\n#endif"
    (entry,) = kernels(project(tmp_path, {"k.hip": text}) / "k.hip")
    assert (entry["lds"], codes(entry)) == (32, ["switch-set"])


def test_a_switch_whose_value_matters_is_asked_for(tmp_path):
    assert "-D SIZE=VALUE" in refusal(project(tmp_path, {"k.cl": f"#ifdef SIZE\n{OPENCL}#endif"}) / "k.cl")


def test_halves_are_turned_on_as_a_host_would(tmp_path):
    (entry,) = kernels(project(tmp_path, {"k.cl": OPENCL.replace("float", "half").replace("SIZE", "8")}) / "k.cl")
    assert (entry["lds"], codes(entry)) == (16, ["extension-enabled"])


@pytest.mark.parametrize(
    "build_file",
    [{"a/Makefile": "FLAGS = -I../c"}, {"CMakeLists.txt": "include_directories(${CMAKE_CURRENT_LIST_DIR}/c)"}],
)
def test_a_build_file_decides_between_headers_of_one_name(tmp_path, build_file):
    files = {"a/k.cl": f'#include "size.h"\n{OPENCL}', "b/size.h": "#define SIZE 8", "c/size.h": "#define SIZE 16"}
    assert sizes(project(tmp_path, files | build_file) / "a/k.cl") == [16]


def test_a_macro_that_an_error_directive_and_the_code_both_need_is_asked_for_once(tmp_path):
    files = {"k.cl": f"#ifndef SIZE\n#error no size\n#endif\n{OPENCL}", "build.sh": "cc -DSIZE=4\ncc -DSIZE=8"}
    error = refusal(project(tmp_path, files) / "k.cl")
    assert error.count("Give ") == 1 and "-DSIZE=4" in error and "-DSIZE=8" in error


def test_one_kernels_variable_is_no_macro_for_another(tmp_path):
    other = "__kernel void other(__global int *p) { const int SIZE = 4; p[0] = p[1] + SIZE; p[2] = abs(SIZE); }\n"
    assert "-D SIZE=VALUE" in refusal(project(tmp_path, {"k.cl": other + OPENCL}) / "k.cl")


@pytest.mark.parametrize("device", ["gfx906", "sm_86", "cayman"])
def test_what_a_driver_only_warns_of_builds(tmp_path, device):
    if device != "gfx906":
        require_libclc()
    loose = "__kernel void loose(__global float *p) { __global int *q = p; size_t at = p; *q = at; }\n"
    assert sizes(project(tmp_path, {"k.cl": loose + OPENCL}) / "k.cl", device, "-D", "SIZE=8") == [0, 8]


def test_a_switch_with_a_reserved_name_is_set_only_if_a_build_file_passes_it(tmp_path):
    project(tmp_path, {"k.hip": f"#ifdef _GPU\n{CUDA.replace('SIZE', '8')}#endif"})
    assert "holds no kernel" in refusal(tmp_path / "k.hip")
    assert sizes(project(tmp_path, {"Makefile": "FLAGS = -D_GPU"}) / "k.hip") == [8]


@pytest.mark.parametrize(
    "text",
    [
        f"#if defined(__gfx1100__)\n#define SIZE 8\n#else\n#error no such instruction\n#endif\n{CUDA}",
        f"#ifdef __gfx1100__\n#define SIZE 8\n{CUDA}#endif",
    ],
)
def test_code_for_another_gpu_says_so(tmp_path, text):
    path = project(tmp_path, {"k.hip": text}) / "k.hip"
    error = refusal(path)
    assert "another with --device" in error and "-D SIZE" not in error
    assert sizes(path, "gfx1100") == [8]


@pytest.mark.parametrize(
    "head", ["BOUNDS(64)\nstatic __global__ void", "__global__ BOUNDS(64) void", "__global__ void\nBOUNDS (2 * (32))\n"]
)
def test_a_template_behind_a_macro_for_its_bounds_gets_its_instances(tmp_path, head):
    header = "#define BOUNDS(n) __launch_bounds__(n)\ntemplate <int SIZE>\n" + CUDA.replace("__global__ void", head)
    project(tmp_path, {"k.cuh": header, "main.cu": '#include "k.cuh"\nvoid go() { staged<8><<<1, 64>>>(nullptr); }'})
    (entry,) = kernels(tmp_path / "k.cuh", "sm_86")
    assert (entry["lds"], entry["group_size"]) == (32, 64)


def test_a_template_whose_includer_fails_names_that_failure(tmp_path):
    main = '#include "k.cuh"\n#error unfinished\nvoid go() { staged<8><<<1, 64>>>(nullptr); }'
    project(tmp_path, {"k.cuh": "template <int SIZE> " + CUDA, "main.cu": main})
    error = refusal(tmp_path / "k.cuh", "sm_86")
    assert "--instantiate" in error and "main.cu:2" in error and "unfinished" in error


def test_all_the_macros_that_a_host_varies_are_asked_for_in_one_sentence(tmp_path):
    host = 'sprintf(o, "-DA=%d -DB=%d -DC=%d -DSIZE=%d", a(), b(), c(), size());'
    project(tmp_path, {"k.cl": "__kernel void k(__global int *p) { *p = A + B + C + SIZE; }", "host.c": host})
    assert "Give -D A=VALUE -D B=VALUE -D C=VALUE -D SIZE=VALUE." in refusal(tmp_path / "k.cl")


def test_an_error_directive_that_compares_asks_for_values(tmp_path):
    text = f"#if SIZE != 4 || ROWS > 8\n#error wrong tile\n#endif\n{OPENCL}"
    assert "give them with -D SIZE=VALUE -D ROWS=VALUE." in refusal(project(tmp_path, {"k.cl": text}) / "k.cl")


def test_a_hosts_macro_is_asked_for_beside_a_missing_header(tmp_path):
    files = {"k.cu": f'#include "gone.h"\n{CUDA}', "build.py": 'run(f"nvcc -DSIZE={pick()} k.cu")'}
    error = refusal(project(tmp_path, files) / "k.cu", "sm_86")
    assert "-D SIZE=VALUE" in error and "Not found: gone.h" in error
