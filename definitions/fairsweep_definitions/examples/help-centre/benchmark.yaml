# Run it with `fairsweep run benchmark.yaml`. It needs no key and no network.
name: help-centre
description: >-
  Does searching whole articles answer more questions than searching their titles?
  One model wrote both the articles and the questions, so they share more words than real ones would.
cases: cases.jsonl
reference: by-title

arms:
  by-title: {python: "help_centre:by_title", sources: [help_centre.py, articles.md]}
  by-text: {python: "help_centre:by_text", sources: [help_centre.py, articles.md]}

  # Controls test the checks. If one does not behave as it must, the run is VOID.
  mixed-up:
    shuffle: by-text
    control:
      must: fail
      checks: [right-article, right-answer]
      why: An answer to another question must not score.
  gold:
    oracle: true
    control:
      must: pass
      checks: [right-article, right-answer]
      why: The right answer must score.

checks:
  # The agent made the case's `expected_tools` call: it opened the article with the answer.
  right-article:
    type: tools
    floor: {uniform_choice: 24}   # one article is opened, out of 24
    gate: {above_floor: true}

  # The reply holds the case's `expected` fact.
  right-answer:
    type: contains
    ignore_case: true
    floor: {not_derivable: A reply is free text.}
    gate: {no_regression: true}
