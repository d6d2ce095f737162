- id: envclone-check
  name: envclone check
  description: Check the contracts, and prove every edge between services compatible.
  entry: envclone check
  language: python
  # This checkout again, with the readers of Avro, protobuf and SQL.
  additional_dependencies: [".[all]"]
  pass_filenames: false
  # A schema can be any file, and deleting one can break an edge.
  always_run: true
  stages: [pre-commit, pre-merge-commit, pre-push, manual]
  minimum_pre_commit_version: "3.2.0"
