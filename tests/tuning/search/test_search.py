"""The tune command. Each result is applied by git, and built again by `report`."""

import subprocess
import threading

import pytest

from tests.cli.running import command, entries
from tests.project.projects import TEMPLATE, on, project
from tests.reference import shared
from tests.toolchains import pinned_id, require_program
from tests.tuning.sources import EXAMPLES, TWO_KERNELS, kernel_of, request_for
from viewer.compilers.backends.amd import clang_amd
from viewer.compilers.build import built
from viewer.compilers.settings import Setting
from viewer.tuning.search.rounds import Wishes, search

STARS = (EXAMPLES / "unrolled.cl").read_text()
ROWS = STARS.splitlines()
GRAVITY = (EXAMPLES / "register_cap.cu").read_text()


def options_for(device):
    if device.startswith("sm_"):
        return "--device", device, "--compiler", pinned_id("nvidia", nvrtc=True)
    return on(device)


def tuned(folder, name, device, *more, launch=("--group-size", 256)):
    """The entries, once each has been shown to keep its promise."""
    options = (folder / name, *options_for(device), *launch)
    first, *rest = found = entries("tune", *options, *more)
    assert (first["build"], first["flags"], first["patch"], first["measured_ns"]) == ("unchanged", [], None, None)
    for entry in rest:
        apply = ["git", "--git-dir=none", "-c", "core.autocrlf=false", "apply"]
        patch = (entry["patch"] or "").encode()
        if patch:
            require_program("git")
            subprocess.run(apply, input=patch, cwd=folder, check=True)
        flags = [f"--flag={each}" for each in entry["flags"]] + [f"--instantiate={entry['instance']}"] * bool(
            entry["instance"]
        )
        (again,) = [each for each in entries("report", *options, *flags) if each["name"] == entry["name"]]
        if patch:
            subprocess.run([*apply, "-R"], input=patch, cwd=folder, check=True)
        keys = ("waves_per_cu", "registers", "spills", "scratch", "group_size", "instructions", "code_size")
        assert [again[key] for key in keys] == [entry[key] for key in keys]
        assert (entry["waves_per_cu"], -entry["spills"]) > (first["waves_per_cu"], -first["spills"])
        assert entry["spills"] <= first["spills"]
    return found


def test_the_reference_loop_is_unrolled_less(tmp_path):
    folder = project(tmp_path, {"k.cl": shared("cases", "sources", "unrolled_loads.cl").read_text()})
    best = tuned(folder, "k.cl", "gfx942", launch=())[-1]
    assert ("+    #pragma unroll 16\n" in best["patch"], best["waves_per_cu"], best["flags"]) == (True, 32, [])


@pytest.mark.parametrize(
    ("name", "files"),
    [
        ("k.cl", {"k.cl": "\ufeff" + "\r\n".join(["#define STARS 48", " ".join(ROWS[4:10]), *ROWS[10:]])}),
        ("k.cl", {"k.cl": '#include "in c/stars.h"\n', "in c/stars.h": STARS}),
        ("k.py", {"k.py": f'import pyopencl\nSOURCE = """\n{STARS}"""\n'}),
        ("k.cpp", {"k.cpp": "auto s =\n" + "".join(f'"{each}\\n"\n' for each in STARS.splitlines()) + ";"}),
    ],
    ids=["line ends", "header", "Python", "C++ strings"],
)
def test_a_patch_fits_the_file_as_it_lies(tmp_path, name, files):
    best = tuned(project(tmp_path, files), name, "gfx1100")[-1]
    assert (best["waves_per_cu"], best["build"].startswith("unroll")) == (32, True)
    assert {each: (tmp_path / each).read_bytes().decode() for each in files} == files


def test_a_cuda_kernel_gains_by_an_edit_and_never_declares_a_guessed_size(tmp_path):
    folder = project(tmp_path, {"k.cu": GRAVITY})
    known = tuned(folder, "k.cu", "sm_90", "--budget", 10)[-1]
    guessed = tuned(folder, "k.cu", "sm_90", "--budget", 10, launch=())[-1]
    assert (known["waves_per_cu"], known["flags"], guessed["build"]) == (32, [], "__maxnreg__(64)")
    assert "if launched with 256" in guessed["verdict"]


@pytest.mark.parametrize(
    ("device", "cap"),
    [("gfx906", "__launch_bounds__(256) __attribute__((amdgpu_num_vgpr(88)))"), ("sm_90", "__maxnreg__(82)")],
)
def test_a_kernel_that_spills_gets_fewer_spills_at_its_waves(tmp_path, device, cap):
    folder = project(tmp_path, {"k.cu": TWO_KERNELS.replace("/*ATTRIBUTE*/", cap)})
    first, *_, best = tuned(folder, "k.cu", device, "--kernel", "powers", "--budget", 10)
    assert (first["spills"] > 0, best["spills"], best["waves_per_cu"]) == (True, 0, first["waves_per_cu"])


def test_a_change_that_ends_the_spills_at_fewer_waves_is_only_mentioned(tmp_path):
    (entry,) = tuned(project(tmp_path, {"k.cu": TWO_KERNELS}), "k.cu", "gfx906", "--kernel", "powers", "--budget", 4)
    assert (
        "With __launch_bounds__(256) the kernel does not spill, but waves per CU fall from 16 to 8."
        in entry["conclusion"]
    )


