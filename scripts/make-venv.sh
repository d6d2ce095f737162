#!/bin/sh
# Usage: make-venv.sh PYTHON FOLDER. Makes a virtual environment with pip, or says what is missing.
set -eu
python=$1 folder=$2

if ! "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then
  for python in python3.15 python3.14 python3.13 python3.12 python3.11 ''; do
    [ -n "$python" ] || { echo "envclone needs Python 3.11 or later: make PYTHON=/path/to/python" >&2; exit 1; }
    "$python" -c '' 2>/dev/null && break
  done
fi

if "$python" -c 'import ensurepip' 2>/dev/null; then
  exec "$python" -m venv "$folder"
fi
# Debian and Ubuntu ship ensurepip apart from Python. The system's pip can stand in for it.
"$python" -m venv --without-pip "$folder"
"$python" -m pip --python "$folder/bin/python" install --quiet pip || {
  echo "This Python has neither ensurepip nor pip. On Debian or Ubuntu: apt-get install python3-venv" >&2
  exit 1
}
