# Shared by the scripts in this folder.

# Without stored bytecode, each process that a test starts takes seconds to import JAX.
unset PYTHONDONTWRITEBYTECODE

if ! command -v uv >/dev/null; then
    python3 -m pip install --quiet uv
    PATH="$(dirname "$(python3 -c 'import uv; print(uv.find_uv_bin())')"):$PATH"
fi

# uv does not see pyenv's inactive versions. Given a bare number, it finds or downloads one.
find_python() { pyenv prefix "$1" 2>/dev/null || echo "$1"; }
