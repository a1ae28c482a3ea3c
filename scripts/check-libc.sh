#!/bin/sh
# modernc.org/sqlite is C translated against one version of modernc.org/libc, and works only with that one.
# Any other library can raise that version unnoticed, so this checks the workspace and each module alone.
set -eu
cd "$(dirname "$0")/.."

check() {
	sqlite=$(go list -m -f '{{.GoMod}}' modernc.org/sqlite)
	wanted=$(awk '$1 == "modernc.org/libc" { print $2 }' "$sqlite")
	used=$(go list -m -f '{{.Version}}' modernc.org/libc)
	[ "$used" != "$wanted" ] || return 0
	echo "$1 uses modernc.org/libc $used, but its modernc.org/sqlite needs exactly $wanted. These ask for $used:"
	go mod graph | awk -v libc="modernc.org/libc@$used" '$2 == libc { print "  " $1 }'
	exit 1
}

check "the workspace"
modules=$(go list -m -f '{{.Dir}}')
export GOWORK=off
echo "$modules" | while read -r module; do
	if grep -q 'modernc.org/libc ' "$module/go.mod"; then
		(cd "$module" && check "$module")
	fi
done
