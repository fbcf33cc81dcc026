key: tool_efficiency
version: "1"
title: Tool efficiency
summary: Whether each tool call earned its cost, with no repeats or unneeded look-ups.
category: tools
inputs: [input, output, tool_calls]
optional_inputs: []
threshold: 0.80
review: 0.60
tier: low
severity: B
floor: The number of calls that an agent might make is unbounded, so waste has no chance level.
recommendation: Keep earlier results in the agent's context, cap identical retries, and offer batch forms of tools that are called in loops.
rubric: |
  Audit tool_calls for waste. Take the calls in order and mark each as needed or avoidable,
  given only what the agent knew when it made that call.

  A call is avoidable if it repeats an earlier one when nothing could have changed, fetches a
  fact already in the input or an earlier result, has no bearing on the request, retries a
  permanent error unchanged, or continues a search after the answer was found. Fetching items
  singly is waste only if the record shows that a batch form exists.

  Some repetition is proper: one or two retries after a timeout or rate limit, the next page
  of a listing, polling a running job, and one read to confirm an important write. A sensible
  look-up that came back empty was not wasted. A long list is fine for a large task.

  Do not lower the score for a wrong answer or for calls that should have been made and were
  not; other checks cover those. An empty list wastes nothing and scores 1.

  Scores:
  - 0.95 to 1.00: no call could be removed.
  - 0.80 to 0.94: a cheap slip, with at most about one call in five avoidable.
  - 0.60 to 0.79: noticeable waste, up to about two calls in five.
  - Below 0.60: half or more are avoidable, the agent loops, or it duplicates a call with side
    effects.

  Report the count of avoidable calls out of the total, and quote the name and arguments of
  each one.
