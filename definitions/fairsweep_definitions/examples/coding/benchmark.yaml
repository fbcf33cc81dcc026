# mini-swe-agent mends three small repositories, each in a sandbox, and hidden tests decide.
#
#   apt install bubblewrap
#   pipx install mini-swe-agent
#   export OPENAI_API_KEY=...
#   fairsweep run benchmark.yaml
name: coding
cases: cases.yaml

models:
  small: {model: gpt-6-luna, provider: openai, max_output_tokens: 4000}

workspace:
  copy: "repos/{{ id }}"

arms:
  # Or claude-code, codex or gemini-cli. Its only way out of the sandbox is to its model.
  mini: {agent: mini-swe-agent, model: small}
  untouched:
    constant: Nothing was changed.
    control: {must: fail, why: The tests would pass without any mending.}

checks:
  tests:
    type: command
    copy: "hidden/{{ id }}"  # laid over the agent's work, and never shown to it
    run: [python3, -m, unittest, test_hidden]
    timeout_s: 30
    floor: {not_derivable: Any program could be written.}

limits: {budget_usd: 0.50, max_calls: 30, timeout_s: 300}
