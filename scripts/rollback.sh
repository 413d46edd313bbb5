#!/usr/bin/env bash
# Hands a home back to HEGI. See docs/migration.md, or --help.
set -euo pipefail
. "$(dirname -- "${BASH_SOURCE[0]}")/venv.sh"

prepare runtime
exec "$venv/bin/python" -P -m hegi_memory.takeover.commands rollback.sh "$@"
