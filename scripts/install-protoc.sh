#!/bin/sh
# Usage: install-protoc.sh VENV
# Puts conda-forge's protoc into that virtual environment. Distributions' own are too old for the tests of editions.
set -eu
version=7.35
venv=$(cd "${1:?give the folder of a virtual environment}" && pwd)
[ ! -x "$venv/bin/protoc" ] || exit 0
if ! command -v micromamba >/dev/null; then
  echo "Without micromamba, protoc is not installed. Tests that need it use the one on PATH, or are skipped." >&2
  exit 0
fi
rm -rf "$venv/protoc"
micromamba create --quiet --yes --prefix "$venv/protoc" --override-channels --channel conda-forge "libprotobuf=$version" >&2
ln -sf ../protoc/bin/protoc "$venv/bin/protoc"
