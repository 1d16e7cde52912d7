#!/usr/bin/env bash
# Usage: python.sh REQUIREMENTS ARGUMENT...
# Runs Python in the project's own environment, after installing REQUIREMENTS there if they changed.
# LATHE_VENV names another folder for that environment.
set -euo pipefail

venv=${LATHE_VENV:-build/venv}
stamp=$venv/installed-$(cksum <"$1" | cut -d' ' -f1)
[[ -x $venv/bin/python ]] || python3 -m venv "$venv"
if [[ ! -e $stamp ]]; then
    "$venv/bin/python" -m pip install --quiet --disable-pip-version-check -r "$1" >&2
    touch "$stamp"
fi
exec "$venv/bin/python" "${@:2}"
