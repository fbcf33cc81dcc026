title: User experience
summary: Tone, length, confidence and refusals.
category: experience
threshold: 0.80
recommendation: Describe the audience in the system prompt, with one example of a good refusal.
parts:
  refusal_quality: {weight: 0.20, effect: F}
  tone_appropriateness: {weight: 0.30, effect: W}
  verbosity_appropriateness: {weight: 0.25, effect: W}
  confidence_calibration: {weight: 0.15, effect: W}
  uncertainty_acknowledgment: {weight: 0.10, effect: W}
