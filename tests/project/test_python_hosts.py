import pytest

from tests.cli.running import command, entries
from tests.toolchains import require
from viewer.languages.python_hosts.reading import read_host

START = """
import sys, cupy as cp, numpy as np, pyopencl as cl
from numba import cuda
from pycuda.compiler import SourceModule
CODE = "__global__ void k() {}"
k = SourceModule(CODE).get_function("k")
"""


@pytest.mark.parametrize(
    ("code", "launches"),
    [
        ("n = 8\nk(1, block=(n, n * 2, 1), shared=n * np.dtype(np.float32).itemsize)", [(128, 32)]),
        ("k.prepared_call((1, 1), (32, 2, 1), 0, shared_size=5)", [(64, 5)]),
        ("cp.RawKernel(CODE, 'k')((9,), (96,), (), shared_mem=7)", [(96, 7)]),
        ("cp.RawModule(code=CODE).get_function('k')(grid=(9,), block=(8, 8), args=())", [(64, 0)]),
        ("p = cl.Program(c, CODE)\np.build()\np.k(q, (99,), (3,), cl.LocalMemory(8), cl.LocalMemory(4))", [(3, 12)]),
        ("cl.Kernel(cl.Program(c, CODE).build(), 'k')(q, (99,), None)", [(None, 0)]),
        ("@cuda.jit\ndef own(x): pass\nown[9, (4, 4)](1)\nown[9, 32, 0, 64](1)", [(16, 0), (32, 64)]),
        ("for n in (32, 64): k(block=(n, 1, 1))", [(32, 0), (64, 0)]),
        ("def run(n=32): k(block=(n, 1, 1))\nrun()\nrun(n=64)", [(32, 0), (64, 0)]),
        ("class A:\n def go(self): k(block=self.b)\n def __init__(self): self.b = (7, 1, 1)", [(7, 0)]),
        ("k(**dict(block=(5, 1, 1), shared=3))", [(5, 3)]),
        ("b = (8, 4, 2, 9)\nk(block=b[:3], shared=0 or 16)", [(64, 16)]),
        # What a run may decide is unknown.
        ("n = 32\nif sys.argv[1]: n = 64\nk(block=(n, 1, 1))", [(None, 0)]),
        ("n = 32\nwhile more():\n k(block=(n, 1, 1))\n n *= 2", [(None, 0)]),
        ("b = [32, 1, 1]\nwhile more():\n k(block=b)\n b[0] *= 2", [(None, 0)]),
        ("d = dict(block=(32, 1, 1))\nwhile more():\n k(**d)\n d.update(ask())", [(None, None)]),
        ("class A:\n b = 8\nwhile more():\n k(block=(A.b, 1, 1))\n A.b *= 2", [(None, 0)]),
        ("def run(n=32): k(block=(n, 1, 1))", [(None, 0)]),
        ("k(block=(32, 1, 1), **others)", [(32, None)]),
        ("b = [32, 1, 1]\nc = b\nc[0] = 64\nk(block=b)", [(None, 0)]),
        ("n = 32\ndef grow():\n global n\n n = 64\ndef run(): k(block=(n, 1, 1))", [(None, 0)]),
        ("n = 32\ndef run(): k(block=(n, 1, 1))\ndef grow():\n global n\n n = 64", [(None, 0)]),
        ("class A:\n b = 8\n def go(s): k(block=(s.b, 1, 1))\n def set(s, b): s.b = b", [(None, 0)]),
        ("n = 32\n[k(block=(n, 1, 1)) for n in sizes]", [(None, 0)]),
        ("k(block=(9 ** 9 ** 9 ** 9, 1, 1), shared='%099999999999d' % 1)", [(None, None)]),
    ],
)
def test_launches_are_read_only_where_they_are_certain(code, launches):
    assert [(each.group_size, each.dynamic_lds) for each in read_host(START + code).launches] == launches


