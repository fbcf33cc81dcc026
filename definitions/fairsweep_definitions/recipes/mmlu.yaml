description: MMLU (Hendrycks et al.), questions with four options in 57 subjects.
cases:
  fields: {input: question, expected: answer, category: subject}
expose: [choices]
prompt: |-
  {{ input }}

  {% for option in metadata.choices %}{{ "ABCD"[loop.index0] }}. {{ option }}
  {% endfor %}
  Think it through, and end with "Answer: X", where X is the label of one option.
checks:
  right: {type: choice, options: $case.metadata.choices, first_index: 0}
arms:
  gold:
    oracle: 'Answer: {{ "ABCD"[expected | int] }}'
    control: {must: pass, checks: [right], why: The check cannot read the gold.}
