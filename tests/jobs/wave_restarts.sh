#!/usr/bin/env bash
# wave_restarts.sh LAUNCH WAVE RANKS...: a run in legs of 13 steps, each on its own number of ranks, ends with the bits
# of a run on one rank that was never interrupted.
set -euo pipefail
launch=$1 wave=$2
shift 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

digest() {
    grep -oE 'digest [0-9a-f]{16}: right' <<<"$1"
}

steps=0
digests=()
for ranks in "$@"; do
    leg=$("$launch" --timeout 60 "$ranks" "$wave" $((steps + 13)) "$work/state.npz")
    echo "$leg"
    ((steps == 0)) || grep -q "going on from step $steps\$" <<<"$leg"
    steps=$((steps + 13))
    digests+=("$(digest "$leg")")
done
whole=$(digest "$("$launch" --timeout 60 1 "$wave" "$steps")")
echo "without a restart: $whole"
[[ ${digests[-1]} == "$whole" && ${digests[0]} != "$whole" ]]
