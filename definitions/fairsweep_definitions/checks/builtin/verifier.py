"""The `verifier` check: the reward that a Harbor task's tests gave, in the agent's container."""

from statistics import fmean

from pydantic import Field

from fairsweep_definitions.checks.core.check import Check, Reading, Setup, basic_check
from fairsweep_definitions.checks.core.subject import Subject
from fairsweep_definitions.checks.core.wording import REASON_LENGTH
from fairsweep_definitions.data.results import Result, errored, not_measured

NO_REWARD = "no_reward"


@basic_check(
    "verifier",
    inputs=[],
    floor="A task's tests are not passed by guessing.",
)
class Verifier(Check):
    """A Harbor task's own tests give a full reward."""

    reward: str | None = Field(
        default=None, description="The named reward that counts. Default: `reward`, or the mean."
    )

    async def measure(self, subject: Subject, setup: Setup) -> Reading | Result:
        if (found := subject.outcome.verification) is None:
            return not_measured("No task's tests were run on this answer.")
        if found.is_forged:
            return Reading(0, found.log)
        if found.problem:
            return errored(f"There is no reward: {found.problem}.", NO_REWARD)
        name = self.reward or ("reward" if "reward" in found.rewards else None)
        if name and name not in found.rewards:
            return not_measured(f"The rewards are {', '.join(found.rewards)}, without {name}.")
        counted = {name: found.rewards[name]} if name else found.rewards
        for key, value in counted.items():
            if not 0 <= value <= 1:
                return not_measured(f"The tests gave {key} = {value:g}, which is not from 0 to 1.")
        score = fmean(counted.values())
        reason = "" if score >= setup.threshold else found.log.strip()[-REASON_LENGTH:]
        return Reading(score, reason, details={"rewards": found.rewards})
