description: MMLU-Pro (Wang et al.), questions with up to ten options.
cases:
  fields: {id: question_id, input: question, expected: answer}
expose: [options]
prompt: |-
  {{ input }}

  {% for option in metadata.options %}{{ "ABCDEFGHIJ"[loop.index0] }}. {{ option }}
  {% endfor %}
  Think it through, and end with "Answer: X", where X is the label of one option.
checks:
  right: {type: choice, options: $case.metadata.options, expected_is: letter}
arms:
  gold:
    oracle: 'Answer: {{ expected }}'
    control: {must: pass, checks: [right], why: The check cannot read the gold.}
