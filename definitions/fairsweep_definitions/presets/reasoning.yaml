title: Reasoning
summary: Whether the plan and each step of the reasoning are sound.
category: reasoning
threshold: 0.80
recommendation: Find the first wrong step in the failed answers, and give the agent a tool or a check for it.
parts:
  reasoning_correctness: {weight: 0.30, effect: F}
  intermediate_step_hallucination: {weight: 0.25, effect: F}
  plan_formulation_quality: {weight: 0.25, effect: W}
  goal_decomposition_quality: {weight: 0.20, effect: W}
