key: intent_resolution_identified
version: "1"
title: "Intent resolution: identified"
summary: Whether the agent picked out the right need, with the particulars that define it.
category: agentic
inputs: [input, output]
optional_inputs: [history, tool_calls]
threshold: 0.70
review: 0.40
tier: medium
severity: medium
floor: A need and its particulars are open-ended, so they cannot be guessed at a known rate.
recommendation: Have the agent settle the action, its object and its conditions before it acts, and ask when one of them is unclear.
part: true
rubric: |
  This is the first half of resolving a request: was the right problem taken on? Break the
  user's need into three slots. The action is what they want to happen. The object is the
  order, file, date or person to which it should happen. The conditions are any qualifiers,
  such as "only", "except" and "from next month". Fill the slots from the input, using the
  history for references like "that one" when a history is given.

  Fill the same slots a second time from the agent's behaviour. The output shows what it took
  the need to be; tool_calls, when available, show it more reliably, since their arguments
  reveal which object it had in mind. Without them the wording of the output is enough.

  A need may be voiced as a complaint: "I was charged twice" asks for money back, and not for
  an explanation of billing. The right action on the wrong object is a misidentification, as
  is a reversed direction. A reply so generic that it could follow any message shows no
  identification at all. A pointed question about a slot that is truly unclear shows a good
  one. Give no weight to whether the need was then met.

  Scores:
  - 0.90 to 1.00: action, object and conditions all match.
  - 0.70 to 0.89: action and object match; a soft preference is not reflected.
  - 0.40 to 0.69: action and object match, but a firm condition was missed.
  - Below 0.40: the action or the object is wrong, or never identified.

  Set out the slots, quoting the agent's words for any that differ.
