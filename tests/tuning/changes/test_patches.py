"""Real git applies each patch, and the file then differs only in the edit."""

import subprocess
from pathlib import Path

import pytest

from tests.cli.running import command
from tests.project.projects import on, project
from tests.reference import make_link
from tests.toolchains import request_of, require_program
from viewer.compilers.inputs.source_text import file_text
from viewer.model.errors import InputError
from viewer.tuning.changes.patches import patch_of, steps_by_hand

BODY = "// one\n// two\n// three\nint a = 1;\n// four\n// five\n"
FILES = {
    "plain": BODY.encode(),
    "crlf with a mark": b"\xef\xbb\xbf" + BODY.replace("\n", "\r\n").encode(),
    "mixed ends": BODY.replace("three\n", "three\r\n").replace("1;\n", "1;\r\n").encode(),
    "latin-1 near": BODY.replace("two", "déjà vu").encode("latin-1"),
    "latin-1 on the line": BODY.replace("1;", "1; // déjà vu").encode("latin-1"),
    "form feed": BODY.replace("two", "two\f").encode(),
    "old mac": BODY.replace("\n", "\r").encode(),
    "utf-16": BODY.encode("utf-16"),
    "no last end": b"// one\nint a = 1;",
}


@pytest.mark.parametrize("is_linked", [False, True])
@pytest.mark.parametrize("kind", FILES)
def test_git_applies_it(tmp_path, kind, is_linked):
    require_program("git")
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (real := tmp_path / "my kernel.cl").write_bytes(FILES[kind])
    path = tmp_path / "link.cl" if is_linked else real
    if is_linked:
        make_link(path, real.name)
    patch = patch_for(path)
    subprocess.run(["git", "-c", "core.autocrlf=false", "apply"], input=patch.encode(), cwd=tmp_path, check=True)
    old, new = (each.encode("utf-16-le" if kind == "utf-16" else "ascii") for each in ("a = 1", "a = 2"))
    assert real.read_bytes() == FILES[kind].replace(old, new)


def patch_for(path):
    return patch_of(request_of(path, None, None, {}), {path: file_text(path).replace("a = 1", "a = 2")})


@pytest.mark.parametrize("attributes", ["text=auto", "text eol=crlf", "text eol=lf"])
@pytest.mark.parametrize("end", ["\n", "\r\n"])
def test_it_applies_whatever_line_ends_git_converts_to(tmp_path, attributes, end):
    require_program("git")
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    (tmp_path / ".gitattributes").write_text(f"*.cl {attributes}\n")
    (path := tmp_path / "k.cl").write_bytes(BODY.replace("\n", end).encode())
    subprocess.run(["git", "apply"], input=patch_for(path).encode(), cwd=tmp_path, check=True)
    assert path.read_text() == BODY.replace("a = 1", "a = 2")


@pytest.mark.parametrize(
    ("data", "marks", "cause"),
    [
        (FILES["latin-1 on the line"].replace(b"\n", b"\r\n"), [], "CRLF"),
        (FILES["utf-16"], [".gitattributes"], "gitattributes"),
        (FILES["utf-16"], [".git", "inner/occupancy.toml"], "below the top"),
    ],
)
def test_the_binary_form_is_refused_where_git_would_convert_or_skip_it(tmp_path, data, marks, cause):
    (tmp_path / "inner").mkdir()
    (path := tmp_path / "inner" / "k.cl").write_bytes(data)
    for name in marks:
        (tmp_path / name).touch()
    with pytest.raises(InputError, match=cause):
        patch_for(path)


def test_a_file_outside_the_root_is_changed_by_hand(tmp_path):
    kernel = "kernel void k(global int *p) { volatile local int c[TILE]; c[p[0]] = 1; p[1] = c[p[2]]; }"
    folder = project(tmp_path / "project", {"k.cl": f'#include "tile.h"\n{kernel}\n'})
    (outside := tmp_path / "sizes.h").write_text("// sizes\n#define TILE 16000\n")
    make_link(folder / "tile.h", outside)
    arguments = ("tune", folder / "k.cl", *on("gfx942"), "--group-size", 256, "--over", "TILE=64", "--budget", 2)
    text = command(*arguments).out
    assert "In tile.h, change line 2 to:\n    #define TILE 64\n" in text
    assert "sizes.h lies outside the project's root" in text and "--- a/" not in text


def test_steps_by_hand_keep_their_line_numbers():
    steps = steps_by_hand(Path("k.cl"), "a\nb\nc\nd\ne\n", "a\nnew\nb\nc\n")
    assert list(steps) == ["In k.cl, delete lines 4 to 5.", "In k.cl, add after line 1:", "  new"]
