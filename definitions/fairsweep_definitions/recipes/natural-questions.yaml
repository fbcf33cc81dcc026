description: Natural Questions (Kwiatkowski et al.), in the open-domain form, NQ-open.
cases:
  fields: {input: question, expected: answer}
prompt: |-
  {{ input }}

  Give only the answer, in as few words as you can.
checks:
  right:
    type: exact
    normalize: squad
    floor: {not_derivable: The answer is free text.}
  named:
    type: contains
    normalize: squad
    whole_word: true
    floor: {not_derivable: The answer is free text.}
arms:
  gold:
    oracle: true
    control: {must: pass, checks: [right, named], why: The check cannot read the gold.}
