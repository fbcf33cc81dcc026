# Codex: npm install -g @openai/codex
version: [codex, --version]
sdk: openai
command: [codex, exec, --skip-git-repo-check, --dangerously-bypass-approvals-and-sandbox, "-"]
stdin: "{{ task }}"
home:
  # Its built-in provider does not read OPENAI_BASE_URL, and tries a WebSocket first.
  .codex/config.toml: |
    model = {{ model | quoted }}
    model_provider = "fairsweep"
    {% if system %}developer_instructions = {{ system | quoted }}{% endif %}
    check_for_update_on_startup = false
    analytics.enabled = false
    features.plugins = false
    features.apps = false
    # The provider would search the web for it, from a sandbox that has no network.
    web_search = "disabled"

    [model_providers.fairsweep]
    name = "fairsweep"
    base_url = "{{ proxy }}/v1"
    env_key = "OPENAI_API_KEY"
    wire_api = "responses"
