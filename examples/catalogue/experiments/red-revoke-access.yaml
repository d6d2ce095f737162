hypothesis: Denied its bucket, the archive works from its disk, and backs everything up once access returns.
workload:
  target: archive.api
  rate: 20/s
  count: 40
  steps:
    - request: {method: POST, path: /documents, body: "Receipt ${item.id}"}
      ok: {status: 201}
      save: {id: $.id, copies: $.copies}
    - request: {path: "/documents/${saved.id}"}
      ok: {status: 200, json: {$.text: "Receipt ${item.id}"}}
faults:
  - {kind: revoke, target: archive -> archive.backup}
probes:
  single_copies: {command: [python3, checks/count.py, copies, "1"]}
  not_backed_up: {command: 'python3 checks/missing.py "$ENVCLONE_ARCHIVE_BACKUP_URL"', within: 20s}
expect: [failed == 0, single_copies == 40, not_backed_up == 0]
