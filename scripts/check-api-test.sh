#!/bin/sh
# Plants each kind of break in a small repository, to show that check-api.sh would notice it.
# scripts/check-api-test.sh /path/to/apidiff
set -eu
apidiff=$1 check=$(cd "$(dirname "$0")" && pwd)/check-api.sh
repository=$(mktemp -d)
trap 'rm -rf "$repository"' EXIT
cd "$repository"
# Inside a Git hook these name the real repository.
unset $(git rev-parse --local-env-vars)
export GIT_CONFIG_GLOBAL=/dev/null GIT_AUTHOR_NAME=test GIT_COMMITTER_NAME=test EMAIL=test@example.invalid

# write FOLDER DECLARATIONS
write() {
	mkdir -p "$1"
	echo "package p; $2" >"$1/p.go"
}

# expect STATUS TEXT... runs the check, which must end with that status and print each text.
expect() {
	status=0
	output=$("$check" "$apidiff" "$released" 2>&1) || status=$?
	[ "$status" = "$1" ] || { echo "check-api.sh ended with $status, not $1: $output"; exit 1; }
	shift
	for text; do
		case $output in *"$text"*) ;; *) echo "check-api.sh did not say '$text': $output"; exit 1 ;; esac
	done
	git reset -q --hard
}

for module in core contracts adapters/a; do
	write $module 'type Store interface{ Read() }; type Point struct{ N int }; func Open() {}'
	printf 'module example.invalid/m/%s\ngo 1.26\n' $module >$module/go.mod
done
write core/extra 'func Extra() {}'
write core/internal/hidden 'func Hidden() {}'
git init -q -b main && git add . && git commit -qm release
released=$(git rev-parse HEAD)

write core 'type Store interface{ Read() }; type Point struct{ N, M int }; func Open() {}; func Added() {}'
rm -r core/internal
expect 0

write core 'type Store interface{ Read(); Write() }; type Point struct{ N int }; func Open() {}'
write contracts 'type Store interface{ Read() }; type Point struct{ N int }'
write adapters/a 'type Store interface{ Read() }; type Point struct{ N int; Tags []string }; func Open() {}'
rm -r core/extra
expect 1 'Store.Write: added' 'Open: removed' 'Point: old is comparable, new is not' 'core/extra: removed'

write contracts 'does not compile'
rm -r adapters/a
expect 1 'contracts could not be compared' 'adapters/a could not be compared'

released=0123456789012345678901234567890123456789
expect 1 'git fetch --unshallow'
