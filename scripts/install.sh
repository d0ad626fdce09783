# Sourced by the other scripts, from the repository's root. It puts Undraft in .venv.

# `once NAME WANTED COMMAND...` runs the command unless it last succeeded for the same WANTED.
once() {
    stamp=".venv/installed-$1" wanted="$2"
    shift 2
    if [ "$(cat "$stamp" 2>/dev/null)" != "$wanted" ]; then
        "$@" >&2
        printf '%s' "$wanted" > "$stamp"
    fi
}

pip_install() {
    echo "Installing into .venv: $*"
    .venv/bin/python -m pip install --quiet --disable-pip-version-check "$@"
}

if [ ! -x .venv/bin/pip ]; then
    for python in python3 python3.15 python3.14 python3.13 python3.12 python3.11 ""; do
        [ -n "$python" ] || { echo "Undraft needs Python 3.11 or later on PATH." >&2; exit 2; }
        if "$python" -c 'import sys; sys.exit(sys.version_info < (3, 11))' 2>/dev/null; then break; fi
    done
    "$python" -m venv .venv
fi
# An editable install holds the clone's path, so a moved clone is installed again.
once undraft "$PWD $(cksum pyproject.toml)" pip_install --editable .
