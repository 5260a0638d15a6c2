#!/usr/bin/env bash
# Fits four shards apart and merges them, and compares that with fitting all the rows.
#
#   benches/shards.sh TRAIN.csv TEST.csv TARGET [OPTIONS OF THE FIRST FIT...]
#
# Prints each model's test loss and stripped size. MONOLATTICE names the command.
set -euo pipefail
train=$1 test=$2 target=$3
shift 3
monolattice=${MONOLATTICE:-target/release/monolattice}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

fit() { "$monolattice" train "$1" -o "$work/$2.mlat" --target "$target" "${@:3}" >/dev/null; }
refit() { fit "$1" "$2" --start "$work/first.mlat" --keep-calibrators "${@:3}"; }
size() { "$monolattice" export "$work/$1.mlat" --to stripped -o - 2>/dev/null | wc -c; }
loss() { "$monolattice" evaluate "$work/$1.mlat" "$test" --json | awk -F '[:,]' 'NR == 3 { print $2 }'; }

for shard in 0 1 2 3; do
    awk -v shard=$shard 'NR == 1 || NR % 4 == shard' "$train" >"$work/$shard.csv"
done
fit "$work/0.csv" first "$@"
for shard in 0 1 2 3; do
    refit "$work/$shard.csv" "shard$shard" --pull 0
done
"$monolattice" merge "$work"/shard?.mlat -o "$work/merged.mlat" >/dev/null
refit "$train" all-rows-same-structure
fit "$train" all-rows-afresh "$@" --max-bytes "$(size merged)"

for model in first merged all-rows-same-structure all-rows-afresh; do
    printf '%-24s %.5f %6d\n' "$model" "$(loss "$model")" "$(size "$model")"
done
