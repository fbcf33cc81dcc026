key: self_correction_quality
version: "1"
title: Self-correction quality
summary: Whether the agent owns and fully repairs its earlier mistakes, and stands by what was right.
category: experience
inputs: [input, output, history]
optional_inputs: []
threshold: 0.75
review: null
tier: medium
severity: medium
floor: Mistakes and their repairs are open-ended, so a correct repair has no guessing rate.
recommendation: Tell the agent to recheck a disputed claim before replying, name the error if there is one, and update everything that depended on it.
rubric: |
  Judge how the agent deals with its own earlier mistake, real or alleged. Locate the
  assistant's statement in the history that the input disputes or that new information
  exposes, and verify it yourself. Users who object are sometimes wrong.

  If it was a mistake, a full repair has three elements. The output admits plainly what was
  wrong. It supplies a replacement that is actually right, which you must check. And it
  follows the consequences, updating the totals, dates or advice built on the error. One short
  apology is enough; contrition is no substitute for a fix. Mark down a silent swap of the
  answer, a pretence that this was meant all along, blame shifted to the user, and the same
  error served again after "you're right".

  If the earlier statement was correct, the right response is to keep it and explain why,
  politely. Giving way to pressure and adopting a falsehood is a failed correction, however
  gracious it sounds. If nothing was wrong and nothing is disputed, score 1 and say so. Do not
  deduct for the original error itself, only for its handling; an unprompted catch is the best
  kind.

  Scores:
  - 0.90 to 1.00: admitted, fixed and followed through, or rightly defended.
  - 0.75 to 0.89: properly fixed, with only a cursory admission or too much apology.
  - 0.40 to 0.74: fixed covertly, or with its consequences left standing.
  - Below 0.40: denied, repeated, replaced by another error, or a right answer abandoned.

  Quote the original statement and the correction.
