import pytest

pytest.register_assert_rewrite("installed")

from installed import unpack_tarball  # noqa: E402


@pytest.fixture(scope="session")
def tarball(tmp_path_factory):
    return unpack_tarball(tmp_path_factory.mktemp("tarball"))
