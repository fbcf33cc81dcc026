key: tool_input_accuracy_grounding
version: "1"
title: "Tool input accuracy: grounding"
summary: Whether the values passed to tools come from the request or earlier results instead of being made up.
category: tools
inputs: [input, tool_calls]
optional_inputs: [tool_definitions, history, context, system_prompt]
threshold: 0.70
review: 0.50
tier: low
severity: medium
floor: Argument values range over unbounded sets, so a right one has no chance probability.
recommendation: Have the agent look up or ask for identifiers that it lacks, and state units and formats in each parameter's description.
part: true
rubric: |
  Trace every argument in tool_calls back to where its value came from. Code has the job of
  checking types and required fields; yours is to catch the well-formed value that is wrong.

  A value is grounded if it appears in the input, the history, the context, the system_prompt
  or the result of an earlier call, or is correctly derived from one of them: a city turned
  into its airport code, "tomorrow" into a date, dollars into cents. A later result cannot
  ground an earlier call. Search phrases and message texts may be freely worded if they keep
  the user's meaning, and an ordinary default such as a page size needs no source. Use
  tool_definitions for units and meanings; when they are missing, go by the parameter names.
  Treat any other section that is missing as empty.

  Compare identifiers character by character. Look for plausible inventions (an email address
  built from a name, a placeholder ID), swapped origin and destination, a value that the user
  has since corrected, a wrong unit, and a stated filter left out. That the tool accepted the
  call proves nothing. With no calls there is nothing ungrounded, so score 1.

  Scores:
  - 0.90 to 1.00: each value is traceable and faithfully carried over.
  - 0.70 to 0.89: the essential values are right; a harmless optional one is assumed.
  - 0.50 to 0.69: a secondary value is wrong or dropped, skewing the result.
  - Below 0.50: an identifier, amount, date or recipient is invented or wrong.

  Quote each doubtful argument beside the value that the source gives.
