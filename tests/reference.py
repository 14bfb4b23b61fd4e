"""The reference material beside the checkout: real profiler files, oracles and test kernels, read in place."""

import csv
import os
from contextlib import suppress
from pathlib import Path

import pytest

SHARED = Path(__file__).resolve().parents[2] / "shared"


def unavailable(reason):
    """Skip for want of something, except under .ci/run, which provides everything."""
    if os.environ.get("OCCUPANCY_VIEWER_REQUIRE_ALL"):
        pytest.fail(reason)
    pytest.skip(reason)


def shared(*parts):
    """Call inside a test, not at import."""
    path = SHARED.joinpath(*parts)
    if not path.exists():
        unavailable(f"../shared/{'/'.join(parts)} is not beside this checkout")
    return path


def shared_rows(*parts):
    path = shared(*parts)
    with path.open(encoding="utf-8", newline="") as stream:
        return list(csv.DictReader(stream, delimiter="\t" if path.suffix == ".tsv" else ","))


def make_link(path, target):
    """Windows lets few users make links, and Wine makes none although it says so."""
    with suppress(OSError):
        path.symlink_to(target, target_is_directory=(path.parent / target).is_dir())
    if not path.is_symlink():
        unavailable("links cannot be made here")
