key: task_navigation_efficiency_path
version: "1"
title: "Task navigation efficiency: path"
summary: Whether the sequence of actions heads for the goal directly, in a sensible order.
category: agentic
inputs: [input, tool_calls]
optional_inputs: [expected_tools, output]
threshold: 0.70
review: 0.40
tier: low
severity: medium
floor: Paths can be of any length over any tools, so a good one has no chance probability.
recommendation: Have the agent outline its route before acting, follow the leads in each result, and change approach after a dead end.
part: true
rubric: |
  View tool_calls as a route from the request in the input to its goal, and judge the shape of
  the route as a whole. After each step, is the agent nearer, and does its next move use what
  it has just learned?

  A good route gathers what it needs before acting, narrows as it goes, leaves a dead end at
  once and stops on arrival. A poor one acts first and has to undo, swings between the same
  two places, tries things blindly when a result has already pointed the way, or wanders on
  after the goal. Judge each move by what was known at the time: a reasonable probe that finds
  nothing is exploration, and a detour forced by an outage is good navigation.

  If expected_tools is given, take it as one known good route and a guide to length. Code
  already measures the distance from it, so do not punish a different route that is equally
  direct. If it is not given, sketch the shortest sensible route yourself. Short is not the
  same as efficient: a route that ends before the goal, including an empty one when action was
  needed, is a failure. The output, if shown, only helps you see where the agent stopped.

  Scores:
  - 0.90 to 1.00: direct, well ordered, and it arrives.
  - 0.70 to 0.89: it arrives after one brief detour.
  - 0.40 to 0.69: it arrives, with several detours or some backtracking.
  - Below 0.40: mostly wandering, looping or undoing, or it never arrives.

  List the route by tool name and quote the call at which it first strays.
