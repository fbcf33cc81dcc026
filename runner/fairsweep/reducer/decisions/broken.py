"""What broken cases mean for a run: a warning, and with too many of them no verdict."""

from collections.abc import Mapping

from fairsweep.formats import count

_MOST_NAMED = 5


def is_mostly_broken(broken: int, cases: int) -> bool:
    return 2 * broken > cases


def mostly_broken(broken: int, cases: int) -> str:
    return (
        f"Vetting found {broken:,} of {count(cases, 'case')} broken, so the machine is the likely"
        " cause. Read a case's log with `fairsweep show`; `--retry-errors` vets them again."
    )


def broken_cautions(problems: Mapping[str, str]) -> list[str]:
    named = [f"{case} ({problem})" for case, problem in problems.items()]
    if len(named) > _MOST_NAMED:
        named[_MOST_NAMED:] = [f"and {len(named) - _MOST_NAMED:,} more"]
    left_out = f"No score holds {count(len(problems), 'broken case')}: {', '.join(named)}."
    return [left_out] if problems else []
