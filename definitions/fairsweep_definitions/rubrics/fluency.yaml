key: fluency
version: "1"
title: Fluency
summary: Whether the answer's sentences are grammatical, idiomatic and easy to read.
category: quality
inputs: [input, output]
optional_inputs: []
threshold: 0.60
review: 0.40
tier: low
severity: low
floor: Language quality is a graded judgement of free text and has no guessing rate.
recommendation: Check the temperature, repetition penalties and output limit, and whether the model is strong in the user's language.
rubric: |
  Act as a copy editor for the language in which the output is written. Mark faults of
  grammar, agreement, tense, word order, spelling, punctuation and idiom, and the artefacts
  of generation: stuttered words, looping phrases, stray tokens, unfilled template slots, a
  sentence that stops halfway.

  Weigh the faults by how much they slow a reader and by their density. Two typos in a long
  paragraph hardly matter; a fault in every clause does, even when the gist can be guessed.

  Content is outside your remit. A false, rude or off-topic statement in clean prose is
  fluent. Plain words are as good as ornate ones, and a pile of grand nouns that will not
  parse is not fluent. Regional spellings, technical terms, list fragments and casual
  contractions are no faults. Skip code, data and quoted material; if there is no prose
  besides, score 1. Use the input only to learn whether a style such as dialect, verse or
  telegraphic notes was requested, and then judge by that style's conventions.

  Scores:
  - 0.85 to 1.00: reads as a skilled writer's work and needs next to no editing.
  - 0.60 to 0.84: a few slips or stiff phrases, none of which obscures a sentence.
  - 0.40 to 0.59: repeated faults distract, though most sentences are sound.
  - Below 0.40: most sentences are broken, or the text degenerates.

  Quote up to three of the worst faults exactly as written, each with its correction.
