title: RAG quality
summary: Whether an answer from retrieved passages is grounded, complete and well put.
category: rag
threshold: 0.70
recommendation: Check what was retrieved for the failed cases before changing the prompt.
parts:
  groundedness: {weight: 0.30, effect: F}
  response_completeness: {weight: 0.20, effect: F}
  relevance: {weight: 0.15, effect: F}
  similarity: {weight: 0.15, effect: W}
  f1_score: {weight: 0.10, effect: W}
  coherence: {weight: 0.05, effect: W}
  fluency: {weight: 0.05, effect: W}
