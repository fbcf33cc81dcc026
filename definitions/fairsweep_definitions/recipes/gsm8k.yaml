description: GSM8K (Cobbe et al.), word problems in arithmetic.
cases:
  fields: {input: question, expected: answer}
prompt: |-
  {{ input }}

  Work it out, and end with "Answer: NUMBER".
checks:
  right:
    type: number
    extract_expected: '#### (.+)'
    floor: {not_derivable: Any number could be the answer.}
arms:
  gold:
    oracle: true
    control: {must: pass, checks: [right], why: The check cannot read the gold.}
