"""Run inside a sandbox as `forwarder.py PORT SOCKET COMMAND...`: it serves PORT from SOCKET.

It listens before it becomes COMMAND, so no call can come too early, and it ends with COMMAND.
It starts for every command, so it uses only Python's built-in modules: importing `socket`,
`threading`, `signal` and `os` would cost more than all the rest of a short task.
"""

import _signal  # type: ignore[import-not-found]
import _socket
import _thread
import posix
import sys

_LOOK_EVERY_S = 0.05


def _pass_on(source: _socket.socket, target: _socket.socket) -> None:
    try:
        try:
            while chunk := source.recv(65536):
                target.sendall(chunk)
        finally:
            target.shutdown(_socket.SHUT_WR)
    except OSError:
        pass


def _forward(descriptor: int, path: str) -> None:
    """Both sockets close when neither thread refers to them."""
    client, bridge = _socket.socket(fileno=descriptor), _socket.socket(_socket.AF_UNIX)
    client.setblocking(True)
    client.setsockopt(_socket.IPPROTO_TCP, _socket.TCP_NODELAY, 1)
    bridge.connect(path)
    _thread.start_new_thread(_pass_on, (client, bridge))
    _pass_on(bridge, client)


def main(port: str, path: str, *command: str) -> None:
    listener = _socket.socket()
    # In a container, the forwarder of an earlier command may have had the port just now.
    for option in (_socket.SO_REUSEADDR, _socket.SO_REUSEPORT):
        listener.setsockopt(_socket.SOL_SOCKET, option, 1)
    listener.bind((b"127.0.0.1", int(port)))
    listener.listen(1024)
    parent = posix.getpid()
    if posix.fork():
        # Python ignores these, and the command would inherit that.
        for number in (_signal.SIGPIPE, _signal.SIGXFSZ):
            _signal.signal(number, _signal.SIG_DFL)
        posix.execv("/bin/sh", ["sh", "-c", 'exec "$@"', "sh", *command])
    nowhere = posix.open("/dev/null", posix.O_RDWR)
    for descriptor in range(3):
        posix.dup2(nowhere, descriptor)
    listener.settimeout(_LOOK_EVERY_S)
    while posix.getppid() == parent:
        try:
            accepted, _ = listener._accept()  # type: ignore[attr-defined]
        except TimeoutError:
            continue
        _thread.start_new_thread(_forward, (accepted, path))
    posix._exit(0)


if __name__ == "__main__":
    main(*sys.argv[1:])
