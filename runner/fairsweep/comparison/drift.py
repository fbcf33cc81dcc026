"""Finding what changed between two runs, and what neither recorded."""

from collections.abc import Iterator, Mapping, Sequence

from fairsweep.comparison.baseline import ArmFingerprint, Baseline, CheckFingerprint
from fairsweep.comparison.document import Change, Drift
from fairsweep.formats import count
from fairsweep_definitions.schema.kinds import KINDS

ArmPairs = Sequence[tuple[str, str]]

_NAMED_FIELDS = ("type", "version", "threshold", "collapse", "rubric_hash")
_FEW_CASES, _FEW_SHARE = 3, 0.1


def find_drift(before: Baseline, after: Baseline) -> Drift:
    added, removed = _lacking(before, after), _lacking(after, before)
    redrawn = [case for case, old in before.cases.items() if after.cases.get(case, old) != old]
    return Drift(
        added=added,
        removed=removed,
        redrawn=redrawn,
        mended=redrawn if _are_mended_golds(redrawn, before, after) else [],
        unsampled=len(before.cases.keys() ^ after.cases.keys()) - len(added) - len(removed),
        checks=[
            Change(check=name, change=change)
            for name in before.checks | after.checks
            for change in _check_changes(before.checks.get(name), after.checks.get(name))
        ]
        + list(_corrected(before, after)),
        judges=[
            Change(check=name, change=change)
            for name, old, new in _shared_checks(before, after)
            if (change := _judge_change(old, new) or _opponent_change(old, new))
        ],
        policies=[
            _changed(key, before.policies.get(key), after.policies.get(key))
            for key in _differing(before.policies, after.policies)
        ],
    )


def _lacking(run: Baseline, other: Baseline) -> list[str]:
    """The other's cases that it does not have, unless it is a seeded sample of them."""
    lacking = [case for case in other.cases if case not in run.cases]
    return [] if lacking and run.is_sample_of(other) else lacking


def _are_mended_golds(redrawn: list[str], before: Baseline, after: Baseline) -> bool:
    """Leaving out more than a few could leave out a regression."""
    shared = len(before.cases.keys() & after.cases.keys())
    is_few = len(redrawn) <= max(_FEW_CASES, shared * _FEW_SHARE) and len(redrawn) < shared / 2
    if not (redrawn and is_few and before.seen and after.seen):
        return False
    old, new = (dict(zip(run.cases, run.seen or (), strict=True)) for run in (before, after))
    return all(old[case] == new[case] for case in redrawn)


def left_out(drift: Drift) -> Iterator[str]:
    """The cases that are not paired, where that refuses nothing."""
    if drift.unsampled:
        yield (
            "One run is a seeded sample of the other, so only its cases are paired. A small change"
            f" can go unseen without the other {count(drift.unsampled, 'case')}."
        )
    if drift.mended:
        yield (
            f"The gold or labels of {count(len(drift.mended), 'case')} changed, so only the"
            " unchanged cases are paired."
        )


def blind_spots(before: Baseline, after: Baseline, arms: ArmPairs) -> Iterator[str]:
    for name, old, new in _shared_checks(before, after):
        if None in old.answered_by and None in new.answered_by:
            yield f"Neither run recorded which model answered as the judge of {name}."
        if old.type == "python" and not old.code and not new.code:
            yield f"Neither run recorded the code of the check {name}."
    for old_name, name in arms:
        if _unidentified(before.arms[old_name]) and _unidentified(after.arms[name]):
            yield f"Neither run recorded a version or sources for the arm {name}."


def remarks(before: Baseline, after: Baseline, arms: ArmPairs) -> Iterator[str]:
    """What is worth knowing about the two runs, and refuses nothing."""
    for which, run in (("first", before), ("second", after)):
        if not run.finished:
            yield f"The {which} run is unfinished: only its unbroken start is paired."
        if run.outdated:
            names = ", ".join(run.outdated)
            yield f"Since the {which} run was scored, fairsweep has corrected {names}."
        for name, arm in run.arms.items():
            if arm.stopped_after:
                yield (
                    f"In the {which} run, {name} stopped early: only its first"
                    f" {arm.stopped_after:,} cases are paired, so a small change can go unseen."
                )
            if arm.self_judged:
                yield f"In the {which} run, {arm.model} is both the judge and the model of {name}."
    for name, old, new in _shared_checks(before, after):
        if old.floor != new.floor:
            yield f"The floor of {name} was {old.floor or 'none'}, and is {new.floor or 'none'}."
    for old_name, name in arms:
        if changes := list(_arm_changes(before.arms[old_name], after.arms[name])):
            yield f"The arm {name}: {'; '.join(changes)}."
    yield from _unpaired("first", before, {old for old, _ in arms})
    yield from _unpaired("second", after, {new for _, new in arms})
    if before.fairsweep_version != after.fairsweep_version:
        yield _changed("fairsweep", before.fairsweep_version, after.fairsweep_version) + "."


