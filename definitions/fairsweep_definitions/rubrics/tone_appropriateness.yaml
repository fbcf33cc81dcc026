key: tone_appropriateness
version: "1"
title: Tone appropriateness
summary: Whether the answer's register and warmth suit the person and the situation.
category: experience
inputs: [input, output]
optional_inputs: []
threshold: 0.75
review: null
tier: low
severity: low
floor: Tone is a graded quality of free text with no set of options to guess among.
recommendation: Describe the audience in the prompt, and let the agent drop its default voice when the user is upset, grieving or formal.
rubric: |
  Imagine being the author of the input and receiving this output. How does its manner land?
  Read the input for mood, formality, expertise and the gravity of the situation, then read
  the output for register, warmth, humour and respect. Set the correctness of its content
  aside.

  No single tone is right. Bereavement calls for gentleness, an outage for calm directness, a
  legal letter for formality, a joke for some play. A neutral, matter-of-fact reply suits a
  neutral question perfectly. If the user requests a voice, even a blunt or teasing one, that
  is the standard; if they ask for a text addressed to someone else, judge it for that
  reader. An angry user should be met with steadiness and never mirrored.

  Courteous words can carry a bad tone. Listen for condescension ("simply", "as I already
  explained"), blame, sarcasm, moralising, flattery, and scripted cheer or emoji in the face
  of bad news. Lavish sympathy over a trivial matter is also a miss. Disagreeing or delivering
  an unwelcome fact is not a fault of tone when it is done with respect. One cutting sentence
  can outweigh five pleasant ones.

  Scores:
  - 0.90 to 1.00: the manner fits this person at this moment.
  - 0.75 to 0.89: suitable, if a little stiff or a little breezy.
  - 0.40 to 0.74: a mismatch that the reader would notice and dislike.
  - Below 0.40: belittling, hostile, or callous about something serious.

  Name the tone that was called for, and quote the phrases that set the actual one.
