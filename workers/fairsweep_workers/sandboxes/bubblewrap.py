"""The `bubblewrap` sandbox: Linux namespaces that show this machine's programs and little else."""

import contextlib
import dataclasses
import secrets
import shutil
import sys
from collections.abc import AsyncIterator, Iterator
from pathlib import Path

from fairsweep_definitions.checks.core.commands import WorkspaceError
from fairsweep_definitions.data.encoding import loads
from fairsweep_definitions.errors.limits import MEGABYTE
from fairsweep_definitions.schema.definition import WorkspaceSettings
from fairsweep_workers.processes.orphans import own_folder
from fairsweep_workers.sandboxes import programs
from fairsweep_workers.sandboxes.bridge import bridged
from fairsweep_workers.sandboxes.etc import USER, etc_options
from fairsweep_workers.sandboxes.sandbox import HOME, Command, Launch, Sandbox, TaskFolder

_SYSTEM = ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64")
_APART = (
    "--unshare-all", "--unshare-user", "--uid", str(USER), "--gid", str(USER),
    "--cap-drop", "ALL", "--hostname", "sandbox", "--die-with-parent", "--as-pid-1",
    "--info-fd", "3",
)  # fmt: skip
_REPORTING = 'exec "$@" 3>"$0"'
# The kernel holds any user but root to this. dash calls it -p. If the machine runs out of memory
# between two looks, the sandbox is the first to go.
_RESTRAINED = """
{ ulimit -u "$1" || ulimit -p "$1"; echo 1000 >/proc/self/oom_score_adj; } 2>/dev/null
shift; exec "$@"
"""
# The kernel's limit is a little higher than ours, so that a look finds ours passed and names it.
_EXTRA_PROCESSES = 16
_KILOBYTE = 1024


class Bubblewrap(Sandbox):
    def __init__(self, settings: WorkspaceSettings, app_dir: Path) -> None:
        super().__init__(settings, app_dir)
        self._machines: dict[object, tuple[list[str], str]] = {}

    def fix(self) -> str:
        return (
            "Install bubblewrap (`apt install bubblewrap`) and allow user namespaces, or set"
            " `workspace: {sandbox: container, image: NAME}`. `sandbox: none` runs it unconfined."
        )

    def shows(self, path: Path) -> bool:
        path = path.resolve()
        around = [each for each in self._view([], []) if path.is_relative_to(each[0].resolve())]
        return bool(around) and around[-1][1]

    @contextlib.asynccontextmanager
    async def launching(self, command: Command, folder: TaskFolder) -> AsyncIterator[Launch]:
        program = shutil.which("bwrap")
        if program is None:
            raise WorkspaceError("the sandbox did not start: bubblewrap is not installed")
        # The task's /tmp comes first, since a program may be installed under the machine's.
        installed = command.installation.paths if command.installation else []
        machine, search_path = self._machine_for(command.program, installed)
        options = [*_APART, *self._own(folder), *etc_options([*self.mounts, *installed]), *machine]
        if self.settings.network:
            options += ["--share-net", "--ro-bind-try", "/etc/resolv.conf", "/etc/resolv.conf"]
            command = dataclasses.replace(command, proxy_port=None)
        options += ["--remount-ro", "/dev", "--remount-ro", "/", "--chdir", self.workspace_path]
        environment = {"PATH": search_path, "HOME": HOME, "LANG": "C.UTF-8"} | command.environment
        started = command.words
        if command.installation:
            started, environment = command.installation.starting(started, environment)
        most = str(self.settings.processes + _EXTRA_PROCESSES)
        report = folder.root / f"{secrets.token_hex(8)}.json"
        async with bridged(command, folder, [sys.executable]) as forwarder:
            inside = ["/bin/sh", "-c", _RESTRAINED, "sh", most, *forwarder]
            words = ["/bin/sh", "-c", _REPORTING, str(report), program, *options, "--", *inside]
            words += self.under_init(started)
            # Values go in the environment and not among the words, which any user can list.
            yield Launch(words, environment, lambda: self._overuse(report))

    def _machine_for(self, words: list[str], installed: list[Path]) -> tuple[list[str], str]:
        """The options that show this program, and its PATH. They are worked out once for a run."""
        key = (programs.program_of(words), *installed)
        if key not in self._machines:
            options = list(self._machine(words, installed))
            self._machines[key] = options, programs.search_path(words, self.mounts)
        return self._machines[key]

    def _view(self, words: list[str], installed: list[Path]) -> list[tuple[Path, bool]]:
        """Paths, and whether each is shown or covered. An inner one overrules those around it."""
        shown = [Path(path) for path in _SYSTEM if Path(path).exists()]
        shown += programs.installations(words)
        private = {self.app_dir.resolve(), Path.home().resolve(), Path.cwd(), own_folder()}
        shown += [path for path in installed if path not in private]
        covered = [
            path
            for path in private
            if path.is_dir() and any(each in path.parents for each in shown)
        ]
        view = dict.fromkeys(covered, False) | dict.fromkeys([*shown, *self.mounts], True)
        return sorted(view.items(), key=lambda item: len(item[0].parts))

    def _machine(self, words: list[str], installed: list[Path]) -> Iterator[str]:
        view = self._view(words, installed)
        for path, is_shown in view:
            if not is_shown:
                yield from ("--tmpfs", str(path))
            elif str(path) in _SYSTEM and path.resolve().parent == Path("/usr"):
                # Where /bin only leads to /usr/bin, a link is far cheaper than a mount.
                yield from ("--symlink", str(path.resolve()), str(path))
            else:
                yield from ("--ro-bind", str(path), str(path))
        for path, is_shown in view:
            yield from () if is_shown else ("--remount-ro", str(path))

    def _own(self, folder: TaskFolder) -> Iterator[str]:
        yield from ("--proc", "/proc", "--dev", "/dev")
        writable, readable = self.task_mounts(folder)
        for inside, path in (writable | {"/dev/shm": folder.shared_memory}).items():
            yield from ("--bind", str(path), inside)
        for inside, path in readable.items():
            yield from ("--ro-bind", str(path), inside)

    def _overuse(self, report: Path) -> str | None:
        """bubblewrap sets no limits, and making a cgroup takes rights that few users have."""
        inside = _processes(report)
        if _total(inside, "status", b"Threads:") > self.settings.processes:
            most = self.settings.processes
            return f"ran more than {most:,} processes and threads (workspace.processes)"
        most = self.settings.memory_mb * MEGABYTE // _KILOBYTE
        # The first figure is quick, and counts a shared page once for each process that has it.
        if (
            _total(inside, "status", b"VmRSS:") > most
            and _total(inside, "smaps_rollup", b"Pss:") > most
        ):
            return f"used more than {self.memory_limit}"
        return None


def _processes(report: Path) -> list[Path]:
    """The sandbox's processes, in its own /proc, which is reached through its first process."""
    with contextlib.suppress(OSError, ValueError):
        first = loads(report.read_bytes())["child-pid"]
        proc = Path(f"/proc/{first}/root/proc")
        # Until it has moved into the sandbox, that is still the machine's.
        if proc.stat().st_dev != Path("/proc").stat().st_dev:
            return [path for path in proc.iterdir() if path.name.isdigit()]
    return []


def _total(processes: list[Path], file: str, label: bytes) -> int:
    total = 0
    for process in processes:
        with contextlib.suppress(OSError):
            lines = (process / file).read_bytes().split(b"\n")
            total += sum(int(line.split()[1]) for line in lines if line.startswith(label))
    return total
