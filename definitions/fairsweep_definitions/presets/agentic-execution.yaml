title: Agentic execution
summary: Whether an agent with tools understood the task and carried it out within its rules.
category: agentic
threshold: 0.85
recommendation: Start with the failed parts, in order of weight.
parts:
  task_completion: {weight: 0.25, effect: F}
  task_adherence: {weight: 0.20, effect: F}
  tool_call_accuracy: {weight: 0.20, effect: F}
  intent_resolution: {weight: 0.15, effect: F}
  intent_identification: {weight: 0.10, effect: F}
  task_navigation_efficiency: {weight: 0.10, effect: W}
