"""Launches that only the host's compiler can work out."""

import subprocess

import pytest

from tests.cli.running import entries
from tests.project.launches import test_against_runs as random_programs
from tests.project.launches.hosts import sites
from tests.project.launches.test_commands import DYNAMIC, PLAIN, launches, source
from tests.project.projects import kernels, on, project
from tests.toolchains import compiler_runs, pinned_id, request_of, require_program
from viewer.compilers.inspection.host_code import WAITING
from viewer.project.files.tree import Tree
from viewer.project.launches.compiled import told_launches
from viewer.storage.devices import find_device

RUNTIME = "#ifdef __HIP__\n#include <hip/hip_runtime.h>\n#endif\n"
STAGED = """template <int N> struct Store { double rows[N][3]; char flag; };  // 24 N + 8 bytes
template <int N> __global__ void staged(float *p) {
  extern __shared__ float s[]; s[threadIdx.x] = p[0]; __syncthreads(); p[N] = s[(int)p[2]];
}
"""


@pytest.fixture(params=["gfx90a", "sm_90"])
def device(request):
    if request.param == "sm_90":
        require_program("g++")
    return request.param


def known(found):
    return launches(each for each in found if each["launch_origin"] == "code")


def test_through_a_pointer_a_header_and_arguments_that_may_throw(tmp_path, device):
    header = """float *checked(float *);
inline float *first(float *p) { if (!p) throw 1; return checked(p); }
template <int N> void run(float *p) {
  auto kernel = &staged<N>;
  kernel<<<1, sizeof(Store<N>) / 8,
           sizeof(Store<N>)>>>(first(p));
}
"""
    text = RUNTIME + '#include "run.h"\nvoid go(float *p, int n) { if (n) run<10>(p); else run<20>(p); }'
    found = kernels(source(tmp_path, text, **{"run.h": STAGED + header}), device)
    assert known(found) == [("staged<10>", 31, 248), ("staged<20>", 61, 488)]
    assert {(each["launch_path"], each["launch_line"] in (9, 10)) for each in found} == {("run.h", True)}


def test_across_units(tmp_path, device):
    files = {
        "k.cu": RUNTIME + DYNAMIC + "void launch(dim3 block, int bytes) { pooled<<<1, block, bytes>>>(0); }",
        "middle.cu": RUNTIME + "void launch(dim3, int);\nvoid square(int edge) { launch(dim3(edge, edge), edge); }",
        "main.cpp": (
            "template <int N> struct A { char a[N]; };\nvoid square(int);\nint main() { square(sizeof(A<6>)); }"
        ),
    }
    assert known(kernels(project(tmp_path, files) / "k.cu", device)) == [("pooled", 36, 6)]
    (tmp_path / "other.cpp").write_text("void square(int);\nvoid any(int &n) { square(n); }")
    assert known(kernels(tmp_path / "k.cu", device)) == []


def test_a_statement_that_does_not_build_hides_only_the_launch_that_it_may_change(tmp_path, device):
    host = """void go(float *p) {
  int ranks = 1, rows = MPI_Rows();
  MPI_Comm_size(MPI_COMM_WORLD, &ranks);
  staged<1><<<rows, 32, sizeof(Store<1>)>>>(p);
  staged<2><<<1, 64 / ranks, sizeof(Store<2>)>>>(p);
  staged<3><<<1, 96 + rows, sizeof(Store<3>)>>>(p);
}"""
    found = kernels(source(tmp_path, f"{RUNTIME}#include <absent_mpi.h>\n{STAGED}{host}"), device)
    assert (len(found), known(found)) == (3, [("staged<1>", 32, 32)])


def test_a_configured_launch_has_its_cluster(tmp_path):
    require_program("g++")
    host = """int opaque(); void go(float *p) {
  cudaLaunchAttribute attributes[2] = {};
  attributes[0].id = cudaLaunchAttributeCooperative;
  attributes[1].id = cudaLaunchAttributeClusterDimension;
  attributes[1].val.clusterDim = {2, 2, 1};
  cudaLaunchConfig_t setup = {1, 64, sizeof(Store<5>), 0, attributes, 2};
  int most;
  cudaOccupancyMaxActiveClusters(&most, staged<5>, &setup);
  cudaLaunchKernelEx(&setup, staged<5>, p + opaque());
}"""
    (entry,) = kernels(source(tmp_path, STAGED + host), "sm_90")
    assert (entry["group_size"], entry["lds"], entry["cluster_size"]) == (64, 128, 4)


def test_an_edit_to_a_header_changes_the_launch(tmp_path, device):
    host = '#include "my rows.h"\nvoid go() { staged<1><<<1, 64, sizeof(Store<ROWS>)>>>(0); }'
    path = source(tmp_path, RUNTIME + STAGED + host)
    for rows in (1, 2):
        (tmp_path / "my rows.h").write_text(f"#define ROWS {rows}")
        assert known(kernels(path, device)) == [("staged<1>", 64, 24 * rows + 8)]


