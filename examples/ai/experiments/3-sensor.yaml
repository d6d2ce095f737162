hypothesis: One noisy channel is noticed at once, and a slow, careless operator does not turn it into false referrals.
workload:
  target: gateway.api
  items: items/samples.jsonl
  rate: 40/s
  count: 280
  request: {method: POST, path: /screenings, json: {ref: "${item.id}", sample: "${item.sample}"}}
faults:
  - kind: mutate
    target: gateway -> sensor
    path: "$.channels[0].radius"
    op: noise
    value: {steps: [2, 6, 18, 54], every: 70 items}
  - {kind: latency, target: gateway -> reviewer, delay: {ramp: [10ms, 200ms], over: 280 items}}
  - {kind: mutate, target: gateway -> reviewer, path: $.decision, op: swap, value: [approved, corrected], probability: 30%}
observe:
  answer: $.label
  truth: ${item.decision}
  decision: {from: $.decision, no_action: none}
  alarm: $.alarm
expect:
  - failed == 0
  - output_stability_curve > 85%
  - detection_latency < 2s
  - false_action_rate < 15%
