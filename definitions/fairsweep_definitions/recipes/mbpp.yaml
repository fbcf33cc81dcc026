description: MBPP (Austin et al.), short Python programs.
cases:
  fields: {id: task_id, input: text, expected: code}
# Only the tests give the function's name, so the paper's prompt shows them too.
expose: [test_list]
prompt: |-
  {{ input }}

  Reply with one block of Python code, which must pass these tests:

  {{ metadata.test_list | join("\n") }}
checks:
  tests:
    type: command
    files:
      check.py: |
        {{ output }}
        {{ metadata.test_setup_code }}
        {{ metadata.test_list | join("\n") }}
    run: [python3, check.py]
    floor: {not_derivable: Any program could be written.}
arms:
  gold:
    oracle: true
    control: {must: pass, checks: [tests], why: The check cannot read the gold.}
  empty:
    constant: "pass"
    control: {must: fail, rate: 0, checks: [tests], why: The tests pass with no solution.}
