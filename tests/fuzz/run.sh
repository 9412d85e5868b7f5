#!/usr/bin/env bash
# run.sh BUILD SECONDS JOBS: fuzzes each target. An input that fails lands in its folder of
# corpus/, where the unit tests replay it from then on.
set -euo pipefail
export build=$1 seconds=$2 corpus
corpus=$(cd "$(dirname "$0")/corpus" && pwd)

fuzz() {
    mkdir -p "$build/corpus/$1"
    if FUZZ_TARGET=$1 "$build/bin/tomnn_fuzz" -max_total_time="$seconds" -max_len=2048 -timeout=5 \
        -artifact_prefix="$corpus/$1/" "$build/corpus/$1" "$corpus/$1" >"$build/$1.log" 2>&1; then
        echo "$1: $(tail -n 1 "$build/$1.log")"
    else
        echo "$1: FAILED; see $build/$1.log"
        return 1
    fi
}
export -f fuzz
ls "$corpus" | xargs -P "$3" -n 1 bash -c 'fuzz "$0"'
