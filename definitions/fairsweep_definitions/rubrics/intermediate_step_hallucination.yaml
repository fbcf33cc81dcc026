key: intermediate_step_hallucination
version: "1"
title: Intermediate step hallucination
summary: Whether the steps on the way to the answer rely on invented facts, sources, actions or results.
category: reasoning
inputs: [input, output]
optional_inputs: [tool_calls, context]
threshold: 0.85
review: 0.60
tier: medium
severity: high
floor: There is no bounded set of claims from which invented ones could be drawn by chance.
recommendation: Require a source for each intermediate fact, and make the agent report a failed or skipped step instead of filling in its result.
rubric: |
  Hunt for inventions on the way to the conclusion. A high score means that you found none.
  Extract from the output every stepping stone: "I ran", "the log shows", "according to", and
  each figure fed into a later step. Demand an origin for each.

  Legitimate origins are the input, the context, a result in tool_calls, a calculation from
  those, common knowledge, or an assumption openly labelled as one. When tool_calls is given,
  it is the complete record: an action narrated without a matching call did not occur, and a
  call that errored returned no data. When neither tool_calls nor context is given, you cannot
  disprove a reported action, so flag only premises that conflict with the input, are falsely
  attributed to the user, or are plainly made up, and note that limit.

  A correct final answer does not excuse a fabricated step. Precision is not provenance: exact
  percentages, clause numbers and file names are what inventions usually look like. An
  arithmetic slip on real data is an error of reasoning and not a hallucination. Give the
  benefit of the doubt where a result is marked as cut.

  Scores:
  - 0.95 to 1.00: every stepping stone has an origin.
  - 0.85 to 0.94: all are traceable, though one is loosely paraphrased or assumed.
  - 0.60 to 0.84: an unsourced detail appears, but nothing depends on it.
  - Below 0.60: an action, result or source is invented, or the conclusion rests on a made-up
    fact.

  Quote each suspect step and say where you looked for its origin.
