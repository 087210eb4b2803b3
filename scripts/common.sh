# Sourced by the other scripts: stop at the first error, and work from the top of the checkout with .venv's tools.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."
export PATH="$PWD/.venv/bin:$PATH"

BUILD=${DUOMASK_BUILD_DIR:-$PWD/build}
JOBS=$(nproc)

# The outermost script starts with an empty cache, and those that it calls share it. So a check compiles everything
# itself, but only once. To keep a cache from one run to the next, name its folder in DUOMASK_RUN_CACHE.
if [[ -z ${DUOMASK_RUN_CACHE-} ]]; then
    export DUOMASK_RUN_CACHE=$BUILD/run-cache
    rm -rf "$DUOMASK_RUN_CACHE"
fi
export DUOMASK_CACHE_DIR=$DUOMASK_RUN_CACHE

step() {
    printf '\n== %s (at %d:%02d)\n' "$*" $((SECONDS / 60)) $((SECONDS % 60))
}

# targets KEY prints the name of each target that has this key in cmake/targets.json, and then its value.
targets() {
    python3 -c 'import json, sys
for target in json.load(sys.stdin)["targets"]:
    if sys.argv[1] in target:
        print(target["name"], target[sys.argv[1]])' "$1" <cmake/targets.json
}

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || { printf '%s\n' "$output" >&2; return 1; }
}

# configure SOURCE FOLDER [CMAKE_OPTION...]
# Always from scratch, since a build folder does not notice that the generator has changed.
configure() {
    rm -rf "$2"
    quietly cmake -G Ninja -S "$1" -B "$2" "${@:3}"
}

# build SOURCE FOLDER [CMAKE_OPTION...]
build() {
    configure "$@"
    quietly cmake --build "$2" --parallel "$JOBS"
}
