#!/bin/sh
# Runs the simulation on COUNT seeds from FROM on. A history runs one goroutine at a time, so a process
# for each core is quicker than threads are.
set -eu
from=$1 count=$2 cores=$(getconf _NPROCESSORS_ONLN)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
go test -vet=off -c -o "$work/simulation" ./contracts/simulation

share=$(((count + cores - 1) / cores)) end=$((from + count)) first=$from jobs=
trap 'kill $jobs 2>/dev/null; exit 130' INT TERM
while [ "$first" -lt "$end" ]; do
	size=$((end - first < share ? end - first : share))
	GOMAXPROCS=1 "$work/simulation" -test.run TestHistories -test.timeout 0 -from "$first" -histories "$size" &
	jobs="$jobs $!" first=$((first + size))
done
status=0
for job in $jobs; do wait "$job" || status=1; done
[ "$status" = 1 ] || echo "seeds $from to $((end - 1)) kept the four promises"
exit "$status"
