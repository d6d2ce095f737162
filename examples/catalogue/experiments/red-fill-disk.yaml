hypothesis: With its disk full, the archive keeps new documents in the bucket, and loses none.
workload:
  target: archive.api
  rate: 20/s
  count: 40
  timeout: 30s
  steps:
    - request: {method: POST, path: /documents, body: "Receipt ${item.id}"}
      ok: {status: 201}
      save: {id: $.id, copies: $.copies}
    - request: {path: "/documents/${saved.id}"}
      ok: {status: 200, json: {$.text: "Receipt ${item.id}"}}
faults:
  - {kind: disk-full, target: archive}
probes:
  single_copies: {command: [python3, checks/count.py, copies, "1"]}
  lost: {command: 'python3 checks/missing.py "$ENVCLONE_ARCHIVE_API_URL/documents"'}
expect: [failed == 0, single_copies == 40, lost == 0]
