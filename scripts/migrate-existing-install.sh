#!/usr/bin/env bash
# Replaces an installed HEGI with this plugin. See docs/migration.md, or --help.
set -euo pipefail
. "$(dirname -- "${BASH_SOURCE[0]}")/venv.sh"

prepare runtime
exec "$venv/bin/python" -P -m hegi_memory.takeover.commands migrate-existing-install.sh "$@"
