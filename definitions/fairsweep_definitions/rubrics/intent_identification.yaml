key: intent_identification
version: "1"
title: Intent identification
summary: Whether the answer shows that the agent understood what the user was really after.
category: agentic
inputs: [input, output]
optional_inputs: []
threshold: 0.70
review: 0.40
tier: low
severity: medium
floor: Intents are not drawn from a fixed list, so a random guess has no known hit rate.
recommendation: Look for keywords that pulled the agent to the wrong reading, and add examples of indirect, negated and two-part requests to its prompt.
rubric: |
  You are assessing comprehension. Read the input alone first and put into one sentence what
  this person wants, including any need that is implied and any second request. Then read the
  output and infer what request its author believed they were answering. Score the distance
  between those two sentences.

  The agent need not restate the request; acting on the right one is proof enough. Whether it
  then succeeded is another check's business: a wrong figure, or "I cannot do that here", can
  still rest on a perfect understanding.

  Misreadings usually come from latching on to a keyword ("cancel" in "I don't want to
  cancel"), taking an indirect request literally ("Do you know the time?"), choosing the wrong
  sense of a word that the surrounding detail settles, or mistaking background for the
  question. An opening that paraphrases the user correctly counts for little if the rest
  pursues something else. When two readings are equally natural, either one, or a question
  that separates them, is correct.

  Scores:
  - 0.90 to 1.00: the main aim and all secondary or implied aims were recognised.
  - 0.70 to 0.89: the main aim was recognised; a nuance was overlooked.
  - 0.40 to 0.69: the main aim was partly grasped, or an explicit second request went unnoticed.
  - Below 0.40: the agent answered a request that the user did not make.

  Give both of your sentences, and quote the phrase of the output that reveals the agent's
  reading.
