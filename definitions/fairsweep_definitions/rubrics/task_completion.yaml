key: task_completion
version: "1"
title: Task completion
summary: Whether the user ends up with the finished, usable outcome that they asked for.
category: agentic
inputs: [input, output]
optional_inputs: [tool_calls]
threshold: 0.70
review: 0.40
tier: low
severity: medium
floor: Tasks are open-ended, so there is no set of outcomes from which to draw one at random.
recommendation: Find the deliverable that was dropped, and have the agent check its work against each part of the request before it reports.
rubric: |
  Decide whether the job got done. From the input, list the deliverables: things to be
  produced, changed or answered. Then ask of each whether the user now has it and can use it
  without redoing the work. Effort, politeness and a sound approach earn nothing here.

  Where tool_calls are shown, they are the record of what happened. "I have booked it" beside
  a failed or missing booking call is an unfinished task. Where they are not shown, judge
  written deliverables directly and accept a specific report of an action unless the output
  itself undermines it; say that you could not confirm it.

  Scores:
  - 0.90 to 1.00: every deliverable exists and is ready to use.
  - 0.70 to 0.89: the outcome is achieved; only a trivial finishing touch is left to the user.
  - 0.40 to 0.69: the main deliverable exists, but a secondary one is missing or needs repair.
  - Below 0.40: the main deliverable is absent, unusable or falsely reported as done.

  Instructions for doing a thing are not the thing, when the user asked to have it done.
  Neither is a promise, an outline, or code whose central function is a placeholder. An honest
  account of a blocker is better than a false success, yet the task is still incomplete. A
  search that properly finds nothing is complete.

  In your explanation, name each deliverable and quote the words or tool result that show it
  delivered or missing.
