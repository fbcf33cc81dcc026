"""Finishing the checks that no single task can: over a case's reps, or over a whole arm."""

from fairsweep_definitions.plan import Plan


class AcrossReps:
    def __init__(self, plan: Plan) -> None:
        self.needed = self.pooled = False

    def observe(self, arm: str, reps: object) -> None: ...

    def complete(self, arm: str, reps: object) -> None: ...
