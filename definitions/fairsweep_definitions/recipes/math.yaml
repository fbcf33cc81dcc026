description: MATH (Hendrycks et al.), problems from competitions.
cases:
  fields: {input: problem, expected: solution, category: type}
prompt: |-
  {{ input }}

  Work it out, and put the final answer in \boxed{}.
checks:
  right:
    type: math
    floor: {not_derivable: Any expression could be the answer.}
arms:
  gold:
    oracle: true
    control: {must: pass, checks: [right], why: The check cannot read the gold.}
