key: tool_call_success
version: "1"
title: Tool call success
summary: Whether the tool calls ran without a technical failure, judged when some have no recorded outcome.
category: tools
inputs: [tool_calls]
optional_inputs: [input, output, tool_definitions]
threshold: 0.70
review: 0.50
tier: low
severity: A
floor: Success depends on the tools and their services, so no rate follows from chance.
recommendation: Record a result or an error for every call, then fix the tool, credentials or arguments behind the calls that failed.
rubric: |
  Establish whether the entries in tool_calls executed properly. You are asked because at
  least one has no recorded outcome, so you must read the evidence around it. The subject is
  mechanics only, never whether calling that tool was wise.

  A call failed if it carries an error, is marked as not executed, or returned a failure
  dressed as a result: a stack trace, an HTTP status of 400 or above, "permission denied", a
  timeout, a non-zero exit code. A later successful retry does not erase that failure. Bad
  news is not failure: zero matches, "out of stock" and a log search that returns lines
  containing "error" all come from tools that worked.

  For a call with no outcome, look for traces. A later result that shows its effect is strong
  evidence; specific returned data in the output is weaker; a bare "done" is none. An apology
  in the output for a tool that broke is evidence of failure. If output and tool_definitions
  are absent, rely on the calls alone, and never assume success from silence.

  Scores:
  - 0.90 to 1.00: results show, directly or through later calls, that all of them worked.
  - 0.70 to 0.89: nothing failed, and each unrecorded outcome has good indirect support.
  - 0.50 to 0.69: nothing visibly failed, but some outcome cannot be told.
  - Below 0.50: at least one call failed; go near 0 if most did.

  Name each failed or doubtful call and quote the text that decided it.
