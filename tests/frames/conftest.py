import pytest


@pytest.fixture(scope="session")
def command(gputally):
    """The binary, under a name that leaves `gputally` to the package."""
    return gputally


@pytest.fixture(autouse=True)
def _own_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)


@pytest.fixture(scope="session")
def cluster(command, tmp_path_factory):
    """A folder with `jobs.txt`, `samples/simulated_gpus.csv` and `gputally.toml`."""
    folder = tmp_path_factory.mktemp("cluster")
    sizes = ["--jobs", 400, "--days", 2, "--interval", 300]
    command.run("example", "--output", folder, "--telemetry", *sizes)
    return folder
