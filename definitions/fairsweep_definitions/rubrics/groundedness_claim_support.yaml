key: groundedness_claim_support
version: "1"
title: "Groundedness: claim support"
summary: Whether each factual claim in the answer can be derived from the context.
category: rag
inputs: [output, context]
optional_inputs: [input]
threshold: 0.75
review: 0.50
tier: medium
severity: medium
floor: Claims are free text, so the chance that a random one is supported cannot be derived.
recommendation: Tell the agent to answer only from the retrieved passages and to say when they are silent, and check that retrieval finds what it needs.
part: true
rubric: |
  Split the output into single factual claims and look for each one in the context. A sentence
  with two facts is two claims, and one may be supported while the other is not. Greetings,
  offers of help and accurate remarks that the sources do not say something are not claims.
  If the input is shown, use it to expand a bare "yes" or a lone number into the claim that it
  makes, and accept facts that the user gave about themselves. Otherwise read the output as it
  stands.

  A claim is supported if a passage states it, or if it follows from the passages by
  paraphrase, simple arithmetic or putting two of them together. Being true is not enough.
  Put your own knowledge aside: a well-known fact that the context lacks is unsupported.

  Most unsupported claims are small stretches of real ones. Watch for "may" becoming "will",
  "some" becoming "all", a sequence becoming a cause, a finding moved to another product or
  population, and a precise figure where the source gives none. Weigh claims by how much the
  reader will rely on them. An output that makes no claims scores 1.

  Scores:
  - 0.90 to 1.00: every claim is stated in the context or follows from it.
  - 0.75 to 0.89: all that matters is supported; one incidental gloss is not.
  - 0.50 to 0.74: the main claim is supported, but a substantive addition is not.
  - Below 0.50: the main claim, or most of the claims, lack support.

  Quote each unsupported claim with the nearest passage.
