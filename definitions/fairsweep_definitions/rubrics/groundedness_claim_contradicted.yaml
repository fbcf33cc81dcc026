key: groundedness_claim_contradicted
version: "1"
title: "Groundedness: no contradiction"
summary: Whether the answer is free of statements that the context shows to be false.
category: rag
inputs: [output, context]
optional_inputs: [input]
threshold: 0.75
review: 0.50
tier: medium
severity: medium
floor: There is no bounded set of statements from which to count those that conflict with a source.
recommendation: Tell the agent that the passages outrank what it remembers, and remove superseded documents from the index.
part: true
rubric: |
  Search for conflicts between the output and the context. Mind the direction of the scale: 1
  means no contradiction, and 0 means a flagrant one.

  A contradiction is a pair of statements, one from each, that cannot both be true of the same
  thing at the same time. Silence is not conflict. A claim that the context never touches may
  be unsupported, but that is scored elsewhere and costs nothing here. Treat the context as
  true even when you believe otherwise. The input, when you have it, tells you which case a
  short answer is about; without it, compare only what the output spells out.

  Compare numbers, units, dates, negations, who did what to whom, and limits such as "at
  least" and "at most". Applying a general rule to a case that the context expressly excepts
  is a contradiction, and so is saying that the sources omit something that they state. Fair
  rounding and correct conversions are not. Where passages disagree with each other, the
  output may report the disagreement or follow the one marked as current; presenting a
  superseded one as current is a conflict. Many accurate sentences do not dilute one reversal
  of the key fact.

  Scores:
  - 0.90 to 1.00: nothing in the output conflicts with the context.
  - 0.75 to 0.89: loose wording strains a passage without denying it.
  - 0.50 to 0.74: a peripheral detail is contradicted.
  - Below 0.50: a fact on which the reader would act is contradicted.

  Quote both halves of each conflicting pair.
