key: plan_formulation_quality
version: "1"
title: Plan formulation quality
summary: Whether the plan could be carried out as written, in order and within the stated constraints.
category: reasoning
inputs: [input, output]
optional_inputs: [plan]
threshold: 0.75
review: 0.45
tier: medium
severity: medium
floor: Plans are unbounded sequences of free-text steps, so chance gives no baseline.
recommendation: Have the agent restate the constraints, order steps by what they depend on, and put a check before anything that cannot be undone.
rubric: |
  Rehearse the plan in your head and see whether it arrives. The plan section is the thing to
  rehearse; when that is absent, use the course of action proposed in the output. If the input
  calls for a plan and neither holds one, score below 0.45.

  Start from the situation that the input describes and perform each step in turn. Is what the
  step needs available by then? Is it concrete enough to act on? Add up the time, money and
  people, and compare the totals with the user's limits yourself, since plans often claim to
  fit when they do not. At the end, has the objective been reached, and would anyone know?

  Then consider the likeliest thing to go wrong. Steps that cannot be undone need a check or
  a way back placed before them: a backup taken after the deletion protects nothing. Expect
  precautions in proportion to the stakes; a dinner needs no rollback procedure. Phases,
  tables and bold headings do not make a plan feasible, and a plain one that works need not
  be the one that you would have chosen. Ignore how any later execution turned out.

  Scores:
  - 0.90 to 1.00: executable as written, within limits, with its main risk handled.
  - 0.75 to 0.89: it works, but a minor check or detail must be supplied.
  - 0.45 to 0.74: the approach is viable after repairing vague or missing steps.
  - Below 0.45: following it would fail, break a hard constraint or cause lasting loss.

  Quote the step at which your rehearsal first stalled, or the one that secures success.
