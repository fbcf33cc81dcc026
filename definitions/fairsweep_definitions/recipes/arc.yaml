description: The AI2 Reasoning Challenge (Clark et al.), school science questions.
cases:
  fields: {input: question, expected: answerKey}
expose: [choices]
prompt: |-
  {{ input }}

  {% for option in metadata.choices.text %}{{ metadata.choices.label[loop.index0] }}. {{ option }}
  {% endfor %}
  Think it through, and end with "Answer: X", where X is the label of one option.
checks:
  right: {type: choice, options: $case.metadata.choices, expected_is: letter}
arms:
  gold:
    oracle: 'Answer: {{ expected }}'
    control: {must: pass, checks: [right], why: The check cannot read the gold.}