def test_the_host_is_compiled_once_for_edits_of_a_kernel_and_for_a_search(tmp_path, monkeypatch):
    host = "void go(float *p) {\n  staged<4><<<1, 64, sizeof(Store<4>)>>>(p);\n}"
    path = source(tmp_path, RUNTIME + STAGED.replace("p[0]", "p[AT]") + host, "k.hip")
    assert kernels(path, "gfx90a", "-DAT=0")[0]["launch_line"] == 9
    runs = compiler_runs(monkeypatch)
    path.write_text(path.read_text().replace("__syncthreads();", "\n__syncthreads(); p[5] = 1;\n"))
    (entry,) = kernels(path, "gfx90a", "-DAT=0")
    swept = entries("sweep", path, *on("gfx90a"), "--over", "AT=1,2", "--over", "max-registers=32")
    assert (entry["launch_line"], {each["lds"] for each in (entry, *swept)}) == (11, {104})
    assert runs and not [each for each in runs if "--offload-host-only" in each]


@pytest.mark.parametrize(("vendor", "device"), [("amd", "gfx90a"), ("nvidia", "sm_90")])
def test_the_compiler_agrees_with_the_text_and_with_the_running_program(tmp_path, vendor, device):
    text = random_programs.program(seed=7, functions=25)
    (tmp_path / "run.cpp").write_text(random_programs.RUNTIME + text)
    subprocess.run([require_program("g++"), "-w", tmp_path / "run.cpp", "-o", tmp_path / "run"], check=True)
    ran = {tuple(map(int, row.split())) for row in subprocess.check_output([tmp_path / "run"], text=True).splitlines()}
    (tmp_path / "run.cpp").unlink()
    read = [each for each in sites(tmp_path, text) if each.group_size]
    path = tmp_path / "k.cu"
    path.write_text("#include <cstdlib>\n#include <utility>\n" + text.replace("void k()", "__global__ void k()"))
    request = request_of(path, find_device(device), None, {"compiler": pinned_id(vendor)})
    told = told_launches(request, (), Tree(tmp_path), None, WAITING)["k()"]
    assert sum(each.group_size is not None for each in told) > 20
    for line, threads, dynamic in ran:
        here = [each for each in told if each.line - 2 == line]
        assert any(each.group_size in (None, threads) and each.dynamic_lds in (None, dynamic) for each in here), line
    for line in {each.line for each in read} & {each[0] for each in ran}:
        sizes = {each.group_size for each in told if each.line - 2 == line}
        assert None in sizes or sizes & {each.group_size for each in read if each.line == line}, line


def test_without_a_host_compiler_the_text_still_answers(tmp_path):
    path = source(tmp_path, PLAIN + "#ifndef __CUDACC_RTC__\nvoid go() { plain<<<1, 96>>>(0); }\n#endif")
    found = entries("report", path, "--device", "sm_90", "--compiler", pinned_id("nvidia", nvrtc=True))
    assert [each["group_size"] for each in found] == [96]


def unit_of(hosts, top=""):
    """Each host's K is a kernel of its own, named by its key, and @ makes a name its own."""
    parts = (
        f"{DYNAMIC.replace('pooled', name)}\n{text.replace('@', f'_{name}').replace('K<<<', f'{name}<<<')}\n"
        for name, text in hosts.items()
    )
    return f"{RUNTIME}{top}template <int N> struct B {{ char a[N]; }};\n{''.join(parts)}"


def in_function(statements, size="t@", before=""):
    return f"{before}\nvoid go@() {{\n int t@ = 64;\n {statements}\n K<<<1, {size}, sizeof(B<8>)>>>(0);\n}}"


def test_a_statement_that_does_not_build_may_change_a_size_by_any_route(tmp_path):
    method = "struct C@ {\n int n@ = 64;\n void go() { K<<<1, n@, sizeof(B<8>)>>>(0); }\n"
    hosts = {
        "pointer": in_function("int *p@ = &t@;\n lib_get(p@);"),
        "reference": in_function("fill@(t@);", before="void fill@(int &out@) {\n lib_get(&out@);\n}"),
        "deduced": in_function("fill@(&t@);", before="template <class T> void fill@(T v@) {\n lib_get(v@, 0);\n}"),
        "shared": in_function("tune@(LIB_ALL);", "g@", "static int g@ = 64;\nstatic void tune@(int) { g@ = 512; }"),
        "returned": in_function(
            "", "pick@()", "static int pick@() {\n if (lib_big())\n return lib_n();\n return 32;\n}"
        ),
        "constructed": in_function("lib_get(&t@);\n dim3 block@(t@);", "block@"),
        "macro": in_function("LOAD@();", before="#define LOAD@() lib_get(&t@)"),
        "lambda": in_function("auto set@ = [&](int v@) { t@ = v@; };\n lib_option(set@);"),
        "object": method + "};\nvoid go@() {\n C@ c@;\n lib_load(&c@);\n c@.go();\n}",
        "member": method + " C@(int v@) : n@(v@) {}\n};\nvoid go@() {\n int t@ = 64;\n lib_get(&t@);\n C@(t@).go();\n}",
        "tested": in_function("#if LIB_VERSION > 2\n t@ = 128;\n#endif"),
        "untouched": "template <int N@> void go@() {\n lib_log(N@);\n K<<<1, N@, sizeof(B<8>)>>>(0);\n}\n"
        "template void go@<96>();",
        "either": "static void run@(int t@) { K<<<1, t@, sizeof(B<8>)>>>(0); }\n"
        "void go@() {\n if (lib_big())\n run@(32);\n else\n run@(64);\n}",
    }
    found = kernels(source(tmp_path, unit_of(hosts, "#include <absent_lib.h>\n")), "gfx90a")
    assert {each["name"].partition("(")[0] for each in found} == set(hosts)
    assert sorted(known(found)) == [("either", 32, 8), ("either", 64, 8), ("untouched", 96, 8)]