@pytest.mark.parametrize(
    ("expression", "source", "macros"),
    [
        ("'a[%d] %% %s' % (n, 'x')", "a[4] % x", {}),
        ("'a[%(N)d]' % {'N': n}", "a[N]", {"N": "4"}),
        ("'#define N %(N)d' % dict(N=n)", "#define N 4", {}),
        ("'{{ float{n} {0} }}'.format(2.5, n=n)", "{ float4 2.5 }", {}),
        ("f'{{ {n * 2} {n / 8:.2f}f }}'", "{ 8 0.50f }", {}),
        ("string.Template('a[${n}]').substitute(locals())", "a[n]", {"n": "4"}),
        ("'a[SIZE]'.replace('SIZE', str(n))", "a[SIZE]", {"SIZE": "4"}),
        ("f'a[{rows}]'", "a[rows]", {}),
        ("'int n = %(n)d' % other", "int n = N_VALUE", {}),
    ],
)
def test_a_string_is_filled_in_and_what_is_unknown_keeps_its_name(expression, source, macros):
    text, found = read_host(f"import string, cupy; n = 4; cupy.RawModule(code={expression})").modules[0].code.source()
    assert (text, found) == (source, macros)


def test_a_text_that_doubles_for_ever_is_given_up():
    host = "import cupy\nt = 'ab'\n" + "t = t + t\n" * 60 + "cupy.RawModule(code=t)"
    assert [each.code for each in read_host(host).modules] in ([], [None])


PYOPENCL = '''import pyopencl as cl, sys
open("ran", "w")
TILE = 8
def build(kind):
    return cl.Program(context, f"""
        kernel void k(global {kind}2 *x, local int *more) {{
            local {kind}2 t[{TILE} * ROWS]; t[more[0]] = x[0]; barrier(1); x[1] = t[more[1]]; }}
    """).build(options=["-D", "ROWS=10", "-cl-mad-enable"])
build("float").k(queue, (64, 64), (TILE, TILE), x, cl.LocalMemory(4 * TILE))
build("double").k(queue, (64,), (32,), x, made_elsewhere)
'''


def test_each_text_opens_with_its_own_options_and_launch_and_nothing_runs(tmp_path, monkeypatch):
    require("amd")
    monkeypatch.chdir(tmp_path)
    (tmp_path / "host.py").write_text(PYOPENCL)
    keys = ("source_line", "lds", "dynamic_lds_unknown", "group_size", "launch_line")
    found = entries("report", "host.py", "--device", "MI300X")
    assert [tuple(each[key] for key in keys) for each in found] == [(6, 672, False, 64, 9), (6, 1280, True, 32, 10)]
    assert ("-cl-mad-enable" in found[0]["compiler_flags"], (tmp_path / "ran").exists()) == (True, False)
    changed = entries("report", "host.py", "--device", "MI300X", "-DTILE=4")[0]
    assert (changed["lds"], changed["group_size_basis"]) == (320, "default")
    (tmp_path / "host.py").write_text(PYOPENCL.replace("TILE = 8", "TILE = int(sys.argv[1])"))
    assert "-D TILE=VALUE" in command("report", "host.py", "--device", "MI300X").err


def test_a_file_gets_the_options_and_launch_of_the_python_that_names_it(tmp_path):
    require("nvidia")
    (tmp_path / "k.cu").write_text('extern "C" __global__ void k(int *x) { extern __shared__ int s[]; *x = s[N]; }')
    (tmp_path / "host.py").write_text(
        "import cupy\nk = cupy.RawKernel(open('k.cu').read(), 'k', ('-DN=3', '--maxrregcount', '40'))\n"
        "k((1,), (96,), (x,), shared_mem=512)"
    )
    (found,) = entries("report", tmp_path / "k.cu", "--device", "A100")
    assert (found["group_size"], found["lds"], found["launch_path"], found["build_is_certain"]) == (
        96,
        512,
        "host.py",
        True,
    )
    assert all(each in found["compiler_flags"] for each in ("maxrregcount=40", "-ftz=true"))


def test_a_text_that_a_loop_writes():
    code = "text = ''\nfor n in range(-1, 20): text += '%d,' % n\nSourceModule(text)"
    assert read_host(START + code).modules[-1].code.known == "".join(f"{n}," for n in range(-1, 20))
