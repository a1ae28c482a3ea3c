#!/bin/sh
# Packs an archive for each OS/ARCH argument into $DIST. Run it through `make dist`, which sets
# DIST, VERSION and BUILD, the command that compiles a static program.
set -eu
umask 022
mkdir -p "$DIST"
DIST=$(cd "$DIST" && pwd)
checkout=$PWD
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

# manual QUICKSTART puts the pages into $folder. Its README is the quick start and a list of the others.
manual() {
	mkdir -p "$folder/docs/deploy"
	# Files are picked by name, so that settings or a store that lie among them are never shipped.
	cp LICENSE NOTICE "$folder"
	cp docs/*.md docs/*.svg "$folder/docs"
	find docs/deploy -maxdepth 1 -type f \( -name README.md -o -name Dockerfile -o -name compose.yaml \
		-o -name '*.service' -o -name '*.plist' \) -exec cp {} "$folder/docs/deploy" \;
	{
		cat "scripts/dist/$1.md.in"
		printf '\n## Manual\n\n'
		for page in docs/*.md docs/deploy/README.md; do
			printf -- '- [%s](%s)\n' "$(sed -n '/^# /{s///p;q;}' "$page")" "$page"
		done
		printf '\nApache-2.0; see [LICENSE](LICENSE) and [NOTICE](NOTICE). Other licences are in [licenses](licenses).\n'
	} >"$folder/README.md"
	(cd "$folder" && perl "$checkout/scripts/dist/unlink.pl" README.md docs/*.md docs/deploy/README.md)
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
	keep "$(go env GOROOT)/LICENSE" go/LICENSE
	keep "$(go env GOROOT)/PATENTS" go/PATENTS
	if [ "$GOOS" = windows ]; then
		manual windows
		add ./apps/server earshot-server.exe
		archive=$name.zip
		(cd "$stage" && zip -qrX "$archive" "$name")
	else
		manual unix
		add ./apps/earshot earshot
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
