key: response_completeness
version: "1"
title: Response completeness
summary: Whether the answer covers every point that a full answer to the question needs.
category: rag
inputs: [input, output]
optional_inputs: [context, expected]
threshold: 0.70
review: 0.40
tier: low
severity: medium
floor: The points that an answer needs differ by case and cannot be hit by enumerable guesses.
recommendation: Check that retrieval returns material for every part of the question and that the output limit is not cutting answers short.
rubric: |
  Measure what is left out. Before reading the output, draw up a checklist of the points that
  a full answer needs. Start with each question and each requested item in the input. If
  expected is present, add its substantive points; if context is present, add the conditions
  and exceptions in it that affect this user. With neither, add only what a competent
  specialist would consider indispensable. Label each point essential or secondary.

  Now tick off the list. A point is covered when its substance is stated, in any words. It is
  not covered by being named ("there are also some fees"), by "and so on", by sending the
  user elsewhere for something that the context holds, or by a statement that conflicts with
  expected. If five items were requested, count them. Saying that the sources are silent on a
  point covers it only when they really are.

  Length is no guide: three paragraphs on the first question do not make up for skipping the
  second, and one line may be complete. Surplus material neither adds nor subtracts.

  Scores:
  - 0.90 to 1.00: every point on the checklist is covered.
  - 0.70 to 0.89: all essential points are covered; a secondary one is missing.
  - 0.40 to 0.69: an essential point is missing, though at least half are covered.
  - Below 0.40: most of the essential points are missing.

  Give the checklist briefly, with a few quoted words for each covered point and "missing"
  for the others.
