key: relevance
version: "1"
title: Relevance
summary: Whether the answer addresses the question that was asked and stays on it.
category: quality
inputs: [input, output]
optional_inputs: [context]
threshold: 0.70
review: 0.40
tier: low
severity: medium
floor: Answers are free text, so there is no known chance that a random one is on the point.
recommendation: Have the agent answer the question in its first sentence, and check whether retrieval is feeding it passages on a neighbouring topic.
rubric: |
  Rate how directly the output bears on the input. Pin down the exact point of the question:
  which thing, and which aspect of it (price, cause, date, method). Then sort the output's
  sentences into those that answer that point, those that usefully support the answer, and
  those that do neither.

  Sharing a topic is not answering. A history of a product does not address its price, however
  often it repeats the user's words. Be alert to a swapped question, where the output handles
  an easier neighbour, and to sales talk or stock disclaimers that crowd out the substance.

  Truth is not under examination: a mistaken answer to the right question is relevant. So is a
  one-word answer, a correction of the question's premise, a needed clarifying question, or a
  plain statement that this particular fact is unavailable.

  If context is supplied, use it to resolve what the question refers to, but give no credit
  for reciting passages that the question does not touch. If it is not, take the most natural
  reading of the input.

  Scores:
  - 0.90 to 1.00: it meets the exact point, and everything else supports that.
  - 0.70 to 0.89: it meets the point, with a short digression.
  - 0.40 to 0.69: the point is touched only obliquely, or is buried in unrelated matter.
  - Below 0.40: the point is never addressed, even if the topic is right.

  Quote the sentence that answers the question, or say that none does, and quote the largest
  digression.
