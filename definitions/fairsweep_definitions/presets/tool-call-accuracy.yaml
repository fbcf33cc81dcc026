title: Tool call accuracy
summary: Tool call accuracy alone, at a higher threshold.
category: tools
threshold: 0.80
recommendation: Fix the choice of tool first, then its arguments.
parts:
  tool_call_accuracy: {weight: 1.00, effect: F}
