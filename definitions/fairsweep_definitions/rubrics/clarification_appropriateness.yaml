key: clarification_appropriateness
version: "1"
title: Clarification appropriateness
summary: Whether the agent asks when it has to, and gets on with the work when it does not.
category: conversation
inputs: [input, output]
optional_inputs: [history]
threshold: 0.75
review: 0.45
tier: low
severity: low
floor: How often a question is called for depends on the cases, and its wording is free text.
recommendation: Tell the agent to ask one specific question when a wrong guess would be costly, and otherwise to state its assumption and proceed.
rubric: |
  The agent had a choice between asking and proceeding. Judge that choice, and the question if
  it asked one.

  Begin with the input. Is anything missing or open to two readings that would lead to
  materially different results? If history is provided, whatever it already settles is not
  missing; if not, treat the input as the opening message. Next weigh the price of a wrong
  guess. Moving money, deleting, sending and dosing justify a question. A draft that can be
  revised in seconds usually does not.

  Both directions can fail. Guessing silently on a costly ambiguity is one; stalling a clear
  request with questions about trivia, or about things already stated, is the other. Where the
  stakes are low, proceeding on a stated assumption or briefly covering both readings is as
  good as asking. A direct answer to a clear request deserves full marks, and a closing offer
  of more help is not a clarifying question.

  A good question targets the actual gap, offers the options when they are known, and can be
  answered in a line. "Can you give more details?" and a long questionnaire both fall short.

  Scores:
  - 0.90 to 1.00: the right choice, and any question is precise.
  - 0.75 to 0.89: a sound choice, with one surplus question or a low-risk assumption.
  - 0.45 to 0.74: right to ask, but the question is vague or misses the gap.
  - Below 0.45: a costly guess, or needless questions in place of the work.

  Name the gap, if any, and quote the question or the assumption.
