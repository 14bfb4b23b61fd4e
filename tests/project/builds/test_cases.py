"""The reference cases for commands and builds, in place."""

import os
import shlex
import shutil

import pytest

from tests.cli.running import entries
from tests.project.projects import on
from tests.reference import shared, shared_rows


@pytest.mark.parametrize("folder", ["commands", "builds"])
def test_every_case(tmp_path, folder):
    copy, found, expected = shutil.copytree(shared("cases", folder), tmp_path / "Downloads"), {}, {}
    for row in shared_rows("cases", folder, "expected.tsv"):
        if "--run-build" in row["arguments"] and os.name == "nt":  # these builds are written for a POSIX system
            continue
        words = shlex.split(row["arguments"])
        compiler = on("sm_80" if words[1] in ("A100", "sm_86") else "gfx942")[2:]
        listed = entries("report", copy / row["file"], *words, *compiler)
        entry = next(each for each in listed if row["kernel"] in each["name"]) | {"entries": len(listed)}
        keys = [key for key in ("entries", "registers", "lds", "group_size", "waves_per_cu") if row[key]]
        name = row["file"], row["arguments"], row["kernel"]
        found[name] = {key: entry[key] for key in (*keys, "build_is_certain")}
        expected[name] = {key: int(row[key]) for key in keys} | {"build_is_certain": True}
    assert found == expected
