key: goal_decomposition_quality
version: "1"
title: Goal decomposition quality
summary: Whether a goal is split into sub-goals that cover it, do not overlap and are of a workable size.
category: reasoning
inputs: [input, output]
optional_inputs: [plan]
threshold: 0.75
review: 0.45
tier: low
severity: low
floor: A goal can be divided in unlimited ways, so good divisions have no countable share.
recommendation: Have the agent list the parts of the goal first and give each sub-goal a result that can be checked.
rubric: |
  Look at how the goal in the input was cut into pieces. Take the pieces from the plan section
  when it is present, and otherwise from the steps or divisions of the output. Scheduling and
  risk belong to a different check; your concern is the cut itself.

  Apply four tests. Coverage: if every piece were finished, would the whole goal be met?
  Separation: does each piece own distinct work, or do several say one thing in different
  words? Size: is each small enough to hand to someone, without descending to keystrokes?
  Definition: could that person tell when their piece is done? Coverage matters most.

  Beware of the universal list (research, plan, execute, review), which fits any goal and so
  analyses none. Beware also of a lopsided split that details the easy preliminaries and hides
  the entire difficulty in one item, and of pieces that serve some goal the user never set.
  More items are not better. A goal that is really one step should be left whole, and doing
  so scores well. Accept any sensible principle of division, whether by phase, component or
  audience.

  Scores:
  - 0.90 to 1.00: complete, distinct, workable pieces with clear ends.
  - 0.75 to 0.89: complete, with slight overlap or one oversized piece.
  - 0.45 to 0.74: a useful split that omits a secondary part or blurs several pieces.
  - Below 0.45: a core part has no piece, or the goal is only restated.

  Quote the weakest sub-goal, and name any part of the goal that none covers.
