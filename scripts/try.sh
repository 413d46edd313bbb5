#!/usr/bin/env bash
# Runs `hegi try` from a fresh clone. It takes the same arguments.
set -euo pipefail
. "$(dirname -- "${BASH_SOURCE[0]}")/venv.sh"

prepare runtime
exec "$venv/bin/hegi" try "$@"
