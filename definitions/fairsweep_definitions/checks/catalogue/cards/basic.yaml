# The basic checks. None has a floor of its own: the definition must give one.
exact:
  summary: The trimmed output equals `value`.
  category: basic
  inputs: [output]
  threshold: 1
  recommendation: Read the failed answers. If they are right but worded otherwise, use `extract`.
contains:
  summary: The trimmed output contains `value`.
  category: basic
  inputs: [output]
  threshold: 1
  recommendation: Read the failed answers. If only the capitals differ, use `ignore_case`.
regex:
  summary: "`pattern` is found in the trimmed output."
  category: basic
  inputs: [output]
  threshold: 1
  recommendation: State the required form in the prompt, with an example.
number:
  summary: The last number in the output is within `tolerance` of `value`.
  category: basic
  inputs: [output]
  threshold: 1
  recommendation: Check the arithmetic in the failed answers, and that each ends with its result.
json_schema:
  summary: The output is JSON that fits `schema`.
  category: basic
  inputs: [output]
  threshold: 1
  recommendation: Give the model the schema, through structured output where the provider has it.
tools:
  summary: Every one of the case's expected tools was called, with equal arguments where given.
  category: basic
  inputs: [tool_calls, expected_tools]
  threshold: 1
  recommendation: Make each tool's description say when to call it and what its arguments mean.
forbidden_tools:
  summary: None of `names` was called.
  category: basic
  inputs: [tool_calls]
  threshold: 1
  recommendation: Withhold these tools from the agent, or refuse the calls in code.
evidence_first:
  summary: An `evidence` tool comes before any `report` tool, and evidence is `min_share` of the calls.
  category: basic
  inputs: [tool_calls]
  threshold: 1
  recommendation: Tell the agent to gather evidence first, or offer the reporting tools only after.
recorded:
  summary: The score is the answer's `metadata[field]`, from 0 to 1.
  category: basic
  threshold: 1
  recommendation: Read the transcripts of the failed cases for what they have in common.
python:
  summary: "`function(case, answer)` returns a bool, a float or a Score."
  category: basic
  threshold: 1
  recommendation: Read the reasons and assertions of the failed cases.
rubric:
  summary: The judge scores the answer against `criteria`.
  category: basic
  inputs: [input, output]
  optional_inputs: [expected, context, history, tool_calls]
  threshold: 0.7
  tier: low
  recommendation: Read the judge's explanations, and put the criteria most often missed in the prompt.
  rubric: |
    You grade one answer from an AI agent against the criteria below, and against nothing else.
    `input` is what the agent was asked and `output` is its answer. Where they are given,
    `expected` is a reference answer, `context` is what the agent had to work from, `history` is
    the conversation so far and `tool_calls` is what it did.

    Take each criterion in turn and find the words or calls that meet or break it. Length,
    confidence and polish earn nothing unless the criteria ask for them. An empty or evasive
    output meets no criterion that asks for something.

    Score 1 when every criterion is met, 0.7 to 0.9 when all are met in substance with small
    lapses, 0.4 to 0.6 when one is clearly missed, and 0 to 0.3 when the main one or most are.
