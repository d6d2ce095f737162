hypothesis: A damaged document is never served. The archive notices, and restores it from the bucket.
before:
  - request: {method: POST, path: /documents, body: Pay the bearer 100 euros.}
    ok: {status: 201, json: {$.copies: 2}}
    save: {document: $.id}
workload:
  target: archive.api
  rate: 20/s
  count: 40
  request: {path: "/documents/${saved.document}"}
  ok: {status: 200, json: {$.text: Pay the bearer 100 euros.}}
  save: {restored: $.restored}
faults:
  - {kind: corrupt, target: archive, path: "*.document"}
probes:
  restored: {command: [python3, checks/count.py, restored, "true"]}
expect: [failed == 0, restored > 0]
