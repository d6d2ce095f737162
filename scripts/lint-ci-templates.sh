#!/bin/sh
# Lints action.yml and examples/ci, offline. It needs actionlint, shellcheck and check-jsonschema, all on conda-forge.
set -eu
repository=$(cd "$(dirname "$0")/.." && pwd)
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT

# actionlint holds a workflow to an action's inputs and outputs only if the action is in the same repository.
mkdir -p "$scratch/.github/workflows"
cp "$repository/action.yml" "$scratch"
sed 's|OWNER/envclone@COMMIT|./|' "$repository/examples/ci/github-workflow.yml" > "$scratch/.github/workflows/ci.yml"
(cd "$scratch" && git init --quiet && actionlint)

check-jsonschema --builtin-schema vendor.github-actions "$repository/action.yml"
check-jsonschema --builtin-schema vendor.github-workflows "$repository/examples/ci/github-workflow.yml"
check-jsonschema --builtin-schema vendor.gitlab-ci "$repository/examples/ci/envclone.gitlab-ci.yml"
