description: GPQA (Rein et al.), graduate questions in biology, physics and chemistry.
cases:
  fields: {id: Record ID, input: Question, expected: Correct Answer, category: High-level domain}
  expected_lists: whole
  distractors: [Incorrect Answer 1, Incorrect Answer 2, Incorrect Answer 3]
expose: [options]
prompt: |-
  {{ input }}

  {% for option in metadata.options %}{{ "ABCD"[loop.index0] }}. {{ option }}
  {% endfor %}
  Think it through, and end with "Answer: X", where X is the label of one option.
checks:
  right: {type: choice, options: $case.metadata.options, expected_is: letter}
arms:
  gold:
    oracle: 'Answer: {{ expected }}'
    control: {must: pass, checks: [right], why: The check cannot read the gold.}
