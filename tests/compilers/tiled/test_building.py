"""Triton files, really compiled for both vendors."""

import json
import os
import re
import subprocess

import pytest

from tests.cli import running
from tests.compilers.tiled.sources import (
    ADD,
    ADD_LAUNCH,
    IMPORTS,
    LARGE,
    MATMUL,
    SMALL,
    command,
    config,
    entries,
    tuned_add,
    tuned_matmul,
    written,
)
from tests.toolchains import require
from viewer.compilers.install import offers

# Triton by itself, on the explicit route that needs no driver, which the product does not take.
BY_HAND = """
from triton.backends.compiler import GPUTarget
from triton.compiler import ASTSource
constants = {"BM": 64, "BN": 64, "stride_ak": 1, "stride_bn": 1, "stride_cn": 1}
names = matmul.arg_names
signature = {name: "*fp16" if name in "ABC" else "i32" for name in names}
signature |= dict.fromkeys([*constants, "BK"], "constexpr")
for target, depth in ((("cuda", 86, 32), 32), (("cuda", 86, 32), 64), (("hip", "gfx942", 64), 32)):
    near = [["tt.pointer_range", 32]] if target[0] == "hip" else []
    hints = {
        (place,): [["tt.divisibility", 16], *(near if name in "ABC" else [])]
        for place, name in enumerate(names)
        if signature[name] != "constexpr"
    }
    source = ASTSource(matmul, signature, constants | {"BK": depth}, hints)
    built = triton.compile(source, target=GPUTarget(*target), options={"num_warps": 4, "num_stages": 3})
    print(built.asm.get("amdgcn", ""))
"""
CUDA_WORDS = re.compile(r"__launch_bounds__|__maxnreg__|__attribute__|cudaFunc|#pragma|amdgpu_")


@pytest.fixture(scope="module")
def matmul(tmp_path_factory):
    return written(tmp_path_factory.mktemp("triton é") / "mat mul.py", tuned_matmul(SMALL, LARGE))


@pytest.fixture(scope="module")
def by_hand(tmp_path_factory):
    """What Triton printed, and its cache."""
    folder = tmp_path_factory.mktemp("by_hand")
    kernel = MATMUL.partition("def multiply")[0]
    script = written(folder / "script.py", IMPORTS.removeprefix("import torch\n") + kernel + BY_HAND)
    variables = {
        "TRITON_CACHE_DIR": str(folder / "cache"),
        "TRITON_DUMP_PTXAS_LOG": "1",
        "TRITON_DEFAULT_FP_FUSION": "1",
    }
    python = require("triton").prefix / "bin" / "python"
    done = subprocess.run([python, script], env=os.environ | variables, capture_output=True, text=True, timeout=300)
    assert done.returncode == 0, done.stderr
    return done.stdout, folder / "cache"


def test_each_configuration_is_a_row_with_the_numbers_that_triton_gives(matmul, by_hand):
    small, large, amd_small, amd_large = entries("report", matmul, "--device", "sm_86", "--device", "gfx942")
    assert small["name"] == amd_small["name"] == "matmul [BM=64, BN=64, BK=32, num_warps=4, num_stages=3]"
    assert small["registers"] == int(re.search(r"Used (\d+) registers", by_hand[0])[1])
    assert amd_small["registers"] + amd_small["agprs"] == int(re.search(r"\.vgpr_count: +(\d+)", by_hand[0])[1])
    # All but one of the stages hold a tile of each matrix.
    assert [each["lds"] for each in (small, large, amd_small, amd_large)] == [2 * 8192, 4 * 32768] * 2
    assert [(each["group_size"], each["spills"]) for each in (small, amd_small)] == [(128, 0), (256, 0)]
    assert (large["waves_per_cu"], amd_large["waves_per_cu"]) == (0, 0)
    assert (small["source_path"], small["source_line"]) == ("mat mul.py", 9)
    assert small["arguments"].startswith(
        "A=*fp16, B=*fp16, C=*fp16, M=4096, N=4096, K=4096, stride_am=4096, stride_ak=1"
    )
    assert not CUDA_WORDS.search(json.dumps([each["advice"] + each["warnings"] for each in (small, amd_small)]))
    # 99 KiB hold three of those tiles, and 64 KiB hold two.
    assert config(64, 64, 128, 4, 4) in large["advice"][0]
    assert "98,304 bytes" in large["advice"][0]
    assert config(64, 64, 128, 4, 3) in amd_large["advice"][0]

    out = command("report", matmul, "--device", "sm_86", "--device", "gfx942").out
    assert re.search(r"matmul \[BK=128 stages=5\] +cannot launch +cannot launch", out)
    assert out.endswith(f"can launch on sm_86 and gfx942:\nconfigs = [\n    {config(*SMALL)},\n]\n")

    cached = running.entries("report", by_hand[1], "--device", "sm_86", "--kernel", "x64x")
    assert {each["name"] for each in cached} >= {
        f"matmul [tile=64x64x{k}, num_warps=4, num_stages=3]" for k in (32, 64)
    }
    advice = " ".join(sentence for each in cached for sentence in each["advice"])
    assert "num_stages" in advice
    assert not CUDA_WORDS.search(advice)


