import pytest
from sites import Site


@pytest.fixture
def site(gputally, state_folder, open_folder):
    """Its path is short enough for a socket's."""
    (open_folder / "site").mkdir(mode=0o700)
    return Site(gputally, open_folder / "site")
