#!/usr/bin/env bash
# environment.sh [SPECIFICATION FOLDER]
#
# Brings an environment into line with its specification: by default, build/env with
# environment.yml. Needs no root, and does nothing if they match.
set -euo pipefail
cd "$(dirname "$0")/.."

specification=${1:-environment.yml}
folder=${2:-build/env}
prefix=$(pwd -P)/$folder
# A copy of the specification, put in place last. Without it, the set-up was interrupted.
stamp=$prefix/environment.yml
wanted=$folder.yml

case $(uname -sm) in
  'Linux x86_64') platform=linux-64 ;;
  'Linux aarch64') platform=linux-aarch64 ;;
  *) echo "gputally builds on Linux, on x86_64 or aarch64; this is $(uname -sm)." >&2; exit 1 ;;
esac

fetch_micromamba() {
  local url=https://github.com/mamba-org/micromamba-releases/releases/latest/download
  url+=/micromamba-$platform
  echo "Fetching $url" >&2
  if command -v curl >/dev/null; then curl -fsSL "$url"; else wget -qO- "$url"; fi >"$1.partial" || {
    echo 'Cannot fetch micromamba. Put micromamba, mamba or conda on PATH and run make again.' >&2
    exit 1
  }
  chmod +x "$1.partial"
  mv "$1.partial" "$1"
}

find_installer() {
  # A conda that is only a shell function still tells where its program is.
  for name in micromamba "${MAMBA_EXE:-}" mamba conda "${CONDA_EXE:-}"; do
    command -v "$name" && return
  done
  [ -x build/micromamba ] || fetch_micromamba build/micromamba
  echo build/micromamba
}

mkdir -p build
for_platform() { sed "s/_linux-64=/_$platform=/" "$specification"; }
# Nothing is written before this, so that two makes at once do not take each other for a change.
for_platform | cmp -s - "$stamp" && exit
for_platform >"$wanted"

installer=$(find_installer)
export CONDA_ALWAYS_YES=true MAMBA_ALWAYS_YES=true
if [ -f "$stamp" ]; then
  action=update
  # A refusal, such as a misspelt package, changes nothing; an interruption may have.
  trap 'rm -f "$stamp"; exit 130' HUP INT TERM
else
  action=create
  rm -rf "$prefix"
fi
"$installer" env "$action" --prefix "$prefix" --file "$wanted"

# Installed headers keep their old dates, so Ninja would not see that they changed.
[ "$folder" != build/env ] || rm -rf build/races build/release build/sanitize build/wheel-*
cp "$wanted" "$stamp"
