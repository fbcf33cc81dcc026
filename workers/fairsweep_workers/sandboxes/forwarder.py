"""Run inside a sandbox as `forwarder.py PORT SOCKET COMMAND...`: it serves PORT from SOCKET.

It listens before it becomes COMMAND, so no call can come too early, and it ends with COMMAND.
"""

import contextlib
import os
import signal
import socket
import sys
import threading

_LOOK_EVERY_S = 0.05


def _pass_on(source: socket.socket, target: socket.socket) -> None:
    with contextlib.suppress(OSError):
        for chunk in iter(lambda: source.recv(65536), b""):
            target.sendall(chunk)
    with contextlib.suppress(OSError):
        target.shutdown(socket.SHUT_WR)


def _forward(client: socket.socket, path: str) -> None:
    with client, socket.socket(socket.AF_UNIX) as bridge:
        client.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        bridge.connect(path)
        sending = threading.Thread(target=_pass_on, args=(client, bridge))
        sending.start()
        _pass_on(bridge, client)
        sending.join()


def main(port: str, path: str, *command: str) -> None:
    # In a container, the forwarder of an earlier command may have had the port just now.
    listener = socket.create_server(("127.0.0.1", int(port)), backlog=1024, reuse_port=True)
    parent = os.getpid()
    if os.fork():
        # Python ignores these, and the command would inherit that.
        for number in (signal.SIGPIPE, signal.SIGXFSZ):
            signal.signal(number, signal.SIG_DFL)
        os.execvp(command[0], command)
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor in range(3):
        os.dup2(nowhere, descriptor)
    listener.settimeout(_LOOK_EVERY_S)
    while os.getppid() == parent:
        with contextlib.suppress(TimeoutError):
            threading.Thread(target=_forward, args=(listener.accept()[0], path)).start()
    os._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
