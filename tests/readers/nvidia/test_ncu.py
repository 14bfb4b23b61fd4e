import os
import sys
import time

import psutil
import pytest

from tests.readers.nvidia.profiles import DETAILS, LAUNCH, RAW, as_csv, details, only_kernel, raw, read
from viewer.model.errors import InputError
from viewer.model.occupancy.cautions import warnings
from viewer.model.occupancy.result import occupancy
from viewer.model.occupancy.verdict import verdict
from viewer.model.occupancy.what_if import with_changes
from viewer.readers.nvidia import ncu_report

STATIC, DYNAMIC = "Static Shared Memory Per Block", "Dynamic Shared Memory Per Block"
HOPPER = DETAILS | {"CC": "9.0", "Block Size": "(128, 1, 1)", STATIC: ("byte/block", "0")}


def without(metrics, *names):
    return {name: value for name, value in metrics.items() if name not in names}


@pytest.mark.parametrize("text", [details(DETAILS, DETAILS), raw()], ids=["details", "raw"])
def test_both_pages(text):
    kernel = only_kernel(text)
    assert (kernel.name, kernel.device.target, kernel.device.cus) == ("blur(float *, int)", "sm_86", 82)
    assert (kernel.registers, kernel.lds, kernel.dynamic_lds, kernel.carve_out) == (40, 20480, 4096, 65536)
    assert (kernel.group_size, kernel.grid_groups, kernel.dispatches, kernel.time_ns) == (256, 2000, 2, 25000)
    assert (occupancy(kernel).percent, kernel.recorded_occupancy, kernel.achieved_occupancy) == (50, 50, 41.25)
    assert kernel.gpu is None


def test_the_raw_page_is_exact_and_names_the_product():
    kernel = only_kernel(raw(RAW | {"launch__shared_mem_per_block_static": ("Kbyte/block", "1.020000")}))
    assert (kernel.lds, kernel.barriers, kernel.device.product) == (1020 + 4096, 1, "GeForce RTX 3090")
    assert kernel.notes == ()
    assert kernel.launches(1)[0].counters == {"dram__bytes.sum (byte)": 2_500_000}


@pytest.mark.parametrize(("printed", "size"), [("16.38", 16384), ("49.15", 49152), ("4.1", 4096), ("20", 20000)])
def test_rounded_kbytes_are_repaired_and_said(printed, size):
    kernel = only_kernel(details(DETAILS | {STATIC: ("Kbyte/block", printed)}))
    assert kernel.lds == size + 4096
    assert f"{size:,} bytes static" in kernel.notes[0]


def test_counters_of_differently_scaled_launches_compare():
    kernel = only_kernel(details(DETAILS, DETAILS | {"Memory Throughput": ("Mbyte/s", "900")}))
    assert [each.counters["Memory Throughput (byte/s)"] for each in kernel.launches(9)] == [1.5e9, 9e8]


def test_metrics_in_a_locale_with_a_decimal_comma():
    german = {name: (unit, text.replace(".", ",")) for name, (unit, text) in DETAILS.items()}
    kernel = only_kernel(details(german | {"Duration": ("ns", "12.500"), DYNAMIC: ("byte/block", "4.096")}))
    assert (kernel.lds, kernel.time_ns, kernel.device.target) == (20480, 12500, "sm_86")


def test_metrics_by_name_and_by_both():
    named = without(DETAILS, STATIC, "Registers Per Thread") | {
        "launch__shared_mem_per_block_static": DETAILS[STATIC],
        "Registers Per Thread (launch__registers_per_thread)": ("register/thread", "40"),
    }
    assert only_kernel(details(named)) == only_kernel(details())


def test_an_old_file_has_its_sizes_in_metrics_and_no_device():
    metrics = DETAILS | {"Block Size": ("", "1,024"), "Grid Size": ("", "12"), "Duration": ("msecond", "2")}
    kernel = only_kernel(details(metrics, columns=without(LAUNCH, "Block Size", "Grid Size", "Device", "CC")))
    assert (kernel.device, kernel.unknown_device) == (None, None)
    assert (kernel.group_size, kernel.grid_groups, kernel.time_ns) == (1024, 12, 2_000_000)


def test_a_gpu_that_the_table_lacks():
    kernel = only_kernel(details(DETAILS | {"CC": "19.0"}))
    assert (kernel.device, kernel.unknown_device) == (None, "sm_190")


def test_several_gpus_stay_apart():
    assert [each.gpu for each in read(details(DETAILS, DETAILS | {"Device": "1"})).kernels] == ["GPU 0", "GPU 1"]


def test_barriers_follow_from_their_limit():
    kernel = only_kernel(details(HOPPER | {"Block Limit Barriers": ("block", "9")}))
    assert (kernel.barriers, occupancy(kernel).groups_per_cu, occupancy(kernel).limiters) == (7, 9, ("barriers",))
    assert only_kernel(details(HOPPER | {"Block Limit Barriers": ("block", "32")})).barriers is None


def clustered(size, active):
    launch = {"Cluster Size": ("", str(size)), "Max Active Clusters": ("cluster", str(active)), "# SMs": ("SM", "132")}
    small = {DYNAMIC: ("byte/block", "0"), "Registers Per Thread": ("register/thread", "32")}
    return only_kernel(details(HOPPER | launch | small | {"Theoretical Occupancy": ("%", "100")}))


