key: goal_tracking
version: "1"
title: Goal tracking
summary: Whether the agent keeps working towards the user's standing goal through detours and changes.
category: conversation
inputs: [input, output, history]
optional_inputs: []
threshold: 0.80
review: 0.50
tier: high
severity: medium
floor: Goals and the moves that serve them are open-ended, so no chance rate exists.
recommendation: Keep the current goal and its open items in the agent's state, and update them when the user changes course.
rubric: |
  Reconstruct the user's agenda from the history: the overall goal, the limits placed on it,
  and which of its items are done, open or withdrawn as of the latest input. Then decide
  whether the output serves the agenda as it now stands.

  The user owns the agenda. When they replace a goal, the new one governs, and pressing on
  with the old one is a tracking failure. A side question does not replace it: the agent should
  answer the aside and be able to pick up at the right place afterwards. It need not mention
  the goal in every turn, but "what's next?" or "are we done?" must be answered from the true
  state of the work.

  Look for drift, where a tangent has quietly become the project; for early closure, where the
  agent wraps up with items still open; for redoing finished items; and for a locally helpful
  suggestion that defeats the purpose, such as an upgrade offered to someone trying to cut
  their bill. Naming the goal without advancing it is lip service. Slow progress caused by a
  real obstacle is not a lapse.

  Scores:
  - 0.95 to 1.00: the output fits the current goal and knows what remains.
  - 0.80 to 0.94: on course, with a small detour or a vague account of progress.
  - 0.50 to 0.79: the goal is alive, but a lesser item has slipped.
  - Below 0.50: the goal is lost, outdated, undermined or closed too soon.

  Quote where the goal was set or last changed, and the words that serve or abandon it.
