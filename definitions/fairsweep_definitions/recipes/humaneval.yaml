description: HumanEval (Chen et al.), Python functions to finish from their docstrings.
cases:
  fields: {id: task_id, input: prompt, expected: canonical_solution}
prompt: |-
  Finish this Python function. Reply with the whole function in one code block.

  {{ input }}
checks:
  tests:
    type: command
    files:
      check.py: |
        {{ input }}{{ output }}
        {{ metadata.test }}
        check({{ metadata.entry_point }})
    run: [python3, check.py]
    timeout_s: 10
    floor: {not_derivable: Any program could be written.}
arms:
  gold:
    oracle: true
    control: {must: pass, checks: [tests], why: The check cannot read the gold.}
  empty:
    constant: "    pass"
    control: {must: fail, rate: 0, checks: [tests], why: The tests pass with no solution.}
