"""A cached result equals a fresh one, whatever appears or changes."""

import json
import os

import pytest

from tests.compilers.building import STAGED, UNFOLLOWED, request_for
from tests.compilers.tiled.sources import ADD, ADD_LAUNCH, IMPORTS, entries, written
from tests.reference import make_link
from viewer.compilers.build import build

FRONT_ENDS = [(".cl", "gfx906"), (".hip", "gfx906"), (".cu", "sm_86")]
PROBE = "#if {}\n#define SIZE 32\n#else\n#define SIZE 16\n#endif\n"
# The source's start, the headers that it has at first, and the one that then appears.
WAYS = {
    "probed": (PROBE.format('__has_include("tuned.h")'), {}, "tuned.h"),
    "probed in a folder": (PROBE.format("__has_include(<deep/tuned.h>)"), {}, "c/deep/tuned.h"),
    "probed by a macro": ('#define NAME "tuned.h"\n' + PROBE.format("__has_include(NAME)"), {}, "tuned.h"),
    "probed by an alias": ("#define HAS __has_include\n" + PROBE.format('HAS("tuned.h")'), {}, "tuned.h"),
    "next": ("#include <size.h>\n", {"a/size.h": "#include_next <size.h>", "c/size.h": "#define SIZE 16"}, "b/size.h"),
    "pasted": ("#define Q(x) #x\n#include Q(in/size.h)\n", {"c/in/size.h": "#define SIZE 16"}, "a/in/size.h"),
}


@pytest.mark.parametrize(("suffix", "device"), FRONT_ENDS)
@pytest.mark.parametrize("way", WAYS)
def test_a_header_that_appears_is_noticed(tmp_path, suffix, device, way, nvrtc=False):
    start, headers, new = WAYS[way]
    for name, text in headers.items():
        written(tmp_path / name, text + "\n")
    folders = tuple(str(tmp_path / each) for each in "abc")
    request = request_for(tmp_path / f"k{suffix}", device, start + STAGED[suffix], nvrtc, include_dirs=folders)
    first = build(request)
    written(tmp_path / new, "#define SIZE 32\n")
    assert (first.kernels[0].lds, build(request).kernels[0].lds) == (64, 128)
    assert tmp_path / new in first.consulted or way.startswith("probed by")


@pytest.mark.parametrize("way", ["next", "pasted"])
def test_it_is_noticed_where_the_compiler_lists_no_headers(tmp_path, way):
    test_a_header_that_appears_is_noticed(tmp_path, ".cu", "sm_86", way, nvrtc=True)


def test_a_header_that_is_replaced_with_its_old_time_is_noticed(tmp_path):
    header = written(tmp_path / "120.h", "#define SIZE 16\n")
    request = request_for(tmp_path / "k.cl", "gfx906", UNFOLLOWED.format("") + STAGED[".cl"])
    before, status = build(request).kernels[0].lds, header.stat()
    os.utime(written(header, "#define SIZE 32\n"), ns=(status.st_atime_ns, status.st_mtime_ns))
    assert (before, build(request).kernels[0].lds) == (64, 128)


@pytest.mark.parametrize(
    "reading",
    [
        "import json\nWARPS = json.load(open({path!r}))",
        "WARPS = int(open({path!r}).read())",
        "import os\nWARPS = int(os.environ['WARPS'])",
        "from cfg import WARPS",
    ],
)
def test_whatever_a_triton_file_reads_is_noticed(tmp_path, monkeypatch, reading):
    tuned = '@triton.autotune(configs=[triton.Config({}, num_warps=WARPS)], key=["n"])\n'
    start = reading.format(path=str(tmp_path / "tile.json"))
    path, sizes = written(tmp_path / "k.py", f"{IMPORTS}{start}\n{tuned}{ADD}{ADD_LAUNCH}"), []
    for warps, module in ((2, "cfg.py"), (8, "cfg/__init__.py")):
        written(tmp_path / "tile.json", json.dumps(warps))
        written(tmp_path / module, f"WARPS = {warps}\n")
        monkeypatch.setenv("WARPS", str(warps))
        sizes += [each["group_size"] for each in entries("report", path, "--device", "sm_86")]
    assert sizes == [64, 256]


def test_a_link_to_a_folder_and_a_response_file_are_noticed(tmp_path):
    for name, size in (("one", 16), ("two", 32)):
        written(tmp_path / name / "120.h", f"#define SIZE {size}\n")
    linked = request_for(tmp_path / "k.cl", "gfx906", UNFOLLOWED.format("now/") + STAGED[".cl"])
    listed, found = request_for(tmp_path / "k.cl", "gfx906", STAGED[".cl"], extra_flags=(f"@{tmp_path}/flags",)), []
    for name, size in (("one", 16), ("two", 32)):
        (tmp_path / "now").unlink(missing_ok=True)
        make_link(tmp_path / "now", name)
        written(tmp_path / "flags", f"-DSIZE={size}")
        found += [build(each).kernels[0].lds for each in (linked, listed)]
    assert found == [64, 64, 128, 128]
