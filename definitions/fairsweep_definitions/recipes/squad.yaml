description: SQuAD 1.1 (Rajpurkar et al.), questions about a passage.
cases:
  fields: {input: question, expected: answers.text}
prompt: |-
  {{ context | join("\n\n") }}

  {{ input }}

  Reply with only the shortest span of the passage that answers the question.
checks:
  right:
    type: exact
    normalize: squad
    floor: {not_derivable: Any span could be the answer.}
  f1: {type: f1_score, normalize: squad}
arms:
  gold:
    oracle: true
    control: {must: pass, checks: [right, f1], why: The check cannot read the gold.}
