import pytest


@pytest.fixture
def root(tmp_path, monkeypatch):
    """Where the machine's /sys, /proc, /dev and /etc are; empty at first."""
    monkeypatch.setenv("GPUTALLY_SYSTEM_ROOT", str(tmp_path))
    return tmp_path
