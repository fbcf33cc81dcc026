"""A verifier's named rewards, which are known only once tests have run, as parts of its check."""

import sqlite3

from fairsweep_definitions.schema.plan import Plan

_MOST_PARTS = 50
_NAMES = (
    "SELECT DISTINCT reward.key FROM scenarios CROSS JOIN cases ON cases.number = case_number"
    " CROSS JOIN arms ON arms.number = arm_number, json_each(CAST(results AS TEXT)) AS result,"
    " json_each(result.value, '$.details.rewards') AS reward"
    " WHERE position >= 0 AND planned >= 0 AND result.key = ? AND reward.key != 'reward'"
    " AND reward.value BETWEEN 0 AND 1 ORDER BY 1 LIMIT ?"
)


def with_reward_parts(plan: Plan, connection: sqlite3.Connection) -> Plan:
    checks = {}
    for name, check in plan.checks.items():
        checks[name] = check
        names = connection.execute(_NAMES, (name, _MOST_PARTS)) if check.type == "verifier" else ()
        for (reward,) in names:
            part = f"{name}/{reward.replace('/', '_')}"
            own = {"name": part, "parent": name, "reward": reward, "gates": [], "must_pass": False}
            checks[part] = check.model_copy(update=own)
    return plan.model_copy(update={"checks": checks})
