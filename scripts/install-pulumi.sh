#!/bin/sh
# Usage: install-pulumi.sh VENV
# Puts conda-forge's Pulumi CLI into that virtual environment, where envclone and its tests look after PATH.
# It does nothing if there is a CLI already.
set -eu
version=3.125.0
venv=$(cd "${1:?give the folder of a virtual environment}" && pwd)
if command -v pulumi >/dev/null || [ -x "$venv/bin/pulumi" ] || [ -x "$HOME/.pulumi/bin/pulumi" ]; then
  exit 0
fi
if ! command -v micromamba >/dev/null; then
  echo "The Pulumi CLI is not installed. It needs no account. Get it with one of:" >&2
  echo "  brew install pulumi" >&2
  echo "  curl -fsSL https://get.pulumi.com | sh" >&2
  echo "Or install micromamba, and run this again." >&2
  exit 1
fi

rm -rf "$venv/pulumi-cli"
# With their dependencies, these would bring a second Python and Node.js.
micromamba create --quiet --yes --prefix "$venv/pulumi-cli" --override-channels --channel conda-forge --no-deps \
  "pulumi-core=$version" "pulumi-sdk-python=$version" >&2
ln -sf ../pulumi-cli/bin/pulumi "$venv/bin/pulumi"
