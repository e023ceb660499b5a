"""Makes a listening socket in a process's network namespace, and sends it over stdout. Usage: PID PORT.

It is a program of its own, since only a process with a single thread may enter a user namespace.
"""

import ctypes
import fcntl
import os
import socket
import sys

assert sys.platform == "linux"

_NS_GET_USERNS = 0xB701

network = os.open(f"/proc/{sys.argv[1]}/ns/net", os.O_RDONLY)
libc = ctypes.CDLL(None, use_errno=True)
# Entering the user namespace that owns the network gives the right to enter the network.
for namespace in (fcntl.ioctl(network, _NS_GET_USERNS), network):
    if libc.setns(namespace, 0):
        sys.exit(f"setns: {os.strerror(ctypes.get_errno())}")
# Every address: that network has only loopback, and each session dials another address of it.
listening = socket.socket(socket.AF_INET, socket.SOCK_STREAM, socket.IPPROTO_TCP)
listening.bind(("", int(sys.argv[2])))
socket.send_fds(socket.socket(fileno=1), [b"!"], [listening.fileno()])
