# Gemini CLI: npm install -g @google/gemini-cli
version: [gemini, --version]
sdk: gemini
one_model: true  # it asks for its latest Flash in place of an older one, and no setting stops that
command: [gemini, --yolo, --skip-trust, "--model={{ model }}", --output-format=json]
stdin: "{{ task }}"
output: "{{ result.response }}"
home:
  .gemini/GEMINI.md: "{{ system }}"
  # With its usual `importFormat`, it would rewrite each @word in that text.
  .gemini/settings.json: |
    {
      "security": {"auth": {"selectedType": "gemini-api-key"}},
      "context": {"importFormat": "flat"},
      "privacy": {"usageStatisticsEnabled": false},
      "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false}
    }
env:
  GEMINI_CLI_NO_RELAUNCH: "true"  # or it starts Node twice
