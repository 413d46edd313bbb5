#!/usr/bin/env bash
# Builds the wheel, checks it, installs it into a clean environment and runs `hegi try` there.
set -euo pipefail
. "$(dirname -- "${BASH_SOURCE[0]}")/venv.sh"

prepare test
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"

"$venv/bin/python" -m build --outdir dist "$root" >build.log 2>&1 || { cat build.log >&2; exit 1; }
"$venv/bin/python" -m twine check --strict dist/*
"$venv/bin/python" -m venv clean
clean/bin/python -m pip install --quiet --disable-pip-version-check --no-compile dist/*.whl
HERMES_HOME=$work/home clean/bin/hegi try --reply remember --json >result.json 2>try.log ||
  { cat try.log >&2; exit 1; }
clean/bin/python - <<'PY'
import json
import sys

with open("result.json", encoding="utf-8") as file:
    memories = json.load(file)["memories"]
if not memories:
    sys.exit("`hegi try` committed no memory")
print(f"The wheel works. Memories committed: {len(memories)}")
PY
