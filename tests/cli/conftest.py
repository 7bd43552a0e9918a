import itertools

import pytest
from every_command import desk, inputs_of_commands  # noqa: F401
from limits_table import capped  # noqa: F401
from runs import start  # noqa: F401
from stores import store  # noqa: F401


@pytest.fixture
def save(tmp_path):
    """Writes text or bytes to a new file, and returns its path."""
    numbers = itertools.count(1)

    def write(content, name=None):
        path = tmp_path / (name or f"input{next(numbers)}.txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write
