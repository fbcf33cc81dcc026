"""Reading a folder of Harbor's tasks as cases, and refusing by name what cannot run here."""

import os
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from fairsweep_definitions.data.values import as_data
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import describe, quoted, validated
from fairsweep_definitions.errors.origin import Origin
from fairsweep_definitions.files.decoding import Warn, read_text
from fairsweep_definitions.loading.definition import parse_file
from fairsweep_definitions.loading.where import Where
from fairsweep_definitions.schema.definition import Definition
from fairsweep_definitions.schema.harbor_task import PlannedTask, TaskFile
from fairsweep_definitions.schema.row_files import HarborTasks

TASK_FILE = "task.toml"

_COMPOSE_FILES = ("docker-compose.yaml", "docker-compose.yml", "compose.yaml", "compose.yml")
_CANARIES = re.compile(r"\A(?:[ \t]*(?:<!--.*canary.*-->|#.*canary.*)[ \t]*\n\s*)+", re.IGNORECASE)
_MOST_NAMED = 8


class TaskReader:
    """One reading of the tasks. Afterwards `tasks` holds those that `where` kept, by id."""

    def __init__(self, definition: Definition, source: HarborTasks, folder: Path, warn: Warn):
        self._source, self._folder, self._warn = source, folder, warn
        self._limits, workspace = definition.limits, definition.workspace
        self._listed = workspace.env if workspace else {}
        # Left out, `network` is each task's own affair.
        says = workspace is not None and "network" in workspace.model_fields_set
        self._is_offline = says and workspace is not None and not workspace.network
        self.tasks: dict[str, PlannedTask] = {}

    def rows(self) -> Iterator[tuple[Path, dict[str, Any]]]:
        """Each task's file, and its case."""
        where, refused = Where(self._source.where), {}
        for folder in self._task_folders():
            path = folder / TASK_FILE
            written = parse_file(path).data
            with Origin(path).locating():
                file = validated(TaskFile, written)
                file = file.offline() if self._is_offline else file
                metadata = as_data(_table(written, "metadata"))
                lacks = list(self._unsupported(folder, written, file))
                row = {"id": folder.name, "category": metadata.get("category")}
                row["tags"] = metadata.get("tags") or _table(written, "task").get("keywords")
                facts = {"supported": not lacks}
            if not where.keeps(metadata | written | row | facts):
                continue
            if lacks:
                refused[folder.name] = lacks
                continue
            self.tasks[folder.name] = self._planned(folder, file)
            rest = {key: value for key, value in metadata.items() if key not in row}
            yield path, row | {"input": self._instruction(folder), "metadata": rest}
        where.check("cases.where", self._warn)
        if refused:
            raise self._refusal(refused)

    def _task_folders(self) -> list[Path]:
        root = Path(os.path.normpath(self._folder / self._source.harbor))
        if (root / TASK_FILE).exists():
            return [root]
        try:
            inner = [each for each in sorted(root.iterdir()) if each.is_dir()]
        except OSError as error:
            raise InputError(
                f"{root} cannot be read as a folder: {error.strerror}",
                place="cases.harbor",
                fix="Name a folder of tasks, starting from the definition's folder.",
            ) from None
        tasks = [each for each in inner if (each / TASK_FILE).exists()]
        for each in inner:
            if each not in tasks and (each / "instruction.md").exists():
                fix = "Add it, or move the folder away."
                raise InputError(f"the task has no {TASK_FILE}", file=each, fix=fix)
        if not tasks:
            fix = "Name a task's folder, or the folder that holds such folders."
            if deeper := next(root.glob(f"*/*/{TASK_FILE}"), None):
                fix = f"Did you mean {quoted(os.path.relpath(deeper.parents[1], self._folder))}?"
            problem = f"neither {root} nor a folder in it has a {TASK_FILE}"
            raise InputError(problem, place="cases.harbor", fix=fix)
        return tasks

    def _unsupported(self, folder: Path, written: dict[str, Any], file: TaskFile) -> Iterator[str]:
        environment, verifier = _table(written, "environment"), _table(written, "verifier")
        modes, inner = file.network_modes, folder / "environment"
        needs = {
            "several services": any((inner / name).exists() for name in _COMPOSE_FILES),
            "steps": written.get("steps"),
            "GPUs": environment.get("gpus"),
            "a TPU": environment.get("tpu"),
            "MCP servers": environment.get("mcp_servers"),
            f"the system {environment.get('os')}": environment.get("os", "linux") != "linux",
            "a separate verifier": verifier.get("environment")
            or verifier.get("environment_mode", "shared") != "shared",
            "commands to collect": verifier.get("collect"),
            "a network for one phase only": len(modes) > 1,
        }
        yield from (name for name, is_needed in needs.items() if is_needed)
        yield from (f"the network mode {mode}" for mode in modes - {"public", "no-network"})
        for name, default in dict.fromkeys(file.host_variables):
            if default is None and name not in self._listed:
                yield f"the host's variable {name}, which `workspace.env` does not list"

    def _refusal(self, refused: dict[str, list[str]]) -> InputError:
        lines = [f"{name} needs {', '.join(lacks)}" for name, lacks in refused.items()]
        if len(lines) > _MOST_NAMED:
            lines[_MOST_NAMED:] = [f"and {len(lines) - _MOST_NAMED:,} more"]
        return InputError(
            "some tasks cannot run here:\n  " + "\n  ".join(lines),
            place="cases.harbor",
            fix="To leave them out, add `where: {supported: true}` beside `harbor`.",
        )

    def _planned(self, folder: Path, file: TaskFile) -> PlannedTask:
        has_dockerfile = (folder / "environment/Dockerfile").is_file()
        if not (has_dockerfile or file.environment.docker_image):
            fix = "Add environment/Dockerfile, or `docker_image` under [environment]."
            raise InputError("the task has no image", file=folder, fix=fix)
        if not (folder / "tests/test.sh").is_file():
            raise InputError("the task has no tests", file=folder, fix="Add tests/test.sh.")
        if file.agent.timeout_sec and "timeout_s" in self._limits.model_fields_set:
            file.agent.timeout_sec = min(file.agent.timeout_sec, self._limits.timeout_s)
        return PlannedTask(
            folder=Path(os.path.relpath(folder, self._folder)).as_posix(),
            file=file,
            has_solution=(folder / "solution/solve.sh").is_file(),
            is_copied_in=not has_dockerfile and (folder / "environment").is_dir(),
        )

    def _instruction(self, folder: Path) -> str:
        path = folder / "instruction.md"
        text = _CANARIES.sub("", read_text(path, self._warn).replace("\r\n", "\n"))
        if not text.strip():
            raise InputError("the instruction is empty", file=path, fix="Say what is to be done.")
        return text


def _table(written: Mapping[str, Any], key: str) -> dict[str, Any]:
    table = written.get(key, {})
    if not isinstance(table, dict):
        problem = f"expected a table, found {describe(table)}"
        raise InputError(problem, place=key, fix=f"Write [{key}], with its keys below it.")
    return table
