"""What is particular to the texts of NVIDIA's profilers."""

import gzip
import re

import pytest
import zstandard

from tests.readers import pastes as p
from tests.readers.binaries.builders import read
from tests.readers.pastes import codes, only, waves
from viewer.model.errors import InputError
from viewer.processes import process
from viewer.readers.nvidia import ncu_report


def test_the_details_page():
    kernel = only(p.NCU)
    assert (kernel.name, kernel.device.target, kernel.device.cus) == ("void relax<3>(float *, int)", "sm_86", 82)
    assert (kernel.grid_groups, waves(kernel), codes(kernel)) == (8192, 28, {"lds-rounded"})
    assert kernel.launches(1)[0].counters == {"Compute (SM) Throughput (%)": 22.75}


@pytest.mark.parametrize(("grouping", "mark"), [(".", ","), ("\u202f", ","), ("\xa0", ","), ("’", "."), ("", ".")])
def test_locales(grouping, mark):
    text = re.sub(r"(?<=\d)\.(?=\d\d)", mark, p.OLD_NCU).replace("8,192", f"{'8' + grouping + '000':>5}")
    assert (only(text).grid_groups, only(text).lds) == (8000, 12288)


def test_the_old_layout_wraps_names_and_names_no_gpu():
    kernel = only(p.OLD_NCU)
    assert (kernel.name.replace(" ", ""), kernel.device) == ("voidrelax<3>(float*,int)", None)


def test_sections_without_their_headings_are_kept_apart():
    section = p.NCU[p.NCU.index("    Section: Launch") :]
    rows = "".join(line for line in section.splitlines(keepends=True) if re.search(r"\d$", line))
    for text in (section, rows):
        assert [each.registers for each in read(text + text.replace(" 40", " 64")).kernels] == [40, 64]


def test_a_page_without_a_block_size_says_that_it_is_assumed():
    assert only(re.sub(r".*Block Size.*\n", "", p.OLD_NCU)).group_size_basis == "default"


def test_a_remark_beside_a_value():
    assert only(p.NCU.replace("12.29", "12.29   <-- was 8.19")).lds == 12288


def test_a_summary():
    kernel = only(p.NCU_SUMMARY.replace("40.00   40.00   40.00", "32.00   48.00   40.00"))
    assert (kernel.device.target, kernel.dispatches, kernel.registers) == ("sm_86", 5, 48)
    assert "launches-mixed" in codes(kernel)


def test_the_windows_exports():
    assert (only(p.NCU_WINDOW).grid_groups, only(p.NCU_TURNED).dispatches) == (8192, 2)


def test_a_compressed_report_is_unpacked_for_ncu(monkeypatch):
    def export(command, folder, **options):
        assert (folder / command[2]).read_bytes() == b"NVR\0report"
        (folder / command[-1]).write_text(p.NCU_WINDOW)
        return process.Finished(0, "")

    monkeypatch.setattr(ncu_report, "find_ncu", lambda: "ncu")
    monkeypatch.setattr(process, "run", export)
    assert only(zstandard.compress(b"NVR\0report")).registers == 40
    with pytest.raises(InputError, match="unpacks to over"):
        read(zstandard.compress(b"NVR\0" + bytes(70 << 20)))


@pytest.mark.parametrize(
    ("cell", "target", "cus"),
    [("Tesla V100-SXM2", "sm_70", 80), ("GeForce GTX 108", "sm_61", None), ("NVIDIA GeForce ", None, None)],
)
def test_nvprof_cuts_the_gpus_name(cell, target, cus):
    kernel = only(p.NVPROF.replace("   Tesla T4 (0)", cell))
    assert (kernel.device and kernel.device.target, kernel.device and kernel.device.cus) == (target, cus)
    assert (kernel.name, codes(kernel)) == ("relax(float*, int)", {"gpu-name-cut"})


def test_rounding_is_said_where_it_could_change_the_result():
    """On a T4, five blocks fit up to 13,056 bytes each, and four above."""
    assert "lds-uncertain" in codes(only(p.NSYS.replace("0.012", "0.013")))
    assert "lds-uncertain" not in codes(only(p.NSYS.replace("0.012", "0.004")))


def test_nsys_as_a_ruled_table_and_with_decimal_commas():
    ruled = "".join(f"| {re.sub(' {2,}', ' | ', line.strip())} |\n" for line in p.NSYS.splitlines())
    german = p.NSYS.translate(str.maketrans(".,", ",."))
    assert [(only(text).lds, only(text).grid_groups) for text in (ruled, german)] == [(12288, 8192)] * 2


def test_the_drivers_profiler():
    assert (waves(only(p.DRIVER_CSV)), only(p.DRIVER_CSV).recorded_occupancy) == (16, 33.3)
    bare = only("method,gputime,cputime,occupancy\nmethod=[ k ] gputime=[ 1.0 ] occupancy=[ 0.500 ]\n")
    assert (bare.registers, bare.recorded_occupancy, bare.group_size_basis) == (None, 50, "default")


def test_xla():
    kernel = only(gzip.compress(p.xla().encode()))
    assert (kernel.dispatches, kernel.dynamic_lds, kernel.recorded_occupancy) == (2, 8192, None)
    amd = only(p.xla(" grid:8,1,1 block:64,1,1 private_mem:16 group_mem:512 occ_pct:0"))
    assert (amd.registers, amd.lds, amd.scratch, amd.group_size) == (None, 512, 16, 64)
    with pytest.raises(InputError, match="Record on a GPU"):
        read(p.xla(""))
