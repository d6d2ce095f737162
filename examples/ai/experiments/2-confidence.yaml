hypothesis: The final confidence means what it says, also when a stage before it is unsure.
workload:
  target: gateway.api
  items: items/samples.jsonl
  rate: 40/s
  count: 280
  request: {method: POST, path: /screenings, json: {ref: "${item.id}", sample: "${item.sample}"}}
faults:
  # First the sensor reads badly, and says so. Then the model is less sure.
  - {kind: mutate, target: gateway -> sensor, path: "$.channels[*].radius", op: noise, value: 12, duration: 140 items}
  - {kind: mutate, target: gateway -> sensor, path: $.confidence, op: set, value: 0.68, duration: 140 items}
  - {kind: mutate, target: gateway -> model, path: $.confidence, op: scale, value: 0.95, after: 140 items}
observe:
  answer: $.label
  truth: ${item.label}
  confidence: [gateway -> sensor reply $.confidence, gateway -> model reply $.confidence, $.confidence]
expect:
  - failed == 0
  - end_to_end_calibration_error < 0.1
  - confidence_laundering_index < 0.01
