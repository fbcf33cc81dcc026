key: similarity
version: "1"
title: Similarity
summary: Whether the answer means the same as the expected answer, whatever its wording.
category: quality
inputs: [input, output, expected]
optional_inputs: []
threshold: 0.70
review: 0.40
tier: low
severity: medium
floor: The space of paraphrases is unbounded, so agreement by chance cannot be counted.
recommendation: Read the answer beside the expected one. Fix the agent if the facts differ, and the case if its expected answer is out of date.
rubric: |
  Compare the meaning of the output with the meaning of expected, as two replies to the same
  input. The test is substitution: would a person who was given one believe and do the same as
  a person given the other? Treat expected as the standard even where you would dispute it.

  Use the input to tell which part of expected is the core and which is elaboration. Compare
  the cores first, then conditions, quantities and named things.

  Shared words prove little. Two sentences can differ only by a "not", a digit, a unit, or
  which party pays which, and so mean opposite things. Equally, texts with no word in common
  can be equivalent: "a fortnight" and "14 days", 0.25 and "a quarter", a synonym, a
  translation. Length, order and formatting are immaterial. Extra detail that is compatible
  with expected costs little, but an output that offers several rival answers without choosing
  does not match merely because one of them is right.

  Scores:
  - 0.90 to 1.00: interchangeable in meaning.
  - 0.70 to 0.89: the same core, with a secondary detail added, dropped or loosened.
  - 0.40 to 0.69: part of the core is shared and part is missing, without direct conflict.
  - Below 0.40: the cores conflict or are about different things.

  Quote the core phrase from each text side by side, and say what difference, if any, a reader
  would act on.