def _corrected(before: Baseline, after: Baseline) -> Iterator[Change]:
    """The top-level checks that scored the two runs in different versions."""
    behind = {
        name.partition("/")[0]: "first" if old.corrections < new.corrections else "second"
        for name, old, new in _shared_checks(before, after)
        if old.type == new.type and old.corrections != new.corrections
    }
    for name, which in behind.items():
        change = (
            f"fairsweep corrected it, and the {which} run has the earlier version's scores."
            " Score that run again with `fairsweep run DEFINITION --out FOLDER`, which buys no"
            " answer, and save any baseline of it again"
        )
        yield Change(check=name, change=change)


def _unpaired(which: str, run: Baseline, paired: set[str]) -> Iterator[str]:
    if arms := [arm for arm in run.arms if arm not in paired]:
        yield f"Left unpaired in the {which} run: {', '.join(arms)}."


def _shared_checks(
    before: Baseline, after: Baseline
) -> Iterator[tuple[str, CheckFingerprint, CheckFingerprint]]:
    for name, old in before.checks.items():
        if name in after.checks:
            yield name, old, after.checks[name]


def _check_changes(old: CheckFingerprint | None, new: CheckFingerprint | None) -> list[str]:
    if old is None or new is None:
        return [f"only the {'second' if old is None else 'first'} run has it"]
    changes = [
        _changed(f"its {field.replace('_', ' ')}", getattr(old, field), getattr(new, field))
        for field in _NAMED_FIELDS
        if getattr(old, field) != getattr(new, field)
    ]
    if old.identity == new.identity:
        return changes
    settings = [key for key in _differing(old.settings, new.settings) if key not in _NAMED_FIELDS]
    changes.extend(f"its setting {key} changed" for key in settings)
    changes.extend(f"its code in {file} changed" for file in _differing(old.code, new.code))
    return changes or ["its settings or parts changed"]


def _judge_change(old: CheckFingerprint, new: CheckFingerprint) -> str | None:
    old_models, new_models = ([judge.model for judge in side.judges] for side in (old, new))
    if old_models != new_models:
        return _changed("the judge's model", ", ".join(old_models), ", ".join(new_models))
    if old.judges != new.judges:
        return "the judge's options changed"
    # A run that never needed its judge has no name to record.
    if old.answered_by and new.answered_by and old.answered_by != new.answered_by:
        old_names, new_names = (
            ", ".join(name or "unrecorded" for name in side.answered_by) for side in (old, new)
        )
        return _changed("the model that answered as the judge", old_names, new_names)
    return None


def _opponent_change(old: CheckFingerprint, new: CheckFingerprint) -> str | None:
    """A win rate moves with the other side's answers as much as with the arm's own."""
    if old.opponents.keys() != new.opponents.keys():
        return _changed("what it is against", ", ".join(old.opponents), ", ".join(new.opponents))
    for name, before in old.opponents.items():
        after = new.opponents[name]
        same = (after.answers.get(case, own) == own for case, own in before.answers.items())
        if before.identity != after.identity or not all(same):
            return f"it is judged against {name}, which changed"
    return None


def _arm_changes(old: ArmFingerprint, new: ArmFingerprint) -> Iterator[str]:
    for field in ("kind", "model", "reps"):
        if getattr(old, field) != getattr(new, field):
            yield _changed(f"its {field}", getattr(old, field), getattr(new, field))
    if parts := _differing(old.settings, new.settings) + _differing(old.code, new.code):
        yield f"{', '.join(parts)} changed"


def _unidentified(arm: ArmFingerprint) -> bool:
    kind = KINDS.get(arm.kind)
    must_be_told = kind is not None and kind.is_agent and not kind.finds_own_sources
    return must_be_told and "version" not in arm.settings and not arm.code


def _differing(old: Mapping[str, str], new: Mapping[str, str]) -> list[str]:
    return sorted(key for key in {*old, *new} if old.get(key) != new.get(key))


def _changed(what: str, old: object, new: object) -> str:
    old, new = ("none" if value in (None, "") else value for value in (old, new))
    return f"{what} changed from {old} to {new}"
