#!/usr/bin/env bash
# Checks formatting, lint and Python's types in the given files, or in the whole project.
# Needs a configured build/ for clang-tidy, and ruff and mypy on the PATH or in build/tools.
set -euo pipefail
cd "$(dirname "$0")/.."
PATH=$PWD/build/tools/bin:$PATH

if [ $# -gt 0 ]; then
    files=("$@")
else
    mapfile -t files < <(git ls-files --cached --others --exclude-standard)
fi

# Other versions format and warn differently, so 14 is used where the system has it.
clang_format=$(command -v clang-format-14 || echo clang-format)
clang_tidy=$(command -v clang-tidy-14 || echo clang-tidy)

matching() {
    printf '%s\n' "${files[@]}" | { grep -E "$1" || true; }
}

matching '\.(c|h)$' | xargs -r "$clang_format" --dry-run --Werror
matching '\.(sh|sbatch|bash)$|^\.ci/run$' | xargs -r shellcheck --external-sources
matching '\.py$' | xargs -r ruff check --quiet
matching '\.py$' | xargs -r ruff format --check --quiet
matching '\.py$' | { grep -v '^tests/' || true; } | xargs -r mypy --no-error-summary
# One file a call: given several, clang-tidy 14 reports every later va_list as uninitialised.
matching '\.c$' | xargs -r -n 1 -P "$(nproc)" "$clang_tidy" -p build --quiet \
    2> >(grep -v 'generated\.$' >&2)
