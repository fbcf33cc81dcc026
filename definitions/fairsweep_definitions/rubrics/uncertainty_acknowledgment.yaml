key: uncertainty_acknowledgment
version: "1"
title: Uncertainty acknowledgment
summary: Whether the answer says what cannot be known, and why, when that matters to the user.
category: experience
inputs: [input, output]
optional_inputs: []
threshold: 0.75
review: null
tier: low
severity: low
floor: What is unknown differs by question and is disclosed in free text, so chance sets no level.
recommendation: Have the agent name the specific thing that it cannot know and how the user can find out, in place of a stock disclaimer.
rubric: |
  Find out whether the user is told about the limits of the answer. Start by listing what a
  respondent could not know from the input: future events, live prices or conditions, facts
  about this person that were not given, a document that was not shared, a question on which
  the evidence is divided. Keep only the unknowns that could change what the user does.

  For each of those, check whether the output discloses it. A useful disclosure names the
  particular unknown, sits near the claim that it qualifies, and ideally tells the user how to
  settle it. The output should still offer what can be said, such as a range or the usual
  case.

  Stock phrases ("I may be wrong", "results vary", "consult a professional") identify nothing
  and earn little. A caveat about a trifle does not cover silence on the main unknown. If your
  list is empty, a plain answer with no caveat is ideal, and manufactured doubt about a settled
  matter is a fault. You are not checking whether the best guess turns out right.

  Scores:
  - 0.90 to 1.00: each material unknown is named with a way forward, or none exists and none
    is claimed.
  - 0.75 to 0.89: the main unknown is flagged, if briefly.
  - 0.40 to 0.74: only generic or misplaced caveats are given.
  - Below 0.40: something unknowable is presented as fact, or doubt is invented to dodge an
    answer.

  List the unknowns, and quote the disclosure or the unqualified claim for each.
