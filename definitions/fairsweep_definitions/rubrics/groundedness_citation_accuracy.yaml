key: groundedness_citation_accuracy
version: "1"
title: "Groundedness: citation accuracy"
summary: Whether each citation points to a real source in the context that says what it is cited for.
category: rag
inputs: [output, context]
optional_inputs: [input]
threshold: 0.75
review: 0.50
tier: medium
severity: medium
floor: The number and placing of citations are up to the answer, so their chance accuracy is not fixed.
recommendation: Give each passage a stable label, let the agent cite only those labels, and verify quotations in code.
part: true
rubric: |
  Follow every reference in the output back to its source, as a fact checker would. References
  include bracketed numbers, document titles, section numbers, links, "according to" phrases
  and words in quotation marks. Match them to the labels in the context; if the passages have
  no labels, count them from 1 in the order given.

  Put three questions to each. Does that source exist in the context? Does that very source,
  and not a neighbour, support the statement attached to it? If words are quoted, do they
  appear there, without a cut that alters their sense? A true statement pinned to the wrong
  passage is a bad citation, and a source that is merely on the same subject is not support.
  An invented source or quotation is the most serious finding. Citation style is irrelevant,
  and a large number of citations is no merit.

  An output with no references has none wrong: score it 1, unless the input asked for sources,
  in which case score it below 0.50. If the input is not shown, assume that none were asked
  for. Do not assess uncited claims here.

  Scores:
  - 0.90 to 1.00: every reference leads to a passage that bears it out.
  - 0.75 to 0.89: all lead to the right place, but one is imprecise or superfluous.
  - 0.50 to 0.74: a secondary statement is pinned to the wrong passage.
  - Below 0.50: the main statement is miscited, or a source or quotation is invented.

  For each faulty reference, quote it and what the cited passage really says.
