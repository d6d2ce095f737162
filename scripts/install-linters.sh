#!/bin/sh
# Usage: install-linters.sh VENV
# Puts what lint-ci-templates.sh needs into that virtual environment, from conda-forge, unless it is on PATH.
set -eu
venv=$(cd "${1:?give the folder of a virtual environment}" && pwd)
set --
for linter in actionlint shellcheck check-jsonschema; do
  command -v "$linter" >/dev/null || [ -x "$venv/bin/$linter" ] || set -- "$@" "$linter"
done
[ $# -gt 0 ] || exit 0
if ! command -v micromamba >/dev/null; then
  echo "Not installed, so the CI templates are not linted: $*. Install them, or micromamba." >&2
  exit 1
fi

rm -rf "$venv/linters"
micromamba create --quiet --yes --prefix "$venv/linters" --override-channels --channel conda-forge \
  actionlint shellcheck check-jsonschema >&2
for linter in actionlint shellcheck check-jsonschema; do
  [ -x "$venv/bin/$linter" ] || ln -sf "../linters/bin/$linter" "$venv/bin/$linter"
done
