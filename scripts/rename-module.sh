#!/bin/sh
# Moves every module to another prefix: scripts/rename-module.sh github.com/you/earshot
set -eu
new=${1:?usage: scripts/rename-module.sh NEW-PREFIX}
cd "$(dirname "$0")/.."
old=$(sed -n 's|^module \(.*\)/core$|\1|p' core/go.mod)

git grep -lzF "$old" | OLD=$old NEW=$new xargs -0 perl -pi -e 's/\Q$ENV{OLD}\E/$ENV{NEW}/g'
gofmt -w .
make tidy
echo "Now rewrite these lines, which call the path a placeholder:"
git grep -n 'is a placeholder' -- '*.md' || true
