import tempfile

import pytest

from viewer.compilers.install import opencl_devices
from viewer.processes import process


@pytest.fixture(autouse=True)
def scratch_folder(tmp_path_factory, monkeypatch, config_folder):
    """Takes every temporary file, and must be empty again after each test. No build is cached at first."""
    folder = tmp_path_factory.mktemp("scratch é")
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    monkeypatch.setenv("OCCUPANCY_VIEWER_BUILD_CACHE", str(tmp_path_factory.mktemp("builds")))
    yield folder
    assert not list(folder.iterdir())


@pytest.fixture
def started(monkeypatch):
    """The command of every process that is started."""
    commands, run = [], process.run

    def recording(command, **options):
        commands.append(command)
        return run(command, **options)

    monkeypatch.setattr(process, "run", recording)
    return commands


@pytest.fixture
def fresh_drivers():
    opencl_devices._survey.cache_clear()
    yield
    opencl_devices._survey.cache_clear()
