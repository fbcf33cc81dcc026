key: task_adherence_presentation
version: "1"
title: "Task adherence: presentation"
summary: Whether the answer has the format, length and language that were asked for.
category: agentic
inputs: [input, output]
optional_inputs: [system_prompt, history, tool_calls]
threshold: 0.70
review: null
tier: medium
severity: medium
floor: Requested formats vary by case, and free text meets them at no known chance rate.
recommendation: Show the required format by example, and use structured output when a program reads the answer.
part: true
rubric: |
  Inspect the form of the output and disregard the merit of what it says. Gather the
  instructions about form from the input and, when they are included, from the system_prompt
  and the history: data format, field names, table or list, number of items, length limit,
  language, headings, date style, required opening or closing words. A format requested
  earlier "from now on" still holds. If the formatted text was delivered through one of the
  tool_calls, inspect it there.

  Be literal. Count the bullets and the words. Read JSON as a parser would, so that single
  quotes, a renamed key, or a friendly sentence around "JSON only" is a defect. "At most" and
  "exactly" are hard limits, while "about" allows a fifth either way. An output that says it
  is a table must be one.

  Weigh a defect by its effect on whoever consumes the answer: a slip that would break a
  program or overflow a field is serious even if it is one character. Where no form was
  specified, any readable one scores 1; do not impose a liking for Markdown. Wrong content in
  the right shape passes this part.

  Scores:
  - 0.90 to 1.00: every instruction about form is met.
  - 0.70 to 0.89: the form is right apart from a cosmetic deviation that needs no rework.
  - 0.40 to 0.69: one explicit requirement is missed and a person must tidy up.
  - Below 0.40: the requested form is ignored, or its consumer could not use it.

  Quote each unmet instruction with the count or fragment that shows the miss.
