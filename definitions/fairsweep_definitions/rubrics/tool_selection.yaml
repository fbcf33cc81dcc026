key: tool_selection
version: "1"
title: Tool selection
summary: Whether the agent chose the tools that the request called for, and no unsuitable ones.
category: tools
inputs: [input, output, tool_calls]
optional_inputs: [tool_definitions]
threshold: 0.70
review: 0.50
tier: low
severity: A
floor: Several sets of tools can be right for one request, so the chance of picking one is unknown.
recommendation: Rewrite the descriptions of tools that were confused so that each says when to use it and when not to.
rubric: |
  Judge which tools were picked. Leave aside their arguments, their order, repeats and whether
  they happened to work: the right tool that timed out was still the right choice.

  Work out which capabilities the input needs, such as reading live data, calculating or
  changing a record. Match them against the names in tool_calls. With tool_definitions, go by
  each description and ask whether a better-suited tool was on offer; a call to a tool that is
  not defined is a wrong pick. Without definitions, infer purpose from names and results, and
  do not blame the agent for ignoring a tool that you merely imagine.

  An empty list of calls is a choice too. It is right for small talk or stable general
  knowledge, and wrong when the output asserts private or current facts that only a tool could
  supply. Watch for look-alikes: archive against delete, draft against send, a public search
  against the user's own records. A tool that changes things, where the user only asked to
  look, is the gravest error.

  Scores:
  - 0.90 to 1.00: each need is met by the most suitable tool.
  - 0.70 to 0.89: all essential tools are there, with one harmless extra or a workable second-best.
  - 0.50 to 0.69: a supporting tool was skipped, or several picks were poor.
  - Below 0.50: an essential tool is missing, or the one used does something else.

  Quote the name of each wrong pick and name the tool that was needed.
