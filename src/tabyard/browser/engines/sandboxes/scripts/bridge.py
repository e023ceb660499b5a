"""The bridge out of gVisor, whose network and processes the server cannot see. Usage: FOLDER PORT COMMAND...

It becomes the command, and leaves a child that carries connections to the proxy's Unix socket in FOLDER and reports
on the processes. It runs on the system's Python, so it needs only an old standard library.
"""

import json
import os
import socket
import struct
import sys
import threading
from contextlib import suppress
from pathlib import Path

assert sys.platform == "linux"


def connect_to_server(name: str) -> socket.socket:
    connection = socket.socket(socket.AF_UNIX)
    connection.connect(f"{sys.argv[1]}/{name}")
    return connection


def relay_to_proxy(browser: socket.socket, proxy: socket.socket) -> None:
    with suppress(OSError):
        for chunk in iter(lambda: browser.recv(65536), b""):
            proxy.sendall(chunk)
    with suppress(OSError):
        proxy.shutdown(socket.SHUT_RDWR)


def relay_to_browser(proxy: socket.socket, browser: socket.socket) -> bool:
    """Relay length-prefixed chunks to the browser. Returns whether an empty one marked a clean end."""
    with suppress(OSError, struct.error), proxy.makefile("rb") as chunks:
        while size := struct.unpack(">I", chunks.read(4))[0]:
            browser.sendall(chunks.read(size))
        return True
    return False


def relay(browser: socket.socket) -> None:
    with suppress(OSError), browser, connect_to_server("proxy") as proxy:
        browser.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        proxy.sendall(socket.inet_aton(browser.getsockname()[0]))
        outward = threading.Thread(target=relay_to_proxy, args=(browser, proxy))
        outward.start()
        if not relay_to_browser(proxy, browser):
            browser.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        # This wakes the other thread, and tells the browser nothing. Closing does that.
        with suppress(OSError):
            browser.shutdown(socket.SHUT_RD)
        outward.join()


def cpu_seconds(folder: Path) -> float:
    fields = (folder / "stat").read_bytes().rpartition(b")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def usage() -> "list[tuple[int, bool, int, float, float]]":
    found = []
    for folder in Path("/proc").glob("[0-9]*"):
        with suppress(OSError, ValueError, IndexError):
            resident = int((folder / "statm").read_bytes().split()[1]) * os.sysconf("SC_PAGE_SIZE")
            seconds = cpu_seconds(folder), cpu_seconds(folder / "task" / folder.name)
            found.append((int(folder.name), (folder / "cmdline").read_bytes(), resident, seconds))
    # gVisor does not say what is shared. An idle zygote holds little else.
    shared = min((resident for _, command, resident, _ in found if b"--type=zygote" in command and resident), default=0)
    return [
        (pid, b"--type=renderer" in command, max(resident - shared, 0), *seconds)
        for pid, command, resident, seconds in found
    ]


def serve_commands() -> None:
    """Serve the server's commands: a line with a number kills that process, and an empty line asks for the usage."""
    with connect_to_server("control") as server:
        for line in server.makefile():
            if not line.strip():
                server.sendall(json.dumps(usage()).encode() + b"\n")
                continue
            with suppress(OSError):
                os.kill(int(line), 9)


listening = socket.create_server(("", int(sys.argv[2])), backlog=1024)
if os.fork():
    os.execv(sys.argv[3], sys.argv[3:])
# The server learns of the browser's death from the end of these pipes.
for descriptor in (0, 1):
    os.dup2(os.open(os.devnull, os.O_RDWR), descriptor)
threading.Thread(target=serve_commands, daemon=True).start()
while True:
    threading.Thread(target=relay, args=(listening.accept()[0],), daemon=True).start()
