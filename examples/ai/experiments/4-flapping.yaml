hypothesis: A confidence that swings about the threshold does not make the mode flap, or cost the operator's trust.
workload:
  target: gateway.api
  items: items/samples.jsonl
  rate: 40/s
  count: 400
  request: {method: POST, path: /screenings, json: {ref: "${item.id}", sample: "${item.sample}"}}
faults:
  - {kind: mutate, target: gateway -> model, path: $.confidence, value: {chirp: [0.55, 0.85], period: [4s, 1s], over: 9s}}
observe:
  confidence: gateway -> model reply $.confidence
  # The operator overrides decisions for half a second after each switch, and gives up at four switches in 5 s.
  mode: {from: $.mode, override: {switches: 1, within: 500ms}, distrust: {switches: 4, within: 5s}}
expect:
  - failed == 0
  - mode_switch_frequency < 20
  - operator_override_rate < 40%
  - time_to_distrust > 8s
