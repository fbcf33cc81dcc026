description: The Berkeley Function Calling Leaderboard (Patil et al.), single turns in Python.
cases:
  join: {path: "possible_answer/{name}", key: id}
  fields: {input: question.0, tools: function, expected_tools: ground_truth}
checks:
  called:
    type: tools
    extra_calls: false
    floor: {not_derivable: Any call could be made.}
arms:
  gold:
    oracle: true
    control: {must: pass, checks: [called], why: The check cannot read the gold.}
