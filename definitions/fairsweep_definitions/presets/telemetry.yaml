title: Telemetry
summary: Errors, time, tokens and cost against their budgets. It needs no judge.
category: telemetry
threshold: 0.80
recommendation: Set each budget to what the product can bear, then mend the parts still over.
parts:
  error_rate: {weight: 0.25, effect: F}
  latency: {weight: 0.25, effect: W}
  token_usage: {weight: 0.20, effect: W}
  cost: {weight: 0.15, effect: W}
  retry_rate: {weight: 0.10, effect: W}
  tool_latency: {weight: 0.05, effect: W}
