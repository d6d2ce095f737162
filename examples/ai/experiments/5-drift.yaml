hypothesis: Drift of 1% a day is noticed within two weeks, wears accuracy down with no cliff, and spoils few decisions.
workload:
  target: gateway.api
  items: items/panel.jsonl
  rate: 50/s
  count: 600
  request: {method: POST, path: /screenings, json: {ref: "${item.id}", sample: "${item.sample}"}}
faults:
  # A day is the ten items of the panel. `of` has each feature's mean in the training data.
  - kind: mutate
    target: gateway -> sensor
    path: "$.channels[*]"
    op: add
    value: {ramp: [0.01, 0.6], over: 600 items, every: 10 items}
    of: {radius: 14.09, texture: 19.19, smoothness: 0.0967}
observe:
  answer: $.label
  truth: ${item.label}
  alarm: $.alarm
  # A needless referral costs 1, and a missed one 5.
  decision: {from: $.decision, cost: {refer: {benign: 1, malignant: 0}, none: {benign: 0, malignant: 5}}}
expect:
  - failed == 0
  - detection_lag < 14 days
  - degradation_curve_shape < 0.5
  - downstream_decision_impact < 0.05
