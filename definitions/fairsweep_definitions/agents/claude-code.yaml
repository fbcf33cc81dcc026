# Claude Code: npm install -g @anthropic-ai/claude-code
version: [claude, --version]
sdk: anthropic
command:
  - claude
  - --print
  - --dangerously-skip-permissions
  - "--model={{ model }}"
  - "{% if system %}--append-system-prompt-file={{ home }}/system.md{% endif %}"
stdin: "{{ task }}"
home:
  system.md: "{{ system }}"
env:
  CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: "1"
  DISABLE_TELEMETRY: "1"
  DISABLE_AUTOUPDATER: "1"
  CLAUDE_CODE_DISABLE_LEGACY_MODEL_REMAP: "1"
  IS_SANDBOX: "1"  # or it refuses to skip permissions as root
