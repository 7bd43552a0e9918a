"""Ports that are the test's own."""

import socket
from contextlib import contextmanager


@contextmanager
def held_port():
    """A port of 127.0.0.1 that refuses connections, and that the kernel gives to nobody else.

    A server that is told its number can still listen there, if it sets SO_REUSEADDR as most do.
    """
    with socket.socket() as holder:
        holder.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]