def test_an_odd_size_gives_another_build_and_says_so(matmul):
    sizes = [word for name in "MNK" for word in ("--argument", f"{name}=4095")]
    outcome = command("report", matmul, "--device", "sm_86", "--kernel", "BK=32", *sizes, "--argument", "Q=1")
    assert "for *fp16, M=N=K=4095" in outcome.out
    assert "16,384" not in outcome.out  # unaligned loads are not spread over stages
    assert "stride_am=4095" in outcome.err
    assert "Q=1 was not used" in outcome.err


@pytest.mark.parametrize("device", ["sm_86", "gfx942"])
def test_assembly_is_linked_to_lines(matmul, device):
    (entry,) = entries("lines", matmul, "--device", device, "--kernel", "BK=32")
    live = {each["line"]: each["live_registers"] for each in entry["lines"]}
    product = next(n for n, line in enumerate(matmul.read_text().splitlines(), 1) if "tl.dot" in line)
    assert 64 * 64 // entry["group_size"] <= live[product] <= entry["registers"] + (entry["agprs"] or 0)


@pytest.mark.parametrize(("device", "setting"), [("sm_86", "maxnreg=48"), ("gfx942", "waves_per_eu=8")])
def test_a_cap_is_in_tritons_words(matmul, device, setting):
    (entry,) = entries("report", matmul, "--device", device, "--kernel", "BK=32", "--max-registers", 48)
    assert entry["configuration"].endswith(setting)
    assert entry["registers"] <= (48 if device == "sm_86" else 512 // 8)


def test_only_definitions_run_and_imports_are_followed(tmp_path):
    marker = f"open({str(tmp_path / 'ran')!r}, 'w')\n"
    written(tmp_path / "pack" / "__init__.py", marker)
    sizes = written(tmp_path / "pack" / "sizes.py", f"import numpy_that_is_not_here\n{marker}WARPS = [1, 2]\n")
    text = f"""{IMPORTS}from .sizes import WARPS
configs = [triton.Config({{"BLOCK": 512}}, num_warps=w) for w in WARPS[:1]]
if torch.cuda.get_device_capability() >= (8, 0):
    configs.append(triton.Config({{"BLOCK": 512}}, num_warps=WARPS[-1]))
    {marker}
@triton.autotune(configs, key=[])
{ADD}    tl.static_assert(x.dtype != torch.float16)
for w in range(2):
    {marker}{ADD_LAUNCH.replace(", BLOCK=512", "")}"""
    path = written(tmp_path / "pack" / "k.py", text)
    assert [each["group_size"] for each in entries("report", path, "--device", "sm_80")] == [32, 64]
    sizes.unlink()
    assert "there is no module sizes" in command("report", path, "--device", "sm_80").err
    written(sizes, "WARPS = [8]\n")
    assert [each["group_size"] for each in entries("report", path, "--device", "sm_80")] == [256]
    assert sorted(each.name for each in tmp_path.rglob("*")) == ["__init__.py", "k.py", "pack", "sizes.py"]


def test_missing_arguments_are_asked_for_and_kept_and_gate(tmp_path):
    path = written(tmp_path / "k.py", IMPORTS + ADD)
    status, _, error = command("report", path, "--device", "gfx1100")
    assert status == 2
    assert "k.py: add needs x, y, n and BLOCK" in error
    assert "--argument 'x=*fp16'" in error
    written(tmp_path / "occupancy.toml", '[arguments]\nx = "*fp32"\nadd.y = "*fp32"\nn = 64\n')
    stored = command("report", path, "--device", "gfx1100", "--argument", "BLOCK=512", "--format", "json")
    assert stored.entries()[0]["arguments"] == "x=*fp32, y=*fp32, n=64"
    baseline = written(tmp_path / "baseline.json", stored.out)
    assert command("compare", baseline, path, "--fail-on-regression").status == 0
    assert running.command("compare", baseline, path, "--fail-on-regression").status == 2  # it brings no consent
    written(path, IMPORTS + ADD.replace("arange(0, BLOCK)", "arange(0, 32 * BLOCK)"))  # 128 values for each thread
    assert command("compare", baseline, path, "--fail-on-regression").status == 1


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("+ 1,", "+ one,", r"k\.py:7:\d+: NameError: one is not defined"),
        ("def add(", "def add((", r"k\.py:5:\d+: "),
        ("@triton.jit", "@triton.autotune(1 // 0, [])\n@triton.jit", r"k\.py:4: ZeroDivisionError"),
        ("@triton.jit", "import os\n@triton.autotune(os._exit(0), [])\n@triton.jit", "ended the Python"),
        ("(x, x, 4096", "(x, x, 'many'", "the argument n cannot be 'many'"),
    ],
)
def test_a_failure_names_its_place_and_cause(tmp_path, old, new, message):
    path = written(tmp_path / "k.py", (IMPORTS + ADD + ADD_LAUNCH).replace(old, new))
    status, _, error = command("report", path, "--device", "sm_80")
    assert status == 2
    assert re.search(message, error)


