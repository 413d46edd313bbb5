#!/usr/bin/env bash
# Runs the tests from a fresh clone. Arguments go to pytest.
set -euo pipefail
. "$(dirname -- "${BASH_SOURCE[0]}")/venv.sh"

prepare test
export PATH=$venv/bin:$PATH
if [ $# -eq 0 ]; then set -- --numprocesses auto --maxprocesses 4; fi
# Paths are the caller's. Without one, pytest finds the tests only from the root.
for argument; do
  if [ -e "${argument%%::*}" ]; then exec python -m pytest --config-file "$root/pyproject.toml" "$@"; fi
done
cd "$root"
exec python -m pytest "$@"
