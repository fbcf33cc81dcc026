title: Conversational
summary: Memory, goals and coherence over a conversation.
category: conversation
threshold: 0.80
recommendation: Check that the whole history reaches the model, and what any summary of it leaves out.
parts:
  memory_recall_accuracy: {weight: 0.25, effect: F}
  goal_tracking: {weight: 0.20, effect: F}
  long_conversation_coherence: {weight: 0.25, effect: W}
  turn_coherence: {weight: 0.20, effect: W}
  clarification_appropriateness: {weight: 0.10, effect: W}
