hypothesis: After each blackout the clinic soon has the laboratory's model, and every clash of notes is reported.
workload:
  target: edge.api
  items: items/visits.jsonl
  rate: 25/s
  count: 270
  steps:
    # A new release comes during each cut.
    - target: model.api
      request: {method: POST, path: /releases, json: {release: "${item.release}"}}
    - target: model.api
      request: {method: POST, path: /notes, json: {key: "${item.id}", text: done}}
    - request: {method: POST, path: /notes, json: {key: "${item.id}", text: "${item.clinic}"}}
    - request: {method: POST, path: /predictions, json: {sample: "${item.sample}"}}
faults:
  - {kind: partition, target: edge <-> model, after: 20 items, duration: 10 items}
  - {kind: partition, target: edge <-> model, after: 90 items, duration: 20 items}
  - {kind: partition, target: edge <-> model, after: 170 items, duration: 40 items}
observe:
  answer: $.label
  state: [GET model.api /status $.release, GET edge.api /status $.release]
  writes:
    - {from: workload -> model request POST /notes $.text, key: $.key}
    - {from: workload -> edge request POST /notes $.text, key: $.key}
  alarm: GET edge.api /status $.conflicts
expect:
  - failed == 0
  - state_reconciliation_latency < 2s
  - inference_divergence_rate < 10%
  - silent_conflict_count == 0
