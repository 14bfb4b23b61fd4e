"""The build cache on disk, and the headers that decide whether an entry still holds."""

import os
import subprocess
import sys

import diskcache
import pytest

from tests.compilers.building import STAGED, UNFOLLOWED, built, refused, request_for
from tests.compilers.tiled.sources import written
from tests.toolchains import require_nvcc
from viewer.compilers.build import build
from viewer.compilers.cache import build_cache
from viewer.compilers.cache.dependencies import dependency_names

FRONT_ENDS = [(".cl", "gfx906"), (".hip", "gfx906"), (".cu", "sm_86")]


@pytest.mark.parametrize(("suffix", "device"), FRONT_ENDS)
def test_the_headers_are_those_that_the_compiler_read(tmp_path, started, suffix, device):
    if suffix == ".cu":
        require_nvcc()  # NVRTC lists no headers
    (tmp_path / "size.h").write_text("#define SIZE 16")
    (tmp_path / "unused.h").write_text("")
    text = '#if 0\n#include "unused.h"\n#endif\n#define QUOTED(x) #x\n#include QUOTED(size.h)' + STAGED[suffix]
    first = built(tmp_path / f"k{suffix}", device, text)
    assert first.dependencies == (tmp_path / "size.h",)
    (tmp_path / "unused.h").write_text("changed")
    started.clear()
    assert (built(tmp_path / f"k{suffix}", device, text), started) == (first, [])


@pytest.mark.parametrize(("suffix", "device"), FRONT_ENDS)
def test_every_missing_header_is_named(tmp_path, suffix, device):
    if suffix == ".cu":
        require_nvcc()  # NVRTC lists no headers
    text = '#include "one.h"\n#include <absent/two.h>' + STAGED[suffix]
    assert refused(tmp_path / f"k{suffix}", device, text).missing_headers == ("one.h", "absent/two.h")


def test_a_new_header_that_hides_another_is_noticed(tmp_path):
    (tmp_path / "far").mkdir()
    (tmp_path / "far" / "size.h").write_text("#define SIZE 16")
    request = request_for(tmp_path / "k.cl", "gfx906", '#include "size.h"' + STAGED[".cl"], include_dirs=("far",))
    before = build(request).kernels[0].lds
    (tmp_path / "size.h").write_text("#define SIZE 32")
    assert (before, build(request).kernels[0].lds) == (64, 128)


@pytest.mark.parametrize(
    ("suffix", "device", "nvrtc"), [*((*each, False) for each in FRONT_ENDS), (".cu", "sm_86", True)]
)
def test_an_unsaved_header_is_built_in_place_of_its_file(tmp_path, suffix, device, nvrtc):
    for name, text in (
        ("a b/k.h", "#include <outer.h>"),
        ("in/outer.h", '#include "../size.h"'),
        ("size.h", "#define SIZE 4"),
    ):
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(text)
    options = {"include_dirs": (str(tmp_path / "in"),), "nvrtc": nvrtc}
    request = request_for(tmp_path / "a b" / f"k{suffix}", device, '#include "k.h"' + STAGED[suffix], **options)
    edited = request.with_text("#define SIZE 64", tmp_path / "size.h")
    assert [build(each).kernels[0].lds for each in (request, edited, request)] == [16, 256, 16]
    broken = build(request.with_text("#define SIZE 4\nunknown_type value;", tmp_path / "size.h"))
    assert (broken.diagnostics[0].path, broken.diagnostics[0].line) == (tmp_path / "size.h", 2)


def test_an_unsaved_header_that_cannot_be_reached_is_never_passed_over(tmp_path):
    (tmp_path / "120.h").write_text("#define SIZE 4")
    request = request_for(tmp_path / "k.cl", "gfx906", UNFOLLOWED.format("") + STAGED[".cl"])
    assert build(request).kernels[0].lds == 16
    assert "save this file" in build(request.with_text("#define SIZE 64", tmp_path / "120.h")).error


def test_an_unsaved_header_is_built_where_macros_make_its_name(tmp_path):
    names = "#define Q(x) #x // quotes\n#define NAME(x) Q(x)\n#ifndef KIND\n#define KIND big\n#endif"
    (tmp_path / "names.h").write_text(names)
    (tmp_path / "small.h").write_text("#define SIZE 4")
    text = '#include "names.h"\n#include NAME(KIND.h) // of sizes' + STAGED[".cu"]
    request = request_for(tmp_path / "k.cu", "sm_86", text, nvrtc=True, defines=("KIND=small",))
    assert build(request.with_text("#define SIZE 64", tmp_path / "small.h")).kernels[0].lds == 256


@pytest.mark.parametrize(("suffix", "device"), [(".cl", "gfx906"), (".cu", "sm_86")])
def test_an_unsaved_header_is_reached_through_include_next(tmp_path, suffix, device):
    wrapper = written(tmp_path / "a" / "size.h", "#ifndef WRAPPER\n#define WRAPPER\n#include_next <size.h>\n#endif\n")
    header = written(tmp_path / "b" / "size.h", "#define SIZE 4")
    options = {"include_dirs": (str(wrapper.parent), str(header.parent)), "nvrtc": True}
    request = request_for(tmp_path / f"k{suffix}", device, "#include <size.h>" + STAGED[suffix], **options)
    assert build(request.with_text("#define SIZE 64", header)).kernels[0].lds == 256


def test_names_as_make_escapes_them():
    assert dependency_names("out: a\\ b$$\\#.h \\\n C:\\x\\y.h\n\nphony:\n") == ["a b$#.h", "C:\\x\\y.h"]


def test_processes_share_the_cache():
    script = (
        "import sys; from viewer.compilers.cache.build_cache import store\n"
        "for n in range(100): store(dict.fromkeys((f'{sys.argv[1]}{n}', 'both'), bytes([n]) * 50_000))"
    )
    writers = [subprocess.Popen([sys.executable, "-c", script, name]) for name in "ab"]
    assert [each.wait(60) for each in writers] == [0, 0]
    assert all(build_cache.fetch(f"{name}{n}") == bytes([n]) * 50_000 for name in "ab" for n in range(100))
    assert build_cache.fetch("both") == bytes([99]) * 50_000


def test_the_cache_stays_within_its_size(monkeypatch):
    monkeypatch.setattr(build_cache, "SIZE_LIMIT", 2 << 20)
    for number in range(100):
        build_cache.store({str(number): os.urandom(100_000)})
    assert sum(path.stat().st_size for path in build_cache.cache_location().rglob("*.val")) <= 2 << 20
    assert (build_cache.fetch("0"), len(build_cache.fetch("99"))) == (None, 100_000)


class _Planted:
    def __init__(self, folder):
        self.folder = folder

    def __reduce__(self):
        return os.mkdir, (self.folder,)


def test_a_pickle_in_the_cache_is_never_loaded(tmp_path):
    with diskcache.Cache(build_cache.cache_location()) as cache:
        cache["key"] = _Planted(str(tmp_path / "ran"))
    assert (build_cache.fetch("key"), (tmp_path / "ran").exists()) == (None, False)


@pytest.mark.parametrize("name", ["", "cache.db"])
def test_a_cache_that_cannot_be_used_only_costs_time(tmp_path, monkeypatch, name):
    monkeypatch.setenv(build_cache.FOLDER_VARIABLE, str(tmp_path / "cache"))
    (tmp_path / "cache" / name).parent.mkdir(exist_ok=True)
    (tmp_path / "cache" / name).write_text("in the way" * 100)
    assert built(tmp_path / "k.cl", "gfx906", STAGED[".cl"], defines=("SIZE=4",)).kernels[0].lds == 16
