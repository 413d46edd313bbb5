# Sourced by the other scripts: sets $root and $venv, and builds the environment on demand.
# It prints only to standard error, and leaves the current directory alone.

root=$(CDPATH='' cd -- "$(dirname -- "${BASH_SOURCE[0]}")/.." && pwd)
venv=$root/.venv

find_python() {
  # Hermes stops at 3.13, so a newer Python comes last.
  local name newest
  for newest in 13 99; do
    for name in ${PYTHON:-} python3 python3.13 python3.12 python3.11 python; do
      if "$name" -c "import sys; sys.exit(not (3, 11) <= sys.version_info[:2] <= (3, $newest))" \
        2>/dev/null; then
        echo "$name"
        return
      fi
    done
  done
  echo "Python 3.11 or newer was not found. Install it, or set PYTHON to its name." >&2
  return 2
}

# prepare runtime|test: the runtime dependencies alone, or all that the tests and checks need.
prepare() {
  local wanted python pins=--constraint
  wanted=$(echo "$root" | cat - "$root/pyproject.toml" "$root/requirements.txt" | cksum)
  if "$venv/bin/python" -c '' 2>/dev/null; then
    grep -qsxF "$wanted" "$venv/.has-$1" "$venv/.has-test" && return
  else
    python=$(find_python) || return
    "$python" -m venv --clear "$venv" >&2 || { rm -rf "$venv"; return 1; }
  fi
  if [ "$1" = test ]; then pins=--requirement; fi
  echo "Installing the $1 dependencies into $venv (only this once) ..." >&2
  (cd "$root" && "$venv/bin/python" -m pip install --quiet --disable-pip-version-check \
    --no-compile "$pins" requirements.txt --editable .) >&2 </dev/null || return
  echo "$wanted" >"$venv/.has-$1"
}
