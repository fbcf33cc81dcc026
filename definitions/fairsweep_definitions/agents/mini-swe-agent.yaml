# mini-swe-agent: pipx install mini-swe-agent
version: [mini, --help]
command:
  - mini
  - --yolo
  - --exit-immediately
  - --cost-limit=0
  - "--model={{ sdk }}/{{ model }}"
  - --config=mini.yaml
  - "--config={{ home }}/task.yaml"
  - "--output={{ home }}/trajectory.json"
home:
  # Its system prompt is a template of its own, so the arm's text goes in as a string.
  task.yaml: |
    run: {task: {{ task | quoted }}}
    {% set usual = "You are a helpful assistant that can interact with a computer.\n\n" %}
    {% if system %}
    agent: {system_template: {{ ("{{ " ~ (usual ~ system) | quoted ~ " }}") | quoted }}}
    {% endif %}
result_file: trajectory.json
output: >-
  {{ result.messages | selectattr("role", "eq", "assistant") | map(attribute="content")
  | select | list | last | default("") }}
env:
  MSWEA_CONFIGURED: "true"
  MSWEA_COST_TRACKING: ignore_errors
  LITELLM_LOCAL_MODEL_COST_MAP: "True"
  GEMINI_API_BASE: "{{ proxy }}/v1beta"
