import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def outside_data():
    """Public data sets that are not part of this repository."""
    if "DITHER_DATA" in os.environ:
        return Path(os.environ["DITHER_DATA"])
    beside = Path(__file__).parents[2] / "shared" / "data"
    if not beside.is_dir():
        pytest.skip("set DITHER_DATA to a folder that holds restaurant/week_data.csv and pums/PUMS_dup.csv")
    return beside


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return tmp_path


@pytest.fixture
def cli(folder, capsys):
    """Runs the command in this process, in an empty folder: (status, stdout, stderr)."""
    from dither.cli.main import main

    def run(*words):
        capsys.readouterr()
        status = main([str(word) for word in words])
        return status, *capsys.readouterr()

    return run