def test_clusters_count_and_the_drivers_figure_beats_the_tables():
    kernel = clustered(4, 256)
    result = occupancy(kernel)
    assert (result.percent, result.limiters, result.groups_per_gpu, result.idle_cus) == (50, ("clusters",), 1024, 4)
    assert "cap on blocks" in kernel.recorded_reason
    assert occupancy(with_changes(kernel, {"cluster_size": 2})).groups_per_gpu == 132 * 8


def test_a_count_of_clusters_means_nothing_without_a_cluster_launch():
    assert (occupancy(clustered(0, 36)).groups_per_gpu, clustered(0, 36).cluster_size) == (132 * 16, None)


def test_far_fewer_clusters_are_not_taken_for_idle_sms():
    kernel = clustered(2, 66)
    assert (occupancy(kernel).idle_cus, "at most 50 %" in verdict(kernel)) == (0, True)


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"Theoretical Occupancy": ("%", "66.67")}, "whole shared memory"),
        (
            {"Theoretical Occupancy": ("%", "33.33"), "Block Limit Registers": ("block", "2")},
            "2 blocks per SM, limited by registers",
        ),
    ],
)
def test_a_different_recorded_figure_has_a_reason(changes, reason):
    assert reason in " ".join(warnings(only_kernel(details(DETAILS | changes))))


def test_a_carve_out_too_small_for_one_block_is_ignored():
    kernel = only_kernel(details(DETAILS | {"Shared Memory Configuration Size": ("byte", "8192")}))
    assert kernel.carve_out is None
    assert "is ignored" in kernel.notes[0]


def test_a_summary():
    rows = [[*LAUNCH, "Invocations", "Metric Name", "Metric Unit", "Minimum", "Maximum", "Average"]]
    rows += [[*LAUNCH.values(), 6, name, unit, *[text] * 3] for name, (unit, text) in without(DETAILS, DYNAMIC).items()]
    kernel = only_kernel(as_csv([*rows, [*LAUNCH.values(), 6, DYNAMIC, "byte/block", 0, 4096, 2048]]))
    assert (kernel.dispatches, kernel.time_ns, kernel.lds, kernel.grid_groups) == (6, 75000, 20480, 2000)
    assert "mixes launches" in kernel.notes[0]


def test_a_run_without_launch_statistics_names_the_option():
    metrics = {"dram__bytes.sum": ("byte", "12")}
    kernel = only_kernel(details(metrics))
    assert (kernel.registers, kernel.lds, kernel.group_size) == (None, None, 256)
    assert "--section LaunchStats" in kernel.notes[0]
    with pytest.raises(InputError, match="--section LaunchStats"):
        read(details(metrics, columns=without(LAUNCH, "Block Size")))


@pytest.mark.parametrize("text", [details(DETAILS, DETAILS), raw()], ids=["details", "raw"])
def test_a_cut_anywhere_in_the_second_launch_leaves_the_numbers_whole(text):
    whole = only_kernel(text)
    for end in range(text.index('\n"1",') + 2, len(text)):
        session = read(text[:end])
        assert {(each.registers, each.lds) for each in session.kernels} == {(40, 20480)}, end
        assert {each.achieved_occupancy for each in session.kernels} <= {whole.achieved_occupancy, None}, end
        if sum(each.dispatches for each in session.kernels) == 1:
            assert "cut off: 1 incomplete" in session.warnings[0], end


@pytest.mark.parametrize("value", ["-4", "many", "1e30", "40.5"])
def test_bad_values_are_refused_with_their_place(value):
    with pytest.raises(InputError, match=f"line 6, Registers Per Thread: '{value}'"):
        read(details(DETAILS | {"Registers Per Thread": ("", value)}))


REPORT = b"NVR\0\2\0\0\0"


@pytest.fixture
def install_ncu(tmp_path, monkeypatch):
    """Puts a shell script on the PATH under the name ncu."""
    if sys.platform == "win32":
        pytest.skip("needs a POSIX shell")

    def install(script):
        (tmp_path / "ncu").write_text(f"#!/bin/sh\n{script}\n")
        (tmp_path / "ncu").chmod(0o755)
        monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")

    return install


def test_a_report_is_exported_by_ncu(install_ncu):
    install_ncu(f'[ "$1 $3 $4 $5" = "--import --csv --page raw" ] && [ -s "$2" ] && cat >"$9" <<"END"\n{raw()}END')
    assert only_kernel(REPORT).lds == 20480


def test_what_ncu_says_of_a_bad_report_is_passed_on(install_ncu):
    install_ncu("echo '==ERROR== Failed to load' >$9; exit 1")
    with pytest.raises(InputError, match=r"exit status 1\): Failed to load"):
        read(REPORT)


def test_a_stuck_ncu_is_stopped_with_its_child(install_ncu, monkeypatch, tmp_path):
    install_ncu(f"sleep 60 & echo $! > '{tmp_path}/child'; wait")
    monkeypatch.setattr(ncu_report, "TIME_LIMIT_S", 1)
    with pytest.raises(InputError, match="did not finish within 1 s"):
        read(REPORT)
    child = int((tmp_path / "child").read_text())
    deadline = time.monotonic() + 10
    while any(each.pid == child and each.info["status"] != "zombie" for each in psutil.process_iter(["status"])):
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_without_ncu_the_export_is_named(monkeypatch):
    monkeypatch.setattr(ncu_report, "find_ncu", lambda: None)
    with pytest.raises(InputError, match="ncu --import REPORT --csv --page raw"):
        read(REPORT)


def test_a_row_of_totals_is_no_kernel():
    page = raw()
    totals = '"Total",' + '"",' * len(LAUNCH) + page.splitlines()[-1].partition('"8.6",')[2]
    assert read(f"{page}{totals}\n") == read(page)
