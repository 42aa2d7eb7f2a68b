#!/usr/bin/env bash
# Installs dcn-keras into .venv, with the Python of .python-version and the versions of constraints.txt.
# Usage: ./install.sh [EXTRA...], such as ./install.sh test cuda
set -euo pipefail
cd "$(dirname "$0")"
root=$PWD

if ! uv --version >/dev/null 2>&1; then
    if ! .uv/bin/uv --version >/dev/null 2>&1; then
        # Inside the clone, pyenv's python3 fails unless pyenv has the version in .python-version.
        (cd / && python3 -m venv "$root/.uv" && "$root/.uv/bin/pip" install -q uv)
    fi
    PATH=$root/.uv/bin:$PATH
fi

# uv uses an installed Python of that version, or downloads one.
version=$(<.python-version)
if [[ $(.venv/bin/python --version 2>/dev/null) != "Python $version."* ]]; then
    uv venv -q --clear --seed --python "$version" .venv
fi
extras=$(IFS=,; echo "$*")
uv pip install -q --python .venv --compile-bytecode --constraints constraints.txt --editable ".${extras:+[$extras]}"
