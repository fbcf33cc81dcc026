"""The status screen and the list of runs, for a terminal."""

import time
from collections.abc import Callable, Sequence

from rich.console import Console, Group, RenderableType
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Column, Table
from rich.text import Text

from fairsweep.dashboard import figures
from fairsweep.dashboard.runs import Damaged, Run, Status
from fairsweep.formats import count, money, percent
from fairsweep.reports.view.blocks import Cell
from fairsweep.reports.writers.terminal import STYLES
from fairsweep.terminal import printable
from fairsweep.watching.advice import advise

_REFRESH_SECONDS = 1


def status_screen(status: Status) -> RenderableType:
    state_label = figures.state_label(status)
    title = [_text(status["name"], "bold"), _text(status["run"]), _toned(state_label)]
    if lasting := figures.lasting(status):
        title.append(_text(lasting, "dim"))
    if verdict := figures.verdict_label(status):
        title.append(_toned(verdict))
    parts: list[RenderableType] = [Text("  ").join(title)]
    if status["waiting_detail"]:
        parts.append(Text(printable(status["waiting_detail"]), STYLES[state_label.tone]))
    if staleness := figures.staleness(status):
        parts += ["", _text(staleness, STYLES["warn"])]
    parts += ["", _progress(status), "", _figures(status), "", _arms(status)]
    if batches := figures.batch_rows(status):
        parts += ["", _batches(batches), *(_text(row.note) for row in batches if row.note)]
    if status["workers"]:
        parts += ["", _workers(status)]
    for advice in advise(status):
        parts += ["", _text(advice.text)]
        if advice.command:
            # A command that was broken into lines could not be pasted.
            command = _text(f"  {advice.command}", "bold")
            command.no_wrap, command.overflow = True, "ignore"
            parts.append(command)
    return Group(*parts)


def runs_table(runs: Sequence[Run], damaged: Sequence[Damaged]) -> RenderableType:
    table = _table(["Run", "Benchmark", "Status"], ["Tasks", "Finished", "Spent"])
    # An id is for copying, so it is the last thing to be wrapped.
    table.columns[0].no_wrap = True
    for run in runs:
        status, name = run.status, _text(run.status["name"])
        if run.elsewhere:
            name = Text("\n").join([name, _text(run.elsewhere, "dim")])
        state = _toned(figures.state_label(status))
        if verdict := figures.verdict_label(status):
            state = Text(" ").join([state, _toned(verdict)])
        table.add_row(
            _text(run.id),
            name,
            state,
            count(status["tasks"]["planned"]),
            percent(figures.finished_share(status["tasks"])),
            money(status["cost"]["total_usd"]),
        )
    notes = [
        Text("  ").join([_text(folder), _toned(figures.DAMAGED_LABEL), _text(problem)])
        for folder, problem in damaged
    ]
    return Group(*([table] if runs else []), *notes)


def watch(read: Callable[[], Status], console: Console) -> Status:
    """Show a run for as long as it is running, and return the status that it ends with."""
    logged = ""
    with Live(console=console, auto_refresh=False, transient=True) as live:
        while (status := read())["status"] == "running":
            if console.is_interactive:
                live.update(status_screen(status), refresh=True)
            elif (line := _log_line(status)) != logged:
                console.print(_text(line), soft_wrap=True)
                logged = line
            time.sleep(_REFRESH_SECONDS)
    return status


def _log_line(status: Status) -> str:
    spent = money(status["cost"]["total_usd"])
    return f"{figures.state_label(status).text}, {_tasks_so_far(status)}, {spent} spent"


def _tasks_so_far(status: Status) -> str:
    tasks = status["tasks"]
    spared = f" ({count(tasks['spared'])} spared)" if tasks["spared"] else ""
    return f"{count(figures.finished_tasks(tasks))} of {count(tasks['planned'], 'task')}{spared}"


def _progress(status: Status) -> RenderableType:
    share = figures.finished_share(status["tasks"])
    row = Table.grid(padding=(0, 2))
    row.add_row(
        ProgressBar(total=1, completed=share, width=32, complete_style="blue"),
        f"{percent(share)}  {_tasks_so_far(status)}",
    )
    return row


def _figures(status: Status) -> RenderableType:
    grid = Table.grid(Column(), Column(style="bold"), Column(style="dim"), padding=(0, 2))
    for figure in figures.figures(status):
        grid.add_row(*map(_text, figure))
    return grid


def _arms(status: Status) -> RenderableType:
    names = [
        "planned",
        "done",
        "errored",
        "pending",
        *(["spared"] if status["tasks"]["spared"] else []),
    ]
    table = _table(["Arm"], [*map(str.capitalize, names), "Spent"])
    for arm in status["arms"]:
        counts = [count(arm[state]) for state in names]
        table.add_row(_text(arm["arm"]), *counts, money(arm["cost_usd"]))
    stopped = [arm for arm in status["arms"] if arm["stopped"]]
    notes = [_text(f"{arm['arm']}: {figures.stop_note(arm)}", "dim") for arm in stopped]
    return Group(table, *notes)


def _batches(batches: Sequence[figures.BatchRow]) -> RenderableType:
    table = _table(["Batch", "Model", "State"], ["Requests", "Age", "Held"])
    for row in batches:
        names = _text(row.name), _text(row.model)
        table.add_row(*names, _toned(row.state), row.requests, row.age, row.held)
    return table


def _workers(status: Status) -> RenderableType:
    table = _table(["Worker", "State"], ["Running", "Heartbeat"])
    for worker in status["workers"]:
        state = _toned(figures.worker_label(worker))
        if worker["refusal"]:
            state.append(f": {printable(worker['refusal'])}")
        table.add_row(
            _text(worker["name"]),
            state,
            f"{count(worker['running'])} of {count(worker['concurrency'])}",
            figures.ago(worker["heartbeat_at"]),
        )
    return table


def _table(words: Sequence[str], numbers: Sequence[str]) -> Table:
    columns = [Column(heading, overflow="fold") for heading in words]
    columns += [Column(heading, justify="right", no_wrap=True) for heading in numbers]
    return Table(*columns, box=None, pad_edge=False)


def _toned(state_label: Cell) -> Text:
    return _text(state_label.text, STYLES[state_label.tone])


def _text(value: str, style: str = "") -> Text:
    """One line that rich will not read as markup."""
    return Text(printable(value).replace("\n", "\\n"), style)
