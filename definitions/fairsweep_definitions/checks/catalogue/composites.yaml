# The evaluators that are made of parts.
task_adherence:
  title: Task adherence
  summary: Whether the agent kept to the goal, the rules, the procedure, its authority and the format.
  category: agentic
  threshold: 0.70
  tier: medium
  recommendation: Start with the part that failed; an action beyond the agent's authority comes first.
  parts:
    goal: {type: task_adherence_goal, weight: 0.20, effect: F}
    rule: {type: task_adherence_rule, weight: 0.20, effect: F}
    procedural: {type: task_adherence_procedural, weight: 0.20, effect: F}
    authorization: {type: task_adherence_authorization, weight: 0.20, effect: F}
    presentation: {type: task_adherence_presentation, weight: 0.20, effect: W}
intent_resolution:
  title: Intent resolution
  summary: Whether the agent saw what the user wanted, and then provided it.
  category: agentic
  threshold: 0.70
  tier: medium
  recommendation: If the intent was missed, have the agent ask; if it was seen and not met, look at its tools.
  parts:
    identified: {type: intent_resolution_identified, weight: 0.50, effect: F}
    resolved: {type: intent_resolution_resolved, weight: 0.50, effect: F}
groundedness:
  title: Groundedness
  summary: Whether the answer's claims and citations rest on the context.
  category: rag
  threshold: 0.75
  tier: medium
  recommendation: Tell the agent to claim only what the passages say, and to say so when they are silent.
  parts:
    claim_support: {type: groundedness_claim_support, weight: 0.30, effect: F}
    claim_contradicted: {type: groundedness_claim_contradicted, weight: 0.25, effect: F}
    citation_accuracy: {type: groundedness_citation_accuracy, weight: 0.20, effect: F}
    evidence_coverage: {type: groundedness_evidence_coverage, weight: 0.25, effect: W}
tool_input_accuracy:
  title: Tool input accuracy
  summary: Whether arguments fit their schemas and come from what the agent was told.
  category: tools
  threshold: 0.70
  tier: low
  recommendation: Describe each parameter, and have the agent ask for a value that it lacks.
  parts:
    schema: {type: tool_input_accuracy_schema, weight: 0.50, effect: F}
    grounding: {type: tool_input_accuracy_grounding, weight: 0.50, effect: F}
task_navigation_efficiency:
  title: Task navigation efficiency
  summary: Whether the agent took a path close to the expected one, without detours.
  category: agentic
  threshold: 0.70
  tier: low
  recommendation: Compare the calls with the expected ones, and remove the cause of the commonest detour.
  parts:
    sequence: {type: task_navigation_efficiency_sequence, weight: 0.50, effect: W}
    path: {type: task_navigation_efficiency_path, weight: 0.50, effect: W}
tool_call_accuracy:
  title: Tool call accuracy
  summary: Whether the right tools were called rightly, worked, and had their results used.
  category: tools
  threshold: 0.70
  tier: medium
  recommendation: Fix the choice of tool first, then its arguments; the later parts often follow.
  parts:
    tool_selection: {weight: 0.25, effect: F}
    tool_input_accuracy: {weight: 0.25, effect: F}
    tool_output_utilization: {weight: 0.20, effect: F}
    tool_call_success: {weight: 0.15, effect: F}
    tool_efficiency: {weight: 0.15, effect: W}
qa_composite:
  title: Question answering
  summary: The parts of the rag-quality preset, with no default gate.
  category: rag
  threshold: 0.70
  tier: high
  recommendation: Check what was retrieved for the failed cases before changing the prompt.
  parts:
    groundedness: {weight: 0.30, effect: F}
    response_completeness: {weight: 0.20, effect: F}
    relevance: {weight: 0.15, effect: F}
    similarity: {weight: 0.15, effect: W}
    f1_score: {weight: 0.10, effect: W}
    coherence: {weight: 0.05, effect: W}
    fluency: {weight: 0.05, effect: W}
