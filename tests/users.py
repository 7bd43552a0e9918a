"""The other users that tests act as. Every Debian has them."""

import os

import pytest

NOBODY, OTHER = 65534, 1
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="a second user needs root")
