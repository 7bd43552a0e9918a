#!/usr/bin/env bash
# Packs build/release into dist/gputally-VERSION-linux-MACHINE.tar.gz.
set -euo pipefail
cd "$(dirname "$0")/.."

version=$(build/release/bin/gputally --version | grep -oE '[0-9]+(\.[0-9]+)+')
name=gputally-$version-linux-$(uname -m)
stage=$(mktemp -d build/tarball.XXXXXX)
trap 'rm -rf "$stage"' EXIT

build/env/bin/cmake --install build/release --strip --prefix "$PWD/$stage/$name" >/dev/null
# Unpacked by root, it must belong to root, whatever the builder's name and umask.
tar --create --gzip --sort=name --owner=0 --group=0 --numeric-owner --mode=u+w,go=rX \
  --file "$stage/packed" --directory "$stage" "$name"
mkdir -p dist
rm -f dist/gputally-*.tar.gz
mv "$stage/packed" "dist/$name.tar.gz"
echo "Wrote dist/$name.tar.gz"
