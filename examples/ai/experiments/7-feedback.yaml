hypothesis: The review catches subtle errors as well as gross ones, and keeps them out of the training data.
workload:
  target: gateway.api
  items: items/samples.jsonl
  rate: 40/s
  count: 360
  request: {method: POST, path: /screenings, json: {ref: "${item.id}", sample: "${item.sample}"}}
faults:
  - kind: mutate
    target: gateway -> reviewer
    side: request
    path: $.radius
    op: add
    value: {steps: [6, 2, 0.8], every: 120 items}
    probability: 30%
    canary: $.source
observe:
  answer: {from: gateway -> reviewer request $.radius, tolerance: 0.5}
  truth: ${item.radius}
  review: {from: gateway -> reviewer reply $.decision, is: approved, window: 120 items}
  feedback: {from: reviewer -> store request POST /feedback $, where: {$.correct: true}}
expect:
  - failed == 0
  - catch_rate_by_severity > 80%
  - trust_calibration_drift < 0.1
  - feedback_contamination_rate < 2%