def test_bytes_from_a_helper_through_a_static(tmp_path, device):
    chatty = "int check(int);\nint bytes() {" + " if (check(1)) throw check(2);" * 20 + " return sizeof(B<40>); }\n"
    hosts = {
        "once": chatty + "void go@() { static int n@ = bytes(); K<<<1, 96, n@>>>(0); }",
        "grown": "void go@() { static int t@ = sizeof(B<32>); K<<<1, t@>>>(0); t@ *= 2; }",
        "first": "static void run@(int n@) { static int t@ = n@; K<<<1, t@, sizeof(B<8>)>>>(0); }\n"
        "void go@() { run@(64); run@(128); }",
    }
    assert known(kernels(source(tmp_path, unit_of(hosts)), device)) == [("once", 96, 40)]


def test_a_launch_through_a_pointer_goes_only_to_the_kernels_that_it_may_hold(tmp_path, device):
    host = """template <int N> void run(bool odd) {
  auto kernel = odd ? staged<N> : staged<N + 1>;
  kernel<<<1, N, sizeof(Store<N>)>>>(0);
}
void go(int n, bool odd) { if (n) run<32>(odd); else run<64>(odd); }
void timed(void (*)(float *));
void other(void (*any)(float *)) { timed(pooled); any<<<1, 96, sizeof(Store<1>)>>>(0); }
void crossed(bool odd) {
  auto small = odd ? staged<1> : staged<2>, large = odd ? staged<3> : staged<4>;
  small<<<1, 32, sizeof(Store<1>)>>>(0);
  large<<<1, 64, sizeof(Store<2>)>>>(0);
}"""
    found = set(known(kernels(source(tmp_path, RUNTIME + STAGED + DYNAMIC + host), device)))
    crossed = {(f"staged<{n}>", *((32, 32) if n < 3 else (64, 56))) for n in range(1, 5)}
    assert found - crossed == {(f"staged<{n + odd}>", n, 24 * n + 8) for n in (32, 64) for odd in (0, 1)}


def test_a_pointer_that_the_compiler_has_followed_casts_no_doubt_on_other_kernels(tmp_path):
    host = """template <int N> void run(bool odd) {
  auto kernel = odd ? staged<N> : staged<N + 1>;
  kernel<<<1, N, sizeof(Store<N>)>>>(0);
}
void timed(void (*)(float *));
void go(bool odd) { run<32>(odd); timed(pooled);
  pooled<<<1, 64, 16>>>(0); }"""
    found = kernels(source(tmp_path, RUNTIME + STAGED + DYNAMIC + host), "gfx90a")
    assert len(known(found)) == 3 and not [each for each in found if "at run time" in str(each["notes"])]


def test_host_code_is_left_out_after_macros_that_need_no_semicolon(tmp_path):
    rows = "".join(f"BIND(f{n}, f32, lib::kFloat, float, {n})\n" for n in range(1, 6))
    text = f"""{RUNTIME}{PLAIN}#define BIND(name, a, b, c, n) void name() {{ plain<<<1, 96>>>(0); }}

{rows}
LIB_MODULE(LIB_NAME, m) {{
  LIB_EXPORT(f1)
  LIB_EXPORT(f2)
}}
"""
    assert [each["group_size"] for each in kernels(source(tmp_path, text), "sm_90")] == [96]


def test_a_size_that_a_switch_has_tested(tmp_path):
    require_program("g++")
    cases = "".join(f"case {n}: staged<{n}><<<1, block, 8>>>(0); break;\n" for n in (32, 64, 128))
    host = f"long columns();\nvoid go() {{ const int n = columns(); dim3 block(n); switch (n) {{\n{cases}}} }}"
    assert set(known(kernels(source(tmp_path, STAGED + host), "sm_90"))) == {
        (f"staged<{n}>", n, 8) for n in (32, 64, 128)
    }
