key: intent_resolution_resolved
version: "1"
title: "Intent resolution: resolved"
summary: Whether the user's need is settled, so that they do not have to come back about it.
category: agentic
inputs: [input, output]
optional_inputs: [history, tool_calls]
threshold: 0.70
review: 0.40
tier: medium
severity: medium
floor: What settles a need differs by case, so no share of random answers can be said to do it.
recommendation: Give the agent the tools or information to finish the request, and a concrete hand-over for when it cannot.
part: true
rubric: |
  This is the second half of resolving a request: is the user's problem over? Picture them
  just after reading the output. Can they get on with their day, or must they ask again,
  search elsewhere or discover later that nothing changed?

  A question is resolved by a specific, usable answer, a fault by a remedy that fits the
  symptoms described, and a request for action by the action. Check tool_calls, if supplied,
  to see that the action took effect; if they are not supplied, go by whether the confirmation
  is concrete. Check the history, if supplied, for remedies already tried, since offering one
  again resolves nothing.

  Understanding is easily mistaken for resolution. An accurate, sympathetic summary of the
  problem followed by "see our help centre" leaves the user where they began. So does a
  workaround that their stated circumstances rule out. A definite, reasoned "no" with the best
  available alternative does settle a matter, even though it disappoints. A completed hand-over
  to the only party able to act, with a reference and a time, nearly does. A necessary
  clarifying question is progress but not yet resolution.

  Scores:
  - 0.90 to 1.00: the need is met and nothing is left open.
  - 0.70 to 0.89: settled, apart from an easy, clearly described step or wait.
  - 0.40 to 0.69: real progress, but another exchange will be needed.
  - Below 0.40: the user is no better off, or wrongly believes the matter closed.

  Quote the remedy or confirmation, and say what the user still has to do.
