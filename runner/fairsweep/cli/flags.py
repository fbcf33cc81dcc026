"""The arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

from fairsweep_workers.coordinator.broker import BROKER_VARIABLE

OutputFile = Annotated[
    Path | None, typer.Option("--output", "-o", help="The file to write, in place of stdout.")
]
DefinitionFile = Annotated[Path, typer.Argument(help="A definition, in YAML, JSON or TOML.")]
RunName = Annotated[str, typer.Argument(help="A run's folder or id.")]
AsJson = Annotated[bool, typer.Option("--json", help="Put one JSON document on stdout.")]
LogJson = Annotated[
    bool, typer.Option("--log-json", envvar="FAIRSWEEP_LOG_JSON", help="Log JSON lines to stderr.")
]
BrokerUrl = Annotated[
    str | None,
    typer.Option(envvar=BROKER_VARIABLE, metavar="URL", help="The Redis that the workers serve."),
]
Budget = Annotated[
    float | None, typer.Option(min=0, metavar="USD", help="The most to spend in all.")
]
SettleUnconfirmed = Annotated[
    float | None,
    typer.Option(metavar="USD", help="What the provider's bill shows the unconfirmed calls cost."),
]
Workers = Annotated[
    int | None,
    typer.Option(
        min=1, metavar="N", help="Start N local workers and, with no broker, a redis-server."
    ),
]
RedoChanged = Annotated[
    bool, typer.Option("--redo-changed", help="Buy again the answers that a change outdates.")
]
KeepAnswers = Annotated[
    bool, typer.Option("--keep-answers", help="Keep the answers that a change outdates.")
]
RetryErrors = Annotated[
    bool,
    typer.Option("--retry-errors", help="Try errored tasks again, from the stage that failed."),
]
KeepGoing = Annotated[
    bool, typer.Option("--keep-going", help="Go on even if a control shows a broken check.")
]
Detach = Annotated[
    bool, typer.Option("--detach", help="Go on in the background, logging to scheduler.log.")
]
Only = Annotated[
    list[str] | None,
    typer.Option(metavar="ARM", help="Run this arm and those it needs. Can be repeated."),
]
Tags = Annotated[
    list[str] | None,
    typer.Option(metavar="TAG", help="Run only the cases with this tag. Can be repeated."),
]
Limit = Annotated[
    int | None, typer.Option(metavar="N", help="Run only a seeded sample of this many cases.")
]
Reps = Annotated[int | None, typer.Option(metavar="N", help="Use this many reps.")]
BudgetTier = Annotated[
    str | None,
    typer.Option(
        metavar="TIER",
        help="Drop presets' parts above this tier: trivial, low, medium, high or all.",
    ),
]
