#!/usr/bin/env bash
# wave_restarts.sh LAUNCH WAVE RANKS...: a run in legs of 37 steps, each on its own number of ranks, ends with the bits
# of a run on one rank that was never interrupted. A run that is one step shorter does not.
set -euo pipefail
launch=$1 wave=$2
shift 2
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

digest() {
    grep -oE 'digest [0-9a-f]{16}: right' <<<"$1"
}

steps=0
for ranks in "$@"; do
    leg=$("$launch" --timeout 60 "$ranks" "$wave" $((steps + 37)) "$work/state.npz")
    echo "$leg"
    ((steps == 0)) || grep -q "going on from step $steps\$" <<<"$leg"
    steps=$((steps + 37))
done
in_legs=$(digest "$leg")
whole=$(digest "$("$launch" --timeout 60 1 "$wave" "$steps")")
shorter=$(digest "$("$launch" --timeout 60 1 "$wave" $((steps - 1)))")
echo "in legs: $in_legs; whole: $whole; shorter: $shorter"
[[ $in_legs == "$whole" && $in_legs != "$shorter" ]]
