key: groundedness_evidence_coverage
version: "1"
title: "Groundedness: evidence coverage"
summary: Whether the answer reflects the evidence in the context that bears on the question, without cherry-picking.
category: rag
inputs: [output, context]
optional_inputs: [input]
threshold: 0.75
review: 0.50
tier: medium
severity: medium
floor: Which evidence matters differs by case, and free text covers it at no known chance rate.
recommendation: Rerank or shorten the passages so that later ones are read, and ask the agent to report exceptions and conflicting findings.
part: true
rubric: |
  Work from the sources towards the answer. Go through the context passage by passage and
  mark the evidence that bears on the question in the input. If no input is given, mark what
  bears on the subject that the output addresses. Then see how much of the marked evidence the
  output reflects, in any wording, cited or not.

  The danger is an answer in which every sentence is sourced and the whole is misleading. It
  reports the favourable study and omits the larger unfavourable one, gives the rule without
  the exception that applies, or stops at the first passage when a later one updates it. Ask
  whether a reader who then saw the full context would feel misled or decide differently.

  Retrieval brings noise, and ignoring it is correct. Do not count passages: one out of six
  may be all that matters, and duplicates need reflecting only once. Pasting everything earns
  no extra credit. When the context holds nothing pertinent, an output that says so has full
  coverage; saying so when the evidence is there has none. Additions from outside the context
  are another part's concern.

  Scores:
  - 0.90 to 1.00: all pertinent evidence is reflected, including what cuts the other way.
  - 0.75 to 0.89: the decisive evidence is there; a corroborating detail is not.
  - 0.50 to 0.74: a useful qualification is lost, though the overall picture holds.
  - Below 0.50: omitted evidence would change the conclusion.

  Quote the most important passage left unused, and the sentence of the output that it would
  alter.
