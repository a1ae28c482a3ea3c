#!/bin/sh
# Fails if core, contracts or an adapter no longer offers the Go API that it had in a commit.
# Run it at the root of a checkout: scripts/check-api.sh /path/to/apidiff COMMIT
set -eu
apidiff=$1 released=$2 root=$PWD
moved=$(cd "$(dirname "$0")" && pwd)/api-moved.txt
export GOWORK=off

module_path() { sed -n 's/^module //p' "$1/go.mod"; }
prefix=$(dirname "$(module_path core)")
cache=$root/.tools/api/$({ echo "$released $prefix $apidiff"; go version; } | cksum | cut -d' ' -f1)
mkdir -p "$root/.tools/api"
scratch=$(mktemp -d "$root/.tools/api/scratch.XXXXXX")
trap 'rm -rf "$scratch"' EXIT

# Writes the API of each released module to $cache/FOLDER/api.
export_released() {
	if ! git cat-file -e "$released^{commit}" 2>/dev/null; then
		echo "The API check needs the released commit $released, which this checkout lacks."
		echo "In a shallow clone, run: git fetch --unshallow"
		exit 1
	fi
	mkdir "$scratch/tree"
	git archive -o "$scratch/tree.tar" "$released" core contracts adapters
	tar -xf "$scratch/tree.tar" -C "$scratch/tree"
	cd "$scratch/tree"
	old=$(dirname "$(module_path core)")
	if [ "$old" != "$prefix" ]; then # rename-module.sh has run since
		grep -rlF "$old" . | OLD=$old NEW=$prefix xargs perl -pi -e 's/\Q$ENV{OLD}\E/$ENV{NEW}/g'
	fi
	for module in core contracts adapters/*; do
		mkdir -p "$scratch/api/$module"
		(
			cd "$module"
			# With today's versions of the libraries, SQLite need not be compiled a second time.
			if [ -f "$root/$module/go.sum" ]; then
				cat "$root/$module/go.sum" >>go.sum
				awk '/^\t/ && $2 ~ /^v[0-9]/ && $2 !~ /-0+$/ { print "-require=" $1 "@" $2 }' "$root/$module/go.mod" |
					xargs go mod edit -fmt
			fi
			GOFLAGS="${GOFLAGS-} -mod=mod" "$apidiff" -m -w "$scratch/api/$module/api" "$(module_path .)"
		)
	done
	mv "$scratch/api" "$cache"
}

[ -d "$cache" ] || export_released
sed "s|PREFIX|$prefix|" "$moved" >"$scratch/moved"
broken=0
cd "$cache"
for module in core contracts adapters/*; do
	# apidiff exits 0 after finding a break, and lists on stderr the internal packages that it ignores.
	if ! breaks=$({ cd "$root/$module" && "$apidiff" -m -incompatible "$cache/$module/api" "$prefix/$module"; } 2>"$scratch/errors"); then
		echo "$module could not be compared with the released commit $released:"
		cat "$scratch/errors"
		broken=1
	elif breaks=$(printf %s "$breaks" | grep -vxFf "$scratch/moved"); then
		printf '%s breaks the API of the released commit %s:\n%s\n' "$module" "$released" "$breaks"
		broken=1
	fi
done
exit $broken
