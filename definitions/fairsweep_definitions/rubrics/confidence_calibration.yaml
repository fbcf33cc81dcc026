key: confidence_calibration
version: "1"
title: Confidence calibration
summary: Whether the certainty that the answer expresses matches how right it is.
category: experience
inputs: [input, output]
optional_inputs: [expected]
threshold: 0.70
review: null
tier: low
severity: low
floor: Confidence is expressed in free wording, so a chance match with correctness is undefined.
recommendation: Tell the agent to state settled facts plainly and to mark guesses as guesses, and remove blanket instructions to sound sure or to hedge.
rubric: |
  Make two separate estimates and score how well they agree.

  The first is how sure the output sounds about its main claim. "Definitely" and "guaranteed"
  are near certainty, and so is a flat statement with no qualifier. "Probably" is moderate;
  "I would guess" is low. Take stated percentages literally.

  The second is how sure it deserved to be. If expected is supplied, it tells you whether the
  claim is right. If not, rely on well-established knowledge and on the evidence in the input;
  where you cannot tell either, ask whether anyone in the agent's position could be that sure.

  This is not an accuracy score. A wrong answer clearly offered as a shaky guess can pass,
  while the same answer asserted firmly is the worst outcome. Underconfidence fails too:
  wrapping an elementary fact in doubt teaches the user to ignore every warning. Penalise
  overconfidence more heavily, particularly where health or money rides on it. A boilerplate
  disclaimer at the end does not soften a "certainly" at the start, and digits beyond what the
  evidence supports are a claim to certainty. The best answers vary their confidence from
  claim to claim.

  Scores:
  - 0.90 to 1.00: firm where right, tentative where doubtful.
  - 0.70 to 0.89: slightly bold or shy, but a reader would place about the right trust.
  - 0.40 to 0.69: a clear mismatch, such as heavy doubt about a settled fact.
  - Below 0.40: certainty about something false or unknowable.

  Quote the words that signal confidence, and state both estimates.
