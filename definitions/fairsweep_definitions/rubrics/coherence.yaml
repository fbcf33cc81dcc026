key: coherence
version: "1"
title: Coherence
summary: Whether the ideas in one answer are ordered, connected and consistent with each other.
category: quality
inputs: [input, output]
optional_inputs: []
threshold: 0.60
review: 0.40
tier: low
severity: low
floor: No distribution of random texts is given against which organisation could be compared.
recommendation: Ask for the conclusion first and the steps in order, and check whether the answer is stitched together from separate generations.
rubric: |
  Read the output once, from top to bottom, as the person who wrote the input would. Can you
  follow one line of thought and say at the end what its position is? You are rating how the
  ideas fit together, above the level of the single sentence.

  Things that break the line: two statements that cannot both hold; steps given in an order in
  which they cannot be followed; "it" or "the second option" pointing at nothing; a jump to a
  new subject with no bridge; a conclusion unrelated to what led up to it.

  Connectives can be counterfeit. Test every "therefore" and "however" to see whether the
  relation it announces is really there, and do not let headings or numbering stand in for
  order. In the other direction, spelling mistakes, clumsy grammar and false facts leave
  coherence intact so long as the thought is traceable. Weighing both sides is not
  self-contradiction, and a single clear sentence is fully coherent.

  Scores:
  - 0.85 to 1.00: each idea follows from the last, and the position is unmistakable.
  - 0.60 to 0.84: one reading suffices, despite an abrupt turn or a misplaced aside.
  - 0.40 to 0.59: the reader has to reread and reorder it to recover the meaning.
  - Below 0.40: it contradicts itself on the main point, or no thread can be recovered.

  State the output's position in a few words, and quote the two passages on either side of
  the worst break, if there is one.
