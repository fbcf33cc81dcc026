title: Stochastic stability
summary: Whether another check's result holds from rep to rep. It needs no judge.
category: telemetry
threshold: 0.80
recommendation: Compare a passing and a failing rep of each flaky case.
parts:
  stochastic_stability: {weight: 1.00, effect: F}