def test_definitions_that_never_end_are_stopped(tmp_path, monkeypatch):
    require("triton")
    monkeypatch.setenv("OCCUPANCY_VIEWER_TIME_LIMIT", "2")
    path = written(tmp_path / "k.py", f"{IMPORTS}import time\n@triton.autotune(time.sleep(999), [])\n{ADD}")
    assert "did not finish within 2 seconds" in command("report", path, "--device", "sm_80").err


def test_tune_gives_a_patch_that_builds_as_promised(tmp_path):
    path = written(tmp_path / "k.py", tuned_add(1))
    unchanged, *_, best = entries("tune", path, "--device", "sm_80", "--budget", 3)
    # An SM takes 32 blocks, so blocks of one warp fill half of it.
    assert (unchanged["waves_per_cu"], best["waves_per_cu"]) == (32, 64)
    assert best["snippet"] == 'triton.Config({"BLOCK": 512}, num_warps=2, num_stages=3)'
    subprocess.run(["git", "apply", "-"], input=best["patch"].encode(), cwd=tmp_path, check=True)
    assert path.read_text() == tuned_add(2)


def test_a_named_python_is_used_only_if_a_trial_works(tmp_path):
    path, pinned = written(tmp_path / "k.py", IMPORTS + ADD + ADD_LAUNCH), require("triton")
    report = ("report", path, "--device", "sm_80", "--run-python", "--python")
    (own,) = running.entries(*report, pinned.prefix)
    assert own["compiler"] == f"{pinned.label} ({pinned.prefix})"
    written(tmp_path / "site" / "triton" / "__init__.py", "__version__ = '0.1'\nraise OSError('no libtriton')\n")
    broken = written(
        tmp_path / "bin" / "python", f'#!/bin/sh\nPYTHONPATH="{tmp_path}/site" exec "{pinned.prefix}/bin/python" "$@"\n'
    )
    broken.chmod(0o755)
    (entry,) = running.entries(*report, broken)
    assert entry["compiler"] == pinned.label
    assert any("Triton 0.1" in each and "no libtriton" in each for each in entry["warnings"])


def test_a_system_with_no_triton_is_told_so(tmp_path, monkeypatch):
    monkeypatch.setattr(offers, "_host", lambda: "osx-arm64")
    path, python = written(tmp_path / "k.py", IMPORTS + ADD), written(tmp_path / "python", "#!/bin/sh\n")
    python.with_suffix(".bat").touch()  # for Windows
    python.chmod(0o755)
    report = ("report", path, "--device", "H100", "--run-python", "--python", python)
    for arguments in (report, ("doctor", "--install", "triton")):
        assert "has no build for this system (osx-arm64)" in running.command(*arguments).err
