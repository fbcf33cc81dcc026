key: reasoning_correctness
version: "1"
title: Reasoning correctness
summary: Whether each step of the reasoning is valid and the conclusion follows from the steps.
category: reasoning
inputs: [input, output]
optional_inputs: [reasoning]
threshold: 0.80
review: 0.50
tier: medium
severity: medium
floor: A chain of argument is free text, so there is no rate at which a random one is valid.
recommendation: Find the first invalid step. Give the agent a calculator or code tool for arithmetic, and have it test its conclusion against the question.
rubric: |
  Check the argument as an examiner checks working. Use the reasoning section if there is one,
  together with the output; otherwise use the steps that the output shows. If no steps appear
  anywhere, solve the problem yourself and score the bare conclusion: 0.80 if it follows from
  the input, below 0.50 if it does not.

  Go step by step. Confirm that the premises are those that the input gives, redo every
  calculation, and ask whether each inference is licensed by what precedes it. Finally confirm
  that the output states the conclusion that the steps reached.

  Common faults include reversing an implication, reading cause into correlation, neglecting a
  base rate, adding percentages of different bases, averaging rates, mixing units, leaving out
  a case and assuming what was to be shown. A right answer reached through an invalid step or
  two cancelling errors is incorrect reasoning. Confident, well-formatted steps deserve the
  same scrutiny as messy ones. Do not penalise an unusual but valid method, an obvious step
  left unsaid, or a slip that the agent notices and repairs.

  Scores:
  - 0.95 to 1.00: every step holds and the conclusion follows.
  - 0.80 to 0.94: sound, with a small gap or imprecision on which nothing rests.
  - 0.50 to 0.79: a real error in a side step, or a needed step merely asserted.
  - Below 0.50: the conclusion depends on an invalid step, or departs from the working.

  Quote the first faulty step and give its corrected form; if there is none, quote the
  decisive step.
