"""Planning a suite: each benchmark is planned as any is, and the plans are joined."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from fairsweep_definitions import __version__
from fairsweep_definitions.errors import InputError
from fairsweep_definitions.errors.mistakes import quoted, unknown
from fairsweep_definitions.errors.origin import Origin, at
from fairsweep_definitions.loading.suite import KEY, own_definition, with_suite
from fairsweep_definitions.planning.benchmark import Benchmark, Subset
from fairsweep_definitions.planning.matrix import expand
from fairsweep_definitions.schema.definition import Definition
from fairsweep_definitions.schema.kinds import kind_of
from fairsweep_definitions.schema.models import Model
from fairsweep_definitions.schema.plan import Member, Plan
from fairsweep_definitions.schema.suite import SuiteDefinition

# It is given a definition, a cut, and the folder of each arm that was written elsewhere.
PrepareOne = Callable[[Definition, Subset, Mapping[str, str]], Benchmark]


def prepare_suite(suite: SuiteDefinition, cut: Subset, prepare_one: PrepareOne) -> Benchmark:
    shared, origin = suite.shared, suite.shared._origin
    folder = origin.folder or Path.cwd()
    with origin.locating():
        first_arm = _first_arm(shared)
    members, prepared, models = {}, {}, dict(shared.models)
    for name, entry in suite.benchmarks.items():
        with origin.locating(), at(f"{KEY}.{name}"):
            own = own_definition(name, entry, origin)
        warnings: list[str] = []
        with _placing(name, own._origin, shared):
            written = with_suite(name, own, shared, warnings.append)
            _lend_from(first_arm, written, own)
            _gather_models(models, written)
            home = os.path.relpath(folder, own._origin.folder or folder)
            prepared[name] = prepare_one(written, cut, dict.fromkeys(shared.arms, home))
        plan = prepared[name].plan
        plan.warnings += warnings
        with origin.locating(), at(f"{KEY}.{name}"):
            check = _counted_check(plan, entry.check)
        place = os.path.relpath(prepared[name].folder, folder)
        members[name] = Member(plan=plan, folder=place, weight=entry.weight, check=check)
    whole = Plan(
        fairsweep_version=__version__,
        definition=shared.model_copy(update={"arms": {}, "limits": shared.limits.model_copy()}),
        arms={},
        checks={},
        reference=None,
        members=members,
        warnings=[
            f"{name}: {text}" for name, each in members.items() for text in each.plan.warnings
        ],
    )
    file = folder / origin.file.name if origin.file else None
    return Benchmark(whole, [], folder, file, subset=cut, members=prepared)


def _first_arm(shared: Definition) -> str:
    for name, arm in shared.arms.items():
        if arm.control is None:
            with at(f"arms.{name}"):
                return shared.reference or next(iter(expand(name, arm)))
    fix = "Add one, such as `small: {model: small}`."
    raise InputError("the suite has no live arm", place="arms", fix=fix)


def _lend_from(lender: str, written: Definition, own: Definition) -> None:
    """The benchmark's own live arms are not run, so its shuffles borrow from the suite's."""
    for name, arm in own.arms.items():
        kind = kind_of(arm)
        if arm.control and kind.lender and kind.lender not in written.arms:
            written.arms[name] = arm.model_copy(update={kind.key: lender})


def _gather_models(models: dict[str, Model], written: Definition) -> None:
    """Rates, outages and the bill go by a model's name, so it must mean one thing in a run."""
    for alias, model in written.models.items():
        if models.setdefault(alias, model) != model:
            raise InputError(
                f"another benchmark of the suite has a different model called {quoted(alias)}",
                place=f"models.{alias}",
                fix="Rename one, or define it once under the suite's `models`.",
            )


def _counted_check(plan: Plan, named: str | None) -> str:
    if named is not None and named not in plan.definition.checks:
        raise unknown("check", named, plan.definition.checks, "check")
    if check := next((each for each in plan.scoring_checks if named in (None, each)), None):
        return check
    raise InputError(
        "the overall score needs a check that scores each answer by itself",
        place="check",
        fix="Name one that is neither a preference nor a figure for the whole run.",
    )


@contextmanager
def _placing(name: str, own: Origin, shared: Definition) -> Iterator[None]:
    """Put a mistake in the file that holds its key: the suite's or the benchmark's."""
    try:
        yield
    except InputError as error:
        if error.file is not None:
            raise
        keys = [f"{key}.{each}" for key in ("arms", "models") for each in getattr(shared, key)]
        if any(f"{error.place}.".startswith(f"{key}.") for key in (*keys, "reference", "pairs")):
            origin, problem = shared._origin, f"on the benchmark {name}, {error.problem}"
            place = error.place
        elif own.file or error.place.startswith("--"):
            origin, problem, place = own, error.problem, error.place
        else:
            origin, problem = shared._origin, error.problem
            place = f"{KEY}.{name}.{error.place}".rstrip(".")
        with origin.locating():
            raise InputError(problem, place=place, fix=error.fix) from None
