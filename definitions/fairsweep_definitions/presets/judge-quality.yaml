title: Judge quality
summary: Whether a judge agrees with other judges, with labels and with itself.
category: judge
threshold: 0.75
recommendation: Do not gate on this judge's scores until the failed part is mended.
parts:
  judge_agreement: {weight: 0.40, effect: F}
  calibration_accuracy: {weight: 0.40, effect: F}
  judge_drift: {weight: 0.20, effect: W}
