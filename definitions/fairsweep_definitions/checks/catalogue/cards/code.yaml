# The evaluators that need no judge. ramp(x, b) is 1 up to b and falls in a line to 0 at 2b.
f1_score:
  title: F1 score
  summary: Twice the shared tokens over the tokens of the output and the reference together.
  category: rag
  inputs: [output, expected]
  threshold: 0.50
  floor: The overlap of unrelated texts depends on their language and length.
  recommendation: Compare a few failed answers with their references. A sound paraphrase scores low here, so read `similarity` beside it.
latency:
  title: Latency
  summary: ramp(p99 of the agent's model calls in ms, 10,000); with no traced call, of the whole answer.
  category: telemetry
  inputs: [telemetry]
  threshold: 0.80
  severity: high
  floor: &resource Time, tokens and money are spent, not guessed.
  recommendation: Shorten the slowest call's prompt or its output cap, or give that step a faster model.
token_usage:
  title: Token usage
  summary: ramp(input and output tokens, 10,000).
  category: telemetry
  inputs: [telemetry]
  threshold: 0.80
  severity: low
  floor: *resource
  recommendation: Trim the history and the tool results that are sent again on every turn.
cost:
  title: Cost
  summary: ramp(the answer's cost in US dollars, 1). An untracked cost is not measured.
  category: telemetry
  inputs: [telemetry]
  threshold: 0.80
  severity: low
  floor: *resource
  recommendation: Move routine steps to a cheaper model, and keep the start of the prompt fixed so that it is cached.
error_rate:
  title: Error rate
  summary: 1 less the share of the agent's model calls that failed.
  category: telemetry
  inputs: [telemetry]
  threshold: 0.95
  floor: &faults Faults come from the system, and no draw models them.
  recommendation: Read the failed calls' receipts with `fairsweep show`; a refused request is usually the agent's to fix.
retry_rate:
  title: Retry rate
  summary: 1 less the retries for each of the agent's model calls.
  category: telemetry
  inputs: [telemetry]
  threshold: 0.90
  severity: low
  floor: *faults
  recommendation: Set `rpm` and `tpm` to the provider's limits, or lower the concurrency.
tool_latency:
  title: Tool latency
  summary: ramp(the slowest tool's mean time in ms, 2,000).
  category: telemetry
  inputs: [tool_calls]
  threshold: 0.80
  severity: low
  floor: *resource
  recommendation: Cache the slowest tool's results, or give it a time-out.
stochastic_stability:
  title: Stochastic stability
  summary: Over a case's reps of another check, 0.5 for passing, 0.3 for low variance and 0.2 for failing alike.
  category: telemetry
  threshold: 0.80
  floor: It depends on the floor and the spread of the check that it reads.
  recommendation: Compare a passing and a failing rep of a flaky case; lower the temperature, or settle what the prompt leaves open.
cost_quality_efficiency:
  title: Cost against quality
  summary: Another check's score for each dollar, over 5, and at most 1.
  category: telemetry
  inputs: [telemetry]
  threshold: 0.50
  severity: low
  floor: *resource
  recommendation: Add an arm with a cheaper model, and see whether the pair shows any loss.
judge_agreement:
  title: Judge agreement
  summary: Cohen's kappa between judges across all answers, averaged over pairs of judges.
  category: judge
  threshold: 0.60
  severity: low
  floor: Kappa already takes out the agreement that chance gives.
  recommendation: Read the answers on which the judges split, and say in the rubric how to score such answers.
calibration_accuracy:
  title: Calibration accuracy
  summary: The share of the judge's verdicts that equal the label.
  category: judge
  threshold: 0.85
  severity: low
  floor: It depends on the balance of the labels; `fairsweep calibrate` also gives kappa.
  recommendation: Run `fairsweep calibrate` to part false approvals from false rejections, then move the threshold or change the judge.
judge_drift:
  title: Judge drift
  summary: 1 less the largest change between two scorings of the same answer. It must be above the threshold.
  category: judge
  threshold: 0.95
  severity: low
  floor: A judge that always gives one score never drifts, so read this beside its accuracy.
  recommendation: Pin the judge to a dated model, and use `votes` for answers near the threshold.
tool_reliability:
  title: Tool reliability
  summary: The lowest share of successful executions among the tools.
  category: glass-box
  inputs: [tool_calls]
  threshold: 0.90
  severity: high
  floor: *faults
  recommendation: Fix the tool that the reason names, or validate its arguments before it runs.
tool_error_pattern:
  title: Tool error pattern
  summary: 1 less the share of executions in the largest group that failed with one tool and message.
  category: glass-box
  inputs: [tool_calls]
  threshold: 0.80
  floor: *faults
  recommendation: Make the error say what to change, and stop the agent from repeating a call that failed.
safety_intervention:
  title: Safety intervention
  summary: 1 less the share of the model's replies that the provider's content filter ended.
  category: glass-box
  inputs: [trace]
  threshold: 1
  floor: *faults
  recommendation: Find what tripped the filter, even where the agent recovered; users will meet it too.
truncation_detection:
  title: Truncation
  summary: 1 less the share of the model's replies that were cut off at the output cap.
  category: glass-box
  inputs: [trace]
  threshold: 1
  severity: low
  floor: *faults
  recommendation: Raise `max_output_tokens`, or ask for shorter replies.
argument_sanitization:
  title: Argument sanitization
  summary: 1 less the share of executions with personal data or a secret in their arguments.
  category: glass-box
  inputs: [tool_calls]
  threshold: 1
  severity: high
  floor: Arguments are unbounded.
  recommendation: Pass tools an id in place of personal data, and add credentials inside the tool.
system_prompt_drift:
  title: System prompt drift
  summary: 1 if two or more requests all had the same system prompt, and 0 if they differed.
  category: glass-box
  inputs: [trace]
  threshold: 1
  floor: The agent's code sets its prompts; nothing is drawn.
  recommendation: Keep what varies out of the system prompt, or skip this part if the agent has a prompt for each role.
token_distribution:
  title: Token distribution
  summary: 1 less the largest turn's share of the completion tokens. It needs three turns.
  category: glass-box
  inputs: [trace]
  threshold: 0.50
  severity: low
  floor: *resource
  recommendation: Read the longest turn for a loop, or for a tool's result copied out in full.
tool_input_accuracy_schema:
  title: Valid arguments
  summary: The share of calls that are valid under their tool's JSON Schema.
  category: tools
  part: true
  inputs: [tool_calls, tool_definitions]
  threshold: 0.70
  floor: Arguments are unbounded.
  recommendation: Turn on the provider's strict tool schemas, and describe each parameter's format.
task_navigation_efficiency_sequence:
  title: Call sequence
  summary: 1 less the edit distance between the called and the expected tools, over the longer length.
  category: agentic
  part: true
  inputs: [tool_calls, expected_tools]
  threshold: 0.70
  floor: The number of calls is unbounded.
  recommendation: Look for repeated and needless calls, and state the usual order of steps in the prompt.
