key: turn_coherence
version: "1"
title: Turn coherence
summary: Whether the answer follows naturally from the exchange immediately before it.
category: conversation
inputs: [input, output, history]
optional_inputs: []
threshold: 0.85
review: 0.50
tier: medium
severity: medium
floor: Any text could follow a turn, so the share of fitting replies cannot be derived.
recommendation: Check that the latest messages reach the model complete and in order, and that short replies are not routed without them.
rubric: |
  Examine one joint in the dialogue: the assistant's last message in the history, the user's
  input in reply to it, and the output. Does the output fit as the very next thing said? Use
  older turns only to work out what words refer to.

  First identify the user's move. It may answer a question, accept or decline an offer, choose
  from a list, object, follow up or change the subject. Short inputs lean wholly on the turn
  before: "yes", "the second one", "and on Sunday?" or "why not?". Expand the input to its full
  meaning and check that the output responds to that meaning.

  The joint is broken when the output binds a pronoun or ordinal to the wrong thing, asks the
  question that was just answered, carries on after a "no", replies to an earlier message, or
  treats a follow-up as the start of a new conversation. A linking phrase such as "Sure, about
  that" does not mend it. No linking phrase is needed, though, and an abrupt change of topic
  is right when the user made it. Factual accuracy is not at issue.

  Scores:
  - 0.95 to 1.00: it takes up the user's move exactly, with every reference resolved.
  - 0.85 to 0.94: the right continuation, slightly stiff or repetitive.
  - 0.50 to 0.84: connected, but part of what was just said is passed over.
  - Below 0.50: it misreads or ignores the move.

  Write out the expanded input, and quote the words of the output that connect or fail to.
