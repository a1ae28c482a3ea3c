#!/bin/sh
# Tags a release of the checked-out commit: scripts/release.sh v1.2.3
#
# On main the modules find each other through replace lines, which `go get` ignores and `go install`
# refuses. So a release is two commits beside main, reached only by their tags. They are made in a
# temporary clone and fetched in one step, so that a failure leaves nothing behind.
set -eu
installed=apps/earshot

refuse() {
	printf 'release: %s\n' "$1" >&2
	exit 1
}

[ $# -eq 1 ] || refuse "usage: scripts/release.sh vX.Y.Z"
version=$1
perl -e '$n = qr/0|[1-9]\d*/; $word = qr/$n|\d*[A-Za-z-][\dA-Za-z-]*/;
	exit($ARGV[0] !~ /\Av$n\.$n\.$n(-$word(\.$word)*)?\z/)' -- "$version" ||
	refuse "a version looks like v1.2.3 or v1.2.3-rc.1, not $version"
case $version in
v0.* | v1.*) ;;
*) refuse "Go accepts $version only for module paths that end in /${version%%.*}; use v0 or v1" ;;
esac

cd "$(dirname "$0")/.."
root=$PWD
changes=$(git status --porcelain --untracked-files=normal)
[ -z "$changes" ] || refuse "commit or remove these changes first:
$changes"
taken=$(git tag --list "$version" "*/$version")
[ -z "$taken" ] || refuse "$version has tags already, and a published version must never change:
$taken"

prefix=$(sed -n 's|^module \(.*\)/core$|\1|p' core/go.mod)
modules=$(git ls-files '*/go.mod' ':!*/testdata/*' | sed 's|/go.mod$||')
commit=$(git rev-parse HEAD)

work=$(mktemp -d)
trap 'cd / && rm -rf "$work"' EXIT
trap 'exit 1' HUP INT TERM
git clone --quiet --shared --no-checkout --no-tags . "$work/repo"
for key in user.name user.email; do
	if value=$(git config "$key"); then git -C "$work/repo" config "$key" "$value"; fi
done
cd "$work/repo"
git checkout --quiet --detach "$commit"

# Go finds this project's modules in the clone, and never asks a host for them.
export GOWORK=off GONOPROXY="$prefix" GONOSUMDB="$prefix" GIT_ALLOW_PROTOCOL=file
export GIT_CONFIG_KEY_0="url.file://$work/repo.insteadOf" GIT_CONFIG_VALUE_0="https://$prefix"
export GIT_CONFIG_KEY_1="$GIT_CONFIG_KEY_0" GIT_CONFIG_VALUE_1="https://$prefix.git" GIT_CONFIG_COUNT=2

# The workspace hides a missing requirement, which would break `go install` for good.
go list -C "$installed" -mod=readonly -buildvcs=false -deps . >/dev/null ||
	refuse "$installed does not stand alone; run make tidy and commit"

tags=
tag() {
	git tag --message "Earshot $version" "$1"
	tags="$tags $1"
}

for module in $modules; do
	PREFIX=$prefix VERSION=$version perl -pi -e 's|(\Q$ENV{PREFIX}\E/\S+) v\S+|$1 $ENV{VERSION}|' "$module/go.mod"
done
git commit --quiet --all --no-verify --message "Release $version" \
	--message "The modules require each other at this version, so that each can be fetched alone."
# The plain tag goes here, where the replace lines still let a checkout build by itself.
tag "$version"
for module in $modules; do
	[ "$module" = "$installed" ] || tag "$module/$version"
done

(
	cd "$installed"
	for sibling in $modules; do
		go mod edit -dropreplace "$prefix/$sibling"
	done
	if grep '=>' go.mod >&2; then refuse "go install would refuse these replace lines of $installed"; fi
	# Only the siblings' checksums are missing now, so this does what go mod tidy would, without fetching
	# the tests of every dependency. It has a cache of its own, because the user's would keep this
	# version even if it is never pushed.
	GOPROXY="file://$(go env GOMODCACHE)/cache/download,$(go env GOPROXY)"
	export GOPROXY GOMODCACHE="$work/modules"
	go mod download -modcacherw $(grep -o "$prefix/[^ ]* $version" go.mod | cut -d ' ' -f 1)
)
git commit --quiet --all --no-verify --message "Make $installed $version installable" \
	--message "go install refuses a module that has replace lines."
tag "$installed/$version"

git -C "$root" fetch --quiet --atomic --no-tags --no-write-fetch-head "$work/repo" $(printf 'tag %s ' $tags)
cat <<END
Tagged $version beside $(git rev-parse --short "$commit"). Nothing was pushed. To publish it:

  git push --atomic origin$tags

Then this installs it:

  go install $prefix/$installed@$version
END
