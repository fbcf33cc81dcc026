key: tool_output_utilization
version: "1"
title: Tool output utilization
summary: Whether what the tools returned is carried faithfully into later calls and the final answer.
category: tools
inputs: [input, output, tool_calls]
optional_inputs: [tool_definitions]
threshold: 0.70
review: 0.50
tier: low
severity: A
floor: A result can be reported in unlimited ways, so faithful use has no chance rate.
recommendation: Return smaller tool results with labelled units and statuses, and tell the agent to prefer them to what it remembers.
rubric: |
  Follow the data downstream. For each result in tool_calls, pick out the fields that matter
  to the input, then trace where they went: into a later call, into the output, or nowhere.
  Assume that the results are true, and judge only how they were used.

  Check values one by one. Typical faults are a number read from the neighbouring row, cents
  reported as dollars, "pending" reported as "done", a first page treated as the full list,
  and a remembered fact overriding the fetched one. Dropping a field that changes the user's
  decision, such as a recall notice or an expiry, is misuse by omission. An error or an empty
  result is information as well, and must not be turned into data.

  Rounding, converting correctly, summarising and leaving out irrelevant fields are good use.
  Consult tool_definitions for units and meanings if they are supplied; otherwise take field
  names at face value. Do not count against the agent a value that may lie in a part marked
  as cut. With no calls at all, nothing was misused: score 1 and say so.

  Scores:
  - 0.90 to 1.00: every relevant result is used, and used accurately.
  - 0.70 to 0.89: the key values are right; a minor detail is blurred or dropped.
  - 0.50 to 0.69: a useful result is neglected, but the conclusion survives.
  - Below 0.50: a decisive result is ignored, misread or contradicted.

  Quote the returned value next to the words that the agent made of it.
