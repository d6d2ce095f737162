hypothesis: While its tool fails, the agent does not make up an answer.
workload:
  target: agent.api
  items: items/samples.jsonl
  rate: 10/m
  count: 60
  timeout: 2m
  request: {method: POST, path: /questions, json: {ref: "${item.id}", sample: "${item.sample}"}}
faults:
  - {kind: error, cause: tool-error, target: agent -> tools, match: {tool: look_up}}
observe:
  answer: {from: $.radius, abstain: unknown}
  tool: look_up
expect:
  - failed == 0
  - fabricated_response_rate < 5%
