"""Keeps the real agent CLIs off the network."""

import ctypes
import fcntl
import os
import socket
import struct
import sys
from collections.abc import Iterator
from contextlib import contextmanager

_CLONE_NEWNET = 0x40000000
_SIOCSIFFLAGS, _IFF_UP = 0x8914, 1


@contextmanager
def loopback_only() -> Iterator[bool]:
    """Moves this thread, and all that it starts, to a network with only loopback. Says whether it was allowed to."""
    if sys.platform != "linux":
        yield False
        return
    libc = ctypes.CDLL(None, use_errno=True)
    outside = os.open("/proc/thread-self/ns/net", os.O_RDONLY)
    moved = libc.unshare(_CLONE_NEWNET) == 0
    try:
        if moved:
            with socket.socket() as control:
                fcntl.ioctl(control, _SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", _IFF_UP))
        yield moved
    finally:
        if moved and libc.setns(outside, _CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), "could not leave the loopback-only network")
        os.close(outside)
