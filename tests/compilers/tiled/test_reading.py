"""What is read from a Triton file without running it."""

import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.cli.running import command
from tests.compilers.tiled.sources import ADD, ADD_LAUNCH, IMPORTS, LARGE, SMALL, config, tuned_matmul, written
from viewer.languages import find_language
from viewer.languages.triton.kernels import kernels_in
from viewer.model.comparing.pairing import pair_kernels
from viewer.model.kernels.distinct_names import distinct_names
from viewer.model.kernels.kernel import Kernel
from viewer.storage.devices import find_device

TRITON = find_language("triton")
KERNEL = "@triton.jit\ndef k(p, n, stride, BLOCK: tl.constexpr = 8):\n    tl.store(p, n)\n"


def values(host, *given, device="H100"):
    call = TRITON.call_of(IMPORTS + KERNEL + host, "k", given, find_device(device))
    return [each.value for each in call.arguments]


def test_kernels_are_listed_and_nothing_runs(tmp_path):
    helper = "@triton.jit\ndef twice(x):\n    return 2 * x\n@numba.jit\ndef other(x): pass\n"
    path = written(tmp_path / "k.py", f"open({str(tmp_path / 'ran')!r}, 'w')\n{IMPORTS}{ADD}{helper}")
    written(tmp_path / "occupancy.toml", "run_python = true\n")
    for arguments in (("report", path), ("report", tmp_path, "--device", "H100"), ("tune", path, "--device", "H100")):
        status, _, error = command(*arguments)
        assert status == 2
        assert "the Triton kernel add (line 6)." in error
        assert "--run-python" in error
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("host", "expected"),
    [
        ("x = torch.empty(3, 5).half()\nk[1,](x, x.numel(), x.t().stride(1), 16)", ["*fp16", "15", "5", "16"]),
        ("def f(x):\n k[1,](x, x.shape[0], x.stride(0))", [None, None, None, "8"]),
        ("def f(x, n=7):\n k[1,](x, n, 1)\nf(torch.ones(2, dtype=torch.int8), 9)", ["*i8", "9", "1", "8"]),
        ("n = 4\nif ask():\n n = 5\nk[1,](None, n, 2, BLOCK=2**4)", ["None", None, "2", "16"]),
        ("n = 4\nfor i in ask():\n n *= 2\nk[1,](None, n, *ask())", ["None", None, None, "8"]),
        ("s = [4, 2]\nt = s\nt[0] = 5\nk[1,](None, s[0], {ask(): 1}[ask(2)])", ["None", None, None, "8"]),
        ("s = []\nfor i in ask():\n s.append(i)\nk[1,](None, len(s), 2)", ["None", None, "2", "8"]),
        ("x = torch.rand(4).to(ask())\nk[1,](x, 1, 1, num_warps=ask())", [None, "1", "1", "8", None]),
        ("def f(): f()\nwhile True: f()\nk[1,](None, 9**9**9, 1 // 0)", ["None", None, None, "8"]),
        (
            "class F(torch.autograd.Function):\n"
            " def forward(ctx, x):\n  ctx.n = x.size(1)\n  return x\n"
            " def backward(ctx, dy):\n  k[1,](dy, ctx.n, dy.stride(0))\n"
            "F.apply(torch.randn(2, 24, dtype=torch.bfloat16))",
            ["*bf16", "24", "24", "8"],
        ),
    ],
)
def test_a_launch_gives_only_what_it_states(host, expected):
    assert values(host) == expected


def test_what_the_code_works_out_follows_a_given_value():
    host = "def f(x):\n m, n = x.shape\n k[1,](x, n, x.stride(0), triton.next_power_of_2(n))\nf(torch.rand(8, 64))"
    assert values(host, "n=100", "p=*bfloat16") == ["*bf16", "100", "100", "128"]
    assert values(host, "stride=3", "s*=4", "other.n=5") == ["*fp32", "64", "3", "64"]


def test_a_launch_may_depend_on_the_gpu():
    host = "amd = triton.runtime.driver.active.get_current_target().backend == 'hip'\nk[1,](None, 2 if amd else 3, 1)"
    assert [values(host, device=each)[1] for each in ("MI300X", "H100")] == ["2", "3"]


PIECES = [
    "x",
    "k[1,]",
    "torch.rand",
    "(",
    ")",
    "[",
    "]",
    ",",
    "=",
    "*",
    "0",
    ".shape",
    ".t",
    ".view",
    "\n",
    "None",
    "-",
]


@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_any_host_code_is_read_or_is_no_python(middle):
    text = f"{IMPORTS}{KERNEL}x = torch.rand(2, 3)\n{middle}\nk[1,](x, 1, 1)"
    if TRITON.definitions(text, ()):
        assert len(TRITON.call_of(text, "k", ["n=2"], find_device("H100")).arguments) == 4


def test_an_edit_changes_one_configuration():
    text = tuned_matmul(SMALL, LARGE)
    kernel = Kernel(name="matmul [BM=64, BN=64, BK=128, num_warps=4, num_stages=5]")
    edited = text
    for name, value in (("BK", "64"), ("num_stages", "2"), ("maxnreg", "96"), ("waves_per_eu", "2")):
        edited = TRITON.setting_edit(text, kernel, name, value)(edited)
    new = 'triton.Config({"BM": 64, "BN": 64, "BK": 64, "waves_per_eu": 2}, num_warps=4, num_stages=2, maxnreg=96)'
    assert edited == text.replace(config(*LARGE), new)


def test_a_tile_is_edited_in_a_launch_only_if_the_grid_follows_it():
    text, kernel = IMPORTS + ADD + ADD_LAUNCH, Kernel(name="add")
    assert TRITON.setting_edit(text, kernel, "BLOCK", "256")(text) == text.replace("BLOCK=512", "BLOCK=256")
    assert TRITON.setting_edit(text.replace('meta["BLOCK"]', "512"), kernel, "BLOCK", "256") is None


def configured(tile, registers):
    settings = f"BLOCK_M={tile}, num_warps=4"
    return Kernel(name=f"k [{settings}]", configuration=settings, device=find_device("H100"), registers=registers)


def test_labels_keep_what_differs():
    assert list(distinct_names(configured(tile, 8).name for tile in (32, 64)).values()) == ["k [M=32]", "k [M=64]"]


def test_configurations_pair_by_their_settings_in_any_order():
    def statuses(*after):
        pairs = pair_kernels([configured(32, 32), configured(64, 128)], [configured(*each) for each in after])
        return [(each.status, each.is_unclear) for each in pairs]

    assert statuses((64, 128), (32, 32)) == [("unchanged", False)] * 2
    assert statuses((128, 255), (32, 32)) == [("regressed", False), ("unchanged", False)]
    assert statuses((16, 200), (128, 255)) == [("regressed", True)] * 2


def test_sources_are_read_on_several_threads_at_once():
    class Garbage:
        def __del__(self):
            time.sleep(0.001)  # lets another thread run in the middle of a parse

    def read(number):
        for _ in range(20):
            garbage = Garbage()
            garbage.itself = garbage
        body = f"    x = (x + {number}) * (x - 1)\n" * 300
        return [each.name for each in kernels_in(f"import triton\n@triton.jit\ndef k{number}(x):\n{body}")]

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(read, range(24))) == [[f"k{number}"] for number in range(24)]
