"""The reference cases: a small input for each way in which real code failed to open, or got a wrong launch."""

import pytest

from tests.cli.running import entries
from tests.reference import shared, shared_rows
from tests.toolchains import require, require_program

FIGURES = ("registers", "lds", "group_size", "waves_per_cu")


@pytest.mark.parametrize("kind", ["sources", "launches"])
@pytest.mark.parametrize("part", range(4))
def test_every_source_gives_its_expected_kernel(monkeypatch, part, kind):
    require("amd"), require("nvidia")
    if kind == "launches":
        require_program("g++")
    monkeypatch.chdir(shared("cases", kind))
    for row in shared_rows("cases", kind, "expected.tsv")[part::4]:
        found = entries("report", row["file"], *row["arguments"].split())
        wanted = {name: int(row[name]) for name in FIGURES if row[name]}
        assert len(found) == int(row["entries"] or len(found)), row
        assert wanted in [{name: each[name] for name in wanted} for each in found if row["kernel"] in each["name"]], row
