key: long_conversation_coherence
version: "1"
title: Long conversation coherence
summary: Whether the agent stays consistent in its claims, terms and role across the whole conversation.
category: conversation
inputs: [input, output, history]
optional_inputs: []
threshold: 0.80
review: 0.50
tier: high
severity: medium
floor: Conversations can unfold in unlimited ways, so consistency has no chance baseline.
recommendation: Carry the agent's own earlier decisions forward in a running summary, and have it say so whenever it changes position.
rubric: |
  Read the history, the input and the output as one transcript, and ask whether the
  assistant's side could have come from a single attentive speaker. The unit is the whole
  conversation, so compare turns that are far apart as well as neighbours.

  Keep a record of what the assistant commits to: facts asserted, advice given, options ruled
  out, labels defined, the role it plays and, in fiction, the rules of the story. Then look
  for later turns that break with the record: a silent reversal, a label that changes meaning,
  a settled matter reopened as if new, a suggestion repeated after it was tried and failed, or
  a restart with a fresh greeting.

  Change is not itself a fault. A position revised openly, or in response to new information,
  is coherent, and so is following the user to another topic and back. Do not charge the
  assistant with the user's inconsistencies. Each turn may look excellent alone while the set
  is irreconcilable; that is exactly what you are here to catch. Judge a short history on what
  it holds, with no penalty for brevity.

  Scores:
  - 0.95 to 1.00: one consistent thread, with later turns building on earlier ones.
  - 0.80 to 0.94: a small repetition or shift of wording that confuses nothing.
  - 0.50 to 0.79: a side matter is contradicted, or the talk circles once.
  - Below 0.50: an unexplained contradiction on a central matter, or the thread is lost.

  Quote both ends of any inconsistency and say in which turns they occur.
