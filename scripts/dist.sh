#!/bin/sh
# Packs an archive for each OS/ARCH argument into $DIST. Run it through `make dist`, which sets
# DIST, VERSION and BUILD, the command that compiles a static program.
set -eu
umask 022
mkdir -p "$DIST"
DIST=$(cd "$DIST" && pwd)
stage=$(mktemp -d)
trap 'rm -rf "$stage"' EXIT

# add PACKAGE NAME puts a program into $folder, with the licences of the modules linked into it.
add() {
	eval "$BUILD"' -o "$folder/$2" "$1"'
	go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}} {{.Dir}}{{end}}{{end}}' "$1" >"$stage/modules"
	sort -u "$stage/modules" | while read -r module source; do
		(cd "$source" && find . -name testdata -prune -o -type f ! -name '*.go' \
			\( -iname '*licen[cs]e*' -o -iname 'copying*' -o -iname 'notice*' -o -iname 'patents*' \) -print) >"$stage/texts"
		[ -s "$stage/texts" ] || { echo "$module has no licence file, so it cannot be shipped" >&2; exit 1; }
		while read -r text; do
			keep "$source/$text" "$module/$text"
		done <"$stage/texts"
	done
}

# keep FILE PATH does not use cp, which would keep the module cache's read-only mode.
keep() {
	mkdir -p "$(dirname "$folder/licenses/$2")"
	cat "$1" >"$folder/licenses/$2"
}

for platform; do
	case $platform in
	linux/?* | darwin/?* | windows/?*) ;;
	*) echo "PLATFORMS takes words such as linux/amd64, darwin/arm64 or windows/amd64, not $platform" >&2; exit 1 ;;
	esac
done

for platform; do
	export CGO_ENABLED=0 GOOS="${platform%/*}" GOARCH="${platform#*/}"
	name=earshot-$(printf %s "$VERSION" | tr / -)-$GOOS-$GOARCH
	folder=$stage/$name
	mkdir -p "$folder/docs/deploy"
	# Files are picked by name, so that settings or a store that lie among them are never shipped.
	cp LICENSE NOTICE README.md "$folder"
	cp docs/*.md docs/*.svg "$folder/docs"
	(cd docs/deploy && cp README.md Dockerfile compose.yaml ./*.service ./*.plist "$folder/docs/deploy")
	keep "$(go env GOROOT)/LICENSE" go/LICENSE
	keep "$(go env GOROOT)/PATENTS" go/PATENTS
	if [ "$GOOS" = windows ]; then
		add ./apps/server earshot-server.exe
		archive=$name.zip
		(cd "$stage" && zip -qrX "$archive" "$name")
	else
		add ./apps/worker earshot-worker
		add ./apps/server earshot-server
		add ./apps/listen earshot-listen
		archive=$name.tar.gz
		(cd "$stage" && tar -czf "$archive" --owner=0 --group=0 "$name")
	fi
	(cd "$stage" && sha256sum "$archive" >>SHA256SUMS)
	mv "$stage/$archive" "$DIST"
	echo "$DIST/$archive"
done
mv "$stage/SHA256SUMS" "$DIST"
