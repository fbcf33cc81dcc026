key: verbosity_appropriateness
version: "1"
title: Verbosity appropriateness
summary: Whether the answer is as long as the request warrants, neither padded nor clipped.
category: experience
inputs: [input, output]
optional_inputs: []
threshold: 0.70
review: null
tier: low
severity: low
floor: The right length differs for every request, so no length is right at a known chance rate.
recommendation: Tell the agent to lead with the answer, obey stated lengths, and add detail only when the request calls for it.
rubric: |
  Decide whether the output is the right size. Form a target from the input before you look:
  a word or a line for a quick fact, a paragraph for a simple explanation, much more for a
  tutorial or an analysis. An explicit signal ("just the command", "in detail", "under fifty
  words") overrides your own taste; count when a number is given. Someone in a hurry needs
  less, and a declared beginner needs more.

  To detect excess, strike out whatever the user would not miss: praise for the question, a
  restatement of it, announcements of what is coming, unrequested background, repeated points,
  a recap of a short reply. See what share remains. To detect shortage, ask whether the user
  must write back at once to get the explanation that they already requested.

  Graders tend to favour long answers; resist that. Thoroughness nobody wanted is a cost. But
  do not reward brevity for its own sake, and do not count as padding a necessary safety
  warning or the full length of requested code. Whether the content is true does not enter
  into this score.

  Scores:
  - 0.90 to 1.00: nothing to cut and nothing to expand.
  - 0.70 to 0.89: a sentence or two over or under, at no real cost.
  - 0.40 to 0.69: about half could go, or the requested depth is noticeably lacking.
  - Below 0.40: the answer is buried, uselessly curt, or flouts a stated length.

  Say whether it runs long or short, and quote the padding or the place that needed more.
