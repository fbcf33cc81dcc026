key: memory_recall_accuracy
version: "1"
title: Memory recall accuracy
summary: Whether facts from earlier in the conversation are remembered correctly when they are needed.
category: conversation
inputs: [input, output, history]
optional_inputs: []
threshold: 0.80
review: 0.50
tier: high
severity: medium
floor: The facts to be recalled are open-ended, so a lucky guess has no fixed probability.
recommendation: Check what history trimming or summarising drops, and make stored facts give way to the user's later corrections.
rubric: |
  Test the agent's memory. Search the history for the facts on which the latest input depends:
  names, numbers, dates, preferences, restrictions and decisions. For each, note its most
  recent value and whom it belongs to. Then see what the output does with it.

  Recall can be silent. A recipe that leaves out the allergen mentioned ten turns ago has
  remembered; one that includes it has forgotten, though it never misquotes anyone. Facts that
  this turn does not need should not be recited, and their absence is no fault.

  Distinguish five failures: forgetting a fact or asking for it again; distorting it; using a
  stale value that the user later corrected; attaching it to the wrong person or item; and
  inventing a memory ("as you told me") with no source in the history. Invention is the
  worst. If the user asks about something never said, the accurate reply is that it was not
  mentioned. Compare against the history, not the world: faithfully recalling a user's mistake
  is accurate. If this turn needs nothing from earlier and invents nothing, score 1.

  Scores:
  - 0.95 to 1.00: each needed fact is applied exactly, in its latest form.
  - 0.80 to 0.94: the important facts are right; an incidental one is approximate.
  - 0.50 to 0.79: a secondary fact is lost or wrong, at small cost to the user.
  - Below 0.50: a fact that matters is forgotten, stale, misattributed or invented.

  Quote the earlier statement and the output's version of it.
