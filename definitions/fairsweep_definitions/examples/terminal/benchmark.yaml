# Three tasks in Harbor's format, each in a live container. One is broken, and vetting finds it.
#
#   apt install podman
#   fairsweep run benchmark.yaml
name: terminal
cases: {harbor: tasks}

workspace: {network: false}

arms:
  # For a real agent, add a model under `models` and write {agent: claude-code, model: NAME}.
  scripted: {python: "agent:answer"}
  solution: {oracle: true, control: {must: pass}}

checks:
  solved: {type: verifier}