def test_spills_can_move_to_shared_memory_and_are_labelled_so(tmp_path):
    folder = project(tmp_path, {"k.cu": GRAVITY.replace("void gravity", "void __launch_bounds__(256, 5) gravity")})
    first, moved = tuned(folder, "k.cu", "sm_90", "--budget", 13)
    assert (first["lds"], moved["spills"] * 256, moved["gains_without_spills"]) == (0, moved["lds"], False)
    assert any("still spills" in each for each in moved["warnings"])


def test_the_printed_table_is_a_patch(tmp_path):
    folder = project(tmp_path, {"k.cl": STARS.replace("    ", "\t")})
    printed = command("tune", folder / "k.cl", *on("gfx1100"), "--group-size", 256).out
    subprocess.run([require_program("git"), "--git-dir=none", "apply"], input=printed.encode(), cwd=folder, check=True)
    assert "#pragma unroll 16" in (folder / "k.cl").read_text()


def test_a_flag_says_what_it_does_to_the_other_kernels(tmp_path, monkeypatch):
    monkeypatch.setattr("viewer.tuning.search.rounds._Search._source_moves", lambda _: ())
    text = STARS + STARS.replace("brightness", "twin")
    best = tuned(project(tmp_path, {"k.cl": text}), "k.cl", "gfx1100", "--kernel", "twin", "--budget", 12)[-1]
    assert (len(best["flags"]), best["patch"]) == (1, None)
    assert best["other_kernels"] == ["brightness goes from 24 to 32 waves"]


@pytest.mark.parametrize(
    ("name", "text", "changed"),
    [
        ("N", "#define N 8192\n" + TEMPLATE + "void f() { staged<N><<<1, N / 32>>>(0); }", "+#define N 1024"),
        ("N", "#ifndef N\n#define N 8192\n#endif\n" + TEMPLATE + "void f() { staged<N><<<1, N / 32>>>(0); }", None),
        ("N", TEMPLATE + "void f() { constexpr int N = 8192; staged<N><<<1, N / 32>>>(0); }", "N = 1024"),
        ("SIZE", TEMPLATE + "void f() { staged<8192><<<1, 32>>>(0); }", "staged<1024>"),
    ],
    ids=["macro", "define", "constexpr", "template"],
)
def test_the_users_values_are_varied_and_the_launch_follows(tmp_path, name, text, changed):
    _, best = tuned(project(tmp_path, {"k.hip": text}), "k.hip", "gfx942", "--over", f"{name}=1024,16384", launch=())
    # 16 groups of one wave fit the 65,536 bytes of LDS.
    assert (best["lds"], best["group_size"], best["waves_per_cu"]) == (4096, 32, 16)
    assert changed in best["patch"] if changed else best["flags"] == ["-DN=1024"]


def test_an_instance_that_no_code_spells_out_is_built_beside_the_others(tmp_path):
    folder = project(tmp_path, {"k.hip": TEMPLATE + "void f() { staged<2 * 4096><<<1, 256>>>(0); }"})
    _, best = tuned(folder, "k.hip", "gfx942", "--over", "SIZE=1024")
    assert (best["instance"], best["waves_per_cu"]) == ("staged<1024>", 32)


def test_where_nothing_gains_it_says_so():
    arguments = ("tune", EXAMPLES / "register_limit.cl", *on("gfx942"), "--budget", 7)
    assert "No build gives more waves without new spills. The search took 7 of at most 7" in command(*arguments).out
    assert "nothing to gain" in command(*arguments, "-DTAPS=8").out
    assert "TYPO is nowhere in the source" in command(*arguments, "--over", "TYPO=1").err


def searched(wishes, *more):
    request = request_for(EXAMPLES / "register_limit.cl", "gfx942")
    return search(built(request), kernel_of(request), [], wishes, *more)


def test_assumptions_wait_to_be_asked_for_and_a_rejected_setting_is_skipped(monkeypatch):
    monkeypatch.setattr(clang_amd, "_SETTINGS", (Setting(("-mllvm", "-no-such-setting")),))
    plain, daring = searched(Wishes(10)), searched(Wishes(12, allowed=("fast-math", "restrict")))
    assumed = [
        {move.label for each in found.attempts for move in each.moves if move.size > 5} for found in (plain, daring)
    ]
    assert assumed == [set(), {"restrict", "-cl-fast-relaxed-math"}]
    assert [move.label for move, _ in plain.skipped] == ["-mllvm -no-such-setting"]


def test_every_setting_is_taken_by_the_pinned_compilers(tmp_path):
    from viewer.compilers.selection import candidates

    for device, compiler in (("gfx942", pinned_id("amd")), ("sm_90", pinned_id("nvidia"))):
        request = request_for(tmp_path / "k.cu", device, "__global__ void k() {}", compiler=compiler)
        settings = next(candidates(request)).backend.settings(request.language)
        assert [len(built(request.with_flags(*each.flags)).kernels) for each in settings] == [1] * len(settings)


def test_stopping_keeps_what_has_come():
    stop = threading.Event()
    found = searched(Wishes(), lambda found: len(found.attempts) == 2 and stop.set(), stop)
    assert (found.is_stopped, 2 <= len(found.attempts) < 10) == (True, True)


def test_advice_for_a_source_leads_to_the_search():
    (entry,) = entries("report", EXAMPLES / "unrolled.cl", *on("gfx1100"), "--group-size", 256)
    assert "tune command" in entry["advice"][0]
